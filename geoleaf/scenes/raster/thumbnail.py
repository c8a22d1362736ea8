"""A reduced copy of a raster, made from the blocks that are decoded for scoring, to spare a second decode."""

from collections.abc import Callable

import cv2
import numpy as np

from geoleaf.core.grid import Window
from geoleaf.core.scene import Pixels
from geoleaf.scenes.raster.blocks import BlockCache
from geoleaf.scenes.raster.reduction import reduced

_CELLS_A_PIXEL = 2
"""With so many cells across a preview's pixel, their edges may miss its edges by a quarter of it at most."""


class Thumbnail:
    """Has a cell for each `step` by `step` pixels. A cell comes from the block that holds its middle.

    So it is the same whichever blocks were decoded for scoring, and in whatever order.
    """

    def __init__(self, blocks: BlockCache, decode: Callable[[Window], Pixels], step: int) -> None:
        self._step = step
        self._blocks = blocks
        self._decode = decode
        self._parts: dict[Window, Pixels] = {}

    def add(self, block: Window, pixels: Pixels) -> None:
        """Reduce a decoded block."""
        cells = self._cells(block)
        if block in self._parts or cells.is_empty:
            return
        under = self._under(cells)
        self._parts[block] = reduced(
            lambda window: _extended(pixels, block, window), under, (cells.height, cells.width), striped=True
        )

    def preview(self, window: Window, shape: tuple[int, int]) -> Pixels | None:
        """Give a window at this size, if its pixels are the cells themselves or are much coarser."""
        cells = self._cells(window)
        sides = np.array([cells.height, cells.width])
        if self._under(cells) == window and (sides == shape).all():
            return self._read(cells)
        if (sides >= _CELLS_A_PIXEL * np.array(shape)).all():
            return reduced(self._read, cells, shape, striped=self._blocks.sweep_px is None)
        return None

    def _read(self, wanted: Window) -> Pixels:
        """Give some cells, and decode what is lacking."""
        shape = (wanted.height, wanted.width)
        whole = Pixels(np.zeros((*shape, 3), np.uint8), np.zeros(shape, bool))
        for block in self._blocks.under(self._under(wanted)):
            cells = self._cells(block)
            if (shared := cells.clipped(wanted)).is_empty:
                continue
            if block not in self._parts:
                self.add(block, self._decode(block))
            for ours, its in zip(whole, self._parts[block], strict=True):
                ours[shared.slices(wanted)] = its[shared.slices(cells)]
        return whole

    def _cells(self, window: Window) -> Window:
        """Give the cells whose middles are in a window."""
        return Window(*(-((self._step // 2 - side) // self._step) for side in window))

    def _under(self, cells: Window) -> Window:
        return Window(*(side * self._step for side in cells))


def _extended(pixels: Pixels, block: Window, window: Window) -> Pixels:
    """Give a window of a block's pixels. Past the block's edges, the pixels there are repeated."""
    real = window.clipped(block)
    margins = real.y0 - window.y0, window.y1 - real.y1, real.x0 - window.x0, window.x1 - real.x1
    rgb, valid = (
        cv2.copyMakeBorder(each[real.slices(block)].view(np.uint8), *margins, cv2.BORDER_REPLICATE)
        for each in pixels
    )
    return Pixels(rgb, valid.view(bool))
