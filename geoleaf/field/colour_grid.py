"""Tables over all colours, whose cells are finest round a field's ground."""

import numpy as np

from geoleaf.field.colour import Tone

_FINE_WITHIN = 0.25
"""Cells are even within about this distance of the ground, and grow in proportion beyond it."""
_WIDEST = np.arcsinh(4.0 / _FINE_WITHIN)
_LEVELS = (-3.0, 2.0)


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
