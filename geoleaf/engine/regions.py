"""Lesions as the connected regions of a class map that arrives a tile at a time, in any order.

No pixels are kept: only a few sums for each region of a tile, and the runs in which it meets the tile's edge.
"""

import math

import cv2
import numpy as np
import shapely

from geoleaf.core.card import NOT_MEASURED, ModelCard
from geoleaf.core.grid import Window
from geoleaf.core.observation import Lesions
from geoleaf.engine.joining import Rim, linked
from geoleaf.engine.plan import Tile
from geoleaf.engine.spans import expand_ranges
from geoleaf.engine.tile import TileResult

_CLASS, _AREA, _X, _Y, _CONFIDENCE = range(5)
_SUMS, _LOW, _HIGH = slice(1, 5), slice(5, 7), slice(7, 9)
"""A part's columns: its class, sums over its pixels, and the corners of its box."""
_POSITION_BITS = 27
SPECK_M = 0.001
"""On labelled coffee leaves, most of a network's regions that are narrower than this touch no lesion."""


def least_area_m2(card: ModelCard, width_m: float | None = None) -> float:
    """Of a round lesion of the least width that counts. Unasked, only geoleaf's own networks have one."""
    if width_m is None:
        width_m = SPECK_M if card.network else 0.0
    return 0.0 if card.finds_objects else math.pi / 4 * width_m**2


class Regions:
    """Pixels of one infected class that meet at a side or a corner are one lesion.

    `watched`, in the image's pixels, is where another raster may take over. A region of fewer than
    `least_px` pixels is left out, unless it may go on there.
    """

    wants_confidence = True
    rim_reach_px = 1.6
    """Pixels that touch are up to 1.41 apart on one grid and 1.58 on two, and a gap makes it 2."""

    def __init__(self, card: ModelCard, watched: shapely.Geometry | None = None, least_px: float = 0) -> None:
        self._classes = [number for number, role in enumerate(card.roles) if role == "infected"]
        self._watched, self._least_px, self._count = watched, least_px, 0
        self._parts = [np.empty((0, _HIGH.stop), np.int64)]
        self._runs = [[np.empty((0, 3), np.int64)] for _ in range(4)]  # left, top, right, bottom
        self._rim = [np.empty((0, 3), np.int64)]

    def add(self, tile: Tile, result: TileResult) -> None:
        for number in self._classes:
            if (mask := result.classes == number).any():
                self._add_class(number, mask, result)

    def finish(self) -> tuple[Lesions, Rim]:
        """The lesions from top to bottom, whatever the tiles were."""
        parts, self._parts = np.concatenate(self._parts), []
        left, top, right, bottom = map(np.concatenate, self._runs)
        groups = linked(len(parts), np.concatenate([_meeting(right, left), _meeting(bottom, top)]))
        parts = _joined(parts, groups)
        order = np.lexsort(parts[:, [_CLASS, _Y, _X, _LOW.start, _LOW.start + 1]].T)
        rim, is_kept = np.concatenate(self._rim), parts[:, _AREA] >= self._least_px
        is_kept[groups[rim[:, 2]]] = True
        order, places = order[is_kept[order]], np.zeros(len(parts), np.int64)
        parts, places[order] = parts[order], np.arange(len(order))
        areas = parts[:, _AREA].astype(float)
        lesions = Lesions(
            classes=parts[:, _CLASS].astype(np.uint8),
            confidence=parts[:, _CONFIDENCE] / (255 * areas),
            areas_px=areas,
            centres=parts[:, [_X, _Y]] / areas[:, None] + 0.5,
            boxes=parts[:, _LOW.start :].astype(np.int32),
        )
        return lesions, Rim(rim[:, :2] + 0.5, places[groups[rim[:, 2]]])

    def _add_class(self, number: int, mask: np.ndarray, result: TileResult) -> None:
        assert result.confidence is not None
        window, before = result.window, self._count - 1  # the labels start at 1
        count, labels, stats, centres = cv2.connectedComponentsWithStats(mask.view(np.uint8), connectivity=8)
        parts, areas = np.empty((count - 1, _HIGH.stop), np.int64), stats[1:, 4:].astype(np.int64)
        parts[:, _CLASS], parts[:, _AREA] = number, areas[:, 0]
        parts[:, [_X, _Y]] = np.rint(centres[1:] * areas).astype(np.int64) + areas * window[:2]
        parts[:, _CONFIDENCE] = np.bincount(labels[mask], result.confidence[mask], count)[1:]
        parts[:, _LOW] = stats[1:, :2] + window[:2]
        parts[:, _HIGH] = parts[:, _LOW] + stats[1:, 2:4]
        self._parts.append(parts)
        self._count += len(parts)
        edges = labels[:, 0], labels[0], labels[:, -1], labels[-1]
        for runs, edge, line, start in zip(
            self._runs, edges, window, (window.y0, window.x0) * 2, strict=True
        ):
            if edge.any():
                first = ((line * 256 + number) << _POSITION_BITS) + start
                runs.append(_runs_of(edge) + np.array([first, first, before]))
        if self._watched is not None and self._watched.intersects(shapely.box(*window)):
            x, y = _open_pixels(mask, result.classes, window, self._watched)
            self._rim.append(np.column_stack([x + window.x0, y + window.y0, labels[y, x] + before]))


def _runs_of(edge: np.ndarray) -> np.ndarray:
    """Rows of start, stop and label."""
    changes = np.flatnonzero(np.diff(edge, prepend=0, append=0))
    runs = np.column_stack([changes[:-1], changes[1:], edge[changes[:-1]]])
    return runs[runs[:, 2] > 0]


def _meeting(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The pairs of parts whose runs touch across a seam. A run's ends carry its seam and its class."""
    before = before[np.argsort(before[:, 0])]
    first, stop = (
        np.searchsorted(before[:, 1], after[:, 0]),
        np.searchsorted(before[:, 0], after[:, 1], "right"),
    )
    of_after, of_before = expand_ranges(first, stop)
    return np.column_stack([before[of_before, 2], after[of_after, 2]])


def _joined(parts: np.ndarray, groups: np.ndarray) -> np.ndarray:
    _, firsts = np.unique(groups, return_index=True)
    whole, others = parts[firsts], np.delete(np.arange(len(parts)), firsts)
    for combine, columns in ((np.add, _SUMS), (np.minimum, _LOW), (np.maximum, _HIGH)):
        combine.at(whole[:, columns], groups[others], parts[others, columns])
    return whole


def _open_pixels(
    mask: np.ndarray, classes: np.ndarray, window: Window, watched: shapely.Geometry
) -> tuple[np.ndarray, np.ndarray]:
    """The columns and rows of the watched pixels that have a neighbour whose class is not known here."""
    unknown = np.pad(classes == NOT_MEASURED, 1, constant_values=True).view(np.uint8)
    y, x = np.nonzero(mask & cv2.dilate(unknown, np.ones((3, 3), np.uint8))[1:-1, 1:-1].astype(bool))
    near = shapely.contains_xy(watched, x + window.x0 + 0.5, y + window.y0 + 0.5)
    return x[near], y[near]
