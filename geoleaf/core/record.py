"""What the JSON record of every result holds, whether it is a run, a season or a ranking."""

from collections.abc import Iterable
from typing import Self

import pandas as pd
from pydantic import BaseModel

from geoleaf.core.columns import has_flag
from geoleaf.core.concerns import BLIND_TO_CANOPY, OFF_ROWS, SPARSE_CANOPY, WEAK_SCORES, Concern, merged
from geoleaf.core.lesion_measures import is_blind_to_canopy
from geoleaf.core.total_severity import is_sparse
from geoleaf.core.trait import Trait, find_trait
from geoleaf.core.version import __version__


class ResultRecord(BaseModel):
    """The fields that all records share. Each kind gives `format_version` its own default."""

    format_version: int
    geoleaf_version: str = __version__
    simulated: bool = False
    concerns: list[Concern] = []
    """Reasons to doubt the numbers, blocking ones first."""
    notices: list[str] = []
    """Passing remarks on how the input was read."""
    traits: list[Trait] = []
    """What the result's columns mean, the most telling first."""

    def trait_of(self, column: str) -> Trait:
        """Return a column's trait. Of a user's own column, nothing is known but its name."""
        return find_trait(self.traits, column)

    def with_traits(self, usual: Iterable[Trait]) -> Self:
        """Return a copy that has these traits too, in their order. A stored trait keeps its meaning."""
        traits = {trait.column: trait for trait in [*usual, *self.traits]}
        return self.model_copy(update={"traits": list(traits.values())})

    def has_concern(self, code: str) -> bool:
        return any(concern.code == code for concern in self.concerns)

    def with_concerns(self, more: Iterable[Concern]) -> Self:
        """Return a copy that has these concerns too."""
        return self.model_copy(update={"concerns": merged([*self.concerns, *more])})

    def migrated(self, plots: pd.DataFrame) -> Self:
        """Return a stored record with what 0.1 and 0.2 did not store, worked out from it and its plots."""
        if "concerns" in self.model_fields_set:
            return self
        return self.with_concerns(self._unstored_concerns(plots))

    def _unstored_concerns(self, plots: pd.DataFrame) -> list[Concern]:
        noted = [BLIND_TO_CANOPY] * (BLIND_TO_CANOPY.message in self.notices)
        return noted + table_concerns(plots)


def table_concerns(plots: pd.DataFrame) -> list[Concern]:
    """List the concerns that a plot table shows by itself, even when copied away from its record."""
    flags = plots["flags"] if "flags" in plots else pd.Series([], dtype=str)
    shown = {concern: has_flag(flags, concern.code).any() for concern in (OFF_ROWS, WEAK_SCORES)}
    shown |= {BLIND_TO_CANOPY: is_blind_to_canopy(plots), SPARSE_CANOPY: is_sparse(plots)}
    return [concern for concern, holds in shown.items() if holds]
