"""What the layers of a network take and give on the training pictures, which rounding them depends on."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
import torch
from brushes import Rng, log_uniform, pick
from cameras import by_another_camera, relit
from fitting import normalised
from material import WORKING_PX
from PIL import Image
from sources import Picture
from torch import Tensor, nn

_BATCHES, _CHIPS, _SIDE_PX = 100, 8, 256
_BLANKED_SHARE = 0.05
_PATCHES_A_CHIP = 256
_HELD_SHARE = 0.999
"""A channel's range holds all that it gives in this share of the chips."""


class Range(NamedTuple):
    """The least and the most of each channel of a tensor."""

    least: Tensor
    most: Tensor


@dataclass
class Seen:
    """Samples from one layer: each chip's extremes in each channel, and sums of the patches under its kernel.

    The sums are for each group of channels that the kernel mixes.
    """

    n_patches: int = 0
    sums: Tensor = field(default_factory=lambda: torch.zeros(()))
    products: Tensor = field(default_factory=lambda: torch.zeros(()))
    inputs: list[Range] = field(default_factory=list)
    outputs: list[Range] = field(default_factory=list)

    @property
    def taken(self) -> Range:
        return _usual(self.inputs)

    @property
    def given(self) -> Range:
        return _usual(self.outputs)

    @property
    def means(self) -> Tensor:
        return self.sums / self.n_patches

    @property
    def covariances(self) -> Tensor:
        return self.products / self.n_patches - self.means[:, :, None] * self.means[:, None]


def _usual(ranges: list[Range]) -> Range:
    least, most = (torch.cat(each) for each in zip(*ranges, strict=True))
    return Range(least.quantile(1 - _HELD_SHARE, dim=0), most.quantile(_HELD_SHARE, dim=0))


def watch(network: nn.Module, layers: Iterable[nn.Module], pictures: list[Picture]) -> dict[nn.Module, Seen]:
    """Run the network on chips of the pictures, and sample these layers."""
    seen = {layer: Seen() for layer in layers}
    with ExitStack() as hooks, torch.no_grad():
        for layer, each in seen.items():
            hooks.enter_context(layer.register_forward_hook(partial(_sample, each)))
        for batch in _batches(pictures):
            network(batch)
    return seen


def _sample(seen: Seen, layer: nn.Module, inputs: tuple[Tensor], output: Tensor) -> None:
    for ranges, tensor in ((seen.inputs, inputs[0]), (seen.outputs, output)):
        ranges.append(Range(tensor.amin((2, 3)), tensor.amax((2, 3))))
    if isinstance(layer, nn.Conv2d):
        side = layer.kernel_size[0]
        windows = inputs[0].unfold(2, side, 1).unfold(3, side, 1)
        rows, columns = (torch.randint(count, (_PATCHES_A_CHIP,)) for count in windows.shape[2:4])
        patches = windows[:, :, rows, columns].transpose(1, 2).flatten(2).flatten(0, 1)
        groups = patches.unflatten(1, (layer.groups, -1)).transpose(0, 1).double()
        seen.n_patches += len(patches)
        seen.sums = seen.sums + groups.sum(1)
        seen.products = seen.products + groups.mT @ groups


def _batches(pictures: list[Picture]) -> Iterator[Tensor]:
    rng = np.random.default_rng(0)
    sources = sorted({each.source for each in pictures})
    sets = [[each for each in pictures if each.source == source] for source in sources]
    for _ in range(_BATCHES):
        chips = [_chip(pick(rng, pick(rng, sets)), rng) for _ in range(_CHIPS)]
        yield normalised(relit(torch.from_numpy(np.stack(chips))))


def _chip(picture: Picture, rng: Rng) -> np.ndarray:
    """Cut a square at some scale. A few get a black or white part, as at the edge of an orthomosaic."""
    rgb = np.array(Image.open(picture.path).convert("RGB"))
    picture_px = WORKING_PX * log_uniform(rng, 0.25, 1.5)
    zoom = picture_px / np.sqrt(rgb[..., 0].size)
    rgb = cv2.resize(rgb, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    rgb = np.pad(rgb, ((0, _SIDE_PX), (0, _SIDE_PX), (0, 0)), mode="symmetric")
    top, left = rng.integers(np.array(rgb.shape[:2]) - _SIDE_PX)
    chip = by_another_camera(rgb[top : top + _SIDE_PX, left : left + _SIDE_PX].copy(), picture_px, rng)
    if rng.random() < _BLANKED_SHARE:
        chip[:, : rng.integers(_SIDE_PX)] = rng.choice([0, 255])
    return chip
