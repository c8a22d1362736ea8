"""The exact share of each pixel that lies inside a polygon."""

from typing import NamedTuple

import numpy as np
import shapely

from geoleaf.core.grid import Window
from geoleaf.engine.spans import edges_of, expand_ranges

_ROUNDING = 1e-6


class PlotSample(NamedTuple):
    """Pixels, with those of one shape together. `owner` is the shape's number."""

    owner: np.ndarray
    columns: np.ndarray
    rows: np.ndarray
    weights: np.ndarray


class _Pieces(NamedTuple):
    """The parts of outlines that each lie in one pixel."""

    owner: np.ndarray
    row: np.ndarray
    column: np.ndarray
    drop: np.ndarray
    """How far down the piece goes, which is negative if it goes up."""
    middle: np.ndarray
    """How far across the pixel its middle lies."""


def covered_pixels(shapes: np.ndarray, window: Window) -> PlotSample:
    """Return the pixels of a window that shapes touch, each weighted by its share inside the shape.

    A piece of outline adds its drop to all that lies right of it, and the far side takes that away again.
    So with each shape's rows laid end to end, coverage is a running sum.
    """
    pieces = _pieces(shapes, window)
    keys, line = np.unique(pieces.owner * window.height + pieces.row - window.y0, return_inverse=True)
    columns = np.clip([pieces.column, pieces.column + 1], window.x0, window.x1)
    lefts = np.full(len(keys), window.x1)
    rights = np.full(len(keys), window.x0)
    np.minimum.at(lefts, line, columns[0])
    np.maximum.at(rights, line, columns[1] + 1)
    stops = np.cumsum(rights - lefts)
    origins = stops - rights
    changes = pieces.drop * [1 - pieces.middle, pieces.middle]
    totals = np.cumsum(np.bincount((origins[line] + columns).ravel(), changes.ravel()))
    shares = np.abs(totals.astype(np.float32))
    inside = np.flatnonzero(shares > _ROUNDING)
    counts = np.diff(np.searchsorted(inside, stops), prepend=0)
    of_lines = np.array([keys // window.height, keys % window.height + window.y0, origins], np.int32)
    owner, rows, origins = of_lines.repeat(counts, axis=1)
    return PlotSample(owner, inside.astype(np.int32) - origins, rows, shares[inside])


def _pieces(shapes: np.ndarray, window: Window) -> _Pieces:
    """Cut outlines at the window's rows, and then at columns. Holes run the other way round."""
    owner, start, end = edges_of(shapely.normalize(shapes))
    top, bottom = np.sort([start[:, 1], end[:, 1]], axis=0).clip(window.y0, window.y1)
    first = np.floor(top).astype(int)
    edge, row = expand_ranges(first, np.where(top < bottom, np.ceil(bottom).astype(int), first))
    (x, y), (across, down) = start[edge].T, (end - start)[edge].T
    ys = np.array([np.maximum(top[edge], row), np.minimum(bottom[edge], row + 1)])
    xs = x + (ys - y) * across / down
    left = xs.min(axis=0)
    right = xs.max(axis=0)
    drop = (ys[1] - ys[0]) * np.sign(down)
    part, column = expand_ranges(np.floor(left).astype(int), np.floor(right).astype(int) + 1)
    enters = np.maximum(left[part], column)
    leaves = np.minimum(right[part], column + 1)
    width = (right - left)[part]
    share = np.divide(leaves - enters, width, out=np.ones(len(part)), where=width > 0)
    return _Pieces(owner[edge[part]], row[part], column, drop[part] * share, (enters + leaves) / 2 - column)
