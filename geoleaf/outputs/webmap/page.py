"""Joining folium's map, Leaflet, the page's own code and the data into one file."""

import base64
import hashlib
import json
import re
from collections.abc import Iterable
from importlib import resources
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import jinja2
import pandas as pd

from geoleaf.core.run import Run
from geoleaf.core.trait_catalogue import TOTAL_SEVERITY
from geoleaf.core.version import __version__
from geoleaf.outputs.webmap.basemaps import BASEMAPS, check_basemap
from geoleaf.outputs.webmap.content import Content, run_content, season_content
from geoleaf.outputs.webmap.payload import payload

_MAX_ZOOM = 28
_BASEMAP_MAX_ZOOM = 18
_MODULE_SYNTAX = re.compile(r'^import \{[^}]*\} from "[^"]+";\n|^export ', re.MULTILINE)


class _Leaflet(NamedTuple):
    """folium's part of the page: its script, and the names of the map and base map that it makes."""

    script: str
    map_name: str
    basemap_name: str = "null"
    basemap_origin: str = ""


def write_map(run: Run, path: Path) -> None:
    """Write one run's map. It needs only the run, never the images."""
    _write(run_content(run), path)


def write_season_map(
    runs: Iterable[Run], season_table: pd.DataFrame, path: Path, trait: str = TOTAL_SEVERITY.column
) -> None:
    """Write a map with a date slider, from runs of different dates.

    `season_table` has a row for each plot, with `plot_id`, `audpc` and `flags`. `trait` is the column, in
    each run's plot table, that the AUDPC was taken over.
    """
    _write(season_content(runs, season_table, trait), path)


def _write(content: Content, path: Path) -> None:
    basemap = None if content.is_diagram else check_basemap(content.record.settings.get("basemap"))
    leaflet = _leaflet(basemap)
    own_code = _MODULE_SYNTAX.sub("", _own_files("js"))
    start = f"start({leaflet.map_name}, {leaflet.basemap_name});"
    own_code = f'(() => {{\n"use strict";\n{own_code}{start}\n}})();'
    script = "\n".join([leaflet_file("leaflet.js"), leaflet.script, own_code])
    # With no "<" in it, nothing that a user wrote can end the element that holds the data.
    data = json.dumps(payload(content), separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
    source = resources.files(__package__).joinpath("page.html.j2").read_text(encoding="utf-8")
    page = jinja2.Template(source, autoescape=True).render(
        title=content.record.title + ": season" * (content.season is not None),
        concerns=content.concerns,
        version=__version__,
        map_id=leaflet.map_name,
        basemap_origin=leaflet.basemap_origin,
        style=leaflet_file("leaflet.css") + _own_files("css"),
        script=script,
        script_sha256=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=data,
    )
    path.write_bytes(page.encode("utf-8", "replace"))


def _leaflet(basemap: str | None) -> _Leaflet:
    """Only folium's script is used: its page header would fetch libraries from the network."""
    import folium  # slow to load, and of no use to a command that writes no map

    chart = folium.Map(
        tiles=None,
        zoom_control=False,
        zoom_snap=0,
        zoom_delta=0.75,
        maxZoom=_MAX_ZOOM,
        wheel_px_per_zoom_level=40,
    )
    names: tuple[str, ...] = (chart.get_name(),)
    if basemap:
        layer = folium.TileLayer(BASEMAPS[basemap], max_zoom=_MAX_ZOOM, max_native_zoom=_BASEMAP_MAX_ZOOM)
        names += (layer.add_to(chart).get_name(), f"https://{urlsplit(layer.tiles).netloc}")
    figure = chart.get_root()
    assert isinstance(figure, folium.Figure)
    figure.render()
    return _Leaflet(figure.script.render(), *names)


def leaflet_file(name: str) -> str:
    text = resources.files("js_lib_leaflet").joinpath(f"static/js_lib_leaflet/{name}").read_text("utf-8")
    return re.sub(r"//# sourceMappingURL=\S+", "", text)


def _own_files(kind: str) -> str:
    """The files of js/ or css/, joined. The modules share one scope, and do nothing until `start`."""
    files = sorted(resources.files(__package__).joinpath(kind).iterdir(), key=lambda file: file.name)
    return "\n".join(file.read_text(encoding="utf-8") for file in files if file.name.endswith(f".{kind}"))
