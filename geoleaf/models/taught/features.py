"""What a lesson sees of each pixel: colour and texture at several scales, and the base model's answer.

Stored lessons depend on these planes and their order. A change to them needs a new `LESSON_FORMAT`.
"""

from typing import NamedTuple

import cv2
import numpy as np

from geoleaf.core.segmenter import Segmenter
from geoleaf.models.crf.segmenter import tile_probabilities
from geoleaf.models.most_likely import most_likely

_NEAR = (3, 3)
_AROUND = (7, 7)
_WIDE = (21, 21)

COLOUR = slice(0, 9)
"""8-bit CIELAB: of the pixel, and averaged over two larger squares."""
TEXTURE = slice(9, 11)
"""How much lightness varies from pixel to pixel, over the same two squares."""
ANSWER_START = 11
"""From here on: the base model's share for each class, at the pixel and then round it."""


class Features(NamedTuple):
    """Pixels as a lesson sees them. `planes` is uint8, with a feature on each row of its first axis."""

    planes: np.ndarray
    base: np.ndarray
    """The class that the base model gives."""

    def flat(self) -> "Features":
        return Features(self.planes.reshape(len(self.planes), -1), self.base.ravel())

    def take(self, pixels: np.ndarray) -> "Features":
        """Choose among flat pixels."""
        return Features(self.planes[:, pixels], self.base[pixels])


def count_features(n_classes: int) -> int:
    return ANSWER_START + 2 * n_classes


def taught_halo_px(base_halo_px: int) -> int:
    """Give the distance past which no pixel affects a feature."""
    return max(base_halo_px + _AROUND[0] // 2, _NEAR[0] // 2 + _WIDE[0] // 2)


def context_planes(n_classes: int) -> np.ndarray:
    """Give the numbers of the planes that describe a pixel's neighbours, and not the pixel alone."""
    return np.r_[3:ANSWER_START, ANSWER_START + n_classes : count_features(n_classes)]


def describe_pixels(rgb: np.ndarray, base: Segmenter) -> Features:
    """Run the base model on a tile, and compute every feature. They are exact in any tiling."""
    n_classes = len(base.card.classes)
    planes = np.empty((count_features(n_classes), *rgb.shape[:2]), np.uint8)
    cv2.split(cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab), list(planes[:3]))
    for band in range(3):
        cv2.blur(planes[band], _AROUND, planes[3 + band])
        cv2.blur(planes[band], _WIDE, planes[6 + band])
    grain = cv2.convertScaleAbs(cv2.absdiff(planes[0], cv2.blur(planes[0], _NEAR)), alpha=4)
    for plane, size in zip(planes[TEXTURE], (_AROUND, _WIDE), strict=True):
        cv2.blur(grain, size, plane)
    own, around = np.split(planes[ANSWER_START:], 2)
    classes = _answer(rgb, base, own)
    for share, mean in zip(own, around, strict=True):
        cv2.blur(share, _AROUND, mean)
    return Features(planes, classes)


def _answer(rgb: np.ndarray, base: Segmenter, shares: np.ndarray) -> np.ndarray:
    """Return the base model's classes, and fill in its share for each, out of 255."""
    if not base.card.reads_field:
        chances = tile_probabilities(base, rgb)
        shares[:] = chances * 255 + 0.5
        return most_likely(chances)
    # It spreads its classes among neighbours in proportion, so their mean says more than its probabilities.
    classes = base.segment(rgb)
    for number, share in enumerate(shares):
        np.multiply(classes == number, np.uint8(255), out=share)
    return classes
