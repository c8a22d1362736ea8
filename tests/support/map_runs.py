"""Runs made directly from chosen values, for testing what the maps show."""

import dataclasses
import json
import re

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from geoleaf.core.card import BUILT_IN_CLASSES, ModelCard
from geoleaf.core.run import Run, RunRecord
from geoleaf.outputs.webmap import write_season_map

UTM = "EPSG:32618"
CARD = ModelCard(
    name="paint",
    measures="Discolouration, whatever its cause: paint counts.",
    classes=BUILT_IN_CLASSES,
    gsd_range_m=(0.003, 0.25),
    halo_px=0,
)


def make_run(severity, *, columns=4, date="2026-09-01", flags=None, ids=None, fields=None, **record):
    """Plots of 2 by 3 m, laid out in reading order from the north-west corner. NaN is not imaged."""
    severity = np.asarray(severity, float)
    down, across = np.divmod(np.arange(len(severity)), columns)
    x, y = 300_000 + 2.5 * across, 4_000_000 - 3.5 * down
    flags = pd.Series(flags or {}, dtype=object).reindex(range(len(severity)))
    flags = flags.fillna(pd.Series(np.where(np.isnan(severity), "not_imaged", ""))).astype(str)
    cover = np.select(
        [flags == "not_imaged", flags == "no_canopy", flags == "low_cover"], [np.nan, 0, 0.1], 0.8
    )
    table = {
        "plot_id": ids or [f"P{number + 1}" for number in range(len(severity))],
        **(fields or {}),
        "date": date,
        "area_m2": 6.0,
        "plant_frac": cover,
        "healthy_frac": 1 - severity / 100,
        "infected_frac": severity / 100,
        "dead_frac": np.nan,
        "green_cover": cover * (1 - np.nan_to_num(severity) / 100),
        "severity_pct": severity,
        "score": np.nan,
        "gsd_mm": np.where(np.isnan(cover), np.nan, 20.0),
        "flags": flags,
    }
    plots = gpd.GeoDataFrame(table, geometry=shapely.box(x, y - 3, x + 2, y), crs=UTM)
    usual = {
        "title": "North field",
        "kind": "orthomosaic",
        "model": CARD,
        "input_columns": list(fields or {}),
    }
    return Run(RunRecord(**usual | record, inputs={}, model_sha256="0"), plots, pd.DataFrame())


def with_columns(run, **columns):
    return dataclasses.replace(run, plots=run.plots.assign(**columns))


def without_shapes(table):
    return gpd.GeoDataFrame(pd.DataFrame(table.drop(columns="geometry")), geometry=[None] * len(table))


def photos_of(run):
    """One photo of each plot, with the plot's values, taken at its centre."""
    table = run.plots.assign(image=[f"day 1/IMG_{number}.jpg" for number in range(len(run.plots))])
    return table.set_geometry(table.centroid).to_crs(4326)


def lon_lat(run, row, east_m=0.0, north_m=0.0):
    """A point this far from a plot's centre."""
    return run.plots.geometry.iloc[[row]].centroid.translate(east_m, north_m).to_crs(4326).iloc[0].coords[0]


def write_season(path):
    """P3 is missing from the middle run, and P4 is stripped by the last date."""
    runs = [
        make_run([0, 4, 10, 20], date="2026-08-01"),
        make_run([2, 14, 0, 50], date="2026-08-11"),
        make_run([4, 40, 60, np.nan], date="2026-08-31", flags={3: "no_canopy"}),
    ]
    runs = [with_columns(run, total_severity_pct=run.plots["severity_pct"].fillna(100)) for run in runs]
    runs[1] = dataclasses.replace(runs[1], plots=runs[1].plots.drop(index=2))
    season = {
        "plot_id": ["P4", "P3", "P2", "P1"],
        "audpc": [1850, 1050, 630, 70],
        "flags": ["", "missing_date", "", ""],
    }
    write_season_map([runs[2], runs[0], runs[1]], pd.DataFrame(season), path)
    return runs[0]


def page_data(path):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', path.read_text("utf-8"))[1])
