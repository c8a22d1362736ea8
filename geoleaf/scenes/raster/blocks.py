"""Decoded blocks, shared among threads, so that tiles with overlapping halos decode each block once."""

import functools
import itertools
import threading
from collections.abc import Callable

import numpy as np

from geoleaf.core.grid import Window

_SQUARE_PX = 512
_BAND_ROWS = 64
_LEAST_SWEEP_PX = 3072
_SWEEP_BYTES = 90_000_000
"""What the blocks of one column may take. Wider columns are quicker, since their edges are decoded twice."""
_USUAL_BYTES = 48_000_000
_MOST_BYTES = 320_000_000
_ROWS_IN_USE = 1200
"""A row of tiles with their halos, and some to spare."""
_ROWS_OF_SQUARES = _ROWS_IN_USE + _SQUARE_PX

Arrays = tuple[np.ndarray, ...]
"""What a window decodes to. The first two axes of each array are its rows and columns."""


class _Slot:
    def __init__(self, block: Window) -> None:
        self.lock = threading.Lock()
        self.arrays: Arrays | None = None


class BlockCache:
    """Reads whole blocks of the file and keeps the latest.

    `sweep_px` is the width of the columns in which to work down the raster for that to suffice. A striped
    file decodes its full width at once, so it has none, and is worked through row by row.
    """

    def __init__(
        self,
        decode: Callable[[Window], Arrays],
        whole: Window,
        stored: tuple[int, int],
        pixel_bytes: int,
        sweep_px: int,
    ) -> None:
        self._decode = decode
        self._whole = whole
        width, height = stored
        striped = width >= whole.width
        self.sweep_px = None if striped else sweep_px
        self._width = whole.width if striped else _whole_blocks(_SQUARE_PX, width)
        self._height = _whole_blocks(_BAND_ROWS if striped else _SQUARE_PX, height)
        in_use = whole.width * _ROWS_IN_USE if striped else sweep_px * _ROWS_OF_SQUARES
        wanted = min(in_use * pixel_bytes, _MOST_BYTES)
        block_bytes = self._width * self._height * pixel_bytes
        self._slot = functools.lru_cache(max(wanted, _USUAL_BYTES) // block_bytes)(_Slot)

    def read(self, window: Window) -> Arrays:
        arrays: Arrays = ()
        # Threads that want the same blocks take them in different orders, and so share the decoding.
        for block in sorted(self.under(window), key=lambda each: hash((each, threading.get_ident()))):
            part = block.clipped(window)
            decoded = self._decoded(block)
            arrays = arrays or tuple(
                np.empty((window.height, window.width, *each.shape[2:]), each.dtype) for each in decoded
            )
            for ours, its in zip(arrays, decoded, strict=True):
                ours[part.slices(window)] = its[part.slices(block)]
        return arrays

    def under(self, window: Window) -> list[Window]:
        """List the blocks that a window touches."""
        window = window.clipped(self._whole)
        xs = range(window.x0 - window.x0 % self._width, window.x1, self._width)
        ys = range(window.y0 - window.y0 % self._height, window.y1, self._height)
        corners = itertools.product(xs, ys)
        return [Window(x, y, x + self._width, y + self._height).clipped(self._whole) for x, y in corners]

    def clear(self) -> None:
        self._slot.cache_clear()

    def _decoded(self, block: Window) -> Arrays:
        slot = self._slot(block)
        with slot.lock:
            if slot.arrays is None:
                slot.arrays = self._decode(block)
            return slot.arrays


def sweep_for(pixel_bytes: int) -> int:
    """Give the width of the columns to work in, if a raster's caches keep so many bytes of each pixel."""
    return max(_LEAST_SWEEP_PX, _SWEEP_BYTES // (_ROWS_OF_SQUARES * pixel_bytes))


def _whole_blocks(about_px: int, stored_px: int) -> int:
    """A side near the one wanted that splits none of the file's blocks, unless those are huge."""
    return stored_px * max(1, about_px // stored_px) if stored_px <= 4 * about_px else about_px
