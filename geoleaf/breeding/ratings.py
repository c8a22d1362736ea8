"""Reading raters' scores, and matching them to a run's plots and to the day of its images."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from geoleaf.breeding import structure
from geoleaf.breeding.dated_headings import date_in
from geoleaf.breeding.score_tables import (
    DATE_NAMES,
    RATER_NAMES,
    ScoreTable,
    refuse_several_visits,
    repeats_refusal,
)
from geoleaf.core.columns import PLOT_ID
from geoleaf.core.errors import GeoleafError, counted, listing
from geoleaf.core.events import Listener, Notice
from geoleaf.core.scales import Scale
from geoleaf.files import names, tables

MOST_DAYS_APART = 7
DAYS_AFTER_PLANTING_NAMES = ("day", "days", "dap", "das", "days_after_planting", "days_after_sowing")
_WEAK_ID_NAMES = ("name", "id")


@dataclass(frozen=True)
class RatingOptions:
    """How to read a table of ratings. Each of several `traits` is one rater's column."""

    traits: Sequence[str]
    scale: Scale | None = None
    plot_id: str | None = None
    rater: str | None = None
    ignore_dates: bool = False


def read_ratings(
    table: ScoreTable, plots: pd.DataFrame, options: RatingOptions, progress: Listener
) -> pd.DataFrame:
    """A row for each of the run's plots and a column for each rater, NaN where they did not rate it."""
    id_column, known_ids = _id_columns(table, plots, options.plot_id)
    entries = pd.concat([_entries(table, trait, id_column, plots, options) for trait in options.traits])
    if entries.empty:
        raise GeoleafError(f"{table.path} has no ratings under {listing(options.traits)}. Check --trait.")
    entries["plot"] = pd.Index(known_ids).get_indexer(entries["id"])
    _report_strangers(table, entries, known_ids, progress)
    entries = entries[entries["plot"] >= 0].reset_index(drop=True)
    entries = _nearest_to_images(table, entries, plots, options.ignore_dates, progress)
    if (differs := entries.groupby(["id", "rater"])["value"].transform("nunique") > 1).any():
        if not (options.rater or table.repeat_columns()):
            raise repeats_refusal(table, entries["id"][differs])
        ids = entries["id"][differs].unique()
        progress(Notice(f"One rater has several ratings of {listing(ids)}. Their mean is used."))
    by_rater = entries.pivot_table(index="plot", columns="rater", values="value", aggfunc="mean")
    return by_rater.reindex(range(len(plots))).set_axis(plots.index)


def _entries(
    table: ScoreTable, trait: str, id_column: str, plots: pd.DataFrame, options: RatingOptions
) -> pd.DataFrame:
    """One row for each rating: its plot's id, its value, who gave it and on which day."""
    table, column = table.with_trait(trait)
    values = table.numbers(column, options.scale)
    table = table.rows(values.notna())
    entries = pd.DataFrame({"id": table.ids(id_column), "value": values.dropna(), "rater": trait})
    structure.refuse_named_trials(table, within=entries["id"])
    # Trials that the run's own field book lists lie in this one field.
    in_this_field = tables.find_columns(table.cells, structure.named_trials(ScoreTable(table.path, plots)))
    structure.refuse_named_trials(table, allowed=in_this_field)
    if rater := table.find(options.rater, "--rater", RATER_NAMES):
        people = table.text(rater).replace("", "unnamed")
        entries["rater"] = people if len(options.traits) == 1 else people + ": " + trait
    date = table.find(None, "", DATE_NAMES)
    if date is None:
        table = _of_nearest_day(table, plots, options.ignore_dates)
        entries = entries.loc[table.cells.index]
        refuse_several_visits(table, entries["id"])
    key = entries[["id", "rater"]].assign(day=table.text(date).str[:10] if date else "")
    structure.refuse_factor(
        table, structure.by_rater_and_plant(table, key), "a plot's id", [column, date, rater]
    )
    if date is None and (written := date_in(column)):
        table = ScoreTable(table.path, table.cells.assign(**{column: written}))
        date = column
    try:
        return entries.assign(day=table.day_numbers(date) if date else float("nan"))
    except GeoleafError:
        if not options.ignore_dates:
            raise
        return entries.assign(day=float("nan"))


def _of_nearest_day(table: ScoreTable, plots: pd.DataFrame, insist: bool) -> ScoreTable:
    """Keep the rows rated nearest to the images, if both count their time in days after planting."""
    column = table.find(None, "", DAYS_AFTER_PLANTING_NAMES)
    imaged = pd.to_numeric(plots["day"], errors="coerce") if "day" in plots else pd.Series()
    if column is None or imaged.nunique() != 1 or not (days := table.numbers(column)).count():
        return table
    nearest = days[(days - imaged.min()).abs().idxmin()]
    if abs(nearest - imaged.min()) > MOST_DAYS_APART and not insist:
        raise GeoleafError(
            f"{table.path}: the nearest ratings are of day {nearest:g}, and the images of day "
            f"{imaged.min():g}, more than {MOST_DAYS_APART} days apart. Use a nearer run, or insist with "
            "--ignore-dates."
        )
    return table.rows(days == nearest)


