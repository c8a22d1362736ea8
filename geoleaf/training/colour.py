"""Random changes of light and camera, made to a whole batch on the device that trains.

Batches are float RGB in 0..1, shaped (n, 3, height, width).
"""

import math

import torch
from torch import Tensor
from torch.nn import functional

from geoleaf.training.settings import Colour

_BLUR_RADIUS_PX = 3


def jitter(rgb: Tensor, colour: Colour) -> Tensor:
    """Recolour a batch as other cameras might have seen it on other days. Its labels stay true."""
    if colour == Colour():
        return rgb
    rgb = _tinted(rgb, _around_zero(rgb, math.radians(colour.hue_deg)), _factor(rgb, colour.saturation))
    mean = rgb.mean((1, 2, 3), keepdim=True)
    rgb = mean + (rgb - mean) * _factor(rgb, colour.contrast)
    gain = _factor(rgb, colour.brightness) ** _sometimes(rgb, colour.brightness_chance)
    rgb = rgb * (gain * (1 + _around_zero(rgb, colour.white_balance, channels=3)))
    if colour.shadow_chance:
        rgb = _shadowed(rgb, colour.shadow_chance)
    if colour.blur_px:
        rgb = _blurred(rgb, _uniform(rgb) * colour.blur_px * _sometimes(rgb, colour.blur_chance))
    if colour.noise:
        strength = _uniform(rgb) * colour.noise * _sometimes(rgb, colour.noise_chance)
        rgb = rgb + torch.randn_like(rgb) * strength
    return rgb.clamp(0, 1)


def repaint(rgb: Tensor) -> Tensor:
    """Turn patches of a batch yellow, brown, grey or green, which it may not itself show."""
    for _ in range(2):
        hue = _around_zero(rgb, math.radians(75)) - math.radians(15)
        other = _tinted(rgb, hue, _factor(rgb, (0.3, 2.0))) * _factor(rgb, (0.5, 1.7))
        rgb = torch.lerp(rgb, other.clamp(0, 1), _patches(rgb, cells=6, sharpness=12))
    return rgb


def spot(rgb: Tensor) -> Tensor:
    """Paint yellow, brown and black spots of several sizes on a batch, as lesions look on a leaf."""
    for spacing_px in (6, 14, 32):
        coarse = torch.randn(len(rgb), 1, *[rgb.shape[2] // spacing_px + 2] * 2, device=rgb.device)
        field = functional.interpolate(coarse, rgb.shape[2:], mode="bicubic")
        inside = torch.sigmoid((field - 1.3) * _factor(rgb, (5, 20))) * _sometimes(rgb, 0.6)
        green = 0.55 + 0.4 * _uniform(rgb)
        tone = torch.cat([torch.ones_like(green), green, green * 0.7 * _uniform(rgb)], dim=1)
        rgb = torch.lerp(rgb, (tone * rgb[:, 1:2] * _factor(rgb, (0.4, 1.7))).clamp(0, 1), inside)
    return rgb


def _uniform(rgb: Tensor, channels: int = 1) -> Tensor:
    return torch.rand(len(rgb), channels, 1, 1, device=rgb.device)


def _around_zero(rgb: Tensor, most: float, channels: int = 1) -> Tensor:
    """Draw a value within `most` of zero for each chip, small values being likelier than large."""
    return (_uniform(rgb, channels) - _uniform(rgb, channels)) * most


def _factor(rgb: Tensor, span: tuple[float, float]) -> Tensor:
    return span[0] * (span[1] / span[0]) ** _uniform(rgb)


def _sometimes(rgb: Tensor, chance: float) -> Tensor:
    return (_uniform(rgb) < chance).float()


def _tinted(rgb: Tensor, hue_rad: Tensor, saturation: Tensor) -> Tensor:
    """Turn colours about the grey axis, from red towards green, and move them to or from it."""
    grey = rgb.mean(1, keepdim=True)
    across = (rgb.roll(1, 1) - rgb.roll(-1, 1)) / math.sqrt(3)
    return grey + (rgb - grey) * (saturation * hue_rad.cos()) + across * (saturation * hue_rad.sin())


def _patches(rgb: Tensor, cells: int, sharpness: float | Tensor) -> Tensor:
    """Draw smooth blobs, 1 inside and 0 outside, that cover about half of each chip."""
    coarse = torch.randn(len(rgb), 1, cells, cells, device=rgb.device)
    return torch.sigmoid(functional.interpolate(coarse, rgb.shape[2:], mode="bicubic") * sharpness)


def _shadowed(rgb: Tensor, chance: float) -> Tensor:
    depth = _uniform(rgb) * 0.6 * _sometimes(rgb, chance)
    # Skylight fills shadows, so they lose more red than blue.
    loss = torch.cat([depth, depth * 0.95, depth * 0.85], dim=1)
    return rgb * (1 - loss * _patches(rgb, cells=7, sharpness=_factor(rgb, (3, 40))))


def _blurred(rgb: Tensor, sigma_px: Tensor) -> Tensor:
    offsets = torch.arange(-_BLUR_RADIUS_PX, _BLUR_RADIUS_PX + 1, device=rgb.device)
    taps = torch.softmax(-0.5 * (offsets / sigma_px.clamp(min=0.01)) ** 2, dim=3).repeat_interleave(3, dim=0)
    planes = functional.pad(rgb, [_BLUR_RADIUS_PX] * 4, mode="replicate").flatten(0, 1)[None]
    for kernel in (taps, taps.transpose(2, 3)):
        planes = functional.conv2d(planes, kernel, groups=len(taps))
    return planes.reshape(rgb.shape)
