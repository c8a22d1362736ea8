"""What the plain ground under detached leaves shows, which a model of field photos cannot assume.

Such a model takes straw-coloured tissue for litter, and a yellow label for a yellow leaf.
"""

from collections.abc import Iterator

import cv2
import numpy as np
import scipy

Box = tuple[slice, ...]

_SAMPLE_PX = 100_000
_PER_LIGHTNESS = 2.55
"""OpenCV stretches CIELAB's lightness to fill a byte."""
_LEAST_TINT = 8.0
"""A difference of colour, in CIELAB's a and b, that a plain ground does not have within itself."""
_LEAST_PLAIN_SHARE = 0.7
_HOLE_LIGHTNESS = 10.0
"""How far a hole may lie outside the ground's range of lightness, in CIELAB."""
_LEAST_GRAIN = 0.2
_LEAST_GRAIN_OVER_GROUND = 1.5
"""Of tissue's grain, in CIELAB and as a multiple. Light that has passed through a leaf tints its shadow, but
leaves it as smooth as the ground."""
_LEAST_RECTANGLE_FILL = 0.93
_MOST_PAPER_MOTTLE = 2.0
"""The median departure from one lightness, in CIELAB. Veins and blotches give dead tissue more."""


class Sheet:
    """A picture's colours, against those of the ground that `is_ground` mostly marks."""

    def __init__(self, rgb: np.ndarray, is_ground: np.ndarray) -> None:
        self._lab = cv2.cvtColor(np.ascontiguousarray(rgb), cv2.COLOR_RGB2Lab)
        ground = self._lab[is_ground]
        ground = ground[:: 1 + len(ground) // _SAMPLE_PX]
        self._colour = np.median(ground, axis=0).astype(np.float32)
        self._lightness_range = np.quantile(_lightness(ground), [0.05, 0.95])
        self._is_plain = self._is_untinted(ground).mean() > _LEAST_PLAIN_SHARE
        lightness = cv2.GaussianBlur(self._lab[..., 0].astype(np.float32) / _PER_LIGHTNESS, (0, 0), 0.7)
        self._grain = cv2.absdiff(lightness, cv2.medianBlur(lightness, 5))
        self._ground_grain = float(np.quantile(self._grain[is_ground], 0.75))

    def shows_through(self, where: np.ndarray) -> np.ndarray:
        """Say whether each marked pixel has a colour of the ground, in its light or its shade."""
        lab = self._lab[where]
        beyond = np.abs(_lightness(lab) - _lightness(lab).clip(*self._lightness_range))
        return self._is_untinted(lab) & (beyond < _HOLE_LIGHTNESS)

    def straw(self, is_plant: np.ndarray, edge_px: int) -> np.ndarray:
        """Mark what is not yet plant, and is yellower than a plain ground.

        The fringe of an outline, `edge_px` wide, is left out. So is what reaches the picture's edge, as a
        table or a hand does.
        """
        is_yellow = (self._lab[..., 2] > self._colour[2] + _LEAST_TINT) & ~is_plant & self._is_plain
        parts, _ = scipy.ndimage.label(_grown(_shrunk(is_yellow, edge_px), 2 * edge_px) & is_yellow)
        return (parts > 0) & ~reaches_edge(parts)[parts]

    def has_grain(self, box: Box, inside: np.ndarray, edge_px: int) -> bool:
        """Say whether a region has a texture of its own, away from its outline, as a shadow has not."""
        grain = self._grain[box][_shrunk(inside, edge_px)]
        return grain.sum() > len(grain) * max(_LEAST_GRAIN, _LEAST_GRAIN_OVER_GROUND * self._ground_grain)

    def is_label(self, box: Box, inside: np.ndarray) -> bool:
        """Say whether a region is a rectangle that is mostly of one flat shade, as a label or a ruler is."""
        lightness = _lightness(self._lab[box][inside])
        return (
            is_rectangle(inside) and np.median(np.abs(lightness - np.median(lightness))) < _MOST_PAPER_MOTTLE
        )

    def _is_untinted(self, lab: np.ndarray) -> np.ndarray:
        return np.linalg.norm(lab[:, 1:] - self._colour[1:], axis=1) < _LEAST_TINT


def is_rectangle(mask: np.ndarray) -> bool:
    """Say whether a region's convex outline is a rectangle, at any angle."""
    hull = cv2.convexHull(cv2.findNonZero(mask.astype(np.uint8)))
    return cv2.contourArea(hull) > _LEAST_RECTANGLE_FILL * float(np.prod(cv2.minAreaRect(hull)[1]))


def regions(numbers: np.ndarray, margin_px: int = 0) -> Iterator[tuple[Box, np.ndarray]]:
    """Give a box round each numbered region, and the region's pixels within that box."""
    for number, tight in enumerate(scipy.ndimage.find_objects(numbers), 1):
        if tight is not None:
            box = tuple(slice(max(side.start - margin_px, 0), side.stop + margin_px) for side in tight)
            yield box, numbers[box] == number


def reaches_edge(numbers: np.ndarray) -> np.ndarray:
    """Say, for each number from 0, whether it lies on the picture's edge."""
    edge = np.concatenate([numbers[0], numbers[-1], numbers[:, 0], numbers[:, -1]])
    return np.bincount(edge, minlength=numbers.max() + 1) > 0


def _grown(mask: np.ndarray, reach_px: int) -> np.ndarray:
    return cv2.dilate(mask.astype(np.uint8), np.ones((2 * reach_px + 1,) * 2, np.uint8)).astype(bool)


def _shrunk(mask: np.ndarray, reach_px: int) -> np.ndarray:
    return ~_grown(~mask, reach_px)


def _lightness(lab: np.ndarray) -> np.ndarray:
    return lab[:, 0] / _PER_LIGHTNESS
