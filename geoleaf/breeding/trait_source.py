"""A run, a season or a table, opened as the plots to rank genotypes on."""

from dataclasses import dataclass, field

import pandas as pd

from geoleaf.breeding import direction, lesion_values
from geoleaf.breeding.score_tables import ScoreTable
from geoleaf.breeding.season.folder import Season
from geoleaf.breeding.sources import Source
from geoleaf.core.columns import MEASURED, PLOT_ID, has_flag
from geoleaf.core.concerns import Concern
from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.total_severity import known_cover, missing_canopy
from geoleaf.core.trait import Trait
from geoleaf.core.trait_catalogue import SEASON_COLUMNS


@dataclass(frozen=True)
class TraitSource:
    """A table of plots, with what is known of its columns and what is doubted of them.

    Attributes:
        table: The plots.
        traits: The meaning of geoleaf's own columns, the most telling first.
        loss: The share of its canopy that each row's plot has lost. NaN where that is unknown.
        concerns: Those of the result that the table belongs to.
        simulated: Whether the images behind it were simulated.
    """

    table: ScoreTable
    traits: list[Trait]
    loss: pd.Series
    concerns: list[Concern] = field(default_factory=list)
    simulated: bool = False

    @classmethod
    def of(cls, source: Source) -> "TraitSource":
        """Take an opened input. In a season, a plot's loss is the most that it had lost on any date."""
        table = source.table
        if isinstance(source.result, Season):
            loss = table.cells[PLOT_ID].map(source.result.progress.groupby(PLOT_ID)["defoliation"].max())
        else:
            loss = _loss(table)
        return cls(table, source.record.traits, loss, source.record.concerns, source.record.simulated)

    @property
    def own_columns(self) -> list[str]:
        """The columns that geoleaf measured, which are no part of the trial's design."""
        is_ours = "score_basis" in self.table.cells or direction.is_season_table(self.table)
        return [*(trait.column for trait in self.traits), *[*MEASURED, *SEASON_COLUMNS] * is_ours, "flags"]

    def usual_trait(self) -> str:
        """Return the trait to rank on when none is named: total severity, or a season's AUDPC."""
        if direction.is_season_table(self.table):
            return "audpc"
        for trait in self.traits:
            if trait.is_mapped and trait.column in self.table.cells and self.table.text(trait.column).any():
                return trait.column
        raise GeoleafError(
            f"Name the scores in {self.table.path} with --trait: {listing(self.table.cells, 30)}."
        )


def _loss(table: ScoreTable) -> pd.Series:
    """Return each plot's loss from its cover or, in a table with no cover, the least that its flags imply."""
    by_flags = has_flag(table.flags(), "low_cover") * 0.5 + has_flag(table.flags(), "no_canopy")
    by_cover = missing_canopy(known_cover(lesion_values.canopy_numbers(table).assign(flags=table.flags())))
    return by_cover.fillna(lesion_values.missing_foliage(table)).fillna(by_flags.clip(upper=1))
