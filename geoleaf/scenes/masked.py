"""An image with some areas left out."""

import numpy as np
import shapely

from geoleaf.core.grid import Window
from geoleaf.core.scene import Bands, Pixels, StoredImage, window_holding
from geoleaf.scenes.orthomosaic import without


class Masked:
    """An image whose pixels are missing where their centres lie in some polygons."""

    def __init__(self, image: StoredImage, polygons: shapely.Geometry) -> None:
        self._image = image
        self._polygons = polygons
        self.window = image.window

    def read(self, window: Window) -> Pixels:
        return without(self._image.read(window), self._hidden(window))

    def bands_at(self, columns: np.ndarray, rows: np.ndarray) -> Bands:
        window = window_holding(columns, rows)
        hidden = self._hidden(window)[rows - window.y0, columns - window.x0]
        bands = self._image.bands_at(columns, rows)
        return {name: np.where(hidden, np.float32(np.nan), values) for name, values in bands.items()}

    def _hidden(self, window: Window) -> np.ndarray:
        hidden = np.zeros((window.height, window.width), bool)
        part = shapely.intersection(self._polygons, shapely.box(*window))
        if part.area:
            shapely.prepare(part)
            box = Window.around(*part.bounds).clipped(window)
            y, x = np.ogrid[box.y0 : box.y1, box.x0 : box.x1]
            hidden[box.slices(window)] = shapely.intersects_xy(part, x + 0.5, y + 0.5)
        return hidden
