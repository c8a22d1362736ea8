"""A large simulated trial for benchmarks: one simulated block of six plots, repeated."""

import math
from pathlib import Path
from typing import NamedTuple

import geopandas as gpd
import pandas as pd
import rasterio
import rasterio.windows
from affine import Affine

from geoleaf.simulation import simulate_trial

_MARGIN_M = 0.45
"""Round each block of plots, which leaves about 55% of the raster inside them."""
_SIMULATED_GSD_M = 0.002


class LargeTrial(NamedTuple):
    ortho: Path
    plots: Path
    megapixels: float
    plot_megapixels: float


def large_trial(
    folder: Path, megapixels: float, gsd_m: float = 0.001, *, striped: bool = False, shrink: float = 1
) -> LargeTrial:
    """A deflate GeoTIFF of about this size, with no overviews. It is made once, and kept in `folder`.

    A plot has 1.5 megapixels, divided by the square of `shrink`.
    """
    shrunk = f"_shrunk_{shrink:g}" * (shrink != 1)
    name = f"trial_{megapixels:g}_{gsd_m:g}{'_striped' * striped}{shrunk}"
    ortho, plots = folder / f"{name}.tif", folder / f"{name}.gpkg"
    if not plots.exists():
        block = folder / f"block{shrunk}"
        if not block.exists():
            simulate_trial(block, days=(28,), rows=2, columns=3, gsd_m=_SIMULATED_GSD_M * shrink)
        _make(block, ortho, plots, megapixels, gsd_m, striped)
    with rasterio.open(ortho) as raster:
        in_plots = gpd.read_file(plots).area.sum() / gsd_m**2
        return LargeTrial(ortho, plots, raster.width * raster.height / 1e6, in_plots / 1e6)


def _make(scratch: Path, ortho: Path, plots: Path, megapixels: float, gsd_m: float, striped: bool) -> None:
    six = gpd.read_file(scratch / "plots.gpkg")
    with rasterio.open(next(scratch.glob("*.tif"))) as source:
        window = source.window(*six.buffer(_MARGIN_M).total_bounds).round_offsets().round_lengths()
        block, corner, crs = (
            source.read([1, 2, 3], window=window),
            source.window_transform(window),
            source.crs,
        )
    _, height, width = block.shape
    count = megapixels * 1e6 / (width * height)
    across = math.ceil(math.sqrt(count) - 0.1)
    down = math.ceil(count / across - 0.1)
    places = [(column * width, row * height) for row in range(down) for column in range(across)]
    transform = corner @ Affine.scale(gsd_m / math.hypot(corner.a, corner.d))
    size = (places[-1][0] + width, places[-1][1] + height)
    options = {"tiled": not striped, "compress": "deflate", "predictor": 2, "zlevel": 1, "bigtiff": "yes"}
    with (
        rasterio.Env(GDAL_CACHEMAX=2**30),
        rasterio.open(
            ortho, "w", "GTiff", *size, 3, crs, transform, "uint8", num_threads="all_cpus", **options
        ) as out,
    ):
        out.update_tags(GEOLEAF_SIMULATED=1)
        for y in range(0, size[1], 256):  # whole rows of the file's blocks, so that none is written twice
            rows = block.take(range(y, min(y + 256, size[1])), axis=1, mode="wrap")
            out.write(
                rows.take(range(size[0]), axis=2, mode="wrap"), window=((y, y + rows.shape[1]), (0, size[0]))
            )
    moves = [(transform @ Affine.translation(*place) @ ~corner).to_shapely() for place in places]
    shapes = pd.concat([six.affine_transform(move) for move in moves], ignore_index=True)
    gpd.GeoDataFrame({"plot_id": shapes.index + 1}, geometry=shapes, crs=crs).to_file(plots)
