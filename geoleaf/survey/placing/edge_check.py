"""Whether the field's edges say that a layout is a whole row or plot off.

Such a layout still sits on rows, but one outer line of its plots lies on the ground beside the trial. That
shows in the plots' measured cover at no cost, and only then is the imagery searched.
"""

import cmath
from collections.abc import Sequence

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from geoleaf.core import ground
from geoleaf.plots.cells import grid_angle
from geoleaf.plots.ground_move import GroundMove
from geoleaf.plots.rigid import Unsettled
from geoleaf.scenes.orthomosaic import Orthomosaic
from geoleaf.survey.placing.field import Field

_FEWEST_PLOTS = 4
_SAMPLED_PLOTS = 200
_ODD_COVER_RATIO = 1.25
"""An outer line is suspect if its cover and the trial's differ this much: bare ground is less, grass more."""
_LEAST_SHIFT_SHARE = 0.3
"""Of a plot. A smaller shift leaves every polygon mostly on its own crop."""


def shift_by_edges(
    flight: Sequence[Orthomosaic], plots: gpd.GeoDataFrame, cover: pd.Series
) -> GroundMove | None:
    """Return the move that the field's edges demand, if it is a large one.

    `cover` is each plot's share of plant pixels.
    """
    if (
        plots.crs is None
        or len(plots) < _FEWEST_PLOTS
        or not _has_odd_outer_line(plots, cover.to_numpy(float))
    ):
        return None
    field = Field(plots.geometry)
    try:
        place = field.on_rows(field.look(flight))
    except Unsettled:
        return None
    in_plots = np.abs((place.move.shift / field.axes).real) / field.pitch_m
    # Where several places fit, the nearest is taken. So a move past it means that the edges ruled it out.
    spacing = np.array(place.spacing_m) / field.pitch_m
    return place.move if (in_plots > np.maximum(_LEAST_SHIFT_SHARE, 0.75 * spacing)).any() else None


def _has_odd_outer_line(plots: gpd.GeoDataFrame, cover: np.ndarray) -> bool:
    if not np.isfinite(cover).any():
        return False
    sample = ground.in_metres(plots.geometry[:: len(plots) // _SAMPLED_PLOTS + 1])
    unturn = cmath.exp(-1j * grid_angle(sample.to_numpy()))
    centres = shapely.get_coordinates(shapely.centroid(plots.geometry.to_numpy()))
    places = ground.reproject(centres, plots.crs, sample.crs) @ [1, 1j] * unturn
    outline = shapely.get_coordinates(sample.iloc[0]) @ [1, 1j] * unturn
    usual = np.nanmedian(cover)
    for along, size in ((places.real, np.ptp(outline.real)), (places.imag, np.ptp(outline.imag))):
        for line in (along < along.min() + size / 2, along > along.max() - size / 2):
            seen = cover[line & np.isfinite(cover)]
            if len(seen) and not usual / _ODD_COVER_RATIO <= np.median(seen) <= usual * _ODD_COVER_RATIO:
                return True
    return False
