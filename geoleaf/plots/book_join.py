"""Joining a field book to plots by id, or by row and column. Never by the order of the rows."""

import functools
import re
from dataclasses import dataclass
from pathlib import Path

import geopandas as gpd
import pandas as pd

from geoleaf.core.columns import PLOT_ID, free_names
from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.events import Listener, Notice
from geoleaf.files import names
from geoleaf.files.tables import find_column
from geoleaf.plots.field_book import as_details, id_columns, refuse_repeats, without_further_crop_rows
from geoleaf.plots.ids import as_text

_CONVINCING_SHARE = 0.5
"""With fewer ids in common than this, the rest of the book is numbered in some other way."""
_FEWEST_TO_DOUBT = 10
_SLIPS = 0.1
"""Up to this share of plots in the wrong place is a slip of typing. More is a wrong layout."""


@dataclass(frozen=True)
class _Places:
    """Where a table puts each plot. The two series keep their columns' names."""

    column: pd.Series
    range: pd.Series

    @functools.cached_property
    def keys(self) -> pd.Series:
        """As `3, 12`, or "" where either is missing."""
        return (self.column + ", " + self.range).where((self.column != "") & (self.range != ""), "")

    @property
    def title(self) -> str:
        return f"'{self.column.name}' and '{self.range.name}'"

    @property
    def are_distinct(self) -> bool:
        keys = self.keys
        return bool(keys[keys != ""].is_unique)


def join_field_book(
    plots: gpd.GeoDataFrame, book: pd.DataFrame, path: Path, plot_id: str | None, progress: Listener
) -> gpd.GeoDataFrame:
    """The plots, in their order, with the book's columns. What did not match is reported."""
    ids = plots[PLOT_ID]
    key, shared = _best_id_column(ids, book, path, plot_id)
    theirs = _places(book)
    ours = theirs and _places(plots)
    can_place = ours is not None and theirs is not None and ours.are_distinct
    if key and (shared >= _CONVINCING_SHARE * min(len(plots), len(book)) or not can_place):
        book = without_further_crop_rows(book, key)
        _refuse_chance_matches(ids, book[key], path)
        rows = _rows_matching(ids, book[key], f"'{key}'", path)
        if ours and theirs and can_place:
            _check_places_agree(ids, ours, theirs, rows, path, progress)
        _report_near_matches(ids, book[key], path, progress)
        labels, details = book[key], book.drop(columns=names.spent(key))
    elif ours and theirs and can_place:
        _refuse_other_grid(ours, theirs, path)
        rows = _rows_matching(ours.keys, theirs.keys, theirs.title, path)
        progress(Notice(_joined_by_place(ids, ours, theirs, book, path)))
        labels, details = theirs.keys, book
    else:
        raise _nothing_matches(ids, book, path)
    if rows.isna().all():
        raise _nothing_matches(ids, book, path)
    _report_unmatched(ids[rows.isna()], labels[~book.index.isin(rows.dropna())], path, progress)
    return _with_details(plots, as_details(details).reindex(rows).set_axis(plots.index), rows.notna())


def _best_id_column(
    ids: pd.Series, book: pd.DataFrame, path: Path, chosen: str | None
) -> tuple[str | None, int]:
    """The book's column that holds the plots' ids, if any does, and how many of them it holds."""
    known = set(ids)
    named = find_column(book, [chosen]) if chosen else None
    usual = list(dict.fromkeys([named, *id_columns(book)] if named else id_columns(book)))
    shared = {name: len(known.intersection(book[name].unique())) for name in usual}
    if not any(shared.values()):
        # Under any heading, ids such as 13RPN001 are no coincidence, and nor is the whole set 101, 102,
        # 201, 202. Entry numbers 1, 2, 3 would be.
        telling = {each for each in known if re.search(r"[^\W\d]", each)}
        counts_from_one = "1" in known
        shared = {
            name: len(
                known if not counts_from_one and set(book[name]) == known else telling & set(book[name])
            )
            for name in book
        }
        shared = {name: count for name, count in shared.items() if count >= _CONVINCING_SHARE * len(known)}
    if not any(shared.values()):
        return None, 0
    best, *rivals = (name for name, count in shared.items() if count >= 0.9 * max(shared.values()))
    if best != named and names.plain(best) != names.plain(PLOT_ID):
        for rival in rivals:
            if not book[rival].equals(book[best]):
                raise GeoleafError(
                    f"{path}: both '{best}' and '{rival}' hold the plots' ids, and they disagree. Rename "
                    f"the right one to {PLOT_ID}."
                )
    return best, shared[best]


