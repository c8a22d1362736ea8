"""What teaching on one late flight does to earlier ones.

    python benchmarks/teach_season.py DATA

On day 80 the wheat is ripe. Strokes down 14 plots call it dead, or else healthy, and 14 on the barest spots
call those ground. Day 4 is bare soil, and day 46 a green stand.
"""

import sys
import tempfile
from pathlib import Path

import geopandas as gpd
import numpy as np
import rasterio
import shapely

import geoleaf
from geoleaf.core.events import ignore

BANDS = "red,green,blue,rededge,nir"
STROKES = 14


def scribbles(plots: gpd.GeoDataFrame, green_flight: Path, crop: str) -> gpd.GeoDataFrame:
    """Draw in the middles of plots, and on spots that had no plants when the stand was green."""
    rng = np.random.default_rng(0)
    with rasterio.open(green_flight) as raster:
        red, infrared = raster.read([1, 5], masked=True)
        rows, columns = np.nonzero((infrared < 1.7 * red).filled(False))
        spots = gpd.GeoSeries.from_xy(*raster.xy(rows[::20], columns[::20]), crs=raster.crs).to_crs(plots.crs)
    near = spots[spots.within(shapely.box(*plots.total_bounds).buffer(3))]
    shapes = [
        *plots.centroid.sample(STROKES, random_state=rng).buffer(0.3),
        *near.sample(STROKES, random_state=rng),
    ]
    return gpd.GeoDataFrame(
        {"class": np.repeat([crop, "non_plant"], STROKES)}, geometry=shapes, crs=plots.crs
    )


def main(data: str) -> None:
    wheat = Path(data, "trials", "wheat")
    plots = gpd.read_file(wheat / "plots" / "Shapefile.shp")
    flights = {day: next(wheat.glob(f"flights/*_DAP_{day}_*.tif")) for day in (4, 46, 80)}
    options = {"plots": plots, "plot_id": "PLOT", "bands": BANDS, "progress": ignore}
    with tempfile.TemporaryDirectory() as scratch:
        models: list[str | Path] = ["canopy"]
        for crop in ("dead", "healthy"):
            labels = scribbles(plots, flights[46], crop)
            taught = geoleaf.teach(flights[80], Path(scratch, f"ripe-is-{crop}"), labels=labels, **options)
            print(taught.describe(), flush=True)
            models.append(taught.folder)
        for day, flight in flights.items():
            for model in models:
                table = geoleaf.score(flight, model=model, **options).plots[["plant_frac", "severity_pct"]]
                figures = ", ".join(
                    f"{name} {table[name].median():.3f} (most {table[name].max():.3f})" for name in table
                )
                print(f"day {day}, {Path(model).name}: median {figures}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
