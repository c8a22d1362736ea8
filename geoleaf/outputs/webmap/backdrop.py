"""Orthomosaics and their class rasters, redrawn as Web Mercator tiles near the plots."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import cv2
import geopandas as gpd
import numpy as np
import pandas as pd
import rasterio
from affine import Affine
from pyproj import CRS

from geoleaf.core import ground
from geoleaf.core.card import NOT_MEASURED
from geoleaf.core.grid import Grid, Window
from geoleaf.core.threads import default_workers, in_threads
from geoleaf.outputs.webmap.pictures import (
    MERCATOR,
    TILE_PX,
    MapTile,
    Pyramid,
    encode_classes,
    encode_imagery,
)
from geoleaf.outputs.webmap.previews import Previewable, read_previews

MAX_TILES = 48
"""At the finest level: 12.6 megapixels."""
_MARGIN_M = 3.0
_QUALITY = 68
_MOST_THREADS = 4


@dataclass
class _Canvas:
    """One tile's pixels. Colours are multiplied by alpha, so that averaging never darkens an edge."""

    rgba: np.ndarray = field(default_factory=lambda: np.zeros((TILE_PX, TILE_PX, 4), np.uint8))
    classes: np.ndarray = field(default_factory=lambda: np.full((TILE_PX, TILE_PX), NOT_MEASURED, np.uint8))


class _Source(NamedTuple):
    """The part of a raster that a tile shows, and where the tile's pixels fall once that is reduced."""

    window: Window
    step: int
    from_tile: Affine


class Backdrop:
    """Collects orthomosaics, the earlier on top, at the finest scale that fits `MAX_TILES`."""

    def __init__(self, plots: gpd.GeoSeries, first: Grid) -> None:
        boxes = _surroundings(plots)
        self._west, self._north = float(boxes[:, 0].min()), float(boxes[:, 3].max())
        offsets = np.abs(boxes[:, [0, 3, 2, 1]] - [self._west, self._north] * 2)
        self._pixel_m, self._tiles = _finest_cover(offsets, min(_mercator_pixel_m(first)))
        self._canvases: dict[MapTile, _Canvas] = {}
        self._threads = min(_MOST_THREADS, default_workers())

    def step_for(self, grid: Grid) -> int:
        """Say how many times a raster is reduced as it is read."""
        return max(1, min(int(self._pixel_m / max(_mercator_pixel_m(grid)) + 0.01), grid.width, grid.height))

    def add(self, ortho: Previewable, class_raster: Path | None, *, striped: bool) -> None:
        if sources := list(self._sources(ortho.grid).items()):
            windows, step = [source.window for _, source in sources], sources[0][1].step
            for number, rgba in read_previews(ortho, windows, step, striped=striped, threads=self._threads):
                tile, source = sources[number]
                _paint_imagery(self._canvases.setdefault(tile, _Canvas()), rgba, source)
        if class_raster is not None:
            with rasterio.open(class_raster) as raster:
                grid = Grid(CRS.from_user_input(raster.crs), raster.transform, raster.width, raster.height)
                for tile, source in self._sources(grid).items():
                    _paint_classes(self._canvases.setdefault(tile, _Canvas()), raster, source)

    def finish(self, colours: Sequence[str]) -> tuple[Pyramid, dict[str, bytes]]:
        """Encode every level, up to the one that has a single tile."""
        level = {tile: canvas for tile, canvas in self._canvases.items() if canvas.rgba.any()}
        self._canvases = {}
        tiles: list[MapTile] = []
        files: dict[str, bytes] = {}
        while level:
            tiles += list(level)
            for encoded in in_threads(lambda item: _encode(*item, colours), level.items(), self._threads):
                files |= encoded
            level = _halved(level) if len(level) > 1 else {}
        return Pyramid(west=self._west, north=self._north, pixel_m=self._pixel_m, tiles=tiles), files

    def _sources(self, grid: Grid) -> dict[MapTile, _Source]:
        """Over one tile, any projection is affine to far less than a pixel."""
        to_map = ground.transformer(grid.crs, MERCATOR)
        corners = np.array([[0, 0], [1, 0], [0, 1], [1, 1]], float)
        design = np.column_stack([corners * TILE_PX, np.ones(4)])
        step = self.step_for(grid)
        sources = {}
        for tile in self._tiles:
            across, down = (corners + tile[1:]).T * TILE_PX * self._pixel_m
            world = np.column_stack(
                to_map.transform(self._west + across, self._north - down, direction="INVERSE")
            )
            if np.isfinite(world).all():
                pixels = grid.to_pixels(world)
                fit = Affine(*np.linalg.lstsq(design, pixels)[0].T.ravel())
                if source := _source(fit, pixels, grid, step):
                    sources[tile] = source
        return sources


def _surroundings(plots: gpd.GeoSeries) -> np.ndarray:
    """A box round each plot with some of its setting, in Web Mercator: west, south, east, north."""
    bounds = plots.bounds.dropna().to_numpy()
    low, high = (ground.reproject(corner, plots.crs, MERCATOR) for corner in np.hsplit(bounds, 2))
    centre, reach = (low + high) / 2, np.linalg.norm(high - low, axis=1, keepdims=True) / 2 + _MARGIN_M
    return np.hstack([centre - reach, centre + reach])


