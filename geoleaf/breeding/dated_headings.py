"""Headings that say when their scores were taken: `2026-08-04`, `LLS 4 Aug 2026`, `sev_45`, `week 6`."""

import datetime
import itertools
import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from geoleaf.files import names

_MONTH = (
    "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    "|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_DAYS = "dap|das|dai|dpi|dat|dae|doy|days?|d"
_WEEKS = "weeks?|wks?|wap|wai|wpi"
_MONTHS = "months?|map"
_UNITS = f"{_DAYS}|{_WEEKS}|{_MONTHS}"
_DAYS_IN = {_DAYS: 1, _WEEKS: 7, _MONTHS: 365.25 / 12}
_STAGE_WORDS = {"gs", "bbch", "zadoks", "z", "feekes", "stage", "gdd", "visit", "rep"}
_DATED = re.compile(
    r"(.*?)[\W_]*((?:19|20)\d\d-?\d\d-?\d\d|\d\d?[-/.]\d\d?[-/.]\d{2,4}"
    rf"|(?:\d\d?[- ]?{_MONTH}|{_MONTH}[- ]?\d\d?),?[- ](?:\d{{4}}|\d\d))(?: 00:00:00)?",
    re.IGNORECASE,
)
_ONTOLOGY_ID = re.compile(r"\|\s*\w+:\d+$")
_COUNTED = re.compile(
    rf"(.*?)[\W_]*(?:(?<![a-z])(?P<before>{_UNITS})[\W_]*(?P<first>\d{{1,3}})"
    rf"|(?<![\d.])(?P<last>\d{{1,3}})[ _-]?(?P<after>{_UNITS})(?: after \w+| evaluation)?)[)\]]?",
    re.IGNORECASE,
)
_NUMBERED = re.compile(r"(\D*?)([\W_]*)(\d{1,3})")
_ENDS_IN_A_MONTH = re.compile(rf"(?<![a-z]){_MONTH}$", re.IGNORECASE)
_STARTS_AS_A_DATE = re.compile(
    rf"\d+[-/.]\d|\d+[- ]?(?:{_MONTH}|{_DAYS}|{_WEEKS})\b|{_MONTH}[- ]?\d", re.IGNORECASE
)
_MOST_VISITS_OR_MONTHS = 12
_DAYS_IN_A_YEAR = 366


class _Heading(NamedTuple):
    start: str
    when: str
    """A date, or a number of days."""
    is_bare_number: bool = False
    is_joined: bool = False
    """Whether a bare number follows the letters before it with nothing between, as in `GS39`."""


def date_in(heading: str) -> str | None:
    """The date that ends a heading, as it is written."""
    return match[2] if (match := _DATED.fullmatch(heading)) else None


def days_in_unit(heading: str) -> float | None:
    """Return the length in days of the unit of time that a heading names, if it names one."""
    words = names.words(heading)
    return next((days for unit, days in _DAYS_IN.items() for word in words if re.fullmatch(unit, word)), None)


def names_a_stage(heading: str) -> bool:
    """Say whether a heading ends in a word for growth stages, or for something else that is counted."""
    return bool(set(names.words(heading)[-1:]) & _STAGE_WORDS)


def series_of(columns: Iterable[str]) -> dict[str, dict[str, str]]:
    """Groups of headings such as `E9`, `E14`, by their common start, with the day or date in each."""
    return {
        next(iter(group.values())).start: {column: each.when for column, each in group.items()}
        for group in _groups(columns)
        if _gives_days([*group.values()])
    }


def unclear_headings(columns: Iterable[str]) -> list[str]:
    """List the headings that form a series, but whose numbers need not be days."""
    return [column for group in _groups(columns) if not _gives_days([*group.values()]) for column in group]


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


def _groups(columns: Iterable[str]) -> list[dict[str, _Heading]]:
    """Group the headings that start alike and end in a date or a number. A lone one is no group."""
    groups: dict[str, dict[str, _Heading]] = defaultdict(dict)
    for column in columns:
        if heading := _parsed(column):
            groups[names.plain(heading.start)][column] = heading
    return [group for group in groups.values() if len(group) > 1]


def _parsed(column: str) -> _Heading | None:
    column = _ONTOLOGY_ID.sub("", column)
    if match := _DATED.fullmatch(column):
        return _Heading(match[1], match[2])
    if match := _COUNTED.fullmatch(column):
        unit = days_in_unit(match["before"] or match["after"]) or 1
        return _Heading(match[1], f"{int(match['first'] or match['last']) * unit:.10g}")
    match = _NUMBERED.fullmatch(column)
    if match is None or _ENDS_IN_A_MONTH.search(match[1]):
        return None
    return _Heading(match[1], str(int(match[3])), is_bare_number=True, is_joined=not match[2])


def _gives_days(headings: list[_Heading]) -> bool:
    """Say whether a series' headings give days: one names its unit, or their numbers can be nothing else.

    Bare numbers are no days if they could be visits or months (`score1`, `sev_7`), years (`sev_21`,
    `sev_23`), dates (`YR_728`, `YR_811`) or growth stages (`sev_GS39`, `R5`).
    """
    if not all(each.is_bare_number for each in headings):
        return True
    numbers = [int(each.when) for each in headings]
    steps = {later - earlier for earlier, later in itertools.pairwise(numbers)}
    could_count = max(numbers) <= _MOST_VISITS_OR_MONTHS or min(steps) < 0 or steps == {1}
    # A trial's years are past and lie close together, while its ratings are mostly a week or more apart.
    could_be_years = max(numbers) <= datetime.date.today().year % 100 and min(steps) < _DAYS_IN[_WEEKS]
    could_be_dates = max(numbers) > _DAYS_IN_A_YEAR or (
        all(number > 100 and 1 <= number % 100 <= 31 for number in numbers)
        and len({number // 100 for number in numbers}) > 1
    )
    start = headings[0].start
    # Letters joined to the number are its unit, unless they are all there is to name the trait.
    has_unknown_unit = headings[0].is_joined and (
        len(names.words(start)) > 1 or (len(start) == 1 and len(steps) > 1)
    )
    # So is a last word of a letter or two, as in `sev_EC_39`.
    has_unknown_unit |= len(words := names.words(start)) > 1 and len(words[-1]) <= 2
    return not (could_count or could_be_years or could_be_dates or has_unknown_unit or names_a_stage(start))
