"""Reading `geoleaf.toml`. Whatever is wrong with it is refused with its line."""

import datetime
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from geoleaf.core.errors import GeoleafError
from geoleaf.core.scales import parse_scale
from geoleaf.files.toml_file import Section
from geoleaf.scenes.dates import MOST_DAYS_AFTER_PLANTING, parse_date
from geoleaf.trial.keys import checked, keys_of

TRIAL_FILE = "geoleaf.toml"
TRIAL_FILE_FORMAT = 1
RESULTS_FOLDER = "results"
_MOST_SURVEYS = 1000
_WHEN = {"date": "date | str", "day": "int"}
_TOP = {
    "format_version": "int",
    "title": "str",
    "planted": "date | str",
    "align": "bool",
    "accept": "str | list[]",
} | dict.fromkeys(("surveys", "ratings", "season", "genotypes"), "heading")


class Commands(NamedTuple):
    """The single commands that a trial is run with."""

    score: Callable[..., Any]
    calibrate: Callable[..., Any]
    season: Callable[..., Any]
    genotypes: Callable[..., Any]
    rank_each: Callable[..., Any]


@dataclass(frozen=True)
class SurveyEntry:
    """One `[[surveys]]`.

    Attributes:
        name: The name of its folder in the results.
        options: The options of `score` that are written under it.
        plots_fit: The user's word that the plots, as drawn, are right on these images.
    """

    section: Section
    name: str
    images: list[Path]
    date: datetime.date | None
    day: int | None
    options: dict[str, Any]
    plots_fit: bool


@dataclass(frozen=True)
class RatingsEntry:
    """One `[[ratings]]`. `options` are those of `calibrate`."""

    section: Section
    file: Path
    date: datetime.date | None
    day: int | None
    options: dict[str, Any]


@dataclass(frozen=True)
class TrialFile:
    """A trial as its file describes it. Every path in it exists.

    Attributes:
        options: The options of `score` that hold for every survey.
        season: The options of `season`.
        genotypes: The options of `genotypes`, under the names that the function gives them.
        sections: The `[season]` and `[genotypes]` tables, or the top where one is absent, for messages.
    """

    top: Section
    title: str
    planted: datetime.date | None
    align: bool
    accept: list[str]
    options: dict[str, Any]
    surveys: list[SurveyEntry]
    ratings: list[RatingsEntry]
    season: dict[str, Any]
    genotypes: dict[str, Any]
    sections: dict[str, Section]

    @property
    def folder(self) -> Path:
        return self.top.path.parent


def read_trial_file(path: Path, commands: Commands) -> TrialFile:
    """Read a trial file, or the one in a folder."""
    path = path / TRIAL_FILE if path.is_dir() else path
    if not path.is_file():
        raise GeoleafError(f"There is no {path}. Write one with `geoleaf init`.")
    top = Section.read(path)
    version = top.values.get("format_version", TRIAL_FILE_FORMAT)
    if isinstance(version, int) and version != TRIAL_FILE_FORMAT:
        raise top.fault(
            "format_version",
            f"this geoleaf reads format {TRIAL_FILE_FORMAT}, not {version!r}. Upgrade geoleaf.",
        )
    scoring = keys_of(commands.score, "date", "day", "planted")
    options = checked(top, _TOP | scoring)
    own = {key: options.pop(key) for key in _TOP if key in options}
    sections = {name: _only(top, name) for name in ("season", "genotypes")}
    accept = own.get("accept", [])
    return TrialFile(
        top=top,
        title=own.get("title") or path.resolve().parent.name,
        planted=_date(top, "planted"),
        align=own.get("align", True),
        accept=[accept] if isinstance(accept, str) else list(map(str, accept)),
        options=options,
        surveys=_surveys(top, scoring),
        ratings=[_ratings(each, commands, [*_TOP, *scoring]) for each in top.tables("ratings")],
        season=_table(sections["season"], {"trait": "str", "scale": "str"}, [*_TOP, *scoring]),
        genotypes=_genotypes(sections["genotypes"], commands, [*_TOP, *scoring]),
        sections=sections,
    )


