"""What the names of files and folders say about when a survey was made."""

import contextlib
import datetime
import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from geoleaf.scenes.dates import date_in

_DAY_AFTER_WORD = re.compile(r"(?<![a-z])(?:dap|das|day)[\W_]?(\d{1,3})(?!\d)", re.IGNORECASE)
_DAY_BEFORE_WORD = re.compile(r"(?<!\d)(\d{1,3})[\W_]?(?:dap|das)(?![a-z])", re.IGNORECASE)
_YEAR = re.compile(r"(?<!\d)20\d\d(?!\d)")
_MONTH_AND_DAY = re.compile(r"(?<!\d)(?=(\d\d)[-_.]?(\d\d)(?!\d))")


def date_of(name: str) -> datetime.date | None:
    """Return the date in a file's name, else in that of its nearest dated folder."""
    return next(filter(None, map(date_in, reversed(PurePosixPath(name).parts))), None)


def days_of(names: Iterable[str]) -> tuple[dict[str, int], datetime.date | None]:
    """Return the days after planting that names give, and the planting date if their dates bear one out.

    In `12_DAP_67` either number could be the day. The dates in the names choose, or else the second stands.
    """
    names = list(names)
    readings = [
        {name: int(found[-1]) for name in names if (found := pattern.findall(name))}
        for pattern in (_DAY_AFTER_WORD, _DAY_BEFORE_WORD)
    ]
    for days in readings:
        implied = [
            {date - datetime.timedelta(day) for date in _possible_dates(name)} for name, day in days.items()
        ]
        if len(set(days.values())) > 1 and len(shared := set.intersection(*implied)) == 1:
            return days, shared.pop()
    return max(readings, key=len), None


def _possible_dates(name: str) -> set[datetime.date]:
    """Return each date that a year and a month and day could make, wherever they stand in a name."""
    dates = set(filter(None, [date_of(name)]))
    for year in _YEAR.findall(name):
        for month, day in _MONTH_AND_DAY.findall(name):
            with contextlib.suppress(ValueError):
                dates.add(datetime.date(int(year), int(month), int(day)))
    return dates
