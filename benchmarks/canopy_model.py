"""Print the figures in docs/accuracy.md and docs/canopy-model.md.

Usage, from the repository root: python -m benchmarks.canopy_model DATA_FOLDER
"""

import itertools
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from geoleaf.core.scene import ArrayImage
from geoleaf.engine.measure import classify
from geoleaf.models.backends import open_segmenter
from geoleaf.models.store import open_model
from tests.support import collages
from tests.support.daylight import LIGHTS, SAMPLES, YELLOW_SOYBEAN, half_in_shadow, score_sample

WHEAT_DAYS = (4, 16, 31, 46, 67, 73, 74, 80)


def wheat_season(data: Path, scratch: Path) -> None:
    book = pd.read_csv(data / "trials" / "wheat" / "EX_DATA.csv", dtype={"PLOT": str}).set_index("PLOT")
    for day in WHEAT_DAYS:
        plots = score_sample(data, day, scratch)
        severity = plots["severity_pct"]
        agreement = severity.corr(book["MAT_DAY"]) if severity.std() > 1 else np.nan
        print(
            f"Wheat day {day}: cover {plots['plant_frac'].median():.2f}, severity {severity.median():.1f}, "
            f"r with maturity {agreement:.2f}, no_canopy {plots['flags'].str.contains('no_canopy').sum()}"
        )


def relit_samples(data: Path, scratch: Path) -> None:
    segmenter = open_segmenter(open_model("canopy"))
    sorghum = Image.open(data / "orthos" / "sorghum" / "orthomosaic.tif").convert("RGB")
    for label, light in (LIGHTS | {"half in shadow": half_in_shadow}).items():
        wheat, soybean, lettuce, barley = (
            score_sample(data, name, scratch, label if label in LIGHTS else light)["severity_pct"]
            for name in (73, *SAMPLES)
        )
        yellow = soybean[YELLOW_SOYBEAN]
        bare = classify(ArrayImage(light(np.array(sorghum))), segmenter)[500:1300, 260:580]
        print(
            f"{label}: wheat day 73 {wheat.median():.1f}, yellow soybean {yellow.min():.0f} to "
            f"{yellow.max():.0f}, green soybean {soybean.drop(YELLOW_SOYBEAN).median():.1f}, lettuce "
            f"{lettuce.median():.1f}, barley {barley.median():.1f}, sorghum cover {(bare > 0).mean():.4f}"
        )


def labelled_photos(data: Path, name: str, reduction: int) -> None:
    """Compare plant against ground with people's masks, in photos reduced to about 3 mm and read alone."""
    segmenter = open_segmenter(open_model("canopy"))
    folder = data / "labelled" / name
    rows = []
    for path in sorted((folder / "images").glob("*.jpg")):
        rgb = np.array(Image.open(path).convert("RGB").reduce(reduction))
        mask = np.array(Image.open(folder / "masks" / f"{path.stem}.png")) > 0
        is_plant = np.array(Image.fromarray(mask * np.uint8(255)).reduce(reduction)) > 127
        is_green = rgb @ np.array([-1, 2, -1]) > 0.1 * rgb.sum(axis=2)
        classes = classify(ArrayImage(rgb), segmenter, workers=1)
        rows.append(np.stack([is_plant, is_green, classes]).reshape(3, -1))
    is_plant, is_green, classes = np.hstack(rows)
    for rule, found in (("canopy", classes > 0), ("excess green", is_green > 0)):
        print(f"{name}, plant IoU by {rule}: {(found & is_plant).sum() / (found | is_plant).sum():.2f}")
    print(f"{name}, ground called discoloured: {(classes[is_plant == 0] > 1).mean():.2%}")


def collage_trials(data: Path) -> None:
    """Measure simulated layouts that are painted with real pixels, so that their severity is known."""
    for symptom in collages.SYMPTOMS:
        errors = []
        agreements = []
        for soil, green in zip(collages.SOILS, itertools.cycle(collages.GREENS)):
            trial = collages.collage(data, soil, green, symptom)
            found = trial.measured().severity_pct
            errors.append(np.abs(found - trial.severity_pct).mean().round(1))
            agreements.append(np.corrcoef(found, trial.severity_pct)[0, 1].round(2))
        print(f"Collages, {symptom} on {', '.join(collages.SOILS)}: error", *errors, "; r", *agreements)


def main(data: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        wheat_season(data, Path(scratch))
        relit_samples(data, Path(scratch))
    labelled_photos(data, "peanut_field", 6)
    labelled_photos(data, "ews_wheat", 3)
    collage_trials(data)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