def folder_name(text: str) -> str:
    """Return text as a name that every file system takes."""
    return re.sub(r"[^\w.-]+", "_", text).strip("._")[:100]


def _only(top: Section, name: str) -> Section:
    tables = top.tables(name)
    if len(tables) > 1:
        raise tables[1].fault(None, f"[{name}] is given twice. Keep one.")
    return tables[0] if tables else Section(top.path, {}, top.lines)


def _surveys(top: Section, scoring: dict[str, str]) -> list[SurveyEntry]:
    sections = top.tables("surveys")
    if not 0 < len(sections) <= _MOST_SURVEYS:
        raise GeoleafError(
            f"{top.path} has {len(sections):,} surveys. Give from 1 to {_MOST_SURVEYS:,}, each a line "
            '[[surveys]] with images = "FILE or FOLDER" below it.'
        )
    keys = {"images": "Path | list[]", "name": "str", "plots_fit": "bool"} | _WHEN | scoring
    surveys: list[SurveyEntry] = []
    for section in sections:
        values = checked(section, keys, _TOP)
        if not values.get("images"):
            raise section.fault(None, 'this survey needs images = "FILE or FOLDER".')
        images = values["images"] if isinstance(values["images"], list) else [values["images"]]
        surveys.append(
            SurveyEntry(
                section=section,
                name=_name(section, images[0], surveys),
                images=images,
                date=_date(section, "date"),
                day=_day(section),
                options={key: value for key, value in values.items() if key in scoring},
                plots_fit=values.get("plots_fit", False),
            )
        )
    return surveys


def _name(section: Section, image: Path, earlier: list[SurveyEntry]) -> str:
    """Return a survey's own name, else that of its images, with their folders' names if that is taken."""
    taken = {each.name.casefold() for each in earlier}
    parts = [*image.absolute().parent.parts, image.name if image.is_dir() else image.stem]
    wanted = ["_".join(parts[-count:]) for count in (1, 2, 3, 4)]
    names = map(folder_name, [section.values["name"]] if "name" in section.values else wanted)
    name = next((each for each in names if each and each.casefold() not in taken), None)
    if name is None:
        raise section.fault("name", 'this survey needs a name that no other has, as in name = "july".')
    return name


def _ratings(section: Section, commands: Commands, top_keys: list[str]) -> RatingsEntry:
    keys = {"file": "Path"} | _WHEN | keys_of(commands.calibrate, "apply", "suggest")
    values = _table(section, keys, top_keys)
    if not (values.get("file") and values.get("trait")):
        raise section.fault(None, 'ratings need file = "FILE" and trait = "COLUMN".')
    options = {key: value for key, value in values.items() if key not in ("file", *_WHEN)}
    return RatingsEntry(section, values["file"], _date(section, "date"), _day(section), options)


def _genotypes(section: Section, commands: Commands, top_keys: list[str]) -> dict[str, Any]:
    """In the file, `column` is the column of genotypes, and `field_column` places a plot in the field."""
    keys = keys_of(commands.genotypes, "genotype", "trait", "scale", "best") | {"field_column": "str"}
    renamed = {"column": "genotype", "field_column": "column"}
    return {renamed.get(key, key): value for key, value in checked(section, keys, top_keys).items()}


def _table(section: Section, keys: dict[str, str], top_keys: list[str]) -> dict[str, Any]:
    values = checked(section, keys, top_keys)
    try:
        parse_scale(values.get("scale", "percent"))
    except GeoleafError as error:
        raise section.fault("scale", str(error).replace("--scale", "scale")) from None
    return values


def _date(section: Section, key: str) -> datetime.date | None:
    try:
        return parse_date(section.values[key], key) if key in section.values else None
    except GeoleafError as error:
        raise section.fault(key, str(error)) from None


def _day(section: Section) -> int | None:
    day: int | None = section.values.get("day")
    if day is not None and abs(day) > MOST_DAYS_AFTER_PLANTING:
        raise section.fault(
            "day", f"day counts days after planting, and cannot be {day}. For a date, use date."
        )
    return day
