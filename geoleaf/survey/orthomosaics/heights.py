"""Each plot's canopy height and volume, from the flight's surface model.

Surface models of different flights lie at different levels, so the ground comes from the same one:
from its low spots that the imagery shows to be bare.
"""

import math
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from affine import Affine

from geoleaf.core import ground
from geoleaf.core.columns import PLOT_ID
from geoleaf.core.concerns import Concern
from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.events import Listener, Notice
from geoleaf.core.grid import Grid
from geoleaf.core.trait_catalogue import HEIGHT, VOLUME
from geoleaf.engine.spans import expand_ranges, spans_of
from geoleaf.scenes.elevation import Elevation
from geoleaf.traits.terrain import LEAST_POINTS, Terrain

BareTest = Callable[[gpd.GeoDataFrame], np.ndarray]
"""Says which of some small squares show bare ground."""

TOP_QUANTILE = 0.95
GROUND_REACH_M = 15.0
_LEAST_COVERAGE = 0.8
_FINEST_M = 0.05
_MOST_PIXELS = 4e6
_BLOCK_M = 48
_MARGIN_M = 3
_SPOT_M = 0.2
_SPOTS_A_SIDE = 10
"""One spot is tried in each square of this many."""
_HOLE_M = 1e5
_LEAST_BARE_SHARE = 0.03
"""Fewer bare spots than this are taken for dark gaps in a closed canopy."""


