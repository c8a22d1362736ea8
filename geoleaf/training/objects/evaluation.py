"""Judging the objects that a model finds in labelled pictures, by the path that `score` takes."""

import dataclasses
import hashlib
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
import shapely
from pydantic import BaseModel

from geoleaf.core.card import DISEASED_ROLES, ModelClass, Task
from geoleaf.core.errors import listing
from geoleaf.core.grid import Window
from geoleaf.core.objects import Detector, Objects, ObjectSample
from geoleaf.core.scene import ArrayImage
from geoleaf.core.segmenter import Segmenter
from geoleaf.engine.measure import measure
from geoleaf.engine.objects import find_objects
from geoleaf.engine.regions import Regions, least_area_m2
from geoleaf.engine.resample import Resampled, at_model_scale
from geoleaf.engine.runner import Source, Threads
from geoleaf.labels.object_classes import SharedClasses, renumbered
from geoleaf.labels.object_shapes import regions
from geoleaf.models.backends import open_predictor
from geoleaf.models.crf.settings import CrfSettings
from geoleaf.models.store import WEIGHTS_FILE, Model
from geoleaf.training.judging import BaseJudge, EvaluationRecord, JudgedModel
from geoleaf.training.objects.matching import CONFUSION_CONFIDENCE, Matching, confusion, match
from geoleaf.training.objects.metrics import CocoScores, coco_scores
from geoleaf.traits.agreement import Agreement, agreement

LOW_CONFIDENCE = 0.05
"""How far down the precision-recall curves reach."""


class PictureCounts(BaseModel):
    name: str
    labelled: int
    found: int
    """Like `labelled`, of the classes that count as lesions."""
    missed: int
    false_alarms: int
    """Like `missed`, of every class. An object that is given the wrong class is one of each."""


class ClassCounts(BaseModel):
    labelled: int
    found: int
    precision: float | None
    recall: float | None
    counts: Agreement


class ObjectModelResult(JudgedModel):
    task: Task
    box: CocoScores
    mask: CocoScores | None
    """None unless both the model and the labels have outlines."""
    confusion: dict[str, dict[str, int]]
    """Boxes with a confidence of 0.5 or more, by labelled and then by found class."""
    min_confidence: float
    """The confidence from which the figures below count an object."""
    per_class: dict[str, ClassCounts]
    counts: Agreement
    """Lesions found against lesions labelled, picture by picture."""
    pictures: list[PictureCounts]


class ObjectEvaluation(EvaluationRecord[ObjectModelResult]):
    """The contents of `metrics.json`, where objects were judged."""

    judged: str = "objects"


@dataclass(frozen=True)
class Sighted:
    """A picture's labels and what a model found, both in the picture's pixels and a judge's classes."""

    sample: ObjectSample
    found: Objects
    """Down to a low confidence."""
    counted: Matching
    seconds: float


