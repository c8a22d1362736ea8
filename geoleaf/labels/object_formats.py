"""Telling which format a data set of objects is in."""

import dataclasses
from collections.abc import Collection
from pathlib import Path

from geoleaf.core.errors import GeoleafError
from geoleaf.core.events import Listener
from geoleaf.labels import voc, yolo
from geoleaf.labels.classes import plain
from geoleaf.labels.drawings import Pictures, match_pictures
from geoleaf.labels.entries import Entry, is_picture, split_named
from geoleaf.labels.formats import LABEL_SUFFIXES, Place, located, name_unlabelled, read_drawings
from geoleaf.labels.groups import HELD_OUT_ORDER
from geoleaf.labels.mask_folders import find_masks, without_masks
from geoleaf.labels.outlines import Drawing
from geoleaf.labels.yolo_settings import YAML_SUFFIXES, SettingsFinder

_FORMATS = (
    "geoleaf reads objects from COCO, Pascal VOC XML, YOLO, LabelMe, VIA 1 and 2 and Labelbox, and from "
    "images/ beside masks/. YOLO's text files must lie beside their pictures, or in labels/ beside images/."
)


def find_object_entries(
    path: Path, outlines: bool, left_out: Collection[str], progress: Listener
) -> tuple[Path, list[Entry]]:
    """Find the data set's folder and its pictures: all with drawings, or all with masks.

    Drawings tell touching objects apart, so they come first, unless they are boxes and `outlines` are wanted.
    """
    named = path if path.is_file() and path.suffix.lower() in YAML_SUFFIXES else None
    if path.is_file() and not named and path.suffix.lower() not in {*LABEL_SUFFIXES, ".xml"}:
        raise GeoleafError(
            f"{path} is not a data set. Give its folder, unzipped, or a label file. {_FORMATS}"
        )
    place = located(path.parent if named else path)
    files = without_masks(place.root, place.files)
    pictures = Pictures(place.root, files)
    settings = SettingsFinder(place.root, named)
    in_text = yolo.drawings(place.sources([".txt"]), files, settings)
    drawn = in_text if named else _other_drawings(place, files) | in_text
    if place.may_have_masks and not named and (not drawn or (outlines and _only_boxes(drawn, left_out))):
        entries = find_masks(place.root, place.files)
        if entries:
            return place.root, entries
    if not drawn:
        raise place.nothing_found(_FORMATS)
    if drawn.keys() == in_text.keys():
        labelled = {Path(each.picture) for drawings in drawn.values() for each in drawings}
        _refuse_unlabelled_splits(place.root, labelled, files)
        for blank in yolo.blanks(labelled, files):
            drawn[blank] = [Drawing(blank.as_posix(), None, [])]
    entries = match_pictures(place.root, drawn, pictures, progress)
    name_unlabelled(files, entries, progress)
    return place.root, _in_listed_splits(entries, settings if in_text else None)


def _other_drawings(place: Place, files: list[Path]) -> dict[Path, list[Drawing]]:
    pictures = Pictures(place.root, place.files)  # with the masks, which Labelbox's objects refer to
    found = {each: read_drawings(each, pictures, keep_blank=True) for each in place.sources(LABEL_SUFFIXES)}
    in_xml = voc.drawings(place.sources([".xml"]), files)
    return {source: drawings for source, drawings in found.items() if drawings} | in_xml


def _refuse_unlabelled_splits(root: Path, labelled: Collection[Path], files: list[Path]) -> None:
    """Stop if a split has no labels, unless it is the test split, which often comes without them."""

    def split_of(picture: Path) -> str | None:
        return split_named(picture.relative_to(root).parts[:-1])

    bare = {"train", "val"} - set(map(split_of, labelled))
    if lost := next((each for each in files if is_picture(each) and split_of(each) in bare), None):
        raise GeoleafError(
            f"{lost.parent} has no labels. Put them beside the pictures, or in the same place under labels/ "
            "as those have under images/."
        )


def _only_boxes(drawn: dict[Path, list[Drawing]], left_out: Collection[str]) -> bool:
    shapes = (shape for drawings in drawn.values() for each in drawings for shape in each.outlines)
    return all(shape.is_box or not shape.parts for shape in shapes if plain(shape.label) not in left_out)


def _in_listed_splits(entries: list[Entry], settings: SettingsFinder | None) -> list[Entry]:
    """Apply VOC's or YOLO's lists of splits. If a folder's name differs, the more held-out split wins."""
    in_voc = voc.Splits()

    def listed(entry: Entry) -> str | None:
        if entry.source.suffix.lower() == ".xml":
            return in_voc.of(entry.source)
        return settings.of(entry.source).split_of(entry.picture) if settings else None

    return [
        dataclasses.replace(entry, split=max(entry.split, listed(entry), key=HELD_OUT_ORDER.index))
        for entry in entries
    ]
