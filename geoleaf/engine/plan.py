"""Which tiles to segment: only those that touch a plot."""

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
    """A cell of the image's lattice of cores, and the plots whose bounds reach into it."""

    core: Window
    plots: np.ndarray
    shapes: np.ndarray
    wants_confidence: bool = False
    field: FieldReading | None = None
    """What its pixels are classed against, for a model that reads the field."""
    metering: Metering | None = None


def plan_tiles(
    image: Window, shapes: np.ndarray, core_size: tuple[int, int], sweep_px: float | None = None
) -> list[Tile]:
    """Tiles row by row, down one column `sweep_px` wide after another; or else across the whole image."""
    plots = np.flatnonzero(shapely.intersects(shapes, shapely.box(*image)))
    bounds = shapely.bounds(shapes[plots]).clip(0, (image.width - 1, image.height - 1) * 2)
    first_column, first_row, last_column, last_row = (bounds // (core_size * 2)).astype(np.int64).T
    of_row, rows = expand_ranges(first_row, last_row + 1)
    of_cell, columns = expand_ranges(first_column[of_row], last_column[of_row] + 1)
    rows, plots = rows[of_cell], plots[of_row[of_cell]]
    order = np.lexsort((columns, rows, columns * core_size[0] // (sweep_px or image.width)))
    changes = np.flatnonzero(np.diff(rows[order]) | np.diff(columns[order])) + 1
    width, height = core_size
    tiles = []
    for members in np.split(order, changes) if len(order) else []:
        x0, y0 = int(columns[members[0]]) * width, int(rows[members[0]]) * height
        core = Window(x0, y0, x0 + width, y0 + height).clipped(image)
        tiles.append(Tile(core, plots[members], shapes[plots[members]]))
    return tiles
