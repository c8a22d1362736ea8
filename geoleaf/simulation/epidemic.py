"""How disease spreads through the simulated trial, and how a person would rate it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from geoleaf.simulation.field import CHECKS

MEAN_MIDPOINT_DAY = 41.0
GENOTYPE_SD_DAYS = 9.0
CHECK_DELAYS_DAYS = dict(zip(CHECKS, (22.0, -19.0), strict=True))
GRADIENT_DAYS = 22.0
"""The epidemic starts in one corner, and takes this long to reach the opposite one."""
PLOT_SD_DAYS = 2.5
DAYS_TO_DIE = 11
DAYS_TO_FALL = 20


class Stages(NamedTuple):
    """For each plot, the share of its leaves that has reached each stage or a later one."""

    discoloured: np.ndarray
    dead: np.ndarray
    fallen: np.ndarray


@dataclass(frozen=True)
class PlotCrops:
    """What differs from plot to plot."""

    midpoint_day: np.ndarray
    """When half the leaves have symptoms."""
    rate_per_day: np.ndarray
    vigour: np.ndarray
    """Plant width, relative to the average."""
    paleness: np.ndarray
    """Where the healthy leaves lie between the darkest green, 0, and the palest, 1."""

    def stages(self, day: float) -> Stages:
        """Logistic progress, which each later stage follows after a delay."""
        days_past = day - self.midpoint_day
        return Stages(
            *(expit(self.rate_per_day * (days_past - lag)) for lag in (0, DAYS_TO_DIE, DAYS_TO_FALL))
        )


def sow(plots: pd.DataFrame, rng: np.random.Generator) -> PlotCrops:
    """Give each genotype its resistance and looks, and each plot its place in the gradient and its luck."""
    entry, names = pd.factorize(plots["genotype"], sort=True)

    def inherited(sd: float) -> np.ndarray:
        return rng.normal(0, sd, len(names)).clip(-2 * sd, 2 * sd)[entry]

    check_delay = plots["genotype"].map(CHECK_DELAYS_DAYS).to_numpy(float)
    resistance_days = np.where(np.isnan(check_delay), inherited(GENOTYPE_SD_DAYS), check_delay)
    distance = np.hypot(*(plots[axis].to_numpy() / plots[axis].max() for axis in ("row", "column")))
    arrival_days = GRADIENT_DAYS * (distance - distance.mean()) / np.sqrt(2)
    luck_days = rng.normal(0, PLOT_SD_DAYS, len(plots))
    return PlotCrops(
        midpoint_day=MEAN_MIDPOINT_DAY + resistance_days + arrival_days + luck_days,
        rate_per_day=0.115 * np.exp(inherited(0.1)),
        vigour=1 + inherited(0.06) + rng.normal(0, 0.025, len(plots)),
        paleness=0.5 + inherited(0.25),
    )


def visual_ratings(total_severity: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Whole numbers from 1 to 9. Like most scales, this one has finer steps at its healthy end."""
    exact = 1 + 8 * total_severity**0.75
    return np.clip(np.rint(exact + rng.normal(0, 0.5, len(exact))), 1, 9).astype(int)
