"""Severity with the missing canopy counted, which the shares of the visible leaves cannot see.

With d the share of the canopy that is gone, total severity = d + (1 - d) x visible severity
(Plaut and Berger 1980).
"""

import pandas as pd

from geoleaf.core.columns import free_names, has_flag

TOTAL = "total_severity_pct"
CLOSE_UP = "close_up"
NO_CANOPY_BELOW = 0.01
BETTER_PLOTS_QUANTILE = 0.9
SLIVER_BELOW = 0.5
_SPARSE_TRIAL_BELOW = 1 / 3
"""Under this cover in the better plots, even a bare plot lacks too little to be sure that it has lost all."""
_ORDINARY_SHORTFALL = 0.15
"""Healthy plots differ in cover, so this much less than the better plots' is no loss."""
_MOST_LOSS_PER_COVER = 2.9


def is_sliver(plots: pd.DataFrame) -> pd.Series:
    """Find the plots of which too little was imaged to tell their cover, unless none was imaged better."""
    coverage = plots.reindex(columns=["coverage"])["coverage"].astype(float)
    return (coverage < SLIVER_BELOW) & bool((coverage >= SLIVER_BELOW).any())


def reference_cover(plant_frac: pd.Series) -> float:
    """Return the plant cover of a trial's better plots, or NaN if none was measured."""
    return float(plant_frac.quantile(BETTER_PLOTS_QUANTILE, interpolation="higher"))


def known_cover(plots: pd.DataFrame) -> pd.Series:
    """Return each plot's plant cover, or NaN for a sliver."""
    cover = plots.reindex(columns=["plant_frac"])["plant_frac"].astype(float).mask(is_sliver(plots))
    return cover_in_close_ups(cover) if has_close_ups(plots) else cover


def has_close_ups(plots: pd.DataFrame) -> bool:
    """Say whether a table was measured on photos whose cover depends on the leaf's size and the framing."""
    return "flags" in plots and bool(has_flag(plots["flags"], CLOSE_UP).any())


def cover_in_close_ups(cover: pd.Series) -> pd.Series:
    """Take any plants for full cover: a close-up shows only whether leaves are left."""
    return cover.mask(cover >= NO_CANOPY_BELOW, 1)


def is_sparse(plots: pd.DataFrame) -> bool:
    """Say whether there are plants, and yet even the better plots have little cover."""
    cover = known_cover(plots)
    return bool(cover.max() >= NO_CANOPY_BELOW and reference_cover(cover) < _SPARSE_TRIAL_BELOW)


def missing_canopy(cover: pd.Series) -> pd.Series:
    """Return the share of its canopy that each plot lacks, with the better plots standing for what it had.

    The share starts from 0 where ordinary variation ends, and rises at a limited slope until it is the
    whole shortfall. So it has no step, and a point of cover never moves it by three.
    """
    full = reference_cover(cover)
    if not full >= NO_CANOPY_BELOW:
        return 0 * cover
    ramp = _MOST_LOSS_PER_COVER * ((1 - _ORDINARY_SHORTFALL) * full - cover)
    return (1 - cover / full).clip(upper=ramp).clip(lower=0)


def total_severity_pct(severity_pct: pd.Series, loss: pd.Series) -> pd.Series:
    """Count the lost share of each plot as diseased. A plot that has lost everything needs no severity."""
    return 100 * loss + (1 - loss) * severity_pct.mask(loss == 1, 0)


def with_total_severity(
    plots: pd.DataFrame, input_columns: list[str], *, is_grid: bool
) -> tuple[pd.DataFrame, list[str]]:
    """Fill a plot table's total severity, and rename a column of the user's that has its name.

    Nothing says that a cell of a ground grid was ever sown, so its bare ground is no loss.
    """
    ours = [name for name in plots if name not in input_columns]
    theirs = free_names(input_columns, [*ours, TOTAL])
    plots = plots.rename(columns=dict(zip(input_columns, theirs, strict=True)))
    cover = known_cover(plots)
    loss = missing_canopy(cover).fillna(0) * (not is_grid)
    visible = plots["severity_pct"].astype(float)
    # A bare plot has no leaves to judge. What little it does not lack is taken to be like the other plots.
    visible = visible.mask(visible.isna() & (loss > 0) & (cover < NO_CANOPY_BELOW), visible.median())
    total = total_severity_pct(visible, loss).round(4) if visible.count() else visible
    if TOTAL in plots:  # a copied table's own values stand
        given = plots.pop(TOTAL)
        total = given if given.count() else total
    plots.insert(list(plots).index("severity_pct") + 1, TOTAL, total)
    return plots, theirs
