"""The first pass over a survey, which learns its field for a model that reads pixels against it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np

from geoleaf.core.errors import GeoleafError
from geoleaf.core.events import Notice, tracked
from geoleaf.core.field import FieldReading
from geoleaf.engine.resample import Resampled, at_model_scale
from geoleaf.field.classes import classifier_for
from geoleaf.field.doubts import BandEvidence, band_evidence, misfit
from geoleaf.field.learning import learn_field
from geoleaf.field.sampling import MOST_PIXELS, FieldSample, pooled, sample_image
from geoleaf.scenes.camera.picture import DecodedPicture
from geoleaf.scenes.camera.quality import judge_quality
from geoleaf.survey.field_doubts import band_concern, field_remarks
from geoleaf.survey.protocol import Bench

MOST_PICTURES = 24
"""Of a survey's frames or photos, spread evenly through it. Each is decoded once more."""
_STAGE = "Reading the field"

Item = TypeVar("Item")


class FirstPass(NamedTuple):
    """What a sample of a survey shows."""

    field: FieldReading
    bands: BandEvidence
    remarks: list[Notice]


def first_pass(
    bench: Bench, items: Sequence[Item], sample: Callable[[Item, int], FieldSample | None]
) -> FirstPass | None:
    """Learn the field that these images show. Return None if no model needs it, or no image can be read.

    `sample` is given an image and the most pixels to take from it.
    """
    if not any(card.reads_field for card in bench.choice.cards):
        return None
    samples = [
        sample(item, MOST_PIXELS // len(items)) for item in tracked(items, _STAGE, len(items), bench.progress)
    ]
    if not (found := [each for each in samples if each]):
        return None
    whole = pooled(found)
    field = learn_field(whole)
    remarks = field_remarks(field, misfit(whole, field, classifier_for(field)))
    return FirstPass(field, band_evidence(whole), remarks)


def with_field_of_pictures(
    bench: Bench, jobs: Sequence[Item], view: Callable[[Item], tuple[DecodedPicture, np.ndarray]]
) -> Bench:
    """Learn one field from some of a survey's pictures, so that a diseased plot is not its own standard.

    `view` decodes a picture, and gives the plots in its pixels.
    """
    card = next((card for card in bench.choice.cards if card.reads_field), bench.card)

    def sample(job: Item, most_pixels: int) -> FieldSample | None:
        try:
            scene, shapes = view(job)
            image = at_model_scale(scene, scene.pixel_size_m, card, str(scene.path))
        except GeoleafError:  # measuring meets the same fault, and reports it
            return None
        if scene.kind == "frame" and judge_quality(scene.pixels).is_false_colour:
            return None
        return sample_scaled(image, shapes, most_pixels)

    chosen = np.unique(np.linspace(0, len(jobs) - 1, min(len(jobs), MOST_PICTURES)).round().astype(int))
    if (found := first_pass(bench, [jobs[number] for number in chosen], sample)) is None:
        return bench
    for remark in filter(None, [band_concern(found.bands), *found.remarks]):
        bench.progress(remark)
    return replace(bench, field=found.field)


def sample_scaled(image: Resampled, native_shapes: np.ndarray, most_pixels: int) -> FieldSample:
    """Sample an image at the model's scale, round plots that are given in its own pixels."""
    return sample_image(image, image.gsd_m, image.from_native(native_shapes), most_pixels)
