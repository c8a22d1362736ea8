"""The expert's table: a row of image, x1, y1, x2, y2 for each lesion, with or without a header."""

import re
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from geoleaf.core.errors import GeoleafError, listing
from geoleaf.files.names import find_column, plain
from geoleaf.files.tables import cell_name, numbers, read_matrix
from geoleaf.labels.entries import is_picture
from geoleaf.labels.two_step.batch import LesionLine

REPEAT_COLUMN = "outlines_needed"
"""Marks a table as the list of lesions to send out again."""
_IMAGE_NAMES = ("image", "image_name", "image_file", "image_path", "filename", "file", "picture", "photo")
_EXPECTED = "Its columns are image, x1, y1, x2, y2: a picture's file name and the two ends of a line."
_NUMERIC = re.compile(r"[-+\N{MINUS SIGN}]?[.,]?\d[\d.,' \xa0\u202f]*(?:[eE][-+]?\d+)?")


class Row(NamedTuple):
    number: int
    picture: str
    line: LesionLine | None
    """None where the row is all zeros, which says that the picture has no lesion."""


class LineTable(NamedTuple):
    path: Path
    rows: list[Row]
    is_repeat: bool


def read_lines(path: Path) -> LineTable:
    cells = read_matrix(path)
    first = next((n for n, *row in cells.itertuples() if _is_header(row) or _is_data(row)), None)
    if first is None:
        raise GeoleafError(f"{path} is not a table of lines. {_EXPECTED}")
    header = list(cells.loc[first])
    body = cells.loc[first:]
    table = _named(body, header, path) if _is_header(header) else _unnamed(body, cells.loc[:first], path)
    if table.empty:
        raise GeoleafError(f"{path} has no rows below its header. Check that it is the right file.")
    ends = pd.concat([numbers(table, name, path) for name in LesionLine._fields], axis=1)
    _refuse_gaps(table, ends, path)
    rows = [
        Row(number, picture, LesionLine(*values) if any(values) else None)
        for picture, (number, *values) in zip(table["image"], ends.itertuples(), strict=True)
    ]
    if any(row.line for row in rows) and ends.abs().max(axis=None) <= 1:
        raise GeoleafError(f"{path}: no coordinate is over 1. Give pixels, not shares of the picture's size.")
    return LineTable(path, rows, find_column(header, [REPEAT_COLUMN]) is not None)


def _is_header(row: list[str]) -> bool:
    return set(LesionLine._fields) <= set(map(plain, row))


def _is_data(row: list[str]) -> bool:
    """Tell a row of data from a title above the table. A row that names a picture is always data."""
    return is_picture(Path(row[0])) or sum(bool(_NUMERIC.fullmatch(cell)) for cell in row) >= 4


def _named(cells: pd.DataFrame, header: list[str], path: Path) -> pd.DataFrame:
    body = cells[(cells != header).any(axis=1)]
    last = max(place for place, name in enumerate(header) if name)
    _refuse_extra_numbers(body.iloc[:, last + 1 :], path)
    others = [name for name in header if name and plain(name) not in LesionLine._fields]
    image = find_column(others, _IMAGE_NAMES)
    if len(others) > 1:
        others = [n for n in others if any(is_picture(Path(cell)) for cell in body.iloc[:, header.index(n)])]
    if image is None and len(others) == 1:
        image = others[0]
    if image is None:
        raise GeoleafError(f"{path} has no column named image. {_EXPECTED}")
    wanted = [plain(image), *LesionLine._fields]
    names = [plain(name) for name in header]
    if twice := [name for name in wanted if names.count(name) > 1]:
        raise GeoleafError(f"{path} has two columns named {listing(twice)}. Keep one line to a row.")
    return body.iloc[:, [names.index(name) for name in wanted]].set_axis(
        ["image", *LesionLine._fields], axis=1
    )


def _unnamed(cells: pd.DataFrame, above: pd.DataFrame, path: Path) -> pd.DataFrame:
    # Other names may be those of a box, or of the same four numbers in another order.
    for number, *row in above.iloc[:-1].itertuples():
        if sum(map(bool, row)) >= 5:
            raise GeoleafError(f"{path}, row {number} names the columns {listing(row)}. {_EXPECTED}")
    if cells.shape[1] < 5:
        raise GeoleafError(f"{path} has fewer than five columns. {_EXPECTED}")
    _refuse_extra_numbers(cells.iloc[:, 5:6], path)
    return cells.iloc[:, :5].set_axis(["image", *LesionLine._fields], axis=1)


def _refuse_extra_numbers(extra: pd.DataFrame, path: Path) -> None:
    for number, *row in extra.itertuples():
        if any(_NUMERIC.fullmatch(cell) for cell in row):
            raise GeoleafError(
                f"{path}, row {number} has a number in a column with no name, so its coordinates may be in "
                "the wrong columns. Use decimal points, and a header that names every column."
            )


def _refuse_gaps(table: pd.DataFrame, ends: pd.DataFrame, path: Path) -> None:
    gaps = ends.isna().assign(image=table["image"] == "")
    for number, row in gaps[gaps.any(axis=1)].head(1).iterrows():
        raise GeoleafError(
            f"{cell_name(path, number, row.idxmax())} is empty. Fill it in. "
            "For a picture with no lesion, write four zeros."
        )
