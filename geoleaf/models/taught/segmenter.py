"""A segmenter whose answer is another's, corrected by a lesson."""

from typing import cast

import numpy as np

from geoleaf.core.card import ModelCard
from geoleaf.core.field import FieldReading
from geoleaf.core.segmenter import WHOLE, FieldReader, Part, Segmenter, TileShape
from geoleaf.models.taught.features import describe_pixels, taught_halo_px
from geoleaf.models.taught.lesson import Lesson

_CORE_PX = 768


class TaughtSegmenter:
    """The base model runs on its own device, and the lesson on the CPU."""

    def __init__(self, base: Segmenter, lesson: Lesson, card: ModelCard) -> None:
        self._base = base
        self._lesson = lesson
        self.device = base.device
        self.card = card.model_copy(update={"halo_px": taught_halo_px(base.card)})
        side = _CORE_PX + 2 * self.card.margin_px
        more = 2 * (self.card.margin_px - base.card.margin_px)
        width, height, is_fixed = base.tile_shape
        self.tile_shape = TileShape(side, side) if is_fixed else TileShape(width + more, height + more)

    def in_field(self, field: FieldReading) -> Segmenter:
        return TaughtSegmenter(cast(FieldReader, self._base).in_field(field), self._lesson, self.card)

    def segment(self, rgb: np.ndarray, part: Part = WHOLE) -> np.ndarray:
        pixels, wanted = describe_pixels(rgb, self._base, part)
        return self._lesson.classes(pixels)[wanted]

    def probabilities(self, rgb: np.ndarray, part: Part = WHOLE) -> np.ndarray:
        pixels, wanted = describe_pixels(rgb, self._base, part)
        return self._lesson.probabilities(pixels)[:, *wanted]

    def rest(self) -> None:
        self._base.rest()
