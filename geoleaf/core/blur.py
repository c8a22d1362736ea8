"""How soft a picture is, and so how much detail its pixels hold."""

import itertools

import cv2
import numpy as np

from geoleaf.core.grid import Window
from geoleaf.core.scene import Image

_PATCH_PX = 192
_PATCHES_EACH_WAY = 5
_PROBE_PX = 2.0
_LEAST_EDGE = 1.5
"""Grey levels a pixel, after the probe's blur. A patch with no stronger edge says nothing of sharpness."""


def measure_blur_px(image: Image) -> float | None:
    """Measure the blur of the sharpest edges, as a standard deviation. None if the picture has no edges.

    It is the median over patches spread across the picture, each in its worst direction.
    """
    starts = [
        np.unique(np.linspace(0, max(side - _PATCH_PX, 0), _PATCHES_EACH_WAY + 2)[1:-1].astype(int)).tolist()
        for side in (image.window.width, image.window.height)
    ]
    windows = [Window(x, y, x + _PATCH_PX, y + _PATCH_PX) for x, y in itertools.product(*starts)]
    patches = [image.read(window.clipped(image.window)) for window in windows]
    blurs = [_patch_blur_px(patch.rgb) for patch in patches if patch.valid.all()]
    known = [blur for blur in blurs if blur is not None]
    return float(np.median(known)) if known else None


def _patch_blur_px(rgb: np.ndarray) -> float | None:
    """Blurring a sharp edge flattens it far more than it does a soft one, whatever the contrast.

    An edge blurred by s has a slope in proportion to 1 / s, and blurs add as squares.
    """
    if min(rgb.shape[:2]) < 16:
        return None
    grey, noise_px = cv2.cvtColor(np.ascontiguousarray(rgb), cv2.COLOR_RGB2GRAY).astype(np.float32), 0.8
    fine, soft = (_slopes(cv2.GaussianBlur(grey, (0, 0), sigma)) for sigma in (noise_px, _PROBE_PX))
    if soft.max() < _LEAST_EDGE:
        return None
    squared = np.maximum((fine / np.maximum(soft, 1e-6))[soft > soft.max() / 8] ** 2, 1.01).min()
    return float(np.sqrt(max((_PROBE_PX**2 - squared * noise_px**2) / (squared - 1), 0)))


def _slopes(grey: np.ndarray) -> np.ndarray:
    """The strongest slopes across, down and along both diagonals. Movement blurs only one way."""
    across, down = np.gradient(grey[4:-4, 4:-4])
    directions = np.abs([across, down, (across + down) * 0.5**0.5, (across - down) * 0.5**0.5])
    return np.sort(directions.reshape(4, -1), axis=1)[:, int(0.998 * across.size)]
