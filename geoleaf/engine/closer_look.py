"""Giving more pixels to a picture of unknown scale whose leaves are thin or small."""

import numpy as np

from geoleaf.core.blur import measure_blur_px
from geoleaf.core.card import ModelCard
from geoleaf.core.scene import ArrayImage
from geoleaf.core.segmenter import Segmenter
from geoleaf.engine.leaves import is_plant, width_px
from geoleaf.engine.measure import classify
from geoleaf.engine.resample import Resampled, at_model_scale

_WANTED_WIDTH_SHARE = 1 / 8
"""Of the working size, since a model knows leaves at the size of the pictures that it learned from."""
_LEAST_ZOOM = 1.2
_MOST_ZOOM = 4.0
_SHARP_BLUR_PX = 0.7
"""The blur of a picture that has detail in every pixel."""
_DETACHED_ZOOM = 3.0
"""A detached leaf gets its own severity, so it needs the width that a photo of it alone would give."""


def closer_look(
    image: Resampled, classes: np.ndarray, card: ModelCard, *, detached: bool = False
) -> Resampled | None:
    """Return the picture at a size that suits its leaves, or None if the working size does.

    `classes` are what the model found in `image`. No more pixels are asked for than the picture has
    detail for, so a soft or enlarged copy is seen as its original is.
    """
    if image.gsd_m is not None or card.working_px is None:
        return None
    plant = is_plant(classes, card)
    if not plant.any():
        return None
    sharp = image.step[0] * _SHARP_BLUR_PX / max(measure_blur_px(image.native) or 0, _SHARP_BLUR_PX)
    wanted = min(_WANTED_WIDTH_SHARE * card.working_px / width_px(plant), sharp, _MOST_ZOOM)
    zoom = min(wanted * (_DETACHED_ZOOM if detached else 1), image.step[0])
    return Resampled(image.native, (image.step[0] / zoom,) * 2, None) if zoom >= _LEAST_ZOOM else None


def classify_picture(
    rgb: np.ndarray, gsd_m: float | None, segmenter: Segmenter, name: str = "The picture"
) -> tuple[Resampled, np.ndarray]:
    """Classify a picture in memory at the size that `score` would use. Returns it at that size too."""
    pixel_size_m = (gsd_m, gsd_m) if gsd_m else None
    image = at_model_scale(ArrayImage(rgb), pixel_size_m, segmenter.card, name, is_photo=True)
    classes = classify(image, segmenter, workers=1)
    if closer := closer_look(image, classes, segmenter.card):
        return closer, classify(closer, segmenter, workers=1)
    return image, classes
