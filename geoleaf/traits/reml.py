"""A linear mixed model with one effect per genotype, fitted by restricted maximum likelihood.

    y = genotype + fixed effects + random terms + error

Each random term has independent effects and one variance. Every plot has exactly one genotype, so that
block of the mixed-model equations is diagonal and is solved out: a step costs time in proportion to the
number of genotypes, not to its cube. Each genotype's effect may be random or fixed.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import linalg, optimize

GENOTYPE, RESIDUAL = "genotype", "residual"
_LOG_RATIO_LIMIT = 16.0
_LOG_RATIO_OF_NOTHING = -28.0
LEAST_DIMENSION = 1e-3
"""A random term that spends fewer parameters than this has a variance of 0."""
_WARM_UP_STEPS = 25


@dataclass(frozen=True)
class Solution:
    """The model at one set of variances."""

    deviance: float
    """Minus twice the restricted log-likelihood, less a constant."""
    variances: dict[str, float]
    dimensions: dict[str, float]
    """The effective number of parameters that each random term spends."""
    squares: dict[str, float]
    """The sum of each random term's squared effects."""
    genotype_effects: np.ndarray
    fixed_effects: np.ndarray
    random_effects: dict[str, np.ndarray]
    own_variances: np.ndarray
    shared_errors: np.ndarray
    """The genotype effects' errors have covariance diag(own_variances) + shared_errors @ shared_errors.T."""

    @property
    def standard_errors(self) -> np.ndarray:
        return np.sqrt(self.own_variances + np.sum(self.shared_errors**2, axis=1))

    def difference_errors(self, weights: np.ndarray) -> np.ndarray:
        """The standard error of each genotype's difference from a weighted mean of genotypes."""
        own = self.own_variances * (1 - 2 * weights) + self.own_variances @ weights**2
        shared = np.sum((self.shared_errors - weights @ self.shared_errors) ** 2, axis=1)
        return np.sqrt(np.maximum(own + shared, 0))

    def mean_difference_variance(self, among: np.ndarray) -> float:
        """The error variance of the difference between two of the chosen genotypes, averaged over pairs."""
        centred = self.shared_errors[among] - self.shared_errors[among].mean(axis=0)
        return float(2 * self.own_variances[among].mean() + 2 * np.sum(centred**2) / (len(centred) - 1))


