"""Which pictures show the same thing, and so must stay on one side of a split."""

import dataclasses
import re
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import TypeVar

from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.events import Listener, Notice
from geoleaf.core.objects import ObjectSample
from geoleaf.core.sample import Sample

AnySample = TypeVar("AnySample", Sample, ObjectSample)
_ROBOFLOW_COPY = re.compile(r"(.+)\.rf\.[0-9a-zA-Z]{16,}")
_CHIP = re.compile(r"(.+?)([_-](tile|chip|patch|aug)[_-]?\d+([_-]\d+)*|_x\d+_y\d+)", re.IGNORECASE)
HELD_OUT_ORDER = [None, "train", "val", "test"]


def group_names(names: Sequence[str], digests: Sequence[str], pattern: re.Pattern[str] | None) -> list[str]:
    """Name each picture's group, from its path. Groups that hold the same file are joined."""
    if pattern and (odd := [name for name in names if not pattern.search(name)]):
        raise GeoleafError(
            f"The group pattern {pattern.pattern} is not found in {listing(odd)}. "
            "Correct the pattern, or rename the pictures."
        )
    groups = [_matched(name, pattern) if pattern else _source_image(name) for name in names]
    joined: dict[str, str] = {}
    first: dict[str, str] = {}

    def final(group: str) -> str:
        while group in joined:
            group = joined[group]
        return group

    for group, digest in zip(groups, digests, strict=True):
        if (ours := final(group)) != (theirs := final(first.setdefault(digest, group))):
            joined[ours] = theirs
    return [final(group) for group in groups]


def without_leaks(samples: Sequence[AnySample], progress: Listener) -> tuple[AnySample, ...]:
    """Where a group lies in several splits, keep only its pictures in the one held out longest."""
    split_of: dict[str, str | None] = {}
    for sample in sorted(samples, key=lambda sample: HELD_OUT_ORDER.index(sample.split)):
        split_of[sample.group] = sample.split
    # A picture with no split is trained on, so it simply joins the training pictures of its group.
    samples = [
        dataclasses.replace(sample, split="train") if split_of[sample.group] == "train" else sample
        for sample in samples
    ]
    if leaks := [sample.name for sample in samples if sample.split != split_of[sample.group]]:
        progress(Notice(f"Left out, as held-out pictures show the same image or plot: {listing(leaks)}."))
    return tuple(sample for sample in samples if sample.split == split_of[sample.group])


def _matched(name: str, pattern: re.Pattern[str]) -> str:
    match = pattern.search(name)
    assert match is not None
    return "/".join(filter(None, match.groups())) or match[0]


def _source_image(name: str) -> str:
    path = PurePosixPath(name)
    if copy := _ROBOFLOW_COPY.fullmatch(path.stem):
        return copy[1]
    chip = _CHIP.fullmatch(path.stem)
    return str(path.parent / (chip[1] if chip else path.stem))
