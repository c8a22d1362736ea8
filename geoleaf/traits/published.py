"""The 1 to 9 rating published for peanut leaf spot."""

import numpy as np
import pandas as pd

from geoleaf.core.columns import has_flag

INTERCEPT, PER_INFECTED, PER_DEAD = 1.0, 11.2621, 7.6794
LOWEST, HIGHEST = 1.0, 9.0


def unscored(table: pd.DataFrame) -> pd.DataFrame:
    """The table with empty score columns."""
    return table.assign(score=np.nan, score_low=np.nan, score_high=np.nan, score_basis=None)


def with_published_score(table: pd.DataFrame) -> pd.DataFrame:
    """Score each row from its fractions, except where leaves may have dropped: the rest may be green."""
    score = INTERCEPT + PER_INFECTED * table["infected_frac"] + PER_DEAD * table["dead_frac"]
    score = score.clip(LOWEST, HIGHEST).round(3).mask(has_flag(table["flags"], "low_cover"))
    basis = pd.Series("published", index=table.index, dtype=object).where(score.notna(), None)
    return unscored(table).assign(score=score, score_basis=basis)
