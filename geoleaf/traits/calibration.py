"""A calibration as it is stored, and the scores and intervals that it gives a plot table."""

from dataclasses import dataclass, field
from typing import Annotated, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, NonNegativeFloat, PositiveFloat

from geoleaf.core.columns import has_flag, with_flag, without_flag
from geoleaf.core.concerns import Concern
from geoleaf.core.scales import Scale
from geoleaf.core.version import __version__
from geoleaf.traits.rating_fits import FEATURES, Fit, Line, MethodName
from geoleaf.traits.ridge import Ridge

CALIBRATION_FORMAT = 2
FORMAT_WITHOUT_RIDGE = 1
"""Earlier releases can apply a fit to fractions, and must refuse a ridge."""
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
    predictors: pd.DataFrame = field(default_factory=pd.DataFrame)
    """All else that a fit may learn from. It may have no columns."""
    needs_shares: bool = True
    """False if no plot of the table has shares, so that its predictors are all there is."""

    @classmethod
    def of(cls, table: pd.DataFrame, predictors: pd.DataFrame | None = None) -> Self:
        values = table.reindex(columns=list(FEATURES)).to_numpy(float, na_value=np.nan)
        thin = has_flag(table["flags"], "low_cover") | has_flag(table["flags"], "no_canopy")
        known = np.isfinite(values)
        return cls(
            features=np.nan_to_num(values),
            has_shares=known[:, :2].any(axis=1),
            has_cover=known[:, 2],
            thin=thin.to_numpy(bool),
            predictors=pd.DataFrame(index=table.index) if predictors is None else predictors,
            needs_shares=bool(known[:, :2].any()),
        )

    def __getitem__(self, rows: np.ndarray) -> "Canopies":
        predictors = self.predictors.iloc[rows] if len(self.predictors.columns) else self.predictors
        return Canopies(
            self.features[rows],
            self.has_shares[rows],
            self.has_cover[rows],
            self.thin[rows],
            predictors=predictors,
            needs_shares=self.needs_shares,
        )

    @property
    def has_predictors(self) -> np.ndarray:
        """Which plots have most of the predictors."""
        if not len(self.predictors.columns):
            return np.zeros(len(self.thin), bool)
        return np.asarray(np.isfinite(self.predictors.to_numpy(float)).mean(axis=1) > 0.5)

    @property
    def measured(self) -> np.ndarray:
        return self.has_shares | self.thin & self.has_cover if self.needs_shares else self.has_predictors

    @property
    def full(self) -> np.ndarray:
        return self.measured & ~self.thin


class Scorer(BaseModel):
    """Everything that turns a plot's fractions into its score."""

    model_config = ConfigDict(frozen=True)

    scale: Scale
    fit: Fit
    thin_canopy: Line
    """A line in green cover. A thin plot gets the worse of this and the fit, and a bare one gets this."""
    ridge: Ridge | None = None
    """If there is one, it takes the place of `fit`."""

    def scores(self, canopies: Canopies) -> np.ndarray:
        if self.ridge:
            fitted = np.where(canopies.measured, self.ridge(canopies.predictors), np.nan)
        else:
            fitted = np.where(canopies.has_shares, self.fit(canopies.features), np.nan)
        by_cover = np.where(canopies.thin & canopies.has_cover, self.thin_canopy(canopies.features), np.nan)
        return self.scale.held(self.scale.worse(fitted, by_cover))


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
    linear: Line | None
    """The peanut paper's model on these ratings, whichever method was kept."""
    n_plots: int
    cv_rmse: NonNegativeFloat
    mean_rmse: NonNegativeFloat
    """The error of giving every plot the mean rating."""
    interval: Interval
    fitted_range: dict[str, tuple[FiniteFloat, FiniteFloat]]
    concerns: list[Concern] = []
    """The blocking concerns of the run that it was fitted on. Every run that it scores inherits them."""
    flight: dict[str, FiniteFloat] = {}
    """With a ridge: each predictor's mean over all the plots, by which its own flight is recognised."""
    other_flights: "Calibration | None" = None
    """With a ridge: the best fit to the fractions alone, which depend far less on the light."""

    def for_flight(self, predictors: pd.DataFrame) -> "Calibration | None":
        """Return the fit that may score plots with these predictors, if there is one."""
        means = predictors.reindex(columns=list(self.flight)).mean().to_numpy(float)
        is_own = np.allclose(means, list(self.flight.values()), rtol=1e-5, atol=1e-5)
        return self if is_own else self.other_flights

    def suits_gsd(self, gsd_mm: np.ndarray) -> np.ndarray:
        """Images of unknown scale suit only a calibration that was fitted on such images."""
        if self.gsd_mm is None:
            return np.ones(len(gsd_mm), bool)
        return np.abs(np.log(gsd_mm / self.gsd_mm)) <= np.log(MOST_GSD_RATIO)


def with_scores(
    table: pd.DataFrame, calibration: Calibration, predictors: pd.DataFrame | None = None
) -> pd.DataFrame:
    """A table of plots or of images, with its score columns and their flag replaced."""
    canopies = Canopies.of(table, predictors)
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
    if calibration.ridge:
        return calibration.ridge.is_outside(canopies.predictors)
    by_cover = canopies.thin | (calibration.fit.line.green_cover != 0)
    least_cover = calibration.fitted_range.get("green_cover", (0, 1))[0]
    outside = canopies.has_cover & (canopies.features[:, 2] < least_cover / 2)
    for place, name in enumerate(FEATURES):
        least, most = calibration.fitted_range.get(name, (0, 1))
        slack = max(_RANGE_SLACK * (most - least), _LEAST_RANGE_SLACK)
        beyond = np.abs(canopies.features[:, place] - (least + most) / 2) > (most - least) / 2 + slack
        outside |= beyond & (by_cover if name == "green_cover" else canopies.has_shares)
    return outside
