"""Which colours are crop in this field, by where in the plots they are found.

Brown canopy on one farm is the colour of soil on another, so only the layout can tell them apart.
"""

from typing import NamedTuple

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.ndimage import gaussian_filter

from geoleaf.core.field import Ground
from geoleaf.field.colour import Tone, could_be_ground, ramp
from geoleaf.field.colour_grid import ColourGrid, packed, unpacked
from geoleaf.field.references import dark_floor
from geoleaf.field.sampling import FieldSample
from geoleaf.field.zones import Zones

_GRID = ColourGrid(48, 14)
_STEPS = 7
"""Each table is stored in sevenths."""
_CROP_FROM, _CROP_BY = 0.55, 0.75
"""A colour's density in the crop zone over its sum in both. Twice as common there as elsewhere is 0.67."""
_DOUBT_PX = 0.05
"""Pixels in a cell, below which the layout says little about its colour."""
_LEAST_GREEN_PLOT = 0.65


class CropColours(NamedTuple):
    """What the layout says of each colour, from 0 to 1."""

    crop: np.ndarray
    """It is found where the crop grows, and not where the ground is bare."""
    ground: np.ndarray
    """It is as common where the ground is bare."""
    beside_green: np.ndarray
    """It is as common in the greenest plots as in the others, as the shadows of leaves are."""
    replaces_green: np.ndarray
    """It is common in the other plots, and rare in the greenest."""


def learn_crop_colours(sample: FieldSample, zones: Zones, ground: Ground) -> str:
    """The tables of `CropColours`, packed as text."""
    tone = Tone.of(sample.light + dark_floor(ground))
    offset = tone.minus(Tone.of(ground.colour))
    is_green = ~could_be_ground(tone, 0.8)
    # Weeds in an alley hide its soil, and must not make that soil's colours seem rare there.
    bare_px = max((zones.bare & ~is_green).sum(), 1)
    leaning, sureness = _compare(offset, zones.crop, zones.bare, bare_px)
    tables = [ramp(leaning, _CROP_FROM, _CROP_BY) * sureness, ramp(leaning, _CROP_FROM, 0.4) * sureness]
    inside = sample.in_plots
    is_crop = inside & ((tables[0][_GRID.cells(offset)] > 0.5) | is_green)
    greenest = inside & _in_greenest_plots(sample.plot, is_crop, is_green)
    leaning, sureness = _compare(offset, inside & ~greenest, greenest, greenest.sum())
    sureness *= greenest.any()
    tables += [ramp(leaning, 0.75, 0.6) * sureness, ramp(leaning, 0.7, 0.85) * sureness]
    return packed(np.rint(np.array(tables) * _STEPS))


def crop_colours_at(tables: str | None, offset: Tone) -> CropColours:
    """Return what the layout says of the `centres` of another `ColourGrid`."""
    if tables is None:
        return CropColours(*np.zeros((4, 1, 1, 1)))
    steps = unpacked(tables).reshape(-1, *_GRID.shape) / np.float32(_STEPS)
    green, yellow, level = _GRID.positions(offset)
    for axis, positions in enumerate((green[:, 0, 0], yellow[0, :, 0], level[0, 0]), start=1):
        centres = np.arange(steps.shape[axis]) + 0.5
        steps = make_interp_spline(centres, steps, k=1, axis=axis)(positions.clip(centres[0], centres[-1]))
    return CropColours(*steps.astype(np.float32))


def _compare(offset: Tone, first: np.ndarray, second: np.ndarray, second_px: int) -> tuple[np.ndarray, ...]:
    """Each colour's density among the first pixels over its sum in both, and how well that is known."""
    ours, theirs = (gaussian_filter(_GRID.counts(offset.where(each)), 0.7) for each in (first, second))
    seen_px = ours + theirs
    ours /= max(first.sum(), 1)
    theirs /= max(second_px, 1)
    return ours / (ours + theirs + 1e-12), seen_px / (seen_px + _DOUBT_PX)


def _in_greenest_plots(plot: np.ndarray, is_crop: np.ndarray, is_green: np.ndarray) -> np.ndarray:
    """The pixels of the fifth of the plots whose crop is greenest, if it is mostly green."""
    if not is_crop.any():
        return is_crop
    sizes = np.bincount(plot[is_crop], minlength=plot.max() + 1)
    shares = (np.bincount(plot[is_crop], is_green[is_crop], len(sizes)) / (sizes + 1))[plot]
    return shares >= max(_LEAST_GREEN_PLOT, np.quantile(shares[is_crop], 0.8))