def _refuse_chance_matches(ids: pd.Series, others: pd.Series, path: Path) -> None:
    """Plots 1 to 120 and a book of 101 to 140, 201 to 240 share twenty numbers, each on the wrong plot."""
    theirs = set(others) - {""}
    shared, fewer = theirs.intersection(ids), min(len(ids), len(theirs))
    is_doubtful = fewer >= _FEWEST_TO_DOUBT and len(shared) < _CONVINCING_SHARE * fewer
    if is_doubtful and all(map(str.isdigit, shared)) and not _near_matches(ids, others):
        raise GeoleafError(
            f"{path} numbers its plots in another way: only {len(shared):,} of its {len(theirs):,} "
            f"'{others.name}' are ids of plots, probably by chance. "
            f"It has {listing(others[~others.isin(ids)], 3)}, "
            f"and the plots have {listing(ids[~ids.isin(theirs)], 3)}. Number the layout as the book does, "
            "with first_id and range_step or ids; or keep only this field's rows."
        )


def _places(table: pd.DataFrame) -> _Places | None:
    """A grid is written as column and range, as column and row, or as row and range."""
    column, range_, row = (
        find_column(table, each) for each in (names.COLUMN_NAMES, names.RANGE_NAMES, names.ROW_NAMES)
    )
    pairs = [(column, range_), (column, row), (row, range_)]
    if "number" in names.plain(row):  # Breedbase's grid is row_number; its range_number is a grouping
        pairs.insert(0, (column, row))
    found = [_Places(_place_text(table[a]), _place_text(table[b])) for a, b in pairs if a and b]
    found = [places for places in found if (places.keys != "").any()]
    return next((places for places in found if places.are_distinct), found[0] if found else None)


def _place_text(cells: pd.Series) -> pd.Series:
    """Places are counts, so 01, 1 and 1.0 are the same."""
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    texts = as_text(pd.Series(distinct)).str.replace(r"^0*(\d+?)(\.0+)?$", r"\1", regex=True)
    return texts.iloc[codes].set_axis(cells.index).rename(cells.name)


def _rows_matching(ours: pd.Series, theirs: pd.Series, what: str, path: Path) -> pd.Series:
    """Each plot's row in the book, or NA. Rows for no plot, such as borders, may repeat."""
    theirs = theirs[(theirs != "") & theirs.isin(set(ours))]
    refuse_repeats(theirs, what, path)
    return ours.map(dict(zip(theirs, theirs.index, strict=True))).astype("Int64")


def _check_places_agree(
    ids: pd.Series, ours: _Places, theirs: _Places, rows: pd.Series, path: Path, progress: Listener
) -> None:
    """The book's rows and columns are a second witness to the layout's numbering."""
    both = pd.DataFrame({"id": ids, "column": ours.column, "range": ours.range, "here": ours.keys})
    for name, cells in (("a", theirs.column), ("b", theirs.range), ("there", theirs.keys)):
        both[name] = cells.reindex(rows).fillna("").to_numpy()
    both = both[(both["here"] != "") & (both["there"] != "")]
    differ = both[both["here"] != both["there"]]
    if differ.empty:
        return
    first = differ.iloc[0]
    fact = (
        f"{path} puts {len(differ):,} of {len(both):,} plots in another place than the layout does: plot "
        f"'{first['id']}' has {theirs.title} {first['there']} there, and {ours.title} {first['here']} in "
        "the layout."
    )
    # Counting from another side, or calling columns rows, keeps every line of plots a line.
    same_lines = any(
        both.groupby("column")[a].nunique().max() == 1 and both.groupby("range")[b].nunique().max() == 1
        for a, b in ("ab", "ba")
    )
    if not same_lines and len(differ) > max(2, _SLIPS * len(both)):
        raise GeoleafError(
            f"{fact} The two number the field differently, so scores would go to the wrong plots. Correct "
            "the layout's order, corners or counts. If those columns are not places in this field, rename "
            "them in the field book."
        )
    progress(Notice(f"{fact} They were joined by id. Check on the layout's picture that it is right."))


