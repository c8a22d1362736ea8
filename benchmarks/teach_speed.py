"""How much longer scoring takes with a taught model, on large simulated mosaics and on photos.

    python benchmarks/teach_speed.py FOLDER [MEGAPIXELS] [PHOTOS]

The mosaics are made once and kept in FOLDER. PHOTOS is a folder of pictures, which are scored with `leaf`.
The scribbles have random classes. That is the worst case, in which the lesson looks at nearly every pixel.
"""

import sys
from pathlib import Path

import geopandas as gpd
import measuring
import numpy as np
import pandas as pd
from large_trial import large_trial

CLASSES = ["non_plant", "healthy", "infected", "dead"]
SCRIBBLES = 80
LEAF_MEGAPIXELS = 150


def compare(folder: Path, labels: Path, *inputs: object) -> str:
    model = folder / "taught"
    measuring.geoleaf("teach", *inputs, "--labels", labels, "-o", model, "--overwrite", "--progress", "none")
    score = ["score", *inputs, "-o", folder / "scored", "--overwrite", "--progress", "none"]
    plain, taught = (measuring.geoleaf(*score, "--model", each) for each in ("auto", model))
    wall = taught.seconds / plain.seconds
    cpu = taught.cpu_seconds / plain.cpu_seconds
    peaks = f"peaks of {plain.peak_gb:.2f} and {taught.peak_gb:.2f} GB"
    return f"taught, {wall:.2f} times the {plain.seconds:.1f} s, and {cpu:.2f} times the CPU time; {peaks}"


def main(folder: str, megapixels: str = "1000", photos: str = "") -> None:
    rng = np.random.default_rng(0)
    classes = {"class": np.resize(CLASSES, SCRIBBLES)}
    for base, size, gsd_m in (("canopy", float(megapixels), 0.005), ("leaf", LEAF_MEGAPIXELS, 0.001)):
        trial = large_trial(Path(folder), size, gsd_m)
        plots = gpd.read_file(trial.plots).geometry.sample(SCRIBBLES, replace=True, random_state=rng)
        dots = plots.sample_points(1, rng=rng).buffer(6 * gsd_m).reset_index(drop=True)
        gpd.GeoDataFrame(classes, geometry=dots).to_file(labels := Path(folder, "dots.gpkg"))
        cost = compare(Path(folder), labels, trial.ortho, "--plots", trial.plots)
        print(f"{base}, {trial.megapixels:,.0f} megapixels: {cost}", flush=True)
    if photos:
        names = sorted(path.name for path in Path(photos).iterdir())
        x, y = rng.integers(0, 200, (2, SCRIBBLES))
        clicks = pd.DataFrame(classes | {"image": rng.choice(names[:3], SCRIBBLES), "x": x, "y": y})
        clicks.to_csv(labels := Path(folder, "clicks.csv"), index=False)
        print(f"leaf, {len(names)} photos: {compare(Path(folder), labels, photos)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
