"""Comparing the fits on plots that each was not shown, keeping one, and sizing its intervals."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import lsq_linear

from geoleaf.core.events import Listener, ignore, tracked
from geoleaf.core.scales import Scale
from geoleaf.traits.calibration import Canopies, Interval, Scorer
from geoleaf.traits.rating_fits import FEATURES, METHODS, Line, Method, Rated, turns_back

LEVEL = 0.9
FOLDS = 10
LEAST_PLOTS = 10
"""Fewer errors than this cannot bound a 90% interval."""

_ABOUT_AS_GOOD = 1.03
_LEAST_NEIGHBOURS = 80
_INTERVAL_KNOTS = 17


@dataclass(frozen=True)
class Trial:
    """One method, fitted to all the rated plots and to all but each fold."""

    method: Method
    scorer: Scorer
    fold_scorers: list[Scorer]
    left_out_scores: np.ndarray
    rmse: float
    turns_back: bool


@dataclass(frozen=True)
class Comparison:
    """Every method's trial on the same rated plots."""

    canopies: Canopies
    ratings: np.ndarray
    folds: np.ndarray
    trials: list[Trial]
    kept: Trial

    @property
    def left_out_means(self) -> np.ndarray:
        """For each plot, the mean rating of the plots in the other folds."""
        return np.array([self.ratings[self.folds != fold].mean() for fold in range(FOLDS)])[self.folds]

    @property
    def fitted_range(self) -> dict[str, tuple[float, float]]:
        shown = self.canopies.has_shares if self.kept.method.uses_cover else self.canopies.full
        columns = (*self.canopies.features[shown, :2].T, self.canopies.features[:, 2])
        return {name: (each.min(), each.max()) for name, each in zip(FEATURES, columns, strict=True)}

    def interval(self, rows: np.ndarray | slice = slice(None)) -> Interval:
        scores = self.kept.left_out_scores[rows]
        errors = np.abs(scores - self.ratings[rows])
        return _interval(scores, errors, self.canopies.thin[rows], self.kept.scorer.scale)

    def left_out_intervals(self) -> tuple[np.ndarray, np.ndarray]:
        """Each plot's interval, sized from the errors of the other folds alone."""
        scores, half_widths = self.kept.left_out_scores, np.empty(len(self.ratings))
        for fold in range(FOLDS):
            own = self.folds == fold
            half_widths[own] = self.interval(~own).half_widths(scores[own], self.canopies.thin[own])
        scale = self.kept.scorer.scale
        return scale.held(scores - half_widths), scale.held(scores + half_widths)


def compare(canopies: Canopies, ratings: np.ndarray, scale: Scale, progress: Listener = ignore) -> Comparison:
    """Try every method. At least `LEAST_PLOTS` of the plots must have a full canopy."""
    # Dealt in order of rating, so that each fold spans the scale and the order of rows does not matter.
    folds = np.empty(len(ratings), int)
    folds[np.lexsort((*canopies.features.T, ratings, canopies.thin))] = np.arange(len(ratings)) % FOLDS
    rated = Rated(canopies.features, ratings, scale)
    methods = [each for each in METHODS if canopies.has_cover.all() or not each.uses_cover]
    trials = [
        _trial(method, canopies, rated, folds)
        for method in tracked(methods, "Comparing fits", len(methods), progress)
    ]
    return Comparison(canopies, ratings, folds, trials, _simplest_good(trials, rated))


def _trial(method: Method, canopies: Canopies, rated: Rated, folds: np.ndarray) -> Trial:
    scorers = [_scorer(method, canopies[folds != fold], rated[folds != fold]) for fold in range(FOLDS)]
    left_out = np.empty(len(folds))
    for fold, scorer in enumerate(scorers):
        left_out[folds == fold] = scorer.scores(canopies[folds == fold])
    whole = _scorer(method, canopies, rated)
    rmse = math.sqrt(np.mean((left_out - rated.ratings) ** 2))
    return Trial(method, whole, scorers, left_out, rmse, turns_back(whole.fit, rated.scale))


def _scorer(method: Method, canopies: Canopies, rated: Rated) -> Scorer:
    """Thin plots would mislead a fit that cannot see cover: they are rated badly, and may be all green."""
    fit = method.fit(rated[canopies.has_shares if method.uses_cover else canopies.full])
    return Scorer(scale=rated.scale, fit=fit, thin_canopy=_thin_canopy_line(canopies, rated))


def _thin_canopy_line(canopies: Canopies, rated: Rated) -> Line:
    """Rating against green cover, for plots that have lost their leaves.

    With no such plot rated, it runs from the worst rating at bare soil through the average full plot.
    Those that are rated move it, but bare soil never scores better than a full plot was rated.
    """
    scale, thin, full = rated.scale, canopies.thin, canopies.full
    cover, disease = rated.features[:, 2], scale.share(rated.ratings)
    x = np.r_[0, cover[full].mean(), cover[thin]]
    y = np.r_[1, disease[full].mean(), disease[thin]]
    weights = np.r_[0.5, 1, np.ones(thin.sum())]
    design = np.column_stack([weights, -x * weights])
    bounds = [disease[full].max(), 0], [np.inf, np.inf]
    at_bare, fall = lsq_linear(design, y * weights, bounds, method="bvls").x
    return Line(intercept=scale.healthy + scale.span * at_bare, green_cover=-scale.span * fall)


def _simplest_good(trials: list[Trial], rated: Rated) -> Trial:
    """The first whose error is within one standard error, or 3%, of the best."""
    usable = [trial for trial in trials if not trial.turns_back]
    best = min(usable, key=lambda trial: trial.rmse)
    squares = (best.left_out_scores - rated.ratings) ** 2
    within_noise = math.sqrt(squares.mean() + squares.std(ddof=1) / math.sqrt(len(squares)))
    limit = max(within_noise, _ABOUT_AS_GOOD * best.rmse, 1e-3 * abs(rated.scale.span))
    return next(trial for trial in usable if trial.rmse <= limit)


def _interval(scores: np.ndarray, errors: np.ndarray, thin: np.ndarray, scale: Scale) -> Interval:
    """Each score's half-width comes from the errors of the plots that scored nearest to it."""
    full_scores, full_errors = scores[~thin], errors[~thin]
    neighbours = min(len(full_scores), max(_LEAST_NEIGHBOURS, len(full_scores) // 8))
    by_score = []
    for knot in np.linspace(scale.low, scale.high, _INTERVAL_KNOTS):
        distances = np.abs(full_scores - knot)
        by_score.append((knot, _bound(full_errors[distances <= np.sort(distances)[neighbours - 1]])))
    if thin.sum() >= LEAST_PLOTS:
        return Interval(by_score=tuple(by_score), thin_canopy=_bound(errors[thin]))
    # Too few thin plots were rated to measure their error, so assume a quarter of the scale at least.
    assumed = max(abs(scale.span) / 4, _bound(full_errors), errors[thin].max(initial=0))
    return Interval(by_score=tuple(by_score), thin_canopy=assumed)


def _bound(errors: np.ndarray) -> float:
    """The size that a new error stays within nine times in ten: the conformal quantile."""
    return float(np.sort(errors)[min(math.ceil((len(errors) + 1) * LEVEL), len(errors)) - 1])
