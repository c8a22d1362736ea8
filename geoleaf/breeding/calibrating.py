"""The steps of fitting a calibration: what it learns from, the ratings' scale, and its record."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from geoleaf.breeding.predictors import predictors_of, usual_columns
from geoleaf.breeding.ratings import RatingOptions
from geoleaf.breeding.scoring_scale import (
    working_gsd_mm,
)
from geoleaf.breeding.sources import Source
from geoleaf.core.concerns import WEAK_CALIBRATION
from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.events import Listener, Notice
from geoleaf.core.indices import STANDARD
from geoleaf.core.run import Run
from geoleaf.core.scales import PERCENT, Scale, usual_scale
from geoleaf.traits.agreement import agreement
from geoleaf.traits.calibration import (
    CALIBRATION_FORMAT,
    FORMAT_WITHOUT_RIDGE,
    Calibration,
    Canopies,
)
from geoleaf.traits.cross_validation import LEAST_PLOTS, Comparison

_CLEARLY_OPPOSITE = -0.3


def canopies_of(
    run: Run, source: Source, named: Sequence[str], traits: Sequence[str], progress: Listener
) -> Canopies:
    """Gather what a fit can learn from, and refuse a run or table that has nothing."""
    if run.record.model.finds_objects:
        raise GeoleafError(
            f"{source.path} has no shares of diseased leaf to turn into a score: its model finds lesions "
            "and does not measure the canopy. Use its counts as they are, or score the images with a "
            "model such as leaf, adding --lesions for counts too."
        )
    if leaked := set(named) & set(traits):
        raise GeoleafError(f"{listing(leaked)} cannot be both the --trait and a --predictor of it.")
    columns = named or usual_columns(run, traits)
    canopies = Canopies.of(run.plots, predictors_of(run, columns))
    if columns and not named:
        progress(
            Notice(f"Learning from the columns {listing(columns, 30)}. To choose others, give --predictor.")
        )
    if not canopies.measured.any():
        raise GeoleafError(
            f"No plot in {source.path} has an infected_frac, a dead_frac or other numbers to calibrate. "
            "Check that its plots were imaged, and that its model tells diseased leaves from healthy ones."
        )
    return canopies


def refuse_too_few(canopies: Canopies, ratings: np.ndarray, path: Path) -> None:
    advice = "Rate plots from the healthiest to the worst; `geoleaf calibrate RUN --suggest` lists 30."
    if (count := canopies.full.sum()) < LEAST_PLOTS:
        raise GeoleafError(
            f"{path} rates {count} measured plots with a full canopy, and a calibration with intervals "
            f"needs at least {LEAST_PLOTS}. {advice}"
        )
    if np.ptp(ratings) == 0:
        raise GeoleafError(f"{path} gives every plot the rating {ratings[0]:g}. {advice}")


def scale_of_ratings(
    canopies: Canopies, by_rater: pd.DataFrame, options: RatingOptions, path: Path, progress: Listener
) -> Scale:
    """Return the scale given, unless the ratings clearly run the other way, or else one that they suggest."""
    severity = np.where(canopies.thin, 1, canopies.features[:, :2].sum(axis=1))
    ratings = by_rater.mean(axis=1)
    # Ratings may follow the symptoms or the loss of leaves, so take whichever they follow more closely.
    symptoms = [severity, -canopies.features[:, 2]]
    if not canopies.needs_shares:
        symptoms += [-canopies.predictors[each.name] for each in STANDARD if each.name in canopies.predictors]
    signs = [agreement(ratings, each).spearman or 0.0 for each in symptoms]
    trend = max(signs, key=abs)
    if (given := options.scale) is None:
        every = by_rater.to_numpy(float)
        scale = usual_scale(every[np.isfinite(every)], rises=trend >= 0)
        if (
            scale.rises
            and scale.low >= 0
            and scale.high <= 100
            and re.search("(?i)pct|percent|%", options.traits[0])
        ):
            scale = PERCENT  # a mild epidemic's percentages would pass for grades
        progress(Notice(f"The scale is taken to run from {scale.describe()}. If it does not, give --scale."))
        return scale
    if (trend if given.rises else -trend) < _CLEARLY_OPPOSITE:
        raise GeoleafError(
            f"--scale runs from {given.describe()}, but in {path} the plots that look more diseased are "
            f"rated nearer {given.healthy:g}. Write the scale with its healthy end first, as in "
            f"{given.worst:g}-{given.healthy:g}, or check the plot ids."
        )
    return given


def calibration_of(run: Run, comparison: Comparison, trait: str, predictors: pd.DataFrame) -> Calibration:
    kept = comparison.kept
    of_fractions = comparison.of_fractions()
    ridge = kept.scorer.ridge
    return Calibration(
        **dict(kept.scorer),
        format_version=CALIBRATION_FORMAT if ridge else FORMAT_WITHOUT_RIDGE,
        trait=trait,
        model=run.record.model.name,
        model_sha256=run.record.model_sha256,
        gsd_mm=working_gsd_mm(run),
        method=kept.method.name,
        linear=of_fractions.trials[0].scorer.fit.line if of_fractions else None,
        n_plots=len(comparison.ratings),
        cv_rmse=kept.rmse,
        mean_rmse=agreement(comparison.left_out_means, comparison.ratings).rmse or 0.0,
        interval=comparison.interval(),
        fitted_range=comparison.fitted_range,
        concerns=[
            each for each in run.record.concerns if each.level == "blocking" and each.code != WEAK_CALIBRATION
        ],
        flight=predictors.mean().to_dict() if ridge else {},
        other_flights=calibration_of(run, of_fractions, trait, predictors)
        if ridge and of_fractions
        else None,
    )
