"""Where a raster lies: from its own header, or from the world file and `.prj` file beside it."""

import math
from pathlib import Path

from pyproj import CRS
from pyproj.exceptions import CRSError
from rasterio.io import DatasetReader

from geoleaf.core import ground
from geoleaf.core.errors import GeoleafError
from geoleaf.core.grid import Grid
from geoleaf.files.text import read_text


def grid_of(dataset: DatasetReader, path: Path) -> Grid:
    """Return a raster's pixel grid, or refuse a raster whose place or scale is unknown."""
    crs = ground.map_crs(stated_crs(dataset, path), dataset.bounds)
    if crs is None:
        raise GeoleafError(
            f"{path} has no CRS that fits its coordinates, so its place and scale on the ground are unknown. "
            "Export it again with its CRS, or assign the right one in QGIS (Raster > Projections)."
        )
    if dataset.transform.is_identity or dataset.transform.is_degenerate:
        raise GeoleafError(f"{path} has a CRS but no position. Export it again as a georeferenced GeoTIFF.")
    grid = Grid(crs, dataset.transform, dataset.width, dataset.height)
    if not all(0 < size < math.inf for size in grid.pixel_size_m):
        raise GeoleafError(
            f"{path} has coordinates that cannot be in its CRS, {crs.name}. Assign the right CRS."
        )
    return grid


def stated_crs(dataset: DatasetReader, path: Path) -> CRS | None:
    """Return a raster's CRS. GDAL reads the world file of a TIFF, JPEG or PNG, but not its `.prj` file."""
    if dataset.crs:
        return CRS.from_user_input(dataset.crs)
    for sidecar in (path.with_suffix(".prj"), path.with_suffix(".PRJ"), Path(f"{path}.prj")):
        if sidecar.is_file():
            try:
                return CRS.from_user_input(read_text(sidecar).strip())
            except CRSError:
                raise GeoleafError(f"{sidecar} does not describe a CRS. Export it again.") from None
    return None
