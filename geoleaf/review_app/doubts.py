"""The places where the model is least sure, across all the surveys that it scores."""

import contextlib
import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import shapely

from geoleaf.core.errors import GeoleafError
from geoleaf.core.grid import Window
from geoleaf.engine.resample import Resampled
from geoleaf.models.crf.segmenter import tile_probabilities
from geoleaf.models.taught.features import Features
from geoleaf.models.taught.lesson import Lesson
from geoleaf.review_app.surveys import ScoredSurvey
from geoleaf.review_app.teacher import Teacher
from geoleaf.training.teaching.examples import describe_window, read_with_halo

_PLACES = 48
"""Looked at in all, shared among the surveys."""
_LEAST_PLACES_A_SURVEY = 6
_PLACES_A_PICTURE = 3
_SIDE_PX = 96
_PIXEL_STEP = 11
_OFFERED = 12


class Place(NamedTuple):
    """A square of an image, in its own pixels, with the features of some of its valid pixels."""

    survey: ScoredSurvey
    image: str
    bounds: tuple[float, ...]
    pixels: Features
    base_doubt: float

    def doubt(self, lesson: Lesson | None) -> float:
        """Give the mean chance that a pixel's class is wrong, by the lesson's network or else by the base.

        So a place counts as unsure where the network would correct it and no scribble vouches for that.
        """
        if lesson is None:
            return self.base_doubt
        logits = lesson.logits(self.pixels)
        odds = np.exp(logits - logits.max(axis=0))
        chosen = np.take_along_axis(odds, lesson.classes(self.pixels)[None].astype(np.intp), 0)
        return float(1 - (chosen / odds.sum(axis=0)).mean())


class Doubts:
    """A seeded sample of places, which is read once and ranked again as the lesson changes."""

    def __init__(self, teacher: Teacher) -> None:
        self._teacher = teacher

    def least_sure(self) -> list[Place]:
        lesson = self._teacher.learned().lesson
        return sorted(self._places, key=lambda place: -place.doubt(lesson))[:_OFFERED]

    @functools.cached_property
    def _places(self) -> list[Place]:
        count = max(_LEAST_PLACES_A_SURVEY, _PLACES // len(self._teacher.surveys))
        places: list[Place] = []
        for survey in self._teacher.surveys:
            rng = np.random.default_rng(0)
            images = rng.permutation(list(survey.paths))[: count // _PLACES_A_PICTURE].tolist()
            for image in images:
                with contextlib.suppress(GeoleafError):  # one that could not be scored has nothing to teach
                    places += self._places_in(survey, image, count // len(images), rng)
        return places

    def _places_in(
        self, survey: ScoredSurvey, image: str, count: int, rng: np.random.Generator
    ) -> Iterator[Place]:
        canvas = self._teacher.canvas(survey, image)
        scaled = self._teacher.scaled(survey, image)
        base = canvas.reader(self._teacher.segmenter)
        for window in _windows(scaled, canvas.plot_shapes(), count, rng):
            features, valid = describe_window(scaled, window, base)
            if valid.mean() > 0.5:
                rgb, part, _ = read_with_halo(scaled, window, base.card)
                doubt = 1 - tile_probabilities(base, rgb)[:, *part].max(axis=0)[valid].mean()
                bounds = tuple(np.multiply(window, scaled.step * 2).tolist())
                pixels = features.at(*np.argwhere(valid)[::_PIXEL_STEP].T)
                yield Place(survey, image, bounds, pixels, float(doubt))


def _windows(image: Resampled, plots: np.ndarray, count: int, rng: np.random.Generator) -> list[Window]:
    """Choose squares of a lattice: those at the middles of plots, or else any."""
    centres = shapely.get_coordinates(shapely.centroid(image.from_native(plots)))
    centres = centres[((centres >= 0) & (centres < image.window[2:])).all(axis=1)]
    if not len(centres):
        centres = rng.uniform(0, image.window[2:], (count, 2))
    corners = rng.permutation(np.unique(centres // _SIDE_PX, axis=0).astype(int) * _SIDE_PX)[:count]
    return [Window(x, y, x + _SIDE_PX, y + _SIDE_PX).clipped(image.window) for x, y in corners.tolist()]
