"""The `leaf` network: a small ImageNet encoder, and a decoder that does no work at full resolution."""

from itertools import pairwise
from typing import Any

import timm
import torch
from torch import nn

ENCODER = "mobilenetv4_conv_small"
STRIDE_PX = 32
_ENCODER_WIDTHS = (128, 96, 64, 32, 32)
DECODER_WIDTHS = (128, 64, 32, 16, 24)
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
        self.mix = convolution(before, max(before, after))
        self.narrow = convolution(before, after, 1) if after < before else nn.Identity()

    def forward(self, coarser: torch.Tensor, skipped: torch.Tensor) -> torch.Tensor:
        doubled = nn.functional.interpolate(coarser, scale_factor=2.0, mode="nearest", size=None)
        return self.narrow(self.mix(doubled + self.skip(skipped)))


class LeafNetwork(nn.Module):
    """Class scores from normalised NCHW RGB whose sides are multiples of `STRIDE_PX`.

    The coarse levels tell a leaf from its background. The finest is at half resolution, and scores each of
    its four pixels apart. No layer pools over the whole tile.
    """

    def __init__(self, n_classes: int, pretrained: bool = False) -> None:
        super().__init__()
        source: Any = timm.create_model(ENCODER, pretrained=pretrained)
        stem = nn.Sequential(source.conv_stem, source.bn1)
        self.encoder = nn.ModuleList([stem, *source.blocks[:-1]])  # the last block feeds the classifier
        vars(self.encoder)["output_stride"] = STRIDE_PX  # as other architectures' encoders state it
        _shorten_reach(self.encoder[-1])
        self.context = convolution(_ENCODER_WIDTHS[0], DECODER_WIDTHS[0], 1)
        widths = zip(_ENCODER_WIDTHS[1:], pairwise(DECODER_WIDTHS), strict=True)
        self.decoder = nn.ModuleList(_Level(skipped, *pair) for skipped, pair in widths)
        self.head = nn.Conv2d(DECODER_WIDTHS[-1], 4 * n_classes, 1)
        for each in self.head.parameters():  # the four pixels start alike, so that no chequers are learnt
            each.data = each.data[:n_classes].repeat_interleave(4, dim=0)

    def forward(self, rgb: torch.Tensor) -> torch.Tensor:
        levels = [rgb]
        for stage in self.encoder:
            levels.append(stage(levels[-1]))
        found = self.context(levels.pop())
        for level in self.decoder:
            found = level(found, levels.pop())
        return nn.functional.pixel_shuffle(self.head(found), 2)


def _shorten_reach(stage: nn.Module) -> None:
    """Cut the coarsest stage's 5 by 5 kernels to their middles, because every tile's halo pays for reach."""
    for layer in stage.modules():
        if isinstance(layer, nn.Conv2d) and layer.kernel_size == (5, 5):
            layer.weight = nn.Parameter(layer.weight.detach()[..., 1:-1, 1:-1].clone())
            layer.kernel_size = (3, 3)
            layer.padding = (1, 1)
