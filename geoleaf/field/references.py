"""Finding a field's ground and its greenest canopy in a sample."""

from typing import Literal

import numpy as np
import pandas as pd

from geoleaf.core.field import Green, Ground
from geoleaf.field.colour import (
    NOISE_FLOOR,
    Tone,
    brightest_band,
    could_be_ground,
    ramp,
    robust_spread,
    rounded,
)
from geoleaf.field.mixing import MixingCurve
from geoleaf.field.sampling import FieldSample
from geoleaf.field.smoothing import smoothed
from geoleaf.field.zones import Zones

STANDARD_GROUND = np.array([1.35, 1.0, 0.7])
STANDARD_GREEN = np.array([0.5, 1.0, 0.3])
"""Of a brown loam and of an ordinary leaf, with the green band at 1."""
_USUAL_LEVEL = 0.12
_LEAST_SHARE = 0.02
"""Of the pixels searched. Less ground than this is not seen."""
_OLIVE_FROM = 0.2
"""A leafiness that few soils reach."""
_LEAST_GREEN_SHARE = 0.004
_MOST_SEEDLING_SHARE = 0.25
_GREENEST_SHARE = 0.15
_NEARLY = 0.2
"""Of the way from the greenest clumps to the ground."""
_LEAST_HUE = 0.45
"""A canopy yellower than this is not taken for healthy, even if it is the greenest in its field."""
_MOST_HUE = 0.9
_STANDARD_HUE = 0.7
_FULL_LEAF_DISTANCE = 0.8
"""A closed green canopy is at least this far from its ground, unless there is haze."""


def find_ground(sample: FieldSample, zones: Zones | None) -> Ground:
    """The commonest colour that could be ground: where the layout is bare, or else anywhere."""
    tone = sample.tone
    searched = zones.bare if zones else np.ones(len(sample), bool)
    # The layout's word is taken for a greener soil than colour alone would allow, but not for turf.
    likely = searched & (could_be_ground(tone, 0.8) if zones else could_be_ground(tone))
    likely &= brightest_band(sample.light) > 4 * NOISE_FLOOR
    is_seen = likely.sum() > (0.25 if zones else _LEAST_SHARE) * searched.sum()
    peak = _commonest(tone.where(likely)) if is_seen else None
    if peak is None or _is_fringe_of_canopy(peak, tone):
        if zones:
            return find_ground(sample, None)
        level = np.median(sample.light[:, 1]) if len(sample) else _USUAL_LEVEL
        return Ground(colour=rounded(STANDARD_GROUND * level), spread=0.05, source="standard")
    tone = tone.where(likely)
    apart = np.hypot(*(np.array(tone[:2]) - peak[:, None]))
    typical = tone.where(apart <= np.quantile(apart, 0.5))
    colour = Tone(*np.median(typical, axis=1)).light
    spread = np.hypot(robust_spread(tone.green), robust_spread(tone.yellow)) / np.sqrt(2)
    # A ripe crop may be among these colours, and must not pass for the variation of one ground.
    spread = min(spread, 2.2 * float(np.quantile(np.hypot(*tone.minus(Tone.of(colour))[:2]), 0.25)))
    return Ground(colour=rounded(colour), spread=round(spread, 4), source="layout" if zones else "colour")


def find_green(sample: FieldSample, ground: Ground, leaves: Tone | None) -> Green:
    """Find the colour of a pixel filled with this field's healthy leaves, from its `greenest_pixels`."""
    if leaves is None:
        level = min(0.7 * ground.colour[1], _USUAL_LEVEL)
        standard = STANDARD_GREEN * level
        is_thin = _has_seedlings(sample, ground, standard)
        return Green(colour=rounded(standard), spread=0, source="thin" if is_thin else "standard")
    seen = Tone(*np.median(leaves, axis=1)).light
    filled = _filling_a_pixel(seen, ground, sample)
    green = _no_yellower_than_a_leaf(filled)
    source: Literal["field", "thin", "adjusted"] = "field" if green is seen else "thin"
    if green is not filled and not _has_seedlings(sample, ground, green):
        source = "adjusted"
    # Disease only adds to the yellow side, so natural variation is measured on the other.
    mixture = MixingCurve(ground.colour, filled).mixture(leaves)
    low, middle = np.quantile(mixture.discolouration, [0.16, 0.5])
    spread = (middle - low) * ramp(Tone.of(seen).hue, _LEAST_HUE - 0.1, _LEAST_HUE)
    return Green(colour=rounded(_no_bluer_than_a_leaf(green)), spread=round(float(spread), 4), source=source)


