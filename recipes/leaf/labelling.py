"""The labels that `leaf` learns from: the teacher's opinion, within what the seeds allow."""

from pathlib import Path

import numpy as np
from material import Photo
from PIL import Image

_FULLY_MASKED = ("coffee_masks", "peanut_field")
_LIKELY = 0.3
"""A class stays in a pixel's label if it has this share of the chance of all that are allowed."""


def labelled(seeded: Photo, opinion: Path) -> Photo:
    """Narrow a picture's labels by the file that holds the teacher's opinion of it, if it gave one."""
    if seeded.source in _FULLY_MASKED or not opinion.exists():
        return seeded
    plant = np.array(Image.open(opinion)).transpose(2, 0, 1).astype(np.float32) / 255
    chances = np.concatenate([np.maximum(1 - plant.sum(axis=0, keepdims=True), 0), plant]) + 0.01
    bits = np.array([1, 2, 4, 8], np.uint8)[:, None, None]
    chances *= (seeded.labels & bits > 0) | (seeded.labels == 0)
    likely = chances >= _LIKELY * chances.sum(axis=0)
    return Photo(seeded.source, seeded.rgb, (likely * bits).sum(axis=0, dtype=np.uint8))
