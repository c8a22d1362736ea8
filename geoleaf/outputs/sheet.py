"""A page of text and filled shapes, which can be laid out without loading Matplotlib."""

import io
import warnings
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

_DPI = 200
_STYLE: Any = {"text.parse_math": False, "text.usetex": False, "hatch.linewidth": 0.6, "font.size": 8}

Style = dict[str, Any]
"""Matplotlib's keywords for a text or a patch."""


class Printed(NamedTuple):
    """The contents of a sheet's two files."""

    png: bytes
    pdf: bytes


@dataclass
class Sheet:
    """What is to be drawn, in inches from the bottom left corner. Text lies over the shapes."""

    width_in: float
    height_in: float
    _shapes: list[tuple[np.ndarray, np.ndarray, Style]] = field(default_factory=list)
    _texts: list[tuple[float, float, str, Style]] = field(default_factory=list)

    def rings(self, xy: np.ndarray, sizes: np.ndarray, **style: Any) -> None:
        """Add one shape, whose rings take `sizes` of the points in turn."""
        self._shapes.append((xy, sizes, style))

    def box(self, x: float, y: float, width: float, height: float, **style: Any) -> None:
        corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * (width, height) + (x, y)
        self.rings(corners, np.array([4]), **style)

    def text(self, x: float, y: float, text: str, **style: Any) -> None:
        self._texts.append((x, y, text, style))

    def printed(self) -> Printed:
        """Draw the sheet. Matplotlib is loaded only now, because that takes longer than the drawing."""
        import matplotlib as mpl
        from matplotlib.figure import Figure
        from matplotlib.patches import PathPatch
        from matplotlib.path import Path

        with mpl.rc_context(_STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from")
            figure = Figure(figsize=(self.width_in, self.height_in))
            axes = figure.add_axes((0, 0, 1, 1), xlim=(0, self.width_in), ylim=(0, self.height_in))
            axes.set_axis_off()
            for xy, sizes, style in self._shapes:
                ends = np.cumsum(sizes)
                codes = np.full(len(xy), Path.LINETO)
                codes[ends - sizes] = Path.MOVETO
                closed = np.insert(xy, ends, xy[ends - sizes], axis=0)
                axes.add_artist(PathPatch(Path(closed, np.insert(codes, ends, Path.CLOSEPOLY)), **style))
            for x, y, text, style in self._texts:
                axes.text(x, y, text, **style)
            png = io.BytesIO()
            figure.savefig(png, format="png", dpi=_DPI, pil_kwargs={"compress_level": 2})
            pdf = io.BytesIO()
            figure.savefig(pdf, format="pdf", dpi=_DPI, metadata={"CreationDate": None})
        return Printed(png.getvalue(), pdf.getvalue())
