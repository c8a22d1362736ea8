"""The first pass over a survey, which learns its field for a model that reads pixels against it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from geoleaf.core.errors import GeoleafError
from geoleaf.core.events import tracked
from geoleaf.engine.resample import Resampled, at_model_scale
from geoleaf.field.learning import learn_field
from geoleaf.field.sampling import MOST_PIXELS, FieldSample, pooled, sample_image
from geoleaf.scenes.camera.picture import DecodedPicture
from geoleaf.scenes.camera.quality import judge_quality
from geoleaf.survey.protocol import Bench

MOST_PICTURES = 24
"""Of a survey's frames or photos, spread evenly through it. Each is decoded once more."""
_STAGE = "Reading the field"

Item = TypeVar("Item")


def with_field(
    bench: Bench, items: Sequence[Item], sample: Callable[[Item, int], FieldSample | None]
) -> Bench:
    """Return the bench with the field that these images show, if a model needs it.

    `sample` is given an image and the most pixels to take from it.
    """
    if not any(card.reads_field for card in bench.choice.cards):
        return bench
    samples = [
        sample(item, MOST_PIXELS // len(items)) for item in tracked(items, _STAGE, len(items), bench.progress)
    ]
    found = [each for each in samples if each is not None]
    return replace(bench, field=learn_field(pooled(found))) if found else bench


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
    return with_field(bench, [jobs[number] for number in chosen], sample)


def sample_scaled(image: Resampled, native_shapes: np.ndarray, most_pixels: int) -> FieldSample:
    """Sample an image at the model's scale, round plots that are given in its own pixels."""
    return sample_image(image, image.gsd_m, image.from_native(native_shapes), most_pixels)
