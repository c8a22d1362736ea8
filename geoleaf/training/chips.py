"""Cutting square chips, and their labels, out of samples."""

import math
from collections.abc import Sequence, Sized

import cv2
import numpy as np

from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.grid import Window
from geoleaf.training.edges import with_edges
from geoleaf.training.pool import Surveyed
from geoleaf.training.settings import CommonSettings, Settings

Chips = tuple[np.ndarray, np.ndarray]
"""uint8 pictures shaped (n, side, side, 3), and int32 `allowed` shaped (n, side, side)."""

_MOST_ENLARGEMENT = 1.3


class RandomChips:
    """An endless supply of batches. Batch `step` depends on the seed and on nothing that came before."""

    def __init__(self, samples: Sequence[Surveyed], settings: Settings) -> None:
        self._samples = samples
        self._settings = settings
        self._chances = source_chances([each.source for each in samples], settings.shares)

    def __getitem__(self, step: int) -> Chips:
        rng = np.random.default_rng([self._settings.seed, step])
        chosen = rng.choice(len(self._samples), self._settings.batch_size, p=self._chances)
        batch = _stacked([self._chip(self._samples[index], rng) for index in chosen])
        return with_edges(*batch, rng) if self._settings.made_edges else batch

    def _chip(self, sample: Surveyed, rng: np.random.Generator) -> Chips:
        side = self._settings.chip_px
        zoom, turn = random_move(random_zoom(sample.sample.gsd_m, self._settings, rng), self._settings, rng)
        return cut(*sample.load(), self._centre(sample, side / zoom, rng), side, zoom, turn)

    def _centre(self, sample: Surveyed, extent_px: float, rng: np.random.Generator) -> np.ndarray:
        """Pick a centre near a labelled pixel. With chance `focus`, rare labels are as likely as any."""
        labels = list(sample.pixels)
        counts = np.array(list(sample.pixels.values()))
        chances = None if rng.random() < self._settings.focus else counts / counts.sum()
        anchor = rng.choice(sample.anchors[labels[rng.choice(len(labels), p=chances)]])
        size = np.array(sample.size_px)
        margin = np.minimum(extent_px, size) / 2
        return np.clip(anchor + rng.uniform(-0.45, 0.45, 2) * extent_px, margin, size - margin)


def random_zoom(gsd_m: float | None, settings: CommonSettings, rng: np.random.Generator) -> float:
    """Draw an enlargement: that of scoring or, with chance `rescale`, one to any GSD of the range."""
    span = settings.gsd_range_m
    if gsd_m is None or span is None or rng.random() >= settings.geometry.rescale:
        return scoring_zoom(gsd_m, span)
    finest = min(max(span[0], gsd_m / _MOST_ENLARGEMENT), span[1])
    return gsd_m / _log_uniform(rng, finest, span[1])


def random_move(zoom: float, settings: CommonSettings, rng: np.random.Generator) -> tuple[float, np.ndarray]:
    """Draw a chip's `zoom` and `turn`, as `cut` takes them."""
    moves = settings.geometry
    turn = np.eye(2)
    if rng.random() < moves.warp:
        zoom *= _log_uniform(rng, *moves.zoom)
        turn = _random_turn(rng, moves.rotation_deg, moves.shear_deg, moves.stretch)
    if rng.random() < moves.flip_horizontal:
        turn = turn * [-1, 1]
    if rng.random() < moves.flip_vertical:
        turn = turn * [1, -1]
    if moves.quarter_turns:
        turn = turn @ np.linalg.matrix_power([[0, -1], [1, 0]], int(rng.integers(4)))
    return zoom, turn


def scoring_zoom(gsd_m: float | None, gsd_range_m: tuple[float, float] | None) -> float:
    """Work out the enlargement that brings a picture into the model's range, as scoring would."""
    if gsd_m is None or gsd_range_m is None:
        return 1.0
    return gsd_m / min(max(gsd_m, gsd_range_m[0]), gsd_range_m[1])


