"""The memory and CPU time of `geoleaf score --lesions` on a painted field of a million lesions.

python -m benchmarks.million_lesions [LESIONS_A_SIDE]
"""

import resource
import sys
import tempfile
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pyogrio
import rasterio
import shapely
from affine import Affine

from benchmarks import measuring
from tests.support import painted

CELL_PX, PIXEL_M, PLOTS_A_SIDE = 7, 0.002, 20


def paint(folder: Path, side: int) -> None:
    """One lesion in each cell. The cells do not divide the tiles, so lesions lie on every seam."""
    size_px, rng = side * CELL_PX, np.random.default_rng(0)
    offsets = np.abs(np.arange(CELL_PX) - CELL_PX // 2)
    distances = np.tile(np.hypot(offsets[:, None], offsets), side)
    size_m = size_px * PIXEL_M
    profile = {"width": size_px, "height": size_px, "count": 3, "dtype": "uint8", "crs": painted.LOCAL}
    profile |= {"transform": Affine(PIXEL_M, 0, 0, 0, -PIXEL_M, size_m), "tiled": True}
    with rasterio.Env(GDAL_CACHEMAX=64), rasterio.open(folder / "field.tif", "w", **profile) as raster:
        for row in range(side):
            classes = 1 + (distances <= rng.uniform(1, 2.9, side).repeat(CELL_PX))
            window = (row * CELL_PX, (row + 1) * CELL_PX), (0, size_px)
            raster.write(painted.COLOURS[classes].transpose(2, 0, 1), window=window)
    corners = np.indices((PLOTS_A_SIDE, PLOTS_A_SIDE)).reshape(2, -1)
    boxes = shapely.box(*(np.vstack([corners, corners + 1]) * size_m / PLOTS_A_SIDE))
    ids = [f"P{number}" for number in range(len(boxes))]
    gpd.GeoDataFrame({"plot_id": ids}, geometry=boxes, crs=painted.LOCAL).to_file(folder / "plots.gpkg")


def cpu_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def main(side: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        paint(folder, side)
        model, run = painted.colour_model(folder / "rule.onnx", 100 * PIXEL_M), folder / "run"
        for options in ([], ["--lesions"]):
            before = cpu_seconds()
            cost = measuring.score(
                folder / "field.tif", folder / "plots.gpkg", run, "--model", model, *options
            )
            print(f"{options or 'plain'}: {cpu_seconds() - before:.1f} s of CPU, peak {cost.peak_gb:.2f} GB")
        counted = pd.read_csv(run / "plots.csv")["lesion_count"].sum()
        listed = pyogrio.read_info(run / "results.gpkg", layer="lesions")["features"]
        print(f"{side**2:,} painted, {counted:,} counted, {listed:,} in the layer")
        print({name: f"{(run / name).stat().st_size / 1e6:.0f} MB" for name in ("results.gpkg", "map.html")})


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1000)
