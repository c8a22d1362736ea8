"""The colours that the web map, the field map, the QGIS styles and the class rasters share.

Darker is worse for every trait. The ramp falls steadily in lightness, so it keeps its order in
greyscale and with any colour blindness. Breaks never depend on the data, so dates can be compared,
except for traits with no scale, such as counts.
"""

import math
from collections import Counter
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from geoleaf.core.card import ModelCard, Role
from geoleaf.core.trait import Trait

RAMP = ("#fffbd6", "#fee391", "#fdb84e", "#f5852a", "#d94f1e", "#a01c22", "#520a22")
UNMEASURED = "#9aa0a6"
"""A plot with no value."""
LOST_CANOPY = "#2166c9"
"""A plot with one of `LOST_CANOPY_FLAGS`, whatever its value."""
LOST_CANOPY_FLAGS = ("no_canopy", "low_cover")
FLAGGED = "#1b1f23"
"""The hatching over a plot with any other flag."""

SEVERITY_BREAKS = (0.0, 5.0, 10.0, 20.0, 35.0, 50.0, 75.0, 100.0)
_COVER_BREAKS = (0.0, 0.05, 0.1, 0.2, 0.35, 0.5, 0.7, 1.0)
_ROLE_COLOURS: dict[Role, tuple[str, ...]] = {
    "non_plant": ("#c9ccd6", "#8d93a6", "#eceef4", "#5d6377"),
    "healthy": ("#009e73", "#56b4e9", "#00634a", "#0072b2"),
    "infected": ("#f7e03c", "#e69f00", "#d55e00", "#f4a6d7"),
    "dead": ("#7a0f3d", "#2b0a1e", "#b0457f", "#5b2a86"),
}
_DISEASE_COLOURS = (
    *("#f7e03c", "#ff4fd8", "#56b4e9", "#ff7a1a", "#ffffff"),
    *("#9d6bff", "#e5173f", "#a6f0c6", "#1f4fe0", "#f4a6d7"),
)
"""An object model tells diseases apart, so its classes need more colours, and less alike."""
_LEAST_TOP = {"count": 20, "density": 4, "size": 4}
"""So that a few lesions in a clean trial do not get the darkest colour."""


@dataclass(frozen=True)
class Ramp:
    """Step k runs from `breaks[k]` up to, but not including, `breaks[k + 1]`. The ends are open."""

    breaks: tuple[float, ...]
    colours: tuple[str, ...]
    has_top: bool = True
    """False where the last break is only a round number above the values that the ramp was made for."""

    @property
    def high_is_bad(self) -> bool:
        return self.colours[-1] == RAMP[-1]

    @property
    def labels(self) -> list[str]:
        labels = [f"{low:.10g} to {high:.10g}" for low, high in pairwise(self.breaks)]
        return labels if self.has_top else [*labels[:-1], f"{self.breaks[-2]:.10g} or more"]

    def steps(self, values: np.ndarray) -> np.ndarray:
        """Each value's position in `colours`."""
        return np.digitize(values, self.breaks[1:-1])


def ramp_for(trait: Trait, values: np.ndarray) -> Ramp:
    """Return a trait's ramp. `values` set its ends only if the trait has no scale."""
    if trait.kind == "cover":
        return Ramp(_COVER_BREAKS, RAMP[::-1])
    if trait.scale:
        steps = _even if trait.kind in ("rating", "measure", "amount") else ramp_between
        return steps(trait.scale.healthy, trait.scale.worst)
    known = values[np.isfinite(values)]
    order = -1 if trait.best == "high" else 1
    if trait.kind in _LEAST_TOP:
        highest = np.max(known, initial=_LEAST_TOP[trait.kind])
        power = 10.0 ** math.floor(math.log10(highest))
        top = min(step * power for step in (1, 2, 4, 10) if step * power >= highest)
        return replace(ramp_between(*(0, top)[::order]), has_top=False)
    low, high = (known.min(), known.max()) if len(np.unique(known)) > 1 else (0, 1)
    return Ramp(_round_breaks(low, high), RAMP[::order], has_top=False)


def class_colours(card: ModelCard) -> list[str]:
    """One `#rrggbb` for each class, in the card's order. Classes that share a role get related colours."""
    seen: Counter[Role] = Counter()
    colours = []
    for role in card.roles:
        choices = _DISEASE_COLOURS if card.finds_objects and role == "infected" else _ROLE_COLOURS[role]
        colours.append(choices[seen[role] % len(choices)])
        seen[role] += 1
    return colours


def to_rgb(colour: str) -> tuple[int, int, int]:
    red, green, blue = bytes.fromhex(colour.removeprefix("#"))
    return red, green, blue


def ramp_between(best: float, worst: float) -> Ramp:
    """Return a ramp with severity's steps, which are finer at the healthy end."""
    return _ramp([best + (worst - best) * each / 100 for each in SEVERITY_BREAKS])


def _even(best: float, worst: float) -> Ramp:
    """Steps of about an eighth, on round numbers: whole grades from 1 to 9. The last is twice as wide."""
    eighth = (worst - best) / 8
    if abs(eighth) == 12.5:
        return ramp_between(best, worst)
    power = 10.0 ** math.floor(math.log10(abs(eighth)))
    unit = max(step * power for step in (1, 2.5, 5) if step * power <= abs(eighth))
    return _ramp([*(best + round(k * eighth / unit) * unit for k in range(7)), worst])


def _round_breaks(low: float, high: float) -> tuple[float, ...]:
    """Return even breaks on the roundest numbers that put a range's ends in the first and last steps."""
    count = len(RAMP)
    power = 10.0 ** math.floor(math.log10((high - low) / count))
    for unit in (power, power / 2, power / 10):
        start = math.floor(low / unit)
        step = math.ceil((high / unit - start) / count)
        if (start + (count - 1) * step) * unit < high:
            break
    return tuple(float(f"{(start + k * step) * unit:.12g}") for k in range(count + 1))


def _ramp(best_to_worst: list[float]) -> Ramp:
    breaks = tuple(float(f"{each:.4g}") for each in best_to_worst)
    return Ramp(breaks, RAMP) if breaks[0] < breaks[-1] else Ramp(breaks[::-1], RAMP[::-1])
