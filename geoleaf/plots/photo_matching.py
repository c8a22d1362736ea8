"""Which plot a handheld photo shows. Where that is in doubt, it shows none."""

import datetime
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Literal, NamedTuple

import geopandas as gpd
import numpy as np
import shapely
from pyproj import Transformer

from geoleaf.core import ground
from geoleaf.core.columns import PLOT_ID
from geoleaf.core.errors import listing
from geoleaf.files.field_book_ids import original_id
from geoleaf.files.names import find_columns
from geoleaf.plots.photo_names import KnownIds

Source = Literal["manifest", "field_book", "folder", "name", "gps"]
NOT_A_PLOT = "which is not a plot"
ERRORS_OF_REACH = 2.0
"""A fix is within this many times its stated error of the truth, about 19 times in 20."""
_OWN_ID_NAMES = ("plot_id_input", "unique_id", "observation_unit_db_id", "observationunit_name", "plot_name")
_ARM_M = 1.0
"""A photographer may stand this far from the plot in view."""
_MOST_OF_NEIGHBOURS = 0.1
"""The share of the plot ground in a picture that may belong to other plots."""


class Position(NamedTuple):
    longitude: float
    latitude: float
    error_m: float


@dataclass(frozen=True)
class Clues:
    path: PurePosixPath
    """From the folder that the user named, that folder included."""
    manifest_id: str | None = None
    field_book_id: str | None = None
    position: Position | None = None
    clock: datetime.time | None = None
    """When the camera says that it was taken."""


class Match(NamedTuple):
    plot_id: str | None
    source: Source | None = None
    flags: tuple[str, ...] = ()
    note: str = ""


_WORDS: dict[Source, str] = {
    "manifest": "the manifest",
    "field_book": "its Field Book comment",
    "folder": "its folder",
    "name": "its name",
    "gps": "its position",
}


class PlotFinder:
    """With no plots, ids that are stated outright are passed on, and nothing else is looked for."""

    def __init__(self, plots: gpd.GeoDataFrame | None, paths: Sequence[PurePosixPath] = ()) -> None:
        self._ids = None if plots is None else KnownIds(plots[PLOT_ID], paths)
        self._aliases = {} if plots is None else aliases_of(plots)
        self._alias_ids = KnownIds(self._aliases, paths)
        self._map = None if plots is None or plots.crs is None else _PlotMap(plots)

    def match(self, clues: Clues) -> Match:
        said = self._written(clues)
        by_position = self._map.match(clues.position) if self._map and clues.position else None
        if not said:
            return by_position or Match(None, None, ("no_plot",) if self._ids else ())
        source, chosen = _choose(said)
        if chosen and self._ids and self._ids.find(chosen) is None:
            return Match(None, None, ("no_plot",), f"{_WORDS[source]} says '{chosen}', {NOT_A_PLOT}")
        if chosen and self._map and clues.position and self._map.rules_out(chosen, clues.position):
            said["gps"] = [by_position.plot_id] if by_position and by_position.plot_id else []
        if chosen and all(chosen in ids for ids in said.values()):
            return Match(chosen, source)
        note = "; ".join(f"{_WORDS[each]} says {listing(ids) or 'elsewhere'}" for each, ids in said.items())
        return Match(chosen, source if chosen else None, ("sources_disagree",), note)

    def check_extent(self, match: Match, position: Position | None, width_m: float | None) -> Match:
        """Withdraw a match by position unless the picture, `width_m` on its shorter side, shows one plot."""
        if match.source != "gps" or self._map is None or position is None or match.plot_id is None:
            return match
        if width_m is None:
            note = "nothing says how much ground it shows: add --distance or --gsd"
        elif self._map.share_of_others(match.plot_id, position, width_m) > _MOST_OF_NEIGHBOURS:
            note = f"it shows {width_m:.1f} m of ground, so several plots: for drone frames, add --reference"
        else:
            return match
        return Match(None, None, ("position_uncertain",), note)

    def _written(self, clues: Clues) -> dict[Source, list[str]]:
        """The ids that each source gives, the most trusted first."""
        own_id = original_id(clues.field_book_id or "")
        in_book = self._aliases.get(own_id, own_id)
        stated: dict[Source, str | None] = {"manifest": clues.manifest_id, "field_book": in_book}
        said = {source: [self._known_as(text)] for source, text in stated.items() if text}
        if self._ids:
            path, own = clues.path, self._alias_ids
            said["folder"] = self._ids.in_folders(path) or [self._aliases[x] for x in own.in_folders(path)]
            said["name"] = self._ids.in_name(path, clues.clock) or [
                self._aliases[each] for each in own.in_name(path, clues.clock)
            ]
        return {source: ids for source, ids in said.items() if ids}

    def _known_as(self, text: str) -> str:
        """The plot that a stated id names. Programs write 101 as 101.0 in a column that has empty cells."""
        for spelling in (text, re.sub(r"^(\d+)\.0$", r"\1", text)):
            if known := (self._ids and self._ids.find(spelling)) or self._aliases.get(spelling):
                return known
        return text


