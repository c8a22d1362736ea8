"""A ResNet that names the class of a patch's centre pixel, and slides over a picture at three scales.

Each cell of a ResNet's last feature map looks at a window round one point, so one pass over a picture
answers for all its windows. That pass sees the picture go on past a window's border, where a lone patch has
zeros, and a network trained on lone patches comes to rely on those zeros. So a batch's patches are laid side
by side in training: what lies past a border is then another patch, and the network learns to ignore it.
"""

import math
from fractions import Fraction
from typing import Any

import timm
import torch
from timm.models.resnet import BasicBlock, ResNet
from torch import Tensor, nn
from torch.nn import functional

from geoleaf.core.card import ModelCard
from geoleaf.models.patch_geometry import SCALES, STEP_PX, PatchGeometry
from geoleaf.models.torch_backend.placement import laid_out


class PatchNetwork(nn.Module):
    """A patch classifier of normalised NCHW RGB. Training fits `centres`, and scoring runs `forward`."""

    def __init__(self, card: ModelCard, *, pretrained: bool) -> None:
        super().__init__()
        assert card.network is not None
        self.geometry = PatchGeometry.of(card.network)
        name = (card.network.encoder or "").removeprefix("tu-")
        resnet: Any = timm.create_model(name, pretrained=pretrained, num_classes=0)
        if not _is_plain(resnet):
            raise ValueError("a patch classifier's encoder is tu-resnet18 or tu-resnet34")
        stem = [resnet.conv1, resnet.bn1, resnet.act1, resnet.maxpool]
        self.trunk = nn.Sequential(*stem, resnet.layer1, resnet.layer2, resnet.layer3)
        self.last_stage = resnet.layer4
        self.head = nn.Conv2d(resnet.num_features, len(card.classes), 1)

    def centres(self, patches: Tensor) -> Tensor:
        """Score the pixel at (side / 2, side / 2) of each patch, shaped (n, classes, 1, 1)."""
        count, bands, side, _ = patches.shape
        rows = max(each for each in range(1, math.isqrt(count) + 1) if count % each == 0)
        mosaic = patches.reshape(rows, -1, bands, side, side).permute(2, 0, 3, 1, 4)
        mosaic = laid_out(mosaic.reshape(1, bands, rows * side, -1))
        # The last stage keeps every other cell, and the centres must be among those.
        cells_a_side = side // (2 * STEP_PX)
        first, skipped = divmod(cells_a_side, 2)
        cells = self.last_stage(self.trunk(mosaic)[:, :, skipped:, skipped:])
        scores = self.head(cells[:, :, first::cells_a_side, first::cells_a_side])
        return scores[0].flatten(1).T[:, :, None, None]

    def windows(self, picture: Tensor) -> Tensor:
        """Score the windows centred on every `STEP_PX`th pixel, from the first."""
        features = self.trunk(picture)
        # With no stride, and kernels spread to match, the last stage gives the cells that it would skip too.
        for number, block in enumerate(self.last_stage):
            inner = block.bn1(_unstrided(block.conv1, features, 2 if number else 1)).relu()
            if block.downsample is not None:
                features = block.downsample[1](_unstrided(block.downsample[0], features, 1))
            features = (features + block.bn2(_unstrided(block.conv2, inner, 2))).relu()
        return self.head(features)

    def forward(self, rgb: Tensor) -> Tensor:
        """Give the logarithm of the three heat maps' mean. Sides are multiples of the geometry's stride."""
        first, *rest = (self._heat_map(rgb, scale / self.geometry.reduction) for scale in SCALES)
        return (sum(rest, first) / len(SCALES)).clamp(min=1e-7).log()

    def _heat_map(self, rgb: Tensor, zoom: Fraction) -> Tensor:
        if zoom.numerator > 1:  # repeating pixels and then pooling them averages by area
            rgb = functional.interpolate(rgb, scale_factor=float(zoom.numerator))
        resized = functional.avg_pool2d(rgb, zoom.denominator)
        # Half a step in, so that each window is centred on the square that its answer is spread over.
        scores = self.windows(resized[:, :, STEP_PX // 2 :, STEP_PX // 2 :])
        return functional.interpolate(scores.softmax(1), scale_factor=float(STEP_PX / zoom), mode="bilinear")


def _unstrided(layer: nn.Conv2d, features: Tensor, spread: int) -> Tensor:
    padding = spread * (layer.kernel_size[0] // 2)
    return torch.conv2d(features, layer.weight, None, 1, padding, spread)


def _is_plain(network: nn.Module) -> bool:
    """Say whether a ResNet's last stage has only the blocks that `windows` spells out."""
    blocks: Any = network.layer4 if isinstance(network, ResNet) else []
    return (
        len(blocks) > 0
        and all(type(block) is BasicBlock and block.se is None for block in blocks)
        and isinstance(blocks[0].downsample[0], nn.Conv2d)
        and blocks[0].conv1.stride == (2, 2)
    )