class ObjectJudge(BaseJudge[ObjectModelResult]):
    """One model, and the classes in which it can be compared with labelled objects.

    A semantic model's objects are its connected regions, as with `score --lesions`.
    """

    def __init__(
        self,
        model: Model,
        name: str,
        label_classes: Sequence[ModelClass],
        *,
        refine: CrfSettings | None = None,
        min_confidence: float | None = None,
        device: str = "cpu",
    ) -> None:
        card = model.card
        super().__init__(model, name, None if card.finds_objects else refine)
        self.shared = SharedClasses(card, label_classes, name)
        self.classes = self.shared.classes
        self._predictor = open_predictor(model, device if card.finds_objects else "cpu", refinement=refine)
        usual = card.min_confidence if min_confidence is None else min_confidence
        self.min_confidence = usual if card.finds_objects else 0.0

    def judge_loaded(self, sample: ObjectSample, loaded: np.ndarray) -> Sighted:
        """Judge one picture. What was found is brought to the labels' pixels, which are never resampled."""
        pixel_size_m = (sample.gsd_m, sample.gsd_m) if sample.gsd_m else None
        image = at_model_scale(ArrayImage(loaded), pixel_size_m, self.model.card, sample.name, is_photo=True)
        start = time.perf_counter()
        both = self._find(image)
        seconds = time.perf_counter() - start
        found, counted = (
            renumbered(_enlarged(each, image.step, sample.size_px), self.shared.from_model) for each in both
        )
        crowds = renumbered(sample.crowds, self.shared.from_labels) if sample.crowds else None
        labelled = renumbered(sample.objects, self.shared.from_labels)
        sample = dataclasses.replace(sample, objects=labelled, crowds=crowds)
        return Sighted(sample, found, match(sample, counted), seconds)

    def _find(self, image: Resampled) -> tuple[Objects, Objects]:
        """Find all objects, and then those that scoring counts. Doubtful ones can sway merging at a seam."""
        if not self.model.card.finds_objects:
            found = _regions(image, cast(Segmenter, self._predictor))
            return found, found
        least = min(LOW_CONFIDENCE, self.min_confidence)
        detector = _Remembering(cast(Detector, self._predictor), least)
        found = find_objects(image, detector, workers=1, min_confidence=least)
        return found, find_objects(image, detector, workers=1, min_confidence=self.min_confidence)

    def summarise(self, sighted: Sequence[Sighted]) -> ObjectModelResult:
        card = self.model.card
        samples = [each.sample for each in sighted]
        found = [each.found for each in sighted]
        has_masks = card.task != "detect" and all(each.objects.outlines is not None for each in samples)
        matchings = [each.counted for each in sighted]
        pictures = [self._picture(s.name, matching) for s, matching in zip(samples, matchings, strict=True)]
        weights = self.model.path / WEIGHTS_FILE if card.finds_objects else self.model.onnx_path
        return ObjectModelResult(
            **self._facts(weights, [each.seconds for each in sighted]),
            task=card.task,
            box=coco_scores(samples, found, self.classes, "box"),
            mask=coco_scores(samples, found, self.classes, "mask") if has_masks else None,
            confusion=confusion(
                [match(s.sample, s.found, CONFUSION_CONFIDENCE) for s in sighted], self.classes
            ),
            min_confidence=self.min_confidence,
            per_class={each.name: _class_counts(k, matchings) for k, each in enumerate(self.classes) if k},
            counts=agreement([each.found for each in pictures], [each.labelled for each in pictures]),
            pictures=pictures,
        )

    def cautions(self, result: ObjectModelResult) -> list[str]:
        messages = []
        if not any(each.labelled for each in result.per_class.values()):
            messages.append("No object is labelled in these pictures, so there is no mAP.")
        for role, names in self.shared.merged.items():
            messages.append(f"For {self.name}, the classes {listing(names)} are compared as one, {role}.")
        if lacking := [name for name in self.shared.lacking if result.per_class[name].labelled]:
            messages.append(
                f"{self.name} has no class for {listing(lacking)}, so those objects count as missed."
            )
        if result.task == "instance" and result.mask is None:
            messages.append(f"Some labels are only boxes, so the masks of {self.name} are not judged.")
        return messages

    def _picture(self, name: str, matching: Matching) -> PictureCounts:
        is_lesion = np.array([each.role in DISEASED_ROLES for each in self.classes])
        is_counted = is_lesion if is_lesion.any() else ~is_lesion
        return PictureCounts(
            name=name,
            labelled=int(is_counted[matching.labelled.classes].sum()),
            found=int(is_counted[matching.found.classes].sum()),
            missed=int(matching.is_missed.sum()),
            false_alarms=int((~matching.is_right).sum()),
        )


class _Remembering:
    """A detector that runs once on each tile, whatever confidence above `least` it is asked for."""

    def __init__(self, detector: Detector, least: float) -> None:
        self.card = detector.card
        self.device = detector.device
        self.tile_shape = detector.tile_shape
        self._detector = detector
        self._least = least
        self._seen: dict[tuple[tuple[int, ...], bytes], Objects] = {}

    def rest(self) -> None:
        self._detector.rest()

    def detect(self, rgb: np.ndarray, min_confidence: float | None = None) -> Objects:
        key = rgb.shape, hashlib.sha256(rgb.tobytes()).digest()
        if key not in self._seen:
            self._seen[key] = self._detector.detect(rgb, self._least)
        return self._seen[key][self._seen[key].confidence >= (min_confidence or 0)]


def _regions(image: Resampled, segmenter: Segmenter) -> Objects:
    whole = np.zeros((image.window.height, image.window.width), np.uint8)

    def paste(window: Window, classes: np.ndarray) -> None:
        whole[window.slices(image.window)] = classes

    least_px = least_area_m2(segmenter.card) / image.gsd_m**2 if image.gsd_m else 0
    finder = Regions(segmenter.card, least_px=least_px)
    frame = np.array([shapely.box(*image.window)])
    measure(Source(image), frame, Threads(segmenter, 1), on_classes=paste, finder=finder)
    lesions, _ = finder.finish()
    # Two regions of one class cannot have the same box: each would cross the other.
    by_box = {(k, *each.bounds): each for k in np.unique(lesions.classes) for each in regions(whole == k)}
    outlines = [by_box[k, *box] for k, box in zip(lesions.classes, lesions.boxes.tolist(), strict=True)]
    return Objects(lesions.boxes, lesions.classes, lesions.confidence, np.array(outlines, object))


def _enlarged(found: Objects, step: tuple[float, float], size_px: tuple[int, int]) -> Objects:
    boxes = (found.boxes * np.tile(step, 2)).clip(0, np.tile(size_px, 2))
    outlines = None if found.outlines is None else shapely.transform(found.outlines, lambda xy: xy * step)
    return Objects(boxes, found.classes, found.confidence, outlines)


def _class_counts(number: int, matchings: Sequence[Matching]) -> ClassCounts:
    labelled = [int((each.labelled.classes == number).sum()) for each in matchings]
    found = [int((each.found.classes == number).sum()) for each in matchings]
    hits = sum(int(each.is_right[each.found.classes == number].sum()) for each in matchings)
    return ClassCounts(
        labelled=sum(labelled),
        found=sum(found),
        precision=hits / sum(found) if any(found) else None,
        recall=hits / sum(labelled) if any(labelled) else None,
        counts=agreement(found, labelled),
    )
