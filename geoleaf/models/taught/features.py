"""What a lesson sees of each pixel: colour and texture at several scales, and what the base model found.

Stored lessons depend on these planes and their order. A change to them needs a new `LESSON_FORMAT`.
"""

from typing import NamedTuple

import cv2
import numpy as np

from geoleaf.core.card import ModelCard
from geoleaf.core.grid import Window
from geoleaf.core.segmenter import WHOLE, Part, Segmenter
from geoleaf.models.crf.segmenter import tile_probabilities
from geoleaf.models.gist import GIST_STRIDE_PX, GistReader, has_gist
from geoleaf.models.most_likely import most_likely

_NEAR = (3, 3)
_AROUND = (7, 7)
_WIDE = (21, 21)
_REACH_PX = _NEAR[0] // 2 + _WIDE[0] // 2

COLOUR = slice(0, 9)
"""8-bit CIELAB: of the pixel, and averaged over two larger squares."""
OWN_COLOUR = slice(0, 3)
WIDE_COLOUR = slice(6, 9)
TEXTURE = slice(9, 11)
"""How much lightness varies from pixel to pixel, over the same two squares."""
ANSWER_START = 11
"""From here on: the base model's share for each class, at the pixel and then round it."""


class Features(NamedTuple):
    """Some pixels as a lesson sees them. Each array has a pixel at each place of its last axis."""

    planes: np.ndarray
    """uint8, with a row for each feature."""
    base: np.ndarray
    """The class that the base model gives."""
    depth: np.ndarray
    """That class's share of the widest square round the pixel, out of 255. It is low in a small patch."""
    gist: np.ndarray
    """float16, with a row for each feature of the base model's gist. Most models have none."""

    def take(self, pixels: np.ndarray) -> "Features":
        return Features(*(each[..., pixels] for each in self))

    def weighted_gist(self, weights: np.ndarray) -> np.ndarray:
        return np.einsum("f,fp->p", weights, self.gist.astype(np.float32))


