"""Which colours are crop in this field, by where in the plots they are found.

Brown canopy on one farm is the colour of soil on another, so only the layout can tell them apart.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from geoleaf.core.field import Green, Ground
from geoleaf.field.colour import Tone, could_be_ground, ramp
from geoleaf.field.colour_grid import ColourGrid, packed, unpacked
from geoleaf.field.references import dark_floor
from geoleaf.field.sampling import FieldSample
from geoleaf.field.smoothing import smoothed
from geoleaf.field.zones import Zones

_GRID = ColourGrid(48, 14)
_STEPS = 7
"""Each table is stored in sevenths."""
_CROP_FROM, _CROP_BY = 0.55, 0.75
"""A colour's density in the crop zone over its sum in both. Twice as common there as elsewhere is 0.67."""
_DOUBT_PX = 0.05
"""Pixels in a cell, below which the layout says little about its colour."""
_MOST_SHADOW = (1.0, 2.0)
"""The dark area that green leaves probably cannot, and surely cannot, cast on their rows, over their own."""


class CropColours(NamedTuple):
    """What the layout says of each colour, from 0 to 1."""

    crop: np.ndarray
    """It is found where the crop grows, and not where the ground is bare."""
    ground: np.ndarray
    """It is as common where the ground is bare."""
    beside_green: np.ndarray
    """It is as common in the greenest plots as in the others, as the shadows of leaves are."""
    replaces_green: np.ndarray
    """It takes the place of green in the poorest plots, which are too dark for their few leaves."""


def learn_crop_colours(sample: FieldSample, zones: Zones, ground: Ground, green: Green) -> str:
    """Return the tables of `CropColours`, packed as text."""
    tone = Tone.of(sample.light + dark_floor(ground))
    soil = Tone.of(ground.colour)
    offset = tone.minus(soil)
    greenness = ramp(offset.leafiness, 0, Tone.of(green.colour).minus(soil).leafiness.clip(0.3))
    # Weeds in an alley hide its soil, and must not make that soil's colours seem rare there.
    bare_px = max((zones.bare & could_be_ground(tone, 0.8)).sum(), 1)
    leaning, sureness = _compare(offset, zones.crop, zones.bare, bare_px)
    crop = ramp(leaning, _CROP_FROM, _CROP_BY) * sureness
    tables = [crop, ramp(leaning, _CROP_FROM, 0.4) * sureness, 0 * crop, 0 * crop]

    of_plot = pd.Series(greenness[zones.crop]).groupby(sample.plot[zones.crop]).mean()
    greenest, poorest = (
        sample.in_plots & np.isin(sample.plot, of_plot.index[chosen])
        for chosen in (of_plot >= of_plot.quantile(0.8), of_plot <= of_plot.quantile(0.3))
    )
    leaning, sureness = _compare(offset, poorest, greenest, greenest.sum())
    is_green = (greenness > 0.5) & (tone.green > 0)
    tables[2] = ramp(leaning, 0.75, 0.6) * sureness * ramp(is_green[greenest & zones.crop].mean(), 0.45, 0.65)
    is_dark = (offset.level < -0.3) & (greenness < 0.3)
    best, worst = (
        is_dark[each & zones.crop].mean() / (greenness[each & zones.crop].mean() + 0.02)
        for each in (greenest, poorest)
    )
    # Dark ground in a thin plot may be the shadow of its leaves, but not where there are too few to cast it.
    has_dead = ramp(worst, *_MOST_SHADOW) * ramp(worst / (best + 0.01), 1.5, 2.5)
    tables[3] = ramp(leaning, 0.55, 0.7) * sureness * has_dead * (green.source != "standard")
    return packed(np.rint(np.array(tables) * _STEPS))


def crop_colours_at(tables: str | None, offset: Tone) -> CropColours:
    """Return what the layout says of the `centres` of another `ColourGrid`."""
    if tables is None:
        return CropColours(*np.zeros((4, 1, 1, 1)))
    steps = unpacked(tables).reshape(-1, *_GRID.shape) / np.float32(_STEPS)
    green, yellow, level = _GRID.positions(offset)
    for axis, positions in enumerate((green[:, 0, 0], yellow[0, :, 0], level[0, 0]), start=1):
        centres = np.arange(steps.shape[axis]) + 0.5
        weights = np.array([np.interp(positions, centres, one_cell) for one_cell in np.eye(len(centres))])
        steps = np.moveaxis(np.tensordot(steps, weights, (axis, 0)), -1, axis)
    return CropColours(*steps.astype(np.float32, order="C"))


def _compare(offset: Tone, first: np.ndarray, second: np.ndarray, second_px: int) -> tuple[np.ndarray, ...]:
    """Each colour's density among the first pixels over its sum in both, and how well that is known."""
    ours, theirs = (smoothed(_GRID.counts(offset.where(each)), 0.7) for each in (first, second))
    seen_px = ours + theirs
    ours /= max(first.sum(), 1)
    theirs /= max(second_px, 1)
    return ours / (ours + theirs + 1e-12), seen_px / (seen_px + _DOUBT_PX)
