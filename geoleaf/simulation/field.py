"""The simulated field: where its plots lie, and which genotype is in each.

Field coordinates are metres from the first plot's corner, `across` the crop rows and `along` them.
"""

from dataclasses import dataclass
from typing import TypeVar

import geopandas as gpd
import numpy as np
import shapely
from affine import Affine
from pyproj import CRS

from geoleaf.core.grid import Grid

ROW_SPACING_M = 0.74
PLOT_WIDTH_M = 1.8
PLOT_LENGTH_M = 3.6
ALLEY_M = 0.9
RANGE_PITCH_M = PLOT_LENGTH_M + ALLEY_M
INSET_M = 0.04
"""Polygons stop this far short of the next plot's."""
HEADLAND_M = 2.2
"""Bare ground that the mosaic shows round the plots."""
CHECKS = ("Resistant check", "Susceptible check")
REPS = 3
PLOTS_PER_BLOCK = 10

Shapes = TypeVar("Shapes", bound=np.ndarray | shapely.Polygon)

_CRS = CRS.from_epsg(32617)
_TO_WORLD = Affine.translation(257_400, 3_486_300) @ Affine.rotation(6.0)


@dataclass(frozen=True)
class SimulatedField:
    """Two-row plots, in `rows` ranges of `columns` each. Plot number n is in row n // columns, from 0."""

    rows: int
    columns: int

    @property
    def n_plots(self) -> int:
        return self.rows * self.columns

    @property
    def size_m(self) -> tuple[float, float]:
        return self.columns * PLOT_WIDTH_M, self.rows * RANGE_PITCH_M - ALLEY_M

    def grid(self, gsd_m: float) -> Grid:
        """A north-up raster that holds the plots and the headland."""
        ground = shapely.box(0, 0, *self.size_m).buffer(HEADLAND_M)
        west, south, east, north = _in_world(ground).bounds
        width, height = (int(np.ceil(side / gsd_m)) for side in (east - west, north - south))
        return Grid(_CRS, Affine(gsd_m, 0, round(west, 2), 0, -gsd_m, round(north, 2)), width, height)

    def plot_at(self, across: np.ndarray, along: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The number of the plot nearest to each point, and whether the point is in its polygon."""
        column = np.clip(np.floor(across / PLOT_WIDTH_M), 0, self.columns - 1)
        row = np.clip(np.floor((along + ALLEY_M / 2) / RANGE_PITCH_M), 0, self.rows - 1)
        inside = np.abs(across - (column + 0.5) * PLOT_WIDTH_M) < PLOT_WIDTH_M / 2 - INSET_M
        inside &= np.abs(along - row * RANGE_PITCH_M - PLOT_LENGTH_M / 2) < PLOT_LENGTH_M / 2
        return (row * self.columns + column).astype(np.intp), inside

    def plots(self, rng: np.random.Generator) -> gpd.GeoDataFrame:
        """The layout, with every genotype once in each replicate, in random order."""
        row, column = np.divmod(np.arange(self.n_plots), self.columns)
        entries = self.n_plots // REPS
        rep, position = np.divmod(np.arange(self.n_plots), entries)
        digits = max(2, len(str(entries)))
        names = [*CHECKS, *(f"Line {number:0{digits}}" for number in range(1, entries - len(CHECKS) + 1))]
        across, along = column * PLOT_WIDTH_M, row * RANGE_PITCH_M
        shapes = shapely.box(across + INSET_M, along, across + PLOT_WIDTH_M - INSET_M, along + PLOT_LENGTH_M)
        columns = {
            "plot_id": ((rep + 1) * 10**digits + position + 1).astype(str),
            "genotype": np.concatenate([rng.permutation(names) for _ in range(REPS)]),
            "rep": rep + 1,
            "block": position // PLOTS_PER_BLOCK + 1,
            "row": row + 1,
            "column": column + 1,
        }
        return gpd.GeoDataFrame(columns, geometry=_in_world(shapes), crs=_CRS)


def field_coordinates(grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    """`across` and `along` of each pixel's centre."""
    a, b, c, d, e, f = (~_TO_WORLD @ grid.transform)[:6]
    x, y = np.arange(grid.width) + 0.5, np.arange(grid.height)[:, None] + 0.5
    return (a * x + (b * y + c)).astype(np.float32), (d * x + (e * y + f)).astype(np.float32)


def _in_world(shapes: Shapes) -> Shapes:
    return shapely.transform(shapes, lambda xy: np.column_stack(_TO_WORLD @ tuple(xy.T)))
