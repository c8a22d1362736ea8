"""The lesson of the scribbles as they now stand, and the classes that it gives."""

import functools
import threading
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from geoleaf.core.card import NOT_MEASURED
from geoleaf.core.errors import GeoleafError, counted
from geoleaf.core.events import ignore
from geoleaf.core.field import FieldReading
from geoleaf.core.grid import Window
from geoleaf.core.scene import Kind
from geoleaf.engine.resample import Resampled
from geoleaf.files.atomic import staged_folder, written_files
from geoleaf.files.review_folder import ReviewFolder, stamp
from geoleaf.models.backends import open_segmenter
from geoleaf.models.store import CARD_FILE, Model, open_model
from geoleaf.models.taught.features import Described
from geoleaf.models.taught.lesson import Lesson
from geoleaf.review_app.base_model import REVIEWED
from geoleaf.review_app.surveys import ScoredSurvey
from geoleaf.review_app.tiles import Square, sampled_blocks
from geoleaf.survey.canvases import Canvas, with_field
from geoleaf.survey.scribbled import by_canvas, examples_on, visible_shapes
from geoleaf.training.teaching.checking import HeldOut, check_held_out
from geoleaf.training.teaching.examples import Example, describe_window
from geoleaf.training.teaching.fitting import fit_lesson
from geoleaf.training.teaching.folder import taught_card, write_taught
from geoleaf.training.teaching.scribbles import read_scribbles

_BLOCK_PX = 512
_HELD_FEATURE_BYTES = 130_000_000
"""A large screen's worth, at the model's own scale."""
_HELD_CLASS_BLOCKS = 64
_MOST_MODEL_PIXELS_ACROSS = 2.5
"""For each pixel of a tile. Farther out, an orthomosaic would take too long to class while one waits."""


class Learned(NamedTuple):
    """What the scribbles teach. There is no lesson until one of them marks a pixel."""

    version: tuple[object, ...]
    examples: list[Example]
    lesson: Lesson | None


