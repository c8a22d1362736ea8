"""A georeferenced raster as a scene."""

import contextlib
import functools
import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import geopandas as gpd
import numpy as np
import shapely
from pyproj import CRS
from rasterio.enums import Resampling
from rasterio.env import set_gdal_config
from rasterio.io import DatasetReader

from geoleaf.core import ground
from geoleaf.core.errors import GeoleafError
from geoleaf.core.grid import Grid, Window
from geoleaf.core.scene import Kind, Pixels
from geoleaf.scenes.dates import capture_date
from geoleaf.scenes.raster.bands import colour_bands
from geoleaf.scenes.raster.blocks import BlockCache
from geoleaf.scenes.raster.collar import Collar, find_collars
from geoleaf.scenes.raster.encoding import Encoding, settle_encoding
from geoleaf.scenes.raster.file import GDAL_CACHE_BYTES, RasterFile, stored_block
from geoleaf.scenes.raster.reduction import reduced

SIMULATED_TAG = "GEOLEAF_SIMULATED"
_UNCACHED_BELOW_PX = 300 * 300
"""A probe or a close-up is cheaper to read alone than with the whole blocks round it."""
_LOSSY = ("jpeg", "webp", "jxl", "jp2")


class Orthomosaic:
    """Reads as 8-bit sRGB with a mask, however the file stores its colours and its missing pixels."""

    kind: Kind = "orthomosaic"

    def __init__(
        self, path: Path, bands: str | Sequence[int] | Encoding | None, near: gpd.GeoDataFrame | None = None
    ) -> None:
        self.path, self._file = path, RasterFile(path)
        self.files = self._file.files
        with self._file.in_use(), self._file.borrow() as dataset:
            self.grid = _grid_of(dataset, path)
            self.window, self.pixel_size_m = self.grid.window, self.grid.pixel_size_m
            self.band_count, self.dtype = int(dataset.count), str(dataset.dtypes[0])
            self.date = capture_date(dataset.tags() | dataset.tags(ns="IMAGERY"), path)
            self.simulated = SIMULATED_TAG in dataset.tags()
            storage = dataset.driver + dataset.tags(ns="IMAGE_STRUCTURE").get("COMPRESSION", "")
            self._lossy = any(word in storage.lower() for word in _LOSSY)
            if not isinstance(bands, Encoding):
                bands = settle_encoding(
                    dataset, path, colour_bands(dataset, path, bands), self._centres(near)
                )
            self.encoding, self._has_overviews = bands, bool(dataset.overviews(bands.bands[0]))
            self._stored_block = stored_block(dataset)
            self.blocks = BlockCache(self._read_declared, self.window, self._stored_block)

    def __reduce__(self) -> tuple[object, ...]:
        return _reopen, (self.path.absolute(), self.encoding)

    @contextlib.contextmanager
    def reading(self) -> Iterator[None]:
        """Bound the memory that reads take, and give it back afterwards."""
        try:
            with self._file.in_use():
                yield
        finally:
            self.blocks.clear()

    @functools.cached_property
    def collars(self) -> list[Collar]:
        return find_collars(self._read_declared, self.window, self._stored_block[1], lossy=self._lossy)

    def to_pixels(self, plots: gpd.GeoDataFrame) -> np.ndarray:
        def project(xy: np.ndarray) -> np.ndarray:
            with np.errstate(invalid="ignore"):
                pixels = self.grid.to_pixels(ground.reproject(xy, plots.crs, self.grid.crs))
            return np.nan_to_num(pixels, nan=-1e12, posinf=-1e12, neginf=-1e12)  # outside this CRS's world

        return shapely.transform(plots.geometry.to_numpy(), project)

    def read(self, window: Window) -> Pixels:
        tiny = window.width * window.height < _UNCACHED_BELOW_PX
        pixels = self._read_declared(window) if tiny else self.blocks.read(window)
        for collar in self.collars:
            pixels = without(pixels, collar.mask(window, pixels))
        return pixels

    def preview(self, window: Window, step: float) -> Pixels:
        """A window reduced `step` times, for looking at and never for measuring: it may use overviews."""
        shape = (math.ceil(window.height / step), math.ceil(window.width / step))
        if self._has_overviews or step < 1:
            with self._file.borrow() as dataset:
                pixels = self.encoding.read(dataset, window, out_shape=shape, resampling=Resampling.average)
        else:
            pixels = reduced(self._read_declared, window, shape, striped=self.blocks.sweep_px is None)
        for collar in self.collars:
            broad = cv2.morphologyEx(
                collar.has_colour(pixels).view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3))
            )
            pixels = without(pixels, broad > 0)
        return pixels

    def _read_declared(self, window: Window) -> Pixels:
        # Always at full resolution: a reduced read would take overviews, however their maker resampled them.
        with self._file.borrow() as dataset:
            return self.encoding.read(dataset, window)

    def _centres(self, plots: gpd.GeoDataFrame | None) -> np.ndarray:
        if plots is None or plots.crs is None:
            return np.empty((0, 2))
        centres = shapely.get_coordinates(shapely.centroid(self.to_pixels(plots[:: len(plots) // 1000 + 1])))
        return centres[((centres >= 0) & (centres < self.window[2:])).all(axis=1)]


def open_orthomosaic(
    path: str | Path, bands: str | Sequence[int] | None = None, near: gpd.GeoDataFrame | None = None
) -> Orthomosaic:
    """Open a raster. Plots given as `near` say where to find imagery in a mostly empty one."""
    return Orthomosaic(Path(path), bands, near)


def _reopen(path: Path, encoding: Encoding) -> Orthomosaic:
    """The same raster in a cluster's worker, which reads it for as long as it lives."""
    set_gdal_config("GDAL_CACHEMAX", GDAL_CACHE_BYTES)
    return Orthomosaic(path, encoding)


def without(pixels: Pixels, missing: np.ndarray) -> Pixels:
    """The same pixels, with more of them missing."""
    if not missing.any():
        return pixels
    valid = pixels.valid & ~missing
    return Pixels(pixels.rgb * valid[..., None], valid)


def _grid_of(dataset: DatasetReader, path: Path) -> Grid:
    crs = CRS.from_user_input(dataset.crs).to_2d() if dataset.crs else None
    if crs is None or not (crs.is_projected or crs.is_geographic):
        raise GeoleafError(
            f"{path} has no CRS, so its place and scale on the ground are unknown. Export it again as a "
            "GeoTIFF with its CRS, or assign the right one in QGIS (Raster > Projections)."
        )
    if dataset.transform.is_identity or dataset.transform.is_degenerate:
        raise GeoleafError(f"{path} has a CRS but no position. Export it again as a georeferenced GeoTIFF.")
    grid = Grid(crs, dataset.transform, dataset.width, dataset.height)
    if not all(0 < size < math.inf for size in grid.pixel_size_m):
        raise GeoleafError(
            f"{path} has coordinates that cannot be in its CRS, {crs.name}. Assign the right CRS."
        )
    return grid
