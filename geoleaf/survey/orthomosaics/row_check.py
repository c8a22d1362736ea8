"""A quick look at a few plots, to see whether a layout clearly misses the crop rows."""

import contextlib
import dataclasses
import math
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import geopandas as gpd
import numpy as np
import shapely
from affine import Affine

from geoleaf.core import ground
from geoleaf.core.grid import Grid
from geoleaf.core.scene import Pixels
from geoleaf.plots.cells import cells_of
from geoleaf.plots.row_misses import clearly_misses, cuts_crop
from geoleaf.scenes.orthomosaic import Orthomosaic
from geoleaf.survey.field_view import crop_in, grid_around, view_while_reading

_FEWEST_PLOTS, _MOST_PLOTS, _MOST_TRIES = 4, 16, 48
_NEIGHBOURS = 80
_PIXELS_ACROSS, _MOST_PIXELS_ALONG = 24, 192
_ENOUGH_PLOTS = 8
"""So many are looked at whatever they cost, or a fine or a striped raster would go unchecked."""
_MOST_PIXELS_READ = 60e6
_STRIP_COST = 0.5
"""Of a pixel that is only decoded, because a striped file is read in whole rows."""


class _Patch(NamedTuple):
    """Two cells by two, centred on a plot, with the plot's longer side down it."""

    grid: Grid
    filled: np.ndarray
    pixels_read: float


def start_row_check(orthos: Sequence[Orthomosaic], plots: gpd.GeoDataFrame | None) -> Future[bool]:
    """Find whether plot edges run through the crop, with bare furrows or alleys beside them.

    The imagery is read at once, and judged in another thread. A layout that is a whole row or plot off still
    sits on rows: only `align` can find that.
    """
    can_tell = plots is not None and plots.crs is not None and len(plots) >= _FEWEST_PLOTS
    pool = ThreadPoolExecutor(1)
    answer = pool.submit(_misses_rows, _seen_patches(orthos, plots) if can_tell else [])
    pool.shutdown(wait=False)
    return answer


def _seen_patches(orthos: Sequence[Orthomosaic], plots: gpd.GeoDataFrame) -> list[tuple[Pixels, _Patch]]:
    """Read enough patches, and more while the budget lasts, and give those whose plot has imagery."""
    budget = _MOST_PIXELS_READ
    seen: list[tuple[Pixels, _Patch]] = []
    with contextlib.ExitStack() as reads:
        for ortho, patch in _patches(orthos, plots):
            if len(seen) >= _ENOUGH_PLOTS and patch.pixels_read > budget:
                continue
            budget -= patch.pixels_read
            reads.enter_context(ortho.reading())
            pixels = view_while_reading(ortho, patch.grid)
            if pixels.valid[patch.grid.height // 2, patch.grid.width // 2]:
                seen.append((pixels, patch))
            if len(seen) >= (_MOST_PLOTS if budget > 0 else _ENOUGH_PLOTS):
                break
    return seen


def _misses_rows(seen: list[tuple[Pixels, _Patch]]) -> bool:
    verdicts = [_cuts_crop(*each) for each in seen]
    return any(clearly_misses(list(of_axis)) for of_axis in zip(*verdicts, strict=True))


def _cuts_crop(pixels: Pixels, patch: _Patch) -> list[bool | None]:
    """Say whether the plot's edges cut the crop, across each of the patch's axes."""
    crop = np.where(pixels.valid, crop_in(pixels), np.nan)
    verdicts = []
    for axis, across in enumerate((crop, crop.T)):
        middle = len(across) // 2
        half = max(1, round(0.2 * len(across) * patch.filled[1 - axis]))
        verdicts.append(cuts_crop(across[middle - half : middle + half + 1], patch.filled[axis]))
    return verdicts


def _patches(orthos: Sequence[Orthomosaic], plots: gpd.GeoDataFrame) -> Iterator[tuple[Orthomosaic, _Patch]]:
    """Round plots within the rasters, in an order that is random but the same each time."""
    bounds = shapely.bounds(plots.geometry.to_numpy())
    centres = (bounds[:, :2] + bounds[:, 2:]) / 2
    order = np.random.default_rng(0).permutation(len(centres))[:20_000]
    within = [
        _are_within(ortho.grid, ground.reproject(centres[order], plots.crs, ortho.grid.crs))
        for ortho in orthos
    ]
    for place, raster in np.argwhere(np.transpose(within))[:_MOST_TRIES]:
        ortho, plot = orthos[raster], order[place]
        # Measured in plots, so that the neighbours across an alley are as near as those across a furrow.
        distances = (np.abs(centres - centres[plot]) / (bounds[plot, 2:] - bounds[plot, :2])).max(axis=1)
        near = np.argpartition(distances, min(_NEIGHBOURS, len(plots) - 1))[: _NEIGHBOURS + 1]
        if patch := _patch(ortho, ortho.to_pixels(plots.iloc[[plot, *near[near != plot]]])):
            yield ortho, patch


def _are_within(grid: Grid, xy: np.ndarray) -> np.ndarray:
    pixels = grid.to_pixels(np.nan_to_num(xy, posinf=1e30, neginf=1e30))
    return np.asarray(((pixels >= 0) & (pixels < grid.window[2:])).all(axis=1))


def _patch(ortho: Orthomosaic, shapes: np.ndarray) -> _Patch | None:
    """Of the first of these neighbouring plots, which are in the raster's pixels. None if it is too small."""
    native_m = np.array(ortho.pixel_size_m)
    in_metres = shapely.transform(shapes, lambda xy: xy * native_m)
    # Turned so that the first plot is square to the axes, all the plots agree on which side is which.
    side = np.diff(shapely.get_coordinates(shapely.oriented_envelope(in_metres[0]))[:2], axis=0)[0]
    turn = Affine.rotation(math.degrees(math.atan2(side[1], side[0])))
    cells = cells_of(shapely.transform(in_metres, lambda xy: xy @ np.reshape(turn[:9], (3, 3))[:2, :2]))
    sizes_m = 2 * np.linalg.norm(cells.halves[0], axis=1)
    if sizes_m.min() < 6 * native_m.max():
        return None
    axes = np.argsort(sizes_m, kind="stable")
    pixel_m = max(sizes_m.min() / _PIXELS_ACROSS, sizes_m.max() / _MOST_PIXELS_ALONG)
    size_m = (4 * np.maximum(np.round(sizes_m[axes] / pixel_m / 2), 1) + 0.9) * pixel_m
    grid = grid_around(ortho.grid.crs, cells.centres[0], size_m, axes[0] * math.pi / 2, pixel_m)
    on_raster = dataclasses.replace(grid, transform=Affine.scale(*1 / native_m) @ turn @ grid.transform)
    width, height = np.ptp(np.reshape(on_raster.outline.bounds, (2, 2)), axis=0)
    grid = dataclasses.replace(grid, transform=ortho.grid.transform @ on_raster.transform)
    if ortho.blocks.sweep_px is None:  # striped
        width = max(width, _STRIP_COST * ortho.grid.width)
    return _Patch(grid, cells.filled[0, axes], width * height)
