"""Which pixels belong to which plot: those whose centres do."""

from typing import NamedTuple

import numpy as np
import shapely

from geoleaf.core.grid import Window

_SNAP = 256
"""Vertices snap to this fraction of a pixel, so that reprojection noise cannot decide a tie."""


class Spans(NamedTuple):
    """Runs of pixels: `row`, from column `x0` up to `x1`, lies in shape number `owner`."""

    owner: np.ndarray
    row: np.ndarray
    x0: np.ndarray
    x1: np.ndarray

    @property
    def window(self) -> Window:
        return Window(int(self.x0.min()), int(self.row.min()), int(self.x1.max()), int(self.row.max()) + 1)

    def mask(self) -> np.ndarray:
        """Which pixels of `window` lie in any shape."""
        window = self.window
        starts = (self.row - window.y0) * window.width + self.x0 - window.x0
        order = np.argsort(starts)
        starts, ends = starts[order], np.maximum.accumulate((starts + self.x1 - self.x0)[order])
        starts[1:] = np.maximum(starts[1:], ends[:-1])  # where shapes overlap
        lengths = np.diff(
            np.column_stack([starts, ends]).ravel(), prepend=0, append=window.width * window.height
        )
        return np.repeat(np.arange(len(lengths)) % 2 == 1, lengths).reshape(window.height, window.width)

    def sizes(self, n_shapes: int) -> np.ndarray:
        """How many pixels each shape has."""
        return np.bincount(self.owner, self.x1 - self.x0, n_shapes).astype(np.int64)

    def tally(self, chosen: np.ndarray, n_shapes: int) -> np.ndarray:
        """How many pixels of each shape are true in a mask that covers `window`."""
        window = self.window
        ends = (self.row - window.y0) * window.width + np.stack([self.x0, self.x1]) - window.x0
        before, through = _true_before(chosen, ends)
        return np.bincount(self.owner, through - before, n_shapes).astype(np.int64)


def spans_of(shapes: np.ndarray, window: Window) -> Spans:
    """Scan-convert polygons within a window.

    A centre on a shape's top or left edge is inside, and on the other edges outside, so neighbours
    neither share nor drop a pixel. The sums use image coordinates, so the window changes no decision.
    """
    owner, a, b = edges_of(shapes)
    downward = (a[:, 1] < b[:, 1])[:, None]
    top, bottom = np.where(downward, a, b), np.where(downward, b, a)
    first, stop = (_first_centre(end[:, 1], window.y0, window.y1) for end in (top, bottom))
    edge, row = expand_ranges(first, stop)
    top_x, top_y, across, down = (each.take(edge) for each in (*top.T, *(bottom - top).T))
    column = _first_centre(top_x + (row + 0.5 - top_y) * across / down, window.x0, window.x1)
    owner = owner.take(edge)
    # Each edge's crossings are in order already, which a stable sort of one key makes use of.
    order = np.argsort((owner * window.height + row) * (window.width + 1) + column, kind="stable")
    enters, leaves = order[0::2], order[1::2]
    wide = column[leaves] > column[enters]
    enters, leaves = enters[wide], leaves[wide]
    return Spans(owner[enters], row[enters], column[enters], column[leaves])


def expand_ranges(start: np.ndarray, stop: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every value of every range(start, stop), with the number of the range it comes from."""
    lengths = np.maximum(stop - start, 0)
    source = np.repeat(np.arange(len(start)), lengths)
    return source, np.arange(len(source)) - (np.cumsum(lengths) - lengths - start)[source]


def edges_of(shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each edge's shape, its start and its end."""
    parts, shape_of_part = shapely.get_parts(shapes, return_index=True)
    rings, part_of_ring = shapely.get_rings(parts, return_index=True)
    points, ring = shapely.get_coordinates(rings, return_index=True)
    points = np.round(points * _SNAP) / _SNAP
    joined = ring[:-1] == ring[1:]
    return shape_of_part[part_of_ring[ring[:-1][joined]]], points[:-1][joined], points[1:][joined]


def _true_before(mask: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Count a mask's true pixels before each flat place. They are packed as bits, to add 64 at a time."""
    packed = np.packbits(mask, bitorder="little")
    words = np.append(packed, np.zeros(8 - len(packed) % 8, np.uint8)).view("<u8")
    word, bit = np.divmod(places, 64)
    through_word = np.bitwise_count(words).cumsum(dtype=np.int64)[word]
    return through_word - np.bitwise_count(words[word] >> bit.astype(np.uint64))


def _first_centre(position: np.ndarray, low: int, high: int) -> np.ndarray:
    """The first pixel whose centre is at or after each position."""
    return np.ceil(position - 0.5).clip(low, high).astype(np.int64)
