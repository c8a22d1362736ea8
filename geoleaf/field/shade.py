"""Finding a shadow that lies across part of a trial, and lifting it.

Shade is bluer than sunlight as well as darker, so shaded plots would look greener than their neighbours.
The first pass measures the shadow's colour on the bare ground between plots. Each neighbourhood is then
given the depth of shade that, once lifted, leaves its colours most like those of the sunlit field.
"""

import cv2
import numpy as np
import pandas as pd

from geoleaf.core.field import Shade
from geoleaf.field.colour import LINEAR, NOISE_FLOOR, Tone, could_be_ground, rounded, to_bytes
from geoleaf.field.colour_grid import ColourGrid, ColourIndex, packed, unpacked
from geoleaf.field.sampling import FieldSample
from geoleaf.field.smoothing import smoothed
from geoleaf.field.zones import Zones

REACH_PX = 7
_GRID = ColourGrid(48, 20)
_DEPTHS = np.array([0, 1 / 3, 2 / 3, 1, 4 / 3])
"""As shares of the usual shadow's depth."""
_LEAST_DROP = 0.35
"""In the logarithm of brightness, which is half a stop."""
_LEAST_TINT = 0.06
_LEAST_PLOTS = 2
_LEAST_PIXELS = 8
_RAREST = 8.0
"""No colour counts as rarer than the commonest by more than this logarithm."""
_STEPS = 3
"""The table is stored in thirds of a logarithm."""
_INDEPENDENT_PIXELS = 6
"""Neighbouring pixels are alike, so a neighbourhood weighs as much as this many unrelated ones."""


def find_shade(sample: FieldSample, zones: Zones | None) -> Shade | None:
    """Return the shadow, if the ground and the crop of some plots are both darker and the ground bluer."""
    if zones is None:
        return None
    tone = sample.tone
    bare = zones.bare & could_be_ground(tone, 0.8)
    levels = _brightest_by_plot(sample.plot[bare], tone.level[bare])
    drops = levels.quantile(0.9) - levels
    if (drops > _LEAST_DROP).sum() < _LEAST_PLOTS:
        return None
    usual_drop = drops[drops > _LEAST_DROP].median()
    depths = (drops / usual_drop).clip(0, _DEPTHS[-1])
    depth = depths.reindex(sample.plot).to_numpy()
    is_sunlit = depth < 0.25
    is_shaded = np.abs(depth - 1) < 0.25
    if not is_shaded.any():
        return None
    # Sunlit ground alone, without the plants' own shadows.
    bare &= tone.level > levels.reindex(sample.plot).to_numpy() - 0.3
    ground = np.median(sample.light[bare & is_sunlit], axis=0) + 1e-5
    gain = (np.median(sample.light[bare & is_shaded], axis=0) + 1e-5) / ground
    if Tone.of(gain).warmth > -_LEAST_TINT or not _darkens_crop(tone, zones, is_sunlit, is_shaded, gain):
        return None
    known = ~np.isnan(depth)
    step = np.rint(depth[known] / _DEPTHS[1]).astype(int)
    lifted = Tone.of(sample.light[known] / gain ** _DEPTHS[step, None] + NOISE_FLOOR)
    density = smoothed(_GRID.counts(lifted.minus(Tone.of(ground))), 0.6)
    rarity = -np.log(np.maximum(density / density.max(), np.exp(-_RAREST)))
    shares = np.bincount(step, minlength=len(_DEPTHS)) / len(step)
    return Shade(
        gain=rounded(gain),
        ground=rounded(ground),
        depth_shares=tuple(shares.round(3).tolist()),
        rarity=packed(np.rint(rarity * _STEPS)),
    )


class ShadeLifter:
    """Brings shaded pixels into the light of the rest of the field."""

    def __init__(self, shade: Shade) -> None:
        lifted = [LINEAR[:, None] / np.power(shade.gain, depth) for depth in _DEPTHS]
        self._indexes = [ColourIndex(_GRID, (each + NOISE_FLOOR) / shade.ground) for each in lifted]
        self._rarity = unpacked(shade.rarity)
        self._log_priors = np.log(np.add(shade.depth_shares, 0.005)).astype(np.float32)
        fine = np.linspace(0, _DEPTHS[-1], 33)
        self._lifted = to_bytes(LINEAR[:, None] / np.power(shade.gain, fine[:, None, None]))

    def picture(self, rgb: np.ndarray) -> np.ndarray:
        """Lift the shade from uint8 sRGB. Nothing past `REACH_PX` affects a pixel."""
        window = (2 * REACH_PX + 1,) * 2
        is_valid = rgb.any(axis=2)
        sums = [
            cv2.boxFilter(rarity * is_valid, cv2.CV_32S, window, normalize=False)
            for rarity in self._rarities(rgb)
        ]
        return self._lift(rgb, np.array(sums, np.float32) / np.prod(window))

    def sample(self, sample: FieldSample) -> np.ndarray:
        """Return a sample's sRGB with the shade lifted, clump by clump."""
        sizes = np.maximum(np.bincount(sample.clump), 1)
        rarities = self._rarities(sample.rgb[None])
        means = np.array([np.bincount(sample.clump, each[0]) / sizes for each in rarities])
        return self._lift(sample.rgb[None], means[:, None, sample.clump])[0]

    def _rarities(self, rgb: np.ndarray) -> list[np.ndarray]:
        bands = cv2.split(rgb)
        return [self._rarity.take(index.cells(bands)) for index in self._indexes]

    def _lift(self, rgb: np.ndarray, rarities: np.ndarray) -> np.ndarray:
        scores = self._log_priors[:, None, None] - rarities * np.float32(_INDEPENDENT_PIXELS / _STEPS)
        weights = np.exp(scores - scores.max(axis=0))
        steps = np.linspace(0, len(self._lifted) - 1, len(_DEPTHS), dtype=np.float32)[:, None, None]
        step = np.rint((weights * steps).sum(axis=0) / weights.sum(axis=0)).astype(np.intp)
        return self._lifted[step[..., None], rgb, np.arange(3)]


def _brightest_by_plot(plots: np.ndarray, levels: np.ndarray) -> pd.Series:
    groups = pd.Series(levels, dtype=float).groupby(plots)
    return groups.quantile(0.75)[groups.size() >= _LEAST_PIXELS]


def _darkens_crop(
    tone: Tone, zones: Zones, is_sunlit: np.ndarray, is_shaded: np.ndarray, gain: np.ndarray
) -> bool:
    """Whether like leaves are darker too. Wet soil, and the furrows of tall plots, leave them as they are."""
    leaves = zones.crop & (tone.leafiness >= np.median(tone.leafiness[zones.crop]))
    sunlit, shaded = (tone.level[leaves & each] for each in (is_sunlit, is_shaded))
    if min(len(sunlit), len(shaded)) < _LEAST_PIXELS:
        return False
    return bool(np.quantile(shaded, 0.75) - np.quantile(sunlit, 0.75) < 0.5 * np.log(gain[1]))
