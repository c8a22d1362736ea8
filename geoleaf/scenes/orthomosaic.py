"""A georeferenced raster as a scene."""

import contextlib
import functools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import cv2
import geopandas as gpd
import numpy as np
import shapely
from rasterio.enums import Resampling
from rasterio.env import set_gdal_config

from geoleaf.core import ground
from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.events import Listener, Notice, ignore
from geoleaf.core.grid import Window
from geoleaf.core.scene import COLOURS, Bands, Kind, Pixels, window_holding
from geoleaf.scenes.dates import capture_date
from geoleaf.scenes.discovery import RASTER_SUFFIXES, find_images
from geoleaf.scenes.raster.band_files import group_band_files
from geoleaf.scenes.raster.bands import name_bands
from geoleaf.scenes.raster.blocks import BlockCache, sweep_for
from geoleaf.scenes.raster.collar import Collar, find_collars
from geoleaf.scenes.raster.encoding import Encoding, settle_encoding
from geoleaf.scenes.raster.file import GDAL_CACHE_BYTES, RasterFile, Stack, stored_block
from geoleaf.scenes.raster.georeference import grid_of
from geoleaf.scenes.raster.reduction import reduced
from geoleaf.scenes.raster.thumbnail import Thumbnail

SIMULATED_TAG = "GEOLEAF_SIMULATED"
_UNCACHED_BELOW_PX = 300 * 300
"""A probe or a close-up is cheaper to read alone than with the whole blocks round it."""
_PICTURE_BYTES = 4
"""Of one pixel: three colours and the mask."""
_LOSSY = ("jpeg", "webp", "jxl", "jp2")

BandChoice = str | Sequence[int | str] | None
"""`--bands`: the red, green and blue band numbers, or every band's name."""


