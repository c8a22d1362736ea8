"""Mapping a labeller's names, numbers and colours to geoleaf's classes."""

import dataclasses
import functools
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

import numpy as np

from geoleaf.core.card import BUILT_IN_CLASSES, ROLES, ModelClass
from geoleaf.core.class_roles import role_of
from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.sample import MAX_LABEL_CLASSES, Dataset
from geoleaf.labels.entries import OUTSIDE, Label

Meaning = frozenset[ModelClass]
"""The classes that a label's pixels may be: one, several, or none for unlabelled pixels."""
ClassText = str | Mapping[str, str] | Mapping[int, str]
"""What `--classes` takes, or the same as a mapping."""
ClassMap = dict[str, Meaning]
"""Meanings by label, in the form that `plain` gives."""

NON_PLANT, HEALTHY, INFECTED, DEAD = BUILT_IN_CLASSES
UNLABELLED: Meaning = frozenset()
CHOICES = (
    "The classes are non_plant, healthy, infected and dead. Write healthy/infected for a label that may be "
    "either, and unlabelled for one to leave out."
)
UNLABELLED_NAMES = {"unlabelled", "unlabeled", "ignore", "void"}
BACKGROUND_NAMES = {"background", "bg"}


def plain(key: object) -> str:
    """Drop the differences of case, spacing and underscores that people do not mean in a label."""
    return " ".join(str(key).replace("_", " ").casefold().split())


def parse_class_map(classes: ClassText, where: str) -> ClassMap:
    """Read `0=non_plant,1=healthy/infected,2=rust:infected,255=unlabelled`, or the same as a mapping."""
    pairs = _pairs(classes, where) if isinstance(classes, str) else list(classes.items())
    result: ClassMap = {}
    for key, text in pairs:
        meaning = parse_meaning(text, where)
        if result.setdefault(plain(key), meaning) != meaning:
            raise GeoleafError(f"{where} gives '{key}' two meanings. Keep one, or join them with a slash.")
    return result


def parse_meaning(text: str, where: str) -> Meaning:
    if plain(text) in UNLABELLED_NAMES:
        return UNLABELLED
    return frozenset(_parse_class(part.strip(), where) for part in re.split(r"[/|]| or ", text))


def describe(meaning: Meaning) -> str:
    return "/".join(each.name for each in in_order(meaning)) or "unlabelled"


def settle(labels: Collection[Label], given: ClassMap) -> dict[Label, Meaning]:
    """Give the meaning of each label that the user's map or its name settles. Numbers are never guessed."""
    meanings = {label: each for label in labels if (each := _meaning(label, given)) is not None}
    rest = [label for label in labels if label not in meanings]
    drawn = {each.role for meaning in meanings.values() for each in meaning}
    # Where nobody marked healthy tissue, it lies in the background along with the soil.
    background = frozenset([NON_PLANT] if "healthy" in drawn else [NON_PLANT, HEALTHY])
    named = {label: background for label in rest if plain(label.name) in BACKGROUND_NAMES}
    if OUTSIDE in rest:
        if "background" in given and not any(plain(label.name) == "background" for label in labels):
            named[OUTSIDE] = given["background"]
        else:
            is_sparse = "healthy" in drawn and ("non_plant" in drawn or bool(named))
            named[OUTSIDE] = UNLABELLED if is_sparse else background
    return meanings | named


def classes_of(
    meanings: Iterable[Meaning], where: object, most: int = MAX_LABEL_CLASSES
) -> tuple[ModelClass, ...]:
    """List every class that these meanings mention, in the order of the roles."""
    classes = in_order(frozenset().union(*meanings))
    names = [each.name for each in classes]
    if twice := sorted({name for name in names if names.count(name) > 1}):
        raise GeoleafError(f"{where}: the class {listing(twice)} has two roles. Give each class one role.")
    if len(classes) > most:
        raise GeoleafError(f"{where} has {len(classes)} classes. Merge some: the limit is {most}.")
    return classes


def bits(meaning: Meaning, classes: Sequence[ModelClass]) -> int:
    """Encode a meaning as a value of a sample's `allowed`.

    A class that `classes` lacks stands for all of those with its role, and for nothing if there are none.
    """
    roles = {each.role for each in meaning if each not in classes}
    return sum(1 << k for k, each in enumerate(classes) if each in meaning or each.role in roles)


def translation(source: Sequence[ModelClass], target: Sequence[ModelClass]) -> np.ndarray:
    """Make a table that turns `allowed` in the source classes into `allowed` in the target ones."""
    values = np.arange(1 << len(source))
    table = np.zeros(len(values), np.uint16)
    for k, each in enumerate(source):
        table[values >> k & 1 == 1] |= bits(frozenset([each]), target)
    return table


def in_classes(dataset: Dataset, classes: Sequence[ModelClass]) -> Dataset:
    """Express a data set in other classes, such as a model's or those of several sets together."""
    if tuple(classes) == dataset.classes:
        return dataset
    table = translation(dataset.classes, classes)
    samples = [
        dataclasses.replace(sample, load=functools.partial(_translated, sample.load, table))
        for sample in dataset.samples
    ]
    return dataclasses.replace(dataset, classes=tuple(classes), samples=tuple(samples))


def _translated(
    load: Callable[[], tuple[np.ndarray, np.ndarray]], table: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    rgb, allowed = load()
    return rgb, table[allowed]


def _pairs(text: str, where: str) -> list[tuple[str, str]]:
    pairs = []
    for item in filter(str.strip, re.split(r"[,;\n]", text)):
        key, _, value = item.rpartition("=")
        if not key.strip() or "=" in key:
            raise GeoleafError(
                f"{where}: '{item.strip()}' is not LABEL=CLASS. Write pairs with commas between them, such "
                "as 0=non_plant,1=healthy,2=infected. A colour is written #ff0000."
            )
        pairs.append((key, value))
    return pairs


def _parse_class(text: str, where: str) -> ModelClass:
    name, colon, role_text = text.rpartition(":")
    role = role_of(role_text)
    if role is None or (colon and not name.strip()):
        raise GeoleafError(
            f"{where}: '{text}' is not a class. {CHOICES} A class of your own is NAME:ROLE, such as "
            "miner:infected."
        )
    name = name.strip() or role
    if name in ROLES and name != role:
        raise GeoleafError(f"{where}: '{text}' gives a built-in class another role. Choose another name.")
    return ModelClass(name=name, role=role)


def _meaning(label: Label, given: ClassMap) -> Meaning | None:
    for key in (label.name, label.colour, label.number):
        if key is not None and plain(key) in given:
            return given[plain(key)]
    if label.name is None or plain(label.name) in BACKGROUND_NAMES:
        return None
    try:
        return parse_meaning(label.name, "")
    except GeoleafError:
        return None


def in_order(classes: Iterable[ModelClass]) -> tuple[ModelClass, ...]:
    return tuple(
        sorted(classes, key=lambda each: (ROLES.index(each.role), each.name not in ROLES, each.name))
    )
