"""Tables over all colours, whose cells are finest round a field's ground."""

import base64
import zlib
from collections.abc import Sequence

import cv2
import numpy as np

from geoleaf.field.colour import Tone

_FINE_WITHIN = 0.25
"""Cells are even within about this distance of the ground, and grow in proportion beyond it."""
_WIDEST = np.arcsinh(4.0 / _FINE_WITHIN)
_LEVELS = (-3.0, 2.0)
_STEPS_PER_UNIT = 256
_REACH = 12
"""No logarithm of a band over the ground's is larger."""


class ColourGrid:
    """Cells along the three axes of a `Tone`, measured from the ground's."""

    def __init__(self, colour_cells: int, level_cells: int) -> None:
        self.shape = (colour_cells, colour_cells, level_cells)

    def positions(self, offset: Tone) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Where colours lie along each axis, in cells. A cell's centre is half a cell from its start."""
        green, yellow = (0.5 + np.arcsinh(each / _FINE_WITHIN) / (2 * _WIDEST) for each in offset[:2])
        level = (offset.level - _LEVELS[0]) / (_LEVELS[1] - _LEVELS[0])
        return green * self.shape[0], yellow * self.shape[1], level * self.shape[2]

    def cells(self, offset: Tone) -> tuple[np.ndarray, ...]:
        pairs = zip(self.positions(offset), self.shape, strict=True)
        return tuple(np.clip(position, 0, size - 1).astype(np.intp) for position, size in pairs)

    def centres(self) -> Tone:
        """The middle of every cell, as three arrays that broadcast to `shape`."""
        green, yellow, level = np.meshgrid(
            *((np.arange(size) + 0.5) / size for size in self.shape), indexing="ij", sparse=True
        )
        green, yellow = np.broadcast_arrays(
            *(_FINE_WITHIN * np.sinh((2 * each - 1) * _WIDEST) for each in (green, yellow))
        )
        return Tone(green, yellow, _LEVELS[0] + level * (_LEVELS[1] - _LEVELS[0]))

    def counts(self, offset: Tone) -> np.ndarray:
        numbers = np.ravel_multi_index(self.cells(offset), self.shape)
        return np.bincount(numbers, minlength=np.prod(self.shape)).reshape(self.shape).astype(float)


class ColourIndex:
    """Finds the cells of 8-bit pixels, by table lookups alone.

    `relative` is shaped (256, 3): the light that each value of each band stands for, over the ground's.
    """

    def __init__(self, grid: ColourGrid, relative: np.ndarray) -> None:
        logs = np.log(relative).clip(-_REACH, _REACH)
        self._logs = np.rint(logs * _STEPS_PER_UNIT).astype(np.int16).T.copy()
        most = 2 * _REACH * _STEPS_PER_UNIT
        offsets = np.fft.ifftshift(np.arange(-most, most + 1)) / _STEPS_PER_UNIT  # negatives index it too
        cells = grid.cells(Tone(offsets, offsets, offsets))
        strides = (grid.shape[1] * grid.shape[2], grid.shape[2], 1)
        self._cells = [(each * stride).astype(np.int32) for each, stride in zip(cells, strides, strict=True)]
        self._level_cells = self._cells[2].take(self._logs[1])

    def cells(self, bands: Sequence[np.ndarray]) -> np.ndarray:
        """Return each pixel's position in a flattened table."""
        red, green, blue = (cv2.LUT(band, logs) for band, logs in zip(bands, self._logs, strict=True))
        cells = cv2.LUT(bands[1], self._level_cells)
        return cells + self._cells[0].take(green - red) + self._cells[1].take(green - blue)


def packed(table: np.ndarray) -> str:
    """Return a table of small whole numbers as text, for `run.json`."""
    return base64.b64encode(zlib.compress(table.astype(np.uint8).tobytes())).decode()


def unpacked(text: str) -> np.ndarray:
    """Return a packed table, flattened."""
    return np.frombuffer(zlib.decompress(base64.b64decode(text)), np.uint8)
