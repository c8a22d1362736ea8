"""Shapes that a user drew on images, such as scribbles and areas to leave out.

On an orthomosaic they are in their layer's CRS. On a photo or a frame they are in pixels of the upright
picture, from its top left corner. There `y` may have either sign, since QGIS counts down from 0.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from pyproj import CRS

from geoleaf.core import ground
from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.grid import Grid
from geoleaf.files.names import find_column
from geoleaf.files.tables import numbers, read_table
from geoleaf.plots.vector_file import POLYGON_SUFFIXES, read_polygon_layer

IMAGE_COLUMNS = ("image", "photo", "file", "filename")


@dataclass(frozen=True)
class Drawing:
    """One feature of a layer, or one row of a table, numbered from 1. Its shape may be empty."""

    source: Path
    number: int
    shape: shapely.Geometry
    crs: CRS | None
    cells: Mapping[str, str]

    def text(self, names: Iterable[str]) -> str:
        """Return its cell in the first of these columns that it has, or else nothing."""
        return self.cells.get(find_column(self.cells, names) or "", "")

    @property
    def image(self) -> str:
        """The image that it was drawn on, if it names one."""
        return self.text(IMAGE_COLUMNS).replace("\\", "/")

    def in_pixels(self, grid: Grid | None) -> shapely.Geometry:
        """Return its shape in the pixels of an orthomosaic with this grid, or else of a picture."""
        if grid is None:
            return shapely.make_valid(shapely.transform(self.shape, _downwards))
        if (crs := self.crs) is None:
            raise GeoleafError(
                f"{self.source} has no CRS. Export it again with the one that it was drawn in."
            )

        def project(xy: np.ndarray) -> np.ndarray:
            with np.errstate(invalid="ignore"):
                pixels = grid.to_pixels(ground.reproject(xy, crs, grid.crs))
            return np.where(np.isfinite(pixels), pixels, -1e12)  # outside this CRS's world

        return shapely.make_valid(shapely.transform(self.shape, project))

    def find_image(self, images: Mapping[str, Path]) -> str | None:
        """Return the one of these images that it names, by its name in the run or by the end of its path."""
        if self.image in images:
            return self.image
        ending = "/" + self.image.removeprefix("./").lstrip("/")
        paths = {name: path.absolute().as_posix() for name, path in images.items()}
        found = [name for name, path in paths.items() if f"/{path}".endswith(ending)]
        found = found or [name for name, path in images.items() if path.stem == self.image]
        if len(found) > 1:
            raise GeoleafError(
                f"{self.source}: '{self.image}' could be any of {listing(found)}. Write it with its folder."
            )
        return found[0] if found else None


def read_drawings(path: Path, most: int) -> list[Drawing]:
    """Read a layer of any shapes, or a table whose `x` and `y` are points on pictures."""
    is_layer = Path(str(path).partition("|")[0]).suffix.lower() in POLYGON_SUFFIXES
    layer = read_polygon_layer(path, any_shape=True) if is_layer else _points(path)
    if len(layer) > most:
        raise GeoleafError(f"{path} has {len(layer):,} rows, and the limit is {most:,}. Keep fewer.")
    crs = ground.map_crs(layer.crs, layer.total_bounds) if len(layer) else None
    table = pd.DataFrame(layer.drop(columns=layer.geometry.name)).convert_dtypes().astype("string").fillna("")
    return [
        Drawing(path, k + 1, shape or shapely.Polygon(), crs, _cells(table.columns, row))
        for k, (shape, row) in enumerate(zip(layer.geometry, table.to_numpy(), strict=True))
    ]


def _cells(columns: Iterable[object], row: Sequence[str]) -> dict[str, str]:
    return {str(name): text.strip() for name, text in zip(columns, row, strict=True)}


def _downwards(xy: np.ndarray) -> np.ndarray:
    return xy * [1, -1] if xy[:, 1].sum() < 0 else xy


def _points(path: Path) -> gpd.GeoDataFrame:
    table = read_table(path)
    names = [find_column(table, [axis]) for axis in "xy"]
    if not all(names):
        return gpd.GeoDataFrame(table, geometry=[None] * len(table))
    x, y = (numbers(table, str(name), path).to_numpy(float) for name in names)
    if len(rows := table.index[np.isnan(x) != np.isnan(y)]):
        raise GeoleafError(f"{path}: row {listing(rows)} has only one of x and y. Give both, in pixels.")
    return gpd.GeoDataFrame(table, geometry=np.where(np.isnan(x), None, shapely.points(x, y)))
