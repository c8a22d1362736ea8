"""The meaning of a column of numbers, which is stored with each result."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

import pandas as pd
from pydantic import BaseModel, ConfigDict, model_validator

from geoleaf.core.scales import Scale

TraitKind = Literal[
    "percent", "share", "cover", "incidence", "rating", "count", "density", "size", "measure", "amount"
]
"""A `share` is of the canopy, a `cover` of the ground and an `incidence` of quadrats or photos: all run from
0 to 1. A `count`, `density` or `size` starts at 0 and has no top. A `measure` is any other number whose
decimals matter, such as an index or a height. An `amount` is one that may be rounded, such as AUDPC."""


class Trait(BaseModel):
    """What a column means. Maps, rankings, exports and the QGIS plugin read this, never the column's name.

    Attributes:
        column: The column's name in the plot table.
        label: Its name for people, such as "Plant cover".
        meaning: What it measures, in one sentence with no full stop.
        unit: The unit of its values, such as "%" or "mm²". Empty for a plain number.
        kind: The sort of number, which decides its colours, its format and whether it may be rounded.
        scale: Its healthy and its worst end, if it has both.
        best: Which end is good, or None if that is not known. A scale sets it.
        counts_lost_leaves: False if it describes only the leaves that remain, and so flatters a bare plot.
        is_mapped: Whether maps offer it.

    Example:
        >>> run.record.trait_of("green_cover").best
    """

    model_config = ConfigDict(frozen=True)

    column: str
    label: str
    meaning: str = ""
    unit: str = ""
    kind: TraitKind = "amount"
    scale: Scale | None = None
    best: Literal["low", "high"] | None = None
    counts_lost_leaves: bool = True
    is_mapped: bool = True

    @model_validator(mode="before")
    @classmethod
    def _best_from_scale(cls, fields: dict[str, Any]) -> dict[str, Any]:
        if fields.get("scale") is None:
            return fields
        return fields | {"best": "low" if Scale.model_validate(fields["scale"]).rises else "high"}

    def changed(self, **fields: Any) -> "Trait":
        """Return a copy with other values for some fields."""
        return Trait(**dict(self) | fields)

    @property
    def is_fraction(self) -> bool:
        """Whether it runs from 0 to 1, and is shown as a percentage."""
        return self.kind in ("share", "cover", "incidence")

    @property
    def may_be_rounded(self) -> bool:
        """Whether a whole number still says something, as it does not of a share."""
        return self.kind in ("percent", "rating", "count", "amount")


def find_trait(traits: Iterable[Trait], column: str) -> Trait:
    """Return a column's trait. Of a column with none, such as a user's, only the name is known."""
    return next((trait for trait in traits if trait.column == column), Trait(column=column, label=column))


def mapped_traits(traits: Iterable[Trait], tables: Sequence[pd.DataFrame]) -> list[Trait]:
    """List the traits to show, which are those with a value in some table. The first is the default."""
    return [
        trait
        for trait in traits
        if trait.is_mapped and any(trait.column in table and table[trait.column].count() for table in tables)
    ]
