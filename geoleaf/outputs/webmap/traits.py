"""How a map shows a trait: its colours, its number format and its words."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from geoleaf.core.trait import Trait, TraitKind, mapped_traits
from geoleaf.outputs.palette import Ramp, ramp_between, ramp_for

CHANGE = "change"


@dataclass(frozen=True)
class ShownTrait:
    """A trait ready to draw. Its text is the value times `factor`, to `digits` decimals, then `unit`."""

    column: str
    label: str
    meaning: str
    ramp: Ramp
    factor: float = 1
    digits: int = 1
    unit: str = ""
    counts_defoliation: bool = False
    """Whether the value still holds for a plot that has lost its canopy."""
    whole_season: bool = False
    no_value: str = "Not measured"
    """What the legend calls a plot with no value."""
    kind: TraitKind = "amount"
    has_direction: bool = True
    """False if neither end is known to be better, so that no plot may be called the worst."""


def offered_traits(
    traits: Iterable[Trait], tables: Sequence[pd.DataFrame], usual: TraitKind = "percent"
) -> list[ShownTrait]:
    """List the traits that have values in some table, or else the first of the `usual` kind, for a legend."""
    traits = list(traits)
    fallback = sorted(traits, key=lambda trait: trait.kind != usual)[:1]
    return [_shown(trait, tables) for trait in mapped_traits(traits, tables) or fallback]


def _shown(trait: Trait, tables: Sequence[pd.DataFrame]) -> ShownTrait:
    """One ramp serves all the tables, so that a season's dates can be compared."""
    cells = [table[trait.column].dropna().to_numpy(float) for table in tables if trait.column in table]
    values = np.concatenate([np.empty(0), *cells])
    ramp = ramp_for(trait, values)
    shown = ShownTrait(
        trait.column,
        trait.label,
        trait.meaning,
        ramp,
        counts_defoliation=trait.counts_lost_leaves,
        kind=trait.kind,
        has_direction=trait.best is not None,
    )
    if trait.is_fraction or trait.kind == "percent":
        return replace(shown, factor=100 if trait.is_fraction else 1, unit="%")
    shown = replace(shown, unit=f" {trait.unit}".rstrip())
    if trait.kind == "rating":
        return shown
    if trait.kind == "count" and not (values % 1).any():
        return replace(shown, digits=0)
    if trait.kind == "size":
        shown = replace(shown, no_value="None found, or not measured")
    if trait.kind == "measure":
        return replace(shown, digits=max(0, 1 - math.floor(math.log10(ramp.breaks[1] - ramp.breaks[0]))))
    top = max(np.abs(ramp.breaks))
    return replace(shown, digits=2 if top <= 20 else 1 if top <= 1000 else 0)


def progress_traits(followed: ShownTrait, days: int) -> list[ShownTrait]:
    """List the AUDPC and the change from date to date of a trait followed over so many days."""
    low, high = followed.ramp.breaks[0], followed.ramp.breaks[-1]
    sign = 1 if followed.ramp.high_is_bad else -1
    name = followed.label.lower()
    change = replace(
        followed,
        column=CHANGE,
        label="Change since last date",
        meaning=f"Change in {name} since the date before",
        ramp=ramp_between(0, sign * (high - low) / 2),
        unit=" points" if followed.unit == "%" else followed.unit,
    )
    area = ShownTrait(
        "audpc",
        "AUDPC",
        f"Area under the curve of {name} over {days} days",
        replace(followed.ramp, breaks=tuple(round(each * max(days, 1), 6) for each in followed.ramp.breaks)),
        digits=0 if high * days >= 100 else 1,
        counts_defoliation=followed.counts_defoliation,
        whole_season=True,
        has_direction=followed.has_direction,
    )
    return [area, change]
