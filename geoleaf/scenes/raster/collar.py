"""The white or black fill round a mosaic that does not declare it.

Fill is pure white or black *and* joined to the raster's edge, which is what tells it from a glint or a
shadow. It may be joined through other fill or missing pixels, as in a mosaic that was later reprojected or
clipped. Whether a patch reaches the edge is found on demand, block by block, so no read depends on the
raster's size or on the reads before it.
"""

import heapq
import threading
from collections.abc import Callable, Iterator

import cv2
import numpy as np

from geoleaf.core.grid import Window
from geoleaf.core.scene import Pixels

Reader = Callable[[Window], Pixels]
_Patch = tuple[int, int, int]
"""A block's column and row, and the label of a connected patch in it."""

_BLOCK_PX = 512
_EDGE_SAMPLES = 256
_LEAST_READ_ROWS = 32
"""A read costs more than decoding a few more of a small file's strips."""
_MIN_EDGE_SHARE = 0.005
_PROBE_ROWS, _MIN_PROBE_PX = 7, 16
_FILL_COLOURS, _LOSSY_TOLERANCE = (0, 255), 6
# Lossy compression stains the fill within one block of the imagery.
_FRINGE_PX = 16
_FRINGE_TOLERANCE = 48
# The top, bottom, left and right sides of an array, each with the step to the block beyond it.
_SIDES = ((np.s_[0, :], 0, -1), (np.s_[-1, :], 0, 1), (np.s_[:, 0], -1, 0), (np.s_[:, -1], 1, 0))


