"""`geoleaf score` on a GPU against the same machine's CPU: their agreement, and their times.

Usage: python benchmarks/gpu_speed.py DATA SCRATCH_FOLDER [--megapixels 1000] [--device cuda]
"""

import argparse
import json
from pathlib import Path
from typing import Any

import measuring
from large_trial import large_trial

import geoleaf


def largest_difference(images: Path, output: Path, device: str, **options: Any) -> str:
    runs = [geoleaf.score(images, output, device=each, overwrite=True, **options) for each in ("cpu", device)]
    points = (runs[0].main_table()["severity_pct"] - runs[1].main_table()["severity_pct"]).abs()
    return f"{points.count()} severities differ from the CPU's by at most {points.max():.3f} points"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--megapixels", type=float, default=1000)
    parser.add_argument("--device", default="cuda")
    args = parser.parse_args()
    output = args.folder / "run"
    trial = large_trial(args.folder, args.megapixels)
    print(f"{trial.megapixels:,.0f} simulated Mpx, {trial.plot_megapixels:,.0f} of them in plots")
    for device in (args.device, "cpu"):
        cost = measuring.score(trial.ortho, trial.plots, output, "--device", device, "--model", "leaf")
        timings = json.loads((output / "run.json").read_bytes())["timings_s"]
        print(f"{device}: {cost.seconds:.1f} s and {cost.peak_gb:.1f} GB of host memory; steps: {timings}")
    for model, gsd_m in (("leaf", 0.001), ("canopy", 0.005)):
        small = large_trial(args.folder, 17, gsd_m)
        agreement = largest_difference(small.ortho, output, args.device, plots=small.plots, model=model)
        print(f"{model}, simulated plots: {agreement}")
    photos = args.data / "labelled" / "leaf_boxes" / "valid" / "images"
    print(f"leaf, real photos: {largest_difference(photos, output, args.device, model='leaf')}")


if __name__ == "__main__":
    main()
