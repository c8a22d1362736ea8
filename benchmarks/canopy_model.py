"""The figures in docs/canopy-model.md.

Usage, from the repository root: python -m benchmarks.canopy_model DATA_FOLDER
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

import geoleaf
from geoleaf.core.scene import ArrayImage
from geoleaf.core.segmenter import Segmenter
from geoleaf.engine.measure import classify
from geoleaf.models.backends import open_segmenter
from geoleaf.models.store import open_model
from geoleaf.simulation import simulate_trial
from tests.support.daylight import LIGHTS, SAMPLES, YELLOW_SOYBEAN, score_sample


def real_samples(data: Path, scratch: Path, segmenter: Segmenter) -> None:
    sorghum = Image.open(data / "orthos" / "sorghum" / "orthomosaic.tif").convert("RGB")
    bare = np.array(sorghum.crop((260, 500, 580, 1300)))
    for light, relight in LIGHTS.items():
        soybean, lettuce, barley = (
            score_sample(data, name, Path(tempfile.mkdtemp(dir=scratch)), light)["severity_pct"]
            for name in SAMPLES
        )
        yellow, green = soybean[YELLOW_SOYBEAN], soybean.drop(YELLOW_SOYBEAN)
        plant_frac = (classify(ArrayImage(relight(bare)), segmenter) > 0).mean()
        print(
            f"{light}: yellow soybean {yellow.min():.0f} to {yellow.max():.0f}, "
            f"green soybean {green.max():.1f}, "
            f"lettuce {lettuce.max():.1f}, barley {barley.max():.1f}, bare plant_frac {plant_frac:.4f}"
        )


def peanut_photos(data: Path, segmenter: Segmenter) -> None:
    """Plant against ground, in photos of about 0.5 mm reduced sixfold, beside the excess-green rule."""
    folder, rows = data / "labelled" / "peanut_field", []
    for path in sorted((folder / "images").glob("*.jpg")):
        rgb = np.array(Image.open(path).reduce(6))
        mask = np.array(Image.open(folder / "masks" / f"{path.stem}.png")) > 0
        is_plant = np.array(Image.fromarray(mask * np.uint8(255)).reduce(6)) > 127
        is_green = rgb @ np.array([-1, 2, -1]) > 0.1 * rgb.sum(axis=2)
        rows.append(np.stack([is_plant, is_green, classify(ArrayImage(rgb), segmenter)]).reshape(3, -1))
    is_plant, is_green, classes = np.hstack(rows)
    for name, found in (("canopy", classes > 0), ("excess green", is_green > 0)):
        print(f"Peanut plant IoU, {name}: {(found & is_plant).sum() / (found | is_plant).sum():.2f}")
    for name, value in (("ground", 0), ("plants", 1)):
        shares = np.bincount(classes[is_plant == value], minlength=4) / (is_plant == value).sum()
        print(f"Peanut {name}, by class: {shares.round(3)}")


def simulated_trial(scratch: Path) -> None:
    start = time.process_time()
    trial = simulate_trial(scratch / "trial")
    print(f"Simulated in {time.process_time() - start:.1f} s of CPU")
    truth = pd.read_csv(trial.truth, dtype={"plot_id": str})
    for ortho in trial.orthomosaics:
        run = geoleaf.score(ortho, scratch / ortho.stem, plots=trial.plots)
        both = run.plots.merge(truth, on=["plot_id", "date"], suffixes=("", "_true"))
        found, true = both["severity_pct"], both["severity_pct_true"]
        print(
            f"{ortho.stem}: true mean {true.mean():.1f}, measured {found.mean():.1f}, "
            f"Spearman {found.corr(true, method='spearman'):.3f}, "
            f"largest error {(found - true).abs().max():.1f}"
        )


def speed(segmenter: Segmenter) -> None:
    image = ArrayImage(np.random.default_rng(0).integers(0, 256, (2048, 2048, 3), np.uint8))
    start = time.process_time()
    classify(image, segmenter)
    print(f"{2048**2 / 1e6 / (time.process_time() - start):.1f} megapixels per second of CPU")


def main(data: Path) -> None:
    segmenter = open_segmenter(open_model("canopy"), "cpu")
    with tempfile.TemporaryDirectory() as scratch:
        real_samples(data, Path(scratch), segmenter)
        peanut_photos(data, segmenter)
        simulated_trial(Path(scratch))
    speed(segmenter)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
