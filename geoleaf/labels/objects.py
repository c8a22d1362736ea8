"""Reading labelled objects of any format, and refusing their faults by file name before any work starts."""

import functools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely

from geoleaf.core.card import DISEASED_ROLES, ModelClass
from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.events import Listener, Notice, ignore, tracked
from geoleaf.core.objects import ObjectDataset, Objects, ObjectSample
from geoleaf.labels import object_classes
from geoleaf.labels.checking import (
    Checked,
    Request,
    check_all,
    check_fit,
    check_pixels,
    name_of,
    requested,
    turns_of,
)
from geoleaf.labels.classes import NON_PLANT, ClassText, Meaning, describe, plain
from geoleaf.labels.datasets import meanings_of
from geoleaf.labels.drawings import DrawnEntry, faults_of
from geoleaf.labels.entries import Entry, Label
from geoleaf.labels.groups import group_names, without_leaks
from geoleaf.labels.object_classes import BACKGROUND
from geoleaf.labels.object_formats import find_object_entries
from geoleaf.labels.object_shapes import Shape, label_of, regions, shape_of, upright
from geoleaf.labels.pictures import check_picture, read_picture


@dataclass(frozen=True)
class _Marked:
    """A picture's objects, before they are turned upright and their classes are numbered."""

    checked: Checked
    shapes: list[tuple[ModelClass, Shape]]


def read_objects(
    path: str | Path,
    classes: ClassText | None = None,
    *,
    gsd: str | float | None = None,
    outlines: bool = False,
    allow_empty_classes: bool = False,
    progress: Listener = ignore,
) -> ObjectDataset:
    """Read and check a folder of labelled pictures, one label file, or a TOML or YAML file about them.

    With `outlines`, an object that has only a box is refused. Without, there are outlines only if every
    object has one. The rest is as in `read_dataset`.
    """
    request = requested(path, classes, gsd)
    root, entries = find_object_entries(request.place, outlines, request.left_out, progress)
    read = _from_drawings if isinstance(entries[0], DrawnEntry) else _from_masks
    marked = _without_repeats(read(root, entries, request, progress), progress)
    _refuse_no_objects(root, marked)
    boxed = [m.checked for m in marked if any(s.is_box and not s.is_crowd for _, s in m.shapes)]
    if outlines and boxed:
        raise GeoleafError(
            f"{listing(dict.fromkeys(each.entry.source for each in boxed), 3)}: objects in "
            f"{listing((each.name for each in boxed), 3)} have only a box, which does not give their shape. "
            "Outline them, or use --task detect."
        )
    found = object_classes.with_background({kind for each in marked for kind, _ in each.shapes}, root)
    checked = [each.checked for each in marked]
    description = request.description
    groups = group_names([c.name for c in checked], [c.picture.digest for c in checked], description.group)
    samples = [
        _sample(each, group, turn, found, not boxed, request.gsd_m)
        for each, group, turn in zip(marked, groups, turns_of(root, checked, progress), strict=True)
    ]
    name = description.name or name_of(root)
    dataset = ObjectDataset(name, found, without_leaks(samples, progress), description.credit)
    if not allow_empty_classes:
        _refuse_empty_classes(root, dataset)
    if crowded := [each.name for each in dataset.samples if each.crowds and each.crowds.classes.any()]:
        progress(Notice(f"Crowds and difficult objects are neither learnt nor scored: {listing(crowded)}."))
    return dataset


def _from_drawings(
    root: Path, entries: Sequence[Entry], request: Request, progress: Listener
) -> list[_Marked]:
    sources: dict[Label, Path] = {}
    for entry in entries:
        assert isinstance(entry, DrawnEntry)
        for outline in entry.versions[0].outlines:
            sources.setdefault(label_of(outline), entry.source)
    kinds = _drawn_classes(root, sources, request, progress)
    return check_all(root, entries, functools.partial(_drawn, kinds), progress)


def _drawn_classes(
    root: Path, sources: dict[Label, Path], request: Request, progress: Listener
) -> dict[Label, ModelClass]:
    """Give the class of each label that marks objects."""
    given = request.class_map(sources)
    own = object_classes.own_classes(sources, given)
    meanings = {label: object_classes.given_meaning(label, given) for label in sources}
    for label in [label for label, meaning in meanings.items() if meaning is None]:
        if label.name and plain(label.name) in own:
            meanings[label] = frozenset([own[plain(label.name)]])
        elif object_classes.is_no_object(label):
            meanings[label] = frozenset()
    if unclear := [label for label, meaning in meanings.items() if meaning is None or len(meaning) > 1]:
        keys = sorted({(label.keys or [""])[0] for label in unclear})
        how = "Say" if all(label.name for label in unclear) else "Add a list of names (data.yaml), or say"
        raise GeoleafError(
            f"{sources[unclear[0]]}: nothing gives the objects labelled {listing(keys)} one class. {how} "
            f'whether they are diseased, as in --classes "{keys[0]}=rust:infected". '
            "The role after the colon may also be healthy or dead, and =unlabelled leaves a label out."
        )
    _announce(root, own, progress)
    if unused := given.keys() - {plain(key) for label in sources for key in label.keys} - {"outside"}:
        progress(Notice(f"{name_of(root)} has no label {listing(sorted(unused))}."))
    return {label: each for label, m in meanings.items() for each in m or () if each != NON_PLANT}