def _id_columns(table: ScoreTable, plots: pd.DataFrame, chosen: str | None) -> tuple[str, pd.Series]:
    """The ratings' id column, and the run's ids that it refers to.

    A field book often names each plot in several ways, so the run's columns are searched as well.
    """
    if chosen or tables.find_column(table.cells, [PLOT_ID]):
        columns = [table.column(chosen or PLOT_ID, "--plot-id")]
    else:
        strong = [name for name in names.PLOT_ID_NAMES if name not in _WEAK_ID_NAMES]
        columns = tables.find_columns(table.cells, strong) or tables.find_columns(table.cells, _WEAK_ID_NAMES)
    if not columns:
        raise GeoleafError(
            f"{table.path} has no plot id column. Name one with --plot-id, from {listing(table.cells, 30)}."
        )
    matches = {}
    for column in columns:
        own_names = tables.find_columns(plots, [column, f"{column}_input", PLOT_ID])
        candidates = [_distinct(ScoreTable(table.path, plots).text(name)) for name in own_names]
        counts = [table.text(column).isin(known).sum() for known in candidates]
        if max(counts):
            matches[column] = candidates[counts.index(max(counts))]
    places = {tuple(pd.Index(known).get_indexer(table.text(name))) for name, known in matches.items()}
    if len(places) > 1:
        raise GeoleafError(
            f"{table.path} has several columns that could be the plot id, and they disagree: "
            f"{listing(matches)}. Choose one with --plot-id."
        )
    return next(iter(matches.items()), (columns[0], plots[PLOT_ID]))


def _distinct(ids: pd.Series) -> pd.Series:
    """Ids that are empty or shared name no plot, so they become text that no table holds."""
    return ids.mask((ids == "") | ids.duplicated(keep=False), "\0" + ids.index.astype(str))


def _report_strangers(
    table: ScoreTable, entries: pd.DataFrame, known_ids: pd.Series, progress: Listener
) -> None:
    strangers = entries.loc[entries["plot"] < 0, "id"]
    if strangers.empty:
        return
    by_look = {_look(each): each for each in known_ids}
    near = [
        f"{each}' is not '{by_look[_look(each)]}" for each in strangers.unique() if _look(each) in by_look
    ]
    hint = f" Ids must match exactly: {listing(near, 3)}." if near else ""
    message = (
        f"{table.path} rates plots that the run does not have: {listing(strangers.unique())}. "
        f"The run's ids look like {listing(known_ids.head(3))}.{hint}"
    )
    if len(strangers) == len(entries):
        raise GeoleafError(f"{message} No id matches; correct them, or choose a column with --plot-id.")
    progress(Notice(message))


def _look(plot_id: str) -> str:
    return names.plain(plot_id.removesuffix(".0")).lstrip("0")


def _nearest_to_images(
    table: ScoreTable, entries: pd.DataFrame, plots: pd.DataFrame, insist: bool, progress: Listener
) -> pd.DataFrame:
    """Each rater's ratings of each plot from the day nearest its images, which must be within a week."""
    if entries["day"].isna().all():
        return entries
    imaged = ScoreTable(table.path, plots).day_numbers("date")
    if imaged.isna().all():
        visits = entries.groupby("plot")["day"]
        if (visits.max() - visits.min()).max() > MOST_DAYS_APART and not insist:
            raise GeoleafError(
                f"{table.path} rates plots on several dates, {_period(entries['day'])}, and the run has no "
                "date to choose by. Score the images again with --date, or keep one date's ratings."
            )
        progress(
            Notice("The run has no date, so nothing checks that the ratings are within a week of its images.")
        )
        return entries
    gaps = (entries["day"] - imaged.fillna(imaged.median()).to_numpy()[entries["plot"]]).abs()
    nearest = gaps.groupby([entries["plot"], entries["rater"]]).transform("min")
    chosen = (gaps == nearest) | nearest.isna()
    far = chosen & (gaps > MOST_DAYS_APART)
    fact = f"dated {_period(entries.loc[far, 'day'])}, and the images {_period(imaged)}" if far.any() else ""
    if far.any() and insist:
        progress(Notice(f"As --ignore-dates asks, this uses {counted(far.sum(), 'rating')} {fact}."))
        return entries[chosen]
    if far.any() and not (gaps <= MOST_DAYS_APART).any():
        raise GeoleafError(
            f"{table.path}: the ratings are {fact}, more than {MOST_DAYS_APART} days apart. Disease moves "
            "too fast for them to be compared. Use the run nearest that date, or insist with --ignore-dates."
        )
    if (left_out := ~chosen | far).any():
        progress(
            Notice(
                f"{left_out.sum():,} ratings dated {_period(entries.loc[left_out, 'day'])} are left out. "
                f"Only those nearest the images ({_period(imaged)}) count, if within {MOST_DAYS_APART} days."
            )
        )
    return entries[~left_out]


def _period(days: pd.Series) -> str:
    if days.isna().all():
        return "no day"
    first, last = (datetime.date.fromordinal(int(day)) for day in (days.min(), days.max()))
    return str(first) if first == last else f"{first} to {last}"
