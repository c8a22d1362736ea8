"""Batches of chips from real pictures and simulated scenes, at many scales and in many lights."""

from collections import deque
from collections.abc import Iterator

import cv2
import numpy as np
import torch
from brushes import Rng, log_uniform, pick
from material import DISEASED, WORKING_PX, Photo, is_surely
from scenes import simulated
from stock import Stock
from torch import Tensor

SHARES = {
    "simulated": 20,
    "plantdoc_lesions": 24,
    "coffee_masks": 16,
    "peanut_canopy": 7,
    "peanut_leaf": 7,
    "bean": 6,
    "blackgram": 4,
    "maize": 4,
    "leaf_boxes": 3.5,
    "ews_wheat": 3.5,
    "peanut_field": 5,
    "citrus": 1.5,
    "deepweeds_ground": 1.5,
}
_LEAST_ZOOM = 0.2
"""Of a real picture, against its working size."""
_FIRST_SCENES = 25
_SCENES_KEPT = 400
_BATCHES_A_SCENE = 8


class Batches:
    """Endless batches of uint8 RGB shaped (count, side, side, 3), with their labels."""

    def __init__(self, photos: list[Photo], stock: Stock) -> None:
        self._photos = {source: [each for each in photos if each.source == source] for source in SHARES}
        self._stock = stock

    def drawn(self, count: int, side_px: int, rng: Rng) -> Iterator[tuple[Tensor, Tensor]]:
        scenes = deque((simulated(self._stock, rng) for _ in range(_FIRST_SCENES)), _SCENES_KEPT)
        photos = self._photos | {"simulated": scenes}
        chances = np.array(list(SHARES.values())) / sum(SHARES.values())
        while True:
            scenes.append(simulated(self._stock, rng))
            for _ in range(_BATCHES_A_SCENE):
                # Evenly spaced draws give each batch nearly the same mix, which steadies batch normalisation.
                draws = (rng.random() + np.arange(count)) / count
                sources = np.array(list(SHARES))[np.searchsorted(chances.cumsum()[:-1], draws)]
                rgb, labels = zip(
                    *(_chip(pick(rng, photos[source]), side_px, rng) for source in sources), strict=True
                )
                yield torch.from_numpy(np.stack(rgb)), torch.from_numpy(np.stack(labels))


def _chip(photo: Photo, side_px: int, rng: Rng) -> tuple[np.ndarray, np.ndarray]:
    """A turned, stretched and mirrored square, often on a symptom, and its labels."""
    zoom = _zoom(photo, rng)
    size = np.array(photo.labels.shape[::-1])
    margin = np.minimum(side_px / zoom * 0.4, size / 2)
    centre = rng.uniform(margin, size - margin + 1)
    symptoms = np.argwhere(is_surely(photo.labels[::8, ::8], DISEASED))
    if len(symptoms) and rng.random() < 0.5:
        centre = np.clip(pick(rng, symptoms)[::-1] * 8 + rng.normal(0, 60 / zoom, 2), margin, size - margin)
    angle = rng.uniform(0, 2 * np.pi) if rng.random() < 0.5 else rng.integers(4) * np.pi / 2
    stretch = np.exp(rng.normal(0, 0.08)) ** np.array([1, -1]) * [rng.choice([-1, 1]), 1]
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) * stretch * zoom
    rgb = photo.rgb
    if zoom < 0.8:
        rgb = cv2.resize(rgb, np.round(size * zoom).astype(int), interpolation=cv2.INTER_AREA)
    reduction = size / rgb.shape[1::-1]
    chip = _warped(rgb, turn * reduction, centre / reduction, side_px, cv2.INTER_LINEAR)
    if rng.random() < 0.15:
        chip = _coarse(chip, zoom, rng)
    elif rng.random() < 0.15:
        chip = _compressed(chip, rng)
    return chip, _warped(photo.labels, turn, centre, side_px, cv2.INTER_NEAREST)


def _zoom(photo: Photo, rng: Rng) -> float:
    if photo.source == "simulated":
        return log_uniform(rng, 0.6, 1.2)
    working = WORKING_PX / np.sqrt(photo.labels.size)
    return working * log_uniform(rng, _LEAST_ZOOM if rng.random() < 0.25 else 0.7, 1.3)


def _warped(array: np.ndarray, turn: np.ndarray, centre: np.ndarray, side_px: int, method: int) -> np.ndarray:
    matrix = np.column_stack([turn, (side_px - 1) / 2 - turn @ (centre - 0.5)])
    return cv2.warpAffine(array, matrix, (side_px, side_px), flags=method, borderMode=cv2.BORDER_REFLECT)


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


def _coarse(chip: np.ndarray, zoom: float, rng: Rng) -> np.ndarray:
    """The chip as a camera with fewer pixels would see it, enlarged again."""
    side_px = round(len(chip) / max(zoom, 0.6) / log_uniform(rng, 1.5, 4))
    small = cv2.resize(chip, (side_px, side_px), interpolation=cv2.INTER_AREA)
    return cv2.resize(_compressed(small, rng) if rng.random() < 0.5 else small, chip.shape[:2])


def _compressed(rgb: np.ndarray, rng: Rng) -> np.ndarray:
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(60, 96))]
    _, jpeg = cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), quality)
    return cv2.cvtColor(cv2.imdecode(jpeg, cv2.IMREAD_COLOR), cv2.COLOR_BGR2RGB)
