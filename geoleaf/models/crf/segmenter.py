"""A segmenter whose answer is another's, refined by a CRF."""

import copy
import math
import threading
from typing import cast

import numpy as np

from geoleaf.core.field import FieldReading
from geoleaf.core.grid import Window
from geoleaf.core.segmenter import WHOLE, FieldReader, Part, Segmenter, TileShape
from geoleaf.models.crf.inference import Field
from geoleaf.models.crf.settings import CrfSettings

_CORE_PX = 768
_MOST_PIXELS_AT_ONCE = 4_000_000
"""Over all threads. A pixel takes 150 to 300 bytes while it is refined."""


def refined(segmenter: Segmenter, settings: CrfSettings | None) -> Segmenter:
    return segmenter if settings is None else CrfSegmenter(segmenter, settings)


class CrfSegmenter:
    """Refines a segmenter's answers. Its halo is the model's own and the CRF's reach together."""

    def __init__(self, inner: Segmenter, settings: CrfSettings) -> None:
        self._inner = inner
        self._settings = settings
        self.device = inner.device
        self.card = inner.card.model_copy(update={"halo_px": inner.card.halo_px + settings.reach_px})
        self.tile_shape = _tile_shape(inner, self.card.margin_px)
        pixels = self.tile_shape.width * self.tile_shape.height
        self._turns = threading.Semaphore(max(1, _MOST_PIXELS_AT_ONCE // pixels))

    def in_field(self, field: FieldReading) -> Segmenter:
        placed = copy.copy(self)
        placed._inner = cast(FieldReader, self._inner).in_field(field)
        return placed

    def segment(self, rgb: np.ndarray, part: Part = WHOLE) -> np.ndarray:
        return self.probabilities(rgb, part).argmax(axis=0).astype(np.uint8)

    def probabilities(self, rgb: np.ndarray, part: Part = WHOLE) -> np.ndarray:
        """Refine a tile's probabilities, but for the rim that is only the model's context."""
        whole = Window(0, 0, rgb.shape[1], rgb.shape[0])
        inside = whole.grown(-self._inner.card.halo_px)
        with self._turns:
            result = tile_probabilities(self._inner, rgb)
            if not inside.is_empty:
                rows, columns = inside.slices(whole)
                field = Field(rgb[rows, columns], self._settings)
                result[:, rows, columns] = field.refine(result[:, rows, columns])
        return result[:, *part]

    def rest(self) -> None:
        self._inner.rest()


def _tile_shape(inner: Segmenter, margin_px: int) -> TileShape:
    """Choose the tile to refine. For a model that takes only one size, it is a whole number of its tiles."""
    if not inner.tile_shape.fixed:
        return TileShape(_CORE_PX + 2 * margin_px, _CORE_PX + 2 * margin_px)
    rim = 2 * inner.card.margin_px
    least = _CORE_PX // 2 + 2 * margin_px - rim
    cores = [side - rim for side in inner.tile_shape[:2]]
    width, height = (rim + core * math.ceil(least / core) for core in cores)
    return TileShape(width, height)


def tile_probabilities(segmenter: Segmenter, rgb: np.ndarray) -> np.ndarray:
    """Get a model's probabilities for a tile with its halo, in parts if it takes only one size."""
    shape = segmenter.tile_shape
    margin = segmenter.card.margin_px
    if not shape.fixed:
        return segmenter.probabilities(rgb)
    height, width = rgb.shape[:2]
    result = np.empty((len(segmenter.card.classes), height, width), np.float32)
    for y in range(0, max(1, height - 2 * margin), shape.height - 2 * margin):
        for x in range(0, max(1, width - 2 * margin), shape.width - 2 * margin):
            part = rgb[y : y + shape.height, x : x + shape.width]
            rows, columns = part.shape[:2]
            padded = np.pad(part, ((0, shape.height - rows), (0, shape.width - columns), (0, 0)), "symmetric")
            # Each part overwrites the far halo of those before it, and never their cores.
            top, left = margin if y else 0, margin if x else 0
            answer = segmenter.probabilities(padded)[:, top:rows, left:columns]
            result[:, y + top : y + rows, x + left : x + columns] = answer
    return result