class Teacher:
    """Teaches one model from the scribbles on some surveys. Features are kept, so a stroke costs little."""

    def __init__(self, base: Model, surveys: Sequence[ScoredSurvey], folder: ReviewFolder) -> None:
        self.base = base
        self.surveys = surveys
        self.segmenter = open_segmenter(base, "cpu")
        self._folder = folder
        self._kind: Kind = surveys[0].kind
        self._learning = threading.RLock()
        self._describing = threading.RLock()
        self._learned = Learned((), [], None)
        self._examples: dict[tuple[object, ...], Example | None] = {}
        block_bytes = _BLOCK_PX**2 * (13 + 2 * len(base.card.classes))
        self._features = functools.lru_cache(_HELD_FEATURE_BYTES // block_bytes)(self._describe_block)
        self._classes = functools.lru_cache(_HELD_CLASS_BLOCKS)(self._class_block)
        self._field = functools.cache(self._find_field)
        self._scale = functools.cache(self._find_scale)
        self._held_out = functools.lru_cache(1)(self._check)

    def learned(self) -> Learned:
        """Return the lesson, fitted again if a file of scribbles has changed."""
        with self._learning:
            version = stamp(*(self._folder.scribbles(each.name) for each in self.surveys))
            if version != self._learned.version:
                examples = self._read_examples()
                lesson = fit_lesson(examples, len(self.base.card.classes)) if examples else None
                self._learned = Learned(version, examples, lesson)
            return self._learned

    def held_out(self) -> HeldOut | None:
        return self._held_out(self.learned().version)

    def canvas(self, survey: ScoredSurvey, image: str) -> Canvas:
        """Return an image, with the field that its pixels are classed against."""
        with self._describing:
            return replace(survey.canvas(image), field=self._field(survey))

    def scaled(self, survey: ScoredSurvey, image: str) -> Resampled:
        """Return an image at the size at which it is scored."""
        with self._describing:
            return Resampled(survey.canvas(image).open(), *self._scale(survey, image))

    def widest_step(self, survey: ScoredSurvey, image: str) -> float:
        """Give the largest step of a tile that `classes` should be asked for."""
        is_picture = survey.kind != "orthomosaic"
        return (
            np.inf if is_picture else max(1, _MOST_MODEL_PIXELS_ACROSS * self.scaled(survey, image).step[0])
        )

    def classes(self, survey: ScoredSurvey, image: str, square: Square) -> np.ndarray:
        """Give a tile's classes, as scoring with the present lesson would."""
        version = self.learned().version
        scaled = self.scaled(survey, image)
        rows, columns = square.centres(scaled.native.window, scaled.step, scaled.window)
        return sampled_blocks(
            rows, columns, _BLOCK_PX, functools.partial(self._block, version, survey, image)
        )

    def forget_pixels(self) -> None:
        """Give back the memory of the places that were looked at."""
        self._features.cache_clear()
        self._classes.cache_clear()

    def save(self) -> Model:
        """Write the model that the scribbles give, or remove it if there are none. Return the one to use."""
        _, examples, lesson = self.learned()
        folder = self._folder.model(self._kind)
        if lesson is None:
            self._remove_saved()
            return self.base
        if not self._is_saved(lesson):
            name = self.base.card.name + REVIEWED
            card = taught_card(self.base.card, name, counted(len(examples), "scribble"), self.held_out())
            with staged_folder(folder, CARD_FILE, overwrite=True) as staged:
                write_taught(staged, card, lesson, self.base)
        return open_model(folder)

    def _remove_saved(self) -> None:
        folder = self._folder.model(self._kind)
        if self.base.path.is_relative_to(folder):
            raise GeoleafError(
                f"To go back to '{self.base.card.name}', start `geoleaf review` with --model and that model."
            )
        for name in sorted(written_files(folder, CARD_FILE), key=lambda name: name != CARD_FILE):
            (folder / name).unlink(missing_ok=True)

    def _is_saved(self, lesson: Lesson) -> bool:
        try:
            saved = open_model(self._folder.model(self._kind)).lesson
        except GeoleafError:
            return False
        return saved is not None and saved.digest == replace(lesson, base_sha256=self.base.sha256).digest

    def _check(self, version: object) -> HeldOut | None:
        return check_held_out(self._learned.examples, len(self.base.card.classes))

    def _read_examples(self) -> list[Example]:
        """Gather every scribble's example. Only those of new or newly covered scribbles are computed."""
        current: dict[tuple[object, ...], Example | None] = {}
        for survey in self.surveys:
            file = self._folder.scribbles(survey.name)
            scribbles = read_scribbles(file, self.base.card, None, ignore) if file.exists() else []
            named = {each.drawing.image for each in scribbles}
            canvases = [survey.canvas(name) for name in survey.entries if name in named or "" in named]
            drawn = by_canvas(scribbles, canvases)
            for image in (each.name for each in canvases if each.name in drawn):
                canvas = self.canvas(survey, image)
                allowed = [each.allowed for each in drawn[image]]
                marks = zip(visible_shapes(canvas, drawn[image]), allowed, strict=True)
                keyed = {(survey.name, image, shape.wkb, bits): (shape, bits) for shape, bits in marks}
                if new := {key: mark for key, mark in keyed.items() if key not in self._examples}:
                    found = examples_on(canvas, self.scaled(survey, image), [*new.values()], self.segmenter)
                    self._examples |= dict(zip(new, found, strict=True))
                current |= {key: self._examples[key] for key in keyed}
        self._examples = current
        return list(filter(None, current.values()))

    def _find_scale(self, survey: ScoredSurvey, image: str) -> tuple[tuple[float, float], float | None]:
        canvas = self.canvas(survey, image)
        scored = canvas.as_scored(canvas.open(), self.segmenter)
        return scored.step, scored.gsd_m

    def _find_field(self, survey: ScoredSurvey) -> FieldReading | None:
        if survey.run.record.field or not self.base.card.reads_field:
            return survey.run.record.field
        return with_field(list(map(survey.canvas, survey.paths)), self.base.card, ignore)[0].field

    def _block(self, version: object, survey: ScoredSurvey, image: str, x: int, y: int) -> np.ndarray:
        with self._describing:  # the tiles that share a block wait for the first of them
            return self._classes(version, survey, image, x, y)

    def _class_block(self, version: object, survey: ScoredSurvey, image: str, x: int, y: int) -> np.ndarray:
        features, valid = self._features(survey, image, x, y)
        lesson = self._learned.lesson
        classes = lesson.classes(features) if lesson else features.base
        return np.where(valid, classes, np.uint8(NOT_MEASURED))

    def _describe_block(
        self, survey: ScoredSurvey, image: str, x: int, y: int
    ) -> tuple[Described, np.ndarray]:
        scaled = self.scaled(survey, image)
        window = Window(*(_BLOCK_PX * side for side in (x, y, x + 1, y + 1))).clipped(scaled.window)
        return describe_window(scaled, window, self.canvas(survey, image).reader(self.segmenter))
