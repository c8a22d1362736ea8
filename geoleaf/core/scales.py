"""Rating scales, as data: where each starts, where it ends, and what its grades are called."""

import math
import re
from typing import Self

import numpy as np
from pydantic import BaseModel, ConfigDict, FiniteFloat, model_validator

from geoleaf.core.errors import GeoleafError, listing


class Scale(BaseModel):
    """A scale falls with disease when `healthy` is the larger number."""

    model_config = ConfigDict(frozen=True)

    name: str
    healthy: FiniteFloat
    worst: FiniteFloat
    grades: tuple[str, ...] = ()
    """Words that raters write for 1, 2, 3 and so on."""

    @model_validator(mode="after")
    def _has_two_ends(self) -> Self:
        if self.healthy == self.worst:
            raise ValueError("healthy and worst must differ")
        return self

    @classmethod
    def between(cls, healthy: float, worst: float) -> Self:
        return cls(name=f"{healthy:g} to {worst:g}", healthy=healthy, worst=worst)

    @property
    def rises(self) -> bool:
        return self.worst > self.healthy

    @property
    def low(self) -> float:
        return min(self.healthy, self.worst)

    @property
    def high(self) -> float:
        return max(self.healthy, self.worst)

    @property
    def span(self) -> float:
        """From healthy to worst, so negative for a scale that falls."""
        return self.worst - self.healthy

    def share(self, values: np.ndarray) -> np.ndarray:
        """Values as 0 for healthy and 1 for the worst."""
        return (values - self.healthy) / self.span

    def held(self, values: np.ndarray) -> np.ndarray:
        return np.clip(values, self.low, self.high)

    def worse(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """The worse of each pair, or the one that is known."""
        return np.fmax(first, second) if self.rises else np.fmin(first, second)

    def describe(self) -> str:
        words = f" ({', '.join(self.grades)})" if self.grades else ""
        return f"{self.healthy:g} (healthy) to {self.worst:g} (worst){words}"


PERCENT = Scale(name="percent", healthy=0, worst=100)
NAMED = {
    "florida": Scale(name="Florida", healthy=1, worst=10),
    "horsfall-barratt": Scale(name="Horsfall-Barratt", healthy=1, worst=12),
    "percent": PERCENT,
}
# Narrowest first, so that a scale that is guessed rarely reaches past the rater's real one.
_USUAL_RANGES = ((0, 1), (0, 3), (0, 4), (1, 5), (0, 5), (1, 9), (0, 9), (1, 10), (0, 10), (1, 12), (0, 100))
_NUMBER = r"(-?\d+(?:\.\d+)?)"
_RANGE = re.compile(rf"{_NUMBER}\s*(?:-|\N{{EN DASH}}|\.\.|:|to)\s*{_NUMBER}")


def parse_scale(text: str) -> Scale:
    """A scale from its name, its ends (`1-9`, `9-1`) or its grades (`R,MR,MS,S`), healthy end first."""
    plain = text.strip().lower()
    if named := NAMED.get(re.sub(r"[\s_]+", "-", plain)):
        return named
    if (ends := _RANGE.fullmatch(plain)) and float(ends[1]) != float(ends[2]):
        return Scale.between(float(ends[1]), float(ends[2]))
    grades = tuple(word.strip() for word in text.split(","))
    are_words = all(any(letter.isalpha() for letter in grade) for grade in grades)
    if are_words and len({grade.lower() for grade in grades}) == len(grades) > 1:
        return Scale(name=", ".join(grades), healthy=1, worst=len(grades), grades=grades)
    raise GeoleafError(
        f"--scale: '{text}' is not a scale. Give one of {listing(NAMED)}; or its two ends with the healthy "
        "one first, such as 1-9 or 9-1; or its grades from healthy to worst, such as R,MR,MS,S."
    )


def usual_scale(ratings: np.ndarray, *, rises: bool) -> Scale:
    """The narrowest of the usual scales that holds these ratings."""
    least, most = float(ratings.min()), float(ratings.max())
    holding = (ends for ends in _USUAL_RANGES if ends[0] <= least and most <= ends[1])
    low, high = next(holding, (math.floor(least), math.ceil(most)))
    return Scale.between(low, high) if rises else Scale.between(high, low)
