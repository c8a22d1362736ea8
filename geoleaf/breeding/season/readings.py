"""One trait's value on each plot and date, whether from runs or from tables."""

import itertools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from geoleaf.core.columns import PLOT_ID
from geoleaf.core.errors import GeoleafError, counted, listing
from geoleaf.files import names, tables

SAME_SURVEY_DAYS = 3
_MOST_RATED_AGAIN = 0.2
"""Up to this share of the plots, scored again within those days, are second looks and no new survey."""


@dataclass(frozen=True)
class Readings:
    """What one run or table says."""

    path: Path
    rows: pd.DataFrame
    """`plot_id`, `day`, `value`, `defoliation` and `flags`."""
    details: pd.DataFrame
    """The user's own columns, indexed by plot id."""
    is_dated: bool = True
    """Whether `day` counts from the year 1, as `date.toordinal` does, or from a start of the user's own."""


def joined(sources: list[Readings]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The sources' rows, with the number of the `survey` that each belongs to, and the plots' details."""
    for first, second in itertools.combinations(sources, 2):
        _refuse_another_trial(first, second)
    rows = pd.concat([each.rows.assign(source=n) for n, each in enumerate(sources)], ignore_index=True)
    if (twice := rows.duplicated([PLOT_ID, "day"], keep=False)).any():
        paths = [sources[n].path for n in rows.loc[twice, "source"].unique()]
        raise GeoleafError(
            f"{listing(paths)} give the same plots on one date, such as '{rows[PLOT_ID][twice].iloc[0]}'. "
            "Give one run or table for each date."
        )
    rows = rows.drop(columns="source").assign(survey=_surveys(rows))
    _refuse_respelt_ids(rows, [each.path for each in sources])
    return rows, _details(sources)


def _refuse_respelt_ids(rows: pd.DataFrame, paths: list[Path]) -> None:
    """Stop at ids such as `101` and `0101` that are never in one survey: one plot, spelt two ways."""
    ids = rows[PLOT_ID]
    seen = rows[[PLOT_ID, "survey"]].assign(
        look=ids.map({each: names.loose_id(each) for each in ids.unique()})
    )
    seen = seen.drop_duplicates()
    distinct = seen["look"][seen.duplicated(["look", "survey"])]
    spellings = seen[~seen["look"].isin(distinct)].drop_duplicates(PLOT_ID)
    spellings = spellings[spellings["look"].duplicated(keep=False)]
    if len(spellings):
        pairs = spellings.groupby("look", sort=False)[PLOT_ID].agg("' and '".join)
        raise GeoleafError(
            f"{listing(paths)}: these ids nearly match, and are never scored on the same date: "
            f"{listing(pairs, 5)}. Write each plot's id the same way on every date."
        )


def _details(sources: list[Readings]) -> pd.DataFrame:
    """Each plot's latest details, without the columns that change with the date for most plots."""
    by_plot = pd.concat([each.details for each in sources]).groupby(level=0, sort=False)
    return by_plot.last().loc[:, (by_plot.nunique() > 1).mean() < 0.5]


def _surveys(rows: pd.DataFrame) -> np.ndarray:
    """A field may take a few days to rate: dates that close together, of different plots, are one survey."""
    surveys, number, start, seen = {}, -1, -np.inf, set[str]()
    few = _MOST_RATED_AGAIN * rows[PLOT_ID].nunique()
    for day, ids in rows.groupby("day")[PLOT_ID]:
        if day - start > SAME_SURVEY_DAYS or len(seen.intersection(ids)) > few:
            number, start, seen = number + 1, day, set()
        seen.update(ids)
        surveys[day] = number
    return rows["day"].map(surveys).to_numpy()


def _refuse_another_trial(first: Readings, source: Readings) -> None:
    known = first.details
    pair = f"{first.path} and {source.path}"
    if source.is_dated != first.is_dated:
        raise GeoleafError(f"Of {pair}, one has dates and the other day numbers. Give both dates.")
    ours, theirs = (tables.find_column(each, names.GENOTYPE_NAMES) for each in (known, source.details))
    if ours is None or theirs is None:
        return
    both = pd.concat([known[ours], source.details[theirs]], axis=1, join="inner").replace("", None).dropna()
    if (differs := both.iloc[:, 0].astype(str) != both.iloc[:, 1].astype(str)).any():
        plot, (one, other) = both.index[differs][0], both[differs].iloc[0]
        raise GeoleafError(
            f"{pair} are not the same trial: the genotype differs in {counted(differs.sum(), 'plot')}, "
            "such as "
            f"'{plot}', which is '{one}' and '{other}'. Make a season for each trial, or use one field book."
        )
