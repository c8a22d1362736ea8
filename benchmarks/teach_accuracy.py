"""How much of a model's error ten scribbled pictures remove, on other pictures of the same public set.

    python benchmarks/teach_accuracy.py DATA [OTHER_PICTURES]

The strokes are simulated from the masks. The method was developed on every second picture of each set, and
this uses the rest. The pictures are of one survey, as `score` would take a folder of them.
"""

import sys
import tempfile
import time
import warnings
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
from geoleaf.survey.canvases import open_canvases, with_field

PLANT = "healthy/infected/dead"
CASES = [
    ("canopy", "peanut_field", ["non_plant", PLANT, PLANT]),
    ("canopy", "ews_wheat", ["non_plant", PLANT]),
    ("leaf", "grape_black_rot", ["non_plant/healthy", "infected/dead"]),
]
TAUGHT_PICTURES = 10


def mask_of(picture: Path) -> np.ndarray:
    return np.asarray(Image.open(picture.parents[1] / "masks" / f"{picture.stem}.png"))


def errors(spec: str | Path, pictures: list[Path], labels: list[str]) -> np.ndarray:
    """Return the share of all pixels that are wrong, and the mean of that share over the mask's classes."""
    model = open_segmenter(open_model(spec), "cpu")
    allowed = np.array([bits(parse_meaning(label, ""), model.card.classes) for label in labels])
    kinds = np.unique(allowed, return_inverse=True)[1]
    counts = np.zeros((kinds.max() + 1, 2))
    for canvas in with_field(open_canvases(pictures, None, SurveyOptions(), ignore), model.card, ignore):
        mask = mask_of(canvas.path)
        classes = classify(canvas.as_scored(canvas.open(), model), canvas.reader(model))
        classes = cv2.resize(classes, mask.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        is_right = allowed[mask] >> classes & 1
        counts += np.bincount((2 * kinds[mask] + is_right).ravel(), minlength=counts.size).reshape(-1, 2)
    return np.array([counts[:, 0].sum() / counts.sum(), (counts[:, 0] / counts.sum(axis=1)).mean()])


def measure(base: str, folder: Path, labels: list[str], others: int, output: Path) -> str:
    rng = np.random.default_rng(0)
    pictures = sorted((folder / "images").iterdir())
    pictures = list(rng.permutation(pictures[1::2] if len(pictures) > 100 else pictures))
    taught, tested = pictures[:TAUGHT_PICTURES], pictures[TAUGHT_PICTURES:][:others]
    rows = [
        {"image": picture.name, "class": labels[value], "geometry": shape}
        for picture in taught
        for value, shape in simulate_strokes(mask_of(picture), rng)
    ]
    wall, cpu = time.perf_counter(), time.process_time()
    geoleaf.teach(taught, output, labels=gpd.GeoDataFrame(rows), start_from=base, progress=ignore)
    cost = f"{time.perf_counter() - wall:.1f} s ({time.process_time() - cpu:.1f} s of CPU)"
    before, after = (errors(model, tested, labels) for model in (base, output))
    changes = (f"{a:.1%} to {b:.1%} ({1 - b / a:.0%} closed)" for a, b in zip(before, after, strict=True))
    return "{} strokes in {}; on {} others, pixel error {}, balanced error {}".format(
        len(rows), cost, len(tested), *changes
    )


def main(data: str, others: str = "40") -> None:
    warnings.filterwarnings("ignore", "'crs' was not provided")  # strokes are in pixels
    with tempfile.TemporaryDirectory() as scratch:
        for base, name, labels in CASES:
            result = measure(base, Path(data, "labelled", name), labels, int(others), Path(scratch, name))
            print(f"{base} on {name}: {result}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
