"""Indices, heights and calibration on a real wheat trial, against other tools and field measurements.

Usage: python benchmarks/whole_flight.py WHEAT_FOLDER SCRATCH_FOLDER

The trial is North Dakota State University's, from F. Matias's Bison-Fly workshop. Runs that are already in
the scratch folder are reused.
"""

import argparse
import re
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import rasterio
from exactextract import exact_extract
from exactextract.raster import NumPyRasterSource

import geoleaf
from geoleaf.outputs.run_folder import read_run

BANDS = "red,green,blue,rededge,nir"


def exact_ndre(flight: Path, plots: gpd.GeoDataFrame) -> np.ndarray:
    with rasterio.open(flight) as dataset:
        rededge, nir = dataset.read([4, 5], masked=True).filled(np.nan)
        source = NumPyRasterSource((nir - rededge) / (nir + rededge), *dataset.bounds, nodata=np.nan)
        shapes = plots[["geometry"]].to_crs(dataset.crs)
    return exact_extract(source, shapes, "mean", output="pandas")["mean"].to_numpy()


def compare_flights(wheat: Path, scratch: Path, field: pd.DataFrame) -> None:
    theirs = pd.read_csv(wheat / "fieldimager.csv", dtype={"PLOT": str}).set_index(["DAP", "PLOT"])
    flights = {int(re.findall(r"DAP_(\d+)", path.name)[0]): path for path in wheat.glob("flights/*.tif")}
    for day, flight in sorted(flights.items()):
        folder = scratch / f"day{day}"
        if not folder.exists():
            dsm = next(wheat.glob(f"dsm/*DAP_{day}_*"))
            geoleaf.score(
                flight, folder, plots=wheat / "plots/Shapefile.shp", plot_id="PLOT", bands=BANDS, dsm=dsm
            )
        plots = read_run(folder).plots.set_index("plot_id")
        gap = np.abs(plots["ndre"] - exact_ndre(flight, plots)).max()
        their_ndre = theirs["NDRE"].get(day, plots["ndre"] * np.nan)
        print(
            f"day {day:2}: ndre within {gap:.4f} of exactextract's; "
            f"ndre_canopy with FIELDimageR's r = {plots['ndre_canopy'].corr(their_ndre):.3f}; "
            f"median height {plots['height_m'].median():.3f} m, "
            f"with HT r = {plots['height_m'].corr(field['HT']):.3f}"
        )


def calibrate_draws(scratch: Path, field: pd.DataFrame, n_draws: int) -> None:
    """Fit maturity on 60 plots of day 73, and judge it on the rest."""
    results = []
    for seed in range(n_draws):
        maturity = field["MAT_DAY"].dropna()
        rated = maturity.sample(60, random_state=seed)
        rated.rename_axis("plot_id").to_csv(scratch / "ratings.csv")
        fitted = geoleaf.calibrate(
            scratch / "day73", scratch / "ratings.csv", scratch / "fit", trait="MAT_DAY", overwrite=True
        )
        others = maturity.drop(rated.index)
        scores = fitted.run.plots.set_index("plot_id").loc[others.index]
        results.append(
            {
                "method": fitted.calibration.method,
                "error_in_sd": np.sqrt(np.mean((scores["score"] - others) ** 2)) / others.std(),
                "reported_in_sd": fitted.calibration.cv_rmse / others.std(),
                "held": others.between(scores["score_low"], scores["score_high"]).mean(),
            }
        )
    table = pd.DataFrame(results)
    print(table.round(3), table.mean(numeric_only=True).round(3), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheat", type=Path)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--draws", type=int, default=10)
    arguments = parser.parse_args()
    field = pd.read_csv(arguments.wheat / "EX_DATA.csv", dtype={"PLOT": str}).set_index("PLOT")
    compare_flights(arguments.wheat, arguments.scratch, field)
    if arguments.draws:
        calibrate_draws(arguments.scratch, field, arguments.draws)


if __name__ == "__main__":
    main()
