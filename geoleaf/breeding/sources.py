"""The one way in which commands open what they analyse: a run, a season or a table of plots."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TypeAlias, TypeVar

import pandas as pd

from geoleaf.breeding import direction, lesion_values
from geoleaf.breeding.score_tables import ScoreTable
from geoleaf.breeding.season.folder import SEASON_FILE, SEASON_RECORD, Season, read_season
from geoleaf.core.errors import GeoleafError
from geoleaf.core.record import ResultRecord, table_concerns
from geoleaf.core.run import RUN_FILE, Run
from geoleaf.files.in_memory import stand_in
from geoleaf.files.inputs import note_inputs
from geoleaf.files.stored import kept_in
from geoleaf.outputs.run_folder import EDITED_TABLE, PLOTS_FILE, read_run

_MEANING = "geoleaf"
"""The key in a DataFrame's `attrs` under which its traits and concerns travel with it."""

Plotted = TypeVar("Plotted", bound=Run | Season)


class HoldsRun(Protocol):
    """A result that contains a run, as that of `calibrate` does."""

    @property
    def run(self) -> Run: ...


PlotResults: TypeAlias = str | Path | pd.DataFrame | Run | Season | HoldsRun


@dataclass(frozen=True)
class Source:
    """An opened input.

    Attributes:
        path: Its name in messages.
        table: Its plot table, with the rows numbered as in a CSV file.
        record: Its traits and concerns. A user's table has those that its columns show.
        result: The run or the season, or None for a table.
    """

    path: Path
    table: ScoreTable
    record: ResultRecord
    result: Run | Season | None = None


def open_source(source: PlotResults, *, lesions: bool = False) -> Source:
    """Open a result, its folder, a DataFrame or a table's file. A run's lesions are read only if asked."""
    if isinstance(source, pd.DataFrame):
        meaning = source.attrs.get(_MEANING)
        origin = ResultRecord.model_validate_json(meaning) if meaning else None
        return _of_table(stand_in(source, "table"), origin)
    if isinstance(source, str | os.PathLike):
        return _open_path(Path(source), lesions)
    result = getattr(source, "run", source)
    if not isinstance(result, Run | Season):
        raise GeoleafError(
            f"A {type(source).__name__} has no values of plots. Give a run, a season, a DataFrame or a path."
        )
    note_inputs([result.stored.marker] if result.stored else [])
    return _of_result(stand_in(result, result.record.title), result)


def read_results(folder: Path, *, lesions: bool = True) -> Run | Season:
    """Read the season or the run in a folder."""
    if (folder / SEASON_RECORD).is_file():
        return kept_in(read_season(folder), folder)
    return kept_in(read_run(folder, lesions=lesions), folder)


def with_meaning(result: Plotted) -> Plotted:
    """Mark a result's plot table, so that its traits and concerns follow it when it is passed on alone."""
    kept = {"format_version", "simulated", "concerns", "traits"}
    result.plots.attrs[_MEANING] = result.record.model_dump_json(include=kept)
    return result


def _of_result(path: Path, result: Run | Season) -> Source:
    cells = pd.DataFrame(result.plots).drop(columns="geometry", errors="ignore")
    return Source(path, ScoreTable(path, cells.set_axis(range(2, len(cells) + 2))), result.record, result)


def _of_table(path: Path, origin: ResultRecord | None) -> Source:
    """Read a table. `origin` is the record of the result that it was taken from, if that is known."""
    table = ScoreTable.read(path)
    if origin is not None:
        concerns = [concern for concern in origin.concerns if concern.code != EDITED_TABLE.code]
        return Source(path, table, origin.model_copy(update={"concerns": concerns}))
    shown = lesion_values.canopy_numbers(table).assign(flags=table.flags())
    record = ResultRecord(
        format_version=1, traits=direction.table_traits(table), concerns=table_concerns(shown)
    )
    return Source(path, table, record)


def _open_path(path: Path, lesions: bool) -> Source:
    """Open a folder or a table. A result's own table is read with the record that lies beside it."""
    if path.name == SEASON_FILE and (path.parent / SEASON_RECORD).is_file():
        return _of_result(path, read_results(path.parent))
    if path.is_dir():
        return _of_result(path, read_results(path, lesions=lesions))
    if not path.exists():
        raise GeoleafError(f"There is no run or table at {path}. Check the path.")
    is_of_a_run = path.name == PLOTS_FILE and (path.parent / RUN_FILE).is_file()
    return _of_table(path, read_run(path.parent, lesions=False).record if is_of_a_run else None)
