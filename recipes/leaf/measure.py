"""Test a `leaf` model on pictures that it has never seen.

python recipes/leaf/measure.py DATA MODEL [--split val]

Choices are made on the `val` split. The figures of the `test` split are also written to the model's card.
"""

import argparse
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image
from sklearn.metrics import roc_auc_score
from sources import GRAPE, Picture, catalogue

from geoleaf.engine.closer_look import classify_picture
from geoleaf.models.backends import open_segmenter
from geoleaf.models.store import open_model
from geoleaf.traits.agreement import agreement

_IN_THE_FIELD = ("peanut_canopy", "peanut_leaf", "bean")
_COFFEE_GSD_MM = 0.15
_PEANUT_GSD_MM = 0.5
_HANDOVER_GSD_MM = 3.0
_GSDS_MM = (0.15, 0.5, 1.0, 1.5, 3.0)
_HEALTHY, _INFECTED = 1, 2
Figures = dict[str, Any]


class Reader:
    """A model, run on pictures as `score` runs it."""

    def __init__(self, model: str) -> None:
        self._segmenter = open_segmenter(open_model(model), "cpu")

    def classes(self, path: Path, zoom: float = 1, gsd_mm: float | None = None) -> np.ndarray:
        """Classify a picture after resizing it. The classes are at the size of its file."""
        rgb = np.array(Image.open(path).convert("RGB"))
        method = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
        resized = cv2.resize(rgb, None, fx=zoom, fy=zoom, interpolation=method)
        _, classes = classify_picture(resized, gsd_mm and gsd_mm / 1000, self._segmenter)
        return cv2.resize(classes, rgb.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("model", type=Path)
    parser.add_argument("--split", choices=["val", "test"], default="test")
    given = parser.parse_args()
    reader = Reader(str(given.model))
    pictures = [each for each in catalogue(given.data) if each.split == given.split]
    accuracy = figures(reader, pictures)
    if given.split == "test":
        accuracy |= other_figures(reader, pictures, given.data)
    accuracy = json.loads(json.dumps(accuracy), parse_float=lambda text: round(float(text), 3))
    print(json.dumps(accuracy, indent=2))
    if given.split == "test":
        card = given.model / "card.json"
        card.write_text(json.dumps(json.loads(card.read_bytes()) | {"accuracy": accuracy}, indent=2) + "\n")


def figures(reader: Reader, pictures: list[Picture]) -> Figures:
    """Measure the sets that have both a `val` and a `test` split."""
    coffee = _from(pictures, "coffee_masks")
    by_scale = {f"{gsd_mm}mm": _coffee(reader, coffee, gsd_mm) for gsd_mm in _GSDS_MM}
    return {
        "note": "Leaf scale only: no set has disease labels on a canopy or from a drone.",
        **{source: _healthy_or_not(reader, _from(pictures, source)) for source in _IN_THE_FIELD},
        "plantdoc_lesions": _lesions(reader, _from(pictures, "plantdoc_lesions")),
        "coffee_masks": {"pictures": len(coffee), "no_scale": _coffee(reader, coffee, None), **by_scale},
        "fourfold_resize": _resizing(reader, _from(pictures, *_IN_THE_FIELD, "leaf_boxes")[::2]),
    }


def other_figures(reader: Reader, pictures: list[Picture], data: Path) -> Figures:
    """Measure the crops that were left out whole, and how well plants are told from soil."""
    soybean = sorted((data / "labelled" / "soybean_rust" / "images").iterdir())
    votes = (np.array(Image.open(path.parent.parent / "votes" / f"{path.stem}.png")) for path in soybean)
    pairs = (
        (reader.classes(path) >= _INFECTED, each >= 2) for path, each in zip(soybean, votes, strict=True)
    )
    return {
        "crops_left_out": {
            "grape_in_the_field": _lesions(reader, _from(pictures, "plantdoc_lesions", label=GRAPE)),
            "grape_black_rot": _lesions(reader, _from(pictures, "grape_black_rot", label=GRAPE)),
            "soybean_rust": {"pictures": len(soybean), "lesion_iou": _iou(pairs)},
        },
        **{source: _plants(reader, _from(pictures, source)) for source in ("peanut_field", "ews_wheat")},
        "beside_canopy_at_3mm": _beside_canopy(reader, pictures),
    }


def _beside_canopy(reader: Reader, pictures: list[Picture]) -> Figures:
    """Compare with `canopy` where `auto` passes from one to the other, on photos reduced to that scale."""
    canopy = Reader("canopy")
    peanuts = _from(pictures, "peanut_field")
    figures = {"canopy_on_coffee": _coffee(canopy, _from(pictures, "coffee_masks"), _HANDOVER_GSD_MM)}
    zoom = _PEANUT_GSD_MM / _HANDOVER_GSD_MM
    maps = [[each.classes(one.path, zoom, _HANDOVER_GSD_MM) for one in peanuts] for each in (reader, canopy)]
    covers = np.array([[np.mean(classes >= _HEALTHY) for classes in each] for each in maps])
    severities = np.array([[severity_pct(classes) for classes in each] for each in maps])
    figures["peanut_field"] = {
        "cover_concordance": agreement(*covers).concordance,
        "median_severity_pct": dict(zip(("leaf", "canopy"), np.median(severities, axis=1), strict=True)),
        "median_severity_gap_points": np.median(np.abs(severities[0] - severities[1])),
    }
    return figures


def severity_pct(classes: np.ndarray) -> float:
    return 100 * np.count_nonzero(classes >= _INFECTED) / max(np.count_nonzero(classes >= _HEALTHY), 1)


def _from(pictures: list[Picture], *sources: str, label: str = "") -> list[Picture]:
    """Select these sets' pictures, which are of the crop that is left out only if that is the label."""
    return [each for each in pictures if each.source in sources and (each.label == GRAPE) == (label == GRAPE)]


def _mask(picture: Picture) -> np.ndarray:
    return np.array(Image.open(picture.mask_path))


def _iou(pairs: Iterable[tuple[np.ndarray, np.ndarray]]) -> float:
    """Pool the pixels of all pictures."""
    both, either = np.sum([[(ours & theirs).sum(), (ours | theirs).sum()] for ours, theirs in pairs], axis=0)
    return both / either


def _healthy_or_not(reader: Reader, pictures: list[Picture]) -> Figures:
    severities = np.array([severity_pct(reader.classes(each.path)) for each in pictures])
    is_healthy = np.array([each.is_healthy for each in pictures])
    labels = np.array([each.label for each in pictures])
    is_plain = labels != "early_leaf_spot"  # at this size, most of those pictures look healthy
    return {
        "pictures": len(pictures),
        "healthy_pictures": int(is_healthy.sum()),
        "median_severity_pct": {label: np.median(severities[labels == label]) for label in np.unique(labels)},
        "auc": roc_auc_score(~is_healthy, severities),
        "auc_without_early_leaf_spot": roc_auc_score(~is_healthy[is_plain], severities[is_plain]),
    }


def _lesions(reader: Reader, pictures: list[Picture]) -> Figures:
    pairs = ((reader.classes(each.path) >= _INFECTED, _mask(each) > 0) for each in pictures)
    return {"pictures": len(pictures), "lesion_iou": _iou(pairs)}


def _plants(reader: Reader, pictures: list[Picture]) -> Figures:
    found = [reader.classes(each.path) for each in pictures]
    pairs = ((ours >= _HEALTHY, _mask(each) > 0) for ours, each in zip(found, pictures, strict=True))
    return {
        "pictures": len(pictures),
        "plant_iou": _iou(pairs),
        "median_severity_pct": np.median([severity_pct(each) for each in found]),
    }


def _coffee(reader: Reader, pictures: list[Picture], gsd_mm: float | None) -> Figures:
    """Measure the leaves as a camera with pixels of this size would see them, or with no scale given."""
    zoom = _COFFEE_GSD_MM / gsd_mm if gsd_mm else 1
    pairs = [(reader.classes(each.path, zoom, gsd_mm), _mask(each)) for each in pictures]
    severities = agreement(*np.array([[severity_pct(each) for each in pair] for pair in pairs]).T)
    return {
        "lesion_iou": _iou((ours >= _INFECTED, theirs >= _INFECTED) for ours, theirs in pairs),
        "severity_concordance": severities.concordance,
        "severity_bias_points": severities.bias,
    }


def _resizing(reader: Reader, pictures: list[Picture]) -> Figures:
    """Measure the share of photos whose severity moves by at most 2 points between two sizes."""
    severities = {
        zoom: np.array([severity_pct(reader.classes(each.path, zoom)) for each in pictures])
        for zoom in (0.25, 0.5, 1, 2)
    }
    shares = {
        f"{zoom}x_to_{4 * zoom:g}x": np.mean(np.abs(severities[zoom] - severities[4 * zoom]) <= 2)
        for zoom in (0.25, 0.5)
    }
    return {"pictures": len(pictures), "share_within_2_points": shares}


if __name__ == "__main__":
    main()
