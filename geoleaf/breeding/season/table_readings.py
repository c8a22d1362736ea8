"""A season's readings from a table of scores: long, or with a column for each date."""

import contextlib
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from geoleaf.breeding import dated_headings, structure
from geoleaf.breeding.score_tables import (
    DATE_NAMES,
    DAY_NAMES,
    ScoreTable,
    repeats_refusal,
)
from geoleaf.breeding.season.readings import Readings
from geoleaf.breeding.trial_design import position_columns
from geoleaf.core.columns import PLOT_ID
from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.events import Listener, Notice
from geoleaf.core.scales import Scale
from geoleaf.core.trait import find_trait
from geoleaf.core.trait_catalogue import plot_traits
from geoleaf.files import names, tables
from geoleaf.traits import lost_canopy

_LARGEST_DAY_NUMBER = 999


@dataclass(frozen=True)
class TableOptions:
    trait: str | None
    scale: Scale | None = None
    plot_id: str | None = None
    date: str | None = None


def table_readings(table: ScoreTable, options: TableOptions, progress: Listener) -> tuple[Readings, str]:
    """The readings, and the name of their trait."""
    date = table.find(options.date, "--date", DATE_NAMES + DAY_NAMES)
    series = {} if options.date else dated_headings.series_of(table.cells)
    chosen = _chosen_series(table, series, options.trait, has_dates=date is not None)
    if chosen is not None:
        if odd := dated_headings.left_out_of(chosen, series[chosen], table.cells):
            raise GeoleafError(
                f"{table.path}: {listing(odd)} looks like another date of {listing(series[chosen], 3)}, but "
                "its day cannot be read. Write it as they are written, or give it a name with no number."
            )
        return _wide(table, series[chosen], options, progress), options.trait or chosen or "value"
    if date is None:
        hint = f", or give --trait one of {listing(series)}" if series else ""
        unclear = listing(dated_headings.unclear_headings(table.cells))
        cause = unclear and f" The numbers in {unclear} may be years, months, dates, visits or growth stages."
        raise GeoleafError(
            f"{table.path} has no date column. Name one with --date, from {listing(table.cells, 30)}{hint}. "
            "A table with a column for each date needs the whole date or the day in each heading, as in "
            f"2026-08-04 or sev_45dap.{cause}"
        )
    if not options.trait:
        raise GeoleafError(f"Name the scores in {table.path} with --trait: {listing(table.cells, 30)}.")
    return _long(table, options.trait, date, options, progress), options.trait


def _long(table: ScoreTable, trait: str, date: str, options: TableOptions, progress: Listener) -> Readings:
    table, column = table.with_trait(trait)
    values = table.numbers(column, options.scale)
    table = table.rows(values.notna() | ~table.text(date).map(tables.is_missing).astype(bool))
    days, is_dated = _days(table, date, is_chosen=bool(options.date))
    ids = _plot_ids(table, options.plot_id, progress)
    if ids is None:
        ids = _curve_names(table, days, {column, date}, progress)
    if ids is None:
        raise GeoleafError(
            f"{table.path} has no plot id column. Name one with --plot-id, from {listing(table.cells, 30)}."
        )
    structure.refuse_named_trials(table, within=ids)
    key = structure.by_rater_and_plant(table, pd.DataFrame({"id": ids, "day": days}))
    structure.refuse_factor(table, key, "a plot's id", [column, date])
    flags = table.flags()
    rows = pd.DataFrame({PLOT_ID: ids, "day": days, "value": values[ids.index], "flags": flags})
    misses_lost_leaves = not find_trait(plot_traits(table.cells), column).counts_lost_leaves
    if misses_lost_leaves and lost_canopy.is_thin(rows["flags"]).any():
        raise GeoleafError(
            f"{table.path} has plots flagged low_cover or no_canopy, whose {column} omits fallen leaves. "
            "Give the runs' folders instead of their tables, so that defoliation is counted."
        )
    details = _details(table, ids, {column, date, "flags", options.plot_id})
    return Readings(table.path, _one_per_day(table, rows, progress), details, is_dated)


def _wide(table: ScoreTable, headings: dict[str, str], options: TableOptions, progress: Listener) -> Readings:
    days, is_dated = _days(ScoreTable(table.path, pd.DataFrame({"day": headings})), "day")
    ids = _plot_ids(table, options.plot_id, progress)
    if ids is None:
        ids = pd.Series(range(1, len(table.cells) + 1), table.cells.index).astype(str)
        progress(
            Notice(f"{table.path} has no plot id column, so its rows are numbered from 1. See --plot-id.")
        )
    structure.refuse_named_trials(table, within=ids)
    key = structure.by_rater_and_plant(table, ids.to_frame("id"))
    structure.refuse_factor(table, key, "a plot's id", headings)
    if not is_dated:
        numbers = ", ".join(headings.values())
        progress(Notice(f"The columns {listing(headings, 12)} are read as the scores on days {numbers}."))
    rows = [
        pd.DataFrame({PLOT_ID: ids, "day": day, "value": table.numbers(column, options.scale), "flags": ""})
        for column, day in days.items()
    ]
    details = _details(table, ids, {*headings, options.plot_id})
    return Readings(
        table.path, _one_per_day(table, pd.concat(rows, ignore_index=True), progress), details, is_dated
    )


