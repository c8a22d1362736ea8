"""Batches of chips from real pictures and simulated scenes, at many scales."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
import torch
from brushes import Rng, log_uniform, pick
from cameras import by_another_camera, on_another_sheet, relit
from fitting import normalised
from material import DISEASED, GIST_WIDTH, WORKING_PX, Photo, is_surely
from scenes import simulated
from stock import Stock
from torch import Tensor, nn
from torch.utils.data import IterableDataset

SHARES = {
    "simulated": 15,
    "plantdoc_lesions": 31,
    "coffee_masks": 11,
    "peanut_canopy": 8,
    "peanut_leaf": 8,
    "bean": 8,
    "blackgram": 4,
    "maize": 3,
    "leaf_boxes": 3,
    "ews_wheat": 3,
    "peanut_field": 4,
    "citrus": 1.5,
    "deepweeds_ground": 1.5,
}
_HEALTHY_REPEATS = 2
"""Healthy pictures are the fewest, and the only sure negatives, so each is drawn this many times as often."""
_LEAST_ZOOM = 0.18
"""Of a real picture, against its working size."""
_DYED_SHARE = 0.4
_GIST_STRIDE_PX = 16
_FIRST_SCENES = 25
_SCENES_KEPT = 400
_BATCHES_A_SCENE = 4


class Batch(NamedTuple):
    """Chips as the network takes them, with what a `Photo` knows of each. A missing gist is zeros."""

    rgb: Tensor
    labels: Tensor
    gist: Tensor
    verdict: Tensor
    is_exact: Tensor


@dataclass
class Batches(IterableDataset):
    """Endless batches of `count` square chips."""

    photos: list[Photo]
    stock: Stock
    shares: dict[str, float]
    count: int
    side_px: int
    seed: int

    def __iter__(self) -> Iterator[Batch]:
        cv2.setNumThreads(0)
        rng = np.random.default_rng(self.seed)
        scenes = deque((simulated(self.stock, rng) for _ in range(_FIRST_SCENES)), _SCENES_KEPT)
        real = self.photos + [each for each in self.photos if each.verdict < 0] * (_HEALTHY_REPEATS - 1)
        sets = [[each for each in real if each.source == source] or scenes for source in self.shares]
        bounds = np.cumsum(list(self.shares.values())) / sum(self.shares.values())
        while True:
            scenes.append(simulated(self.stock, rng))
            for _ in range(_BATCHES_A_SCENE):
                # Evenly spaced draws give each batch nearly the same mix, which steadies batch normalisation.
                draws = (rng.random() + np.arange(self.count)) / self.count
                photos = [pick(rng, sets[index]) for index in np.searchsorted(bounds[:-1], draws)]
                chips = [_chip(each, self.side_px, rng) for each in photos]
                rgb, labels, gist = (torch.from_numpy(np.stack(each)) for each in zip(*chips, strict=True))
                verdict = torch.tensor([each.verdict for each in photos])
                is_exact = torch.tensor([each.is_exact for each in photos])
                yield Batch(normalised(relit(rgb)), labels, gist, verdict, is_exact)


def _chip(photo: Photo, side_px: int, rng: Rng) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A turned, stretched and mirrored square, often on a symptom, with its labels and its gist."""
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
    if zoom < 0.6:
        rgb = cv2.resize(rgb, np.round(size * zoom * 1.25).astype(int), interpolation=cv2.INTER_AREA)
    reduction = size / rgb.shape[1::-1]
    chip = _warped(rgb, turn * reduction, centre / reduction, side_px, cv2.INTER_LINEAR)
    labels = _warped(photo.labels, turn, centre, side_px, cv2.INTER_NEAREST)
    if photo.is_exact and rng.random() < _DYED_SHARE:
        chip = on_another_sheet(chip, labels, rng)
    chip = by_another_camera(chip, zoom * np.sqrt(photo.labels.size), rng)
    return chip, labels, _gist(photo, turn, centre, side_px)


def _zoom(photo: Photo, rng: Rng) -> float:
    if photo.source == "simulated":
        return log_uniform(rng, 0.5, 1.15)
    if np.sqrt(photo.labels.size) > WORKING_PX * 1.4 and rng.random() < 0.35:
        return log_uniform(rng, 0.75, 1.15)  # with a scale, a large picture is scored at its own size
    working = WORKING_PX / np.sqrt(photo.labels.size)
    return working * (
        log_uniform(rng, _LEAST_ZOOM, 0.7) if rng.random() < 0.2 else log_uniform(rng, 0.7, 1.2)
    )


def _gist(photo: Photo, turn: np.ndarray, centre: np.ndarray, side_px: int) -> np.ndarray:
    """Sample a picture's gist over a chip, as unit vectors with their components first."""
    offsets = np.arange(_GIST_STRIDE_PX / 2, side_px, _GIST_STRIDE_PX) - side_px / 2
    if photo.gist is None:
        return np.zeros((GIST_WIDTH, len(offsets), len(offsets)), np.float32)
    places = np.dstack(np.meshgrid(offsets, offsets)) @ np.linalg.inv(turn).T + centre
    grid = torch.from_numpy(2 * places / photo.labels.shape[::-1] - 1).float()
    gist = torch.from_numpy(photo.gist).permute(2, 0, 1)
    sampled = nn.functional.grid_sample(
        gist[None], grid[None], padding_mode="reflection", align_corners=False
    )
    return nn.functional.normalize(sampled)[0].numpy()


def _warped(array: np.ndarray, turn: np.ndarray, centre: np.ndarray, side_px: int, method: int) -> np.ndarray:
    matrix = np.column_stack([turn, (side_px - 1) / 2 - turn @ (centre - 0.5)])
    return cv2.warpAffine(array, matrix, (side_px, side_px), flags=method, borderMode=cv2.BORDER_REFLECT)
