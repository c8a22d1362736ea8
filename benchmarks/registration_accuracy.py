"""How well a trial's flights are placed when each has drifted, on the real wheat trial.

Run as `GEOLEAF_DATA=... python benchmarks/registration_accuracy.py [DRAWS] [--cut]`. Every flight's
georeferencing is moved by up to 2 m and 1 degree, and no flight is declared to fit. `--cut` also trims up to
1.5 m from each side of each flight, so that their outlines say nothing.
"""

import os
import re
import sys
import tempfile
from pathlib import Path

import geopandas as gpd
import numpy as np
import rasterio
from affine import Affine
from rasterio.windows import Window

from geoleaf.scenes.orthomosaic import open_orthomosaic
from geoleaf.survey.placing.field import Field
from geoleaf.survey.placing.flights import place_flights
from geoleaf.survey.placing.searches import Flight, Searches

WHEAT = Path(os.environ["GEOLEAF_DATA"], "trials/wheat")
RIGHT_M = 0.25
WRONG_M = 0.8


def placed(plots: gpd.GeoDataFrame, paths: list[Path]) -> list[gpd.GeoDataFrame | None]:
    """Return the plots on each flight, or None where it was not placed."""
    field = Field(plots.geometry)
    flights = [Flight(p.name, p.name, lambda p=p: [open_orthomosaic(p, "1,2,3")]) for p in paths]
    placements = place_flights(flights, Searches(field, {})).values()
    return [None if each.identity == "open" else field.moved(plots, each.move) for each in placements]


def drifted(source: Path, target: Path, rng: np.random.Generator, *, cut: bool) -> Affine:
    """Copy a flight with its georeferencing moved, and return the move."""
    shift = 2 * np.sqrt(rng.random()) * np.exp(2j * np.pi * rng.random())
    with rasterio.open(source) as raster:
        centre = raster.transform @ (raster.width / 2, raster.height / 2)
        drift = Affine.translation(shift.real, shift.imag) @ Affine.rotation(rng.uniform(-1, 1), centre)
        left, top, right, bottom = rng.integers(0, 1.5 / raster.res[0], 4) * cut
        window = Window(left, top, raster.width - left - right, raster.height - top - bottom)
        size = {"width": window.width, "height": window.height, "compress": None}
        profile = raster.profile | size | {"transform": drift @ raster.window_transform(window)}
        with rasterio.open(target, "w", **profile) as copy:
            copy.write(raster.read(window=window))
    return drift


def main(draws: int, cut: bool) -> None:
    plots = gpd.read_file(WHEAT / "plots/Shapefile.shp")
    sources = sorted(
        WHEAT.glob("flights/*.tif"), key=lambda path: int(re.findall(r"DAP_(\d+)", path.name)[0])
    )
    homes = placed(plots, sources)
    print("draw  within 25 cm  not placed  wrong plots  worst corner")
    for draw in range(draws):
        rng = np.random.default_rng(draw)
        with tempfile.TemporaryDirectory() as folder:
            copies = [Path(folder, source.name) for source in sources]
            drifts = [drifted(*pair, rng, cut=cut) for pair in zip(sources, copies, strict=True)]
            found = placed(plots, copies)
        errors = np.array(
            [
                np.nan
                if now is None
                else now.hausdorff_distance(home.affine_transform(drift.to_shapely())).max()
                for now, home, drift in zip(found, homes, drifts, strict=True)
            ]
        )
        counts = f"{(errors <= RIGHT_M).sum():12}  {np.isnan(errors).sum():10}  {(errors > WRONG_M).sum():11}"
        print(f"{draw:4}  {counts}  {100 * np.fmax.reduce(errors):9.0f} cm", flush=True)


if __name__ == "__main__":
    main(next((int(word) for word in sys.argv[1:] if word.isdigit()), 10), "--cut" in sys.argv)
