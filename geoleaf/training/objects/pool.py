"""The pictures of an object model's training: recognised, then held in memory near the model's scale."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
import shapely

from geoleaf.core.card import ModelCard, ModelClass
from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.events import Listener
from geoleaf.core.objects import ObjectDataset, ObjectSample
from geoleaf.core.threads import in_threads
from geoleaf.training.pool import digest_of, read_trainable

_SPARE_DETAIL = 1.5
"""Pictures are held this much finer than the model's scale, for the chips that are drawn larger."""


@dataclass(frozen=True)
class SurveyedPicture:
    """A sample, the name of its data set, and a digest by which its copies can be recognised."""

    sample: ObjectSample
    source: str
    digest: bytes
    zoom: float = 1.0
    """The enlargement at which scoring would see it."""
    held: np.ndarray | None = None

    @property
    def labels(self) -> Collection[int]:
        return set(self.sample.objects.classes.tolist())

    @property
    def loaded_size_px(self) -> tuple[int, int]:
        width, height = (
            max(1, round(side * min(1, self.zoom * _SPARE_DETAIL))) for side in self.sample.size_px
        )
        return width, height

    def load(self) -> np.ndarray:
        if self.held is not None:
            return self.held
        return cv2.resize(self.sample.load(), self.loaded_size_px, interpolation=cv2.INTER_AREA)


def survey(datasets: Sequence[ObjectDataset], listener: Listener) -> list[SurveyedPicture]:
    """Recognise every picture that training may see."""

    def recognised(sample: ObjectSample, source: str) -> SurveyedPicture:
        return SurveyedPicture(sample, source, digest_of(sample.load()))

    return list(read_trainable(datasets, recognised, listener))


def at_scale(
    pictures: Sequence[SurveyedPicture], card: ModelCard, memory_bytes: float
) -> list[SurveyedPicture]:
    """Give the pictures their zoom, and hold them decoded up to `memory_bytes` in all."""
    zoomed = [replace(each, zoom=card.zoom_for(each.sample.gsd_m, each.sample.size_px)) for each in pictures]
    n_held = int(np.sum(np.cumsum([3 * np.prod(each.loaded_size_px) for each in zoomed]) <= memory_bytes))
    held = in_threads(lambda each: replace(each, held=each.load()), zoomed[:n_held], None)
    return [*held, *zoomed[n_held:]]


def refuse_empty_classes(
    training: Sequence[SurveyedPicture], classes: Sequence[ModelClass], names: str
) -> None:
    """Stop if a class has no training object: the network would count none of it anywhere."""
    shown = {label for each in training for label in each.labels}
    if empty := [each.name for number, each in enumerate(classes) if number and number not in shown]:
        raise GeoleafError(
            f"{names}: no training picture has an object of {listing(empty)}. "
            "Label some, or leave the class out with --classes."
        )


def fingerprint(pictures: Sequence[SurveyedPicture]) -> str:
    """Hash the pictures, their order, their scale and their labels."""
    total = hashlib.sha256()
    for each in pictures:
        total.update(each.digest + repr(each.sample.gsd_m).encode())
        for objects in filter(None, (each.sample.objects, each.sample.crowds)):
            total.update(objects.boxes.tobytes() + objects.classes.tobytes())
            if objects.outlines is not None:
                total.update(b"".join(shapely.to_wkb(objects.outlines)))
    return total.hexdigest()
