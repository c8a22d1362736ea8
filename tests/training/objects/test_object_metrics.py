import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocotools import mask as coco_masks
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from geoleaf.core.card import ModelClass
from geoleaf.core.objects import Objects, ObjectSample
from geoleaf.labels.object_classes import BACKGROUND
from geoleaf.training.objects.matching import confusion, match
from geoleaf.training.objects.metrics import coco_scores

CLASSES = (BACKGROUND, ModelClass(name="rust", role="infected"), ModelClass(name="spot", role="infected"))
A, B, C, FAR = (0, 0, 10, 10), (20, 0, 30, 10), (40, 0, 50, 10), (60, 60, 70, 70)


def things(*rows):
    """Rows of class, box and confidence."""
    boxes = np.array([row[1] for row in rows], float).reshape(-1, 4)
    confidence = np.array([(*row, 1.0)[2] for row in rows])
    return Objects(boxes, np.array([row[0] for row in rows], int), confidence, shapely.box(*boxes.T))


def sample(objects, crowds=None, size=(100, 80)):
    return ObjectSample("a", "a", None, size, objects, crowds)


@pytest.mark.parametrize("kind", ["box", "mask"])
def test_average_precision_by_hand(kind):
    # A hit, a false alarm on a clean picture, then a hit whose IoU is 0.8.
    found = [things((1, A, 0.9), (1, (20, 0, 30, 8), 0.7)), things((1, FAR, 0.8), (2, FAR, 0.8))]
    scores = coco_scores([sample(things((1, A), (1, B))), sample(things())], found, CLASSES, kind)
    both, one = (51 + 50 * 2 / 3) / 101, 51 / 101
    assert (scores.map50, scores.map50_95) == pytest.approx((both, 0.7 * both + 0.3 * one))
    assert scores.per_class["rust"].precision_curve == [1] * 51 + [0.6667] * 50
    assert scores.per_class["spot"].ap50 is None


def test_nothing_found_is_zero_and_nothing_labelled_is_unknown(capsys):
    assert coco_scores([sample(things((1, A)))], [things()], CLASSES, "mask").map50 == 0
    assert coco_scores([sample(things())], [things((1, A))], CLASSES).map50 is None
    assert not capsys.readouterr().out


@pytest.mark.parametrize(("crowd_class", "is_excused"), [(0, True), (1, True), (2, False)])
def test_a_crowd_excuses_only_its_own_class(crowd_class, is_excused):
    crowded = sample(things((1, A)), things((crowd_class, (0, 0, 100, 80))))
    found = things((1, FAR, 0.9), (1, A, 0.8))
    assert coco_scores([crowded], [found], CLASSES).map50 == pytest.approx(1 if is_excused else 0.5)
    assert len(match(crowded, found, 0.5).found) == (1 if is_excused else 2)


def test_a_leaf_with_hundreds_of_lesions_can_score_one():
    lesions = things(*[(1, (x, y, x + 2, y + 2)) for x in range(0, 99, 3) for y in range(0, 78, 3)])
    assert coco_scores([sample(lesions)], [lesions], CLASSES).map50_95 == pytest.approx(1)


def plain_coco(labelled, found, kind):
    """The evaluator as its own examples use it, on whole-picture masks."""
    y, x = np.indices((80, 100)) + 0.5

    def records(objects):
        masks = [np.asfortranarray(shapely.contains_xy(each, x, y), np.uint8) for each in objects.outlines]
        return [
            {"id": k + 1, "image_id": 1, "category_id": int(objects.classes[k]), "iscrowd": 0, "area": 1}
            | {"score": objects.confidence[k], "segmentation": coco_masks.encode(masks[k])}
            | {"bbox": [*box[:2], *(box[2:] - box[:2])]}
            for k, box in enumerate(objects.boxes)
        ]

    truth = COCO()
    truth.dataset = {"info": {}, "images": [{"id": 1, "width": 100, "height": 80}]}
    truth.dataset |= {"categories": [{"id": 1}, {"id": 2}], "annotations": records(labelled)}
    truth.createIndex()
    evaluator = COCOeval(truth, truth.loadRes(records(found)), {"box": "bbox", "mask": "segm"}[kind])
    evaluator.params.areaRng = [[0, 1e10]] * 4
    evaluator.evaluate()
    evaluator.accumulate()
    evaluator.summarize()
    return evaluator.stats[1], evaluator.stats[0]


@settings(max_examples=6)
@given(st.integers(0, 99), st.sampled_from([(5, 60, "mask"), (12, 9, "mask"), (80, 3, "box")]))
def test_the_figures_are_those_of_the_plain_evaluator(seed, case):
    rng, (n, radius, kind) = np.random.default_rng(seed), case
    centres, classes = rng.uniform(0, (100, 80), (n, 2)), np.arange(n) % 2 + 1

    def rings(points, numbers):
        discs = [shapely.buffer(shapely.points(points), r) for r in (radius, radius / 3)]
        outlines = shapely.intersection(shapely.difference(*discs), shapely.box(0, 0, 100, 80))
        return Objects(shapely.bounds(outlines), numbers, rng.random(len(points)), outlines)

    labelled = rings(centres, classes)
    found = rings(np.tile(centres, (2, 1)) + rng.normal(0, radius / 8, (2 * n, 2)), np.tile(classes, 2))
    scores = coco_scores([sample(labelled)], [found], CLASSES, kind)
    assert (scores.map50, scores.map50_95) == pytest.approx(plain_coco(labelled, found, kind))


def test_the_confusion_matrix_pairs_the_best_overlap_whatever_the_class():
    labelled = sample(things((1, A), (1, B), (2, C)))
    found = things(
        (1, (0, 0, 10, 7), 0.99), (2, A, 0.6), (1, (20, 0, 30, 5), 0.5), (2, C, 0.49), (2, FAR, 0.9)
    )
    matching = match(labelled, found, 0.5)
    assert confusion([matching], CLASSES) == {
        "rust": {"rust": 1, "spot": 1, "background": 0},
        "spot": {"rust": 0, "spot": 0, "background": 1},
        "background": {"rust": 1, "spot": 1, "background": 0},
    }
    assert matching.is_right.tolist() == [False, False, True, False]
    assert matching.is_missed.tolist() == [True, False, True]
