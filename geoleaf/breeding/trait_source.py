"""A run, a season or a table, opened as the plots to rank genotypes on."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from geoleaf.breeding import direction, lesion_values
from geoleaf.breeding.score_tables import ScoreTable
from geoleaf.breeding.season.folder import SEASON_FILE, Season, is_season, read_season
from geoleaf.core.columns import MEASURED, PLOT_ID, has_flag
from geoleaf.core.concerns import Concern
from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.record import table_concerns
from geoleaf.core.run import RUN_FILE, Run
from geoleaf.core.total_severity import known_cover, missing_canopy
from geoleaf.core.trait import Trait
from geoleaf.core.trait_catalogue import SEASON_COLUMNS
from geoleaf.outputs.run_folder import EDITED_TABLE, PLOTS_FILE, read_run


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
    def of_run(cls, run: Run, path: Path) -> "TraitSource":
        """Take a run's plots, numbered for messages as the rows of its plots.csv are."""
        cells = pd.DataFrame(run.plots).drop(columns="geometry").set_axis(range(2, len(run.plots) + 2))
        table = ScoreTable(path, cells)
        return cls(table, run.record.traits, _loss(table), run.record.concerns, run.record.simulated)

    @classmethod
    def of_season(cls, season: Season, path: Path) -> "TraitSource":
        """Take a season's plots. A plot's loss is the most that it had lost on any date."""
        record = season.record
        loss = season.plots[PLOT_ID].map(season.progress.groupby(PLOT_ID)["defoliation"].max())
        return cls(ScoreTable(path, season.plots), record.traits, loss, record.concerns, record.simulated)

    @classmethod
    def of_table(cls, table: ScoreTable) -> "TraitSource":
        """Take a table with no record. What it shows by itself stands in for one."""
        shown = lesion_values.canopy_numbers(table).assign(flags=table.flags())
        return cls(table, direction.table_traits(table), _loss(table), table_concerns(shown))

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


def open_trait_source(path: Path) -> TraitSource:
    """Open a folder or a table. A result's own table is read with the record that lies beside it."""
    folder = path.parent if path.name == SEASON_FILE else path
    if is_season(folder):
        return TraitSource.of_season(read_season(folder), folder / SEASON_FILE)
    if path.is_dir():
        return TraitSource.of_run(read_run(path, lesions=False), path)
    table = ScoreTable.read(path)
    if path.name != PLOTS_FILE or not (path.parent / RUN_FILE).is_file():
        return TraitSource.of_table(table)
    record = read_run(path.parent, lesions=False).record
    concerns = [concern for concern in record.concerns if concern.code != EDITED_TABLE.code]
    return TraitSource(table, record.traits, _loss(table), concerns, record.simulated)


def _loss(table: ScoreTable) -> pd.Series:
    """Return each plot's loss from its cover or, in a table with no cover, the least that its flags imply."""
    by_flags = has_flag(table.flags(), "low_cover") * 0.5 + has_flag(table.flags(), "no_canopy")
    by_cover = missing_canopy(known_cover(lesion_values.canopy_numbers(table)))
    return by_cover.fillna(lesion_values.missing_foliage(table)).fillna(by_flags.clip(upper=1))
