"""Whether a picture is sharp enough, and well enough exposed, to show lesions."""

from typing import NamedTuple

import cv2
import numpy as np

from geoleaf.core.blur import measure_blur_px
from geoleaf.core.scene import ArrayImage, Pixels

_BLUR_LIMIT_PX = 2.0
_BLUR_LIMIT_SHARE = 1 / 1200
"""Of the longer side: a camera with very many pixels is never sharp to the last one."""
_DARK, _BURNT, _BURNT_SHARE = 55, 248, 0.3
_LUMA = (0.299, 0.587, 0.114)
_LEAF_CHROMA = 20
_LEAST_SUBJECT_SHARE = 0.005
_GREY_CHROMA = 4
_VIVID_CHROMA = 150
_MAP_HUES = 8
_MAP_SHADING = 0.5
_ALIEN_SHARE = 0.15
_CURVE_PIECES = 24
_PIECE_PX = 128
_PALETTE_BEND = 7
"""Real fields with that many alien colours reached 5.1, and pale thermal palettes 8.6 or more."""


class Quality(NamedTuple):
    blur_px: float | None
    """The standard deviation of the blur on the sharpest edges, in the worst direction."""
    is_blurred: bool
    is_badly_exposed: bool
    is_false_colour: bool

    @property
    def flags(self) -> list[str]:
        return ["blurred"] * self.is_blurred + ["badly_exposed"] * self.is_badly_exposed


def judge_quality(pixels: Pixels) -> Quality:
    step = max(1, max(pixels.valid.shape) // 400)
    sample = pixels.rgb[::step, ::step][pixels.valid[::step, ::step]].astype(int)
    if not len(sample):
        return Quality(None, False, False, False)
    is_false_colour = _is_pink(sample) or _is_one_band(sample) or _is_heat_palette(sample)
    blur_px = measure_blur_px(ArrayImage(*pixels))
    limit_px = max(_BLUR_LIMIT_PX, _BLUR_LIMIT_SHARE * max(pixels.valid.shape))
    is_blurred = blur_px is not None and blur_px > limit_px
    return Quality(blur_px, is_blurred, _is_badly_exposed(sample), bool(is_false_colour))


def _is_badly_exposed(sample: np.ndarray) -> bool:
    """Whether a picture is dark or burnt out, in its coloured parts too, and not just in its ground."""
    is_coloured = np.ptp(sample, axis=1) > _LEAF_CHROMA
    subject = sample[is_coloured] if is_coloured.mean() > _LEAST_SUBJECT_SHARE else sample
    grey = sample @ _LUMA
    is_dark = max(np.quantile(grey, 0.95), np.quantile(subject @ _LUMA, 0.95)) < _DARK
    is_burnt = min((grey > _BURNT).mean(), (subject.max(axis=1) > _BURNT).mean()) > _BURNT_SHARE
    return bool(is_dark or is_burnt)


def _is_pink(sample: np.ndarray) -> bool:
    """Soil and dead leaves are red with less blue than green. Only near-infrared makes a whole field pink."""
    red, green, blue = sample.T
    return bool(((red > green + 20) & (blue >= green)).mean() > 0.7)


def _is_one_band(sample: np.ndarray) -> bool:
    """Whether these colours show a single number, such as heat or NDVI, in grey or through a colour map.

    A colour map runs through many vivid hues, each at one brightness. In a field, each hue has sun and shade.
    """
    chroma = np.quantile(np.ptp(sample, axis=1), 0.99)
    if chroma < _VIVID_CHROMA:
        return bool(chroma < _GREY_CHROMA and sample.std() > _GREY_CHROMA)
    hsv = cv2.cvtColor(sample.astype(np.uint8)[None], cv2.COLOR_RGB2HSV)[0]
    hues = hsv[:, 0] // 5  # steps of 10 degrees
    shares = np.bincount(hues) / len(hues)
    common = np.flatnonzero(shares > 0.01)
    low, middle, high = np.transpose([np.quantile(hsv[hues == hue, 2], [0.1, 0.5, 0.9]) for hue in common])
    shading = np.average((high - low) / np.maximum(middle, 1), weights=shares[common])
    return bool(len(common) >= _MAP_HUES and shading < _MAP_SHADING)


def _is_heat_palette(sample: np.ndarray) -> bool:
    """Say whether colours, however pale, lie along one thin curve that passes through hues no field has.

    Either alone may be a field: soil and leaves mix along a line, and a camera's cast turns shadows blue.
    """
    red, green, blue = sample.T
    is_alien = (blue > green + 8) | ((blue > red + 20) & (blue > green - 20)) | (red > green + 100)
    return bool(is_alien.mean() > _ALIEN_SHARE and _bend_over_width(sample) > _PALETTE_BEND)


def _bend_over_width(sample: np.ndarray) -> float:
    """Return how far a curve through some colours strays from one colour's shades, in its own widths."""
    colours = sample[np.linspace(0, len(sample) - 1, _CURVE_PIECES * _PIECE_PX).astype(int)].astype(float)
    along = np.linalg.svd(colours - colours.mean(axis=0), full_matrices=False).Vh[0]
    pieces = colours[np.argsort(colours @ along)].reshape(_CURVE_PIECES, _PIECE_PX, 3)
    middles = pieces.mean(axis=1)
    offsets = pieces - middles[:, None]
    across = np.linalg.svd(offsets, full_matrices=False).Vh[:, 1:]
    width = np.median(np.median(np.linalg.norm(offsets @ across.swapaxes(1, 2), axis=2), axis=1))
    mean_colour = middles.mean(axis=0)
    strays = np.linalg.norm(np.cross(middles, mean_colour), axis=1) / np.linalg.norm(mean_colour)
    return float(np.sqrt(np.mean(strays**2)) / max(width, 1))
