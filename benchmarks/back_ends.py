"""How far a model's severity in torch, which a GPU runs, is from that in ONNX Runtime, which a CPU runs.

Usage: python benchmarks/back_ends.py PHOTO_FOLDER [--model leaf] [--device cpu] [--every 1]

Each JPEG photo under the folder is scored as a plot of its own. The target is at most 0.5 points.
"""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image

from geoleaf.core.segmenter import Segmenter
from geoleaf.engine.closer_look import classify_picture
from geoleaf.models.backends import open_segmenter
from geoleaf.models.store import open_model
from geoleaf.models.torch_backend.networks import load_for_scoring
from geoleaf.models.torch_backend.segmenter import TorchSegmenter


def severity_pct(path: Path, segmenter: Segmenter) -> float:
    _, classes = classify_picture(np.array(Image.open(path).convert("RGB")), None, segmenter)
    return 100 * np.count_nonzero(classes >= 2) / max(np.count_nonzero(classes >= 1), 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="leaf")
    parser.add_argument("--device", default="cpu", help="where torch runs")
    parser.add_argument("--every", type=int, default=1, help="take one photo in this many")
    args = parser.parse_args()
    model = open_model(args.model)
    by_onnx = open_segmenter(model, "cpu")
    by_torch = TorchSegmenter(load_for_scoring(model), model.card, args.device)
    paths = sorted(args.folder.rglob("*.jpg"))[:: args.every]
    gaps = np.abs([severity_pct(path, by_onnx) - severity_pct(path, by_torch) for path in paths])
    print(f"{len(paths)} photos: severity differs by {gaps.mean():.3f} points, and at most {gaps.max():.2f}")


if __name__ == "__main__":
    main()
