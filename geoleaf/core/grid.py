"""Rectangles of pixels, and where a raster's pixels lie."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import shapely
from affine import Affine
from pyproj import CRS

from geoleaf.core import ground


class Window(NamedTuple):
    """Columns x0 up to x1 and rows y0 up to y1, the ends excluded."""

    x0: int
    y0: int
    x1: int
    y1: int

    @classmethod
    def around(cls, x0: float, y0: float, x1: float, y1: float) -> Window:
        """The smallest window that holds these bounds."""
        return cls(math.floor(x0), math.floor(y0), math.ceil(x1), math.ceil(y1))

    @property
    def width(self) -> int:
        return self.x1 - self.x0

    @property
    def height(self) -> int:
        return self.y1 - self.y0

    @property
    def is_empty(self) -> bool:
        return self.width <= 0 or self.height <= 0

    def shape_at(self, step: float) -> tuple[int, int]:
        """The rows and columns of an array that holds this window reduced `step` times."""
        return math.ceil(self.height / step), math.ceil(self.width / step)

    def grown(self, margin: int) -> Window:
        return Window(self.x0 - margin, self.y0 - margin, self.x1 + margin, self.y1 + margin)

    def clipped(self, to: Window) -> Window:
        return Window(max(self.x0, to.x0), max(self.y0, to.y0), min(self.x1, to.x1), min(self.y1, to.y1))

    def snapped(self, step: int) -> Window:
        """Grown until every side is on a multiple of `step`."""
        x0, y0, x1, y1 = self
        return Window(x0 - x0 % step, y0 - y0 % step, x1 + -x1 % step, y1 + -y1 % step)

    def slices(self, within: Window) -> tuple[slice, slice]:
        """This window's rows and columns in an array that holds `within`."""
        x0, y0 = self.x0 - within.x0, self.y0 - within.y0
        return slice(y0, y0 + self.height), slice(x0, x0 + self.width)

    def part(self, rows: slice, columns: slice) -> Window:
        """The window of these rows and columns in an array that holds this one."""
        xs = range(self.x0, self.x1)[columns]
        ys = range(self.y0, self.y1)[rows]
        return Window(xs.start, ys.start, xs.stop, ys.stop)

    def split(self, side: int) -> Iterator[Window]:
        """Pieces of at most `side` by `side`, row by row."""
        for y in range(self.y0, self.y1, side):
            for x in range(self.x0, self.x1, side):
                yield Window(x, y, x + side, y + side).clipped(self)


@dataclass(frozen=True)
class Grid:
    """A raster's pixels on the earth. Pixel (0, 0) spans 0 to 1, so its centre is (0.5, 0.5)."""

    crs: CRS
    transform: Affine
    width: int
    height: int

    @property
    def window(self) -> Window:
        return Window(0, 0, self.width, self.height)

    @property
    def outline(self) -> shapely.Polygon:
        """The raster's edge, in its CRS."""
        return shapely.transform(shapely.box(*self.window), self.to_world)

    @property
    def pixel_size_m(self) -> tuple[float, float]:
        """True ground length of a step along a row and down a column, at the raster's centre."""
        centre = np.array([self.width, self.height]) / 2
        steps = self.to_world(centre + np.array([[0, 0], [100, 0], [0, 100]]))
        across, down = ground.distances_m(steps[[0, 0]], steps[1:], self.crs) / 100
        return float(across), float(down)

    def to_world(self, xy: np.ndarray) -> np.ndarray:
        """Pixel coordinates, shaped (n, 2), in the grid's CRS."""
        return _apply(self.transform, xy)

    def to_pixels(self, xy: np.ndarray) -> np.ndarray:
        """Coordinates in the grid's CRS, shaped (n, 2), as pixels."""
        return _apply(~self.transform, xy)

    def cropped(self, window: Window) -> Grid:
        shifted = self.transform @ Affine.translation(window.x0, window.y0)
        return Grid(self.crs, shifted, window.width, window.height)

    def scaled(self, step_x: float, step_y: float) -> Grid:
        """The same ground in pixels that each span this many of ours."""
        size = scaled_window(self.window, step_x, step_y)
        return Grid(self.crs, self.transform @ Affine.scale(step_x, step_y), size.width, size.height)


def scaled_window(window: Window, step_x: float, step_y: float) -> Window:
    """An image's extent in larger or smaller pixels: those whose centres lie in it."""
    return Window(0, 0, max(1, round(window.width / step_x)), max(1, round(window.height / step_y)))


def _apply(transform: Affine, xy: np.ndarray) -> np.ndarray:
    a, b, c, d, e, f = transform[:6]
    x, y = xy[:, 0], xy[:, 1]
    return np.column_stack([a * x + b * y + c, d * x + e * y + f])
