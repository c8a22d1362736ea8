"""The keys of a trial file. Most are a command's options, so they are read from its function's signature."""

import datetime
import difflib
import inspect
import re
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

from geoleaf.breeding.scoring_scale import PUBLISHED
from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.survey_options import OPTIONS
from geoleaf.files.brapi import is_address
from geoleaf.files.toml_file import Section
from geoleaf.models.store import BUILT_IN_NAMES
from geoleaf.scenes.raster.file import as_gdal_path, is_in_object_storage

Keys = Mapping[str, str]
"""Each key with the type that it takes, as an annotation is written."""

_SET_BY_RUN = {"output", "overwrite", "progress", "concerns", "accept", "device", "workers", "scheduler"}
_NOT_FILES = {
    "model": ("auto", *BUILT_IN_NAMES),
    "refine": ("crf",),
    "calibration": (PUBLISHED,),
}
_TYPES: dict[type, tuple[str, str]] = {
    bool: (r"\bbool\b", "true or false"),
    str: (r"\b(str|Path)\b", "text in quotes"),
    int: (r"\b(int|float)\b", "a number"),
    float: (r"\bfloat\b", "a number"),
    datetime.date: (r"\bdate\b", "a date such as 2026-07-10"),
    list: (r"\b(Sequence|Iterable|list)\[", "a list"),
    dict: (r"\bMapping\[str, str\]", "a table"),
}


def keys_of(command: Callable[..., Any], *left_out: str) -> dict[str, str]:
    """Return the options of a command that a trial file may set."""
    parameters = list(inspect.signature(command).parameters.values())
    return {
        each.name: str(each.annotation)
        for each in parameters
        if each.kind == each.KEYWORD_ONLY and each.name not in {*_SET_BY_RUN, *left_out}
    }


def checked(section: Section, keys: Keys, elsewhere: Collection[str] = ()) -> dict[str, Any]:
    """Return a section's values, with each file as a path that exists. `elsewhere` has the top's keys."""
    values = {}
    for key, value in section.values.items():
        if key not in keys:
            raise section.fault(key, f"'{key}' is not a key here. {_suggestion(key, keys, elsewhere)}")
        if keys[key] == "heading":
            continue
        if not re.search(_TYPES.get(type(value), ("^$",))[0], keys[key]):
            wanted = dict.fromkeys(
                words for pattern, words in _TYPES.values() if re.search(pattern, keys[key])
            )
            raise section.fault(key, f"{key} takes {' or '.join(wanted)}. Correct it.")
        if "Path" in keys[key]:
            value = (
                [_file(section, key, each) for each in value]
                if isinstance(value, list)
                else _file(section, key, value)
            )
        if key in OPTIONS:
            try:
                OPTIONS[key].parse(value, key)
            except GeoleafError as error:
                raise section.fault(key, str(error)) from None
        values[key] = value
    return values


def in_keys(message: str) -> str:
    """Reword a command's message, so that it names keys of the trial file in place of options."""
    message = message.replace("--genotype", "`column` under [genotypes]")
    message = re.sub(r"--accept (\w+)", r'accept = ["\1"]', message).replace(
        "--no-spatial", "spatial = false"
    )
    return re.sub(r"`geoleaf [^`]*`|(?<![\w-])--([a-z][a-z-]+)", _as_key, message)


def _as_key(found: re.Match[str]) -> str:
    """Give an option's key. A quoted command stays as it is, to be typed."""
    return f"`{found[1].replace('-', '_')}`" if found[1] else found[0]


def _suggestion(key: str, keys: Keys, elsewhere: Collection[str]) -> str:
    if key in elsewhere:
        return "Move it to the top of the file, above the first heading in brackets."
    if close := difflib.get_close_matches(key.lower().replace("-", "_"), list(keys), n=1):
        return f"Did you mean '{close[0]}'?"
    return f"The keys are {listing(keys, len(keys))}."


def _file(section: Section, key: str, value: object) -> str | Path:
    """Return the file that a value names, counted from the trial file's folder."""
    if not isinstance(value, str) or not value.strip():
        raise section.fault(key, f"{key} needs the name of a file, in quotes.")
    if value in _NOT_FILES.get(key, ()) or (key == "field_book" and is_address(value)):
        return value
    if is_in_object_storage(remote := as_gdal_path(value)):
        return remote
    name, bar, layer = value.partition("|layername=")
    path = section.path.parent / Path(name.replace("\\", "/")).expanduser()
    if not path.exists():
        raise section.fault(key, f"{value!r} does not exist. Paths start at the folder of this file.")
    return Path(f"{path}{bar}{layer}")
