"""Random colours, textures and placements, shared by the leaf and canopy painters."""

import colorsys
import math
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import cv2
import numpy as np
from material import Piece

Rng = np.random.Generator
T = TypeVar("T")
Span = tuple[float, float]


class Colours(NamedTuple):
    """A box of colours."""

    hue_deg: Span
    saturation: Span
    value: Span

    def draw(self, rng: Rng) -> np.ndarray:
        hue_deg, saturation, value = (rng.uniform(*span) for span in self)
        return np.array(colorsys.hsv_to_rgb(hue_deg / 360 % 1, saturation, value), np.float32)


class Placed(NamedTuple):
    """A piece where it has landed on a canvas."""

    part: tuple[slice, slice]
    rgb: np.ndarray
    alpha: np.ndarray
    labels: np.ndarray


def pick(rng: Rng, items: Sequence[T]) -> T:
    return items[rng.integers(len(items))]


def log_uniform(rng: Rng, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def clouds(rng: Rng, shape: tuple[int, ...], size_px: float, octaves: int = 1) -> np.ndarray:
    """Smooth noise of about unit spread, with features of this size and, for more octaves, smaller."""
    total = np.zeros(shape[:2], np.float32)
    for octave in range(octaves):
        cells = [int(side / max(size_px / 2.5**octave, 1.0)) + 2 for side in shape[:2]]
        coarse = rng.standard_normal(cells, np.float32)
        total += cv2.resize(coarse, shape[1::-1], interpolation=cv2.INTER_CUBIC) * 0.55**octave
    return total


def ramp(field: np.ndarray, start: float, full: float) -> np.ndarray:
    return np.clip((field - start) / (full - start), 0, 1)


def blurred(array: np.ndarray, sigma_px: float) -> np.ndarray:
    return cv2.GaussianBlur(array, (0, 0), max(sigma_px, 0.1))


def mix(under: np.ndarray, over: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    return under + (over - under) * alpha[..., None]


def resized(piece: Piece, width: float, height: float) -> Piece:
    """A stored piece at another size, ready to paint."""
    size = max(3, round(width)), max(3, round(height))
    skip = max(1, min(piece.labels.shape[1] // size[0], piece.labels.shape[0] // size[1]) // 3)
    method = cv2.INTER_AREA if size[0] < piece.labels.shape[1] else cv2.INTER_LINEAR
    rgba = cv2.resize(piece.rgba[::skip, ::skip], size, interpolation=method).astype(np.float32) / 255
    return Piece(rgba, cv2.resize(piece.labels, size, interpolation=cv2.INTER_NEAREST_EXACT))


def displaced(piece: Piece, right_px: np.ndarray, down_px: np.ndarray) -> Piece:
    """A piece bent or crumpled, on a larger ground if need be."""
    margins = np.array([np.abs(down_px).max(), np.abs(right_px).max()], int) + 1
    pad = np.column_stack([margins, margins])
    rows, columns = (
        np.indices(piece.labels.shape + 2 * margins, np.float32) - np.float32(margins)[:, None, None]
    )
    x = columns - np.pad(right_px, pad, "edge").astype(np.float32)
    y = rows - np.pad(down_px, pad, "edge").astype(np.float32)
    rgba = cv2.remap(piece.rgba, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    rgba[..., 3] = cv2.remap(piece.rgba[..., 3], x, y, cv2.INTER_LINEAR)
    return Piece(rgba, cv2.remap(piece.labels, x, y, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE))


def placed(
    piece: Piece,
    shape: tuple[int, ...],
    centre: np.ndarray,
    angle: float,
    scale: tuple[float, float] = (1, 1),
) -> Placed | None:
    """A piece scaled, turned and moved onto a canvas of this shape. None if it misses."""
    half = np.array(piece.labels.shape[::-1]) / 2
    turn = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]]) * scale
    reach = np.abs(turn) @ half + 1
    start = np.maximum(centre - reach, 0).astype(int)
    end = np.minimum(centre + reach, shape[1::-1]).astype(int)
    if (end <= start).any():
        return None
    matrix, size = np.column_stack([turn, centre - start - turn @ half]), tuple(end - start)
    rgba = cv2.warpAffine(piece.rgba, matrix, size, borderMode=cv2.BORDER_REPLICATE)
    alpha = cv2.warpAffine(piece.rgba[..., 3], matrix, size)
    labels = cv2.warpAffine(
        piece.labels, matrix, size, flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE
    )
    return Placed((slice(start[1], end[1]), slice(start[0], end[0])), rgba[..., :3], alpha, labels)
