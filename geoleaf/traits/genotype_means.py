"""Adjusted genotype means, their errors and heritability, from one trait's value on each plot."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from geoleaf.traits.design import LEAST_GENOTYPES, Design, DesignError
from geoleaf.traits.reml import GENOTYPE, LEAST_DIMENSION, Solution, fit_reml

_MOST_CHECKS_COMPARED_SINGLY = 10
_TIED_SHARE_OF_SPREAD = 1e-8


@dataclass(frozen=True)
class GenotypeMeans:
    """The model is fitted twice: with genotypes fixed, for BLUEs, and random, for everything else.

    Checks are fixed in both fits. They were chosen for being extreme, and are no sample of the lines'
    variance.
    """

    table: pd.DataFrame
    """One row per genotype, in the design's order."""
    mean: float
    """The mean of the genotypes that are not checks."""
    variances: dict[str, float]
    dimensions: dict[str, float]
    heritability: float
    """Cullis's: 1 - (mean error variance of a difference between BLUPs) / (2 x genetic variance)."""
    difference_error: float
    """The standard error of a difference between two BLUEs, averaged over pairs."""
    trend: np.ndarray
    """For each plot, all that the model puts down to its place in the field."""
    residuals: np.ndarray


def genotype_means(values: np.ndarray, design: Design, checks: Sequence[str] = ()) -> GenotypeMeans:
    if np.ptp(values) == 0:
        raise DesignError(f"every plot has the value {values[0]:g}. Choose a trait or a date that varies.")
    is_line = ~np.isin(design.names, checks)
    if is_line.sum() < LEAST_GENOTYPES:
        raise DesignError(
            f"only {is_line.sum()} of its genotypes are not checks, and a genetic variance needs "
            f"{LEAST_GENOTYPES}. Name fewer checks with --check."
        )
    centre = values.mean()
    with_intercept = np.column_stack([np.ones(len(values)), design.fixed])
    model = values - centre, design.genotypes
    shrunk = fit_reml(*model, with_intercept, design.random, is_random=is_line)
    free = fit_reml(*model, design.fixed, design.random, is_random=np.zeros_like(is_line))
    mean = centre + shrunk.fixed_effects[0]
    trend = design.fixed @ shrunk.fixed_effects[1:]
    for term, columns in design.random.items():
        trend += columns @ shrunk.random_effects[term]
    counts = np.bincount(design.genotypes)
    table = pd.DataFrame(
        {
            "genotype": design.names,
            "n_plots": counts,
            "raw_mean": np.bincount(design.genotypes, values) / counts,
            "blue": centre + free.genotype_effects,
            "blue_se": free.standard_errors,
            "blup": mean + shrunk.genotype_effects,
            "blup_se": shrunk.standard_errors,
            **_differences(free, design.names, checks),
        }
    )
    return GenotypeMeans(
        table=table,
        mean=float(mean),
        variances={term: _or_zero(shrunk, term) for term in shrunk.variances},
        dimensions=shrunk.dimensions,
        heritability=max(
            0.0, 1 - shrunk.mean_difference_variance(is_line) / (2 * shrunk.variances[GENOTYPE])
        ),
        difference_error=float(np.sqrt(free.mean_difference_variance(np.ones_like(is_line)))),
        trend=trend,
        residuals=values - mean - shrunk.genotype_effects[design.genotypes] - trend,
    )


def _or_zero(solution: Solution, term: str) -> float:
    """The search is over logarithms, so a term that explains nothing ends up tiny rather than 0."""
    return solution.variances[term] if solution.dimensions.get(term, 1) > LEAST_DIMENSION else 0.0


def _differences(free: Solution, names: np.ndarray, checks: Sequence[str]) -> dict[str, np.ndarray]:
    """Each BLUE less the mean of the checks' BLUEs, and less each check's own."""
    if not checks:
        return {}
    groups = {"diff_from_checks": list(checks)}
    if 1 < len(checks) <= _MOST_CHECKS_COMPARED_SINGLY:
        groups |= {f"diff_from_check_{check}": [check] for check in checks}
    columns = {}
    for column, group in groups.items():
        weights = np.isin(names, group) / len(group)
        columns[column] = free.genotype_effects - weights @ free.genotype_effects
        columns[f"{column}_se"] = free.difference_errors(weights)
    return columns


def ranks(estimates: pd.Series, spread: float, *, ascending: bool) -> pd.Series:
    """Ranks from 1. Estimates that differ by no more than rounding, beside the plots' `spread`, share one."""
    ordered = estimates.dropna().sort_values(ascending=ascending)
    places = pd.Series(np.arange(1, len(ordered) + 1), ordered.index)
    is_tied = ordered.diff().abs() <= _TIED_SHARE_OF_SPREAD * spread
    return places.mask(is_tied).ffill().reindex(estimates.index).astype("Int64")
