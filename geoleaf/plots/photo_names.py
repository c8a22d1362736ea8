"""Known plot ids in a photo's folders and file name. Counters and timestamps are never ids."""

import datetime
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

_DATE = r"(?:19|20)\d\d[-_.]?(?:0[1-9]|1[0-2])[-_.]?(?:0[1-9]|[12]\d|3[01])"
_DAY_FIRST = r"\d\d?[-_.]\d\d?[-_.](?:19|20)\d\d"
_SHORT_DATE = r"[0-3]?\d(?:-[0-3]?\d-|\.[0-3]?\d\.)[2-4]\d"
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|"
    r"oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)(?![a-z])"
)
_CLOCK = r"(?:[0-2]\d[-_.:h]?|\d[-_.:h])[0-5]\d[-_.:m]?[0-5]\d"
_TIME = rf"(?:[-_ T.]|[ _]at[ _]){{0,2}}{_CLOCK}(?:[-_.]?\d{{3}})?(?:[-+]\d\d[_:]?\d\d)?"
_CAMERA_WORDS = (
    r"img[ep]?|_mg|dsc[a-z]?|dji|gopr|pict?|picture|photo|foto|imag(?:en?)?|cimg|sam|pxl|mvimg|burst|wa|"
    r"scan|screenshot|copy|frame|shot"
)
_CAMERA = rf"(?<![a-z0-9])_?(?:{_CAMERA_WORDS})[-_ ]?"
_NOT_IDS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"(?<!\d){_DATE}(?:{_TIME})?(?!\d)",
        rf"(?<!\d){_DAY_FIRST}(?:{_TIME})?(?!\d)",  # apart, since the two may overlap: 1-9_2026-09-29
        rf"(?<!\d)[0-3]?\d[-_ .]+{_MONTH}(?:[-_ .,]+20\d\d(?!\d))?",
        r"(?<![a-z0-9])\d+[-_ ](?:da[pst]|days?|weeks?|[cm]m)(?![a-z]|[-_ ]?\d)",  # 120 DAP, not 101_day_3
        rf"{_CAMERA}e?\d+",
        rf"{_CAMERA}{_DATE}(?:{_TIME})?[-_]\d{{4}}(?!\d)",  # a counter after the time
        r"(?<![a-z0-9])(?:p[0-9a-c]\d{6}|g\d{7})(?!\d)",  # Panasonic, Olympus and GoPro
        r"^1\d\d[-_]\d{4}(?:_\d{4})?$",  # Kodak, and DJI's survey missions
        r"(?<!\d)1\d{9}(?:\d{3})?(?!\d)",  # seconds since 1970
        r"(?<!\d)[0-2]\d[-.:][0-5]\d[-.:][0-5]\d(?!\d)",
        r"\(\d+\)",
        r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}",
    )
]
_FIELD_BOOK_ENDING = re.compile(rf"_[^\W\d_].*_{_DATE}[ T_]{_CLOCK}[._]\d{{3}}(?:[-+]\d\d[_:]?\d\d|Z)?")
"""What the Field Book app puts after the id: the trait's name, and the time with its milliseconds."""
_DATE_FOLDERS = re.compile(r"(?<![^/])(?:19|20)\d\d/\d\d?(?:/\d\d?)?(?![^/])")
_DAYTIME_AFTER_DATE = re.compile(rf"(?<!\d){_DATE}[-_ T]((?:0[5-9]|1\d|20)[0-5]\d)(?!\d)")
_YEAR = re.compile(r"(?<!\d)20[1-4]\d(?!\d)")
_PLOT_WORD = r"(?:plot|parcela|parcelle)[-_ #]*"
_PLOT_NUMBER = re.compile(rf"(?<![a-z]){_PLOT_WORD}(\d+)", re.I)
_OTHER_COUNT = re.compile(
    r"(?<![a-z])(?:rep|block|row|range|col|column|leaf|plant|day|week|dap|year|visit|trial|field|site|"
    r"entry|genotype|variety|line|treatment|trt|sample)[-_ #]*$",
    re.I,
)
_SHORT_NUMBER = re.compile(r"\d\d?")


