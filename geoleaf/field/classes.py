"""From a picture's colours to its classes, in a field that has been read.

At several centimetres most pixels are mixtures, and giving each its main class would call a canopy that
is a third yellow wholly healthy. So where a third of the leaves are discoloured, the yellowest third of
the pixels are. Counts then add up to the shares, and the class map shows exactly what was counted.
"""

import cv2
import numpy as np

from geoleaf.core.field import FieldReading
from geoleaf.field.colour import CLIPPED_FROM, LINEAR, Tone
from geoleaf.field.colour_grid import ColourGrid
from geoleaf.field.light import in_daylight
from geoleaf.field.references import dark_floor
from geoleaf.field.shares import Shares, shares_of

_GRID = ColourGrid(112, 16)
_NEIGHBOURS = [(y, x) for y in (-3, -1, 1, 3) for x in (-3, -1, 1, 3)]
_RANKED_PX = 3
_POOLED_PX = 3
HALO_PX = _RANKED_PX + 2 * _POOLED_PX + 1
_CLEAR = 0.8
"""Pixels with less clarity than this take more and more of their condition from their neighbours."""
_PALE_FROM = 100
"""A burnt-out pixel with less blue than this is truly yellow."""
_WHITE_FROM = 240
_GLARE = 1.4
"""Leaves burn out before the shaded gaps between them, so their neighbours understate their cover."""
_STEPS_PER_UNIT = 256
_REACH = 10
"""No difference of logarithms in 8-bit pixels is larger."""


class FieldClassifier:
    """Gives `non_plant`, `healthy`, `infected` and `dead`. Nothing past `HALO_PX` affects a pixel."""

    def __init__(self, reading: FieldReading) -> None:
        shares = np.broadcast_arrays(*shares_of(_GRID.centres(), reading))
        table = np.zeros((np.prod(_GRID.shape), 8), np.uint8)
        for column, share in enumerate(shares):
            table[:, column] = np.rint(255 * share).ravel()
        self._table = table.view(np.uint64).ravel()
        logs = np.log(
            (in_daylight(LINEAR[:, None], reading.light) + dark_floor(reading.ground)) / reading.ground.colour
        )
        self._logs = np.rint(logs * _STEPS_PER_UNIT).astype(np.int16).T.copy()
        offsets = np.arange(-2 * _REACH * _STEPS_PER_UNIT, 2 * _REACH * _STEPS_PER_UNIT)
        offsets = np.fft.ifftshift(offsets) / _STEPS_PER_UNIT  # so that negative numbers index it too
        cells = _GRID.cells(Tone(offsets, offsets, offsets))
        strides = (_GRID.shape[1] * _GRID.shape[2], _GRID.shape[2], 1)
        self._cells = [each * stride for each, stride in zip(cells, strides, strict=True)]

    def classes(self, rgb: np.ndarray) -> np.ndarray:
        """Class numbers, uint8 (height, width), for uint8 sRGB shaped (height, width, 3)."""
        plant, discoloured, dead = (margin > 0 for margin in self._margins(rgb))
        return plant * (1 + discoloured * (1 + dead.view(np.uint8)))

    def probabilities(self, rgb: np.ndarray) -> np.ndarray:
        """Float32 (classes, height, width). The most likely class is the one that `classes` gives."""
        plant, discoloured, dead = (_chance(margin) for margin in self._margins(rgb))
        sick = plant * discoloured
        return np.stack([1 - plant, plant - sick, sick * (1 - dead), sick * dead])

    def _margins(self, rgb: np.ndarray) -> list[np.ndarray]:
        """By how much each pixel is plant, discoloured and dead, from -255 to 255."""
        bands = cv2.split(rgb)
        shares = self._shares(bands)
        leafy, clarity = _despite_glare(shares, bands)
        # Sharpening, compression and bounced light give plants brown rims, and soil brown specks.
        within = cv2.blur((np.maximum(leafy, shares.browned) > 64).astype(np.float32), (3, 3))
        discoloured = _pooled(shares.discoloured, clarity * np.clip((within - 0.65) * 3, 0.1, 1))
        browned = shares.browned * np.clip((within - 0.45) * 5, 0, 1)
        plant = np.maximum(leafy, browned * np.minimum(discoloured / 127, 1))
        healthy = leafy * (255 - discoloured) / np.maximum(plant, 1)
        everywhere = np.full(rgb.shape[:2], 255, np.uint8)
        is_plant = (plant > 127).view(np.uint8)
        return [
            plant - _threshold(shares.leaf_order, everywhere),
            255 - healthy - _threshold(shares.sick_order, is_plant),
            2 * shares.dead.astype(np.float32) - 255,
        ]

    def _shares(self, bands: "tuple[np.ndarray, ...]") -> Shares:
        red, green, blue = (cv2.LUT(band, logs) for band, logs in zip(bands, self._logs, strict=True))
        cells = self._cells[0].take(green - red) + self._cells[1].take(green - blue)
        cells += self._cells[2].take(green)
        planes = cv2.split(self._table.take(cells).view(np.uint8).reshape(*cells.shape, 8))
        return Shares(*planes[: len(Shares._fields)])