def cut(
    rgb: np.ndarray, allowed: np.ndarray, centre: np.ndarray, side: int, zoom: float, turn: np.ndarray
) -> Chips:
    """Cut one chip, mirrored past the picture's edge. `turn` maps steps in the chip to the picture."""
    reach = np.abs(turn).sum(axis=1) * side / 2 / zoom + 2
    whole = Window(0, 0, rgb.shape[1], rgb.shape[0])
    window = Window.around(*(centre - reach), *(centre + reach)).clipped(whole)
    rgb, allowed = _zoomed(rgb[window.slices(whole)], allowed[window.slices(whole)], zoom)
    middle = (centre - window[:2]) * [rgb.shape[1] / window.width, rgb.shape[0] / window.height]
    # A whole-pixel offset keeps chips that are only flipped or turned by quarters as sharp as their picture.
    offset = np.floor(middle - turn @ np.full(2, (side - 1) / 2))
    matrix = np.column_stack([turn, offset])

    def warped(array: np.ndarray, interpolation: int) -> np.ndarray:
        flags = interpolation | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(array, matrix, (side, side), flags=flags, borderMode=cv2.BORDER_REFLECT)

    return warped(rgb, cv2.INTER_LINEAR), warped(allowed, cv2.INTER_NEAREST)


def fixed_chips(samples: Sequence[Surveyed], settings: Settings, most: int) -> Chips:
    """Tile the samples' labelled parts with up to `most` chips, always alike. Padding is unlabelled."""
    side = settings.chip_px
    chips = []
    most_each = max(1, most // len(samples))
    rng = np.random.default_rng(0)
    for index in rng.permutation(len(samples))[:most]:
        sample = samples[index]
        rgb, allowed = sample.load()
        rgb, allowed = _zoomed(rgb, allowed, scoring_zoom(sample.sample.gsd_m, settings.gsd_range_m))
        whole = Window(0, 0, rgb.shape[1], rgb.shape[0])
        parts = [tile.slices(whole) for tile in whole.split(side) if allowed[tile.slices(whole)].any()]
        for part in (parts[i] for i in rng.permutation(len(parts))[:most_each]):
            short = [(0, side - length) for length in allowed[part].shape]
            chips.append((np.pad(rgb[part], [*short, (0, 0)], "symmetric"), np.pad(allowed[part], short)))
    if not chips:
        raise GeoleafError("No labelled pixel is left at the model's scale. Label larger areas.")
    return _stacked(chips)


def steps_per_epoch(samples: Sized, settings: CommonSettings) -> int:
    """Count an epoch's steps. Unless they are set, an epoch draws one chip for each sample."""
    return settings.steps_per_epoch or math.ceil(len(samples) / settings.batch_size)


def _zoomed(rgb: np.ndarray, allowed: np.ndarray, zoom: float) -> Chips:
    size = max(1, round(rgb.shape[1] * zoom)), max(1, round(rgb.shape[0] * zoom))
    if size == rgb.shape[1::-1]:
        return rgb, allowed
    smooth = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR)
    return smooth, cv2.resize(allowed, size, interpolation=cv2.INTER_NEAREST_EXACT)


def source_chances(sources: Sequence[str], shares: dict[str, float]) -> np.ndarray:
    """Give each sample's chance of being drawn, from the name of its data set."""
    names, which, counts = np.unique(sources, return_inverse=True, return_counts=True)
    if shares and set(names) - set(shares):
        raise GeoleafError(
            f"shares names {listing(shares)}, but the data sets are {listing(names)}. Give each one a share."
        )
    chances = (np.array([shares[name] for name in names]) / counts)[which] if shares else np.ones(len(which))
    return chances / chances.sum()


def _random_turn(rng: np.random.Generator, turn_deg: float, shear_deg: float, stretch: float) -> np.ndarray:
    angle, shear = np.radians(rng.uniform(-1, 1, 2) * [turn_deg, shear_deg])
    rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    return rotation @ [[1, np.tan(shear)], [0, 1]] * rng.uniform(1 - stretch, 1 + stretch, 2)


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def _stacked(chips: Sequence[Chips]) -> Chips:
    return np.stack([rgb for rgb, _ in chips]), np.stack([allowed for _, allowed in chips], dtype=np.int32)