def greenest_pixels(sample: FieldSample, ground: Ground) -> Tone | None:
    """Pick the leaves of the plant-sized clumps that have most chlorophyll, if any are green."""
    sample = sample.where(sample.in_plots)
    tone = Tone.of(sample.light + dark_floor(ground))
    soil = Tone.of(ground.colour)
    is_leaf = tone.leafiness > max(0.3 + 2 * ground.spread, soil.leafiness + 0.15 + 4 * ground.spread)
    is_leaf &= (tone.green > 0) & (tone.yellow > min(0, soil.yellow + 0.1))
    is_leaf &= ~sample.clipped[:, 0]  # anything looks greener once its red is cut off
    if (is_leaf & ~sample.clipped[:, 1]).sum() > 0.1 * is_leaf.sum():
        is_leaf &= ~sample.clipped[:, 1]
    if is_leaf.sum() <= max(4, _LEAST_GREEN_SHARE * len(sample)):
        return None
    distance = np.hypot(*tone.minus(soil)[:2])
    # The canopy is told by its distance from the ground, so that haze and white balance leave it the same.
    canopy = (distance > 0.5 * np.quantile(distance[is_leaf], 0.95)) & (is_leaf | (tone.yellow > soil.yellow))
    of_clump = pd.Series(tone.green[canopy]).groupby(sample.clump[canopy]).transform("median").to_numpy()
    leaves = is_leaf[canopy]
    share = min(_GREENEST_SHARE * len(leaves) / leaves.sum(), 0.5)
    least, typical = np.quantile(of_clump[leaves], [1 - share, 1 - share / 2])
    # Clumps that are nearly as green are healthy too, and many of them make a steadier standard than a few.
    least = min(least, typical - _NEARLY * min(typical - soil.green, 1))
    return tone.where(canopy).where(leaves & (of_clump >= least))


def _has_seedlings(sample: FieldSample, ground: Ground, green: np.ndarray) -> bool:
    """Whether a few pixels lie on the way to green. On a red soil, seedlings never get there."""
    mixture = MixingCurve(ground.colour, green).mixture(sample.where(sample.in_plots).tone)
    is_apart = mixture.distance > max(0.3, 5 * ground.spread)
    if not _LEAST_GREEN_SHARE * len(is_apart) < is_apart.sum() < _MOST_SEEDLING_SHARE * len(is_apart):
        return False
    return bool(np.median(np.abs(mixture.discolouration[is_apart])) < 0.2)


def dark_floor(ground: Ground) -> np.ndarray:
    """A little of the ground's light, added to every pixel so that noise in deep shadow reads as ground."""
    colour = np.array(ground.colour)
    return colour / colour[1] * max(NOISE_FLOOR, 0.015 * min(colour[1], 0.25))


def _commonest(tone: Tone) -> np.ndarray:
    """The peak of the colours' density, in which bright pixels count for more than shadows."""
    colours = np.column_stack(tone[:2])
    weights = np.exp(np.minimum(tone.level - np.median(tone.level), 0))
    centre = np.median(colours, axis=0)
    offsets = np.linspace(-1.5, 1.5, 102)
    counts, edges = np.histogramdd(colours, [middle + offsets for middle in centre], weights=weights)
    peak = np.unravel_index(smoothed(counts, 2.0).argmax(), counts.shape)
    return np.array([axis[k : k + 2].mean() for axis, k in zip(edges, peak, strict=True)])


def _is_fringe_of_canopy(peak: np.ndarray, tone: Tone) -> bool:
    """Whether a colour is olive, with greener ones as common: yellowing leaves, and not a soil."""
    if 2 * peak[0] + peak[1] < _OLIVE_FROM:
        return False
    here, greener = (
        (np.hypot(tone.green - peak[0] - step, tone.yellow - peak[1]) < 0.1).sum() for step in (0, 0.15)
    )
    return bool(greener > 0.8 * here)


def _no_yellower_than_a_leaf(green: np.ndarray) -> np.ndarray:
    """The yellower a field's greenest canopy is, the nearer to a standard leaf's hue it is brought."""
    hue = float(Tone.of(green).hue)
    if hue >= _LEAST_HUE:
        return green
    wanted = min(_STANDARD_HUE, _LEAST_HUE + 1.5 * (_LEAST_HUE - hue))
    return np.array([green[1] - wanted * (green[1] - green[2]), green[1], green[2]])


def _no_bluer_than_a_leaf(green: np.ndarray) -> np.ndarray:
    """Take the wax out of a blue-green standard, beside which an ordinary green line would look yellow."""
    red, level, blue = green
    return np.array([red, level, min(blue, max(level - (level - red) / _MOST_HUE, 0.5 * red))])


def _filling_a_pixel(green: np.ndarray, ground: Ground, sample: FieldSample) -> np.ndarray:
    """The green, carried further from the ground if it is only seen in seedlings smaller than a pixel.

    Haze also brings it near the ground. But then most of the canopy is about as far from the ground as
    its greenest part, while in a thin stand the greenest pixels are a rare few.
    """
    soil = Tone.of(ground.colour)
    distances = np.hypot(*sample.tone.where(sample.in_plots).minus(soil)[:2])
    length = MixingCurve(ground.colour, green).length
    plateau = np.sum(distances > 0.8 * length) / max(np.sum(distances > 0.4 * length), 1)
    is_thin = ramp(plateau, 0.55, 0.4) * ramp(np.mean(distances > 0.5 * length), 0.5, 0.35)
    stretch = 1 + is_thin * np.clip(_FULL_LEAF_DISTANCE / length - 1, 0, 3)
    if stretch == 1:
        return green
    offset = Tone.of(green).minus(soil)
    return Tone(
        soil.green + stretch * offset.green, soil.yellow + stretch * offset.yellow, np.log(green[1])
    ).light