class Orthomosaic:
    """Reads as 8-bit sRGB with a mask, however the file stores its colours and its missing pixels."""

    kind: Kind = "orthomosaic"

    def __init__(
        self, source: Path | Stack, bands: BandChoice | Encoding, near: gpd.GeoDataFrame | None = None
    ) -> None:
        self._source = source
        self._file = RasterFile(source)
        self.path = path = self._file.path
        self.files = self._file.files
        self.band_files = [file for file in self.files if file.is_file()] if isinstance(source, Stack) else []
        with self._file.in_use(), self._file.borrow() as dataset:
            self.grid = grid_of(dataset, path)
            self.window = self.grid.window
            self.pixel_size_m = self.grid.pixel_size_m
            self.band_count = int(dataset.count)
            self.dtype = str(dataset.dtypes[0])
            self.date = capture_date(dataset.tags() | dataset.tags(ns="IMAGERY"), path)
            self.simulated = SIMULATED_TAG in dataset.tags()
            storage = dataset.driver + dataset.tags(ns="IMAGE_STRUCTURE").get("COMPRESSION", "")
            self._lossy = any(word in storage.lower() for word in _LOSSY)
            if not isinstance(bands, Encoding):
                bands = settle_encoding(dataset, path, name_bands(dataset, path, bands), self._centres(near))
            self.encoding = bands
            self.has_overviews = bool(dataset.overviews(bands.bands[0]))
            self._stored_block = stored_block(dataset)
        self._thumbnail: Thumbnail | None = None
        self._stores_just_colours = self.dtype == "uint8" and set(bands.names) == set(COLOURS)
        value_bytes = 4 * len(bands.names)
        sweep_px = sweep_for(_PICTURE_BYTES + (0 if self._stores_just_colours else value_bytes))
        self.blocks = BlockCache(self._read_block, self.window, self._stored_block, _PICTURE_BYTES, sweep_px)
        self._value_blocks = BlockCache(
            self._read_values, self.window, self._stored_block, value_bytes, sweep_px
        )

    def __reduce__(self) -> tuple[object, ...]:
        source = self._source
        return _reopen, (source.absolute() if isinstance(source, Path) else source, self.encoding)

    @contextlib.contextmanager
    def reading(self) -> Iterator[None]:
        """Bound the memory that reads take, and give it back afterwards."""
        try:
            with self._file.in_use():
                yield
        finally:
            self.blocks.clear()
            self._value_blocks.clear()

    @contextlib.contextmanager
    def preparing_previews(self, step: int) -> Iterator[None]:
        """Reduce whatever is read in the block, so that previews need not decode it again.

        That holds for previews at this step whose sides are multiples of it, and for much coarser ones.
        """
        if step > 1 and not self.has_overviews:
            self._thumbnail = Thumbnail(self.blocks, self._read_declared, step)
        try:
            yield
        finally:
            self._thumbnail = None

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
        pixels = self._read_declared(window) if _is_tiny(window) else Pixels(*self.blocks.read(window))
        for collar in self.collars:
            pixels = without(pixels, collar.mask(window, pixels))
        return pixels

    def bands_at(self, columns: np.ndarray, rows: np.ndarray) -> Bands:
        window = window_holding(columns, rows)
        return self.bands_in(window, self.read(window), columns, rows)

    def bands_in(self, window: Window, pixels: Pixels, columns: np.ndarray, rows: np.ndarray) -> Bands:
        """Return the values at some pixels of a window, where a read of its colours found valid ones."""
        columns = columns - window.x0
        rows = rows - window.y0
        if self._stores_just_colours:
            return pixels.bands_at(columns, rows)
        planes = self._read_values(window) if _is_tiny(window) else self._value_blocks.read(window)
        is_valid = pixels.valid[rows, columns]
        values = (np.where(is_valid, plane[rows, columns], np.float32(np.nan)) for plane in planes)
        return dict(zip(self.encoding.names, values, strict=True))

    def preview(self, window: Window, step: float) -> Pixels:
        """A window reduced `step` times, for looking at and never for measuring: it may use overviews."""
        shape = window.shape_at(step)
        if self.has_overviews or step < 1:
            with self._file.borrow() as dataset:
                pixels = self.encoding.read(dataset, window, out_shape=shape, resampling=Resampling.average)
        elif self._thumbnail and (prepared := self._thumbnail.preview(window, shape)):
            pixels = prepared
        else:
            pixels = reduced(self._read_declared, window, shape, striped=self.blocks.sweep_px is None)
        for collar in self.collars:
            broad = cv2.morphologyEx(
                collar.has_colour(pixels).view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3))
            )
            pixels = without(pixels, broad > 0)
        return pixels

    def _read_block(self, block: Window) -> Pixels:
        pixels = self._read_declared(block)
        if thumbnail := self._thumbnail:
            thumbnail.add(block, pixels)
        return pixels

    def _read_declared(self, window: Window) -> Pixels:
        # Always at full resolution: a reduced read would take overviews, however their maker resampled them.
        with self._file.borrow() as dataset:
            return self.encoding.read(dataset, window)

    def _read_values(self, window: Window) -> tuple[np.ndarray, ...]:
        with self._file.borrow() as dataset:
            return self.encoding.read_values(dataset, window)

    def _centres(self, plots: gpd.GeoDataFrame | None) -> np.ndarray:
        if plots is None or plots.crs is None:
            return np.empty((0, 2))
        centres = shapely.get_coordinates(shapely.centroid(self.to_pixels(plots[:: len(plots) // 1000 + 1])))
        return centres[((centres >= 0) & (centres < self.window[2:])).all(axis=1)]


def open_orthomosaic(
    path: str | Path, bands: BandChoice = None, near: gpd.GeoDataFrame | None = None
) -> Orthomosaic:
    """Open a raster, or a folder with a file for each band of one.

    Plots given as `near` say where to find imagery in a mostly empty raster.
    """
    if not Path(path).is_dir():
        return Orthomosaic(Path(path), bands, near)
    rasters = {
        name: file for name, file in find_images(path).items() if file.suffix.lower() in RASTER_SUFFIXES
    }
    orthos = open_orthomosaics(rasters, bands, near)
    if len(orthos) != 1:
        raise GeoleafError(f"{path} holds {len(orthos)} orthomosaics. Give one, or a folder of its bands.")
    return orthos.popitem()[1]


def open_orthomosaics(
    rasters: Mapping[str, Path], bands: BandChoice, near: gpd.GeoDataFrame | None, progress: Listener = ignore
) -> dict[str, Orthomosaic]:
    """Open a survey's rasters by name. Files that each hold one band of an image become one orthomosaic."""
    n_named = len(bands.split(",") if isinstance(bands, str) else bands or ())
    sources, left_out = group_band_files(rasters, n_named)
    if left_out:
        progress(Notice(f"Left out, as one band that belongs to no image: {listing(left_out)}."))
    return {name: Orthomosaic(source, bands, near) for name, source in sources.items()}


def _reopen(source: Path | Stack, encoding: Encoding) -> Orthomosaic:
    """The same raster in a cluster's worker, which reads it for as long as it lives."""
    set_gdal_config("GDAL_CACHEMAX", GDAL_CACHE_BYTES)
    return Orthomosaic(source, encoding)


def _is_tiny(window: Window) -> bool:
    return window.width * window.height < _UNCACHED_BELOW_PX


def without(pixels: Pixels, missing: np.ndarray) -> Pixels:
    """The same pixels, with more of them missing."""
    if not missing.any():
        return pixels
    valid = pixels.valid & ~missing
    return Pixels(pixels.rgb * valid[..., None], valid)
