"""Which of a trial's entries are checks, and which only fill the field."""

import re
from collections.abc import Sequence

import pandas as pd

from geoleaf.breeding.score_tables import ScoreTable
from geoleaf.core.errors import GeoleafError, listing
from geoleaf.files import names, tables

_TYPE_NAMES = ("entry_type", "plot_type", "type")
MARK_NAMES = (*names.CHECK_NAMES, "entry_type")
"""The columns that mark checks by any means."""
_MEANS_YES = ("true", "yes", "y", "x", "c")
_CHECK = r"((?!no[nt]? |to )\w+ )*(checks?|chk)|((susceptible|resistant|local) )?control"
"""`Check`, `local check` or `resistant control`, but not `non-check`, `to check` or `weed control`."""
_STANDARD = r"((?!no[nt]? )\w+ )?(standards?|std|references?|ref)( (variety|cultivar|line))?"
"""These mean a check only as a kind of entry. A plant's height or its oil may be `standard` too."""
_UNDER_TEST = r"(\w+ )*(test|candidate|entry|line|new|experimental)s?( \w+)?"
_FILLER = "fillers?"
_EDGE = "fill|border|buffer|guard|blank|empty"
"""These mean a filler only as an entry's name or type. Elsewhere they may describe a real plot."""


def is_filler(table: ScoreTable, genotype: str) -> pd.Series:
    """Find the rows that some column calls a filler."""
    of_entries = [genotype, *tables.find_columns(table.cells, _TYPE_NAMES)]
    found = pd.Series(False, table.cells.index)
    for column in table.cells:
        found |= _says(table, column, f"{_FILLER}|{_EDGE}" if column in of_entries else _FILLER)
    return found


def find_checks(table: ScoreTable, plots: pd.DataFrame, given: Sequence[str]) -> list[str]:
    """List the checks that were named or, failing that, those that the table marks."""
    genotypes = plots["genotype"]
    if given:
        return _named_checks(table, set(genotypes), given)
    flag_columns = tables.find_columns(table.cells, MARK_NAMES)
    checks: set[str] = set()
    for column in table.cells:
        marked = _says(table, column, _CHECK)[plots.index] | _is_standard(table, column, genotypes)
        if column in flag_columns:
            # A design program may number its checks 1, 2, 3, and give every other entry 0.
            marks = table.text(column)[plots.index]
            marked |= marks.str.casefold().isin(_MEANS_YES) | (marks == genotypes)
            marked |= pd.to_numeric(marks, errors="coerce") > 0
        elif not marked.any() or marked.groupby(genotypes).nunique().max() > 1:
            continue  # a remark on some plots, or a treatment, is no kind of entry
        if not marked.all():
            checks.update(genotypes[marked])
    return sorted(checks)


def _is_standard(table: ScoreTable, column: str, genotypes: pd.Series) -> pd.Series:
    """Find the plots that a column of kinds of entry sets apart as the few standards.

    Such a column is known by its heading, or by the other plots being blank or called tests.
    """
    marked = _says(table, column, _STANDARD)[genotypes.index]
    if not 0 < 2 * genotypes[marked].nunique() < genotypes.nunique():
        return marked & False
    is_ordinary = _says(table, column, _UNDER_TEST) | (table.text(column) == "")
    has_heading = column in tables.find_columns(table.cells, MARK_NAMES + _TYPE_NAMES)
    return marked & bool(has_heading or is_ordinary[genotypes.index][~marked].mean() > 0.5)


def _named_checks(table: ScoreTable, measured: set[str], given: Sequence[str]) -> list[str]:
    checks = [part.strip() for each in given for part in ([each] if each in measured else each.split(","))]
    if unknown := [check for check in checks if check not in measured]:
        raise GeoleafError(
            f"{table.path} has no measured plot of the check {listing(unknown)}. "
            f"Its genotypes are {listing(sorted(measured))}."
        )
    return list(dict.fromkeys(checks))


def _says(table: ScoreTable, column: str, pattern: str) -> pd.Series:
    """Find the cells whose words match a pattern, with or without a number: `Check`, `check-2`."""
    if pd.api.types.is_numeric_dtype(table.cells[column]):
        return pd.Series(False, table.cells.index)
    cells = table.text(column)
    return cells.isin([text for text in cells.unique() if re.fullmatch(pattern, " ".join(names.words(text)))])
