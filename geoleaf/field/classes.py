"""From a picture's colours to its classes, in a field that has been read.

At several centimetres most pixels are mixtures, and giving each its main class would call a canopy that
is a third yellow wholly healthy. So where a third of the leaves are discoloured, the yellowest third of
the pixels are. Counts then add up to the shares, and the class map shows exactly what was counted.

Shares are bytes, with 255 for the whole. Sums of them are exact, so no result depends on where a tile starts.
"""

import functools
import threading
from collections.abc import Sequence

import cv2
import numpy as np

from geoleaf.core.field import FieldReading
from geoleaf.field import shade
from geoleaf.field.colour import CLIPPED_FROM, LINEAR
from geoleaf.field.colour_grid import ColourGrid, ColourIndex
from geoleaf.field.light import in_daylight
from geoleaf.field.references import dark_floor
from geoleaf.field.shares import Shares, shares_of

_GRID = ColourGrid(112, 16)
_NEIGHBOURS = [(y, x) for y in (-3, -1, 1, 3) for x in (-3, -1, 1, 3)]
_RANKED_PX = 3
_POOLED_PX = 3
HALO_PX = shade.REACH_PX + _RANKED_PX + 2 * _POOLED_PX + 1
_CLEAR = 0.8
"""Pixels with less clarity than this take more and more of their condition from their neighbours."""
_PALE_FROM = 100
"""A burnt-out pixel with less blue than this is truly yellow."""
_WHITE_FROM = 240
_GLARE = 1.4
"""Leaves burn out before the shaded gaps between them, so their neighbours understate their cover."""
_BYTES = np.arange(256)
_CLARITY_WITHIN = np.rint(255 * np.clip((_BYTES / 255 - 0.65) * 3, 0.1, 1)).astype(np.uint8)
_SICK_WITHIN = np.rint(255 * np.clip((_BYTES / 255 - 0.45) * 5, 0, 1)).astype(np.uint8)
"""How much of each a pixel keeps, by the share of plants among the nine pixels round it."""


