"""The layout as a free label: which places in and round a plot hold crop, and which are bare.

Plots are laid over one another. Crop grows in their middles and the ground shows round their edges, but
polygons may hold their alleys or only canopy, and a plot's rows have furrows between them. So that first
guess is only used to learn which colours go with which, and each place is then judged by its colours.
"""

from typing import NamedTuple

import numpy as np

from geoleaf.field.colour import Tone, robust_spread
from geoleaf.field.sampling import FieldSample
from geoleaf.field.smoothing import smoothed

LEAST_PLOTS = 4
"""With fewer, what lies round a plot may be a road or another field rather than its ground."""
_EDGES = np.array([-1.6, -1.3, -1.15, *np.linspace(-1, 1, 13), 1.15, 1.3, 1.6])
_MIDDLE = 0.67
_LEAST_PIXELS = 8
_LEAST_CONTRAST = 0.25
"""The share of their pixels by which the two zones' colours must differ, for the layout to say anything."""
_BINS = 16


class Zones(NamedTuple):
    """Which pixels of a sample lie where plots are most often crop, and where they are most often bare."""

    crop: np.ndarray
    bare: np.ndarray


def find_zones(sample: FieldSample) -> Zones | None:
    """None if there are too few plots, or if colour does not change with the place in a plot."""
    near = sample.plot >= 0
    inside = sample.in_plots & near
    if len(np.unique(sample.plot[inside])) < LEAST_PLOTS:
        return None
    along, across = np.digitize(sample.place, _EDGES).T
    place = along * (len(_EDGES) + 1) + across
    place_px = np.bincount(place, near)
    usable = near & (place_px[place] >= _LEAST_PIXELS)
    middle = np.maximum(*np.abs(sample.place).T) < _MIDDLE
    colour = _colour_bins(sample.tone)
    zones = Zones(usable & middle, usable & ~middle)
    for _ in range(2):
        if not (zones.crop.any() and zones.bare.any()):
            return None
        in_crop, in_bare = (_density(colour[zone]) for zone in zones)
        leaning = ((in_crop - in_bare) / (in_crop + in_bare + 1e-9))[colour]
        of_place = (np.bincount(place, leaning * near) / np.maximum(place_px, 1))[place]
        zones = Zones(_highest(of_place, usable & inside, 0.3), _highest(-of_place, usable & ~middle, 0.15))
    in_crop, in_bare = (_density(colour[zone]) for zone in zones)
    return zones if np.abs(in_crop - in_bare).sum() / 2 >= _LEAST_CONTRAST else None


def _highest(scores: np.ndarray, among: np.ndarray, share: float) -> np.ndarray:
    return among & (scores >= np.quantile(scores[among], 1 - share))


def _colour_bins(tone: Tone) -> np.ndarray:
    """Bins that follow the field's own range of colours, but are never as fine as a camera's noise."""
    numbers = []
    for values, finest in zip(tone, (0.04, 0.04, 0.2), strict=True):
        step = max(finest, robust_spread(values) / 2.5)
        numbers.append(np.clip((values - np.median(values)) / step + _BINS / 2, 0, _BINS - 1).astype(int))
    return np.ravel_multi_index(tuple(numbers), (_BINS,) * 3)


def _density(colours: np.ndarray) -> np.ndarray:
    counts = np.bincount(colours, minlength=_BINS**3).reshape((_BINS,) * 3)
    return smoothed(counts / len(colours), 0.6).ravel()