def _mercator_pixel_m(grid: Grid) -> list[float]:
    """A pixel's two sides."""
    centre = np.array([grid.width, grid.height]) / 2
    steps = ground.reproject(grid.to_world(centre + np.array([[0, 0], [1, 0], [0, 1]])), grid.crs, MERCATOR)
    return np.linalg.norm(steps[1:] - steps[0], axis=1).tolist()


def _finest_cover(offsets_m: np.ndarray, native_m: float) -> tuple[float, list[MapTile]]:
    """The smallest pixel, no smaller than the imagery's own, at which few enough tiles hold every box."""
    if tiles := _cover(offsets_m, native_m):
        return native_m, tiles
    too_fine, fits = native_m, float(offsets_m.max()) / TILE_PX
    while fits > too_fine * 1.05:
        middle = math.sqrt(too_fine * fits)
        too_fine, fits = (too_fine, middle) if _cover(offsets_m, middle) else (middle, fits)
    return fits, _cover(offsets_m, fits)


def _cover(offsets_m: np.ndarray, pixel_m: float) -> list[MapTile]:
    """The tiles that the boxes touch, or none if there are too many."""
    spans = pd.DataFrame((offsets_m / (pixel_m * TILE_PX)).astype(np.int64)).drop_duplicates()
    tiles: set[MapTile] = set()
    for x0, y0, x1, y1 in spans.itertuples(index=False):
        if (x1 - x0 + 1) * (y1 - y0 + 1) > MAX_TILES:
            return []
        tiles.update(MapTile(0, x, y) for x in range(x0, x1 + 1) for y in range(y0, y1 + 1))
        if len(tiles) > MAX_TILES:
            return []
    return sorted(tiles)


def _source(to_pixels: Affine, corners: np.ndarray, grid: Grid, step: int) -> _Source | None:
    whole_steps = Window(0, 0, grid.width - grid.width % step, grid.height - grid.height % step)
    window = Window.around(*corners.min(0), *corners.max(0)).grown(step).snapped(step).clipped(whole_steps)
    if window.is_empty:
        return None
    return _Source(
        window, step, Affine.scale(1 / step) @ Affine.translation(-window.x0, -window.y0) @ to_pixels
    )


def _warp(picture: np.ndarray, source: _Source, interpolation: int, outside: int) -> np.ndarray:
    # OpenCV puts pixel centres on whole numbers, and a Grid puts them on halves.
    centred = Affine.translation(-0.5, -0.5) @ source.from_tile @ Affine.translation(0.5, 0.5)
    matrix, flags = np.reshape(centred[:6], (2, 3)), interpolation | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(picture, matrix, (TILE_PX, TILE_PX), flags=flags, borderValue=(outside,) * 4)


def _paint_imagery(canvas: _Canvas, rgba: np.ndarray, source: _Source) -> None:
    new, uncovered = _warp(rgba, source, cv2.INTER_LINEAR, 0), 255 - canvas.rgba[..., 3:]
    # Adding what is missing, rather than blending, closes the seam between adjoining rasters.
    overflows = new[..., 3] > uncovered[..., 0]
    new[overflows] = new[overflows] * (uncovered[overflows] / new[overflows][:, 3:])
    canvas.rgba = cv2.add(canvas.rgba, new)


def _paint_classes(canvas: _Canvas, raster: rasterio.DatasetReader, source: _Source) -> None:
    window, step, _ = source
    part = ((window.y0, window.y1), (window.x0, window.x1))
    classes = raster.read(1, window=part, out_shape=(window.height // step, window.width // step))
    new = _warp(classes, source, cv2.INTER_NEAREST, NOT_MEASURED)
    np.copyto(canvas.classes, new, where=canvas.classes == NOT_MEASURED)


def _halved(level: dict[MapTile, _Canvas]) -> dict[MapTile, _Canvas]:
    half = TILE_PX // 2
    parents: dict[MapTile, _Canvas] = {}
    for tile, canvas in level.items():
        parent = parents.setdefault(MapTile(tile.level + 1, tile.column // 2, tile.row // 2), _Canvas())
        x, y = tile.column % 2 * half, tile.row % 2 * half
        quarter = np.s_[y : y + half, x : x + half]
        parent.rgba[quarter] = cv2.resize(canvas.rgba, (half, half), interpolation=cv2.INTER_AREA)
        parent.classes[quarter] = canvas.classes[::2, ::2]
    return parents


def _encode(tile: MapTile, canvas: _Canvas, colours: Sequence[str]) -> dict[str, bytes]:
    rgba = cv2.cvtColor(canvas.rgba, cv2.COLOR_mRGBA2RGBA)
    rgba[..., 3] = (rgba[..., 3] >= 128) * np.uint8(255)
    files = {tile.imagery: encode_imagery(rgba, _QUALITY)}
    if (canvas.classes != NOT_MEASURED).any():
        files[tile.classes] = encode_classes(canvas.classes, colours)
    return files
