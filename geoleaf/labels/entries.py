"""What every format's reader yields: pictures, each with labels in the labeller's own terms."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from geoleaf.core.errors import GeoleafError

MAX_FILES = 1_000_000
PICTURE_SUFFIXES = {".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp"}
LABEL_FOLDERS = {"annotations", "labels"}
_SPLITS = {
    "train": "train",
    "training": "train",
    "val": "val",
    "valid": "val",
    "validation": "val",
    "test": "test",
    "testing": "test",
}


class Size(NamedTuple):
    width: int
    height: int

    def __str__(self) -> str:
        return f"{self.width} x {self.height}"


class Label(NamedTuple):
    """One label as a file gives it: a name, a mask's number, a colour such as `#ff0000`, or several."""

    name: str | None = None
    number: int | None = None
    colour: str | None = None
    is_drawn: bool = True

    @property
    def keys(self) -> list[str]:
        """The names by which a user can refer to this label."""
        return [str(key) for key in (self.name, self.number, self.colour) if key is not None]


OUTSIDE = Label("outside", is_drawn=False)
"""The label of the pixels that no outline covers."""


class LabelImage(NamedTuple):
    """A picture's labels: for each pixel, a position in `labels`."""

    codes: np.ndarray
    labels: list[Label]

    @property
    def size(self) -> Size:
        return Size(self.codes.shape[1], self.codes.shape[0])


@dataclass(frozen=True)
class Entry:
    """A picture, the file that labels it, and how to read those labels."""

    picture: Path
    source: Path
    read: Callable[[Size], LabelImage]
    """Takes the upright picture's size, which it uses only if the labels have no size of their own."""
    split: str | None = None


def split_named(words: Iterable[str]) -> str | None:
    """Find `train`, `val` or `test` in words, by the last that is such as `Valid` or `train2017`."""
    found = [_SPLITS.get(word.lower().rstrip("0123456789")) for word in words]
    return next(filter(None, reversed(found)), None)


def files_below(folder: Path) -> list[Path]:
    """List every file in a folder and below it, but for hidden ones."""
    files: list[Path] = []
    seen = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (real := Path(parent).resolve()) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        files += [Path(parent, name) for name in sorted(names) if not name.startswith(".")]
        if len(files) > MAX_FILES:
            raise GeoleafError(f"{folder} holds over {MAX_FILES:,} files, the limit. Name a folder below it.")
    return files


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in PICTURE_SUFFIXES
