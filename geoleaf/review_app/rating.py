"""Rating plots from their images: which to show next, the file of ratings, and the calibration's error."""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from geoleaf.core.columns import PLOT_ID
from geoleaf.core.errors import GeoleafError
from geoleaf.core.scales import Scale
from geoleaf.files.atomic import staged_file
from geoleaf.files.own_csv import write_csv
from geoleaf.files.review_folder import RATING_COLUMN
from geoleaf.files.tables import numbers, read_table
from geoleaf.review_app.surveys import ScoredSurvey
from geoleaf.traits.agreement import agreement
from geoleaf.traits.calibration import Canopies
from geoleaf.traits.cross_validation import LEAST_PLOTS, compare
from geoleaf.traits.plots_to_rate import plots_to_rate

OWN_RATINGS = (
    "geoleaf.toml has [[ratings]]. A date that they are for is calibrated to those, and not to these."
)


class Error(NamedTuple):
    """How far a calibration's scores lie from ratings that it was not shown, and how far their mean lies."""

    n_plots: int
    rmse: float
    mean_rmse: float


def why_not_rated(survey: ScoredSurvey) -> str:
    """Say why a survey cannot be rated in the app, or nothing if it can."""
    if survey.kind == "frame" and survey.has_plots:
        return "A run does not store where its plots lie in each frame. Rate them in the field."
    if survey.run.record.model.finds_objects or not Canopies.of(survey.units).has_shares.any():
        return "Nothing here has a share of diseased leaf to calibrate."
    return ""


def read_ratings(path: Path) -> pd.Series:
    """Read the ratings by plot, in the order in which they were given."""
    table = _read(path)
    values = numbers(table, RATING_COLUMN, path) if len(table) else []
    return pd.Series(np.asarray(values, float), table[PLOT_ID].to_numpy()).dropna()


def write_rating(path: Path, plot: str, rating: float | None) -> None:
    """Save one rating, or take it back. Other rows, and any columns that the user added, are kept."""
    table = _read(path)
    table = table[table[PLOT_ID] != plot]
    if rating is not None:
        table = pd.concat([table, pd.DataFrame([{PLOT_ID: plot, RATING_COLUMN: f"{rating:g}"}])])
    if table.empty:
        path.unlink(missing_ok=True)
        return
    with staged_file(path, overwrite=True) as staged:
        write_csv(table, staged)


def next_to_rate(survey: ScoredSurvey, rated: Collection[str], passed: Collection[str]) -> str | None:
    """Name the plot that is least like those rated so far, and not among those `passed` over."""
    units = survey.units[~survey.units.index.isin(passed) | survey.units.index.isin(rated)]
    canopies = Canopies.of(units)
    is_rated = units.index.isin(rated)
    # Thin plots get a fifth of the places that are asked for, so none of a single one.
    may_be_thin = 5 * (canopies.thin & is_rated).sum() < is_rated.sum()
    chosen = plots_to_rate(canopies, is_rated, 5 if may_be_thin else 1)
    return str(units.index[chosen[0]]) if len(chosen) else None


def calibration_error(survey: ScoredSurvey, ratings: pd.Series, scale: Scale) -> Error | None:
    """Cross-validate as `calibrate` does. None while the ratings are too few, or all the same."""
    by_unit = ratings.groupby(level=0).mean().reindex(survey.units.index).to_numpy(float)
    canopies = Canopies.of(survey.units)
    used = np.isfinite(by_unit) & canopies.measured
    if canopies[used].full.sum() < LEAST_PLOTS or np.ptp(by_unit[used]) == 0:
        return None
    comparison = compare(canopies[used], by_unit[used], scale)
    of_mean = agreement(comparison.left_out_means, comparison.ratings).rmse or 0.0
    return Error(int(used.sum()), comparison.kept.rmse, of_mean)


def _read(path: Path) -> pd.DataFrame:
    table = read_table(path) if path.exists() else pd.DataFrame(columns=[PLOT_ID, RATING_COLUMN], dtype=str)
    if not {PLOT_ID, RATING_COLUMN} <= set(table):
        raise GeoleafError(f"{path} needs the columns {PLOT_ID} and {RATING_COLUMN}. Restore their names.")
    return table
