"""Average precision of boxes and of masks, from COCO's own evaluator."""

import contextlib
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import rasterio.features
import shapely
from affine import Affine
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from scipy import sparse

from geoleaf.core.card import ModelClass
from geoleaf.core.objects import Objects, ObjectSample
from geoleaf.training.objects.matching import is_excused, near_pairs

Kind = Literal["box", "mask"]
COCO_MAX_DETECTIONS = 100
_OBJECTS_A_PAGE = 200
_Record = dict[str, Any]


@dataclass(frozen=True)
class ClassPrecision:
    """One class's average precision and its curve. All are None if it has no labelled object."""

    ap50: float | None = None
    ap50_95: float | None = None
    precision_curve: list[float] | None = None
    """At IoU 0.5, the best precision at a recall of at least 0, 0.01, ... 1."""


@dataclass(frozen=True)
class CocoScores:
    map50: float | None
    map50_95: float | None
    per_class: dict[str, ClassPrecision]
    max_detections: int
    """How many of a picture's most confident objects of each class were judged."""


def coco_scores(
    samples: Sequence[ObjectSample],
    found: Sequence[Objects],
    classes: Sequence[ModelClass],
    kind: Kind = "box",
) -> CocoScores:
    """Score detections as COCO does. `found` is in the samples' pixels and classes, to a low confidence.

    COCO's limit of 100 detections would cap the recall on a leaf with more lesions, so it rises to twice
    the most that any picture has of one class.
    """
    most = max((np.bincount(each.objects.classes).max(initial=0) for each in samples), default=0)
    limit = max(COCO_MAX_DETECTIONS, 2 * int(most))
    pages: list[_Record] = []
    truths: list[_Record] = []
    detections: list[_Record] = []
    for sample, objects in zip(samples, found, strict=True):
        for labelled, crowds, seen in _pages(*_judged(sample, objects, limit)):
            pages.append({"id": len(pages) + 1, "width": sample.size_px[0], "height": sample.size_px[1]})
            truths += _records(labelled, pages[-1], kind) + _records(crowds, pages[-1], kind, is_crowd=True)
            detections += _records(seen, pages[-1], kind)
    precision = _precision(pages, truths, detections, len(classes), kind, limit)
    per_class = {each.name: _of_class(precision[..., k]) for k, each in enumerate(classes[1:])}
    known = precision[..., precision[0, 0] >= 0]
    if not known.size:
        return CocoScores(None, None, per_class, limit)
    return CocoScores(float(known[0].mean()), float(known.mean()), per_class, limit)


def _judged(sample: ObjectSample, found: Objects, limit: int) -> tuple[Objects, Objects, Objects]:
    """Give the labels, the crowds and the detections that count. COCO knows no unlabelled pixels."""
    crowds = sample.crowds or sample.objects[:0]
    if (crowds.classes == 0).any():
        found = found[~is_excused(sample.objects, found, crowds[crowds.classes == 0])]
    found = found[np.lexsort((-found.confidence, found.classes))]
    rank = np.arange(len(found)) - np.searchsorted(found.classes, found.classes)
    return sample.objects, crowds[crowds.classes != 0], found[rank < limit]


def _pages(*parts: Objects) -> Iterator[list[Objects]]:
    """Split a picture's objects into groups that do not touch, which changes no match.

    The evaluator's time grows with the square of the objects that it is given together.
    """
    boxes = np.vstack([each.boxes for each in parts])
    n_pages = len(boxes) // _OBJECTS_A_PAGE + 1
    page = np.zeros(len(boxes), int)
    if n_pages > 1:
        pairs = near_pairs(boxes, boxes)
        touching = sparse.coo_array((np.ones(pairs.shape[1]), tuple(pairs)), (len(boxes), len(boxes)))
        page = sparse.csgraph.connected_components(touching, directed=False)[1] % n_pages
    page_of = np.split(page, np.cumsum([len(each) for each in parts])[:-1])
    for number in range(n_pages):
        yield [each[pages == number] for each, pages in zip(parts, page_of, strict=True)]


def _records(objects: Objects, page: _Record, kind: Kind, is_crowd: bool = False) -> list[_Record]:
    records = [
        {
            "image_id": page["id"],
            "category_id": int(number),
            "bbox": [x0, y0, x1 - x0, y1 - y0],
            "area": (x1 - x0) * (y1 - y0),
            "score": float(confidence),
            "iscrowd": int(is_crowd),
        }
        for (x0, y0, x1, y1), number, confidence in zip(
            objects.boxes.tolist(), objects.classes, objects.confidence, strict=True
        )
    ]
    if kind == "mask" and records:
        assert objects.outlines is not None
        for record, outline in zip(records, objects.outlines, strict=True):
            counts = _run_lengths(outline, page["width"], page["height"])
            record["segmentation"] = {"size": [page["height"], page["width"]], "counts": counts}
    return records


def _run_lengths(outline: shapely.Geometry, width: int, height: int) -> list[int]:
    """Encode, column by column, the pixels whose centres an outline holds. Only its box is painted."""
    x0, y0 = np.floor(outline.bounds[:2]).clip(0, (width - 1, height - 1)).astype(int)
    x1, y1 = np.ceil(outline.bounds[2:]).clip((x0 + 1, y0 + 1), (width, height)).astype(int)
    # With its axes swapped, each row of this raster is a column of the picture.
    columns = rasterio.features.rasterize(
        [outline], (x1 - x0, y1 - y0), transform=Affine(0, 1, x0, 1, 0, y0), dtype="uint8"
    )
    x, y = np.nonzero(np.diff(columns, prepend=0, append=0))
    edges, times = np.unique((x0 + x) * height + y0 + y, return_counts=True)
    # A run that ends at the foot of one column and starts at the head of the next is one run.
    return np.diff(edges[times == 1], prepend=0, append=width * height).tolist()


def _precision(
    pages: list[_Record],
    truths: list[_Record],
    detections: list[_Record],
    n_classes: int,
    kind: Kind,
    limit: int,
) -> np.ndarray:
    """Give precision by IoU threshold, recall and class. It is -1 for a class with no labelled object."""
    with contextlib.redirect_stdout(io.StringIO()):
        indexes = [_index(pages, records, n_classes) for records in (truths, detections)]
        evaluator = COCOeval(*indexes, "bbox" if kind == "box" else "segm")
        evaluator.params.maxDets = [limit]
        evaluator.params.areaRng = [[0, np.inf]]
        evaluator.params.areaRngLbl = ["all"]
        evaluator.evaluate()
        evaluator.accumulate()
    return evaluator.eval["precision"][..., 0, 0]


def _index(pages: list[_Record], records: list[_Record], n_classes: int) -> COCO:
    index = COCO()
    index.dataset = {
        "images": pages,
        "categories": [{"id": number} for number in range(1, n_classes)],
        # The evaluator takes an id of 0 for "no match".
        "annotations": [record | {"id": number} for number, record in enumerate(records, 1)],
    }
    index.createIndex()
    return index


def _of_class(precision: np.ndarray) -> ClassPrecision:
    if precision[0, 0] < 0:
        return ClassPrecision()
    return ClassPrecision(float(precision[0].mean()), float(precision.mean()), precision[0].round(4).tolist())
