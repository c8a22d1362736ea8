"""The colours that pixels take when they mix a field's ground with its green leaves.

Light adds, so every such mixture lies on one curve from the ground to the green, however thin the crop
and however deep the shadow. A leaf that loses chlorophyll leaves the curve, towards yellow and red.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from geoleaf.field.colour import Tone

_POINTS = 400
_BATCH = 200
"""So many colours' products stay in the processor's cache, and are too few for BLAS to thread."""
_LONGEST = 1.5
"""Distances are measured against the curve's length, up to this: a redder soil makes no leaf healthier."""
_SHORTEST_SHARE = 0.35
"""Nearer the ground than this share of the curve, a colour's direction from it is mostly noise."""


class Mixture(NamedTuple):
    """Colours in terms of the curve."""

    leaf_light: np.ndarray
    """The share of the light that comes from leaves at the nearest point, from 0 to 1 at the green."""
    aside: np.ndarray
    """The distance from that point, positive on the side of yellow and brown."""
    distance: np.ndarray
    """The distance from the ground."""
    scale: np.ndarray
    """That distance, held between a share of the curve's length and all of it."""

    @property
    def discolouration(self) -> np.ndarray:
        """`aside` over the distance from the ground, so that neither thin cover nor haze changes it."""
        return self.aside / self.scale


class MixingCurve:
    """The curve, carried on past the green into the more saturated colours of the same leaves."""

    def __init__(self, ground: ArrayLike, green: ArrayLike) -> None:
        self._ground = Tone.of(ground)
        start, end = (np.divide(colour, np.asarray(colour)[1]) for colour in (ground, green))
        ratios = np.minimum(end / start, 0.999)
        deepest = 0.99 / (1 - ratios.min())
        # Evenly spaced in the logarithm of the band that leaves absorb most, and so along the curve.
        self._shares = (1 - np.geomspace(1, 0.01, _POINTS)) / 0.99 * deepest
        tones = Tone.of(start + self._shares[:, None] * (end - start))
        self._points = np.column_stack(tones[:2])
        steps = np.gradient(self._points, axis=0)
        self._normals = steps[:, ::-1] * (-1, 1)
        self.length = float(np.hypot(*Tone.of(green).minus(self._ground)[:2]).clip(0.1, _LONGEST))

    def mixture(self, tone: Tone) -> Mixture:
        colours = np.stack(tone[:2], axis=-1)
        nearest = self._nearest(colours.reshape(-1, 2)).reshape(colours.shape[:-1])
        offsets = colours - self._points[nearest]
        side = (offsets * self._normals[nearest]).sum(axis=-1)
        aside = np.copysign(np.linalg.norm(offsets, axis=-1), side)
        distance = np.hypot(*tone.minus(self._ground)[:2])
        scale = distance.clip(_SHORTEST_SHARE * self.length, self.length)
        return Mixture(self._shares[nearest], aside, distance, scale)

    def _nearest(self, colours: np.ndarray) -> np.ndarray:
        """Number each colour's nearest point, which has the greatest `colour . point - point . point / 2`."""
        weights = np.vstack([self._points.T, -(self._points**2).sum(axis=1) / 2])
        terms = np.column_stack([colours, np.ones(len(colours))])
        batches = np.array_split(terms, len(terms) // _BATCH + 1)
        return np.concatenate([(batch @ weights).argmax(axis=1) for batch in batches])
