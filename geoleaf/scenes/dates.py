"""The day an image was taken, and keeping different visits apart."""

import datetime
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from geoleaf.core.errors import GeoleafError

MAX_SPAN_DAYS = 3
MOST_DAYS_AFTER_PLANTING = 36_500
# TIFF's own DateTime tag is not here: most stitching programs write their processing time in it.
_CAPTURE_TAGS = ("exif_datetimeoriginal", "acquisitiondatetime", "acquisition_date", "capture_date")
_YEAR_FIRST = re.compile(r"(?<!\d)(20\d\d)([-_.:]?)(\d\d)\2(\d\d)(?=\D|$|\d{6}(?!\d))")


def date_in(text: str) -> datetime.date | None:
    """The one year-first date in a name or a tag, such as 2026-09-29 or 20260929."""
    found = set()
    for year, _, month, day in _YEAR_FIRST.findall(text):
        try:
            found.add(datetime.date(int(year), int(month), int(day)))
        except ValueError:
            continue
    return found.pop() if len(found) == 1 else None


def capture_date(tags: Mapping[str, str], path: Path) -> datetime.date | None:
    """From a raster's capture tags, else its file name."""
    lowered = {key.lower(): value for key, value in tags.items()}
    texts = [*(lowered.get(tag, "") for tag in _CAPTURE_TAGS), path.stem]
    return next(filter(None, map(date_in, texts)), None)


def parse_date(value: str | datetime.date, option: str = "--date") -> datetime.date:
    """The date that a user gave."""
    if isinstance(value, datetime.date):
        return datetime.date(value.year, value.month, value.day)
    try:
        return datetime.date.fromisoformat(value.strip())
    except ValueError:
        raise GeoleafError(f"{option} {value} is not a date. Write it year first, as 2026-09-29.") from None


def on_both_clocks(
    date: datetime.date | None, day: int | None, planted: datetime.date | None
) -> tuple[datetime.date | None, int | None]:
    """Return a date and its days after planting, working either out from the other where that can be done."""
    if day is not None and abs(day) > MOST_DAYS_AFTER_PLANTING:
        raise GeoleafError(f"--day counts days after planting, and cannot be {day}. For a date, give --date.")
    if planted is None:
        return date, day
    if day is None:
        return date, (date - planted).days if date else None
    implied = planted + datetime.timedelta(day)
    if date not in (None, implied):
        raise GeoleafError(f"Day {day} after {planted} is {implied}, not {date}. Keep the right one.")
    return implied, day


def survey_date(dated: Iterable[tuple[Path, datetime.date | None]]) -> datetime.date | None:
    """The first day of a survey. Images from more than one visit are refused."""
    known = sorted((date, path) for path, date in dated if date)
    visits: dict[datetime.date, list[Path]] = {}
    for date, path in known:
        if not visits or (date - max(visits)).days > MAX_SPAN_DAYS:
            visits[date] = []
        visits[max(visits)].append(path)
    if len(visits) > 1:
        raise GeoleafError(
            f"The images were taken from {known[0][0]} to {known[-1][0]}, more than {MAX_SPAN_DAYS} days "
            f"apart, and visits are never pooled. {separate_runs(list(visits.values()), map(str, visits))}"
        )
    return min(visits, default=None)


def separate_runs(groups: Sequence[Sequence[Path]], names: Iterable[str]) -> str:
    """The commands that score each group of images as a run of its own."""
    lines = ["Score each as its own run, with the same options:"]
    for paths, name in zip(groups, names, strict=True):
        rest = f" ...and the other {len(paths) - 6} images of that visit" if len(paths) > 6 else ""
        lines.append(f"  geoleaf score {shlex.join(map(str, paths[:6]))}{rest} -o run-{name}")
    return "\n".join(lines)
