"""The ways to fit ratings to a plot's fractions. Each gives a `Fit`, which is plain numbers.

No fit may score a plot as healthier for having more disease, however few plots were rated.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, FiniteFloat, NonNegativeInt, model_validator

from geoleaf.core.scales import Scale

FEATURES = ("infected_frac", "dead_frac", "green_cover")
"""The columns of every `features` array. A class that the model lacks is 0."""

_MOST_SUPPORT_VECTOR_PLOTS = 1000
_MOST_KNOTS = 40
_GRID_STEPS = 12


class _Numbers(BaseModel):
    model_config = ConfigDict(frozen=True)


class Line(_Numbers):
    """A rating as the intercept plus each column times its coefficient."""

    intercept: FiniteFloat
    infected_frac: FiniteFloat = 0.0
    dead_frac: FiniteFloat = 0.0
    green_cover: FiniteFloat = 0.0

    @classmethod
    def of(cls, intercept: float, slopes: np.ndarray) -> Self:
        return cls(intercept=intercept, **dict(zip(FEATURES, slopes + 0.0, strict=True)))

    @property
    def slopes(self) -> np.ndarray:
        return np.array([self.infected_frac, self.dead_frac, self.green_cover])

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return self.intercept + features @ self.slopes


class Polynomial(_Numbers):
    """Each term is the power of infected, the power of dead, and a coefficient."""

    terms: tuple[tuple[NonNegativeInt, NonNegativeInt, FiniteFloat], ...]
    least: tuple[FiniteFloat, FiniteFloat]
    most: tuple[FiniteFloat, FiniteFloat]

    def __call__(self, shares: np.ndarray) -> np.ndarray:
        """The value at shares measured from `least` (0) to `most` (1)."""
        unit = (shares - self.least) / np.maximum(np.subtract(self.most, self.least), 1e-9)
        return np.sum([c * unit[:, 0] ** i * unit[:, 1] ** j for i, j, c in self.terms], axis=0)


class Fit(_Numbers):
    """A line, bent by a curve or replaced by a polynomial. Past their ends, the line's slope carries on."""

    line: Line
    curve: tuple[tuple[FiniteFloat, FiniteFloat], ...] = ()
    """Pairs of the line's value and the rating, to interpolate between."""
    polynomial: Polynomial | None = None

    @model_validator(mode="after")
    def _curve_is_in_order(self) -> Self:
        if list(self.curve) != sorted(self.curve):
            raise ValueError("the curve's points must be in rising order")
        return self

    def __call__(self, features: np.ndarray) -> np.ndarray:
        if self.polynomial:
            inside = np.clip(features[:, :2], self.polynomial.least, self.polynomial.most)
            return self.polynomial(inside) + (features[:, :2] - inside) @ self.line.slopes[:2]
        straight = self.line(features)
        if not self.curve:
            return straight
        x, y = np.transpose(self.curve)
        return np.interp(straight, x, y) + straight - np.clip(straight, x[0], x[-1])


@dataclass(frozen=True)
class Rated:
    """Plots and their ratings."""

    features: np.ndarray
    ratings: np.ndarray
    scale: Scale

    def __getitem__(self, rows: np.ndarray) -> "Rated":
        return Rated(self.features[rows], self.ratings[rows], self.scale)


def linear(rated: Rated, *, cover: bool = False) -> Fit:
    """The peanut paper's model. Where the ratings cannot tell infected from dead, they share one slope."""
    return Fit(line=_line(rated, cover=cover, tied=not _classes_can_be_told_apart(rated)))


def monotone(rated: Rated, *, cover: bool = False) -> Fit:
    """A rising curve through the ratings, along a line with two slopes or one, whichever suits it."""
    lines = linear(rated, cover=cover).line, _line(rated, cover=cover, tied=True)
    fits = [Fit(line=line, curve=_curve(line(rated.features), rated.ratings)) for line in lines]
    return min(fits, key=lambda fit: float(np.sum((fit(rated.features) - rated.ratings) ** 2)))


