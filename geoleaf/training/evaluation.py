"""Judging a model on labelled pictures, by the path that `score` takes. Nothing here needs torch."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from geoleaf.core.card import BUILT_IN_CLASSES, ModelCard, ModelClass
from geoleaf.core.errors import listing
from geoleaf.core.sample import Sample
from geoleaf.engine.closer_look import classify_picture
from geoleaf.labels.classes import bits, classes_of, translation
from geoleaf.models.backends import open_segmenter
from geoleaf.models.crf.segmenter import refined
from geoleaf.models.crf.settings import CrfSettings
from geoleaf.models.store import Model
from geoleaf.training.judging import BaseJudge, EvaluationRecord, JudgedModel
from geoleaf.training.metrics import Scores, Tally
from geoleaf.traits.agreement import Agreement, agreement


class PictureResult(BaseModel):
    name: str
    wrong_share: float
    """Of its labelled pixels."""
    labelled_severity_pct: float | None
    predicted_severity_pct: float | None

    @property
    def severity_error(self) -> float | None:
        if self.labelled_severity_pct is None or self.predicted_severity_pct is None:
            return None
        return self.predicted_severity_pct - self.labelled_severity_pct


class ModelResult(JudgedModel):
    megapixels_per_s: float
    """On one core, counting pixels at the scale that the model saw."""
    scores: Scores
    severity: Agreement
    """Predicted against labelled `severity_pct`, picture by picture."""
    pictures: list[PictureResult]


class Evaluation(EvaluationRecord[ModelResult]):
    """The contents of `metrics.json`, where pixels were judged."""

    judged: str = "pixels"


class Prediction(NamedTuple):
    """Labels and predicted classes, pixel for pixel, both in terms of a judge's classes."""

    allowed: np.ndarray
    classes: np.ndarray
    seconds: float
    model_px: int


@dataclass(frozen=True)
class Judged:
    name: str
    tally: Tally
    seconds: float
    model_px: int


class Judge(BaseJudge[ModelResult]):
    """One model, and the classes in which it can be compared with a data set's labels."""

    def __init__(
        self, model: Model, name: str, label_classes: Sequence[ModelClass], refine: CrfSettings | None = None
    ) -> None:
        super().__init__(model, name, refine)
        self.classes = shared_classes(model.card, label_classes)
        self._segmenter = refined(open_segmenter(model, "cpu"), refine)
        self._from_labels = translation(label_classes, self.classes)
        numbers = [bits(frozenset([each]), self.classes).bit_length() - 1 for each in model.card.classes]
        self._from_model = np.array(numbers, np.uint8)

    def predict(self, sample: Sample, rgb: np.ndarray, allowed: np.ndarray) -> Prediction:
        """The labels are never resampled: each of their pixels takes the class at its centre."""
        start = time.perf_counter()
        image, classes = classify_picture(rgb, sample.gsd_m, self._segmenter, sample.name)
        seconds = time.perf_counter() - start
        rows, columns = (
            np.minimum(((np.arange(size) + 0.5) / step).astype(int), seen - 1)
            for size, step, seen in zip(allowed.shape, image.step[::-1], classes.shape, strict=True)
        )
        at_labels = self._from_model[classes][rows][:, columns]
        return Prediction(self._from_labels[allowed], at_labels, seconds, classes.size)

    def judge(self, sample: Sample, rgb: np.ndarray, allowed: np.ndarray) -> Judged:
        prediction = self.predict(sample, rgb, allowed)
        tally = Tally(self.classes)
        tally.add(prediction.allowed, prediction.classes)
        return Judged(sample.name, tally, prediction.seconds, prediction.model_px)

    def judge_loaded(self, sample: Sample, loaded: tuple[np.ndarray, np.ndarray]) -> Judged:
        return self.judge(sample, *loaded)

    def summarise(self, judged: Sequence[Judged]) -> ModelResult:
        total = Tally(self.classes)
        for each in judged:
            total.merge(each.tally)
        pictures = [_picture_result(each) for each in judged if each.tally.labelled_px]
        seconds = [each.seconds for each in judged]
        return ModelResult(
            **self._facts(self.model.onnx_path, seconds),
            megapixels_per_s=sum(each.model_px for each in judged) / 1e6 / sum(seconds),
            scores=total.scores(),
            severity=agreement(
                np.array([each.predicted_severity_pct for each in pictures], float),
                np.array([each.labelled_severity_pct for each in pictures], float),
            ),
            pictures=pictures,
        )

    def cautions(self, result: ModelResult) -> list[str]:
        messages = []
        foreign = [each.name for each in self.classes if each.role not in self.model.card.roles]
        if lacking := [name for name in foreign if result.scores.per_class[name].labelled_px]:
            messages.append(
                f"{self.name} has no class for {listing(lacking)}, so all those pixels count as wrong."
            )
        rated = [each for each in result.pictures if each.labelled_severity_pct is not None]
        if blind := [each.name for each in rated if each.predicted_severity_pct is None]:
            messages.append(
                f"{self.name} found no plant in {listing(blind)}. Severity agreement leaves those out."
            )
        return messages


def shared_classes(card: ModelCard, label_classes: Sequence[ModelClass]) -> tuple[ModelClass, ...]:
    """Find the classes to compare in. A role is split only if the model and labels split it alike."""
    shared = []
    for role_class in BUILT_IN_CLASSES:
        ours, theirs = (
            frozenset(each for each in classes if each.role == role_class.role)
            for classes in (card.classes, label_classes)
        )
        shared.append(ours if ours == theirs else frozenset([role_class]))
    return classes_of(shared, "The data set, with the model's other classes,")


def _picture_result(judged: Judged) -> PictureResult:
    return PictureResult(
        name=judged.name,
        wrong_share=judged.tally.wrong_px / judged.tally.labelled_px,
        labelled_severity_pct=judged.tally.labelled_severity_pct(),
        predicted_severity_pct=judged.tally.predicted_severity_pct(),
    )
