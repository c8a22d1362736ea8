"""The teacher: DINOv2 with a small decoder, which says what is leaf and where disease is."""

from typing import Any

import cv2
import numpy as np
import timm
import torch
from fitting import DEVICE, scores_of
from torch import Tensor, nn

from geoleaf.models.torch_backend.leaf import convolution

BACKBONE = "vit_base_patch14_reg4_dinov2.lvd142m"
_TAPPED_BLOCKS = (2, 5, 8, 11)
_FROZEN_BLOCKS = 4
_SIDES_PX = (448, 672)


class Teacher(nn.Module):
    """Class scores from normalised NCHW RGB whose sides are multiples of 56."""

    def __init__(self) -> None:
        super().__init__()
        self.backbone = timm.create_model(
            BACKBONE, pretrained=True, dynamic_img_size=True, drop_path_rate=0.1
        )
        self.backbone.requires_grad_(False).blocks[_FROZEN_BLOCKS:].requires_grad_(True)
        self.meaning = nn.Sequential(
            convolution(self.backbone.num_features * len(_TAPPED_BLOCKS), 256, 1), convolution(256, 64)
        )
        self.colours = nn.ModuleList(
            [convolution(3, 16), convolution(16, 32, 3, 2), convolution(32, 64, 3, 2)]
        )
        self.mixes = nn.ModuleList(
            nn.Sequential(convolution(2 * width, width), convolution(width, after))
            for width, after in ((64, 32), (32, 16), (16, 16))
        )
        self.head = nn.Conv2d(16, 4, 1)

    def forward(self, rgb: Tensor) -> Tensor:
        taps = self.backbone.forward_intermediates(rgb, _TAPPED_BLOCKS, norm=True, intermediates_only=True)
        found = self.meaning(torch.cat(taps, 1).contiguous(memory_format=torch.channels_last))
        levels = [rgb]
        for layer in self.colours:
            levels.append(layer(levels[-1]))
        for mix in self.mixes:
            detail = levels.pop()
            found = nn.functional.interpolate(found, detail.shape[2:], mode="bilinear").to(detail.dtype)
            found = mix(torch.cat([found, detail], 1))
        return self.head(found)

    def parameter_groups(self) -> list[dict[str, Any]]:
        """The backbone moves slowly, so that it keeps what it knows of things that no label names."""
        decoder = [each for name, each in self.named_parameters() if not name.startswith("backbone")]
        backbone = list(self.backbone.blocks[_FROZEN_BLOCKS:].parameters())
        return [{"params": decoder, "lr": 2e-3}, {"params": backbone, "lr": 2e-5}]

    @torch.inference_mode()
    def opinions(self, pictures: list[np.ndarray]) -> list[np.ndarray]:
        """Each picture's chances of healthy, infected and dead, as uint8, over two sizes and a mirror."""
        total = torch.zeros(len(pictures), 4, *[max(_SIDES_PX)] * 2, device=DEVICE)
        for side_px in _SIDES_PX:
            squares = np.stack([_resized(rgb, (side_px, side_px)) for rgb in pictures])
            rgb = torch.from_numpy(squares).to(DEVICE).permute(0, 3, 1, 2) / 255
            chances = scores_of(self, rgb).softmax(1) + scores_of(self, rgb.flip(3)).softmax(1).flip(3)
            total += nn.functional.interpolate(chances, total.shape[2:], mode="bilinear")
        mean = (total[:, 1:] * 255 / 2 / len(_SIDES_PX)).round().byte().permute(0, 2, 3, 1).contiguous()
        return [
            _resized(each, rgb.shape[1::-1]) for each, rgb in zip(mean.cpu().numpy(), pictures, strict=True)
        ]


def _resized(array: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    shrinks = size[0] * size[1] < array[..., 0].size
    return cv2.resize(array, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)
