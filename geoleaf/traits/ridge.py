"""Ridge regression of ratings on many predictors, such as a flight's indices, histograms and heights."""

from typing import Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, FiniteFloat, NonNegativeFloat, PositiveFloat

_PENALTIES = np.logspace(-4, 2, 25)
"""Per predictor, so that the same range suits few or many."""
_MOST_DEVIATIONS = 4.0
_OUTSIDE_SLACK = 1.25


class Term(BaseModel):
    """One predictor: its mean and standard deviation over the rated plots, and its slope per deviation."""

    model_config = ConfigDict(frozen=True)

    mean: FiniteFloat
    sd: PositiveFloat
    slope: FiniteFloat


class Ridge(BaseModel):
    """A rating as the intercept plus each standardised predictor times its slope."""

    model_config = ConfigDict(frozen=True)

    intercept: FiniteFloat
    terms: dict[str, Term]
    furthest: NonNegativeFloat
    """The root mean square of the standardised predictors, in the most unusual rated plot."""

    @classmethod
    def fit(cls, predictors: pd.DataFrame, ratings: np.ndarray) -> Self:
        """Fit with the penalty that gives the least leave-one-out error on these plots."""
        sds = predictors.std()
        varying = predictors.loc[:, sds > 1e-9 * (1 + predictors.mean().abs())]
        means = varying.mean().to_numpy()
        sds = sds[varying.columns].to_numpy()
        deviations = np.nan_to_num((varying.to_numpy() - means) / sds)
        held = deviations.clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)
        slopes = _slopes(held - held.mean(axis=0), ratings - ratings.mean())
        terms = zip(varying.columns, means, sds, slopes, strict=True)
        return cls(
            intercept=ratings.mean() - held.mean(axis=0) @ slopes,
            terms={name: Term(mean=mean, sd=sd, slope=slope) for name, mean, sd, slope in terms},
            furthest=_distances(deviations).max(),
        )

    def __call__(self, predictors: pd.DataFrame) -> np.ndarray:
        """Predict ratings. A missing value counts as the mean, and a wild one is held in."""
        held = self._deviations(predictors).clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)
        return np.asarray(self.intercept + held @ np.array([term.slope for term in self.terms.values()]))

    def is_outside(self, predictors: pd.DataFrame) -> np.ndarray:
        """Say which plots are more unusual than any that was rated."""
        return _distances(self._deviations(predictors)) > _OUTSIDE_SLACK * self.furthest

    def _deviations(self, predictors: pd.DataFrame) -> np.ndarray:
        means = [term.mean for term in self.terms.values()]
        sds = [term.sd for term in self.terms.values()]
        return np.asarray(np.nan_to_num((predictors[list(self.terms)].to_numpy(float) - means) / sds))


def _distances(deviations: np.ndarray) -> np.ndarray:
    return np.asarray(np.sqrt((deviations**2).sum(axis=1) / max(1, deviations.shape[1])))


def _slopes(centred: np.ndarray, ratings: np.ndarray) -> np.ndarray:
    if not centred.shape[1]:
        return np.empty(0)
    from sklearn.linear_model import RidgeCV  # a second to import, and scoring never needs it

    return np.asarray(RidgeCV(_PENALTIES * centred.shape[1]).fit(centred, ratings).coef_)