def _choose(said: dict[Source, list[str]]) -> tuple[Source, str | None]:
    """What is stated outright wins. A folder and a name rank alike, so they must agree."""
    source, ids = next(iter(said.items()))
    if source == "folder" and "name" in said:
        ids = [each for each in ids if each in said["name"]]
    return source, ids[0] if len(ids) == 1 else None


def aliases_of(plots: gpd.GeoDataFrame) -> dict[str, str]:
    """A field book that was joined by place or number keeps its own ids, and the app writes those."""
    aliases: dict[str, str] = {}
    for column in find_columns(plots.columns, _OWN_ID_NAMES):
        named = plots[plots[column].notna() & ~plots[column].duplicated(keep=False)]
        aliases = dict(zip(named[column].astype(str), named[PLOT_ID], strict=True)) | aliases
    return aliases


class _PlotMap:
    def __init__(self, plots: gpd.GeoDataFrame) -> None:
        local = ground.in_metres(plots.geometry)
        self._ids, self._index = plots[PLOT_ID].to_numpy(), shapely.STRtree(local.to_numpy())
        self._shapes = dict(zip(self._ids, local, strict=True))
        self._to_local = Transformer.from_crs(ground.LONLAT, local.crs, always_xy=True)

    def match(self, position: Position) -> Match:
        """The plot that holds the fix, if no other is within its reach."""
        point, reach_m = self._point(position), ERRORS_OF_REACH * position.error_m
        possible = self._ids[self._index.query(point, "dwithin", reach_m)]
        if not len(possible):
            return Match(None, None, ("no_plot",), "its position is in no plot")
        if len(possible) == 1 and self._shapes[possible[0]].buffer(-position.error_m / 2).contains(point):
            return Match(possible[0], "gps")
        doubt = f"{len(possible):,} plots possible" if len(possible) > 1 else "it perhaps outside the plot"
        return Match(
            None, None, ("position_uncertain",), f"an error of {position.error_m:.2g} m leaves {doubt}"
        )

    def share_of_others(self, plot_id: str, position: Position, width_m: float) -> float:
        """Other plots' share of the plot ground that a picture this wide shows, whichever way it faces."""
        seen = self._point(position).buffer(width_m / 2)
        areas = shapely.area(shapely.intersection(self._index.geometries[self._index.query(seen)], seen))
        return float(1 - self._shapes[plot_id].intersection(seen).area / areas.sum())

    def rules_out(self, plot_id: str, position: Position) -> bool:
        """Phones flatter their errors, so only a wide miss counts, or a sure hit on another plot."""
        distance_m = self._shapes[plot_id].distance(self._point(position))
        return distance_m > 4 * position.error_m + _ARM_M or self.match(position).plot_id not in (
            None,
            plot_id,
        )

    def _point(self, position: Position) -> shapely.Point:
        xy = self._to_local.transform(position.longitude, position.latitude)
        return shapely.Point(np.nan_to_num(xy, posinf=1e8, neginf=1e8))
