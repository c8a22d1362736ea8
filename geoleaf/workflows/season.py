"""`geoleaf season`: disease progress over the dates of one trial."""

import datetime
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd

from geoleaf.api.arguments import (
    one_or_more,
)
from geoleaf.api.command import command, show
from geoleaf.breeding import direction, lesion_values
from geoleaf.breeding.score_tables import ScoreTable, as_list
from geoleaf.breeding.season.folder import (
    SEASON_GEOPACKAGE,
    SEASON_RECORD,
    Season,
    SeasonRecord,
    write_season,
)
from geoleaf.breeding.season.readings import Readings, joined
from geoleaf.breeding.season.recovery import recovery_concerns
from geoleaf.breeding.season.run_readings import Runs, comparable, run_readings, usual_trait
from geoleaf.breeding.season.table_readings import TableOptions, table_readings
from geoleaf.breeding.sources import PlotResults, Source, open_source, with_meaning
from geoleaf.core.columns import PLOT_ID, free_names, has_flag, with_flag
from geoleaf.core.concerns import BLIND_TO_CANOPY
from geoleaf.core.errors import GeoleafError, counted, listing
from geoleaf.core.events import Listener, Notice
from geoleaf.core.journal import Journal
from geoleaf.core.run import Run
from geoleaf.core.scales import Scale, parse_scale
from geoleaf.core.trait import Trait, mapped_traits
from geoleaf.core.trait_catalogue import SEASON_COLUMNS, season_traits
from geoleaf.files.atomic import staged_folder
from geoleaf.files.scratch import output_path
from geoleaf.files.stored import kept_in
from geoleaf.outputs import palette
from geoleaf.outputs.geopackage import Style, write_layer, write_styles
from geoleaf.outputs.qgis_style import trait_style
from geoleaf.outputs.run_folder import MAP_FILE, read_run
from geoleaf.outputs.webmap import write_season_map
from geoleaf.reports.page import REPORT_FILE
from geoleaf.reports.season import write_season_report
from geoleaf.traits.progress import Curve, summarise

