"""The `leaf` network: a small ImageNet encoder, and a decoder that spends little at full resolution."""

from itertools import pairwise
from typing import Any

import timm
import torch
from torch import nn

ENCODER = "mobilenetv4_conv_small"
STRIDE_PX = 32
_ENCODER_WIDTHS = (128, 96, 64, 32, 32)
_DECODER_WIDTHS = (128, 96, 48, 16, 8)
"""Both run from the coarsest level to the finest. CPU kernels work on eight channels at a time."""


def convolution(before: int, after: int, side: int = 3, stride: int = 1) -> nn.Sequential:
    """A convolution with batch normalisation and a ReLU."""
    layer = nn.Conv2d(before, after, side, stride, side // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(after), nn.ReLU(inplace=True))


class _Level(nn.Module):
    """Adds the encoder's features at one resolution to what the coarser levels found."""

    def __init__(self, skipped: int, before: int, after: int) -> None:
        super().__init__()
        self.skip = nn.Sequential(nn.Conv2d(skipped, before, 1, bias=False), nn.BatchNorm2d(before))
        self.mix = nn.Sequential(convolution(before, before), convolution(before, after, 1))

    def forward(self, coarser: torch.Tensor, skipped: torch.Tensor) -> torch.Tensor:
        return self.mix(_doubled(coarser) + self.skip(skipped))


class LeafNetwork(nn.Module):
    """Class scores from normalised NCHW RGB whose sides are multiples of `STRIDE_PX`.

    The coarse levels tell a leaf from its background, and the finest follows the rims of small lesions.
    No layer pools over the whole tile.
    """

    def __init__(self, n_classes: int, pretrained: bool = False) -> None:
        super().__init__()
        source: Any = timm.create_model(ENCODER, pretrained=pretrained)
        stem = nn.Sequential(source.conv_stem, source.bn1)
        self.encoder = nn.ModuleList([stem, *source.blocks[:-1]])  # the last block feeds the classifier
        vars(self.encoder)["output_stride"] = STRIDE_PX  # as other architectures' encoders state it
        self.context = convolution(_ENCODER_WIDTHS[0], _DECODER_WIDTHS[0])
        widths = zip(_ENCODER_WIDTHS[1:], pairwise(_DECODER_WIDTHS), strict=True)
        self.decoder = nn.ModuleList(_Level(skipped, *pair) for skipped, pair in widths)
        finest = _DECODER_WIDTHS[-1]
        self.colour = convolution(3, finest)
        self.rims = convolution(finest, finest)
        self.head = nn.Conv2d(finest, n_classes, 1)

    def forward(self, rgb: torch.Tensor) -> torch.Tensor:
        levels = [rgb]
        for stage in self.encoder:
            levels.append(stage(levels[-1]))
        found = self.context(levels.pop())
        for level in self.decoder:
            found = level(found, levels.pop())
        return self.head(self.rims(_doubled(found) + self.colour(rgb)))


def _doubled(features: torch.Tensor) -> torch.Tensor:
    return nn.functional.interpolate(features, scale_factor=2.0, mode="nearest", size=None)
