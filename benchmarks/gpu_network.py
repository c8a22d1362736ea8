"""The GPU back end alone: tiles from host memory to classes in host memory, against a plain float32 loop.

It needs only torch and NumPy, so its network is a stand-in U-Net of about the `leaf` model's size, with
random weights. From the project's folder: PYTHONPATH=. python benchmarks/gpu_network.py [cuda|mps]
"""

import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import torch
from torch import nn

from geoleaf.models.torch_backend.placement import why_unusable
from geoleaf.models.torch_backend.segmenter import TorchSegmenter

WIDTHS = (16, 32, 64, 128)
N_TILES = 256


def block(before: int, after: int, stride: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(before, after, 3, stride, 1), nn.ReLU(), nn.Conv2d(after, after, 3, 1, 1), nn.ReLU()
    )


class StandIn(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList(block(a, b, 2) for a, b in pairwise((3, *WIDTHS)))
        self.up = nn.ModuleList(block(a + b, b, 1) for a, b in pairwise(WIDTHS[::-1]))
        self.head = nn.Conv2d(WIDTHS[0], 4, 3, padding=1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        skips = [x := layer(x) for layer in self.down][:-1]
        for layer in self.up:
            x = layer(torch.cat([nn.functional.interpolate(x, scale_factor=2), skips.pop()], 1))
        return self.head(nn.functional.interpolate(x, scale_factor=2))


def megapixels_a_second(segment: Callable[[np.ndarray], object], tiles: np.ndarray, threads: int) -> float:
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(segment, [*tiles, *tiles]))  # warm up
        start = time.perf_counter()
        list(pool.map(segment, (tiles[number % len(tiles)] for number in range(N_TILES))))
    return N_TILES * tiles[0, ..., 0].size / 1e6 / (time.perf_counter() - start)


def main() -> None:
    device = sys.argv[1] if len(sys.argv) > 1 else "cuda"
    if reason := why_unusable(device):
        sys.exit(f"{reason}, so there is nothing to measure.")
    network = StandIn().eval().to(device)

    @torch.inference_mode()
    def plain(tile: np.ndarray) -> np.ndarray:
        batch = torch.from_numpy(tile.transpose(2, 0, 1)[None] / np.float32(255)).to(device)
        return network(batch).argmax(1).cpu().numpy()

    tiles = np.random.default_rng(0).integers(0, 256, (16, 832, 832, 3), np.uint8)
    baseline = megapixels_a_second(plain, tiles, 1)
    segmenter = TorchSegmenter(network, SimpleNamespace(margin_px=32, network=None, name="stand-in"), device)
    ours = megapixels_a_second(segmenter.segment, tiles, 16)
    print(torch.cuda.get_device_name() if device == "cuda" else device, "torch", torch.__version__)
    print(f"plain loop {baseline:,.0f} Mpx/s; back end {ours:,.0f} Mpx/s; ratio {ours / baseline:.1f}")


if __name__ == "__main__":
    main()