def _despite_glare(shares: Shares, bands: "tuple[np.ndarray, ...]") -> tuple[np.ndarray, np.ndarray]:
    """Return leaf cover and clarity, corrected where a band is past white.

    With its red cut off, soil looks greener than it is. With its green cut off, a leaf looks yellower.
    With both, straw and pale leaves look alike, and only their neighbours can tell.
    """
    red, green = (band >= CLIPPED_FROM for band in bands[:2])
    if not (red.any() or green.any()):
        return shares.leafy, shares.clarity
    has_colour = bands[2] < _WHITE_FROM
    leafy = np.where(green & has_colour, 255, shares.leafy) * ~red
    is_burnt = red & green
    nearby = _pooled(leafy, ~is_burnt * np.uint8(255))
    leafy = np.where(is_burnt, np.minimum(_GLARE * nearby, 255) * has_colour, leafy)
    is_yellow = is_burnt & (bands[2] < _PALE_FROM)
    return leafy, shares.clarity * (~green | is_yellow)


def _pooled(share: np.ndarray, clarity: np.ndarray) -> np.ndarray:
    """A pixel's own share where its colour is clear, and that of its clearer neighbours where it is not."""
    own = share.astype(np.float32)
    weight = clarity.astype(np.float32) / 255 + 1e-4
    window = (2 * _POOLED_PX + 1,) * 2
    nearby = cv2.blur(own * weight, window) / cv2.blur(weight, window)
    return nearby + np.minimum(weight / _CLEAR, 1) * (own - nearby)


def _threshold(order: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """The share, out of 255, that a pixel must exceed: that of its `counted` neighbours that outrank it."""
    height, width = order.shape
    padded, known = (
        cv2.copyMakeBorder(each, *[_RANKED_PX] * 4, cv2.BORDER_REFLECT) for each in (order, counted)
    )
    lead = np.zeros(order.shape, np.int8)
    count = np.zeros(order.shape, np.uint8)
    for y, x in _NEIGHBOURS:
        part = np.s_[_RANKED_PX + y : _RANKED_PX + y + height, _RANKED_PX + x : _RANKED_PX + x + width]
        is_counted = known[part] & 1
        sign = (padded[part] > order).view(np.int8) - (padded[part] < order).view(np.int8)
        lead += sign * is_counted.view(np.int8)
        count += is_counted
    return 127.5 + np.float32(127.5) * lead / (count + np.float32(1))


def _chance(margin: np.ndarray) -> np.ndarray:
    """Never so near a half that the product of three chances could change the most likely class."""
    sureness = 0.8 + 0.19 * np.minimum(np.abs(margin) / 128, 1)
    return np.where(margin > 0, sureness, 1 - sureness).astype(np.float32)
