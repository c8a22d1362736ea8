"""Which tiles to segment: only those that touch a plot."""

import math
from typing import NamedTuple

import numpy as np
import shapely

from geoleaf.core.field import FieldReading
from geoleaf.core.grid import Window, scaled_window
from geoleaf.core.meter import Meter
from geoleaf.engine.spans import expand_ranges


class Metering(NamedTuple):
    """A meter, the extent of the file's own pixels, and how many of those span one of the model's."""

    meter: Meter
    native: Window
    step: tuple[float, float]

    def native_core(self, core: Window) -> Window:
        """Return the file's pixels under a tile's core. Neighbouring cores share none, and leave none out."""
        whole = scaled_window(self.native, *self.step)
        sides = zip(core, self.step * 2, whole[2:] * 2, self.native[2:] * 2, strict=True)
        return Window(*(size if at == end else round(at * step) for at, step, end, size in sides))


class Tile(NamedTuple):
    """A cell of a lattice of cores, and the plots whose bounds reach into it."""

    core: Window
    plots: np.ndarray
    shapes: np.ndarray
    wants_confidence: bool = False
    field: FieldReading | None = None
    """What its pixels are classed against, for a model that reads the field."""
    metering: Metering | None = None


class Fit(NamedTuple):
    """How to fit the lattice of cores to the plots, so that fewer tiles pay for a halo."""

    gap_px: int
    """The lattice starts afresh after a wider gap between plots."""
    step_px: int
    """Cores start on multiples of this."""


def plan_tiles(
    image: Window,
    shapes: np.ndarray,
    core_size: tuple[int, int],
    sweep_px: float | None = None,
    fit: Fit | None = None,
) -> list[Tile]:
    """Tiles row by row, down one column `sweep_px` wide after another; or else across the whole image."""
    plots = np.flatnonzero(shapely.intersects(shapes, shapely.box(*image)))
    if not len(plots):
        return []
    bounds = shapely.bounds(shapes[plots]).clip(0, (image.width - 1, image.height - 1) * 2).astype(np.int64)
    lefts, rights, column_ranges = _cells(bounds[:, 0::2], core_size[0], fit)
    tops, bottoms, row_ranges = _cells(bounds[:, 1::2], core_size[1], fit)
    of_row, rows = expand_ranges(*row_ranges.T)
    of_cell, columns = expand_ranges(*column_ranges[of_row].T)
    rows, plots = rows[of_cell], plots[of_row[of_cell]]
    order = np.lexsort((columns, rows, lefts[columns] // (sweep_px or image.width)))
    changes = np.flatnonzero(np.diff(rows[order]) | np.diff(columns[order])) + 1
    tiles = []
    for members in np.split(order, changes):
        row, column = rows[members[0]], columns[members[0]]
        core = Window(*map(int, (lefts[column], tops[row], rights[column], bottoms[row])))
        tiles.append(Tile(core.clipped(image), plots[members], shapes[plots[members]]))
    return tiles


def _cells(extents: np.ndarray, side: int, fit: Fit | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Divide one axis. Returns the cells' starts, their ends, and the range of cells that each plot is in.

    `extents` has each plot's first and last pixel along the axis.
    """
    starts = np.array(_fitted_starts(extents, side, fit) if fit else range(0, extents.max() + 1, side))
    ends = np.minimum(starts + side, np.append(starts[1:], starts[-1] + side))
    return starts, ends, np.searchsorted(starts, extents, "right") - (1, 0)


def _fitted_starts(extents: np.ndarray, side: int, fit: Fit) -> list[int]:
    """Cut each stretch of plots into the fewest equal cells, unless it fits in the cell before."""
    starts: list[int] = []
    for first, last in _stretches(extents, max(fit.gap_px, fit.step_px)):
        if starts and last < starts[-1] + side:
            continue
        first -= first % fit.step_px
        length = last + 1 - first
        steps = math.ceil(length / math.ceil(length / side) / fit.step_px)
        starts += range(first, last + 1, min(side, steps * fit.step_px))
    return starts


def _stretches(extents: np.ndarray, gap_px: int) -> list[list[int]]:
    """Join the extents that are no further apart than a gap."""
    firsts, lasts = np.sort(extents, axis=0).T
    is_first = np.append(True, firsts[1:] - lasts[:-1] > gap_px)
    return np.column_stack([firsts[is_first], lasts[np.roll(is_first, -1)]]).tolist()
