"""Lining up a season's readings, so that each plot has one row on each date."""

import datetime
from pathlib import Path

import numpy as np
import pandas as pd

from geoleaf.core.columns import PLOT_ID, with_flag
from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.events import Listener, Notice

MOST_DAYS_BETWEEN_DATES = 180
MOST_READINGS = 5_000_000


def latest_of_each_survey(rows: pd.DataFrame, progress: Listener) -> pd.DataFrame:
    rows = rows.iloc[np.lexsort([rows["day"], rows["value"].notna()])]
    replaced = rows.duplicated([PLOT_ID, "survey"], keep="last")
    if len(again := rows[PLOT_ID][replaced & rows["value"].notna()].unique()):
        progress(
            Notice(f"The plots {listing(again)} were scored twice in one survey. The later score is used.")
        )
    return rows[~replaced]


def on_every_date(
    rows: pd.DataFrame, ids: pd.Index, paths: list[Path], is_dated: bool, progress: Listener
) -> pd.DataFrame:
    """Return a row for each plot and survey, plot by plot, with `day` counted from the first date."""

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


def date_labels(rows: pd.DataFrame) -> list[str]:
    firsts = rows.sort_values("day").groupby("survey")[["date", "day"]].first()
    return [date or f"day {day:g}" for date, day in firsts.itertuples(index=False)]
