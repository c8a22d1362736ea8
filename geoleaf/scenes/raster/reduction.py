"""Reducing a raster that has no overviews, which GDAL does several times slower than it decodes."""

import itertools
from collections.abc import Callable

import cv2
import numpy as np

from geoleaf.core.grid import Window
from geoleaf.core.scene import Pixels
from geoleaf.core.threads import default_workers, in_threads

_PIECE_PX = 2560
_MOST_THREADS = 4


def reduced(
    read: Callable[[Window], Pixels], window: Window, shape: tuple[int, int], *, striped: bool
) -> Pixels:
    """The mean of the valid pixels in each of `shape`'s rows and columns, read a few pieces at a time."""
    rgb, share = np.empty((*shape, 3), np.uint8), np.empty(shape, np.uint8)
    step_y, step_x = window.height / shape[0], window.width / shape[1]
    across = shape[1] if striped else max(1, round(_PIECE_PX / step_x))
    down = max(1, round(_PIECE_PX**2 / (across * step_x) / step_y))
    whole = Window(0, 0, shape[1], shape[0])
    corners = itertools.product(range(0, shape[0], down), range(0, shape[1], across))
    pieces = [Window(x, y, x + across, y + down).clipped(whole) for y, x in corners]

    def fill(cells: Window) -> None:
        sides = np.rint(np.multiply(cells, [step_x, step_y] * 2)) + window[:2] * 2
        pixels = read(Window(*map(int, sides)))
        part = cells.slices(whole)
        rgb[part] = _averaged(pixels.rgb, cells)
        share[part] = 255 if pixels.valid.all() else _averaged(pixels.valid * np.uint8(255), cells)

    if len(pieces) == 1:
        fill(whole)
    else:
        list(in_threads(fill, pieces, min(default_workers(), _MOST_THREADS)))
    if (share == 255).all():
        return Pixels(rgb, share > 0)
    valid = share >= 128
    # Missing pixels are black, so dividing by the valid share leaves them out.
    return Pixels(cv2.divide(rgb, cv2.merge([share * valid] * 3), scale=255), valid)


def _averaged(array: np.ndarray, cells: Window) -> np.ndarray:
    return cv2.resize(array, (cells.width, cells.height), interpolation=cv2.INTER_AREA)
