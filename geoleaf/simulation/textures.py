"""Random patterns that repeat without a seam, so that any part of a field of any size can be drawn alone."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import fft

_LEAF_LENGTH_M = 0.075
_LEAF_SHEET_PX = 768


@dataclass(frozen=True)
class Texture:
    """A pattern with zero mean and unit variance, laid over the ground."""

    values: np.ndarray
    texel_m: float

    def at(self, across: np.ndarray, along: np.ndarray, *, smooth: bool = True) -> np.ndarray:
        side = len(self.values)
        x, y = across / self.texel_m, along / self.texel_m
        # Whole repeats are taken off first, because remap holds coordinates in 16 bits.
        x -= side * np.floor(x / side)
        y -= side * np.floor(y / side)
        method = cv2.INTER_LINEAR if smooth else cv2.INTER_NEAREST
        return cv2.remap(self.values, x, y, method, borderMode=cv2.BORDER_WRAP)


def clouds(rng: np.random.Generator, texel_m: float, *, slope: float, side: int = 512) -> Texture:
    """Noise at every scale above a few texels. The steeper the `slope`, the more the large scales show."""
    frequency = np.hypot(fft.fftfreq(side)[:, None], fft.rfftfreq(side))
    gain = np.exp(-((frequency / 0.3) ** 2)) / (frequency + 8 / side) ** slope
    values = fft.irfft2(fft.rfft2(rng.standard_normal((side, side))) * gain)
    return Texture(((values - values.mean()) / values.std()).astype(np.float32), texel_m)


def foliage(rng: np.random.Generator, gsd_m: float) -> Texture:
    """Overlapping leaves, each with three random numbers of its own."""
    texel_m, side = float(np.clip(gsd_m / 2, 0.003, 0.0125)), _LEAF_SHEET_PX
    half_px = _LEAF_LENGTH_M / texel_m / 2
    n_leaves = int(1.4 * (side / half_px) ** 2)
    leaf_at = np.zeros((side, side), np.int32)
    axes = (round(half_px), round(half_px * 0.6))
    for leaf, (x, y, angle) in enumerate(rng.integers(side, size=(n_leaves, 3)).tolist()):
        cv2.ellipse(leaf_at, (x, y), axes, angle, 0, 360, (leaf,), cv2.FILLED)
    numbers = rng.standard_normal((n_leaves, 3), np.float32)
    numbers[0] = (-1.5, -2.0, 0.0)  # what no leaf covers is a dark hollow
    return Texture(numbers[leaf_at], texel_m)
