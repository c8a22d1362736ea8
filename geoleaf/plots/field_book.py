"""A field book as one row of text for each plot."""

from pathlib import Path

import pandas as pd

from geoleaf.core.columns import PLOT_ID, free_names
from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.events import Listener, Notice
from geoleaf.files import names
from geoleaf.files.tables import find_column, find_columns, is_missing, read_table
from geoleaf.plots.ids import find_id_column
from geoleaf.plots.vector_file import refuse_too_many

PLACE_NAMES = names.COLUMN_NAMES + names.ROW_NAMES + names.RANGE_NAMES


def read_field_book(path: Path, progress: Listener) -> pd.DataFrame:
    """Indexed by each row's number in the file."""
    book = read_table(path)
    if book.attrs["separator"] not in (",", None):
        book = _with_decimal_points(book)
    book = _one_row_per_plot(book, path, progress).drop_duplicates()
    refuse_too_many(len(book), path)
    return book


def id_columns(table: pd.DataFrame) -> list[str]:
    """The columns that may name the plots, the likeliest first.

    `id` or `name` beside a plot column counts rows or names the entry, so it is not one.
    """
    found = find_columns(table, names.PLOT_ID_NAMES)
    vague = find_columns(table, names.VAGUE_ID_NAMES)
    return [name for name in found if name not in vague] or vague


def id_column(table: pd.DataFrame, path: Path, chosen: str | None) -> str:
    """The id of a table that stands alone. Field Book and Breedbase each have one name for theirs."""
    usual = find_column(table, (PLOT_ID, "plot_name", "observationunit_name"))
    return usual if usual and not chosen else find_id_column(table, str(path), chosen)


def plots_of_book(book: pd.DataFrame, path: Path, plot_id: str | None, progress: Listener) -> pd.DataFrame:
    """The plot table of a trial that has no polygons."""
    key = id_column(book, path, plot_id)
    if (unnamed := book[key] == "").all():
        raise GeoleafError(f"{path}: '{key}' is empty. Fill it in, or choose another column with --plot-id.")
    if unnamed.any():
        progress(Notice(f"{path}: row {listing(book.index[unnamed])} has no '{key}' and was left out."))
    book = without_further_crop_rows(book[~unnamed], key)
    refuse_repeats(book[key], f"'{key}'", path)
    details = as_details(book.drop(columns=names.spent(key)))
    details.columns = free_names(details.columns, [PLOT_ID])
    details.insert(0, PLOT_ID, book[key])
    return details.reset_index(drop=True)


def without_further_crop_rows(book: pd.DataFrame, key: str) -> pd.DataFrame:
    """Keep a plot's first line where the book has one for each crop row: alike but for adjoining places."""
    if book[key].is_unique:
        return book
    for name in find_columns(book.drop(columns=key), PLACE_NAMES):
        others = [book[other] for other in book if other != name]
        place = pd.to_numeric(book[name], errors="coerce")
        by_plot = place.groupby(others)
        first = by_plot.transform("min")
        adjoin = by_plot.transform("max") - first + 1 == by_plot.transform("size")
        book = book[~(adjoin & (place > first) & (book[key] != ""))]
    return book


def refuse_repeats(keys: pd.Series, what: str, path: Path) -> None:
    if (repeated := keys.duplicated()).any():
        first = keys[repeated].iloc[0]
        rows = " and ".join(map(str, keys.index[keys == first][:2]))
        raise GeoleafError(
            f"{path}: {what} repeats {listing(keys[repeated].unique())}, first in rows {rows}. Keep one row "
            "for each plot, and one trial in each file."
        )


def as_details(table: pd.DataFrame) -> pd.DataFrame:
    """Columns as the plot table holds them: text, nothing for an empty cell, and places as numbers."""
    return with_numeric_places(table.where(table != ""))


def with_numeric_places(table: pd.DataFrame) -> pd.DataFrame:
    """Row, column and range as whole numbers, where that changes nothing that was written."""
    table = table.copy()
    for name in find_columns(table, PLACE_NAMES):
        if table[name].dropna().astype(str).str.fullmatch(r"0|[1-9][0-9]{0,8}").all():
            table[name] = pd.to_numeric(table[name]).astype("Int64")
    return table


def _with_decimal_points(book: pd.DataFrame) -> pd.DataFrame:
    """Columns of numbers such as 1,5, written as a comma-separated file would have them."""
    for name in book.columns.drop(find_columns(book, names.PLOT_ID_NAMES + names.GENOTYPE_NAMES)):
        if book[name].str.contains(",", regex=False).any():
            cells = pd.Series([cell for cell in book[name].unique() if not is_missing(cell)])
            may_be_thousands = cells.str.fullmatch(r"-?(\d+|[1-9]\d{0,2},\d{3})").all()
            if may_be_thousands and book.attrs["separator"] != ";":
                continue
            if cells.str.fullmatch(r"-?\d+(,\d+)?").all():
                book[name] = book[name].str.replace(",", ".")
    return book


def _one_row_per_plot(book: pd.DataFrame, path: Path, progress: Listener) -> pd.DataFrame:
    """Field Book's database export has the field's columns, then `trait` and `value`, once per rating."""
    trait, value = find_column(book, ["trait"]), find_column(book, ["value"])
    if not (trait and value):
        return book
    field = book.iloc[:, : min(book.columns.get_loc(trait), book.columns.get_loc(value))]
    if not id_columns(field):
        return book
    plot = field.groupby(list(field), sort=False).ngroup()
    ratings = pd.DataFrame({"plot": plot, "trait": book[trait], "value": book[value]})
    ratings = ratings[(ratings["value"] != "") & (ratings["trait"] != "")].drop_duplicates()
    repeated = ratings["trait"][ratings.duplicated(["plot", "trait"])].unique()
    if len(repeated):
        progress(Notice(f"{path}: {listing(repeated)} was left out, because a plot has several values."))
    wide = ratings[~ratings["trait"].isin(repeated)].pivot(index="plot", columns="trait", values="value")
    first = ~plot.duplicated()
    wide = wide.reindex(plot[first]).fillna("").set_axis(field.index[first])
    return field[first].join(wide.set_axis(free_names(wide.columns, field.columns), axis="columns"))
