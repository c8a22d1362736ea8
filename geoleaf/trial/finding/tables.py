"""The plots, the field book and the ratings among a folder's files."""

import re
from dataclasses import dataclass
from pathlib import Path

import geopandas as gpd
import pandas as pd

from geoleaf.breeding.score_tables import DATE_NAMES, DAY_NAMES
from geoleaf.core.columns import PLOT_ID
from geoleaf.core.errors import GeoleafError
from geoleaf.core.events import ignore
from geoleaf.files import names
from geoleaf.files.tables import read_table
from geoleaf.plots.field_book import id_columns
from geoleaf.plots.ids import as_text
from geoleaf.plots.point_files import TABLE_SUFFIXES
from geoleaf.plots.trial import load_trial, with_field_book
from geoleaf.plots.vector_file import POLYGON_SUFFIXES, read_polygon_layer

_RATING_WORD = re.compile(r"rat(ing|ed)|scor(e|ing)|(?<![a-z])sev|disease|incidence", re.IGNORECASE)
_OWN_COLUMNS = ("plant_frac", "audpc")
"""A table with one of these was written by geoleaf, or from its results."""


@dataclass(frozen=True)
class FoundPlots:
    """A file of plots. `table` is None if it cannot be read as it is, and `fault` then says why."""

    path: Path
    table: gpd.GeoDataFrame | None
    plot_id: str | None = None
    fault: str = ""


@dataclass(frozen=True)
class FoundRatings:
    """A table of ratings. `traits` are the columns that could hold them, the likeliest first."""

    path: Path
    traits: list[str]
    is_dated: bool


def find_plots(files: list[Path]) -> list[FoundPlots]:
    """List the files that could hold the plots: first those that can be read, and of them the largest."""
    found = [_as_plots(path) for path in files if path.suffix.lower() in (*POLYGON_SUFFIXES, ".toml")]
    return sorted(filter(None, found), key=lambda each: -(len(each.table) if each.table is not None else 1.5))


def read_tables(files: list[Path]) -> dict[Path, pd.DataFrame]:
    """Read the users' tables that have a column of plot ids, or of places in the field."""
    tables = {}
    for path in files:
        try:
            table = read_table(path) if path.suffix.lower() in TABLE_SUFFIXES else pd.DataFrame()
        except GeoleafError:
            continue
        has_places = names.find_column(table, names.ROW_NAMES + names.RANGE_NAMES)
        if (id_columns(table) or has_places) and not names.find_column(table, _OWN_COLUMNS):
            tables[path] = table
    return tables


def find_field_books(
    tables: dict[Path, pd.DataFrame], plots: FoundPlots | None
) -> dict[Path, gpd.GeoDataFrame]:
    """Return the plots joined with each table that has one row for each, those that name genotypes first."""
    joined = {}
    for path, table in tables.items():
        if _RATING_WORD.search(path.stem) and genotype_column(table) is None:
            continue
        try:
            if plots and plots.table is not None:
                joined[path] = with_field_book(plots.table, path, plots.plot_id, ignore)
            else:
                joined[path] = load_trial(None, field_book=path)
        except GeoleafError:
            continue
    order = sorted(
        joined,
        key=lambda path: (
            genotype_column(tables[path]) is None,
            bool(_RATING_WORD.search(path.stem)),
            -tables[path].size,
        ),
    )
    return {path: joined[path] for path in order}


def find_ratings(tables: dict[Path, pd.DataFrame]) -> list[FoundRatings]:
    """List the tables whose own name, or the name of a column of numbers, speaks of ratings."""
    found = []
    for path, table in tables.items():
        labels = names.find_columns(
            table, (*names.PLOT_ID_NAMES, *names.GENOTYPE_NAMES, *DATE_NAMES, *DAY_NAMES)
        )
        numeric = [
            name
            for name in table
            if name not in labels and pd.to_numeric(table[name], errors="coerce").nunique() > 1
        ]
        traits = [name for name in numeric if _RATING_WORD.search(name)]
        if not traits and _RATING_WORD.search(path.stem):
            traits = numeric[::-1]  # the design's columns come first, and what was rated after them
        if traits and id_columns(table):
            found.append(FoundRatings(path, traits, bool(names.find_column(table, DATE_NAMES + DAY_NAMES))))
    return found


def genotype_column(table: pd.DataFrame) -> str | None:
    """Return the column with a genotype's usual name, else the text with most values that mostly repeat."""
    if usual := names.find_column(table, names.GENOTYPE_NAMES):
        return usual
    levels = {}
    for name in table.columns.difference([PLOT_ID, "geometry"], sort=False):
        cells = as_text(table[name])
        counts = cells[cells != ""].value_counts()
        is_text = pd.to_numeric(counts.index, errors="coerce").isna().mean() > 0.5 if len(counts) else False
        if is_text and len(counts) > 2 and (counts > 1).any() and not names.find_column([name], DATE_NAMES):
            levels[name] = len(counts)
    return max(levels, key=levels.__getitem__, default=None)


def _as_plots(path: Path) -> FoundPlots | None:
    try:
        return FoundPlots(path, load_trial(path))
    except GeoleafError as error:
        fault = str(error)
    try:
        table = read_polygon_layer(path)
    except GeoleafError as error:
        return FoundPlots(path, None, fault=fault) if "several polygon layers" in str(error) else None
    columns = [*id_columns(table), *table.columns.drop(table.geometry.name)]
    unique = next((name for name in columns if table[name].is_unique and table[name].notna().all()), None)
    try:
        return FoundPlots(path, load_trial(path, plot_id=unique), unique)
    except GeoleafError as error:
        return FoundPlots(path, None, fault=str(error))
