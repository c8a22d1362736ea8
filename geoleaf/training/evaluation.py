"""Judging a model on labelled pictures, by the path that `score` takes. Nothing here needs torch."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from geoleaf.core.card import BUILT_IN_CLASSES, ModelCard, ModelClass
from geoleaf.core.sample import Sample
from geoleaf.core.scene import ArrayImage
from geoleaf.core.version import __version__
from geoleaf.engine.measure import classify
from geoleaf.engine.resample import at_model_scale
from geoleaf.labels.classes import bits, classes_of, translation
from geoleaf.models.backends import open_segmenter
from geoleaf.models.crf.segmenter import refined
from geoleaf.models.crf.settings import CrfSettings
from geoleaf.models.store import Model
from geoleaf.training.metrics import Scores, Tally
from geoleaf.traits.agreement import Agreement, agreement

METRICS_FORMAT = 1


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


class ModelResult(BaseModel):
    model: str
    sha256: str
    refine: CrfSettings | None = None
    training_data: list[str]
    size_mb: float
    """Of the ONNX file."""
    megapixels_per_s: float
    """On one core, counting pixels at the scale that the model saw."""
    ms_per_picture: float
    scores: Scores
    severity: Agreement
    """Predicted against labelled `severity_pct`, picture by picture."""
    pictures: list[PictureResult]


class Evaluation(BaseModel):
    """The contents of `metrics.json`."""

    format_version: int = METRICS_FORMAT
    geoleaf_version: str = __version__
    judged: str = "pixels"
    dataset: str
    credit: str
    split: str
    """`test`, `val`, `train`, or `all`."""
    n_pictures: int
    notices: list[str]
    models: list[ModelResult]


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


class Judge:
    """One model, and the classes in which it can be compared with a data set's labels."""

    def __init__(
        self, model: Model, name: str, label_classes: Sequence[ModelClass], refine: CrfSettings | None = None
    ) -> None:
        self.model, self.name, self.refine = model, name, refine
        self.classes = shared_classes(model.card, label_classes)
        self._segmenter = refined(open_segmenter(model, "cpu"), refine)
        self._from_labels = translation(label_classes, self.classes)
        numbers = [bits(frozenset([each]), self.classes).bit_length() - 1 for each in model.card.classes]
        self._from_model = np.array(numbers, np.uint8)

    def predict(self, sample: Sample, rgb: np.ndarray, allowed: np.ndarray) -> Prediction:
        """The labels are never resampled: each of their pixels takes the class at its centre."""
        pixel_size_m = (sample.gsd_m, sample.gsd_m) if sample.gsd_m else None
        image = at_model_scale(ArrayImage(rgb), pixel_size_m, self.model.card, sample.name)
        start = time.perf_counter()
        classes = classify(image, self._segmenter, workers=1)
        seconds = time.perf_counter() - start
        rows, columns = (
            np.minimum(((np.arange(size) + 0.5) / step).astype(int), seen - 1)
            for size, step, seen in zip(allowed.shape, image.step[::-1], classes.shape, strict=True)
        )
        at_labels = self._from_model[classes][rows][:, columns]
        return Prediction(self._from_labels[allowed], at_labels, seconds, classes.size)

    def judge(self, sample: Sample, rgb: np.ndarray, allowed: np.ndarray) -> Judged:
        prediction, tally = self.predict(sample, rgb, allowed), Tally(self.classes)
        tally.add(prediction.allowed, prediction.classes)
        return Judged(sample.name, tally, prediction.seconds, prediction.model_px)

    def summarise(self, judged: Sequence[Judged]) -> ModelResult:
        total = Tally(self.classes)
        for each in judged:
            total.merge(each.tally)
        pictures = [_picture_result(each) for each in judged if each.tally.labelled_px]
        seconds = sum(each.seconds for each in judged)
        return ModelResult(
            model=self.name,
            sha256=self.model.sha256,
            refine=self.refine,
            training_data=self.model.card.training_data,
            size_mb=self.model.onnx_path.stat().st_size / 1e6,
            megapixels_per_s=sum(each.model_px for each in judged) / 1e6 / seconds,
            ms_per_picture=1000 * seconds / len(judged),
            scores=total.scores(),
            severity=agreement(
                np.array([each.predicted_severity_pct for each in pictures], float),
                np.array([each.labelled_severity_pct for each in pictures], float),
            ),
            pictures=pictures,
        )


def shared_classes(card: ModelCard, label_classes: Sequence[ModelClass]) -> tuple[ModelClass, ...]:
    """A role is split into classes only if the model and the labels split it in the same way."""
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
