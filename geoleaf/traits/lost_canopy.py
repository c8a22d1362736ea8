"""Counting leaves that have fallen, which the shares of the visible canopy cannot see.

With d the share of the canopy that is gone, total severity = d + (1 - d) x visible severity.
"""

import numpy as np
import pandas as pd

from geoleaf.core.columns import has_flag
from geoleaf.traits import published
from geoleaf.traits.fractions import LOW_COVER_SHARE, NO_CANOPY_BELOW, reference_cover

_SHARES = ("healthy_frac", "infected_frac", "dead_frac")
NEEDED_COLUMNS = ("plant_frac", *_SHARES)


def is_thin(flags: pd.Series) -> pd.Series:
    return has_flag(flags, "low_cover") | has_flag(flags, "no_canopy")


def loss_against_better_plots(plant_frac: pd.Series) -> pd.Series:
    """With one date only, the trial's better plots stand in for what a plot once had."""
    reference = max(reference_cover(plant_frac), NO_CANOPY_BELOW)
    return (1 - plant_frac / reference).clip(0, 1).mask(plant_frac < NO_CANOPY_BELOW, 1.0)


def loss_from_peak(plant_frac: np.ndarray, seen_whole: np.ndarray) -> np.ndarray:
    """Defoliation for arrays shaped (plots, dates): the fall from a plot's highest cover up to that date.

    Growth before the peak is no loss. Until a plot has had a canopy it has none to lose, and is NaN.
    A glimpse of part of a plot sets no peak for later dates.
    """
    peak = np.fmax(np.fmax.accumulate(np.where(seen_whole, plant_frac, np.nan), axis=1), plant_frac)
    emerged = np.fmax.accumulate(plant_frac, axis=1) >= NO_CANOPY_BELOW
    loss = np.where(plant_frac < NO_CANOPY_BELOW, 1.0, 1 - plant_frac / np.maximum(peak, NO_CANOPY_BELOW))
    return np.where(emerged, loss, np.nan)


def is_poor_stand(plant_frac: pd.Series, loss: pd.Series) -> pd.Series:
    """Which plots would be thin on this date even with all the canopy that they ever had."""
    return plant_frac < (1 - loss) * LOW_COVER_SHARE * reference_cover(plant_frac)


def total_severity_pct(severity_pct: pd.Series, loss: pd.Series) -> pd.Series:
    return 100 * loss + (1 - loss) * severity_pct.mask(loss == 1, 0)


def counting_lost_leaves(
    trait: str, table: pd.DataFrame, loss: pd.Series, *, rises: bool = True
) -> pd.Series:
    """Return a trait of the leaves that remain, as it would be if those lost were dead leaves.

    A count, or the share of one class, has no such value. It becomes the worst in the trial, which is
    the highest if it `rises` with disease.
    """
    if trait == "severity_pct":
        return total_severity_pct(table[trait], loss)
    shares = table.reindex(columns=list(_SHARES)).fillna(0).mul(1 - loss, axis=0)
    shares["dead_frac"] += loss
    if trait == "score":
        return published.with_published_score(shares.assign(flags=""))["score"]
    if trait in ("healthy_frac", "dead_frac"):
        return shares[trait]
    worst = table[trait].max() if rises else table[trait].min()
    return pd.Series(worst, table.index, float).where(loss.notna())


def is_recomputed(trait: str) -> bool:
    """Whether `counting_lost_leaves` goes by how much was lost. Other traits become the trial's worst."""
    return trait in ("severity_pct", "score", "healthy_frac", "dead_frac")


def correction_in_words(trait: str) -> str:
    """What `counting_lost_leaves` does to a trait."""
    if is_recomputed(trait):
        return "counts the canopy that they lack as dead"
    return "is taken as the worst in the trial"
