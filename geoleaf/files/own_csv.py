"""The CSV files that geoleaf writes: UTF-8 with commas, and safe to open in a spreadsheet.

A spreadsheet runs a cell that starts with `=`, `+`, `-` or `@` as a formula. Such text is written with an
apostrophe before it, which geoleaf's readers take off again, so that ids and names still join.
"""

import contextlib
import re
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from geoleaf.core.errors import GeoleafError

# Text that already starts with apostrophes gets one more, so that reading always undoes writing.
_FORMULA = r"(?![+-][\d.,]*(?:[eE][+-]?\d+)?\Z)'*\s*[=+@-]"
_TO_QUOTE = re.compile(_FORMULA)
_QUOTED = re.compile(f"'{_FORMULA}")


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """Write a table without its geometry, with an empty cell for what is unknown."""
    table = pd.DataFrame(frame).drop(columns="geometry", errors="ignore").rename(columns=_quoted)
    for place, kind in enumerate(table.dtypes):
        if not pd.api.types.is_numeric_dtype(kind):
            cells = table.iloc[:, place]
            table.isetitem(place, pd.Series(map(_quoted, cells), cells.index, dtype=object))
    table.to_csv(path, index=False, encoding="utf-8", lineterminator="\n")


def read_csv(path: Path) -> pd.DataFrame:
    """Read a file that `write_csv` wrote, as text with "" for an empty cell, indexed by row number from 2."""
    try:
        table = pd.read_csv(path, dtype=str, na_filter=False, encoding="utf-8-sig")
    except (OSError, ValueError) as error:
        raise GeoleafError(f"{path} could not be read: {error}. Restore it, or make it again.") from error
    return table.map(unquoted).rename(columns=unquoted).set_axis(range(2, len(table) + 2)).astype(str)


def read_typed_csv(path: Path, text_columns: Iterable[str]) -> pd.DataFrame:
    """Read a file that `write_csv` wrote, with numbers as numbers in all but `text_columns`."""
    table = read_csv(path).reset_index(drop=True)
    for name in table.columns.difference(list(text_columns)):
        if table[name].isin(["True", "False"]).all():
            table[name] = table[name] == "True"
        else:
            with contextlib.suppress(ValueError):
                table[name] = pd.to_numeric(table[name])
    return table


def unquoted(text: str) -> str:
    """A cell's text without the apostrophe that kept it from being a formula."""
    return text[1:] if text[:1] == "'" and _QUOTED.match(text) else text


def _quoted(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _TO_QUOTE.match(cell) else cell
