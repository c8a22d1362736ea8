"""An image of the field, of any kind, as the later stages see it."""

import datetime
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

import geopandas as gpd
import numpy as np

from geoleaf.core.grid import Window

Kind = Literal["orthomosaic", "frame", "photo"]

COLOURS = ("red", "green", "blue")
Bands = dict[str, np.ndarray]
"""An image's own values by band name: float32, with 1 for white or a reflectance of 1, and NaN if missing."""


class Pixels(NamedTuple):
    """What every read returns. `rgb` is uint8 sRGB shaped (height, width, 3), and black where not `valid`."""

    rgb: np.ndarray
    valid: np.ndarray

    def bands_at(self, columns: np.ndarray, rows: np.ndarray) -> Bands:
        """Return the bands at some pixels of an image that stores just these colours."""
        places = rows.astype(np.intp) * self.rgb.shape[1] + columns
        scale = np.where(self.valid.take(places), np.float32(1 / 255), np.float32(np.nan))
        colours = self.rgb.reshape(-1, 3).take(places, axis=0)
        return {name: colours[:, number] * scale for number, name in enumerate(COLOURS)}


class Image(Protocol):
    """Pixels that can be read a window at a time, from several threads at once."""

    @property
    def window(self) -> Window:
        """The whole image, from (0, 0)."""

    def read(self, window: Window) -> Pixels:
        """The pixels of a window that lies within the image."""


class StoredImage(Image, Protocol):
    """An image in its file's own pixels."""

    def bands_at(self, columns: np.ndarray, rows: np.ndarray) -> Bands:
        """Return the file's own values at some nearby pixels, before any conversion for a model."""


class Scene(StoredImage, Protocol):
    """An image that knows how its pixels relate to the ground."""

    @property
    def path(self) -> Path: ...

    @property
    def kind(self) -> Kind: ...

    @property
    def date(self) -> datetime.date | None:
        """The day of capture, never of processing."""

    @property
    def pixel_size_m(self) -> tuple[float, float] | None:
        """Ground length of a step along a row and down a column, if known."""

    def to_pixels(self, plots: gpd.GeoDataFrame) -> np.ndarray:
        """One shapely geometry per plot, in pixel coordinates; empty for a plot that is not in view.

        Shapes may reach past the image's edge: the part outside counts as not covered.
        """


def window_holding(columns: np.ndarray, rows: np.ndarray) -> Window:
    """Return the smallest window that holds these pixels."""
    return Window(int(columns.min()), int(rows.min()), int(columns.max()) + 1, int(rows.max()) + 1)


class ArrayImage:
    """An image held in memory."""

    def __init__(self, rgb: np.ndarray, valid: np.ndarray | None = None) -> None:
        self.window = Window(0, 0, rgb.shape[1], rgb.shape[0])
        if valid is None:
            self._pixels = Pixels(rgb, np.ones(rgb.shape[:2], bool))
        else:
            self._pixels = Pixels(rgb if valid.all() else rgb * valid[..., None], valid)

    def read(self, window: Window) -> Pixels:
        part = window.slices(self.window)
        return Pixels(self._pixels.rgb[part], self._pixels.valid[part])

    def bands_at(self, columns: np.ndarray, rows: np.ndarray) -> Bands:
        return self._pixels.bands_at(columns, rows)
