"""A trial's design as the terms of a mixed model, or the reason that it cannot support one."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from geoleaf.core.errors import GeoleafError
from geoleaf.traits.field_trend import trend_terms
from geoleaf.traits.reml import means_by_genotype

MOST_PLOTS = 30_000
MOST_EFFECTS = 2_000
LEAST_GENOTYPES = 3
LEAST_REPEATS = 4
"""Plots beyond one for each genotype and replicate, from which the error is estimated."""
_LEAST_PLOTS_FOR_A_TREND = 24


class DesignError(GeoleafError):
    """A fault of the design. The caller adds the name of the file."""


@dataclass(frozen=True)
class Planting:
    """Where each measured plot's genotype was grown. Labels are text, and positions are numbers."""

    genotypes: np.ndarray
    reps: np.ndarray | None = None
    blocks: np.ndarray | None = None
    rows: np.ndarray | None = None
    columns: np.ndarray | None = None


@dataclass
class Design:
    """The model's columns, with one row per plot. The fixed ones are centred and have no intercept."""

    names: np.ndarray
    genotypes: np.ndarray
    """Each plot's place in `names`."""
    fixed: np.ndarray
    random: dict[str, np.ndarray] = field(default_factory=dict)
    has_reps: bool = False
    has_trend: bool = False
    notes: list[str] = field(default_factory=list)

    @property
    def repeats(self) -> int:
        return len(self.genotypes) - len(self.names) - self.fixed.shape[1]

    def can_estimate(self, columns: np.ndarray) -> bool:
        """Whether these further fixed effects can be told apart from genotypes and those already in."""
        both = np.hstack([self.fixed, columns])
        within = both - means_by_genotype(both, self.genotypes)[self.genotypes]
        return bool(np.linalg.matrix_rank(within, tol=1e-7) == both.shape[1])


def design_of(layout: Planting) -> Design:
    """Replicates are fixed. Blocks within them, rows, columns and the smooth trend are random."""
    names, genotypes = np.unique(layout.genotypes, return_inverse=True)
    design = Design(names, genotypes, np.empty((len(genotypes), 0)))
    reps = _levels(np.zeros(len(genotypes)) if layout.reps is None else layout.reps)
    factors = {} if layout.blocks is None else {"block": _levels(reps, layout.blocks)}
    if layout.rows is not None and layout.columns is not None:
        factors |= {"row": _levels(layout.rows), "column": _levels(layout.columns)}
    _refuse_by_size(design, [reps, *factors.values()])
    _add_reps(design, reps)
    if "row" in factors and len(genotypes) < _LEAST_PLOTS_FOR_A_TREND:
        design.notes.append(f"No spatial trend was fitted: it needs {_LEAST_PLOTS_FOR_A_TREND} plots.")
        del factors["row"], factors["column"]
    _add_factors(design, factors, reps)
    if "row" in factors:
        assert layout.rows is not None and layout.columns is not None
        _add_trend(design, layout.rows, layout.columns)
    return design


def _refuse_by_size(design: Design, factors: list[np.ndarray]) -> None:
    plots, genotypes = len(design.genotypes), len(design.names)
    effects = sum(levels.max() + 1 for levels in factors if levels.max() + 1 < plots)
    if plots > MOST_PLOTS or effects > MOST_EFFECTS:
        raise DesignError(
            f"it has {plots:,} plots and {effects:,} replicates, blocks, rows and columns; the limits are "
            f"{MOST_PLOTS:,} and {MOST_EFFECTS:,}. Analyse one trial at a time, with --where COLUMN=VALUE."
        )
    if genotypes < LEAST_GENOTYPES:
        raise DesignError(
            f"it has values for {genotypes} genotypes, and a genetic variance needs {LEAST_GENOTYPES}. "
            "Check that --genotype names the right column."
        )
    if plots == genotypes:
        raise DesignError(
            "no genotype is replicated, so differences between genotypes cannot be told from error. "
            "Check that --genotype names the right column; an unreplicated trial needs repeated checks."
        )


def _add_reps(design: Design, reps: np.ndarray) -> None:
    count = reps.max() + 1
    if count <= len(reps) - len(design.names) + 1:
        # Effects that sum to zero, so that a genotype's estimate is its mean over the replicates.
        contrasts = np.eye(count)[reps, :-1] - (reps == count - 1)[:, None]
        design.has_reps = bool(count > 1)
        if not design.has_reps or design.can_estimate(contrasts):
            design.fixed = contrasts
    if design.fixed.shape[1] < count - 1:
        raise DesignError(
            "some replicates share no genotype with the others, so their genotypes cannot be compared. "
            "Check that --rep names the right column, or analyse them apart with --where COLUMN=VALUE."
        )
    if design.repeats < LEAST_REPEATS:
        raise DesignError(
            f"it leaves {design.repeats} degrees of freedom for error, and at least {LEAST_REPEATS} are "
            "needed. More genotypes must be replicated, or the checks repeated more often."
        )


def _add_factors(design: Design, factors: dict[str, np.ndarray], reps: np.ndarray) -> None:
    """Leave out a factor that repeats another, or has a level for each plot: it would add nothing."""
    seen = [reps, np.zeros_like(reps), np.arange(len(reps))]
    for name, levels in factors.items():
        if any(_is_nested(levels, other) and _is_nested(other, levels) for other in seen):
            continue
        if _is_nested(design.genotypes, levels):
            fix = "Check that --block names the right column" if name == "block" else "Add --no-spatial"
            raise DesignError(
                f"every genotype's plots lie in a single {name}, so the effects of {name}s cannot be told "
                f"from those of genotypes. {fix}, and read the result as that of an unrandomised trial."
            )
        seen.append(levels)
        design.random[name] = np.eye(levels.max() + 1)[levels]


def _add_trend(design: Design, rows: np.ndarray, columns: np.ndarray) -> None:
    terms = trend_terms(rows, columns)
    for slope in terms.fixed.T:
        if design.repeats > LEAST_REPEATS and design.can_estimate(slope[:, None]):
            design.fixed = np.column_stack([design.fixed, slope])
    design.random |= terms.random
    design.has_trend = True


def _levels(*labels: np.ndarray) -> np.ndarray:
    """A number from 0 for each combination of labels."""
    return pd.MultiIndex.from_arrays(labels).factorize(sort=True)[0]


def _is_nested(inner: np.ndarray, outer: np.ndarray) -> bool:
    return bool(_levels(inner, outer).max() == inner.max())
