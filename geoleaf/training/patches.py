"""Patches for a classifier of centre pixels: Poisson-disk samples of lesions, and random ones of the rest."""

import math
from collections.abc import Sequence

import numpy as np

from geoleaf.core.card import DISEASED_ROLES, ModelClass
from geoleaf.models.patch_geometry import STEP_PX, PatchGeometry
from geoleaf.training.chips import Chips, cut, random_move, random_zoom, scoring_zoom, source_chances
from geoleaf.training.pool import Surveyed
from geoleaf.training.settings import Settings

_DARTS_AT_ONCE = 1024


def poisson_disk(mask: np.ndarray, spacing_px: float, rng: np.random.Generator) -> np.ndarray:
    """Scatter points (x, y) in a mask, at least `spacing_px` apart, until there is no room for more."""
    reach = math.ceil(spacing_px)
    height, width = mask.shape
    offsets = np.arange(-reach, reach + 1)
    outside = offsets[:, None] ** 2 + offsets**2 >= spacing_px**2
    free = np.pad(mask, reach)
    darts = rng.permutation(np.flatnonzero(mask))
    points = []
    for start in range(0, len(darts), _DARTS_AT_ONCE):
        rows, columns = np.unravel_index(darts[start : start + _DARTS_AT_ONCE], (height, width))
        were_free = free[rows + reach, columns + reach]
        for y, x in zip(rows[were_free], columns[were_free], strict=True):
            if free[y + reach, x + reach]:
                points.append((x, y))
                free[y : y + len(offsets), x : x + len(offsets)] &= outside
    return np.array(points, np.int64).reshape(-1, 2)


class Patches:
    """Batches of patches round centres that are drawn once. Batch `step` depends only on seed and step.

    Patches are (n, side, side, 3), and their labels (n, 1, 1).
    """

    def __init__(
        self, samples: Sequence[Surveyed], classes: Sequence[ModelClass], settings: Settings
    ) -> None:
        assert settings.network is not None
        self._samples = samples
        self._settings = settings
        self._geometry = PatchGeometry.of(settings.network)
        sound = sum(1 << k for k, each in enumerate(classes) if each.role not in DISEASED_ROLES)
        rng = np.random.default_rng(settings.seed)
        drawn = [self._draw(sample, sound, rng) for sample in samples]
        self._owners = np.repeat(np.arange(len(samples)), [len(labels) for _, labels in drawn])
        self._centres, self._labels = (np.concatenate(parts) for parts in zip(*drawn, strict=True))
        sources = np.array([each.source for each in samples])[self._owners]
        self._chances = source_chances(sources.tolist(), settings.shares)

    def __len__(self) -> int:
        return len(self._labels)

    def __getitem__(self, step: int) -> Chips:
        rng = np.random.default_rng([self._settings.seed, step])
        settings = self._settings
        chosen = rng.choice(len(self), settings.batch_size, p=self._chances)
        moves = [random_move(random_zoom(self._gsd_m(i), settings, rng), settings, rng) for i in chosen]
        # A network learns to find the centre by the patch's borders if they stay put, and scoring has none.
        return self._batch(chosen, moves, margin_px=STEP_PX * int(rng.integers(3)))

    def fixed(self, most: int) -> Chips:
        """Cut the same patches each time, as they lie in their pictures."""
        chosen = np.sort(np.random.default_rng(0).permutation(len(self))[:most])
        span = self._settings.gsd_range_m
        return self._batch(chosen, [(scoring_zoom(self._gsd_m(i), span), np.eye(2)) for i in chosen])

    def class_counts(self, n_classes: int) -> np.ndarray:
        return np.array([np.count_nonzero(self._labels == 1 << k) for k in range(n_classes)])

    def _draw(self, sample: Surveyed, sound: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Draw a picture's centres, with their labels. A label that allows a sound class is not a lesion."""
        allowed = sample.load()[1]
        sampling = self._settings.patches
        may_be_sound = (allowed & sound) > 0
        zoom = scoring_zoom(sample.sample.gsd_m, self._settings.gsd_range_m)
        spacing_px = min(sampling.lesion_spacing_px / zoom, math.hypot(*allowed.shape))
        lesions = poisson_disk((allowed > 0) & ~may_be_sound, spacing_px, rng)
        others = np.flatnonzero(may_be_sound)
        others = rng.choice(others, min(len(others), sampling.others_per_picture), replace=False)
        centres = np.concatenate([lesions, np.column_stack(np.unravel_index(others, allowed.shape)[::-1])])
        return centres, allowed[centres[:, 1], centres[:, 0]]

    def _gsd_m(self, index: int) -> float | None:
        return self._samples[self._owners[index]].sample.gsd_m

    def _batch(
        self, chosen: np.ndarray, moves: Sequence[tuple[float, np.ndarray]], margin_px: int = 0
    ) -> Chips:
        side_px = self._geometry.patch_px + 2 * margin_px
        patches = [self._patch(index, side_px, *move) for index, move in zip(chosen, moves, strict=True)]
        return np.stack(patches), self._labels[chosen, None, None].astype(np.int32)

    def _patch(self, index: int, side_px: int, zoom: float, turn: np.ndarray) -> np.ndarray:
        zoom /= self._geometry.reduction
        # A patch's side is even, so its centre pixel is half a pixel past its middle.
        middle = self._centres[index] + 0.5 - turn @ [0.5, 0.5] / zoom
        rgb, allowed = self._samples[self._owners[index]].load()
        return cut(rgb, allowed, middle, side_px, zoom, turn)[0]