def _chosen_series(
    table: ScoreTable, starts: Collection[str], trait: str | None, *, has_dates: bool
) -> str | None:
    """The start of the headings that hold the trait; None for a long table."""
    if trait and has_dates and tables.find_column(table.cells, [trait]):
        return None
    if trait and (named := tables.find_column(starts, [trait])):
        return named
    # Headings that are bare dates hold whatever the user says that they hold.
    unnamed = [start for start in starts if not trait or not start]
    return unnamed[0] if len(unnamed) == 1 and not has_dates else None


def _days(table: ScoreTable, column: str, *, is_chosen: bool = False) -> tuple[pd.Series, bool]:
    """Each row's day, and whether the column holds dates rather than counts of days."""
    days = None
    with contextlib.suppress(GeoleafError):
        days = tables.numbers(table.cells, column, table.path)
    is_dated = days is None or bool(days.abs().max() > _LARGEST_DAY_NUMBER)
    if days is None or is_dated:
        days = table.day_numbers(column)
    else:
        days = days * _days_in_unit(table, column, days, is_chosen)
    if days.isna().any():
        cell = tables.cell_name(table.path, days.index[days.isna()][0], column)
        raise GeoleafError(f"{cell} is empty, so its score has no date. Fill it, or delete the row.")
    return days, is_dated


def _days_in_unit(table: ScoreTable, column: str, numbers: pd.Series, is_chosen: bool) -> float:
    """Return the days in one unit of a column of numbers. Its heading must say, or the user, by --date."""
    month = tables.find_column(table.cells, ["month"])
    if month and names.plain(column) == "day" and numbers.max() <= 31 and table.text(month).nunique() > 1:
        raise GeoleafError(
            f"{table.path}: beside '{month}', '{column}' may be the day of the month. Give whole dates in "
            f"one column, as in 2026-08-04; or if these count from planting, delete '{month}'."
        )
    if unit := dated_headings.days_in_unit(column):
        return unit
    if is_chosen and (numbers.dropna() % 1 == 0).all() and not dated_headings.names_a_stage(column):
        return 1
    raise GeoleafError(
        f"{table.path}: '{column}' holds {listing(table.text(column).unique(), 4)}, which may be dates with "
        "no year, visits or growth stages. Write whole dates, as in 2026-08-04, or if these are days, head "
        "the column 'day'."
    )


def _plot_ids(table: ScoreTable, chosen: str | None, progress: Listener) -> pd.Series | None:
    if column := table.find(chosen, "--plot-id", names.PLOT_ID_NAMES):
        return table.ids(column)
    row, column = position_columns(table)
    if row is None or column is None:
        return None
    progress(
        Notice(f"{table.path} has no plot id column, so plots are named by their '{row}' and '{column}'.")
    )
    return "R" + table.ids(row) + "C" + table.ids(column)


def _curve_names(table: ScoreTable, days: pd.Series, used: set[str], progress: Listener) -> pd.Series | None:
    """Name each curve by the columns that stay with it from date to date, if they tell the curves apart."""
    of_design = tables.find_columns(table.cells, names.GENOTYPE_NAMES + names.REP_NAMES + names.BLOCK_NAMES)

    def describes_curves(column: str) -> bool:
        cells = table.text(column)
        if column in used or column in table.repeat_columns() or cells.nunique() < 2 or (cells == "").any():
            return False
        if column in of_design or pd.to_numeric(cells, errors="coerce").isna().all():
            return bool(days.groupby(cells).nunique().min() > 1)
        return bool(cells.groupby(days).agg(lambda each: tuple(sorted(each))).nunique() == 1)

    columns = list(filter(describes_curves, table.cells))
    if not columns:
        return None
    ids = pd.concat(map(table.labels, columns), axis=1).agg("_".join, axis=1)
    if pd.DataFrame({"id": ids, "day": days}).duplicated().any():
        return None
    progress(Notice(f"{table.path} has no plot id column, so its curves are named by {listing(columns)}."))
    return ids


def _details(table: ScoreTable, ids: pd.Series, used: set[str | None]) -> pd.DataFrame:
    """The columns that describe a plot, which are those with one value for it throughout."""
    cells = table.cells[
        [name for name in table.cells if name not in used and not table.text(name).equals(ids)]
    ]
    if genotype := tables.find_column(cells, names.GENOTYPE_NAMES):
        cells = cells.assign(**{genotype: table.labels(genotype)})
    of_design = tables.find_columns(cells, names.REP_NAMES + names.BLOCK_NAMES)
    cells = cells.assign(**{name: table.design_labels(name) for name in of_design})
    by_plot = cells.replace("", None).groupby(ids.to_numpy(), sort=False)
    counts = by_plot.nunique()
    for name in filter(None, [genotype, *of_design]):
        if (counts[name] > 1).any():
            raise GeoleafError(
                f"{table.path}: plot '{counts[name].idxmax()}' has more than one '{name}', so the ids do not "
                "name one trial's plots. Choose a trial with --where COLUMN=VALUE, or ids with --plot-id."
            )
    return by_plot.first().loc[:, (counts <= 1).all()].rename_axis(PLOT_ID)


def _one_per_day(table: ScoreTable, rows: pd.DataFrame, progress: Listener) -> pd.DataFrame:
    differs = rows.groupby([PLOT_ID, "day"])["value"].transform("nunique") > 1
    if differs.any():
        if not table.repeat_columns():
            raise repeats_refusal(table, rows[PLOT_ID][differs])
        progress(Notice(f"Where {table.path} scores a plot several times on one date, the mean is used."))
    merged = rows.groupby([PLOT_ID, "day"], sort=False).agg(value=("value", "mean"), flags=("flags", "first"))
    return merged.reset_index().assign(defoliation=np.nan)
