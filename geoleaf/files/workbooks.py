"""The cells of an XLSX or XLS workbook, as the text that a spreadsheet program shows."""

import datetime
import io
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from geoleaf.core.errors import GeoleafError

Rows = dict[int, list[str]]
"""A sheet's rows that hold anything, by their number from 1."""

MAX_EXPANDED_BYTES = 2_000_000_000
MAX_CELLS = 50_000_000
_XLSX = b"PK\x03\x04"
_XLS = b"\xd0\xcf\x11\xe0"


def is_workbook(content: bytes) -> bool:
    """Recognise a workbook by its content, because instruments often name a text file `.xls`."""
    return content.startswith((_XLSX, _XLS))


def read_sheets(content: bytes, path: Path) -> dict[str, Rows]:
    """Read the visible sheets that hold anything, by name."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # openpyxl warns of each style and extension that it skips
            sheets = _xlsx_sheets(content, path) if content.startswith(_XLSX) else _xls_sheets(content)
            return {name: rows for name, rows in sheets if rows}
    except GeoleafError:
        raise
    except Exception as error:  # the two parsers raise a dozen kinds of error on a damaged file
        raise GeoleafError(
            f"{path} could not be read as an XLSX or XLS workbook ({error}). It may be damaged, locked by "
            "a password, or in another format. Save it again as XLSX or CSV."
        ) from error


def refuse_too_many_cells(count: int, path: Path) -> None:
    if count > MAX_CELLS:
        raise GeoleafError(
            f"{path} spans more than {MAX_CELLS:,} cells, the limit for a table. Copy this trial's rows "
            "and columns to a new file."
        )


def _xlsx_sheets(content: bytes, path: Path) -> Iterator[tuple[str, Rows]]:
    import openpyxl

    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_EXPANDED_BYTES:
            raise GeoleafError(
                f"{path} expands past the limit of {MAX_EXPANDED_BYTES / 1e9:.0f} GB. Copy this trial's "
                "rows and columns to a new file."
            )
    for sheet in openpyxl.load_workbook(io.BytesIO(content), read_only=True).worksheets:
        if sheet.sheet_state != "visible":
            continue
        rows = _xlsx_rows(sheet, path)
        if any(cell.startswith("=") for row in rows.values() for cell in row):
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            rows = _xlsx_rows(book[sheet.title], path, formulas=rows)
        yield sheet.title, rows


def _xlsx_rows(sheet: Any, path: Path, formulas: Rows | None = None) -> Rows:
    """Read a sheet's rows. An uncalculated formula stays as its text, so that it is not taken as empty."""
    sheet.reset_dimensions()  # some programs write the wrong ones
    rows = {}
    count = 0
    for number, cells in enumerate(sheet.iter_rows(), 1):
        count += len(cells) or 1
        refuse_too_many_cells(count, path)
        row = ["" if cell.value is None else _shown(cell.value, cell.number_format) for cell in cells]
        for place, formula in enumerate((formulas or {}).get(number, [])):
            if cells[place].value is None and cells[place].data_type != "str":
                row[place] = formula
        if any(row):
            rows[number] = row
    return rows


def _xls_sheets(content: bytes) -> Iterator[tuple[str, Rows]]:
    import xlrd

    book = xlrd.open_workbook(
        file_contents=content, formatting_info=True, ragged_rows=True, logfile=io.StringIO()
    )

    def shown(cell: Any) -> str:
        if cell.ctype == xlrd.XL_CELL_DATE:
            return _shown(xlrd.xldate_as_datetime(cell.value, book.datemode), "")
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return str(xlrd.error_text_from_code[cell.value])
        if cell.ctype == xlrd.XL_CELL_NUMBER:
            style = book.format_map.get(book.xf_list[cell.xf_index].format_key)
            return _shown(cell.value, style.format_str if style else "")
        return _shown(bool(cell.value) if cell.ctype == xlrd.XL_CELL_BOOLEAN else cell.value, "")

    for sheet in book.sheets():
        if not sheet.visibility:
            rows = ([shown(cell) for cell in cells] for cells in sheet.get_rows())
            yield sheet.name, {number: row for number, row in enumerate(rows, 1) if any(row)}


def _shown(value: object, number_format: str | None) -> str:
    """Turn a cell into text: 101 stays 101, or 0101 in the format 0000. Other numbers keep all figures."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        if "%" in re.sub(
            r'"[^"]*"|[\\_*].', "", number_format or ""
        ):  # a quoted sign only follows the number
            return f"{100 * value:.15g}%"
        if float(value).is_integer() and abs(value) < 1e18:
            padded = number_format and re.fullmatch("0+", number_format)
            return str(int(value)).zfill(len(padded[0]) if padded else 0)
        return f"{value:.15g}"
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return unicodedata.normalize("NFC", str(value)).strip()
