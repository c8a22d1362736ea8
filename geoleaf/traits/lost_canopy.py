"""Which plots have lost leaves, and how much of its own canopy each has lost over a season."""

import numpy as np
import pandas as pd

from geoleaf.core.columns import has_flag
from geoleaf.core.total_severity import NO_CANOPY_BELOW

LOST_CANOPY = "lost_canopy"
"""The code of the concern that a trait flatters plots which have lost leaves."""
MUCH_LOST = 1 / 3
"""Past this share of the canopy, the leaves that remain say little about the disease."""


def is_thin(flags: pd.Series) -> pd.Series:
    """Find the plots that are flagged as thin or bare."""
    return has_flag(flags, "low_cover") | has_flag(flags, "no_canopy")


def loss_from_peak(plant_frac: np.ndarray, seen_whole: np.ndarray) -> np.ndarray:
    """Return defoliation for arrays shaped (plots, dates): the fall from a plot's highest cover so far.

    Growth before the peak is no loss. Until a plot has had a canopy it has none to lose, and is NaN.
    A sliver of a plot tells nothing of its cover, so the loss stays as it was last seen.
    """
    cover = np.where(seen_whole, plant_frac, np.nan)
    peak = np.fmax.accumulate(cover, axis=1)
    loss = np.where(cover < NO_CANOPY_BELOW, 1.0, 1 - cover / np.maximum(peak, NO_CANOPY_BELOW))
    loss = np.where(peak >= NO_CANOPY_BELOW, loss, np.nan)
    last_seen = pd.DataFrame(loss).ffill(axis=1).fillna(0).to_numpy()
    return np.where(~seen_whole & np.isfinite(plant_frac), last_seen, loss)
