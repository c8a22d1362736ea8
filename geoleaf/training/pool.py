"""The samples of a training run: surveyed once, held in memory where they fit, and split by group."""

import hashlib
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, TypeVar

import numpy as np

from geoleaf.core.card import ModelClass
from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.events import Listener, tracked
from geoleaf.core.objects import ObjectDataset, ObjectSample
from geoleaf.core.sample import Dataset, Sample
from geoleaf.core.threads import in_threads

_ANCHORS_PER_LABEL = 256


class Splittable(Protocol):
    """What `split` needs to know of a sample of any task."""

    @property
    def sample(self) -> Sample | ObjectSample: ...

    @property
    def source(self) -> str: ...

    @property
    def digest(self) -> bytes: ...

    @property
    def labels(self) -> Collection[int]: ...


Member = TypeVar("Member", bound=Splittable)


@dataclass(frozen=True)
class Surveyed:
    """A sample, with how much it has of each label and where."""

    sample: Sample
    source: str
    """Its data set's name."""
    size_px: tuple[int, int]
    """Width and height."""
    pixels: dict[int, int]
    """Pixels of each value of `allowed` but 0."""
    anchors: dict[int, np.ndarray]
    """Some of those pixels, as rows of x and y."""
    digest: bytes
    """Of the picture alone, so that its copies can be recognised."""
    held: tuple[np.ndarray, np.ndarray] | None

    @property
    def labels(self) -> Collection[int]:
        return self.pixels.keys()

    def load(self) -> tuple[np.ndarray, np.ndarray]:
        return self.held or self.sample.load()


def read_trainable(
    datasets: Sequence[Dataset | ObjectDataset], read: Callable[[Any, str], Member], listener: Listener
) -> Iterator[Member]:
    """Call `read` with each sample and its data set's name. Samples marked `test` are never opened."""
    wanted = [(sample, each.name) for each in datasets for sample in each.samples if sample.split != "test"]
    return tracked(
        in_threads(lambda pair: read(*pair), wanted, None), "Reading labels", len(wanted), listener
    )


def digest_of(rgb: np.ndarray) -> bytes:
    return hashlib.sha256(np.ascontiguousarray(rgb).data).digest()


def survey(datasets: Sequence[Dataset], memory_bytes: float, listener: Listener) -> list[Surveyed]:
    """Read every sample that training may see.

    Samples stay decoded up to `memory_bytes` in all. The rest are read again for each chip.
    """
    samples = []
    for each in read_trainable(datasets, _survey_one, listener):
        if each.pixels:
            memory_bytes -= sum(array.nbytes for array in each.load())
            samples.append(each if memory_bytes >= 0 else replace(each, held=None))
    return samples


def _survey_one(sample: Sample, source: str) -> Surveyed:
    rgb, allowed = sample.load()
    counts = np.bincount(allowed.ravel())
    pixels = {int(label): int(counts[label]) for label in np.flatnonzero(counts) if label}
    rng = np.random.default_rng(0)
    anchors = {}
    for label in pixels:
        places = rng.choice(np.flatnonzero(allowed == label), _ANCHORS_PER_LABEL)
        anchors[label] = np.column_stack(np.unravel_index(places, allowed.shape)[::-1])
    return Surveyed(
        sample, source, (rgb.shape[1], rgb.shape[0]), pixels, anchors, digest_of(rgb), (rgb, allowed)
    )


def class_pixels(samples: Sequence[Surveyed], n_classes: int) -> np.ndarray:
    """Count the pixels that are labelled as exactly each class."""
    return np.array([sum(each.pixels.get(1 << k, 0) for each in samples) for k in range(n_classes)])


def split(samples: Sequence[Member], share: float, seed: int) -> tuple[list[Member], list[Member]]:
    """Split samples into training and validation. No group, and no copy of a picture, is on both sides.

    A data set that has its own validation samples keeps them. Each of the others gives up `share` of its
    groups, but never the last group that shows a label.
    """
    groups = _groups(samples)
    held = {index for index, group in enumerate(groups) if any(each.sample.split == "val" for each in group)}
    rng = np.random.default_rng(seed)
    for source in dict.fromkeys(each.source for each in samples):
        own = [index for index, group in enumerate(groups) if any(each.source == source for each in group)]
        if share and not held.intersection(own):
            held |= _spare(groups, [own[i] for i in rng.permutation(len(own))], share)
    sides: tuple[list[Member], list[Member]] = ([], [])
    for index, group in enumerate(groups):
        sides[index in held].extend(group)
    return sides


def _groups(samples: Sequence[Member]) -> list[list[Member]]:
    """Join the samples that share a group, or are the same picture."""
    from scipy.cluster.hierarchy import DisjointSet

    joined = DisjointSet(range(len(samples)))
    first: dict[object, int] = {}
    for index, each in enumerate(samples):
        for key in ((each.source, each.sample.group), each.digest):
            joined.merge(first.setdefault(key, index), index)
    return [[samples[index] for index in members] for members in sorted(map(sorted, joined.subsets()))]


def _spare(groups: list[list[Member]], candidates: list[int], share: float) -> set[int]:
    labels = {index: {label for each in groups[index] for label in each.labels} for index in candidates}
    left = dict.fromkeys(set().union(*labels.values()), 0)
    for index in candidates:
        for label in labels[index]:
            left[label] += 1
    wanted = max(1, round(share * len(candidates)))
    chosen = set[int]()
    for index in candidates:
        if len(chosen) < wanted and all(left[label] > 1 for label in labels[index]):
            chosen.add(index)
            for label in labels[index]:
                left[label] -= 1
    return chosen


def refuse_empty_classes(samples: Sequence[Surveyed], classes: Sequence[ModelClass], names: str) -> None:
    """Stop if a class has no training pixel: a new network would report 0 for it everywhere."""
    counts = class_pixels(samples, len(classes))
    if empty := [each.name for each, count in zip(classes, counts, strict=True) if not count]:
        raise GeoleafError(
            f"{names}: no training pixel is labelled {listing(empty)} and nothing else. Label some, map "
            "each label to one class (as in --classes background=healthy), or teach a model --from leaf."
        )


def fingerprint(samples: Sequence[Surveyed]) -> str:
    """Hash the pictures, their order, their scale and their labels."""
    total = hashlib.sha256()
    for each in samples:
        total.update(each.digest + repr((each.pixels, each.sample.gsd_m)).encode())
        total.update(b"".join(places.tobytes() for places in each.anchors.values()))
    return total.hexdigest()
