"""Comparing the fits on plots that each was not shown, keeping one, and sizing its intervals."""

import itertools
import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.optimize import lsq_linear

from geoleaf.core.events import Listener, ignore, tracked
from geoleaf.core.scales import Scale
from geoleaf.traits.calibration import Canopies, Interval, Scorer
from geoleaf.traits.rating_fits import FEATURES, METHODS, RIDGE, Line, Method, Rated, turns_back
from geoleaf.traits.ridge import Ridge

LEVEL = 0.9
FOLDS = 10
LEAST_PLOTS = 10
"""Fewer errors than this cannot bound a 90% interval."""

_ABOUT_AS_GOOD = 1.03
_MOST_PLOTS_NESTED = 300
"""With more rated plots, choosing among a few fits flatters the winner too little to be worth the time."""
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
    inner_scores: np.ndarray
    """Row k has each plot's score from a fit that saw neither its own fold nor fold k."""


@dataclass(frozen=True)
class Comparison:
    """Every method's trial on the same rated plots."""

    canopies: Canopies
    ratings: np.ndarray
    folds: np.ndarray
    trials: list[Trial]
    kept: Trial
    """The chosen fit. Its left-out scores are nested: each fold's method was chosen without that fold."""

    def of_fractions(self) -> "Comparison | None":
        """Return the comparison among the fits to the fractions alone, if there are any."""
        trials = [trial for trial in self.trials if trial.method is not RIDGE]
        if not trials:
            return None
        return replace(self, trials=trials, kept=_nested_choice(trials, self.ratings, self.folds))

    @property
    def left_out_means(self) -> np.ndarray:
        """For each plot, the mean rating of the plots in the other folds."""
        return np.array([self.ratings[self.folds != fold].mean() for fold in range(FOLDS)])[self.folds]

    @property
    def fitted_range(self) -> dict[str, tuple[float, float]]:
        if self.kept.scorer.ridge:
            return {}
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
    folds[np.lexsort((*_first_predictor(canopies), *canopies.features.T, ratings, canopies.thin))] = (
        np.arange(len(ratings)) % FOLDS
    )
    rated = Rated(canopies.features, ratings, scale)
    methods = [each for each in METHODS if canopies.has_cover.all() or not each.uses_cover]
    methods = methods * canopies.needs_shares + [RIDGE] * bool(canopies.has_predictors.any())
    trials = [
        _trial(method, canopies, rated, folds)
        for method in tracked(methods, "Comparing fits", len(methods), progress)
    ]
    return Comparison(canopies, ratings, folds, trials, _nested_choice(trials, ratings, folds))


def _first_predictor(canopies: Canopies) -> list[np.ndarray]:
    return [column.to_numpy() for _, column in canopies.predictors.iloc[:, :1].items()]


def _trial(method: Method, canopies: Canopies, rated: Rated, folds: np.ndarray) -> Trial:
    if method is not RIDGE:
        canopies = replace(canopies, predictors=pd.DataFrame())
    scorers = [_scorer(method, canopies[folds != fold], rated[folds != fold]) for fold in range(FOLDS)]
    left_out = np.empty(len(folds))
    for fold, scorer in enumerate(scorers):
        left_out[folds == fold] = scorer.scores(canopies[folds == fold])
    whole = _scorer(method, canopies, rated)
    inner = np.tile(left_out, (FOLDS, 1))
    for one, other in itertools.combinations(range(FOLDS), 2) if len(folds) <= _MOST_PLOTS_NESTED else ():
        shown = (folds != one) & (folds != other)
        scores = _scorer(method, canopies[shown], rated[shown]).scores(canopies)
        inner[one, folds == other] = scores[folds == other]
        inner[other, folds == one] = scores[folds == one]
    rmse = _rmse(left_out - rated.ratings)
    return Trial(method, whole, scorers, left_out, rmse, turns_back(whole.fit, rated.scale), inner)


def _scorer(method: Method, canopies: Canopies, rated: Rated) -> Scorer:
    """Thin plots would mislead a fit that cannot see cover: they are rated badly, and may be all green."""
    fit = method.fit(rated[canopies.has_shares if method.uses_cover else canopies.full])
    ridge = Ridge.fit(canopies.predictors, rated.ratings) if method is RIDGE else None
    return Scorer(scale=rated.scale, fit=fit, thin_canopy=_thin_canopy_line(canopies, rated), ridge=ridge)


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


def _nested_choice(trials: list[Trial], ratings: np.ndarray, folds: np.ndarray) -> Trial:
    """Choose a method on all the plots, and measure the error of choosing so on plots that had no say."""
    scale = trials[0].scorer.scale
    scores = np.empty(len(ratings))
    scorers = []
    for fold in range(FOLDS):
        errors = {
            number: (trial.inner_scores[fold] - ratings)[folds != fold]
            for number, trial in enumerate(trials)
            if not turns_back(trial.fold_scorers[fold].fit, scale)
        }
        chosen = _choose(trials, errors)
        scores[folds == fold] = chosen.left_out_scores[folds == fold]
        scorers.append(chosen.fold_scorers[fold])
    errors = {n: trial.left_out_scores - ratings for n, trial in enumerate(trials) if not trial.turns_back}
    kept = _choose(trials, errors)
    return replace(kept, fold_scorers=scorers, left_out_scores=scores, rmse=_rmse(scores - ratings))


def _choose(trials: list[Trial], errors: dict[int, np.ndarray]) -> Trial:
    """Take the simplest fit to the fractions that is about as good as any, unless the ridge clearly beats it.

    `errors` has the left-out errors of each usable trial, by its position.
    """
    simple = {number: each for number, each in errors.items() if trials[number].method is not RIDGE}
    if not simple:
        return trials[-1]
    squares = min(simple.values(), key=_rmse) ** 2
    least = 1e-3 * abs(trials[0].scorer.scale.span)
    within_noise = math.sqrt(squares.mean() + _standard_error(squares))
    limit = max(within_noise, _ABOUT_AS_GOOD * math.sqrt(squares.mean()), least)
    chosen = next(number for number, each in simple.items() if _rmse(each) <= limit)
    if trials[-1].method is not RIDGE:
        return trials[chosen]
    of_ridge = errors[len(trials) - 1]
    gains = simple[chosen] ** 2 - of_ridge**2
    is_better = _rmse(simple[chosen]) > max(_ABOUT_AS_GOOD * _rmse(of_ridge), least)
    return trials[-1] if is_better and gains.mean() > _standard_error(gains) else trials[chosen]


def _rmse(errors: np.ndarray) -> float:
    return math.sqrt(np.mean(errors**2))


def _standard_error(values: np.ndarray) -> float:
    return float(values.std(ddof=1) / math.sqrt(len(values)))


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
