"""Runs with lesions, made straight from chosen counts with no images behind them."""

import dataclasses

import geopandas as gpd
import numpy as np
import pandas as pd

from geoleaf.core.card import ModelCard, ModelClass
from geoleaf.core.columns import MEASURED
from geoleaf.traits.lesions import lesion_columns
from tests.support import runs

HEALTHY, RUST, MILDEW = "leaf", "rust", "farmer's \\ \"<b>mildew"
_ROLES = {"background": "non_plant", RUST: "infected", MILDEW: "infected", HEALTHY: "healthy"}
DETECTOR = ModelCard(
    name="boxes",
    task="detect",
    classes=[ModelClass(name=name, role=role) for name, role in _ROLES.items()],
    gsd_range_m=None,
    halo_px=0,
)
PLOT_M2 = 6.0


def counted(rust, *, cover=None, coverage=1.0, card=DETECTOR, kind="orthomosaic", **options):
    """A detector's run with so many rust lesions in each plot; NaN is not imaged. The plots are `runs`'s.

    With a `cover`, it is a semantic model's run with --lesions, and each lesion is of 50 mm2.
    """
    rust, card = np.asarray(rust, float), card if cover is None else runs.CARD
    name, nothing = "infected" if cover is not None else RUST, 0 * rust
    table = runs.measured(np.nan_to_num(rust) / 1e4, cover=nothing + (0.8 if cover is None else cover))
    if cover is None:
        table[[column for column in MEASURED if column.endswith(("_frac", "_cover", "_pct"))]] = np.nan
    table["coverage"] *= coverage
    table.loc[table["coverage"].between(0.01, 0.95), "flags"] = "partial"
    columns = lesion_columns([card], of_photos=kind == "photo")
    values = dict.fromkeys(columns, nothing) | {
        "lesion_count": rust,
        "lesions_per_m2": rust / PLOT_M2 / coverage,
        "lesion_median_mm2": np.where((rust > 0) & (cover is not None), 50.0, np.nan),
        f"{name}_count": rust,
        f"{name}_incidence": np.minimum(rust / 96, 1),
    }
    if cover is None:
        values[f"{HEALTHY}_count"] = np.nanmax(rust, initial=0) - rust
    run = runs.make_run(table.assign(**values), **options)
    changes = {"model": card, "kind": kind, "lesion_columns": columns, "traits": []}
    record = run.record.model_copy(update=changes)
    lesions = _scattered(run.plots, np.nan_to_num(rust).astype(int), name)
    lesions = lesions.assign(area_mm2=50.0, confidence=np.nan) if cover is not None else lesions
    return dataclasses.replace(run, record=record, lesions=lesions)


def _scattered(plots, counts, name):
    """Each plot's first lesion is a metre north of its centre, and the others are in its southern half."""
    rows = np.repeat(np.arange(len(plots)), counts)
    offsets = np.random.default_rng(0).uniform((-0.7, -1.9), (0.7, 0), (len(rows), 2))
    offsets[np.diff(rows, prepend=-1) > 0] = (0, 1)
    xy = plots.centroid.get_coordinates().to_numpy()[rows] + offsets
    table = {"plot_id": plots["plot_id"].array.take(rows), "image": "field.tif", "class": name}
    table = pd.DataFrame(table | {"role": "infected", "confidence": 0.875, "area_mm2": np.nan})
    return gpd.GeoDataFrame(table, geometry=gpd.points_from_xy(*xy.T), crs=plots.crs)
