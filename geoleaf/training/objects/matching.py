"""Pairing found objects with labelled ones by their boxes, for counts and the confusion matrix."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely

from geoleaf.core.card import ModelClass
from geoleaf.core.objects import Objects, ObjectSample
from geoleaf.engine.objects import box_areas

MATCH_IOU = 0.5
CONFUSION_CONFIDENCE = 0.5
UNPAIRED = -1


class Matching(NamedTuple):
    """One picture's objects, each with the position of its partner on the other side or `UNPAIRED`."""

    labelled: Objects
    found: Objects
    """Without those that have no partner and lie in a crowd."""
    partner_of_labelled: np.ndarray
    partner_of_found: np.ndarray

    @property
    def is_right(self) -> np.ndarray:
        """Which found objects have a partner of their own class."""
        return np.append(self.labelled.classes, UNPAIRED)[self.partner_of_found] == self.found.classes

    @property
    def is_missed(self) -> np.ndarray:
        """Which labelled objects have no partner of their own class."""
        return np.append(self.found.classes, UNPAIRED)[self.partner_of_labelled] != self.labelled.classes


def match(sample: ObjectSample, found: Objects, min_confidence: float = 0.0) -> Matching:
    """Pair boxes at an IoU of 0.5 or more, whatever their classes: each once, the best overlap first."""
    found = found[found.confidence >= min_confidence]
    if sample.crowds:
        found = found[~is_excused(sample.objects, found, sample.crowds)]
    return Matching(sample.objects, found, *_partners(sample.objects, found))


def is_excused(labelled: Objects, found: Objects, crowds: Objects) -> np.ndarray:
    """Mark the found objects with no partner that lie mostly in unlabelled pixels or their own crowd."""
    ours, theirs = _shapes(found), _shapes(crowds)
    one, crowd = shapely.STRtree(theirs).query(ours)
    is_inside = shapely.area(shapely.intersection(ours[one], theirs[crowd])) >= shapely.area(ours[one]) / 2
    is_alike = (crowds.classes[crowd] == 0) | (crowds.classes[crowd] == found.classes[one])
    return np.isin(np.arange(len(found)), one[is_inside & is_alike]) & (_partners(labelled, found)[1] < 0)


def confusion(matchings: Sequence[Matching], classes: Sequence[ModelClass]) -> dict[str, dict[str, int]]:
    """Count objects by labelled and then by found class. The background stands for a missing partner."""
    counts = np.zeros((len(classes), len(classes)), int)
    for labelled, found, of_labelled, of_found in matchings:
        np.add.at(counts, (labelled.classes, np.append(found.classes, 0)[of_labelled]), 1)
        np.add.at(counts[0], found.classes[of_found == UNPAIRED], 1)
    order = [*range(1, len(classes)), 0]
    return {classes[row].name: {classes[k].name: int(counts[row, k]) for k in order} for row in order}


def near_pairs(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Give the positions, shaped (2, n), of every pair of boxes that touch."""
    return shapely.STRtree(shapely.box(*second.T)).query(shapely.box(*first.T))


def _partners(labelled: Objects, found: Objects) -> tuple[np.ndarray, np.ndarray]:
    rows, columns = near_pairs(labelled.boxes, found.boxes)
    ious = _iou(labelled.boxes[rows], found.boxes[columns])
    of_labelled = np.full(len(labelled), UNPAIRED)
    of_found = np.full(len(found), UNPAIRED)
    for k in np.lexsort((-found.confidence[columns], -ious))[: np.count_nonzero(ious >= MATCH_IOU)]:
        if of_labelled[rows[k]] == of_found[columns[k]] == UNPAIRED:
            of_labelled[rows[k]] = columns[k]
            of_found[columns[k]] = rows[k]
    return of_labelled, of_found


def _iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    shared = box_areas(np.hstack([np.maximum(first, second)[:, :2], np.minimum(first, second)[:, 2:]]))
    return shared / (box_areas(first) + box_areas(second) - shared)


def _shapes(objects: Objects) -> np.ndarray:
    return shapely.box(*objects.boxes.T) if objects.outlines is None else objects.outlines
