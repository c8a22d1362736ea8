"""`geoleaf season`: disease progress over the dates of one trial."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from geoleaf.api.arguments import (
    one_or_more,
)
from geoleaf.api.command import command, show
from geoleaf.breeding import direction, lesion_values
from geoleaf.breeding.score_tables import ScoreTable, as_list
from geoleaf.breeding.season.curves import curve_table, report_thin_at_first, with_scale_and_direction
from geoleaf.breeding.season.dates import date_labels, latest_of_each_survey, on_every_date
from geoleaf.breeding.season.folder import (
    SEASON_GEOPACKAGE,
    SEASON_RECORD,
    Season,
    SeasonRecord,
    write_season,
)
from geoleaf.breeding.season.layers import as_followed, write_geopackage
from geoleaf.breeding.season.readings import Readings, joined
from geoleaf.breeding.season.recovery import recovery_concerns
from geoleaf.breeding.season.run_readings import Runs, comparable, run_readings, usual_trait
from geoleaf.breeding.season.table_readings import TableOptions, table_readings
from geoleaf.breeding.sources import PlotResults, Source, open_source, with_meaning
from geoleaf.core.columns import PLOT_ID
from geoleaf.core.errors import GeoleafError
from geoleaf.core.events import Listener
from geoleaf.core.journal import Journal
from geoleaf.core.run import Run
from geoleaf.core.scales import parse_scale
from geoleaf.core.trait_catalogue import SEASON_COLUMNS, season_traits
from geoleaf.files.atomic import staged_folder
from geoleaf.files.scratch import output_path
from geoleaf.files.stored import kept_in
from geoleaf.outputs.run_folder import MAP_FILE
from geoleaf.outputs.webmap import write_season_map
from geoleaf.reports.page import REPORT_FILE
from geoleaf.reports.season import write_season_report


@command
def season(
    sources: PlotResults | Iterable[PlotResults],
    output: str | Path | None = None,
    *,
    trait: str | None = None,
    scale: str | None = None,
    plot_id: str | None = None,
    date: str | None = None,
    where: str | Sequence[str] | None = None,
    overwrite: bool = False,
    progress: Listener = show,
) -> Season:
    """Follow a trait over the dates of one trial, and give each plot its area under the progress curve.

    Args:
        sources: Runs, their folders, or tables of scores as files or DataFrames.
        output: The folder to write. Without it, the files are temporary until `save` is called.
        trait: The column to follow. For runs the default is total severity, or a detector's lesions.
        scale: The trait's scale with its healthy end first, such as `"1-9"`, `"9-1"` or `"percent"`.
        plot_id: A table's column that names each plot.
        date: A table's column of dates or days.
        where: Use only the rows of a table that meet each `"COLUMN=VALUE"`.
        overwrite: Replace geoleaf's earlier results there.
        progress: A function to receive every event, in place of the warnings and progress bars.

    Returns:
        The season, with a row for each plot and one for each plot and date.

    Example:
        >>> geoleaf.season([june, july, august]).plots["audpc"]
    """
    journal = Journal(progress)
    opened = [open_source(each) for each in one_or_more(sources)]
    paths = [each.path for each in opened]
    if not paths:
        raise GeoleafError("Give the runs of a season, or a table of scores.")
    output = output_path(output, "season")
    options = TableOptions(trait, parse_scale(scale) if scale else None, plot_id, date)
    runs = comparable({each.path: each.result for each in opened if isinstance(each.result, Run)})
    journal.inherit(concern for each in opened for concern in each.record.concerns)
    readings, trait = _read(opened, runs, options, as_list(where), journal)
    rows, details = joined(readings)
    rows = on_every_date(
        latest_of_each_survey(rows, journal), details.index, paths, readings[0].is_dated, journal
    )
    first = next((run.record for run in runs.values()), None)
    followed = first.trait_of(trait) if first else direction.trait_by_name(trait)
    followed = with_scale_and_direction(followed, options.scale, rows, journal)
    report_thin_at_first(rows, followed, journal)
    journal.inherit(recovery_concerns(rows, followed))
    plots = curve_table(rows, details, followed, journal)
    record = SeasonRecord(
        title=output.resolve().name,
        trait=trait,
        traits=season_traits(followed),
        scale=followed.scale,
        rises_with_disease=followed.best and followed.best == "low",
        dates=date_labels(rows),
        inputs=[str(path) for path in paths],
        input_columns=[name for name in plots.columns[1:] if name not in SEASON_COLUMNS],
        simulated=any(each.record.simulated for each in opened),
        model=first.model.name if first else None,
        model_sha256=first.model_sha256 if first else None,
        concerns=journal.concerns,
        notices=journal.notices,
    )
    result = Season(record, plots, rows[[PLOT_ID, "date", "day", "value", "defoliation", "flags"]])
    with staged_folder(output, SEASON_RECORD, overwrite=overwrite) as staged:
        write_season(result, staged)
        if len(runs) == len(readings):
            write_season_map(as_followed(runs, readings, trait), plots, staged / MAP_FILE, trait)
            write_geopackage(result, runs, followed, staged / SEASON_GEOPACKAGE)
        write_season_report(result, staged / REPORT_FILE)  # last, since it links to the map if there is one
    return kept_in(with_meaning(result), output)


def _read(
    opened: list[Source], runs: Runs, options: TableOptions, where: list[str], progress: Listener
) -> tuple[list[Readings], str]:
    files = [each.table for each in opened if each.path not in runs]
    if not files and (where or options.plot_id or options.date):
        raise GeoleafError("--where, --plot-id and --date choose within tables. Leave them out for runs.")
    if files and runs and not options.trait:
        raise GeoleafError("To join runs and tables, give --trait the name of a column that they all have.")
    trait = options.trait or usual_trait(runs)
    for path, run in runs.items():
        lesion_values.refuse_unmeasured(ScoreTable(path, run.plots), trait)
        trait = ScoreTable(path, run.plots).column(trait, "--trait")
    readings = run_readings(runs, trait, progress)
    for table in files:
        more, trait = table_readings(table.where(where), options, progress)
        readings.append(more)
    return readings, trait
