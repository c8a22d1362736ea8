"""Telling which format a data set is in."""

import json
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.events import Listener, Notice
from geoleaf.files.text import read_text
from geoleaf.labels import coco, labelbox, labelme, via
from geoleaf.labels.classes import plain
from geoleaf.labels.drawings import Pictures, faults_of, match_pictures
from geoleaf.labels.entries import LABEL_FOLDERS, Entry, files_below, is_picture
from geoleaf.labels.mask_folders import find_masks
from geoleaf.labels.outlines import Drawing

LABEL_SUFFIXES = {".json", ".ndjson", ".jsonl", ".csv"}
_FORMATS = (
    "geoleaf reads images/ beside masks/, Pascal VOC masks, and the outlines of COCO, LabelMe, VIA 1 and 2 "
    "and Labelbox. Boxes alone, such as YOLO's, do not say which pixels are diseased: they are for "
    "--task detect."
)


@dataclass(frozen=True)
class Place:
    """The folder or file that the user named, and the data set round it."""

    path: Path
    folder: Path
    root: Path
    """The folder above, if the one named holds only label files."""
    files: list[Path]

    @property
    def may_have_masks(self) -> bool:
        return self.path.is_dir() and self.root == self.folder

    def sources(self, suffixes: Collection[str]) -> list[Path]:
        named = [self.folder / self.path.name] if self.path.is_file() else self.files
        return [each for each in named if each.suffix.lower() in suffixes and self.folder in each.parents]

    def nothing_found(self, formats: str) -> GeoleafError:
        is_part = self.folder.name.lower() in ("images", "masks", *LABEL_FOLDERS)
        hint = " Give the folder above it." if is_part else ""
        return GeoleafError(f"{self.path} holds no labels that geoleaf can read.{hint} {formats}")


def find_entries(path: Path, left_out: Collection[str], progress: Listener) -> tuple[Path, list[Entry]]:
    """Find the data set's folder and labelled pictures. Labels in `left_out` need not have an area."""
    if path.is_file() and path.suffix.lower() in (".tif", ".tiff", ".vrt"):
        raise GeoleafError(f"{path} is one raster. Add --labels with the polygons that you drew on it.")
    if path.is_file() and path.suffix.lower() not in LABEL_SUFFIXES:
        raise GeoleafError(
            f"{path} is not a data set. Give its folder, unzipped, or a label file. {_FORMATS}"
        )
    place = located(path)
    sources = place.sources(LABEL_SUFFIXES)
    if place.may_have_masks:
        try:
            if entries := find_masks(place.root, place.files):
                return place.root, entries
        except GeoleafError:
            # Labelbox's masks are named after objects, not pictures.
            if not any(labelbox.matches(_content(source)) for source in sources):
                raise
    pictures = Pictures(place.root, place.files)
    drawn = {source: found for source in sources if (found := read_drawings(source, pictures))}
    if not drawn:
        raise place.nothing_found(_FORMATS)
    _refuse_shapes_without_area(path, drawn, left_out)
    entries = match_pictures(place.root, drawn, pictures, progress)
    name_unlabelled(place.files, entries, progress)
    return place.root, entries


def located(path: Path) -> Place:
    folder = (path if path.is_dir() else path.parent).resolve()
    files = files_below(folder)
    if folder.name.lower() in LABEL_FOLDERS and not any(map(is_picture, files)):
        return Place(path, folder, folder.parent, files_below(folder.parent))
    return Place(path, folder, folder, files)


def name_unlabelled(files: Sequence[Path], entries: Sequence[Entry], progress: Listener) -> None:
    used = {entry.picture for entry in entries}
    folders = {picture.parent for picture in used}
    if rest := [
        each.name for each in files if is_picture(each) and each.parent in folders and each not in used
    ]:
        progress(Notice(f"Left out, as they have no labels: {listing(rest)}."))


def _content(source: Path) -> Any:
    with faults_of(source):
        text = read_text(source)
        if source.suffix.lower() == ".csv":
            return via.from_csv(text)
        # Labelbox writes one object a line, whatever the file is called.
        if source.suffix.lower() != ".json" or re.match(r"\s*\{.*\}\s*\n\s*\{", text):
            return [json.loads(line) for line in text.split("\n") if line.strip()]
        return json.loads(text)


def read_drawings(source: Path, pictures: Pictures, keep_blank: bool = False) -> list[Drawing]:
    content = _content(source)
    with faults_of(source):
        if labelbox.matches(content):
            return labelbox.drawings(content, pictures.named)
        for reader in (coco, labelme):
            if reader.matches(content):
                return reader.drawings(content)
        return via.drawings(content, keep_blank) if via.matches(content) else []


def _refuse_shapes_without_area(
    path: Path, drawn: dict[Path, list[Drawing]], left_out: Collection[str]
) -> None:
    shapes = [
        (source, each.picture, outline)
        for source, drawings in drawn.items()
        for each in drawings
        for outline in each.outlines
        if plain(outline.label) not in left_out
    ]
    if shapes and all(outline.is_box or not outline.parts for *_, outline in shapes):
        raise GeoleafError(
            f"{path} has only boxes or points, which do not say which pixels are diseased. "
            "Outline the objects with polygons or a brush, and export them as a segmentation. "
            "Boxes can train a model that counts, with --task detect."
        )
    for source, picture, outline in shapes:
        if not outline.parts:
            raise GeoleafError(
                f"{source}: a '{outline.label}' in {picture} has no outline, only a box, line or point. "
                f'Outline it, or leave the label out with --classes "{outline.label}=unlabelled".'
            )
