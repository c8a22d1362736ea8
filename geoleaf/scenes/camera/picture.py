"""A photo's or a frame's file, which is decoded only while it is being measured."""

import datetime
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from geoleaf.core.grid import Window
from geoleaf.core.scene import Bands, Kind, Pixels, window_holding
from geoleaf.scenes.camera.decoding import decode
from geoleaf.scenes.camera.tags import CameraTags


@dataclass(frozen=True)
class Picture:
    path: Path
    name: str
    """The path below the input folder, with forward slashes."""
    tags: CameraTags
    date: datetime.date | None = None


class DecodedPicture:
    """What a photo and a frame have in common as scenes."""

    kind: Kind

    def __init__(self, picture: Picture) -> None:
        self.path, self.date, self.pixels = picture.path, picture.date, decode(picture.path)
        self.window = Window(0, 0, *self.pixels.valid.shape[::-1])
        self.pixel_size_m: tuple[float, float] | None = None

    def read(self, window: Window) -> Pixels:
        part = window.slices(self.window)
        rgb, valid = self.pixels.rgb[part], self.pixels.valid[part]
        return Pixels(rgb if valid.all() else rgb * valid[..., np.newaxis], valid)

    def bands_at(self, columns: np.ndarray, rows: np.ndarray) -> Bands:
        window = window_holding(columns, rows)
        return self.read(window).bands_at(columns - window.x0, rows - window.y0)
