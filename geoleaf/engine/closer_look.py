"""Giving more pixels to a picture of unknown scale whose leaves are thin or small."""

import numpy as np

from geoleaf.core.card import ModelCard
from geoleaf.core.scene import ArrayImage
from geoleaf.core.segmenter import Segmenter
from geoleaf.engine.leaves import depth_px, is_plant
from geoleaf.engine.measure import classify
from geoleaf.engine.resample import Resampled, at_model_scale

_WANTED_WIDTH_SHARE = 1 / 8
"""Of the working size, since a model knows leaves at the size of the pictures that it learned from."""
_LEAST_ZOOM = 1.2
_MOST_ZOOM = 4.0


def closer_look(image: Resampled, classes: np.ndarray, card: ModelCard) -> Resampled | None:
    """Return the picture at a size that suits its leaves, or None if the working size does.

    `classes` are what the model found in `image`. No more pixels are asked for than the picture has.
    """
    if image.gsd_m is not None or card.working_px is None:
        return None
    plant = is_plant(classes, card)
    if not plant.any():
        return None
    width_px = 4 * float(depth_px(plant)[plant].mean())  # exact for a long strip
    zoom = min(_WANTED_WIDTH_SHARE * card.working_px / width_px, _MOST_ZOOM, image.step[0])
    return Resampled(image.native, (image.step[0] / zoom,) * 2, None) if zoom >= _LEAST_ZOOM else None


def classify_picture(
    rgb: np.ndarray, gsd_m: float | None, segmenter: Segmenter, name: str = "The picture"
) -> tuple[Resampled, np.ndarray]:
    """Classify a picture in memory at the size that `score` would use. Returns it at that size too."""
    image = at_model_scale(ArrayImage(rgb), (gsd_m, gsd_m) if gsd_m else None, segmenter.card, name)
    classes = classify(image, segmenter, workers=1)
    if closer := closer_look(image, classes, segmenter.card):
        return closer, classify(closer, segmenter, workers=1)
    return image, classes