def fit_reml(
    y: np.ndarray,
    genotypes: np.ndarray,
    fixed: np.ndarray,
    random: Mapping[str, np.ndarray],
    *,
    is_random: np.ndarray,
) -> Solution:
    """Fit the model. `genotypes` numbers them from 0, and `is_random` has an entry for each.

    `fixed` needs an intercept only if some are random. It is then their mean.
    """
    equations = _Equations(y, genotypes, fixed, random, is_random)
    log_ratios = np.zeros(len(equations.terms))
    if not equations.terms:
        return equations.solve(log_ratios)

    def parts(at: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        solution = equations.solve(at)
        dimensions = np.array([solution.dimensions[term] for term in equations.terms])
        squares = np.array([solution.squares[term] / solution.variances[term] for term in equations.terms])
        return solution.deviance, dimensions, squares

    def deviance_and_gradient(at: np.ndarray) -> tuple[float, np.ndarray]:
        deviance, dimensions, squares = parts(at)
        return deviance, dimensions - squares

    # Schall's steps are safe from any start, but crawl near the end, where a quasi-Newton search is quick.
    for _ in range(_WARM_UP_STEPS):
        _, dimensions, squares = parts(log_ratios)
        step = np.log(np.maximum(squares, 1e-12) / np.maximum(dimensions, 1e-12))
        log_ratios = np.clip(log_ratios + np.clip(step, -2, 2), -_LOG_RATIO_LIMIT, _LOG_RATIO_LIMIT)
    best = optimize.minimize(
        deviance_and_gradient,
        log_ratios,
        jac=True,
        method="L-BFGS-B",
        bounds=[(-_LOG_RATIO_LIMIT, _LOG_RATIO_LIMIT)] * len(log_ratios),
        options={"ftol": 1e-11, "gtol": 1e-4, "maxfun": 200},
    )
    # A search over logarithms never reaches 0, and what is left would tell apart genotypes that are tied.
    return equations.solve(np.where(parts(best.x)[1] < LEAST_DIMENSION, _LOG_RATIO_OF_NOTHING, best.x))


class _Equations:
    """Henderson's equations, with the genotype means taken out of their cross-products."""

    def __init__(
        self,
        y: np.ndarray,
        genotypes: np.ndarray,
        fixed: np.ndarray,
        random: Mapping[str, np.ndarray],
        is_random: np.ndarray,
    ) -> None:
        self.terms = [*random, GENOTYPE] if is_random.any() else [*random]
        self._is_random = is_random
        self._counts = np.bincount(genotypes)
        columns = np.column_stack([fixed, *random.values(), y])
        self._means = means_by_genotype(columns, genotypes)
        columns -= self._means[genotypes]
        self._within = columns.T @ columns
        edges = np.cumsum([fixed.shape[1], *(each.shape[1] for each in random.values())])
        self._places = dict(zip(random, map(slice, edges[:-1], edges[1:]), strict=True))
        self._n_fixed = fixed.shape[1]
        self._freedom = len(y) - self._n_fixed - np.sum(~is_random)
        self._least_squares = 1e-12 * len(y) * y.var()

    def solve(self, log_ratios: np.ndarray) -> Solution:
        """The solution when each term's variance is the residual variance times the given ratio."""
        ratios = dict(zip(self.terms, np.exp(log_ratios), strict=True))
        shrinkage = self._is_random / ratios.get(GENOTYPE, 1.0)
        totals = self._counts + shrinkage
        kept = self._counts / totals
        system = self._within.copy()
        if GENOTYPE in ratios:
            between = self._means * np.sqrt(kept * shrinkage)[:, None]
            system += between.T @ between
        penalties = np.zeros(len(system) - 1)
        for term, place in self._places.items():
            penalties[place] = 1 / ratios[term]
        factor = linalg.cholesky(system[:-1, :-1] + np.diag(penalties), lower=True)
        inverse_factor = linalg.solve_triangular(factor, np.eye(len(factor)), lower=True)
        projected = inverse_factor @ system[:-1, -1]
        effects = inverse_factor.T @ projected
        residual = max(system[-1, -1] - projected @ projected, self._least_squares) / self._freedom

        genotype_effects = kept * (self._means[:, -1] - self._means[:, :-1] @ effects)
        shared = (kept[:, None] * self._means[:, :-1]) @ inverse_factor.T
        spent = 1 - penalties * np.sum(inverse_factor**2, axis=0)
        dimensions = {term: float(spent[place].sum()) for term, place in self._places.items()}
        squares = {term: float(effects[place] @ effects[place]) for term, place in self._places.items()}
        log_determinant = 2 * np.log(np.diag(factor)).sum() - np.log(penalties[self._n_fixed :]).sum()
        if GENOTYPE in ratios:
            lines = self._is_random
            dimensions[GENOTYPE] = float(kept[lines].sum() - shrinkage @ np.sum(shared**2, axis=1))
            squares[GENOTYPE] = float(np.sum(genotype_effects[lines] ** 2))
            log_determinant += np.log(totals[lines] / shrinkage[lines]).sum()
        return Solution(
            deviance=float(self._freedom * np.log(residual) + log_determinant),
            variances={term: float(r * residual) for term, r in ratios.items()} | {RESIDUAL: float(residual)},
            dimensions=dimensions,
            squares=squares,
            genotype_effects=genotype_effects,
            fixed_effects=effects[: self._n_fixed],
            random_effects={term: effects[place] for term, place in self._places.items()},
            own_variances=residual / totals,
            shared_errors=np.sqrt(residual) * shared,
        )


def means_by_genotype(columns: np.ndarray, genotypes: np.ndarray) -> np.ndarray:
    """The mean of each column over each genotype's plots."""
    counts = np.bincount(genotypes)
    sums = np.zeros((len(counts), columns.shape[1]))
    np.add.at(sums, genotypes, columns)
    return sums / counts[:, None]