class FieldClassifier:
    """Gives `non_plant`, `healthy`, `infected` and `dead`. Nothing past `HALO_PX` affects a pixel."""

    def __init__(self, reading: FieldReading) -> None:
        table = np.zeros((*_GRID.shape, 8), np.uint8)
        for column, share in enumerate(shares_of(_GRID.centres(), reading)):
            table[..., column] = np.rint(255 * share)
        self._table = table.view(np.uint64).ravel()
        light = in_daylight(LINEAR[:, None], reading.light) + dark_floor(reading.ground)
        self._index = ColourIndex(_GRID, light / reading.ground.colour)
        self._lifter = shade.ShadeLifter(reading.shade) if reading.shade else None

    def classes(self, rgb: np.ndarray) -> np.ndarray:
        """Return class numbers, uint8 (height, width), for uint8 sRGB shaped (height, width, 3)."""
        plant, discoloured, dead = ((share > least).view(np.uint8) for share, least in self._decisions(rgb))
        return plant * (1 + discoloured * (1 + dead))

    def probabilities(self, rgb: np.ndarray) -> np.ndarray:
        """Return float32 (classes, height, width). The most likely class is the one that `classes` gives."""
        plant, discoloured, dead = (_chance(*decision) for decision in self._decisions(rgb))
        sick = plant * discoloured
        return np.stack([1 - plant, plant - sick, sick * (1 - dead), sick * dead])

    def shares(self, bands: Sequence[np.ndarray]) -> Shares:
        """Look up the shares of each pixel's own colour, given its red, green and blue bytes."""
        found = self._table.take(self._index.cells(bands))
        return Shares(*cv2.split(found.view(np.uint8).reshape(*found.shape, 8))[: len(Shares._fields)])

    def _decisions(self, rgb: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """Return each pixel's share of plant, of discoloured and of dead, and what each must exceed."""
        bands = cv2.split(self._lifter.picture(rgb) if self._lifter else rgb)
        shares = self.shares(bands)
        leafy, clarity = _despite_glare(shares, bands)
        # Sharpening, compression and bounced light give plants brown rims, and soil brown specks.
        within = cv2.blur((np.maximum(leafy, shares.browned) > 64) * np.uint8(255), (3, 3))
        discoloured = _pooled(shares.discoloured, _times(clarity, cv2.LUT(within, _CLARITY_WITHIN)))
        healthy = _times(leafy, ~discoloured)
        sick = np.maximum(leafy, _times(shares.browned, cv2.add(discoloured, discoloured))) - healthy
        sick = _times(sick, cv2.LUT(within, _SICK_WITHIN))
        plant = healthy + sick
        return [
            (plant, _threshold(shares.leaf_order)),
            (cv2.divide(sick, plant, scale=255), _threshold(shares.sick_order, (plant > 127).view(np.uint8))),
            (shares.dead, np.full_like(plant, 127)),
        ]


_BUILDING = threading.Lock()
_built = functools.lru_cache(maxsize=4)(FieldClassifier)


def classifier_for(reading: FieldReading) -> FieldClassifier:
    """Return a field's classifier, which is built once in each process."""
    with _BUILDING:
        return _built(reading)


def _times(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return cv2.multiply(first, second, scale=1 / 255)


def _despite_glare(shares: Shares, bands: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Return leaf cover and clarity, corrected where a band is past white.

    With its red cut off, soil looks greener than it is. With its green cut off, a leaf looks yellower.
    With both, straw and pale leaves look alike, and only their neighbours can tell.
    """
    red, green = (band >= CLIPPED_FROM for band in bands[:2])
    if not (red.any() or green.any()):
        return shares.leafy, shares.clarity
    has_colour = bands[2] < _WHITE_FROM
    leafy = np.maximum(shares.leafy, (green & has_colour) * np.uint8(255)) * ~red
    is_burnt = red & green
    nearby = cv2.convertScaleAbs(_pooled(leafy, ~is_burnt * np.uint8(255)), alpha=_GLARE)
    is_yellow = is_burnt & (bands[2] < _PALE_FROM)
    return np.maximum(leafy, nearby * (is_burnt & has_colour)), shares.clarity * (~green | is_yellow)


def _pooled(share: np.ndarray, clarity: np.ndarray) -> np.ndarray:
    """Return a pixel's own share where its colour is clear, and its clearer neighbours' where it is not."""
    window = (2 * _POOLED_PX + 1,) * 2
    weighted = cv2.boxFilter(share.astype(np.uint16) * clarity, cv2.CV_32F, window, normalize=False)
    weights = cv2.boxFilter(clarity, cv2.CV_32F, window, normalize=False)
    nearby = cv2.convertScaleAbs((weighted + share) / (weights + 1))
    own = cv2.convertScaleAbs(clarity, alpha=1 / _CLEAR)
    return cv2.add(_times(share, own), _times(nearby, cv2.bitwise_not(own)))


def _threshold(order: np.ndarray, counted: np.ndarray | None = None) -> np.ndarray:
    """Return the share that a pixel must exceed: that of its `counted` neighbours that outrank it."""
    height, width = order.shape
    counted = np.ones_like(order) if counted is None else counted
    padded, known = (np.pad(each, _RANKED_PX, "symmetric") for each in (order, counted))
    halves = np.ones_like(order)  # a tie is half a lead, and the pixel ties with itself
    count = np.ones_like(order)
    for y, x in _NEIGHBOURS:
        part = np.s_[_RANKED_PX + y : _RANKED_PX + y + height, _RANKED_PX + x : _RANKED_PX + x + width]
        lead = (padded[part] > order).view(np.uint8) + (padded[part] >= order).view(np.uint8)
        halves += lead * known[part]
        count += known[part]
    return cv2.divide(halves, count, scale=127)


def _chance(share: np.ndarray, least: np.ndarray) -> np.ndarray:
    """Return a chance so far from a half that no product of three can change the most likely class."""
    sureness = 0.8 + 0.19 * np.minimum(cv2.absdiff(share, least) / np.float32(128), 1)
    return np.where(share > least, sureness, 1 - sureness).astype(np.float32)