MOST_DAYS_BETWEEN_DATES = 180
MOST_READINGS = 5_000_000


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
    rows = _on_every_date(
        _latest_of_each_survey(rows, journal), details.index, paths, readings[0].is_dated, journal
    )
    first = next((run.record for run in runs.values()), None)
    followed = first.trait_of(trait) if first else direction.trait_by_name(trait)
    followed = _with_scale_and_direction(followed, options.scale, rows, journal)
    _report_thin_at_first(rows, followed, journal)
    journal.inherit(recovery_concerns(rows, followed))
    plots = _plot_table(rows, details, followed, journal)
    record = SeasonRecord(
        title=output.resolve().name,
        trait=trait,
        traits=season_traits(followed),
        scale=followed.scale,
        rises_with_disease=followed.best and followed.best == "low",
        dates=_date_labels(rows),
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
            write_season_map(_as_followed(runs, readings, trait), plots, staged / MAP_FILE, trait)
            _write_geopackage(result, runs, followed, staged / SEASON_GEOPACKAGE)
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


def _latest_of_each_survey(rows: pd.DataFrame, progress: Listener) -> pd.DataFrame:
    rows = rows.iloc[np.lexsort([rows["day"], rows["value"].notna()])]
    replaced = rows.duplicated([PLOT_ID, "survey"], keep="last")
    if len(again := rows[PLOT_ID][replaced & rows["value"].notna()].unique()):
        progress(
            Notice(f"The plots {listing(again)} were scored twice in one survey. The later score is used.")
        )
    return rows[~replaced]


def _on_every_date(
    rows: pd.DataFrame, ids: pd.Index, paths: list[Path], is_dated: bool, progress: Listener
) -> pd.DataFrame:
    """A row for each plot and survey, plot by plot, with `day` counted from the first date."""

    def label(day: float) -> str:
        return datetime.date.fromordinal(int(day)).isoformat() if is_dated else f"day {day:g}"

    surveys = rows.groupby("survey").agg(day=("day", "min"), values=("value", "count"))
    if empty := [label(day) for day in surveys["day"][surveys["values"] == 0]]:
        progress(Notice(f"No plot has a value on {listing(empty)}, which is therefore not in the season."))
    days = surveys["day"][surveys["values"] > 0]
    _refuse_as_a_season(days, [label(day) for day in days], len(ids), paths)
    every = pd.MultiIndex.from_product([ids, days.index], names=[PLOT_ID, "survey"])
    rows = rows.set_index([PLOT_ID, "survey"]).reindex(every).reset_index()
    day = rows["day"].fillna(rows["survey"].map(days))
    return rows.assign(
        date=day.map({each: label(each) for each in day.unique()}) if is_dated else "",
        day=day - days.min() * is_dated,
        flags=with_flag(rows["flags"].fillna("").astype(str), "missing_date", rows["value"].isna()),
    )


def _refuse_as_a_season(days: pd.Series, labels: list[str], plots: int, paths: list[Path]) -> None:
    if len(days) < 2:
        raise GeoleafError(
            f"{listing(paths)}: a season needs values of the same plots on two dates or more, and there are "
            f"values on {listing(labels) or 'none'}. Add the other dates."
        )
    if (gaps := np.diff(days)).max() > MOST_DAYS_BETWEEN_DATES:
        raise GeoleafError(
            f"{listing(paths)}: {gaps.max():,.0f} days pass between {labels[gaps.argmax()]} and "
            f"{labels[gaps.argmax() + 1]}, so these are not one season. Correct the date, give one season's "
            "runs, or choose a table's rows with --where COLUMN=VALUE."
        )
    if plots * len(days) > MOST_READINGS:
        raise GeoleafError(
            f"{listing(paths)}: {plots:,} plots on {len(days):,} dates are over the limit of "
            f"{MOST_READINGS:,} readings. Check the id and date columns, or take one trial at a time."
        )


def _date_labels(rows: pd.DataFrame) -> list[str]:
    firsts = rows.sort_values("day").groupby("survey")[["date", "day"]].first()
    return [date or f"day {day:g}" for date, day in firsts.itertuples(index=False)]


def _with_scale_and_direction(
    trait: Trait, given: Scale | None, rows: pd.DataFrame, progress: Listener
) -> Trait:
    """Fill in what is unknown of a trait. The values of geoleaf's own counts and indices settle nothing."""
    if scale := given or trait.scale:
        return trait.changed(scale=scale)
    if trait.best or trait.kind == "measure":
        progress(
            Notice(
                f"raudpc and infection_rate are empty, because {trait.column} has no upper end. "
                "To set one, give --scale, healthy end first, as in 0-500."
            )
        )
        return trait
    return direction.of_a_season(trait, rows.pivot(index=PLOT_ID, columns="survey", values="value"), progress)


def _report_thin_at_first(rows: pd.DataFrame, trait: Trait, progress: Listener) -> None:
    earliest = rows.drop_duplicates(PLOT_ID)
    if (thin := earliest[PLOT_ID][has_flag(earliest["flags"], "low_cover")]).empty:
        return
    if trait.kind in ("cover", "rating") and trait.counts_lost_leaves:
        effect = f"Their {trait.column} counts that against them, even if they are only poor stands."
    else:
        effect = "They are taken to be poor stands; any leaves that they had lost by then are not counted."
    plots_were = counted(len(thin), "plot was", "plots were")
    progress(Notice(f"{plots_were} thin on the first date: {listing(thin)}. {effect}"))


def _plot_table(rows: pd.DataFrame, details: pd.DataFrame, trait: Trait, progress: Listener) -> pd.DataFrame:
    rows = rows.assign(is_bare=has_flag(rows["flags"], "no_canopy"))
    days, values, flags, is_bare = (
        rows[name].to_numpy().reshape(len(details), -1) for name in ("day", "value", "flags", "is_bare")
    )
    # Until a plot emerges it has no disease. That stands in for its first values, so that it has an area.
    unemerged = np.logical_and.accumulate(is_bare, axis=1)
    is_early = unemerged & ~unemerged[:, -1:]
    healthy = trait.scale.healthy if trait.scale else 0 if trait.best == "low" else np.nan
    filled = np.where(is_early & np.isnan(values), healthy, values)
    flags = np.where(is_early, "", flags)
    curves = pd.DataFrame(map(summarise, days, filled, [trait.scale] * len(days)), columns=Curve._fields)
    curves = curves.round(6).assign(n_dates=np.isfinite(values).sum(axis=1))
    if (curves["n_dates"] < 2).all():
        raise GeoleafError("No plot has a value on two dates. Check that its id is the same on each.")
    theirs = details.set_axis(free_names(details.columns, [PLOT_ID, *SEASON_COLUMNS]), axis=1)
    table = theirs.rename_axis(PLOT_ID).reset_index().assign(trait=trait.column).join(curves)
    table["flags"] = [";".join(dict.fromkeys(filter(None, ";".join(each).split(";")))) for each in flags]
    if (empty := table["audpc"].isna()).any():
        progress(
            Notice(
                f"{counted(empty.sum(), 'plot has', 'plots have')} no value on the first or the last date, "
                f"and so no AUDPC: {listing(table[PLOT_ID][empty])}."
            )
        )
    return table


def _as_followed(runs: Runs, readings: list[Readings], trait: str) -> Iterator[Run]:
    """The runs with the values that the season used, so that its map and its table agree.

    Their lesions are read one run at a time, as there may be millions.
    """
    for each in readings:
        has_unread_lesions = runs[each.path].record.lesion_columns and each.path.is_dir()
        run = read_run(each.path) if has_unread_lesions else runs[each.path]
        followed = runs[each.path].plots.assign(**{trait: each.rows["value"]})
        if not each.is_dated:
            followed["date"] = f"day {each.rows['day'].iloc[0]:g}"
        yield replace(runs[each.path], plots=followed, lesions=run.lesions)
        del run


def _write_geopackage(result: Season, runs: Runs, followed: Trait, path: Path) -> None:
    """Each plot has its outline from the latest run that holds it."""
    placed = [run.plots.set_index(PLOT_ID).geometry for run in runs.values() if run.plots.crs is not None]
    if not placed:
        return
    outlines = pd.concat([each.to_crs(placed[-1].crs) for each in placed])
    outlines = outlines[~outlines.index.duplicated(keep="last")].reindex(result.plots[PLOT_ID])
    write_layer(
        gpd.GeoDataFrame(result.plots, geometry=outlines.to_numpy(), crs=placed[-1].crs), path, "plots"
    )
    write_layer(result.progress, path, "progress")
    shown = mapped_traits(result.record.traits, [result.plots])[0]
    style = trait_style(
        shown.column,
        palette.ramp_for(shown, result.plots[shown.column].to_numpy(float)),
        PLOT_ID,
        counts_defoliation=followed.counts_lost_leaves,
        sees_canopy=not result.record.has_concern(BLIND_TO_CANOPY.code),
    )
    write_styles([Style("plots", shown.column, style)], path)
