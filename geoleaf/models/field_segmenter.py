"""The back end of the `canopy` model, which classes pixels against their own field."""

import numpy as np

from geoleaf.core.card import ModelCard
from geoleaf.core.field import FieldReading
from geoleaf.core.scene import ArrayImage
from geoleaf.core.segmenter import WHOLE, Part, TileShape
from geoleaf.field.classes import HALO_PX, FieldClassifier, classifier_for
from geoleaf.field.learning import learn_field
from geoleaf.field.sampling import sample_image

_SIDE_PX = 512


class FieldSegmenter:
    """Runs on the CPU. Until it is given a field, it takes each picture for a field of its own."""

    device = "cpu"

    def __init__(self, card: ModelCard, field: FieldReading | None = None) -> None:
        self.card = card.model_copy(update={"halo_px": HALO_PX})
        self.tile_shape = TileShape(_SIDE_PX + 2 * HALO_PX, _SIDE_PX + 2 * HALO_PX)
        self._field = field

    def in_field(self, field: FieldReading) -> "FieldSegmenter":
        return FieldSegmenter(self.card, field)

    def segment(self, rgb: np.ndarray, part: Part = WHOLE) -> np.ndarray:
        return self._classifier(rgb).classes(rgb)[part]

    def probabilities(self, rgb: np.ndarray, part: Part = WHOLE) -> np.ndarray:
        return self._classifier(rgb).probabilities(rgb)[:, *part]

    def rest(self) -> None:
        """Do nothing: no working memory outlasts a tile."""

    def _classifier(self, rgb: np.ndarray) -> FieldClassifier:
        return classifier_for(self._field or learn_field(sample_image(ArrayImage(rgb, rgb.max(axis=2) > 0))))
