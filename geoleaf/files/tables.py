"""Reading a user's table: CSV, TSV, XLS or XLSX, as people really save them."""

import csv
import io
import itertools
import re
import statistics
from pathlib import Path

import pandas as pd

from geoleaf.core.errors import GeoleafError, listing
from geoleaf.files import names, text, workbooks
from geoleaf.files.cells import cell_name, dates, is_missing, numbers
from geoleaf.files.in_memory import held
from geoleaf.files.names import find_column, find_columns
from geoleaf.files.own_csv import unquoted
from geoleaf.files.workbooks import Rows

__all__ = [
    "cell_name",
    "dates",
    "find_column",
    "find_columns",
    "is_missing",
    "numbers",
    "read_matrix",
    "read_table",
]

_SEPARATORS = "\t;,|"
_SAMPLE_ROWS = 200
_ID_WORDS = {names.plain(name) for name in names.PLOT_ID_NAMES} - set(names.VAGUE_ID_NAMES)
_HEADER_WORDS = {
    names.plain(name) for name in names.PLOT_ID_NAMES + names.COLUMN_NAMES + names.GENOTYPE_NAMES
}
_TOTAL = re.compile(r"(?:grand|trial|overall|general|check|test)?(?:totals?|sum|means?|average|avg)")
_STATISTIC = re.compile(r"(?:sd|stdev|se|sem|sed|cv|min|max|median|(?:lsd|hsd)p?\d*)")
_MOST_FOOTER_ROWS = 20
_NOT_DATA = re.compile(r'"?sep=."?|```\w*')  # Excel's separator hint, and the fence round pasted text


def read_table(path: str | Path) -> pd.DataFrame:
    """Read a table as text, "" where empty. Titles, blank rows and a footer of statistics are left out.

    The index is each row's number in the file, so that a message can point to a cell.
    """
    path = Path(path)
    rows, separator = _read_rows(path)
    header_row = _header_row(rows) if held(path) is None else min(rows)
    header = rows[header_row]
    body = {number: row for number, row in rows.items() if number > header_row and row != header}
    if not body:
        raise GeoleafError(f"{path} has no rows below its header. Check that it is the right file.")
    _drop_footer(body)
    if separator:
        _refuse_long_rows(body, len(header), separator, path)
    table = _named(_frame(body, len(header), path), header, path)
    table.attrs["separator"] = separator
    return table


def read_matrix(path: str | Path) -> pd.DataFrame:
    """Read a sheet with no header as text, without its empty rows and the empty columns at its sides."""
    cells = _frame(_read_rows(Path(path))[0], 0, Path(path))
    used = cells.columns[(cells != "").any()]
    return cells.loc[:, used[0] : used[-1]]


def _read_rows(path: Path) -> tuple[Rows, str | None]:
    if (frame := held(path)) is not None:
        rows = _frame_rows(frame)
        separator = None
    elif workbooks.is_workbook(content := text.read_bytes(path)):
        rows = _data_sheet(workbooks.read_sheets(content, path), path)
        separator = None
    else:
        rows, separator = _text_rows(text.decode(content, path), path)
    if not rows:
        raise GeoleafError(f"{path} is empty. Export or save the table again.")
    return {number: list(map(unquoted, row)) for number, row in rows.items()}, separator