def _refuse_other_grid(ours: _Places, theirs: _Places, path: Path) -> None:
    """A grid that is transposed or counted from 0 would half match, with every match wrong."""
    a, b = ([set(axis) - {""} for axis in (places.column, places.range)] for places in (ours, theirs))
    sticks_out = any(book - layout for layout, book in zip(a, b, strict=True))
    falls_short = any(layout - book for layout, book in zip(a, b, strict=True))
    from_zero = any("0" in book - layout for layout, book in zip(a, b, strict=True))
    if from_zero or (sticks_out and falls_short):
        raise GeoleafError(
            f"{path} shares too few ids with the plots, and its grid is not theirs: "
            f"it has {_extent(theirs)}, "
            f"and the plots have {_extent(ours)}. Use the same ids in both; or correct the layout's "
            "counts, the order of its corners, or its first_column and first_range."
        )


def _extent(places: _Places) -> str:
    def span(axis: pd.Series) -> str:
        values = sorted(set(axis) - {""}, key=lambda text: (len(text), text))
        return f"'{axis.name}' {values[0]} to {values[-1]}"

    return " and ".join(map(span, (places.column, places.range)))


def _joined_by_place(ids: pd.Series, ours: _Places, theirs: _Places, book: pd.DataFrame, path: Path) -> str:
    message = f"{path} was joined by place: its {theirs.title} are the plots' {ours.title}."
    if columns := id_columns(book):
        message += f" Its ids, such as '{book[columns[0]].iloc[0]}', are not theirs, such as '{ids.iloc[0]}'."
    return message


def _near_matches(ids: pd.Series, others: pd.Series) -> list[str]:
    ours, theirs = set(ids), set(others)
    spare = {names.loose_id(each): each for each in others if each and each not in ours}
    alone = [each for each in ids if each not in theirs] if spare else []
    return [
        f"'{each}' and '{spare[names.loose_id(each)]}'" for each in alone if names.loose_id(each) in spare
    ]


def _near_text(pairs: list[str]) -> str:
    rest = f"; and {len(pairs) - 5:,} more" if len(pairs) > 5 else ""
    return f"These ids nearly match, and were not merged: {'; '.join(pairs[:5])}{rest}."


def _report_near_matches(ids: pd.Series, others: pd.Series, path: Path, progress: Listener) -> None:
    if pairs := _near_matches(ids, others):
        progress(Notice(f"{path}: {_near_text(pairs)} If they are the same plots, write them alike."))


def _report_unmatched(plots: pd.Series, rows: pd.Series, path: Path, progress: Listener) -> None:
    if len(plots):
        progress(Notice(f"Plots with no row in {path} ({len(plots):,}): {listing(plots, 50)}."))
    if len(rows):
        labels = [label or f"row {number}" for number, label in rows.items()]
        progress(Notice(f"Rows of {path} with no plot ({len(rows):,}): {listing(labels, 50)}."))


def _nothing_matches(ids: pd.Series, book: pd.DataFrame, path: Path) -> GeoleafError:
    columns = id_columns(book)
    if not columns:
        return GeoleafError(
            f"{path} has no plot id among its columns, {listing(book.columns, 20)}, and no row and column "
            f"that the plots also have. Name its column of ids {PLOT_ID}."
        )
    pairs = [pair for name in columns for pair in _near_matches(ids, book[name])]
    return GeoleafError(
        f"No row of {path} matches a plot. Its '{columns[0]}' holds {listing(book[columns[0]], 3)}, and the "
        f"plots are {listing(ids, 3)}. {_near_text(pairs) + ' ' if pairs else ''}Use the same ids in both, "
        "or give both a row and a column."
    )


def _with_details(plots: gpd.GeoDataFrame, details: pd.DataFrame, matched: pd.Series) -> gpd.GeoDataFrame:
    """A column that the plots already have, with the same values, is not added again."""
    ours = pd.DataFrame(plots.drop(columns="geometry"))
    for name in list(details):
        twin = find_column(ours, [name])
        if twin and as_text(ours[twin][matched]).equals(as_text(details[name][matched])):
            details = details.drop(columns=name)
    details.columns = free_names(details.columns, ours.columns)
    return gpd.GeoDataFrame(ours.join(details), geometry=plots.geometry)
