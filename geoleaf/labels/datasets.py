"""Reading a data set of any format, and refusing its faults by file name before any work starts."""

import functools
import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from geoleaf.core.card import ROLES, ModelClass
from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.events import Listener, Notice, ignore
from geoleaf.core.sample import Dataset, Sample
from geoleaf.labels import classes as class_maps
from geoleaf.labels.checking import MOST_SHOWN, Checked, check_all, check_pixels, name_of, requested, turns_of
from geoleaf.labels.classes import ClassMap, ClassText, Meaning
from geoleaf.labels.description import DESCRIPTION_FILE
from geoleaf.labels.entries import Entry, Label, Size
from geoleaf.labels.formats import find_entries
from geoleaf.labels.groups import group_names, without_leaks
from geoleaf.labels.pictures import read_picture, turned_upright


def read_dataset(
    path: str | Path,
    classes: ClassText | None = None,
    *,
    gsd: str | float | None = None,
    allow_empty_classes: bool = False,
    progress: Listener = ignore,
) -> Dataset:
    """Read and check a folder of labelled pictures, one label file, or a TOML file that describes either.

    `classes` and `gsd` win over the folder's `dataset.toml`. The data set's classes are those that its
    labels mention, in the order of the roles. A class that the map names and no training pixel has is
    refused, unless `allow_empty_classes`.
    """
    request = requested(path, classes, gsd)
    description = request.description
    gsd_m = request.gsd_m
    root, entries = find_entries(request.place, request.left_out, progress)
    checked = check_all(root, entries, check_pixels, progress)
    turns = turns_of(root, checked, progress)
    given = request.class_map({label for each in checked for label in each.pixels})
    meanings = meanings_of(root, checked, given, progress)
    found = class_maps.classes_of(meanings.values(), root)
    if not found:
        raise GeoleafError(f"{root} has no labelled pixel. Label some, or give its labels a class.")
    if not allow_empty_classes:
        _refuse_empty_classes(root, checked, meanings, given)
    values = {label: class_maps.bits(meaning, found) for label, meaning in meanings.items()}
    groups = group_names([c.name for c in checked], [c.picture.digest for c in checked], description.group)
    samples = [
        Sample(each.name, group, functools.partial(_load, each.entry, turn, values), gsd_m, each.entry.split)
        for each, group, turn in zip(checked, groups, turns, strict=True)
    ]
    return Dataset(
        description.name or name_of(root), found, without_leaks(samples, progress), description.credit
    )


def _load(entry: Entry, orientation: int, values: dict[Label, int]) -> tuple[np.ndarray, np.ndarray]:
    rgb = read_picture(entry.picture)
    codes, labels = entry.read(Size(rgb.shape[1], rgb.shape[0]))
    table = np.array([values.get(label, 0) for label in labels], np.uint16)
    return rgb, table[turned_upright(codes, orientation)]


def meanings_of(
    root: Path, checked: Sequence[Checked], given: ClassMap, progress: Listener
) -> dict[Label, Meaning]:
    holders: dict[Label, list[Checked]] = defaultdict(list)
    for each in checked:
        for label in each.pixels:
            holders[label].append(each)
    meanings = class_maps.settle(holders.keys(), given)
    if unknown := [label for label in holders if label not in meanings]:
        raise GeoleafError(_unknown_labels(root, unknown, holders, bool(given)))
    _refuse_shuffled_palettes(holders, meanings)
    keys = {label: {class_maps.plain(key) for key in label.keys} for label in meanings}
    if implied := {
        f"{x.keys[0]}={class_maps.describe(m)}" for x, m in meanings.items() if not keys[x] & given.keys()
    }:
        progress(Notice(f"{name_of(root)}: read as {', '.join(sorted(implied))}. --classes changes that."))
    if unused := given.keys() - set().union(*keys.values()) - {"background"}:
        progress(Notice(f"{name_of(root)} has no label {listing(sorted(unused))}."))
    return meanings


def _unknown_labels(
    root: Path, unknown: list[Label], holders: dict[Label, list[Checked]], has_map: bool
) -> str:
    total = sum(each.pixels[label] for label, group in holders.items() for each in group)
    share = {label: sum(each.pixels[label] for each in holders[label]) / total for label in unknown}
    commonest = sorted(unknown, key=lambda label: -share[label])[:MOST_SHOWN]
    shown = sorted(commonest, key=lambda label: (label.number or 0, label.keys))
    lines = [
        f"{root}: nothing says which class {'this label is' if len(unknown) == 1 else 'these labels are'}."
    ]
    for label in shown:
        files = dict.fromkeys(os.path.relpath(each.entry.source, root) for each in holders[label])
        also = f" ({', '.join(label.keys[1:])})" if label.keys[1:] else ""
        lines.append(f"  {label.keys[0]}{also}: {100 * share[label]:.2g}% of pixels, in {listing(files, 3)}")
    if len(unknown) > len(shown):
        lines.append(f"  and {len(unknown) - len(shown):,} more. Were the masks resized, or saved as JPEG?")
    keys = list(dict.fromkeys(label.keys[0] for label in shown))
    if not has_map and len(keys) > 2 and keys == ["0", "1", "2", "3"][: len(keys)]:
        example = ",".join(f"{key}={role}" for key, role in zip(keys, ROLES, strict=False))
        meant = ", ".join(["0 is background", "1 healthy leaf", "2 lesion", "3 dead leaf"][: len(keys)])
        lines += [f"If {meant}, add:", f"  --classes {example}"]
    else:
        example = ",".join(f"{key}=CLASS" for key in keys)
        lines += ["Correct the labels, or give each its class:", f'  --classes "{example}"']
    return "\n".join([*lines, f"{class_maps.CHOICES} A {DESCRIPTION_FILE} in the folder can say the same."])


def _refuse_shuffled_palettes(holders: dict[Label, list[Checked]], meanings: dict[Label, Meaning]) -> None:
    """Stop if masks' palettes disagree. Editors renumber them, and then only colours can be trusted."""
    first: dict[str, Label] = {}
    for label in [label for label in holders if label.colour and label.number is not None]:
        other = first.setdefault(str(label.colour), label)
        if meanings[other] != meanings[label]:
            raise GeoleafError(
                f"The colour {label.colour} is number {other.number} in {holders[other][0].entry.source} and "
                f"{label.number} in {holders[label][0].entry.source}, so the numbers cannot be trusted. "
                f'Give the classes by colour, as in --classes "{label.colour}=CLASS".'
            )


def _refuse_empty_classes(
    root: Path, checked: Sequence[Checked], meanings: dict[Label, Meaning], given: ClassMap
) -> None:
    training = [each for each in checked if each.entry.split in (None, "train")] or checked
    present: set[ModelClass] = set().union(*(meanings[label] for each in training for label in each.pixels))
    named = given | {label.keys[0]: meaning for label, meaning in meanings.items()}
    for key, meaning in named.items():
        if empty := meaning - present:
            raise GeoleafError(
                f"{root}: the class '{class_maps.describe(empty)}' is empty, as the label '{key}' is on "
                f"no pixel of the training pictures ({listing((each.name for each in training), 3)}). "
                "Label some, or leave the class out."
            )