def _frame_rows(frame: pd.DataFrame) -> Rows:
    """Return a DataFrame's names and cells as text. A named index counts as columns."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    table = pd.DataFrame(frame.reset_index(levels) if levels else frame)
    table = table.loc[:, [str(kind) != "geometry" for kind in table.dtypes]]
    names = [" ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in table.columns]
    # Whole numbers in a column with gaps are held as floats, and plot 101 must not become 101.0.
    content = table.convert_dtypes().to_csv(index=False, header=names)
    rows = enumerate(csv.reader(io.StringIO(content)), 1)
    return {number: [cell.strip() for cell in row] for number, row in rows if "".join(row).strip()}


def _data_sheet(sheets: dict[str, Rows], path: Path) -> Rows:
    """Pick the only sheet, or the only one that lists plots beside sheets of notes or entries."""
    if len(sheets) <= 1:
        return next(iter(sheets.values()), {})
    if {"plots", "data dictionary"} <= sheets.keys():  # a workbook that geoleaf exported
        return sheets["plots"]
    for words in (_ID_WORDS, _HEADER_WORDS):
        found = [name for name, rows in sheets.items() if _has_word(rows[_header_row(rows)], words)]
        if found:
            break
    if len(found) != 1:
        raise GeoleafError(
            f"{path} has several sheets that could be the table: {listing(found or sheets)}. "
            "Save the one you want as a file of its own."
        )
    return sheets[found[0]]


def _text_rows(content: str, path: Path) -> tuple[Rows, str]:
    separator = max(_SEPARATORS, key=lambda each: _separator_fit(content[:100_000], each))
    lines = io.StringIO(content, newline=None)
    reader = csv.reader(itertools.chain(lines, ["\0"]), delimiter=separator, skipinitialspace=True)
    rows = {}
    number = 0
    try:
        for number, cells in enumerate(reader, 1):
            row = [cell.strip() for cell in cells]
            if any(row) and not (row[0][:1] in 's"`' and _NOT_DATA.fullmatch(separator.join(row))):
                rows[number] = row
    except csv.Error:
        number += 1
    # The end marker comes back as a row of its own, unless an open quote has swallowed it.
    if rows.pop(number, None) != ["\0"]:
        raise GeoleafError(
            f'{path}, row {number}: a quote (") is never closed, or the file is not a table. '
            "Correct the row, or save the table again as CSV or XLSX."
        )
    return rows, separator


def _separator_fit(sample: str, separator: str) -> tuple[bool, int]:
    """Say whether this separator reveals a header, and how many rows it splits."""
    reader = csv.reader(io.StringIO(sample, newline=None), delimiter=separator, skipinitialspace=True)
    split = [row for row in itertools.islice(reader, _SAMPLE_ROWS) if len(row) > 1]
    return any(_has_word(row, _HEADER_WORDS) for row in split), len(split)


def _has_word(row: list[str], words: set[str]) -> bool:
    return any(names.plain(cell) in words and not cell.endswith(":") for cell in row)


def _header_row(rows: Rows) -> int:
    """Find the header: the first row about as full as the data, preferably one with a usual name."""
    filled = {number: sum(map(bool, rows[number])) for number in itertools.islice(rows, _SAMPLE_ROWS)}
    usual = statistics.median_high(list(filled.values())[len(filled) // 2 :])
    # R and pandas leave the first name empty, above their row numbers.
    full = [n for n, count in filled.items() if count + (count > 1 and not rows[n][0]) >= 0.75 * usual]
    wide = [n for n, count in filled.items() if count >= max(2, usual / 2)]
    labelled = [n for n in full if not rows[n][0].endswith(":") and not rows[n][0].startswith("# ")]
    first = (labelled or full)[0]
    # A header can only be below the first full row if the rows between are too short to be data.
    named = [n for n in wide if _has_word(rows[n], _ID_WORDS) and (n <= first or filled[n] >= filled[first])]
    named += [
        n for n in wide if n > first and filled[n] > filled[first] and _has_word(rows[n], _HEADER_WORDS)
    ]
    if _has_word(rows[first], _HEADER_WORDS):
        named = [n for n in named if filled[n] > filled[first]]
    return _lowest_heading_row(rows, named[0] if named else first)


def _lowest_heading_row(rows: Rows, number: int) -> int:
    """Step down from a row of captions to the row of names, where both head the plot id's column."""
    upper, lower = rows[number], rows.get(number + 1, [])
    both_name_ids = any(
        _has_word([a], _ID_WORDS) and _has_word([b], _ID_WORDS) for a, b in zip(upper, lower, strict=False)
    )
    return number + 1 if both_name_ids and sum(map(bool, lower)) >= sum(map(bool, upper)) else number


def _drop_footer(body: Rows) -> None:
    """Remove the last rows if they summarise the others, as `Mean`, `LSD (0.05)` and `P value` do.

    A line may be called `Max` or `CV`. So each row of a footer has a label that is on no other row, and is
    either named as a statistic or emptier than the data; and one is a total, or has no id in the first
    column. Below a total and a named statistic, any label will do, such as `F-test`.
    """
    usual = statistics.median_high(
        sum(map(bool, row)) for row in itertools.islice(body.values(), _SAMPLE_ROWS)
    )
    footer: list[int] = []
    length = 0
    has_statistic = False
    has_other_row = False
    for number in itertools.islice(reversed(body), min(_MOST_FOOTER_ROWS, len(body) - 1)):
        place, label = next((place, cell) for place, cell in enumerate(body[number]) if cell)
        is_total = bool(_TOTAL.fullmatch(names.plain(label)))
        is_named = is_total or bool(_STATISTIC.fullmatch(names.plain(label)))
        is_sparse = sum(map(bool, body[number])) < usual
        has_other_row |= not (is_named or is_sparse)
        if (has_other_row and length) or sum(row[place : place + 1] == [label] for row in body.values()) > 1:
            break
        footer.append(number)
        if has_other_row:
            has_other_row = not (is_total and has_statistic)
        if not has_other_row and (is_total or (is_named and (place > 0 or length))):
            length = len(footer)
        has_statistic |= is_named and not is_total
    for number in footer[:length]:
        del body[number]


def _refuse_long_rows(body: Rows, width: int, separator: str, path: Path) -> None:
    for number, row in body.items():
        if any(row[width:]):
            raise GeoleafError(
                f"{path}, row {number} has {len(row)} cells and the header has {width}, so its values may "
                f"be in the wrong columns. Put quotes round any cell that holds {separator!r}, and give "
                "every column a name."
            )


def _frame(rows: Rows, least_width: int, path: Path) -> pd.DataFrame:
    width = max(least_width, *map(len, rows.values()))
    workbooks.refuse_too_many_cells(width * len(rows), path)
    for row in rows.values():
        row.extend([""] * (width - len(row)))
    return pd.DataFrame(list(rows.values()), index=list(rows), dtype=str)


def _named(cells: pd.DataFrame, header: list[str], path: Path) -> pd.DataFrame:
    columns: dict[str, pd.Series] = {}
    for place, given in itertools.zip_longest(cells.columns, header, fillvalue=""):
        if not given and (cells[place] == "").all():
            continue
        name = " ".join(given.split()) or f"unnamed_{int(place) + 1}"
        if name in columns and not columns[name].equals(cells[place]):
            raise GeoleafError(f"{path} has two different columns named '{name}'. Rename one of them.")
        columns[name] = cells[place]
    return pd.DataFrame(columns)
