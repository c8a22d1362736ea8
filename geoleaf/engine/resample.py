"""An image at the GSD that a model works at."""

from __future__ import annotations

import math

import numpy as np
import scipy
import shapely

from geoleaf.core.card import ModelCard
from geoleaf.core.errors import GeoleafError
from geoleaf.core.grid import Window, scaled_window
from geoleaf.core.scene import Image, Pixels
from geoleaf.core.units import format_length
from geoleaf.engine.blue_ground import without_blue_ground

MAX_ENLARGEMENT = 2.0
_SLACK = 1.02
"""Pixels this close to the wanted size are used as they are: resampling would only blur them."""
_NATIVE_CHUNK_PX = 1024


def working_gsd_m(
    pixel_size_m: tuple[float, float] | None, card: ModelCard, name: str, photo: Window | None = None
) -> float | None:
    """The size of the square pixels that the model sees: the image's own, held to the card's range."""
    if pixel_size_m is None:
        return None
    fine, coarse = sorted(pixel_size_m)
    if card.framing and not card.gsd_range_m:
        return coarse / _framing_zoom(card, name, photo)
    low, high = card.gsd_range_m or (0.0, math.inf)
    if coarse > high * MAX_ENLARGEMENT * _SLACK:
        raise GeoleafError(
            f"{name} has pixels of {format_length(coarse)}, and the model '{card.name}' needs "
            f"{format_length(high)} or finer. Enlarging more than twofold would invent detail. "
            "Use finer imagery, or a model for this scale."
        )
    if coarse <= fine * _SLACK and low / _SLACK <= fine and coarse <= high * _SLACK:
        return math.sqrt(fine * coarse)
    return min(max(coarse, low), high)


def at_model_scale(
    image: Image,
    pixel_size_m: tuple[float, float] | None,
    card: ModelCard,
    name: str,
    *,
    is_photo: bool = False,
) -> Resampled:
    """Resize an image for a model. One of unknown scale follows the card's working size or framing.

    A model with a working size is `leaf` or was trained from it, and is shown a photo's blue ground as white.
    """
    if is_photo and card.working_px:
        image = without_blue_ground(image)
    if pixel_size_m is None and card.working_px:
        step = math.sqrt(image.window.width * image.window.height) / card.working_px
        return Resampled(image, (step, step), None)
    photo = image.window if is_photo else None
    gsd_m = working_gsd_m(pixel_size_m, card, name, photo)
    if gsd_m is None or pixel_size_m is None:
        return Resampled(image, (1 / _framing_zoom(card, name, photo),) * 2, None)
    step_x, step_y = (_tidied(gsd_m / size) for size in pixel_size_m)
    return Resampled(image, (step_x, step_y), math.sqrt(step_x * step_y * math.prod(pixel_size_m)))


def _framing_zoom(card: ModelCard, name: str, photo: Window | None) -> float:
    zoom = card.zoom_for(None, photo and (photo.width, photo.height))
    if zoom > MAX_ENLARGEMENT * _SLACK:
        raise GeoleafError(
            f"{name} is {zoom:.2g} times smaller than the pictures that the model '{card.name}' learnt from. "
            "Enlarging more than twofold would invent detail. Use the original photo."
        )
    return zoom


def _tidied(step: float) -> float:
    """The nearest whole ratio if it is close, so that working pixels line up with the image's own."""
    ratio = max(step, 1 / step)
    if abs(ratio / round(ratio) - 1) > _SLACK - 1:
        return step
    return float(round(ratio)) if step >= 1 else 1 / round(ratio)


class Resampled:
    """An image whose pixels each span `step` of another's: area averages, or bilinear when enlarging.

    A pixel's value does not depend on the window it is read in, so tile size changes no count.
    """

    def __init__(self, native: Image, step: tuple[float, float], gsd_m: float | None) -> None:
        self.native, self.step, self.gsd_m = native, step, gsd_m
        self.window = scaled_window(native.window, *step)

    def from_native(self, shapes: np.ndarray) -> np.ndarray:
        """Shapes in the native image's pixels, in ours."""
        return shapely.transform(shapes, lambda xy: xy / self.step)

    def read(self, window: Window) -> Pixels:
        if self.step == (1, 1):
            return self.native.read(window)
        rgb = np.empty((window.height, window.width, 3), np.uint8)
        valid = np.empty(rgb.shape[:2], bool)
        for part in window.split(max(1, int(_NATIVE_CHUNK_PX / max(self.step)))):
            rgb[part.slices(window)], valid[part.slices(window)] = self._read_chunk(part)
        return Pixels(rgb, valid)

    def _read_chunk(self, window: Window) -> Pixels:
        across, x0 = _weights(window.x0, window.x1, self.step[0], self.native.window.width)
        down, y0 = _weights(window.y0, window.y1, self.step[1], self.native.window.height)
        source = self.native.read(Window(x0, y0, x0 + across.shape[1], y0 + down.shape[1]))
        # Missing pixels are black, so dividing by the valid share averages the valid ones alone.
        share = _blend(source.valid[..., None], across, down)
        valid = share >= 0.5
        gain = np.divide(1, share, out=np.zeros_like(share), where=valid)
        return Pixels((_blend(source.rgb, across, down) * gain + 0.5).astype(np.uint8), valid[..., 0])


def _weights(start: int, stop: int, step: float, native_size: int) -> tuple[scipy.sparse.csr_array, int]:
    """The weight of native pixels in each of ours along one axis, and the first native pixel used."""
    # The overlap with a box at least one native pixel wide: a narrower step makes this bilinear.
    reach = max(step, 1.0) / 2
    centres = (np.arange(start, stop)[:, None] + 0.5) * step
    taps = np.floor(centres - reach).astype(int) + np.arange(math.ceil(2 * reach) + 1)
    overlap = np.minimum(taps + 1, centres + reach) - np.maximum(taps, centres - reach)
    rows, columns = np.nonzero(overlap > 0)
    sources = taps[rows, columns].clip(0, native_size - 1)
    weights = (overlap[rows, columns] / (2 * reach)).astype(np.float32)
    return scipy.sparse.csr_array((weights, (rows, sources - sources.min()))), int(sources.min())


def _blend(pixels: np.ndarray, across: scipy.sparse.csr_array, down: scipy.sparse.csr_array) -> np.ndarray:
    height, width, bands = pixels.shape
    rows = (down @ pixels.reshape(height, -1).astype(np.float32)).reshape(-1, width, bands)
    columns = across @ rows.transpose(1, 0, 2).reshape(width, -1)
    return columns.reshape(across.shape[0], -1, bands).transpose(1, 0, 2)