class Heights:
    """A surface model over some plots, and a model of the bare ground if the user has one."""

    def __init__(self, surface: Path, bare: Path | None, plots: gpd.GeoDataFrame) -> None:
        self._surface = Elevation(surface, "--dsm")
        self._bare = Elevation(bare, "--ground") if bare else None
        self._ids = plots[PLOT_ID]
        in_metres = ground.in_metres(plots.geometry)
        self._plane = in_metres.crs
        self._shapes = in_metres.to_numpy()
        self._centres = shapely.get_coordinates(shapely.centroid(self._shapes))
        for model in filter(None, (self._surface, self._bare)):
            if not plots.geometry.to_crs(model.grid.crs).intersects(model.grid.outline).any():
                raise GeoleafError(
                    f"{model.path} lies under none of the plots. Give {model.option} this field's model, "
                    "and check its CRS."
                )

    def measure(self, is_bare: BareTest, progress: Listener) -> pd.DataFrame:
        """Return `height_m` and `volume_m3` for each plot. What cannot be measured is empty."""
        terrain = self._terrain(is_bare)
        is_near = np.zeros(len(self._shapes), bool)
        if terrain:
            is_near = terrain.distances_m(self._centres) <= GROUND_REACH_M
        if not (self._bare or is_near.any()):
            raise GeoleafError(
                f"No bare ground was found within {GROUND_REACH_M:g} m of the plots, so {self._surface.path} "
                "gives no heights by itself. Add --ground with the surface model of a flight over bare soil."
            )
        values = np.full((len(self._shapes), 2), np.nan)
        for members in self._blocks():
            values[members] = self._measure_block(members, terrain)
        if not self._bare:
            values[~is_near] = np.nan
        self._check(values[:, 0], terrain, progress)
        return pd.DataFrame(values.clip(0).round(4), self._ids, [HEIGHT.column, VOLUME.column])

    def _blocks(self) -> Iterator[np.ndarray]:
        """Yield the positions of plots that lie near enough together to be read at once."""
        yield from pd.DataFrame(self._centres // _BLOCK_M).groupby([0, 1]).indices.values()

    def _grid(self, members: np.ndarray, pixel_m: float, margin_m: float, snap_px: int = 1) -> Grid:
        bounds = shapely.total_bounds(self._shapes[members]) + margin_m * np.array([-1, -1, 1, 1])
        pixel_m = max(pixel_m, math.sqrt(np.prod(bounds[2:] - bounds[:2]) / _MOST_PIXELS))
        west, south = np.floor(bounds[:2] / pixel_m / snap_px).astype(int) * snap_px
        east, north = np.ceil(bounds[2:] / pixel_m / snap_px).astype(int) * snap_px
        transform = Affine(pixel_m, 0, west * pixel_m, 0, -pixel_m, north * pixel_m)
        return Grid(self._plane, transform, int(east - west), int(north - south))

    def _read_m(self, grid: Grid) -> np.ndarray:
        heights = self._surface.read_m(grid)
        return heights - self._bare.read_m(grid) if self._bare else heights

    def _terrain(self, is_bare: BareTest) -> Terrain | None:
        """Fit the ground. With `--ground`, this is how far the two models' levels differ."""
        points = np.unique(np.vstack([self._low_spots(members) for members in self._blocks()]), axis=0)
        if not len(points):
            raise self._no_heights()
        squares = shapely.box(*(points[:, :2] - _SPOT_M / 2).T, *(points[:, :2] + _SPOT_M / 2).T)
        bare = is_bare(gpd.GeoDataFrame(geometry=squares, crs=self._plane))
        return (
            Terrain(points[bare]) if bare.sum() >= max(LEAST_POINTS, _LEAST_BARE_SHARE * len(bare)) else None
        )

    def _low_spots(self, members: np.ndarray) -> np.ndarray:
        """Return the position and level of a low spot in each square of ground, shaped (n, 3)."""
        side = _SPOTS_A_SIDE
        grid = self._grid(members, _SPOT_M, _MARGIN_M, side)
        heights = self._read_m(grid)
        # Ranking a spot with its neighbours keeps it clear of plants, and out of a lone pit.
        around = cv2.blur(np.nan_to_num(heights, nan=_HOLE_M).astype(float), (3, 3))
        squares = _in_squares(heights, side)
        chosen = np.argmin(_in_squares(around, side), axis=1)
        square_rows, square_columns = np.divmod(np.arange(len(squares)), grid.width // side)
        pixels = np.c_[square_columns * side + chosen % side, square_rows * side + chosen // side]
        points = np.c_[grid.to_world(pixels + 0.5), squares[np.arange(len(squares)), chosen]]
        return np.asarray(points[np.isfinite(points[:, 2])].round(4))

    def _measure_block(self, members: np.ndarray, terrain: Terrain | None) -> np.ndarray:
        grid = self._grid(members, max(_FINEST_M, min(self._surface.grid.pixel_size_m) / 4), 0)
        heights = self._read_m(grid) - (self._levels_m(grid, terrain) if terrain else 0)
        spans = spans_of(shapely.transform(self._shapes[members], grid.to_pixels), grid.window)
        span, columns = expand_ranges(spans.x0, spans.x1)
        inside = pd.Series(heights[spans.row[span], columns])
        owner = spans.owner[span]
        groups = inside.groupby(owner)
        table = pd.DataFrame(
            {"top": groups.quantile(TOP_QUANTILE), "mean": inside.clip(0).groupby(owner).mean()}
        )
        table = table[groups.count() >= _LEAST_COVERAGE * groups.size()].reindex(range(len(members)))
        return np.column_stack([table["top"], table["mean"] * shapely.area(self._shapes[members])])

    def _levels_m(self, grid: Grid, terrain: Terrain) -> np.ndarray:
        """Return the ground under each pixel. Beyond its reach, two models differ as they do elsewhere."""
        step = max(1, round(0.5 / grid.transform.a), math.ceil(max(grid.width, grid.height) / 128))
        rows, columns = np.mgrid[-1 : grid.height // step + 2, -1 : grid.width // step + 2]
        nodes = grid.to_world((np.c_[columns.ravel(), rows.ravel()] + 0.5) * step)
        levels = terrain.levels_m(nodes)
        if self._bare:
            levels[terrain.distances_m(nodes) > GROUND_REACH_M] = terrain.usual_level_m
        fine = cv2.resize(levels.reshape(rows.shape), None, fx=step, fy=step)
        return fine[step : step + grid.height, step : step + grid.width]

    def _check(self, tops_m: np.ndarray, terrain: Terrain | None, progress: Listener) -> None:
        if np.isnan(tops_m).all():
            raise self._no_heights()
        if self._bare and terrain and abs(terrain.usual_level_m) >= 0.01:
            progress(
                Notice(f"--ground was moved by about {terrain.usual_level_m:+.2f} m to meet the bare soil.")
            )
        if self._bare and not terrain:
            if (usual_m := np.nanmedian(tops_m)) < 0:
                raise GeoleafError(
                    f"{self._bare.path} lies {-usual_m:.2f} m above the canopy in {self._surface.path}. "
                    "Check that they are not swapped, and stitch both flights on the same control points."
                )
            message = (
                "No bare soil shows, so the level of --ground could not be checked. Heights are all off by "
                "the same amount unless both flights were stitched on the same control points."
            )
            progress(Concern(message, "ground_unchecked"))
        if (missing := np.isnan(tops_m)).any():
            progress(
                Notice(
                    f"{missing.sum():,} plots have no height, since the surface model has holes there or no "
                    f"bare ground shows within {GROUND_REACH_M:g} m: {listing(self._ids[missing])}. "
                    "For the latter, add --ground."
                )
            )

    def _no_heights(self) -> GeoleafError:
        paths = " or ".join(str(model.path) for model in (self._surface, self._bare) if model)
        return GeoleafError(f"{paths} has no heights under the plots. Give this field's surface model.")


def _in_squares(plane: np.ndarray, side: int) -> np.ndarray:
    """Return a row for each square of a plane, with the square's pixels in it."""
    return plane.reshape(len(plane) // side, side, -1, side).swapaxes(1, 2).reshape(-1, side * side)
