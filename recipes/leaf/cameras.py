"""Showing a chip as another camera would, in another light, or on another ground."""

import cv2
import numpy as np
import torch
from brushes import Colours, Rng, log_uniform
from material import NON_PLANT
from torch import Tensor

_SHEETS = Colours((170, 390), (0.1, 0.95), (0.1, 1))
"""Any hue but a leaf's green or yellow."""
_REDUCTIONS = (1.8, 7.5)
_FEWEST_PX = 50
"""Across a whole picture. With fewer, its labels would ask for what cannot be seen."""


def on_another_sheet(chip: np.ndarray, labels: np.ndarray, rng: Rng) -> np.ndarray:
    """Dye a white ground, so that a coloured sheet is not taken for coloured light on the leaf."""
    ground = cv2.blur((labels == NON_PLANT).astype(np.float32), (3, 3))[..., None]
    return (chip * (1 - ground * (1 - _SHEETS.draw(rng)))).astype(np.uint8)


def by_another_camera(chip: np.ndarray, picture_px: float, rng: Rng) -> np.ndarray:
    """Give the chip fewer pixels, sharpen it, compress it or leave it. Its picture is `picture_px` across."""
    draw = rng.random()
    if draw < 0.24 and picture_px > 2 * _FEWEST_PX:
        least, most = _REDUCTIONS
        side_px = round(len(chip) / log_uniform(rng, least, min(most, picture_px / _FEWEST_PX)))
        return cv2.resize(cv2.resize(chip, (side_px, side_px), interpolation=cv2.INTER_AREA), chip.shape[:2])
    if draw < 0.5:
        amount = rng.uniform(0.2, 1.2)
        return cv2.addWeighted(chip, 1 + amount, cv2.GaussianBlur(chip, (0, 0), 1), -amount, 0)
    return _compressed(chip, rng) if draw < 0.62 else chip


def relit(chips: Tensor) -> Tensor:
    """NCHW RGB in 0..1, each chip under its own exposure, white balance, shade and noise."""
    rgb = chips.permute(0, 3, 1, 2) / 255

    def noise(spread: float, channels: int = 1, side: int = 1) -> Tensor:
        return torch.randn(len(rgb), channels, side, side, device=rgb.device).clamp(-2.2, 2.2) * spread

    shade = torch.nn.functional.interpolate(noise(1, side=5), rgb.shape[2:], mode="bicubic")
    shade = 1 - (shade * (2 + noise(8).abs())).sigmoid() * (noise(0.4) - 0.3).clamp(0, 0.5)
    warmth = noise(0.055) * torch.tensor([0.7, 0, -1.3], device=rgb.device).view(1, 3, 1, 1)
    rgb = rgb ** noise(0.12).exp() * (noise(0.16) + noise(0.02, 3) + warmth).exp() * shade
    grey = rgb.mean(dim=1, keepdim=True)
    rgb = grey + (rgb - grey) * noise(0.18).exp()
    rgb = rgb + (1 - rgb) * (noise(0.08) - 0.05).clamp(min=0)  # haze
    return (rgb + torch.randn_like(rgb[0]) * (noise(0.015) - 0.005).clamp(min=0)).clamp(0, 1)


def _compressed(rgb: np.ndarray, rng: Rng) -> np.ndarray:
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(60, 96))]
    _, jpeg = cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), quality)
    return cv2.cvtColor(cv2.imdecode(jpeg, cv2.IMREAD_COLOR), cv2.COLOR_BGR2RGB)
