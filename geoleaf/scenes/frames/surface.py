"""The surface that frames are projected onto: a level plane, or a surface model."""

import math
import re
import warnings
from pathlib import Path
from typing import Protocol

import numpy as np
import rasterio
import scipy
from pyproj import CRS
from rasterio.enums import Resampling
from rasterio.errors import NotGeoreferencedWarning, RasterioError

from geoleaf.core import ground
from geoleaf.core.errors import GeoleafError
from geoleaf.core.grid import Grid, Window
from geoleaf.scenes.raster.file import gdal_window
from geoleaf.scenes.raster.georeference import stated_crs

MAX_OFF_NADIR_DEG = 75.0
"""Rays flatter than this are cut short, so that a view of the horizon still has a footprint."""
_MAX_MODEL_SIDE_PX = 3000
_MARCHING_STEPS = 64
_HEIGHT_UNITS_M = {
    "m|met(er|re)s?": 1.0,
    "cm": 0.01,
    "mm": 0.001,
    "ft|f(oo|ee)t": 0.3048,
    "us.*f(oo|ee)?t": 1200 / 3937,
}


class Surface(Protocol):
    def heights_m(self, xy: np.ndarray) -> np.ndarray:
        """The height at each point of the local plane, shaped (n, 2)."""

    def is_known(self, xy: np.ndarray) -> np.ndarray:
        """Which of the points have a height of their own, and not a neighbour's."""

    def meet(self, origin: np.ndarray, rays: np.ndarray) -> np.ndarray:
        """Where rays from a point above the surface first meet it, shaped (n, 3)."""


class Plane:
    """Height zero. Cameras over it have their height above the canopy as z."""

    def heights_m(self, xy: np.ndarray) -> np.ndarray:
        return np.zeros(len(xy))

    def is_known(self, xy: np.ndarray) -> np.ndarray:
        return np.ones(len(xy), bool)

    def meet(self, origin: np.ndarray, rays: np.ndarray) -> np.ndarray:
        return origin + _per_metre_of_descent(rays) * origin[2]


class SurfaceModel:
    """Heights on a grid. Holes, and ground beyond the edge, take the nearest known height."""

    def __init__(self, heights_m: np.ndarray, cells_from_local: np.ndarray) -> None:
        self._known = np.isfinite(heights_m)
        nearest = scipy.ndimage.distance_transform_edt(
            ~self._known, return_distances=False, return_indices=True
        )
        self._heights_m, self._cells_from_local = heights_m[tuple(nearest)], cells_from_local
        self.range_m = float(self._heights_m.min()), float(self._heights_m.max())

    def heights_m(self, xy: np.ndarray) -> np.ndarray:
        return scipy.ndimage.map_coordinates(self._heights_m, self._cells(xy), float, order=1, mode="nearest")

    def is_known(self, xy: np.ndarray) -> np.ndarray:
        return scipy.ndimage.map_coordinates(self._known, self._cells(xy), order=0, mode="grid-constant")

    def meet(self, origin: np.ndarray, rays: np.ndarray) -> np.ndarray:
        steps = _per_metre_of_descent(rays)
        low, high = self.range_m
        above = np.full(len(rays), max(origin[2] - high, 0.0))
        below = np.full(len(rays), max(origin[2] - low, 0.0) + 1e-3)
        for _ in range(3):  # each pass marches through the step in which the last one hit
            descents = np.linspace(above, below, _MARCHING_STEPS)
            points = origin + descents[..., None] * steps
            hit = points[..., 2] <= self.heights_m(points[..., :2].reshape(-1, 2)).reshape(descents.shape)
            hit[-1] = True
            first, each = hit.argmax(axis=0), np.arange(len(rays))
            above, below = descents[np.maximum(first - 1, 0), each], descents[first, each]
        return origin + below[:, None] * steps

    def _cells(self, xy: np.ndarray) -> np.ndarray:
        columns, rows = (xy @ self._cells_from_local[:2] + self._cells_from_local[2]).T
        return np.array([rows, columns]) - 0.5


def on_surface(xy: np.ndarray, surface: Surface) -> np.ndarray:
    return np.column_stack([xy, surface.heights_m(xy)])


def read_surface_model(path: Path, plane: CRS, bounds: tuple[float, float, float, float]) -> SurfaceModel:
    """The part of a DSM within these bounds of the local plane."""
    try:
        with warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
            source = rasterio.open(path)
        with source:
            crs = stated_crs(source, path)
            if crs is None or crs.is_engineering or source.count > 2:
                raise GeoleafError(
                    f"{path} is not a surface model, which has a CRS and one band of heights. "
                    "Give --dsm the DSM that the stitching program exported."
                )
            grid = Grid(crs, source.transform, source.width, source.height)
            window = _window_of(grid, plane, bounds)
            unit_m = metres_per_height_unit(grid.crs, source.units[0])
            heights = _read_heights(source, window) * unit_m
    except RasterioError as error:
        raise GeoleafError(f"{path} could not be read: {error}. Check the path given to --dsm.") from error
    if not np.isfinite(heights).any():
        raise GeoleafError(
            f"{path} has no heights under these frames. Give --dsm this field's surface model."
        )
    # Over one field, a map projection is affine to well within a cell.
    cells = np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * heights.shape[::-1]
    pixels = cells * (window.width / heights.shape[1], window.height / heights.shape[0]) + window[:2]
    local = ground.reproject(grid.to_world(pixels), grid.crs, plane)
    return SurfaceModel(heights, np.linalg.lstsq(np.column_stack([local, np.ones(4)]), cells)[0])


def metres_per_height_unit(crs: CRS, stated: str | None = None) -> float:
    """Heights are in the unit that their band states, else the CRS's vertical one, else its horizontal."""
    for unit, metres in _HEIGHT_UNITS_M.items():
        if re.fullmatch(unit, stated or "", re.IGNORECASE):
            return metres
    axis = crs.axis_info[-1]
    return 1.0 if crs.is_geographic and axis.direction != "up" else float(axis.unit_conversion_factor)


def _window_of(grid: Grid, plane: CRS, bounds: tuple[float, float, float, float]) -> Window:
    x0, y0, x1, y1 = bounds
    corners = ground.reproject(np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1]]), plane, grid.crs)
    if not np.isfinite(corners).all():
        return Window(0, 0, 0, 0)
    pixels = grid.to_pixels(corners)
    return Window.around(*pixels.min(axis=0), *pixels.max(axis=0)).clipped(grid.window)


def _read_heights(source: rasterio.DatasetReader, window: Window) -> np.ndarray:
    if window.is_empty:
        return np.empty((0, 0), np.float32)
    step = math.ceil(max(window.width, window.height) / _MAX_MODEL_SIDE_PX)
    heights = source.read(
        1,
        window=gdal_window(window),
        out_shape=window.shape_at(step),
        resampling=Resampling.average,
        masked=True,
    )
    heights = heights.astype(np.float32).filled(np.nan) * source.scales[0] + source.offsets[0]
    return np.where(heights > -1000, heights, np.nan)  # -9999 and -32767, where nodata is not declared


def _per_metre_of_descent(rays: np.ndarray) -> np.ndarray:
    least = np.hypot(rays[:, 0], rays[:, 1]) / math.tan(math.radians(MAX_OFF_NADIR_DEG))
    descent = np.maximum(-rays[:, 2], np.maximum(least, 1e-12))
    return np.column_stack([rays[:, :2] / descent[:, None], -np.ones(len(rays))])