class Collar:
    """The fill of one colour."""

    def __init__(self, read: Reader, whole: Window, colour: int, *, lossy: bool) -> None:
        self._read, self._whole, self.colour = read, whole, colour
        self._tolerance = _LOSSY_TOLERANCE if lossy else 0
        self._rims: dict[tuple[int, int], list[np.ndarray]] = {}
        self._reaches_edge: dict[_Patch, bool] = {}
        self._lock = threading.Lock()

    def has_colour(self, pixels: Pixels) -> np.ndarray:
        return _is_near(self.colour, self._tolerance, pixels) & pixels.valid

    def is_blank(self, pixels: Pixels) -> np.ndarray:
        """What fill can be joined through."""
        black, white = (_is_near(colour, self._tolerance, pixels) for colour in _FILL_COLOURS)
        return black | white | ~pixels.valid

    def mask(self, window: Window, pixels: Pixels) -> np.ndarray:
        """Which of a window's pixels are fill, with its stained fringe in a lossy file."""
        if not self._tolerance or not _is_near(self.colour, _FRINGE_TOLERANCE, pixels).any():
            return self._pure_fill(window, pixels)
        wider = window.grown(_FRINGE_PX).clipped(self._whole)
        around = self._read(wider)
        fill = self._pure_fill(wider, around).view(np.uint8)
        if fill.any():
            stained = _is_near(self.colour, _FRINGE_TOLERANCE, around).view(np.uint8)
            for _ in range(_FRINGE_PX):
                fill = cv2.dilate(fill, np.ones((3, 3), np.uint8)).astype(np.uint8) & stained
        return fill.view(bool)[window.slices(wider)]

    def _pure_fill(self, window: Window, pixels: Pixels) -> np.ndarray:
        coloured = self.has_colour(pixels)
        if not coloured.any():
            return coloured
        count, labels = _patches(self.is_blank(pixels))
        xs, ys = np.meshgrid(np.arange(window.x0, window.x1), np.arange(window.y0, window.y1), copy=False)
        # A patch that stays off the window's sides lies wholly inside it, and so cannot reach the edge.
        on_sides, x, y = (np.hstack([array[side] for side, _, _ in _SIDES]) for array in (labels, xs, ys))
        patches, first = np.unique(on_sides, return_index=True)
        first = first[np.bincount(labels[coloured], minlength=count)[patches] > 0]
        is_fill = np.zeros(count, bool)
        with self._lock:
            is_fill[on_sides[first]] = self._are_fill(x[first], y[first])
        return is_fill[labels] & coloured

    def _are_fill(self, xs: np.ndarray, ys: np.ndarray) -> list[bool]:
        labelled: dict[tuple[int, int], np.ndarray] = {}
        answers = []
        for x, y in zip(xs.tolist(), ys.tolist(), strict=True):
            block = (x // _BLOCK_PX, y // _BLOCK_PX)
            if block not in labelled:
                labelled[block] = self._label(*block)
            answers.append(self._search((*block, int(labelled[block][y % _BLOCK_PX, x % _BLOCK_PX]))))
        return answers

    def _search(self, start: _Patch) -> bool:
        """Follow a patch from block to block, nearest the edge first."""
        seen, waiting, found = {start}, [(0, start)], False
        while waiting and not found:
            _, patch = heapq.heappop(waiting)
            if patch in self._reaches_edge:
                found = self._reaches_edge[patch]
                break
            for neighbour in self._neighbours(patch):
                if neighbour is None:
                    found = True
                    break
                if neighbour not in seen:
                    seen.add(neighbour)
                    distance = -1 if neighbour in self._reaches_edge else self._distance_to_edge(neighbour)
                    heapq.heappush(waiting, (distance, neighbour))
        self._reaches_edge.update(dict.fromkeys(seen, found))
        return found

    def _neighbours(self, patch: _Patch) -> Iterator[_Patch | None]:
        """The patches that this one touches in other blocks, and None for the raster's edge."""
        column, row, label = patch
        for number, (_, across, down) in enumerate(_SIDES):
            touching = self._rim(column, row)[number] == label
            beyond = (column + across, row + down)
            if not touching.any():
                continue
            if self._window(*beyond).is_empty:
                yield None
            else:
                facing = self._rim(*beyond)[number ^ 1]
                yield from ((*beyond, other) for other in np.unique(facing[touching]).tolist() if other)

    def _distance_to_edge(self, patch: _Patch) -> int:
        block = self._window(*patch[:2])
        return min(block.x0, block.y0, self._whole.x1 - block.x1, self._whole.y1 - block.y1)

    def _window(self, column: int, row: int) -> Window:
        x, y = column * _BLOCK_PX, row * _BLOCK_PX
        return Window(x, y, x + _BLOCK_PX, y + _BLOCK_PX).clipped(self._whole)

    def _rim(self, column: int, row: int) -> list[np.ndarray]:
        if (column, row) not in self._rims:
            self._label(column, row)
        return self._rims[column, row]

    def _label(self, column: int, row: int) -> np.ndarray:
        blank = self.is_blank(self._read(self._window(column, row)))
        _, labels = _patches(blank)
        self._rims[column, row] = [labels[side].copy() for side, _, _ in _SIDES]
        return labels


def _is_near(colour: int, tolerance: int, pixels: Pixels) -> np.ndarray:
    low = max(0, colour - tolerance)
    high = min(255, colour + tolerance)
    return cv2.inRange(pixels.rgb, (low,) * 3, (high,) * 3) > 0


def _patches(blank: np.ndarray) -> tuple[int, np.ndarray]:
    """How many labels there are, and each pixel's. Label 0 is imagery."""
    return cv2.connectedComponents(blank.view(np.uint8), connectivity=4)


def find_collars(read: Reader, whole: Window, block_rows: int, *, lossy: bool) -> list[Collar]:
    """The collars whose colour shows at the raster's edge or in its blank margin, beyond stray pixels."""
    right, bottom = whole.x1, whole.y1
    rows = np.unique(np.linspace(0, bottom - 1, _EDGE_SAMPLES).astype(int))
    by_block = np.split(rows, np.flatnonzero(np.diff(rows // max(block_rows, _LEAST_READ_ROWS))) + 1)
    ends = [_column_at(read, x, some) for some in by_block for x in (0, right - 1)]
    sides = Pixels(np.hstack([end.rgb for end in ends]), np.hstack([end.valid for end in ends]))
    edges = [sides, read(Window(0, 0, right, 1)), read(Window(0, bottom - 1, right, bottom))]
    collars = [Collar(read, whole, colour, lossy=lossy) for colour in _FILL_COLOURS]
    margins = list(_margins(read, whole, collars[0].is_blank))
    return [
        collar
        for collar in collars
        if any(collar.has_colour(edge).mean() > _MIN_EDGE_SHARE for edge in edges)
        or any(collar.has_colour(margin).sum() >= _MIN_PROBE_PX for margin in margins)
    ]


def _column_at(read: Reader, x: int, rows: np.ndarray) -> Pixels:
    """Some pixels of a column, laid out as a row."""
    rgb, valid = read(Window(x, int(rows[0]), x + 1, int(rows[-1]) + 1))
    return Pixels(rgb[rows - rows[0]].swapaxes(0, 1), valid[rows - rows[0]].T)


def _margins(read: Reader, whole: Window, is_blank: Callable[[Pixels], np.ndarray]) -> Iterator[Pixels]:
    """The blank ends of a few rows, in pieces, from each side inward as far as the imagery."""
    for y in np.linspace(0, whole.y1 - 1, _PROBE_ROWS + 2)[1:-1].astype(int).tolist():
        pieces = list(Window(0, y, whole.x1, y + 1).split(_BLOCK_PX))
        for inward in (1, -1):
            for piece in pieces[::inward]:
                pixels = read(piece)
                margin = np.logical_and.accumulate(is_blank(pixels)[:, ::inward], axis=1)[:, ::inward]
                yield Pixels(pixels.rgb, pixels.valid & margin)
                if not margin.all():
                    break
            else:
                break  # the whole row is blank
