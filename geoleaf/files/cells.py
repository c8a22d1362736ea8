"""Numbers and dates from a column of text. What could be read in two ways is refused by its cell."""

import contextlib
import datetime
import math
import re
import unicodedata
from pathlib import Path

import pandas as pd

from geoleaf.core.errors import GeoleafError

_MISSING = {"", ".", "-", "--", "*", "?", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "none"}
_DASHES = re.compile("[\N{HYPHEN}-\N{HORIZONTAL BAR}\N{MINUS SIGN}]")
_BETWEEN = re.compile(r"(\d+(?:[.,]\d\d?)?)%? ?(?:-|to) ?(\d+(?:[.,]\d\d?)?)(%?)")
_WIDEST_SHARE_BETWEEN = 0.25
_MOST_CELLS_LISTED = 20
_MONTHS = "january february march april may june july august september october november december"
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[ '{other}]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:[eE][+-]?\d+)?"
    )
    for mark, other in (".,", ",.")
}
_TIME = r"(?:[T ,]+\d{1,2}:\d\d.*)?"
_YEAR_FIRST = re.compile(rf"(\d{{4}})[-/.:](\d\d?)[-/.:](\d\d?){_TIME}|((?:19|20)\d\d)(\d\d)(\d\d)")
_YEAR_LAST = re.compile(rf"(\d\d?)[-/.](\d\d?)[-/.](\d{{4}}|\d\d){_TIME}")
_SERIAL = re.compile(r"(4(?:3[2-9]|[4-9]\d)\d\d)(?:[.,]\d+)?")
"""A spreadsheet's count of days, for 2018 to 2036. A smaller one, such as 40726, could be 4/07/26."""
_SERIAL_ZERO = datetime.date(1899, 12, 30)
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_MONTH = r"(?P<month>[a-z]{3,9})"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_NAMED_MONTH = [
    re.compile(r"[-/., ]*".join(parts) + r"[-/., ]+" + _YEAR + _TIME, re.IGNORECASE)
    for parts in ((_DAY, _MONTH), (_MONTH, _DAY))
]


def is_missing(text: str) -> bool:
    """Whether a cell is one of the ways of writing "no value". Never ask this of an id."""
    return _DASHES.sub("-", text.strip().casefold()) in _MISSING


def numbers(table: pd.DataFrame, column: str, source: Path | str, *, between: bool = False) -> pd.Series:
    """Read a column as floats, NaN where missing. Decimal commas are read, and `25%` is 25.

    With `between`, a rater's `5-6` is 5.5. Every cell that cannot be read is listed in one refusal.
    """
    cells = _texts(table[column])
    readings = {text: _number_readings(text) for text in cells.unique() if not is_missing(text)}
    if between:
        readings |= _middles(readings)
    if unread := [text for text, each in readings.items() if not each]:
        raise refusal(cells, unread, source, "is not a number. Correct it, or leave the cell empty.")
    marks = {next(iter(each)) for each in readings.values() if len(each) == 1}
    if not marks:
        marks = {".", ","} if table.attrs.get("separator") == ";" else {"."}
    values = {}
    for text, each in readings.items():
        mark = next(iter(each))
        if len(set(each.values())) > 1:
            # 1,234 or 1.234: a decimal, provided that the rest of the column uses the same mark.
            mark = "," if "," in text else "."
            if mark not in marks:
                raise refusal(
                    cells,
                    [text],
                    source,
                    f"could be {each['.']:g} or {each[',']:g}. Write the column with decimal points and "
                    "no thousands separators.",
                )
        values[text] = each[mark]
    _refuse_fractions_among_percentages(cells, values, source)
    return cells.map(values).astype(float)


def dates(table: pd.DataFrame, column: str, source: Path | str) -> pd.Series:
    """Read a column as `datetime.date`, None where missing.

    03/04/2026 is read only where other cells, such as 25/03/2026, settle the column's order.
    """
    cells = _texts(table[column])
    readings = {text: _date_readings(text) for text in cells.unique() if not is_missing(text)}
    orders = {next(iter(each)) for each in readings.values() if len(each) == 1} - {"clear"}
    if unread := [text for text, each in readings.items() if not each]:
        raise refusal(cells, unread, source, "is not a date with a year. Write it as in 2026-09-29.")
    values = {}
    for text, each in readings.items():
        if len(set(each.values())) == 1:
            values[text] = next(iter(each.values()))
        elif len(orders) == 1:
            values[text] = each[next(iter(orders))]
        else:
            raise refusal(
                cells,
                [text],
                source,
                f"could be day-first ({each['day']}) or month-first ({each['month']}). Write the dates "
                "year first, as in those two.",
            )
    return pd.Series([values.get(text) for text in cells], index=cells.index, name=column, dtype=object)


