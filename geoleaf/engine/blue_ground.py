"""Showing a model the leaves on a blue sheet as if they lay on white.

A network that has learned to discount the colour of the light takes a blue sheet for blue light. It then
sees green leaves as yellow. No leaf or soil is blue, so the sheet can be told by its colour alone.
"""

from typing import cast

import numpy as np

from geoleaf.core.grid import Window
from geoleaf.core.scene import Bands, Image, Pixels, StoredImage

_BLACK_LEVEL = 30
"""Added to each band, so that the noise in dark pixels has no hue."""
_LEAST_BLUENESS = 0.1
"""Of blue's share of a colour over red's. White paper in bluish light has about 0.06."""
_LEAST_SHARE_OF_RIM = 0.6
_RIM_INSET = 0.02
"""Of the shorter side, to pass over a scanner's frame."""
_DROPPED_BITS = 2


class OnWhite:
    """An image in which a ground of one hue, in light or shade, is white. Its stored bands are unchanged."""

    def __init__(self, image: Image, ground: np.ndarray) -> None:
        self._image = image
        self.window = image.window
        colours = np.moveaxis(np.indices((256 >> _DROPPED_BITS,) * 3), 0, -1) << _DROPPED_BITS
        self._is_ground = _has_hue(colours, ground)

    def read(self, window: Window) -> Pixels:
        rgb, valid = self._image.read(window)
        is_ground = self._is_ground[tuple(np.moveaxis(rgb >> _DROPPED_BITS, -1, 0))] & valid
        return Pixels(np.where(is_ground[..., None], np.uint8(255), rgb), valid)

    def bands_at(self, columns: np.ndarray, rows: np.ndarray) -> Bands:
        return cast(StoredImage, self._image).bands_at(columns, rows)


def without_blue_ground(image: Image) -> Image:
    """Return a picture with a white ground if most of its rim is of one blue, and else as it is."""
    rim = _rim(image)
    ground = np.median(rim, axis=0)
    red, _, blue = _shares(ground)
    is_blue_sheet = blue - red > _LEAST_BLUENESS and _has_hue(rim, ground).mean() > _LEAST_SHARE_OF_RIM
    return OnWhite(image, ground) if is_blue_sheet else image


def _rim(image: Image) -> np.ndarray:
    """Return the colours along four lines just inside a picture's edges."""
    width, height = image.window.width, image.window.height
    inset = int(_RIM_INSET * min(width, height))
    lines = [Window(0, y, width, y + 1) for y in (inset, height - 1 - inset)]
    lines += [Window(x, 0, x + 1, height) for x in (inset, width - 1 - inset)]
    return np.concatenate([image.read(line).rgb.reshape(-1, 3) for line in lines])


def _has_hue(colours: np.ndarray, ground: np.ndarray) -> np.ndarray:
    """Mark the colours that are bluer than halfway from grey to the ground's, at any brightness."""
    tint = _shares(ground) - 1 / 3
    return (_shares(colours) - 1 / 3) @ tint > tint @ tint / 2


def _shares(colours: np.ndarray) -> np.ndarray:
    lifted = colours.astype(np.float32) + _BLACK_LEVEL
    return lifted / lifted.sum(axis=-1, keepdims=True)