def _announce(root: Path, own: dict[str, ModelClass], progress: Listener) -> None:
    if read_as := ", ".join(f"{each.name}:{each.role}" for each in own.values()):
        progress(Notice(f"{name_of(root)}: classes and their roles are {read_as}. --classes changes that."))


def _drawn(kinds: dict[Label, ModelClass], root: Path, entry: Entry) -> _Marked:
    assert isinstance(entry, DrawnEntry)
    drawing, *others = entry.versions
    if others:
        raise GeoleafError(
            f"{entry.source} labels {entry.picture.name} more than once, and its objects would be counted "
            "twice. Keep one version."
        )
    picture = check_picture(entry.picture)
    checked = check_fit(root, entry, picture, drawing.size or picture.size)
    with faults_of(entry.source, entry.picture.name):
        wanted = [each for each in drawing.outlines if label_of(each) in kinds]
        shapes = [(kinds[label_of(each)], shape_of(each, drawing, checked.label_size)) for each in wanted]
    return _Marked(checked, shapes)


def _from_masks(root: Path, entries: Sequence[Entry], request: Request, progress: Listener) -> list[_Marked]:
    """Take as objects the connected regions of each class of lesion in the masks."""
    checked = check_all(root, entries, check_pixels, progress)
    labels = {label for each in checked for label in each.pixels}
    given = request.class_map(labels)
    own = {key: c for key, c in object_classes.own_classes(labels, given).items() if c.role in DISEASED_ROLES}
    _announce(root, own, progress)
    meanings = meanings_of(root, checked, {key: frozenset([c]) for key, c in own.items()} | given, progress)
    lesions = {c for m in meanings.values() for c in m if len(m) == 1 and c.role in DISEASED_ROLES}
    if not lesions:
        present = listing(sorted({describe(meaning) for meaning in meanings.values()}))
        raise GeoleafError(
            f"{root}: the masks' classes are {present}, and objects are the regions of infected or dead. "
            "Say which label marks the lesions with --classes."
        )
    steps = tracked(checked, "Outlining regions", len(checked), progress)
    return [_Marked(each, _regions(each, meanings, lesions)) for each in steps]


def _regions(
    checked: Checked, meanings: dict[Label, Meaning], lesions: set[ModelClass]
) -> list[tuple[ModelClass, Shape]]:
    codes, labels = checked.entry.read(checked.picture.size)
    meant = [meanings.get(label, frozenset([NON_PLANT])) for label in labels]
    shapes = [
        (kind, Shape(geometry))
        for kind in sorted(lesions, key=lambda kind: kind.name)
        if any(is_kind := [meaning == {kind} for meaning in meant])
        for geometry in regions(np.array(is_kind)[codes])
    ]
    if any(is_open := [not meaning or (len(meaning) > 1 and bool(meaning & lesions)) for meaning in meant]):
        shapes += [(BACKGROUND, Shape(each, is_crowd=True)) for each in regions(np.array(is_open)[codes])]
    return shapes


def _without_repeats(marked: Sequence[_Marked], progress: Listener) -> list[_Marked]:
    unique = [_Marked(each.checked, list(dict.fromkeys(each.shapes))) for each in marked]
    pairs = zip(marked, unique, strict=True)
    if names := [old.checked.name for old, new in pairs if len(new.shapes) < len(old.shapes)]:
        progress(Notice(f"An object that is listed twice is taken once, in {listing(names)}."))
    return unique


def _refuse_no_objects(root: Path, marked: Sequence[_Marked]) -> None:
    crowds = [shape.is_crowd for each in marked for _, shape in each.shapes]
    if not crowds:
        raise GeoleafError(f"{root} has no labelled object. Label some, or give its labels a class.")
    if all(crowds):
        raise GeoleafError(
            f"{root}: every object is marked as a crowd or as difficult, and those are neither learnt nor "
            f"scored. Set iscrowd or difficult to 0 in {marked[0].checked.entry.source} and any others."
        )


def _sample(
    marked: _Marked,
    group: str,
    orientation: int,
    classes: Sequence[ModelClass],
    has_outlines: bool,
    gsd_m: float | None,
) -> ObjectSample:
    checked = marked.checked
    size = marked.checked.picture.size
    geometries = upright(np.array([shape.geometry for _, shape in marked.shapes], object), orientation, size)
    numbers = np.array([classes.index(kind) for kind, _ in marked.shapes], np.int64)
    boxes = shapely.bounds(geometries).reshape(-1, 4)
    every = Objects(boxes, numbers, np.ones(len(numbers)), geometries if has_outlines else None)
    is_crowd = np.array([shape.is_crowd for _, shape in marked.shapes], bool)
    load = functools.partial(read_picture, checked.entry.picture)
    crowds = every[is_crowd] if is_crowd.any() else None
    return ObjectSample(checked.name, group, load, size, every[~is_crowd], crowds, gsd_m, checked.entry.split)


def _refuse_empty_classes(root: Path, dataset: ObjectDataset) -> None:
    training = [each for each in dataset.samples if each.split in (None, "train")] or dataset.samples
    counts = Counter(int(number) for each in training for number in each.objects.classes)
    if empty := [each.name for number, each in enumerate(dataset.classes) if number and not counts[number]]:
        raise GeoleafError(
            f"{root}: no training picture has an object of the class {listing(empty)}. Label some, or leave "
            f'the class out with --classes "{empty[0]}=unlabelled".'
        )
