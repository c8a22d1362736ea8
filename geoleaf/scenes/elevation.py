"""A raster of heights, such as a flight's surface model, read onto any grid."""

from pathlib import Path

import numpy as np
import rasterio
import rasterio.warp
from pyproj import CRS

from geoleaf.core.errors import GeoleafError
from geoleaf.core.grid import Grid
from geoleaf.scenes.frames.surface import metres_per_height_unit
from geoleaf.scenes.raster.file import RasterFile
from geoleaf.scenes.raster.georeference import grid_of

_EARTHLY_M = (-1000, 9000)
"""Values such as -9999 and -32767 mark holes, whether or not the file says so."""


class Elevation:
    """A surface or terrain model in any CRS. `option` names it in messages."""

    def __init__(self, path: Path, option: str) -> None:
        self.path = path
        self.option = option
        self._file = RasterFile(path)
        with self._file.in_use(), self._file.borrow() as dataset:
            if dataset.count > 2 or dataset.dtypes[0] == "uint8":
                raise GeoleafError(
                    f"{path} is a picture, not a raster of heights. Give {option} the elevation model that "
                    "the stitching program exported, with one band and no colouring."
                )
            self.grid = grid_of(dataset, path)
            self._unit_m = metres_per_height_unit(CRS.from_user_input(dataset.crs), dataset.units[0])

    def read_m(self, grid: Grid) -> np.ndarray:
        """Return the height at the centre of each pixel of a grid, and NaN where there is none."""
        heights = np.full((grid.height, grid.width), np.nan, np.float32)
        with self._file.in_use(), self._file.borrow() as dataset:
            rasterio.warp.reproject(
                rasterio.band(dataset, 1),
                heights,
                dst_transform=grid.transform,
                dst_crs=grid.crs.to_wkt(),
                dst_nodata=np.nan,
            )
            heights = (heights * dataset.scales[0] + dataset.offsets[0]) * self._unit_m
        return np.where((heights > _EARTHLY_M[0]) & (heights < _EARTHLY_M[1]), heights, np.float32(np.nan))
