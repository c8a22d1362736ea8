"""A report as one HTML file that needs no network, in which every string given stays text."""

import base64
import io
import numbers
import os
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from importlib import resources
from pathlib import Path
from typing import Literal
from urllib.parse import quote

import jinja2
import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image

from geoleaf.core.columns import PLOT_ID
from geoleaf.core.record import ResultRecord
from geoleaf.core.version import __version__
from geoleaf.files.local_paths import without_folders
from geoleaf.outputs.run_folder import MAP_FILE

REPORT_FILE = "report.html"
SIMULATED = "The images are simulated. These figures say nothing about any real crop."
MARK, ACCENT, INK = "#5f8f7b", "#d94f1e", "#1d2421"
"""Colours for a figure's data, for what should stand out in it, and for its guide lines."""

MOST_TABLE_ROWS = 5000
_MOST_LINKED_FOLDERS = 2
_MOST_VECTOR_MARKS = 1500
_FIGURE_STYLE = {"text.parse_math": False, "svg.fonttype": "none", "svg.hashsalt": "geoleaf"}


@dataclass(frozen=True)
class Link:
    """A table's cell that leads to another file."""

    text: str
    href: str


@dataclass(frozen=True)
class _Cell:
    text: str
    is_number: bool = False
    href: str = ""


@dataclass(frozen=True)
class _Block:
    kind: Literal[
        "heading", "text", "verdict", "warning", "blocking", "bullets", "facts", "table", "image", "panels"
    ]
    text: str = ""
    rows: tuple[tuple[_Cell, ...], ...] = ()
    source: str = ""


class Report:
    """Add blocks in reading order, then `write`.

    Args:
        title: The page's heading.
        subtitle: A line under it.
        map_href: The address of the result's map. The page links to it, as does each plot id in a table.
    """

    def __init__(self, title: str, subtitle: str = "", map_href: str = "") -> None:
        self._title = title
        self._subtitle = subtitle
        self._map_href = map_href
        self._blocks: list[_Block] = []

    def heading(self, text: str) -> None:
        self._blocks.append(_Block("heading", text))

    def text(self, text: str) -> None:
        self._blocks.append(_Block("text", text))

    def verdict(self, text: str) -> None:
        """Add what the figures mean for the reader, in plain words."""
        self._blocks.append(_Block("verdict", text))

    def warning(self, text: str) -> None:
        self._blocks.append(_Block("warning", text))

    def cautions(self, record: ResultRecord) -> None:
        """Add a result's concerns, and then its notices."""
        self._blocks += [_Block(concern.level, str(concern)) for concern in record.concerns]
        said = {concern.message for concern in record.concerns}  # 0.1 and 0.2 stored them as notices
        for notice in [SIMULATED] * record.simulated + record.notices:
            if notice not in said:
                self.warning(notice)

    def bullets(self, items: Iterable[str]) -> None:
        rows = tuple((_Cell(without_folders(item)),) for item in items)
        self._blocks.append(_Block("bullets", rows=rows))

    def facts(self, facts: Mapping[str, object], digits: int = 2) -> None:
        """Headline figures, each under its name."""
        rows = tuple((_Cell(name), _cell(value, digits)) for name, value in facts.items())
        self._blocks.append(_Block("facts", rows=rows))

    def table(self, frame: pd.DataFrame, caption: str = "", digits: int = 3) -> None:
        """A table without its index. A long one is cut short, and its caption says so."""
        shown = frame.head(MOST_TABLE_ROWS)
        if len(shown) < len(frame):
            caption = f"{caption} The first {len(shown)} of {len(frame):,} rows.".strip()
        is_number = [pd.api.types.is_numeric_dtype(dtype) for dtype in frame.dtypes]
        header = tuple(map(_Cell, map(str, frame.columns), is_number))
        is_linked = [bool(self._map_href) and name == PLOT_ID for name in frame.columns]
        body = [
            tuple(
                self._plot_cell(value) if linked else _cell(value, digits)
                for value, linked in zip(row, is_linked, strict=True)
            )
            for row in shown.itertuples(index=False)
        ]
        self._blocks.append(_Block("table", caption, (header, *body)))

    def figure(self, figure: Figure, caption: str = "") -> None:
        """A matplotlib figure. Its text is drawn literally, so log axes need a plain tick formatter."""
        self._blocks.append(_Block("image", caption, source=_data_url("svg+xml", _as_svg(figure))))

    def picture(self, rgb: np.ndarray, caption: str = "") -> None:
        """A picture: uint8, shaped (height, width, 3)."""
        self._blocks.append(_Block("image", caption, source=_jpeg_url(rgb)))

    def panels(self, pictures: Mapping[str, np.ndarray], caption: str = "") -> None:
        """Add pictures side by side, each under its title."""
        cells = tuple(_Cell(title, href=_jpeg_url(rgb)) for title, rgb in pictures.items())
        self._blocks.append(_Block("panels", caption, (cells,)))

    def write(self, path: Path) -> None:
        """Write the page. It is passed on, so each path in its sentences is cut to a file name."""
        source = resources.files(__package__).joinpath("page.html.j2").read_text(encoding="utf-8")
        template = jinja2.Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True)
        page = template.render(
            title=without_folders(self._title),
            subtitle=without_folders(self._subtitle),
            map_href=self._map_href,
            blocks=[replace(block, text=without_folders(block.text)) for block in self._blocks],
            version=__version__,
        )
        path.write_text(page, encoding="utf-8")

    def _plot_cell(self, plot_id: object) -> _Cell:
        return _Cell(str(plot_id), href=f"{self._map_href}#plot={quote(str(plot_id), safe='')}")


