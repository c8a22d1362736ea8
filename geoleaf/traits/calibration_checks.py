"""The tables that show how far to trust a calibration."""

import itertools

import numpy as np
import pandas as pd

from geoleaf.core.columns import PLOT_ID
from geoleaf.traits.agreement import agreement
from geoleaf.traits.calibration import Canopies
from geoleaf.traits.cross_validation import LEAST_PLOTS, Comparison
from geoleaf.traits.ridge import Ridge

FRACTIONS = ["healthy_frac", "infected_frac", "dead_frac", "green_cover"]
_MOST_PHOTOS = 8
_MOST_PREDICTORS = 10
_DRAWS = 20
_MOST_RATING_GROUPS = 12
_MOST_RATERS = 20


def method_table(comparison: Comparison) -> pd.DataFrame:
    """Each fit's agreement with the ratings of plots that it was not shown, after that of the mean."""
    baseline = agreement(comparison.left_out_means, comparison.ratings)
    # A constant has no correlation: what the folds' means show is an artefact of leaving plots out.
    rows = [("mean", "The mean rating", baseline.rmse, baseline.bias, None, None, "")]
    for trial in comparison.trials:
        found = agreement(trial.left_out_scores, comparison.ratings)
        is_kept = trial.method is comparison.kept.method
        verdict = "kept" if is_kept else "falls as disease rises" if trial.turns_back else ""
        statistics = found.rmse, found.bias, found.concordance, found.spearman
        rows.append((trial.method.name, trial.method.title, *statistics, verdict))  # type: ignore[arg-type]
    columns = ["method", "fit", "rmse", "bias", "concordance", "spearman", "verdict"]
    return pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(columns[2:6], float))


def fractions_by_rating(rated: pd.DataFrame) -> pd.DataFrame:
    """The mean of each fraction at each whole rating, or in bands where there are many ratings."""
    ratings = rated["rating"]
    groups = np.floor(ratings + 0.5)
    if groups.nunique() > _MOST_RATING_GROUPS or np.ptp(ratings) <= 1:
        groups = pd.cut(ratings, 10, labels=False)
    by_rating = rated.groupby(groups.to_numpy())
    means = by_rating[["rating", *FRACTIONS]].mean().dropna(axis=1, how="all")
    means.insert(1, "plots", by_rating.size())
    return means.reset_index(drop=True)


def strongest_predictors(ridge: Ridge) -> pd.DataFrame:
    """List the predictors that move a ridge's score most, per standard deviation."""
    slopes = pd.Series({name: term.slope for name, term in ridge.terms.items()}, dtype=float)
    strongest = slopes[slopes.abs().nlargest(_MOST_PREDICTORS).index]
    return strongest.rename_axis("predictor").reset_index(name="change in score")


def correlations(rated: pd.DataFrame) -> pd.DataFrame:
    matrix = rated[["rating", *FRACTIONS]].dropna(axis=1, how="all").astype(float).corr()
    return matrix.rename_axis("with").reset_index()


def rater_table(by_rater: pd.DataFrame, left_out_scores: np.ndarray) -> pd.DataFrame:
    """Agreement of each pair of raters on the plots that both rated, and of the score with each."""
    raters = list(by_rater.count().nlargest(_MOST_RATERS).index)
    pairs = [(a, b, by_rater[a], by_rater[b]) for a, b in itertools.combinations(raters, 2)]
    pairs += [("the calibrated score", rater, left_out_scores, by_rater[rater]) for rater in raters]
    rows = []
    for first, second, estimate, reference in pairs:
        if (found := agreement(estimate, reference)).n:
            rows.append((first, second, found.n, found.rmse, found.bias, found.concordance, found.spearman))
    columns = ["first", "second", "plots", "rmse", "bias", "concordance", "spearman"]
    return pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(columns[3:], float))


def error_by_photos(comparison: Comparison, plot_ids: pd.Series, images: pd.DataFrame) -> pd.DataFrame:
    """The left-out error when each plot's fractions come from 1, 2, 3... of its photos, drawn at random.

    Every row is for the same plots, those with the most photos that half of the plots have.
    """
    photos = Canopies.of(images)
    owners = pd.Index(plot_ids).get_indexer(images[PLOT_ID])
    usable = photos.has_shares & (owners >= 0) & images["used"].to_numpy(bool)
    features, owners = photos.features[usable], owners[usable]
    counts = np.bincount(owners, minlength=len(plot_ids))
    most = min(int(np.median(counts)), _MOST_PHOTOS)
    plots = np.flatnonzero(counts >= max(most, 1))
    if most < 2 or len(plots) < LEAST_PLOTS:
        return pd.DataFrame(columns=["photos", "plots", "rmse"])
    firsts = (np.cumsum(counts) - counts)[plots]
    generator, squares = np.random.default_rng(0), np.zeros(most)
    for _ in range(_DRAWS):
        shuffled = features[np.lexsort((generator.random(len(owners)), owners))]
        sums = np.cumsum(shuffled[firsts[:, None] + np.arange(most)], axis=1)
        squares += [_left_out_square(comparison, plots, sums[:, k] / (k + 1)) for k in range(most)]
    return pd.DataFrame(
        {"photos": range(1, most + 1), "plots": len(plots), "rmse": np.sqrt(squares / _DRAWS)}
    )


def _left_out_square(comparison: Comparison, plots: np.ndarray, features: np.ndarray) -> float:
    known = np.ones(len(plots), bool)
    canopies = Canopies(features, known, known, comparison.canopies.thin[plots])
    scores = np.empty(len(plots))
    for fold, scorer in enumerate(comparison.kept.fold_scorers):
        own = comparison.folds[plots] == fold
        scores[own] = scorer.scores(canopies[own])
    return float(np.mean((scores - comparison.ratings[plots]) ** 2))