def support_vector(rated: Rated, degree: int) -> Fit:
    """Support-vector regression with a polynomial kernel, written out as the polynomial that it is."""
    from sklearn.svm import SVR  # a second to import, and scoring never needs it

    least, most = rated.features[:, :2].min(axis=0), rated.features[:, :2].max(axis=0)
    kept = rated[
        np.argsort(rated.ratings, kind="stable")[:: 1 + len(rated.ratings) // _MOST_SUPPORT_VECTOR_PLOTS]
    ]
    unit = (kept.features[:, :2] - least) / np.maximum(most - least, 1e-9)
    spread = float(kept.ratings.std()) or 1.0
    machine = SVR(kernel="poly", degree=degree, gamma=2, coef0=1, C=3 * spread, epsilon=spread / 10)
    machine.fit(unit - 0.5, kept.ratings)
    powers = [(i, j) for i in range(degree + 1) for j in range(degree + 1 - i)]
    grid = _unit_grid()
    basis = np.column_stack([grid[:, 0] ** i * grid[:, 1] ** j for i, j in powers])
    coefficients = np.linalg.lstsq(basis, machine.predict(grid - 0.5))[0]
    terms = tuple((i, j, float(c)) for (i, j), c in zip(powers, coefficients, strict=True))
    polynomial = Polynomial(terms=terms, least=tuple(least), most=tuple(most))
    return Fit(line=linear(rated).line, polynomial=polynomial)


def turns_back(fit: Fit, scale: Scale) -> bool:
    """Whether more disease lowers the fit, for any possible plot, by over a fiftieth of the scale."""
    if fit.polynomial is None:
        return False
    shares = fit.polynomial.least + _unit_grid() * np.subtract(fit.polynomial.most, fit.polynomial.least)
    disease = scale.share(scale.held(fit.polynomial(shares)))
    disease = np.where(shares.sum(axis=1) <= 1, disease, np.nan).reshape(_GRID_STEPS, _GRID_STEPS)
    worst_so_far = np.fmax.accumulate(np.fmax.accumulate(disease, axis=0), axis=1)
    return bool(np.nanmax(worst_so_far - disease) > 0.02)


MethodName = Literal[
    "linear",
    "linear_cover",
    "monotone",
    "monotone_cover",
    "svm_linear",
    "svm_quadratic",
    "svm_cubic",
    "ridge",
]


@dataclass(frozen=True)
class Method:
    name: MethodName
    title: str
    fit: Callable[[Rated], Fit]
    uses_cover: bool = False


METHODS = (
    Method("linear", "Linear in infected and dead", linear),
    Method("svm_linear", "Support vectors, linear", lambda rated: support_vector(rated, 1)),
    Method("linear_cover", "Linear, with green cover", lambda rated: linear(rated, cover=True), True),
    Method("monotone", "Monotone curve", monotone),
    Method("monotone_cover", "Monotone curve, with green cover", lambda r: monotone(r, cover=True), True),
    Method("svm_quadratic", "Support vectors, quadratic", lambda rated: support_vector(rated, 2)),
    Method("svm_cubic", "Support vectors, cubic", lambda rated: support_vector(rated, 3)),
)
"""Simplest first."""


def constant(rated: Rated) -> Fit:
    """The mean rating, whatever the fractions."""
    return Fit(line=Line(intercept=rated.ratings.mean()))


RIDGE = Method("ridge", "Ridge on all that was measured", constant)
"""Its scorer holds a `Ridge`, which takes the place of a fit to the fractions."""


def _line(rated: Rated, *, cover: bool, tied: bool) -> Line:
    """Least squares with no slope against disease.

    A rater cannot write 11 on a scale that ends at 9, so a line that passes the end of the scale
    is not in error at a plot rated there.
    """
    from scipy.optimize import nnls

    directions = [[1, 1, 0]] if tied else [[1, 0, 0], [0, 1, 0]]
    to_slopes = np.transpose(directions + [[0, 0, -1]] * cover)
    x, disease = rated.features @ to_slopes, rated.scale.share(rated.ratings)
    used = np.ones(len(x), bool)
    for _ in range(20):
        slopes = nnls(x[used] - x[used].mean(axis=0), disease[used] - disease[used].mean())[0]
        intercept = np.mean(disease[used] - x[used] @ slopes)
        fitted = intercept + x @ slopes
        in_error = ~((disease >= 1) & (fitted > 1) | (disease <= 0) & (fitted < 0))
        if np.array_equal(in_error, used) or len(np.unique(disease[in_error])) < 3:
            break
        used = in_error
    return Line.of(rated.scale.healthy + rated.scale.span * intercept, rated.scale.span * to_slopes @ slopes)


def _classes_can_be_told_apart(rated: Rated) -> bool:
    """Whether each class's own slope would be known to within half of the slope that they share."""
    x = rated.features[:, :2] - rated.features[:, :2].mean(axis=0)
    y = rated.ratings - rated.ratings.mean()
    if len(y) <= 3 or np.linalg.svd(x, compute_uv=False)[-1] < 1e-4 * np.sqrt(len(y)):
        return False
    slopes = np.linalg.lstsq(x, y)[0]
    errors = np.sqrt(np.diag(np.linalg.inv(x.T @ x)) * np.sum((y - x @ slopes) ** 2) / (len(y) - 3))
    shared = np.linalg.lstsq(x.sum(axis=1, keepdims=True), y)[0][0]
    return bool(errors.max() < abs(shared) / 2)


def _curve(straight: np.ndarray, ratings: np.ndarray) -> tuple[tuple[float, float], ...]:
    """Isotonic regression with each step shrunk to its centre, so that the curve keeps plots in order."""
    from scipy.optimize import isotonic_regression

    x, place, counts = np.unique(straight, return_inverse=True, return_counts=True)
    steps = isotonic_regression(np.bincount(place, ratings) / counts, weights=counts)
    starts = steps.blocks[:-1][:: 1 + len(steps.blocks) // _MOST_KNOTS]
    sizes = np.add.reduceat(counts, starts)
    centres = np.add.reduceat(x * counts, starts) / sizes
    levels = np.add.reduceat(steps.x * counts, starts) / sizes
    return tuple(sorted(zip(centres.tolist(), levels.tolist(), strict=True)))


def _unit_grid() -> np.ndarray:
    return np.array(list(itertools.product(np.linspace(0, 1, _GRID_STEPS), repeat=2)))
