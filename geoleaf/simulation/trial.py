"""Writing a simulated trial: its orthomosaics, layout, truth and ratings."""

import contextlib
import datetime
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import rasterio
import rasterio.io
import rasterio.windows

from geoleaf.core.card import ROLES
from geoleaf.core.errors import GeoleafError
from geoleaf.core.events import Listener, ignore, tracked
from geoleaf.core.grid import Grid
from geoleaf.core.result import Result
from geoleaf.files.atomic import staged_folder
from geoleaf.files.scratch import output_path
from geoleaf.files.stored import kept_in
from geoleaf.simulation.epidemic import PlotCrops, sow, visual_ratings
from geoleaf.simulation.field import CHECKS, REPS, SimulatedField
from geoleaf.simulation.painting import Painter

FIRST_FLIGHT = datetime.date(2026, 8, 4)
RECORD_FILE = "simulation.json"
RECORD_FORMAT = 1
RATED_SHARE = 0.4
GSD_RANGE_M = (0.001, 0.25)
_BLOCK_PX = 512


@dataclass(frozen=True, repr=False)
class SimulatedTrial(Result):
    """The files of a simulated trial.

    Attributes:
        orthomosaics: One for each of `dates`, earliest first.
        dates: The days of the flights.
        plots: Polygons with `plot_id`, `genotype`, `rep`, `block`, `row` and `column`.
        truth: A row for each plot and date, with the plot table's fractions counted from the painted classes.
            `total_severity_pct` counts fallen leaves too.
        ratings: `plot_id`, `date` and a noisy `rating` from 1 to 9, for some plots on the last date.

    Example:
        >>> geoleaf.score(trial.orthomosaics[-1], plots=trial.plots)
    """

    record_file = RECORD_FILE

    orthomosaics: tuple[Path, ...]
    dates: tuple[datetime.date, ...]
    plots: Path
    truth: Path
    ratings: Path

    def describe(self) -> str:
        return f"{len(self.dates)} simulated flights, from {self.dates[0]} to {self.dates[-1]}."


def simulate_trial(
    folder: str | Path | None = None,
    *,
    seed: int = 0,
    days: Sequence[int] = (0, 14, 28, 42),
    rows: int = 6,
    columns: int = 20,
    gsd_m: float = 0.02,
    overwrite: bool = False,
    progress: Listener = ignore,
) -> SimulatedTrial:
    """Simulate flights over a replicated trial. Time grows with the number of pixels; memory does not.

    Args:
        folder: The folder to write. Without it, the files last until Python ends.
        seed: Chooses the trial. The same seed gives the same files.
        days: The flights' days, counted from the first symptoms. A day's picture is the same whichever other
            days are asked for.
        rows: Rows of plots, each of which takes 4.5 by 1.8 m.
        columns: Columns of plots.
        gsd_m: The ground size of a pixel, in metres.
        overwrite: Replace geoleaf's earlier results there.
        progress: A function to receive every event.

    Returns:
        The paths of the orthomosaics, the plots, the truth and some ratings.

    Example:
        >>> trial = geoleaf.simulate_trial(days=(0, 21, 42))
    """
    field, days = SimulatedField(rows, columns), sorted(set(days))
    _check(field, days, gsd_m)
    dates = tuple(FIRST_FLIGHT + datetime.timedelta(days=day) for day in days)
    rng, rater = np.random.default_rng(seed).spawn(2)
    plots = field.plots(rng)
    crop = sow(plots, rng)
    folder = output_path(folder, "trial")
    with staged_folder(folder, RECORD_FILE, overwrite=overwrite) as staged:
        files = _files(staged, dates)
        flights = dict(zip(days, files.orthomosaics, strict=True))
        counts = _fly(Painter(field, crop, gsd_m, rng), field.grid(gsd_m), flights, len(plots), progress)
        truths = [
            _truth(plots["plot_id"], crop, day, date, on_day)
            for day, date, on_day in zip(days, dates, counts, strict=True)
        ]
        plots.to_file(files.plots, layer="plots")
        pd.concat(truths).round(4).to_csv(files.truth, index=False)
        _ratings(truths[-1], rater).to_csv(files.ratings, index=False)
        settings = {"seed": seed, "days": days, "rows": rows, "columns": columns, "gsd_m": gsd_m}
        (staged / RECORD_FILE).write_text(json.dumps({"format_version": RECORD_FORMAT} | settings))
    return kept_in(_files(folder, dates), folder)


