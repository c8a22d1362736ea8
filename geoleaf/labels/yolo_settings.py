"""What a YOLO data set says outside its label files: the classes' names, and the splits."""

import functools
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

import yaml

from geoleaf.core.errors import GeoleafError, listing
from geoleaf.files.text import read_text
from geoleaf.labels.drawings import faults_of
from geoleaf.labels.entries import split_named

YAML_SUFFIXES = (".yaml", ".yml")
_NAME_LISTS = ("classes.txt", "labels.txt", "_darknet.labels", "*.names")
_SPLIT_KEYS = {"train": "train", "val": "val", "valid": "val", "test": "test"}
_LEVELS_ABOVE = 2
"""The settings of `labels/train` lie two folders up."""


@dataclass(frozen=True)
class YoloSettings:
    source: Path | None = None
    names: dict[int, str] = field(default_factory=dict)
    has_keypoints: bool = False
    splits: dict[Path, str] = field(default_factory=dict)
    """By picture, or by folder of pictures."""

    def split_of(self, picture: Path) -> str | None:
        return next((self.splits[each] for each in (picture, *picture.parents) if each in self.splits), None)


class SettingsFinder:
    """Gives each label file the settings nearest above it, unless the user named a file of them."""

    def __init__(self, root: Path, named: Path | None = None) -> None:
        self._root = root
        self._named = _from_yaml(named) if named else None
        self._in = functools.cache(_settings_in)
        if named and not self._named:
            raise GeoleafError(f"{named} has no `names`, so it does not describe a YOLO data set.")

    def of(self, source: Path) -> YoloSettings:
        if self._named:
            return self._named
        folders = [each for each in source.parents if each.is_relative_to(self._root)]
        # Only a part of a data set, such as its validation split, looks outside itself.
        for folder in [self._root, *self._root.parents][:_LEVELS_ABOVE]:
            if not split_named([folder.name]) and folder.name.lower() not in ("images", "labels"):
                break
            folders.append(folder.parent)
        found = list(filter(None, map(self._in, folders)))
        return _agreed(found) if found else YoloSettings()


def _settings_in(folder: Path) -> YoloSettings | None:
    described = [each for suffix in YAML_SUFFIXES for each in sorted(folder.glob(f"[!.]*{suffix}"))]
    listed = [each for name in _NAME_LISTS for each in sorted(folder.glob(name)) if each.name[0] != "."]
    found = [*filter(None, map(_from_yaml, described)), *map(_from_list, listed)]
    return _agreed(found) if found else None


def _agreed(found: Sequence[YoloSettings]) -> YoloSettings:
    """Pick the fullest of several settings files, provided that they give no number two names."""
    fullest = max(found, key=lambda each: (bool(each.splits), len(each.names)))
    for other in found:
        if any(fullest.names.get(number, name) != name for number, name in other.names.items()):
            raise GeoleafError(
                f"{listing([fullest.source, other.source])} name the classes differently. Remove the wrong "
                "one, or give the right YAML file as the data set."
            )
    return fullest


def _from_list(path: Path) -> YoloSettings:
    """Read class names, one a line, and the lists beside them such as Darknet's `train.txt`."""
    lines = [line.strip() for line in read_text(path).strip().splitlines()]
    if "" in lines:
        raise GeoleafError(
            f"{path} has an empty line after '{lines[lines.index('') - 1]}', so the later classes' numbers "
            "are in doubt. Write one name on each line."
        )
    lists = {each.stem: each.name for each in sorted(path.parent.glob("*.txt")) if each.stem in _SPLIT_KEYS}
    return YoloSettings(path, dict(enumerate(lines)), splits=_splits(path.parent, lists))


def _from_yaml(path: Path) -> YoloSettings | None:
    with faults_of(path):
        try:
            # Every value stays text, so that a class called `no` or `1e3` keeps its name.
            content = yaml.load(read_text(path), yaml.BaseLoader)
        except yaml.YAMLError as error:
            raise ValueError(" ".join(str(error).split())) from error
        if not isinstance(content, dict) or "names" not in content:
            return None
        names = _names(content["names"])
        if content.get("nc") not in (None, "", str(len(names))):
            raise ValueError(f"nc is {content['nc']}, but there are {len(names)} names")
    return YoloSettings(path, names, "kpt_shape" in content, _splits(path.parent.resolve(), content))


def _names(written: Any) -> dict[int, str]:
    pairs = written.items() if isinstance(written, dict) else enumerate(written)
    names = {int(number): name for number, name in pairs}
    if isinstance(written, str) or not all(isinstance(name, str) and name for name in names.values()):
        raise ValueError("names is not a list such as [rust, blight]")
    return names


def _splits(folder: Path, content: dict[str, Any]) -> dict[Path, str]:
    """Give each listed picture's split. One that is listed for training and held out too is held out.

    But the format demands a `val`, so people with no split repeat `train` there.
    """
    return {
        place: split
        for key, split in _SPLIT_KEYS.items()
        if key == "train" or content.get(key) != content.get("train")
        for written in (content[key] if isinstance(content.get(key), list) else [content.get(key)])
        if written and isinstance(written, str)
        for place in _places(folder, written)
    }


def _places(folder: Path, written: str) -> Iterator[Path]:
    place = _found(folder, written)
    if place and place.suffix.lower() == ".txt":
        for line in filter(str.strip, read_text(place).splitlines()):
            yield from filter(None, [_found(place.parent, line) or _found(folder, line)])
    elif place:
        yield place


def _found(folder: Path, written: str) -> Path | None:
    """Find the longest end of a path that exists. Paths are often another machine's, or have a spare `..`."""
    parts = [
        part for part in PurePosixPath(written.strip().replace("\\", "/")).parts if part not in ("/", "..")
    ]
    ends = (folder.joinpath(*parts[k:]) for k in range(len(parts)))
    return next((each for each in ends if os.path.exists(each)), None)  # noqa: PTH110
