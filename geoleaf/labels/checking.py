"""What reading labels starts with, whether as pixels or as objects: the settings, and a look at each file."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np

from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.events import Listener, Notice, tracked
from geoleaf.core.units import parse_length_m
from geoleaf.labels.classes import ClassMap, ClassText, parse_class_map, plain
from geoleaf.labels.description import Description, find_description
from geoleaf.labels.entries import Entry, Label, Size, split_named
from geoleaf.labels.pictures import PictureFacts, check_picture

MOST_SHOWN = 8
T = TypeVar("T")


@dataclass(frozen=True)
class Request:
    """Where the labels are, and what `dataset.toml` and the options say about them."""

    place: Path
    description: Description
    described: ClassMap
    typed: ClassMap
    gsd_m: float | None

    @property
    def left_out(self) -> set[str]:
        return {key for key, meaning in (self.described | self.typed).items() if not meaning}

    def class_map(self, labels: Collection[Label]) -> ClassMap:
        """Merge the typed class map with the file's. The typed one wins, however it refers to a label."""
        aliases = [{plain(key) for key in label.keys} for label in labels]
        overruled = set().union(*(keys for keys in aliases if keys & self.typed.keys()))
        return {key: meaning for key, meaning in self.described.items() if key not in overruled} | self.typed


@dataclass(frozen=True)
class Checked:
    """A picture that can be read, and whose labels have its size, upright or as stored."""

    entry: Entry
    name: str
    picture: PictureFacts
    label_size: Size
    pixels: dict[Label, int]


def requested(path: str | Path, classes: ClassText | None, gsd: str | float | None) -> Request:
    place, description = find_description(Path(path))
    if not place.exists():
        raise GeoleafError(f"{place} does not exist. Give the folder that holds the pictures and labels.")
    described = parse_class_map(description.classes, f"The classes of {path}")
    typed = parse_class_map(classes or {}, "--classes")
    gsd_m = parse_gsd_m(description.gsd if gsd is None else gsd, "The data set's gsd")
    return Request(place, description, described, typed, gsd_m)


def name_of(root: Path) -> str:
    folder = root.resolve()
    return f"{folder.parent.name}/{folder.name}" if split_named([folder.name]) else folder.name


def check_all(
    root: Path, entries: Sequence[Entry], check: Callable[[Path, Entry], T], progress: Listener
) -> list[T]:
    """Look at every entry, so that one message can name several faulty files."""

    def attempt(entry: Entry) -> T | GeoleafError:
        try:
            return check(root, entry)
        except GeoleafError as fault:
            return fault

    pool = ThreadPoolExecutor(min(4, os.cpu_count() or 1))
    try:
        done = list(tracked(pool.map(attempt, entries), f"Checking {name_of(root)}", len(entries), progress))
    finally:
        pool.shutdown(cancel_futures=True)
    if faults := [str(each) for each in done if isinstance(each, GeoleafError)]:
        rest = [f"{len(faults) - MOST_SHOWN:,} more files have faults."] if len(faults) > MOST_SHOWN else []
        raise GeoleafError("\n".join(faults[:MOST_SHOWN] + rest))
    return [each for each in done if not isinstance(each, GeoleafError)]


def check_pixels(root: Path, entry: Entry) -> Checked:
    picture = check_picture(entry.picture)
    drawn = entry.read(picture.size)
    checked = check_fit(root, entry, picture, drawn.size)
    pixels: Counter[Label] = Counter()
    for code, label in enumerate(drawn.labels):
        pixels[label] += int(np.count_nonzero(drawn.codes == code))
    checked.pixels.update(+pixels)
    return checked


def check_fit(root: Path, entry: Entry, picture: PictureFacts, size: Size) -> Checked:
    if size != picture.size and not (picture.orientation >= 5 and size[::-1] == picture.size):
        raise GeoleafError(
            f"{entry.picture} is {picture.size} pixels, but its labels in {entry.source} are {size}. "
            "Use the picture that was labelled, or export the labels at its size."
        )
    return Checked(entry, Path(os.path.relpath(entry.picture, root)).as_posix(), picture, size, {})


def turns_of(root: Path, checked: Sequence[Checked], progress: Listener) -> list[int]:
    """Give the EXIF orientation to apply to each picture's labels: 1 for those drawn upright.

    Some tools ignore the tag. Labels with a picture's stored size show that, and speak for the pictures
    whose size is the same either way.
    """
    tagged = [each for each in checked if each.picture.orientation != 1]
    telling = [
        c for c in tagged if c.picture.orientation >= 5 and c.picture.size.width != c.picture.size.height
    ]
    as_stored = {each.name: each.label_size != each.picture.size for each in telling}
    unsure = [each.name for each in tagged if each.name not in as_stored]
    seen = set(as_stored.values())
    if unsure and len(seen) == 2:
        raise GeoleafError(
            f"{root}: some labels follow their picture's EXIF orientation and some ignore it, so those of "
            f"{listing(unsure)} could be either way up. Save those pictures as they were labelled, untagged."
        )
    if unsure and not seen:
        progress(
            Notice(f"The labels of {listing(unsure)} are taken to follow the pictures' EXIF orientation.")
        )
    return [c.picture.orientation if as_stored.get(c.name, True in seen) else 1 for c in checked]


def parse_gsd_m(gsd: str | float | None, what: str) -> float | None:
    gsd_m = None if gsd is None else parse_length_m(gsd, what)
    if gsd_m is not None and not gsd_m > 0:
        raise GeoleafError(f"{what} is {gsd}. Give the ground size of a pixel, such as 0.27mm.")
    return gsd_m
