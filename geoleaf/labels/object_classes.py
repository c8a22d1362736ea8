"""The classes of labelled objects. Unlike pixels' classes, these keep the labeller's names."""

import dataclasses
import re
from collections.abc import Collection, Iterable, Sequence

import numpy as np

from geoleaf.core.card import NOT_MEASURED, ROLES, ModelCard, ModelClass, Role
from geoleaf.core.class_roles import role_of
from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.objects import ObjectDataset, Objects
from geoleaf.labels.classes import (
    BACKGROUND_NAMES,
    UNLABELLED_NAMES,
    ClassMap,
    Meaning,
    classes_of,
    plain,
)
from geoleaf.labels.entries import Label

BACKGROUND = ModelClass(name="background", role="non_plant")
_NO_OBJECT = {*BACKGROUND_NAMES, *UNLABELLED_NAMES, "non plant", "transparent"}
_MAY_BE_SOUND = re.compile(r"\b(no|non|not|normal|negative|none|other|unknown)\b|^un(infected|diseased)")
_SOUND_OR_NOT = re.compile(r"\b(free|clean|asymptomatic|symptomless)\b|^\w+ lea(f|ves)$")


def given_meaning(label: Label, given: ClassMap) -> Meaning | None:
    keys = (plain(key) for key in (label.name, label.colour, label.number) if key is not None)
    return next((given[key] for key in keys if key in given), None)


def own_classes(labels: Iterable[Label], given: ClassMap) -> dict[str, ModelClass]:
    """Make a class, keyed by its plain name, for each name with a clear role that the map leaves open."""
    names = sorted({each.name for each in labels if each.name and given_meaning(each, given) is None})
    found: dict[str, ModelClass] = {}
    for name in names:
        if (key := plain(name)) not in _NO_OBJECT and (role := _object_role(name)):
            found.setdefault(key, ModelClass(name=key if key in ROLES else name, role=role))
    return found


def _object_role(name: str) -> Role | None:
    """Give an object's role. People box what ails a plant, so a name such as `Tungro` is a disease.

    But `Apple leaf` and `disease free` may be sound, and `water-soaked` and `soil-borne mosaic` are plant.
    """
    role = role_of(name)
    words = plain(name).replace("-", " ")
    if role is None:
        return None if _MAY_BE_SOUND.search(words) or _SOUND_OR_NOT.search(words) else "infected"
    if role == "non_plant":
        return role if role_of(words.rstrip("0123456789 ").rpartition(" ")[2]) == role else None
    return None if role == "infected" and "free" in words.split() else role


def is_no_object(label: Label) -> bool:
    return label.name is not None and plain(label.name) in _NO_OBJECT


def with_background(classes: Iterable[ModelClass], where: object) -> tuple[ModelClass, ...]:
    """Put the background first, and then these classes in the order of the roles."""
    ordered = classes_of([frozenset(classes) - {BACKGROUND}], where, NOT_MEASURED - 2)
    if any(each.name == BACKGROUND.name for each in ordered):
        raise GeoleafError(f"{where}: a class of objects cannot be called background. Choose another name.")
    return BACKGROUND, *ordered


def joined_classes(datasets: Sequence[ObjectDataset]) -> tuple[ModelClass, ...]:
    """Join the classes of several data sets. `Leaf_Spot` and `leaf spot` are one class."""
    first: dict[tuple[str, str], ModelClass] = {}
    for each in (each for dataset in datasets for each in dataset.classes[1:]):
        first.setdefault((plain(each.name), each.role), each)
    return with_background(first.values(), listing(dataset.name for dataset in datasets))


def objects_in_classes(dataset: ObjectDataset, classes: Sequence[ModelClass]) -> ObjectDataset:
    """Express a data set in other classes, such as a model's or those of several sets together."""
    if tuple(classes) == dataset.classes:
        return dataset
    numbers = [number_among(each, classes) for each in dataset.classes[1:]]
    if lacking := [each.name for each, k in zip(dataset.classes[1:], numbers, strict=True) if k is None]:
        raise GeoleafError(
            f"{dataset.name} has the classes {listing(lacking)}, which are not among "
            f"{listing(each.name for each in classes[1:])}. Say which each is with --classes."
        )
    table = np.array([0, *numbers])
    samples = [
        dataclasses.replace(
            each,
            objects=renumbered(each.objects, table),
            crowds=None if each.crowds is None else renumbered(each.crowds, table),
        )
        for each in dataset.samples
    ]
    return dataclasses.replace(dataset, classes=tuple(classes), samples=tuple(samples))


def number_among(wanted: ModelClass, classes: Collection[ModelClass]) -> int | None:
    """Find the position of the class with this name or, failing that, of one for its whole role."""
    names = [plain(each.name) for each in classes]
    return next(
        (names.index(key, 1) for key in map(plain, (wanted.name, wanted.role)) if key in names[1:]), None
    )


def renumbered(objects: Objects, table: np.ndarray) -> Objects:
    return dataclasses.replace(objects, classes=table[objects.classes])


class SharedClasses:
    """The classes in which a model can be compared with labels.

    They are matched by name. Where one side has a single class for a whole role, that role is one class.
    """

    def __init__(self, card: ModelCard, label_classes: Sequence[ModelClass], name: str) -> None:
        ours = (
            [c for c in card.classes if c.role == "infected"] if card.task == "semantic" else card.classes[1:]
        )
        by_name = {plain(each.name): each for each in ours}
        theirs = [by_name.get(plain(each.name), each) for each in label_classes[1:]]
        shared = {each: each for each in (*ours, *theirs)}
        self.merged: dict[str, list[str]] = {}
        """The names that were taken as one, by role."""
        for role in ROLES:
            one, other = sorted(({c for c in side if c.role == role} for side in (ours, theirs)), key=len)
            if len(one) == 1 and (not one <= other or (len(other) > 1 and plain(role) in _names(one))):
                shared |= dict.fromkeys(one | other, ModelClass(name=role, role=role))
                self.merged[role] = sorted(each.name for each in one | other)
        findable = {shared[each] for each in ours}
        self.lacking = [each.name for each in theirs if shared[each] not in findable]
        if len(self.lacking) == len(theirs):
            raise GeoleafError(
                f"{name} finds {listing(each.name for each in ours) or 'no lesions'}, and the labels are "
                f"{listing(self.lacking)}. Say which is which, as in --classes "
                f'"{theirs[0].name}=NAME:infected", or choose another model.'
            )
        self.classes = with_background(shared.values(), name)
        numbers = {each: self.classes.index(kept) for each, kept in shared.items()}
        self.from_model = np.array([numbers[each] if each in ours else 0 for each in card.classes])
        self.from_labels = np.array([0, *(numbers[each] for each in theirs)])


def _names(classes: set[ModelClass]) -> set[str]:
    return {plain(each.name) for each in classes}
