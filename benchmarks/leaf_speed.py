"""`leaf` against `leaf-0.2`, and against the peanut paper's DeepLabV3+ on ResNet50 in torch, on this CPU.

python benchmarks/leaf_speed.py [MODEL]

Each segments the same picture, on all cores. The first two go through the engine and pay for their halos;
ResNet50 is given whole tiles with none. Weights do not change the speed, so ResNet50's are random.
"""

import sys
import time
from collections.abc import Callable

import numpy as np
import torch

from geoleaf.core.card import BUILT_IN_CLASSES
from geoleaf.core.scene import ArrayImage
from geoleaf.core.threads import default_workers
from geoleaf.engine.measure import classify
from geoleaf.models.backends import open_segmenter
from geoleaf.models.store import open_model
from geoleaf.training.new_model import new_model
from geoleaf.training.presets import PRESETS

TILE_PX, TILES_ACROSS, REPEATS = 768, 2, 3


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def main() -> None:
    side = TILE_PX * TILES_ACROSS
    rgb = np.random.default_rng(0).integers(0, 256, (side, side, 3), np.uint8)
    leaf = open_segmenter(open_model(sys.argv[1] if len(sys.argv) > 1 else "leaf"), "cpu")
    resnet = new_model("resnet", BUILT_IN_CLASSES, PRESETS["peanut-resnet50"], pretrained=False)[1]
    resnet = resnet.to(memory_format=torch.channels_last)
    torch.set_num_threads(default_workers())

    @torch.inference_mode()
    def run_resnet() -> None:
        for row in torch.from_numpy(rgb).split(TILE_PX):
            for tile in row.split(TILE_PX, dim=1):
                resnet(tile.contiguous()[None].permute(0, 3, 1, 2) / 255).max(dim=1)

    earlier = open_segmenter(open_model("leaf-0.2"), "cpu")
    works = {
        "leaf": lambda: classify(ArrayImage(rgb), leaf),
        "leaf-0.2": lambda: classify(ArrayImage(rgb), earlier),
        "ResNet50": run_resnet,
    }
    times = np.min([[seconds(work) for work in works.values()] for _ in range(REPEATS)], axis=0)
    print(f"{default_workers()} cores, best of {REPEATS}:")
    for name, time_s in zip(works, times, strict=True):
        print(f"{name}: {side**2 / 1e6 / time_s:.2f} Mpx/s; leaf takes {times[0] / time_s:.2f} times as long")


if __name__ == "__main__":
    main()
