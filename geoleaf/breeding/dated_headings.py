"""Headings that say when their scores were taken: `2026-08-04`, `LLS 4 Aug 2026`, `sev_45`, `week 6`."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from geoleaf.files import names

_MONTH = (
    "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    "|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_DAYS, _WEEKS = "dap|das|dai|dpi|days?|d", "weeks?|wks?|wap|wai|wpi"
_DATED = re.compile(
    r"(.*?)[\W_]*((?:19|20)\d\d-?\d\d-?\d\d|\d\d?[-/.]\d\d?[-/.]\d{2,4}"
    rf"|(?:\d\d?[- ]?{_MONTH}|{_MONTH}[- ]?\d\d?),?[- ](?:\d{{4}}|\d\d))(?: 00:00:00)?",
    re.IGNORECASE,
)
_NUMBERED = re.compile(
    rf"(\D*?)[\W_]*(?:(?<![a-z])({_DAYS}|{_WEEKS})[\W_]*)?(\d{{1,3}})(?:[ _]?({_DAYS}|{_WEEKS}))?",
    re.IGNORECASE,
)
_ENDS_IN_A_MONTH = re.compile(rf"(?<![a-z]){_MONTH}$", re.IGNORECASE)
_STARTS_AS_A_DATE = re.compile(
    rf"\d+[-/.]\d|\d+[- ]?(?:{_MONTH}|{_DAYS}|{_WEEKS})\b|{_MONTH}[- ]?\d", re.IGNORECASE
)
_MOST_VISITS = 6


class _Heading(NamedTuple):
    start: str
    when: str
    """A date, or a number of days."""
    is_bare_number: bool = False


def date_in(heading: str) -> str | None:
    """The date that ends a heading, as it is written."""
    return match[2] if (match := _DATED.fullmatch(heading)) else None


def series_of(columns: Iterable[str]) -> dict[str, dict[str, str]]:
    """Groups of headings such as `E9`, `E14`, by their common start, with the day or date in each."""
    groups: dict[str, dict[str, _Heading]] = defaultdict(dict)
    for column in columns:
        if heading := _parsed(column):
            groups[names.plain(heading.start)][column] = heading
    return {
        next(iter(group.values())).start: {column: each.when for column, each in group.items()}
        for group in groups.values()
        if len(group) > 1 and not _counts_visits([*group.values()])
    }


def left_out_of(start: str, series: dict[str, str], columns: Iterable[str]) -> list[str]:
    """Headings that look like further dates of a series, such as `sev_75 (final)` beside `sev_60`."""
    known = [re.findall(r"\d+", each) for each in series]

    def is_alike(column: str) -> bool:
        if start:
            return bool(re.match(rf"{names.plain(start)}(?:{_MONTH}|{_DAYS})?\d", names.plain(column)))
        return bool(_STARTS_AS_A_DATE.match(column))

    def is_a_remark(column: str) -> bool:
        """Such as `sev_60_notes`."""
        return re.findall(r"\d+", column) in known

    return [each for each in columns if each not in series and is_alike(each) and not is_a_remark(each)]


def _parsed(column: str) -> _Heading | None:
    if match := _DATED.fullmatch(column):
        return _Heading(match[1], match[2])
    match = _NUMBERED.fullmatch(column)
    if match is None or _ENDS_IN_A_MONTH.search(match[1]):
        return None
    unit = (match[2] or match[4] or "").lower()
    return _Heading(match[1], str(int(match[3]) * (7 if unit.startswith("w") else 1)), not unit)


def _counts_visits(headings: list[_Heading]) -> bool:
    """`score1`, `score2`, `score3` say nothing of the days between them."""
    return all(
        each.is_bare_number and int(each.when) <= max(_MOST_VISITS, len(headings)) for each in headings
    )
