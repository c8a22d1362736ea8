"""A calibration as it is stored, and the scores and intervals that it gives a plot table."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, NonNegativeFloat, PositiveFloat

from geoleaf.core.columns import has_flag, with_flag, without_flag
from geoleaf.core.concerns import Concern
from geoleaf.core.scales import Scale
from geoleaf.core.version import __version__
from geoleaf.traits.rating_fits import FEATURES, Fit, Line, MethodName

CALIBRATION_FORMAT = 1
OUTSIDE = "outside_calibration"
MOST_GSD_RATIO = 1.5
# A plot is outside a rated range when it passes it by a twentieth of its width, and by at least 0.01.
_RANGE_SLACK, _LEAST_RANGE_SLACK = 0.05, 0.01


@dataclass(frozen=True)
class Canopies:
    """What a calibration reads from a plot table."""

    features: np.ndarray
    """One column for each of `FEATURES`, with 0 for what is unknown."""
    has_shares: np.ndarray
    has_cover: np.ndarray
    thin: np.ndarray
    """Flagged `low_cover` or `no_canopy`: the leaves that remain understate the disease."""

    @classmethod
    def of(cls, table: pd.DataFrame) -> Self:
        values = table.reindex(columns=list(FEATURES)).to_numpy(float, na_value=np.nan)
        thin = has_flag(table["flags"], "low_cover") | has_flag(table["flags"], "no_canopy")
        known = np.isfinite(values)
        return cls(np.nan_to_num(values), known[:, :2].any(axis=1), known[:, 2], thin.to_numpy(bool))

    def __getitem__(self, rows: np.ndarray) -> "Canopies":
        return Canopies(self.features[rows], self.has_shares[rows], self.has_cover[rows], self.thin[rows])

    @property
    def measured(self) -> np.ndarray:
        return self.has_shares | self.thin & self.has_cover

    @property
    def full(self) -> np.ndarray:
        return self.has_shares & ~self.thin


class Scorer(BaseModel):
    """Everything that turns a plot's fractions into its score."""

    model_config = ConfigDict(frozen=True)

    scale: Scale
    fit: Fit
    thin_canopy: Line
    """A line in green cover. A thin plot gets the worse of this and the fit, and a bare one gets this."""

    def scores(self, canopies: Canopies) -> np.ndarray:
        by_shares = np.where(canopies.has_shares, self.fit(canopies.features), np.nan)
        by_cover = np.where(canopies.thin & canopies.has_cover, self.thin_canopy(canopies.features), np.nan)
        return self.scale.held(self.scale.worse(by_shares, by_cover))


class Interval(BaseModel):
    """Half the width of the 90% interval."""

    model_config = ConfigDict(frozen=True)

    by_score: Annotated[tuple[tuple[FiniteFloat, NonNegativeFloat], ...], Field(min_length=1)]
    """Pairs of a score and the half-width there, to interpolate between."""
    thin_canopy: NonNegativeFloat

    def half_widths(self, scores: np.ndarray, thin: np.ndarray) -> np.ndarray:
        return np.where(thin, self.thin_canopy, np.interp(scores, *np.transpose(sorted(self.by_score))))


class Calibration(Scorer):
    """The contents of `calibration.json`."""

    format_version: int = CALIBRATION_FORMAT
    geoleaf_version: str = __version__
    trait: str
    model: str
    model_sha256: str
    gsd_mm: PositiveFloat | None
    method: MethodName
    linear: Line
    """The peanut paper's model on these ratings, whichever method was kept."""
    n_plots: int
    cv_rmse: NonNegativeFloat
    mean_rmse: NonNegativeFloat
    """The error of giving every plot the mean rating."""
    interval: Interval
    fitted_range: dict[str, tuple[FiniteFloat, FiniteFloat]]
    concerns: list[Concern] = []
    """The blocking concerns of the run that it was fitted on. Every run that it scores inherits them."""

    def suits_gsd(self, gsd_mm: np.ndarray) -> np.ndarray:
        """Images of unknown scale suit only a calibration that was fitted on such images."""
        if self.gsd_mm is None:
            return np.ones(len(gsd_mm), bool)
        return np.abs(np.log(gsd_mm / self.gsd_mm)) <= np.log(MOST_GSD_RATIO)


def with_scores(table: pd.DataFrame, calibration: Calibration) -> pd.DataFrame:
    """A table of plots or of images, with its score columns and their flag replaced."""
    canopies = Canopies.of(table)
    scores = calibration.scores(canopies)
    half_widths = calibration.interval.half_widths(scores, canopies.thin)
    gsd_mm = table.get("working_gsd_mm", table["gsd_mm"]).to_numpy(float, na_value=np.nan)
    outside = canopies.measured & (_outside(canopies, calibration) | ~calibration.suits_gsd(gsd_mm))
    return table.assign(
        score=scores.round(3),
        score_low=calibration.scale.held(scores - half_widths).round(3),
        score_high=calibration.scale.held(scores + half_widths).round(3),
        score_basis=pd.Series("calibrated", table.index).where(canopies.measured),
        flags=with_flag(without_flag(table["flags"], OUTSIDE), OUTSIDE, outside),
    )


def _outside(canopies: Canopies, calibration: Calibration) -> np.ndarray:
    """Which plots pass the rated plots' range in a column that their score depends on.

    So does one with under half the green cover of any rated: where a whole field has lost its leaves,
    no plot is thin beside the others.
    """
    by_cover = canopies.thin | (calibration.fit.line.green_cover != 0)
    least_cover = calibration.fitted_range.get("green_cover", (0, 1))[0]
    outside = canopies.has_cover & (canopies.features[:, 2] < least_cover / 2)
    for place, name in enumerate(FEATURES):
        least, most = calibration.fitted_range.get(name, (0, 1))
        slack = max(_RANGE_SLACK * (most - least), _LEAST_RANGE_SLACK)
        beyond = np.abs(canopies.features[:, place] - (least + most) / 2) > (most - least) / 2 + slack
        outside |= beyond & (by_cover if name == "green_cover" else canopies.has_shares)
    return outside
