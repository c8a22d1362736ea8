"""How well predicted classes match labels, where a label counts only for what it says."""

import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from geoleaf.core.card import DISEASED_ROLES, NOT_MEASURED, ModelClass, Role

PLANT_ROLES: tuple[Role, ...] = ("healthy", "infected", "dead")


@dataclass(frozen=True)
class Overlap:
    """How one class, or several taken together, matches. A figure that the labels cannot give is None."""

    classes: tuple[str, ...]
    labelled_px: int
    iou: float | None
    dice: float | None
    precision: float | None
    recall: float | None


@dataclass(frozen=True)
class Scores:
    per_class: dict[str, Overlap]
    plant: Overlap | None
    """All plant classes as one. None if the labels do not tell living plants from the ground."""
    mean_iou: float | None
    """Like `weighted_iou` and `mean_accuracy`, over the classes that some pixel is labelled as alone."""
    weighted_iou: float | None
    global_accuracy: float | None
    """The share of labelled pixels that are given a class their label allows."""
    mean_accuracy: float | None
    confusion: dict[str, dict[str, int]]
    """Pixels by label, such as `healthy` or `healthy/infected`, and then by predicted class."""
    predicted_share_of_plant: dict[str, float | None]
    """Each plant class's share of the labelled pixels that the model calls plant."""


class Tally:
    """Pixel counts by label and predicted class. They add up across pictures."""

    def __init__(self, classes: Sequence[ModelClass]) -> None:
        self.classes = tuple(classes)
        self._counts: Counter[tuple[int, int]] = Counter()

    def add(self, allowed: np.ndarray, predicted: np.ndarray) -> None:
        """Count a sample's `allowed` against class numbers of the same shape."""
        counted = (allowed != 0) & (predicted != NOT_MEASURED)
        n_classes = len(self.classes)
        counts = np.bincount(allowed[counted].astype(np.intp) * n_classes + predicted[counted])
        for pair in np.flatnonzero(counts):
            self._counts[divmod(int(pair), n_classes)] += int(counts[pair])

    def merge(self, other: "Tally") -> None:
        self._counts.update(other._counts)

    @property
    def labelled_px(self) -> int:
        return self._counts.total()

    @property
    def wrong_px(self) -> int:
        return sum(n for (label, predicted), n in self._counts.items() if not label >> predicted & 1)

    def scores(self) -> Scores:
        per_class = {each.name: self._overlap(1 << k) for k, each in enumerate(self.classes)}
        present = [each for each in per_class.values() if each.labelled_px]
        ious = [each.iou or 0.0 for each in present]
        weights = [each.labelled_px for each in present]
        plant = self._bits(PLANT_ROLES)
        return Scores(
            per_class=per_class,
            plant=self._plant(),
            mean_iou=statistics.fmean(ious) if present else None,
            weighted_iou=statistics.fmean(ious, weights) if present else None,
            global_accuracy=_ratio(self.labelled_px - self.wrong_px, self.labelled_px),
            mean_accuracy=statistics.fmean(each.recall or 0.0 for each in present) if present else None,
            confusion=self._confusion(),
            predicted_share_of_plant={
                each.name: _ratio(self._predicted_px(1 << k), self._predicted_px(plant))
                for k, each in enumerate(self.classes)
                if plant >> k & 1
            },
        )

    def labelled_severity_pct(self) -> float | None:
        """Give the labels' severity, or None if one leaves open whether a pixel is plant or diseased."""
        plant = self._bits(PLANT_ROLES)
        diseased = self._bits(DISEASED_ROLES)
        if self._is_straddled(plant) or self._is_straddled(diseased):
            return None
        return _ratio(100 * self._labelled_px(diseased), self._labelled_px(plant))

    def predicted_severity_pct(self) -> float | None:
        """Give the model's severity over the labelled pixels, or None if it finds no plant there."""
        diseased_px = self._predicted_px(self._bits(DISEASED_ROLES))
        return _ratio(100 * diseased_px, self._predicted_px(self._bits(PLANT_ROLES)))

    def _overlap(self, group: int) -> Overlap:
        """Score a group of classes. A label reaching outside it is no hit, and no error if it fits."""
        labelled = self._labelled_px(group)
        called = [(label, 1 << k, n) for (label, k), n in self._counts.items() if group >> k & 1]
        hits = sum(n for label, _, n in called if not label & ~group)
        false_alarms = sum(n for label, bit, n in called if label & ~group and not label & bit)
        if not labelled:
            return Overlap(self._names(group), 0, None, None, None, None)
        return Overlap(
            classes=self._names(group),
            labelled_px=labelled,
            iou=hits / (labelled + false_alarms),
            dice=2 * hits / (labelled + hits + false_alarms),
            precision=_ratio(hits, hits + false_alarms),
            recall=hits / labelled,
        )

    def _plant(self) -> Overlap | None:
        living = self._bits(("healthy", "infected"))
        ground = self._bits(("non_plant",))
        is_open = any(label & living and label & ground for label, _ in self._counts)
        return None if is_open else self._overlap(self._bits(PLANT_ROLES))

    def _confusion(self) -> dict[str, dict[str, int]]:
        labels = sorted({label for label, _ in self._counts}, key=lambda label: (label & -label, label))
        return {
            "/".join(self._names(label)): {c.name: self._counts[label, k] for k, c in enumerate(self.classes)}
            for label in labels
        }

    def _is_straddled(self, group: int) -> bool:
        return any(label & group and label & ~group for label, _ in self._counts)

    def _labelled_px(self, group: int) -> int:
        return sum(n for (label, _), n in self._counts.items() if not label & ~group)

    def _predicted_px(self, group: int) -> int:
        return sum(n for (_, predicted), n in self._counts.items() if group >> predicted & 1)

    def _bits(self, roles: Sequence[Role]) -> int:
        return sum(1 << k for k, each in enumerate(self.classes) if each.role in roles)

    def _names(self, group: int) -> tuple[str, ...]:
        return tuple(each.name for k, each in enumerate(self.classes) if group >> k & 1)


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None