def map_href(source: Path, folder: Path) -> str:
    """Return the address of a result's map from a report's folder, or nothing if it has no map nearby.

    A report is passed on, so it must not spell out the path to a distant folder.
    """
    target = source.resolve() / MAP_FILE
    if not target.is_file() or target.anchor != folder.resolve().anchor:
        return ""
    parts = Path(os.path.relpath(target, folder.resolve())).parts
    is_near = sum(part != ".." for part in parts[:-1]) <= _MOST_LINKED_FOLDERS
    return "/".join(map(quote, parts)) if is_near else ""


def new_figure(width_in: float = 8.0, height_in: float = 4.0) -> Figure:
    """An empty figure that needs no display and no pyplot."""
    return Figure(figsize=(width_in, height_in), layout="constrained")


def _cell(value: object, digits: int) -> _Cell:
    if isinstance(value, Link):
        return _Cell(value.text, href=value.href)
    if pd.isna(value) is True:
        return _Cell("")
    if isinstance(value, bool | np.bool_):
        return _Cell("yes" if value else "no")
    if isinstance(value, numbers.Integral):
        return _Cell(f"{int(value):,}", True)
    if isinstance(value, numbers.Real):
        return _Cell(f"{float(value):z,.{digits}f}", True)
    return _Cell(str(value))


def _as_svg(figure: Figure) -> bytes:
    """Text is left for the browser to draw, which has fonts for scripts that matplotlib's lack."""
    with mpl.rc_context(_FIGURE_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        for text in figure.findobj(Text):
            text.set_parse_math(False)
        for axes in figure.axes:
            for marks in axes.collections:
                if max(len(marks.get_paths()), len(np.asarray(marks.get_offsets()))) > _MOST_VECTOR_MARKS:
                    marks.set_rasterized(True)
        drawn = io.BytesIO()
        figure.savefig(drawn, format="svg", dpi=150, metadata=dict.fromkeys(("Date", "Creator", "Type")))
    # XML has no way to write control characters.
    return drawn.getvalue().translate(None, bytes(set(range(32)) - set(b"\t\n\r")))


def _jpeg_url(rgb: np.ndarray) -> str:
    encoded = io.BytesIO()
    Image.fromarray(rgb).save(encoded, "JPEG", quality=88, subsampling=0)
    return _data_url("jpeg", encoded.getvalue())


def _data_url(image_type: str, content: bytes) -> str:
    return f"data:image/{image_type};base64,{base64.b64encode(content).decode('ascii')}"
