"""YOLO: a text file for each picture, with a box or a polygon on each line, in shares of the picture."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from geoleaf.core.errors import GeoleafError, listing
from geoleaf.files.text import read_text
from geoleaf.labels.drawings import faults_of
from geoleaf.labels.entries import is_picture
from geoleaf.labels.outlines import Drawing, Outline, polygon
from geoleaf.labels.yolo_settings import SettingsFinder, YoloSettings

_LOOKS_LIKE_A_ROW = re.compile(r"\s*\S+(\s+[-+]?[\d.][\d.,eE+-]*){3}")
_PICTURE_FOLDERS = ("images", "jpegimages")
_LABEL_FOLDERS = ("labels", "annotations")
_SLACK = 0.01
"""How far outside 0 to 1 rounding may put a coordinate."""


def drawings(
    sources: Sequence[Path], files: Sequence[Path], settings: SettingsFinder
) -> dict[Path, list[Drawing]]:
    """Read the drawing in each of these text files that has a picture, if any file is YOLO's."""
    pictures: dict[str, list[Path]] = defaultdict(list)
    for picture in filter(is_picture, files):
        for key in _label_keys(picture):
            pictures[key].append(picture)
    texts = {source: read_text(source) for source in sources if _key(source) in pictures}
    has_rows = any(_has_rows(text) for text in texts.values())
    if not has_rows and not any(settings.of(source).names for source in texts):
        return {}
    folders = {source.parent for source in texts}
    others = [each for each in sources if each not in texts and _is_among_labels(each, folders)]
    if orphans := [each for each in others if _has_rows(read_text(each))]:
        raise GeoleafError(
            f"{orphans[0].parent} labels missing pictures: {listing(each.name for each in orphans)}. "
            "Add the pictures, under the same names, or remove those files."
        )
    return {
        source: [_drawing(source, text, pictures[_key(source)], settings.of(source))]
        for source, text in texts.items()
    }


def blanks(labelled: Collection[Path], files: Sequence[Path]) -> list[Path]:
    """Find the pictures with no object, which need no label file. Folders with no labels are skipped."""
    folders = {picture.parent for picture in labelled}
    return [each for each in files if is_picture(each) and each.parent in folders and each not in labelled]


def _key(path: Path) -> str:
    return path.with_suffix("").as_posix().casefold()


def _label_keys(picture: Path) -> list[str]:
    """List where a picture's labels may lie: beside it, or in `labels` where it lies in `images`."""
    parts = _key(picture).split("/")
    last = max((k for k, part in enumerate(parts[:-1]) if part in _PICTURE_FOLDERS), default=None)
    others = [] if last is None else [[*parts[:last], name, *parts[last + 1 :]] for name in _LABEL_FOLDERS]
    return ["/".join(each) for each in (parts, *others)]


def _is_among_labels(source: Path, folders: Collection[Path]) -> bool:
    return source.parent in folders or "labels" in (part.lower() for part in source.parts[-3:-1])


def _has_rows(text: str) -> bool:
    return any(_LOOKS_LIKE_A_ROW.match(line) for line in text.splitlines())


def _drawing(source: Path, text: str, pictures: list[Path], settings: YoloSettings) -> Drawing:
    if len(pictures) > 1:
        raise GeoleafError(f"{source} could label {pictures[0]} or {pictures[1]}. Remove one of them.")
    outlines = []
    with faults_of(source):
        for number, line in enumerate(text.splitlines(), 1):
            try:
                if words := line.partition("#")[0].split():
                    outlines.append(_outline(words, settings))
            except ValueError as error:
                raise ValueError(f"line {number} {error}") from error
    return Drawing(pictures[0].as_posix(), None, outlines, is_relative=True)


def _outline(words: list[str], settings: YoloSettings) -> Outline:
    try:
        first, *values = map(float, words)
    except ValueError:
        raise ValueError("is not numbers with spaces between them, such as 0 0.5 0.5 0.2 0.1") from None
    if not first.is_integer() or first < 0:
        raise ValueError(f"starts with {words[0]}, which is not a class number")
    if settings.names and first not in settings.names:
        raise ValueError(f"has class {words[0]}, which {settings.source} does not name. Classes count from 0")
    name = settings.names.get(int(first), "")
    number = int(first)
    shares = np.array(values[:4] if settings.has_keypoints else values)
    if len(shares) < 4 or len(shares) % 2:
        raise ValueError(
            f"has {len(words)} numbers, but a box has a class and 4 more, and a polygon a class and pairs"
        )
    if not (np.abs(shares - 0.5) <= 0.5 + _SLACK).all():
        raise ValueError("has a coordinate outside 0 to 1: YOLO's are shares of the picture, not pixels")
    if len(shares) > 4:
        return Outline(name, (polygon(shares),), number=number)
    x, y, half_width, half_height = shares / (1, 1, 2, 2)
    bounds = (x - half_width, y - half_height, x + half_width, y + half_height)
    return Outline(name, (), bounds=bounds, number=number)
