"""Matching the drawings in label files to the pictures on disk."""

import contextlib
import functools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

import numpy as np
from pydantic import ValidationError

from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.events import Listener, Notice
from geoleaf.files.records import explain
from geoleaf.labels.entries import (
    Entry,
    Label,
    LabelImage,
    Size,
    is_picture,
    split_named,
)
from geoleaf.labels.outlines import Drawing, paint
from geoleaf.labels.pictures import check_size

_DISPUTED = Label("unlabelled")


@dataclass(frozen=True, kw_only=True)
class DrawnEntry(Entry):
    versions: Sequence[Drawing]
    """One for each time that the file labels the picture."""


class Pictures:
    """The pictures below a folder, found by the names that label files give them. Nothing is fetched."""

    def __init__(self, root: Path, files: Sequence[Path]) -> None:
        self._root = root
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        for path in filter(is_picture, files):
            self._by_name[_folded(path.name)].append(path)

    def named(self, name: str) -> Path | None:
        return next(iter(self._by_name.get(_folded(name), [])), None)

    def find(self, written: str, source: Path) -> Path | None:
        text = unquote(written.partition("?")[0]) if "://" in written else written
        wanted = PurePosixPath(_folded(text).replace("\\", "/"))

        def fit(path: Path) -> tuple[bool, int, bool, int, bool]:
            parts = [_folded(part) for part in path.parts]
            return (
                parts == [_folded(part) for part in source.parent.parts] + list(wanted.parts),
                _common_length(parts[::-1], wanted.parts[::-1]),
                _split(self._root, path.parent) == _split(self._root, source),
                _common_length(path.parts, source.parts),
                _folded(path.parent.name).endswith("images"),  # not a copy with the labels drawn in
            )

        ranked = sorted(self._by_name.get(wanted.name, []), key=fit, reverse=True)
        if len(ranked) > 1 and fit(ranked[0]) == fit(ranked[1]):
            raise GeoleafError(
                f"{source} labels '{written}', which could be {ranked[0]} or {ranked[1]}. Remove one of them."
            )
        return ranked[0] if ranked else None


def match_pictures(
    root: Path, drawn: dict[Path, list[Drawing]], pictures: Pictures, progress: Listener
) -> list[Entry]:
    by_picture: dict[Path, dict[Path, list[Drawing]]] = defaultdict(lambda: defaultdict(list))
    missing: dict[Path, list[str]] = defaultdict(list)
    for source, drawings in drawn.items():
        for each in drawings:
            if picture := pictures.find(each.picture, source) or (source if each.has_picture else None):
                by_picture[picture][source].append(each)
            else:
                missing[source].append(each.picture.partition("?")[0])
    if missing:
        raise GeoleafError(
            f"{root} lacks the pictures {listing(name for names in missing.values() for name in names)}, "
            f"which {listing((each.name for each in missing), 2)} labels. Copy them into that folder."
        )
    entries: list[Entry] = []
    for picture, by_source in by_picture.items():
        splits = [_split(root, picture.parent) or _split(root, each, drawn) for each in by_source]
        if len(splits) > 1 and (None in splits or len(set(splits)) < len(splits)):
            raise GeoleafError(
                f"{picture} is labelled in each of {listing(by_source)}. Give only one of those files."
            )
        for (source, versions), split in zip(by_source.items(), splits, strict=True):
            read = functools.partial(_painted, source, versions)
            entries.append(DrawnEntry(picture, source, read, split, versions=versions))
    versions_of = {path.name: versions for path, each in by_picture.items() for versions in each.values()}
    if twice := [name for name, versions in versions_of.items() if len(versions) > 1]:
        progress(Notice(f"Labelled more than once, so only pixels that agree are used: {listing(twice)}."))
    if blank := [name for name, versions in versions_of.items() if not any(v.outlines for v in versions)]:
        progress(Notice(f"Listed with no outline, so taken to be all background: {listing(blank)}."))
    return entries


@contextlib.contextmanager
def faults_of(source: Path, picture: str = "") -> Iterator[None]:
    try:
        yield
    except (ValueError, RecursionError) as error:
        fact = explain(error) if isinstance(error, ValidationError) else error
        about = f" for {picture}" if picture else ""
        raise GeoleafError(
            f"{source} cannot be used{about}: {fact}. Correct it, or export it again."
        ) from error


def _painted(source: Path, versions: list[Drawing], picture_size: Size) -> LabelImage:
    size = versions[0].size or picture_size
    check_size(size, f"{source}: {versions[0].picture}")
    with faults_of(source, versions[0].picture):
        (codes, labels), *others = (paint(each.outlines, size) for each in versions)
    for other in others:
        ours = np.array([labels.index(label) if label in labels else -1 for label in other.labels])
        codes = np.where(codes == ours[other.codes], codes, len(labels))
    return LabelImage(codes, [*labels, _DISPUTED])


def _split(root: Path, path: Path, drawn: dict[Path, list[Drawing]] | None = None) -> str | None:
    """Find the split that a path's folders name, or a label file's own name: `instances_val.json`."""
    parts = list(path.relative_to(root).parts)
    # A lone label file is a data set in itself, and one for a single picture is named after that.
    if drawn is not None and (len(drawn) == 1 or path.stem in drawn[path][0].picture):
        return split_named(parts[:-1])
    return split_named([*parts, *re.split(r"[_\W]+", path.stem)] if path.is_file() else parts)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _common_length(first: Sequence[str], second: Sequence[str]) -> int:
    pairs = list(zip(first, second, strict=False))
    return next((k for k, (a, b) in enumerate(pairs) if a != b), len(pairs))