def cell_name(source: Path | str, row: object, column: object) -> str:
    """Name a cell for a message. `row` is the table's index, which is the row's number in its file."""
    return f"{source}, row {row}, column '{column}'"


def refusal(cells: pd.Series, texts: list[str], source: Path | str, fault: str) -> GeoleafError:
    """Make the error for the first cell that holds one of `texts`. It lists the other such cells too."""
    faulty = cells[cells.isin(texts)]
    message = f"{cell_name(source, faulty.index[0], cells.name)}: '{faulty.iloc[0][:80]}' {fault}"
    if len(faulty) > 1:
        # One cell of each kind comes first, so that a long list hides no kind of fault.
        others = faulty[1:].iloc[faulty.duplicated()[1:].argsort(kind="stable")][:_MOST_CELLS_LISTED]
        listed = ", ".join(f"row {row} ('{text[:20]}')" for row, text in others.items())
        rest = len(faulty) - 1 - len(others)
        message += f" The same goes for {listed}{f' and {rest:,} more' if rest else ''}."
    return GeoleafError(message)


def _texts(cells: pd.Series) -> pd.Series:
    return cells.astype(object).where(cells.notna(), "").astype(str)


def _middles(readings: dict[str, dict[str, float]]) -> dict[str, dict[str, float]]:
    """Give the middle of each cell that holds two neighbouring grades, or two close on its scale."""
    ends = {
        text: [float(end.replace(",", ".")) for end in match.groups()[:2]]
        for text, each in readings.items()
        if not each and (match := _BETWEEN.fullmatch(_DASHES.sub("-", text)))
    }
    single = [min(each.values()) for each in readings.values() if each]
    widest = max(1, _WIDEST_SHARE_BETWEEN * max([*single, *map(max, ends.values())], default=0))
    return {
        text: dict.fromkeys(".,", (first + second) / 2)
        for text, (first, second) in ends.items()
        if -1 <= second - first <= widest
    }


def _refuse_fractions_among_percentages(
    cells: pd.Series, values: dict[str, float], source: Path | str
) -> None:
    """Stop at a bare 0.8 beside `20%`: it may be a spreadsheet's 80% that has lost its format."""
    bare = {text: value for text, value in values.items() if not text.endswith("%") and value != 0}
    if bare and max(bare.values()) <= 1 and any(text.endswith("%") for text in values):
        first = next(iter(bare.values()))
        raise refusal(
            cells,
            list(bare),
            source,
            f"could be {first:g}% or {100 * first:g}%, since the other cells are in percent. Give the whole "
            "column one format.",
        )


def _number_readings(text: str) -> dict[str, float]:
    """Read a number under each decimal mark that fits."""
    text = unicodedata.normalize("NFKC", text) if not re.search("[²³¹¼-¾]", text) else text
    text = text.replace("\N{MINUS SIGN}", "-").removesuffix("%").strip()
    readings = {
        mark: float(re.sub(f"[ '{other}]", "", text).replace(",", "."))
        for mark, other in (".,", ",.")
        if _NUMBER[mark].fullmatch(text)
    }
    return {mark: value for mark, value in readings.items() if math.isfinite(value)}


def _date_readings(text: str) -> dict[str, datetime.date]:
    """Read a date in each order that fits: `day` first, `month` first, or `clear` if only one does."""
    text = text.strip()
    if match := _SERIAL.fullmatch(text):
        return {"clear": _SERIAL_ZERO + datetime.timedelta(int(match[1]))}
    parts: dict[str, tuple[str | int, ...]] = {}
    if match := _YEAR_FIRST.fullmatch(text):
        parts["clear"] = tuple(filter(None, match.groups()))
    elif match := _YEAR_LAST.fullmatch(text):
        parts = {"day": match.group(3, 2, 1), "month": match.group(3, 1, 2)}
    elif match := _NAMED_MONTH[0].fullmatch(text) or _NAMED_MONTH[1].fullmatch(text):
        for number, name in enumerate(_MONTHS.split(), 1):
            if name.startswith(match["month"].lower()):
                parts["clear"] = (match["year"], number, match["day"])
    readings = {}
    for order, each in parts.items():
        year, month, day = map(int, each)
        with contextlib.suppress(ValueError):
            readings[order] = datetime.date(
                year + (0 if year > 99 else 2000 if year < 70 else 1900), month, day
            )
    return readings