def _check(field: SimulatedField, days: list[int], gsd_m: float) -> None:
    if not days:
        raise GeoleafError("A simulated trial needs a flight. Give at least one day.")
    if min(field.rows, field.columns) < 1 or field.n_plots % REPS or field.n_plots < REPS * len(CHECKS):
        raise GeoleafError(
            f"{field.rows} by {field.columns} plots cannot hold {REPS} equal replicates with their checks. "
            f"Make their number a multiple of {REPS}, and at least {REPS * len(CHECKS)}."
        )
    if not GSD_RANGE_M[0] <= gsd_m <= GSD_RANGE_M[1]:
        raise GeoleafError(f"gsd_m is {gsd_m}. Give metres, from {GSD_RANGE_M[0]} to {GSD_RANGE_M[1]}.")


def _files(folder: Path, dates: tuple[datetime.date, ...]) -> SimulatedTrial:
    orthomosaics = tuple(folder / f"simulated_{date}.tif" for date in dates)
    return SimulatedTrial(
        orthomosaics, dates, folder / "plots.gpkg", folder / "truth.csv", folder / "ratings.csv"
    )


def _fly(
    painter: Painter, grid: Grid, flights: dict[int, Path], n_plots: int, progress: Listener
) -> np.ndarray:
    """Write each day's orthomosaic. Returns pixel counts, shaped (days, plots, classes)."""
    counts = np.zeros((len(flights), n_plots * len(ROLES)), np.int64)
    n_blocks = math.ceil(grid.width / _BLOCK_PX) * math.ceil(grid.height / _BLOCK_PX)
    with rasterio.Env(GDAL_CACHEMAX=64 * 2**20), contextlib.ExitStack() as stack:
        rasters = [stack.enter_context(_create(path, grid)) for path in flights.values()]
        for block in tracked(grid.window.split(_BLOCK_PX), "Simulating a trial", n_blocks, progress):
            padded = block.grown(painter.halo_px)
            patch, core = painter.patch(grid.cropped(padded)), block.slices(padded)
            in_plot, in_mosaic = patch.in_plot[core], patch.in_mosaic[core]
            first_bin = patch.plot[core][in_plot] * len(ROLES)
            for day, raster, on_day in zip(flights, rasters, counts, strict=True):
                rgb, classes = painter.paint(patch, day)
                on_day += np.bincount(first_bin + classes[core][in_plot], minlength=len(on_day))
                bands = np.stack([*rgb[core].transpose(2, 0, 1), np.full(in_mosaic.shape, 255, np.uint8)])
                raster.write(
                    bands * in_mosaic, window=rasterio.windows.Window.from_slices(*block.slices(grid.window))
                )
    return counts.reshape(len(flights), n_plots, len(ROLES))


def _create(path: Path, grid: Grid) -> rasterio.io.DatasetWriter:
    """An RGBA GeoTIFF as mosaicking software writes one, tagged as simulated."""
    raster = rasterio.open(
        path,
        "w",
        driver="GTiff",
        width=grid.width,
        height=grid.height,
        count=4,
        dtype="uint8",
        crs=grid.crs,
        transform=grid.transform,
        photometric="RGB",
        alpha="YES",
        tiled=True,
        blockxsize=_BLOCK_PX,
        blockysize=_BLOCK_PX,
        compress="DEFLATE",
        predictor=2,
        zlevel=1,
        bigtiff="IF_SAFER",
    )
    raster.update_tags(GEOLEAF_SIMULATED=1)
    return raster


def _truth(
    plot_ids: pd.Series, crop: PlotCrops, day: int, date: datetime.date, counts: np.ndarray
) -> pd.DataFrame:
    pixels = pd.DataFrame(counts, columns=list(ROLES))
    plant = pixels.drop(columns="non_plant")
    shares = plant.div(plant.sum(axis=1), axis=0).add_suffix("_frac")
    visible, fallen = 1 - shares["healthy_frac"], crop.stages(day).fallen
    return pd.DataFrame(
        {
            "plot_id": plot_ids,
            "date": date,
            "plant_frac": plant.sum(axis=1) / pixels.sum(axis=1),
            **shares,
            "green_cover": pixels["healthy"] / pixels.sum(axis=1),
            "severity_pct": 100 * visible,
            "total_severity_pct": 100 * (fallen + (1 - fallen) * visible.fillna(1)),
        }
    )


def _ratings(truth: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    rated = truth.sample(frac=RATED_SHARE, random_state=rng).sort_index()
    ratings = visual_ratings(rated["total_severity_pct"].to_numpy() / 100, rng)
    return rated[["plot_id", "date"]].assign(rating=ratings)
