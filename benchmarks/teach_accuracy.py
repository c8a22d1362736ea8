"""How much of a model's error ten scribbled pictures remove, on other pictures of the same public set.

    python benchmarks/teach_accuracy.py DATA [MODEL]

The strokes are simulated from the masks: four for each class, that start anywhere or else on the model's
mistakes. Neither model was fitted to its sets. The method was developed on every second picture of all but
the grape set, and this uses the rest. The pictures are of one survey, as `score` would take a folder of them.
"""

import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import cv2
import geopandas as gpd
import numpy as np
from PIL import Image
from strokes import simulate_strokes

import geoleaf
from geoleaf.core.events import ignore
from geoleaf.core.survey_options import SurveyOptions
from geoleaf.engine.measure import classify
from geoleaf.labels.classes import bits, parse_meaning
from geoleaf.models.backends import open_segmenter
from geoleaf.models.store import open_model
from geoleaf.survey.canvases import with_field
from geoleaf.survey.opening import open_survey

PLANT = "healthy/infected/dead"
LESIONS = ["non_plant/healthy", "infected/dead"]
CASES = [
    ("canopy", "peanut_field", ["non_plant", PLANT, PLANT]),
    ("canopy", "ews_wheat", ["non_plant", PLANT]),
    ("leaf", "grape_black_rot", LESIONS),
    ("leaf", "soybean_rust", LESIONS),
]
UNSEEN_SETS = {"grape_black_rot"}
TAUGHT_PICTURES = 10
TESTED_PICTURES = 40


def mask_of(picture: Path) -> np.ndarray:
    """Read a picture's mask. Where three experts voted, a lesion is what two of them marked."""
    name = f"{picture.stem}.png"
    if (votes := picture.parents[1] / "votes" / name).exists():
        return (np.asarray(Image.open(votes)) >= 2).view(np.uint8)
    return np.asarray(Image.open(picture.parents[1] / "masks" / name))


def mistakes(spec: str | Path, pictures: list[Path], labels: list[str]) -> dict[Path, np.ndarray]:
    """Score a survey's pictures, and mark the pixels of each mask that get a wrong class."""
    model = open_segmenter(open_model(spec), "cpu")
    allowed = np.array([bits(parse_meaning(label, ""), model.card.classes) for label in labels])
    _, survey = open_survey(pictures, None, SurveyOptions(), ignore)
    found = {}
    for canvas in with_field(survey.canvases(), model.card, ignore):
        mask = mask_of(canvas.path)
        classes = classify(canvas.as_scored(canvas.open(), model), canvas.reader(model))
        classes = cv2.resize(classes, mask.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        found[canvas.path] = allowed[mask] >> classes & 1 == 0
    return found


def errors(spec: str | Path, pictures: list[Path], labels: list[str]) -> np.ndarray:
    """Return the share of all pixels that are wrong, and the mean of that share over the mask's classes."""
    kinds = np.unique(labels, return_inverse=True)[1]
    counts = np.zeros((kinds.max() + 1, 2))
    for picture, is_wrong in mistakes(spec, pictures, labels).items():
        cells = 2 * kinds[mask_of(picture)] + is_wrong
        counts += np.bincount(cells.ravel(), minlength=counts.size).reshape(-1, 2)
    return np.array([counts[:, 1].sum() / counts.sum(), (counts[:, 1] / counts.sum(axis=1)).mean()])


def measure(base: str, folder: Path, labels: list[str], output: Path) -> Iterator[str]:
    rng = np.random.default_rng(0)
    pictures = sorted((folder / "images").iterdir())
    pictures = list(rng.permutation(pictures if folder.name in UNSEEN_SETS else pictures[1::2]))
    taught = pictures[:TAUGHT_PICTURES]
    tested = pictures[TAUGHT_PICTURES:][:TESTED_PICTURES]
    before = errors(base, tested, labels)
    for manner, aims in {"anywhere": {}, "at mistakes": mistakes(base, taught, labels)}.items():
        rows = [
            {"image": picture.name, "class": labels[value], "geometry": shape}
            for picture in taught
            for value, shape in simulate_strokes(mask_of(picture), rng, aims[picture] if aims else None)
        ]
        wall = time.perf_counter()
        cpu = time.process_time()
        strokes = gpd.GeoDataFrame(rows)
        geoleaf.teach(taught, output, labels=strokes, start_from=base, overwrite=True, progress=ignore)
        cost = f"{time.perf_counter() - wall:.1f} s ({time.process_time() - cpu:.1f} s of CPU)"
        pixel, balanced = (
            f"{old:.2%} to {new:.2%} ({1 - new / old:.0%} closed)"
            for old, new in zip(before, errors(output, tested, labels), strict=True)
        )
        yield (
            f"{len(rows)} strokes {manner} in {cost}; on {len(tested)} others, pixel error {pixel}, "
            f"balanced error {balanced}"
        )


def main(data: str, only: str = "") -> None:
    warnings.filterwarnings("ignore", "'crs' was not provided")  # strokes are in pixels
    with tempfile.TemporaryDirectory() as scratch:
        for base, name, labels in CASES:
            if only.partition("-")[0] in ("", base):
                for line in measure(only or base, Path(data, "labelled", name), labels, Path(scratch, name)):
                    print(f"{only or base} on {name}: {line}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