class Described(NamedTuple):
    """A rectangle of pixels as a lesson sees it: like `Features`, but with the gist still in coarse cells."""

    planes: np.ndarray
    base: np.ndarray
    depth: np.ndarray
    gist: np.ndarray
    window: Window
    """Where the pixels lie, from the corner of the first cell."""

    def part(self, rows: slice, columns: slice) -> "Described":
        """Copy some of the pixels, so that the rest can be freed."""
        planes, base, depth = (each[..., rows, columns].copy() for each in self[:3])
        return Described(planes, base, depth, self.gist, self.window.part(rows, columns))

    def at(self, rows: np.ndarray, columns: np.ndarray) -> Features:
        """Give some of the pixels. Their gist is interpolated between the middles of its cells."""
        gist = np.zeros((len(self.gist), len(rows)), np.float32)
        for row, row_share in _cells_beside(rows + self.window.y0, self.gist.shape[1]):
            for column, column_share in _cells_beside(columns + self.window.x0, self.gist.shape[2]):
                gist += self.gist[:, row, column] * (row_share * column_share)
        planes, base, depth = (each[..., rows, columns] for each in self[:3])
        return Features(planes, base, depth, gist.astype(np.float16))

    def weighted_gist(self, weights: np.ndarray) -> np.ndarray:
        """Give a weighted sum of the gist at every pixel. It is summed first, which is far less work."""
        _, rows, columns = self.gist.shape
        tile = Window(0, 0, columns * GIST_STRIDE_PX, rows * GIST_STRIDE_PX)
        near = self.window.grown(GIST_STRIDE_PX // 2).snapped(GIST_STRIDE_PX).clipped(tile)
        x0, y0, x1, y1 = (side // GIST_STRIDE_PX for side in near)
        cells = np.einsum("f,frc->rc", weights, self.gist[:, y0:y1, x0:x1])
        return cv2.resize(cells, (near.width, near.height))[self.window.slices(near)]


def count_features(n_classes: int) -> int:
    return ANSWER_START + 2 * n_classes


def taught_halo_px(base: ModelCard) -> int:
    """Give the halo that the features need, which is a little wider than the base model's.

    It does not add a whole coarse stride to every tile for that. Such a network's halo is inexact anyway.
    """
    halo_px = base.halo_px + _WIDE[0] // 2
    if base.stride_px > _REACH_PX:
        halo_px = min(halo_px, base.margin_px)
    return max(halo_px, _REACH_PX)


def context_planes(n_classes: int) -> np.ndarray:
    """Give the numbers of the planes that describe a pixel's neighbours, and not the pixel alone."""
    return np.r_[3:ANSWER_START, ANSWER_START + n_classes : count_features(n_classes)]


def describe_pixels(rgb: np.ndarray, base: Segmenter, part: Part = WHOLE) -> tuple[Described, Part]:
    """Run the base model on a tile, and compute the features of a part.

    The result has a narrow rim of inexact pixels, and the second value says where in it the part lies.
    """
    tile = Window(0, 0, rgb.shape[1], rgb.shape[0])
    wanted = tile.part(*part)
    window = wanted.grown(_REACH_PX).clipped(tile)
    planes = np.empty((count_features(len(base.card.classes)), window.height, window.width), np.uint8)
    cv2.split(cv2.cvtColor(rgb[window.slices(tile)], cv2.COLOR_RGB2Lab), list(planes[:3]))
    for band in range(3):
        cv2.blur(planes[band], _AROUND, planes[3 + band])
        cv2.blur(planes[band], _WIDE, planes[6 + band])
    grain = cv2.convertScaleAbs(cv2.absdiff(planes[0], cv2.blur(planes[0], _NEAR)), alpha=4)
    for plane, size in zip(planes[TEXTURE], (_AROUND, _WIDE), strict=True):
        cv2.blur(grain, size, plane)
    own, around = np.split(planes[ANSWER_START:], 2)
    classes, gist = _answer(rgb, base, window.slices(tile), own)
    depth = np.empty(classes.shape, np.uint8)
    for number, (share, mean) in enumerate(zip(own, around, strict=True)):
        cv2.blur(share, _AROUND, mean)
        cv2.copyTo(cv2.blur(share, _WIDE), (classes == number).view(np.uint8), depth)
    if gist is None:
        gist = np.empty((0, 1, 1), np.float32)
    return Described(planes, classes, depth, gist, window), wanted.slices(window)


def _answer(
    rgb: np.ndarray, base: Segmenter, part: Part, shares: np.ndarray
) -> tuple[np.ndarray, np.ndarray | None]:
    """Return the base model's classes and its gist, and fill in its share for each class, out of 255."""
    if base.card.reads_field:
        # It spreads its classes among neighbours in proportion, so their mean says more than its chances.
        classes = base.segment(rgb, part)
        for number, share in enumerate(shares):
            np.multiply(classes == number, np.uint8(255), out=share)
        return classes, None
    gist = None
    if has_gist(base.card) and isinstance(base, GistReader):
        chances, gist = base.probabilities_and_gist(rgb, part)
    elif base.tile_shape.fixed:
        chances = tile_probabilities(base, rgb)[:, *part]
    else:
        chances = base.probabilities(rgb, part)
    for chance, share in zip(chances, shares, strict=True):
        cv2.convertScaleAbs(chance, share, 255)
    return most_likely(chances), gist


def _cells_beside(pixels: np.ndarray, count: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Give, along one axis, the two cells whose middles each pixel lies between, and its share of each."""
    past, before = np.modf(((pixels + 0.5) / GIST_STRIDE_PX - 0.5).clip(0, count - 1).astype(np.float32))
    first = before.astype(np.intp)
    return [(first, 1 - past), (np.minimum(first + 1, count - 1), past)]
