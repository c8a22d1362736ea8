"""How much of a model's error ten scribbled pictures remove, on other pictures of the same public set.

    python benchmarks/teach_accuracy.py DATA [MODEL]

The scribbles are simulated from the masks. Each class gets four strokes, that start anywhere or else on the
model's mistakes, or ten clicks. Neither model was fitted to its sets. The method was developed on every
second picture of all but the grape set, and this uses the rest. Each figure is the mean of three draws.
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
from strokes import simulate_clicks, simulate_strokes

import geoleaf
from geoleaf.core.events import ignore
from geoleaf.core.segmenter import Segmenter
from geoleaf.core.survey_options import SurveyOptions
from geoleaf.labels.classes import bits, parse_meaning
from geoleaf.models.backends import open_segmenter
from geoleaf.models.store import open_model
from geoleaf.models.taught.lesson import Lesson
from geoleaf.survey.canvases import Canvas, with_field
from geoleaf.survey.opening import open_survey
from geoleaf.training.teaching.examples import describe_window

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
MOST_PICTURES = 50
DRAWS = 3
MANNERS = {
    "strokes anywhere": lambda seen, rng: simulate_strokes(seen.mask, rng),
    "strokes on mistakes": lambda seen, rng: simulate_strokes(seen.mask, rng, seen.mistakes(None)),
    "clicks": lambda seen, rng: simulate_clicks(seen.mask, rng),
}


def mask_of(picture: Path) -> np.ndarray:
    """Read a picture's mask. Where three experts voted, a lesion is what two of them marked."""
    name = f"{picture.stem}.png"
    if (votes := picture.parents[1] / "votes" / name).exists():
        return (np.asarray(Image.open(votes)) >= 2).view(np.uint8)
    return np.asarray(Image.open(picture.parents[1] / "masks" / name))


class Seen:
    """A picture as the base model sees it, which is computed once for all the lessons."""

    def __init__(self, canvas: Canvas, base: Segmenter, labels: list[str]) -> None:
        self.path = canvas.path
        self.mask = mask_of(canvas.path)
        image = canvas.as_scored(canvas.open(), base)
        self._features, _ = describe_window(image, image.window, canvas.reader(base))
        self._allowed = np.array([bits(parse_meaning(label, ""), base.card.classes) for label in labels])

    def mistakes(self, lesson: Lesson | None) -> np.ndarray:
        """Mark the pixels of the mask that get a wrong class."""
        classes = lesson.classes(self._features) if lesson else self._features.base
        classes = cv2.resize(classes, self.mask.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        return self._allowed[self.mask] >> classes & 1 == 0


def errors(pictures: list[Seen], lesson: Lesson | None, labels: list[str]) -> np.ndarray:
    """Return the share of all pixels that are wrong, and the mean of that share over the mask's classes."""
    kinds = np.unique(labels, return_inverse=True)[1]
    counts = np.zeros((kinds.max() + 1, 2))
    for picture in pictures:
        cells = 2 * kinds[picture.mask] + picture.mistakes(lesson)
        counts += np.bincount(cells.ravel(), minlength=counts.size).reshape(-1, 2)
    return np.array([counts[:, 1].sum() / counts.sum(), (counts[:, 1] / counts.sum(axis=1)).mean()])


def see(base: str, folder: Path, labels: list[str], rng: np.random.Generator) -> list[Seen]:
    paths = sorted((folder / "images").iterdir())
    paths = list(rng.permutation(paths if folder.name in UNSEEN_SETS else paths[1::2]))[:MOST_PICTURES]
    model = open_segmenter(open_model(base), "cpu")
    _, survey = open_survey(paths, None, SurveyOptions(), ignore)
    canvases = {each.path: each for each in with_field(survey.canvases(), model.card, ignore)}
    return [Seen(canvases[path], model, labels) for path in paths]


def measure(base: str, folder: Path, labels: list[str], output: Path) -> Iterator[str]:
    rng = np.random.default_rng(0)
    pictures = see(base, folder, labels, rng)
    for manner, simulate in MANNERS.items():
        results = []
        costs = []
        for start in range(0, DRAWS * TAUGHT_PICTURES, TAUGHT_PICTURES):
            taught = pictures[start : start + TAUGHT_PICTURES]
            strokes = gpd.GeoDataFrame(
                {"image": each.path.name, "class": labels[value], "geometry": shape}
                for each in taught
                for value, shape in simulate(each, rng)
            )
            began = np.array([time.perf_counter(), time.process_time()])
            paths = [each.path for each in taught]
            geoleaf.teach(paths, output, labels=strokes, start_from=base, overwrite=True, progress=ignore)
            costs.append(np.subtract([time.perf_counter(), time.process_time()], began))
            others = [each for each in pictures if each not in taught]
            results.append([errors(others, lesson, labels) for lesson in (None, open_model(output).lesson)])
        pixel, balanced = (describe(*each) for each in np.transpose(results))
        wall, cpu = np.max(costs, axis=0)
        yield (
            f"{manner}, at most {wall:.1f} s ({cpu:.1f} s of CPU); "
            f"on {len(others)} others, pixel error {pixel}, balanced error {balanced}"
        )


def describe(before: np.ndarray, after: np.ndarray) -> str:
    closed = ", ".join(f"{share:.0%}" for share in 1 - after / before)
    return (
        f"{before.mean():.2%} to {after.mean():.2%} ({1 - after.sum() / before.sum():.0%} closed: {closed})"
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