class KnownIds:
    """Ids can hold underscores and spaces, so names are searched for them and never split."""

    def __init__(self, plot_ids: Iterable[str], paths: Sequence[PurePosixPath] = ()) -> None:
        """A year that stands in most of the run's `paths` is the year, even if a plot has that number."""
        years = Counter(year for path in paths for year in set(_YEAR.findall(_undated(path))))
        self._years = {year for year, count in years.items() if 2 * count > len(paths)}
        self._exact = {_composed(each): each for each in plot_ids}
        self._any_case: dict[str, str | None] = {}
        for text, plot_id in self._exact.items():
            self._any_case[text.casefold()] = None if text.casefold() in self._any_case else plot_id

    def find(self, text: str) -> str | None:
        """The id that is this text, in any case if that leaves no doubt."""
        return self._exact.get(_composed(text)) or self._any_case.get(_composed(text).casefold())

    def in_folders(self, path: PurePosixPath) -> list[str]:
        """The folders that are named for a plot, as `101` or `Plot 101`."""
        names = _DATE_FOLDERS.sub("", path.parent.as_posix()).split("/")
        names = [name for name in names if name not in self._years]
        found = [self.find(name) or self.find(re.sub(f"(?i)^{_PLOT_WORD}", "", name)) for name in names]
        return list(dict.fromkeys(filter(None, found)))

    def in_name(self, path: PurePosixPath, clock: datetime.time | None = None) -> list[str]:
        """The ids that stand as whole words in the file's name. One that follows `plot` is the only one."""
        stem = _composed(path.stem)
        if _PLOT_NUMBER.fullmatch(path.parent.name) and _SHORT_NUMBER.fullmatch(stem):
            return []  # as in `Plot 12/1.jpg`
        noise = _noise(stem, clock) + [m.span() for m in _YEAR.finditer(stem) if m[0] in self._years]
        labelled = {match.end() for match in re.finditer(f"(?i)(?<![a-z]){_PLOT_WORD}", stem)}
        starts = labelled | {match.start() for match in re.finditer(r"(?<![^\W_])[^\s_]", stem)}
        ends = {match.end() for match in re.finditer(r"[^\s_](?![^\W_]|\.\d)", stem)}
        spans = [
            (start, end) for start in starts for end in ends if start < end and self.find(stem[start:end])
        ]
        spans = [span for span in spans if span[0] in labelled or not _is_something_else(stem, span, noise)]
        spans = [span for span in spans if not any(_within(span, other) for other in spans if other != span)]
        if any(start == 0 and _FIELD_BOOK_ENDING.fullmatch(stem, end) for start, end in spans):
            spans = [span for span in spans if span[0] == 0 or span[0] in labelled]
        # A name that gives the number of an unknown plot is not searched for another.
        numbered = [
            m.span() for m in _PLOT_NUMBER.finditer(stem) if not any(_within(m.span(1), x) for x in noise)
        ]
        spans = [span for span in spans if span[0] in labelled] or [
            span for span in spans if all(_within(other, span) for other in numbered)
        ]
        return list(dict.fromkeys(filter(None, (self.find(stem[start:end]) for start, end in sorted(spans)))))


def _noise(stem: str, clock: datetime.time | None) -> list[tuple[int, int]]:
    """Counters and timestamps. `20260929_1015` is a quarter past ten, unless the camera's clock differs."""
    times = [m for m in _DAYTIME_AFTER_DATE.finditer(stem) if clock is None or m[1] == f"{clock:%H%M}"]
    spans = [match.span() for pattern in _NOT_IDS for match in pattern.finditer(stem)]
    spans += [match.span(1) for match in times]
    # Ids such as `1-2-26` look like short dates, so only the single numbers in one are ruled out.
    dates = re.finditer(rf"(?<!\d){_SHORT_DATE}(?!\d)", stem)
    return spans + [part.span() for date in dates for part in _SHORT_NUMBER.finditer(stem, *date.span())]


def _undated(path: PurePosixPath) -> str:
    return re.sub(rf"{_DATE}|{_DAY_FIRST}", "", _DATE_FOLDERS.sub("", path.as_posix()))


def _is_something_else(stem: str, span: tuple[int, int], noise: list[tuple[int, int]]) -> bool:
    """Part of a counter or a timestamp, or a number that counts something else, as in `101_2` or `rep_3`."""
    if any(_within(span, other) for other in noise):
        return True
    before, text = stem[: span[0]], stem[span[0] : span[1]]
    if text.isdigit() and _OTHER_COUNT.search(before):
        return True
    return bool(before and _SHORT_NUMBER.fullmatch(text))


def _within(span: tuple[int, int], other: tuple[int, int]) -> bool:
    return other[0] <= span[0] and span[1] <= other[1]


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)  # macOS keeps accents apart from their letters
