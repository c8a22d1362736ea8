"""Disease progress: the areas under a plot's curve, and the rate at which it rises."""

import math
from typing import NamedTuple

import numpy as np
import scipy

from geoleaf.core.scales import Scale

_NEAREST_TO_AN_END = 0.001
"""The logit of 0 or 1 is infinite, so shares are held this far from them."""


class Curve(NamedTuple):
    """One plot's season. What its values cannot give is NaN."""

    n_dates: int
    audpc: float
    raudpc: float
    audps: float
    infection_rate: float
    final_value: float


def summarise(days: np.ndarray, values: np.ndarray, scale: Scale | None) -> Curve:
    """`values` has one entry for each of the season's dates, in order, NaN where the plot was missed.

    A straight line bridges a missed date. Nothing can stand in for the first or last, so without
    them there is no area.
    """
    known = np.isfinite(values)
    t, y = days[known], values[known]
    rate = _infection_rate(t, scale.share(y)) if scale and len(y) > 1 else math.nan
    if not (known[0] and known[-1]):
        return Curve(len(y), math.nan, math.nan, math.nan, rate, values[-1])
    area, duration = float(np.trapezoid(y, t)), t[-1] - t[0]
    return Curve(
        n_dates=len(y),
        audpc=area,
        raudpc=float(scale.share(area / duration)) + 0.0 if scale else math.nan,
        audps=area + (y[0] + y[-1]) / 2 * duration / (len(values) - 1),
        infection_rate=rate,
        final_value=y[-1],
    )


def _infection_rate(days: np.ndarray, shares: np.ndarray) -> float:
    """The slope of logit(disease) on days.

    Days before the disease starts or after it has taken everything say nothing of its speed, so only
    the last and the first of them count. A plot lost from the start has no rate, where 0 would flatter it.
    """
    started, unfinished = shares >= _NEAREST_TO_AN_END, shares <= 1 - _NEAREST_TO_AN_END
    if not started.any():
        return 0.0
    if not unfinished.any():
        return math.nan
    rise = slice(max(np.argmax(started) - 1, 0), len(shares) - np.argmax(unfinished[::-1]) + 1)
    t, y = days[rise], scipy.special.logit(np.clip(shares[rise], _NEAREST_TO_AN_END, 1 - _NEAREST_TO_AN_END))
    return float((t - t.mean()) @ (y - y[0]) / np.sum((t - t.mean()) ** 2))
