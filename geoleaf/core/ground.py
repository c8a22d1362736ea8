"""True metres on the ground, whatever a CRS's unit or distortion."""

import functools
from collections.abc import Sequence

import geopandas as gpd
import numpy as np
import shapely
from pyproj import CRS, Transformer

LONLAT = CRS.from_epsg(4326)
LOCAL_GRID_NAME = "Local grid, not placed on Earth"
_LOCAL_GRID_REACH_M = 200_000


def map_crs(crs: CRS | None, bounds: Sequence[float]) -> CRS | None:
    """Return the flat CRS in which to work on a file's coordinates, or None if it states no usable one.

    A local grid, as Metashape and Pix4D make without GPS, has a scale but no place. It becomes a plane of the
    same unit at longitude and latitude 0, so that lengths and areas are found as in any other CRS.
    """
    if crs is None or crs.name.lower().startswith("undefined"):
        return None
    crs = crs.to_2d()
    if crs.is_projected or crs.is_geographic:
        return crs
    unit_m = crs.axis_info[0].unit_conversion_factor if crs.is_engineering and crs.axis_info else 0
    if not 0 < unit_m * np.abs(bounds).max() < _LOCAL_GRID_REACH_M:
        return None
    plane = CRS.from_proj4(f"+proj=laea +lat_0=0 +lon_0=0 +datum=WGS84 +to_meter={unit_m}")
    return CRS.from_json_dict(plane.to_json_dict() | {"name": LOCAL_GRID_NAME})


@functools.lru_cache(maxsize=32)
def transformer(source: CRS, target: CRS) -> Transformer:
    """Return a transformer that takes easting or longitude first. Making one searches PROJ's database."""
    return Transformer.from_crs(source, target, always_xy=True)


def reproject(xy: np.ndarray, source: CRS, target: CRS) -> np.ndarray:
    """Coordinates shaped (n, 2), easting or longitude first, in another CRS."""
    if source == target:
        return xy
    x, y = transformer(source, target).transform(xy[:, 0].copy(), xy[:, 1].copy())
    return np.column_stack([x, y])


def distances_m(starts: np.ndarray, ends: np.ndarray, crs: CRS) -> np.ndarray:
    """Ground distance between paired points, each array shaped (n, 2)."""
    a, b = np.split(reproject(np.vstack([starts, ends]), crs, LONLAT), 2)
    geod = LONLAT.get_geod()
    assert geod is not None
    return np.asarray(geod.inv(a[:, 0], a[:, 1], b[:, 0], b[:, 1])[2])


def local_crs(x: float, y: float, crs: CRS) -> CRS:
    """A plane centred on a point, with y to true north, in metres. Areas in it are exact."""
    lon, lat = reproject(np.array([[x, y]], float), crs, LONLAT)[0]
    return CRS.from_proj4(f"+proj=laea +lat_0={lat:.10f} +lon_0={lon:.10f} +datum=WGS84 +units=m")


def in_metres(shapes: gpd.GeoSeries) -> gpd.GeoSeries:
    """Shapes in a local plane centred on the first of them."""
    x0, y0, x1, y1 = shapes.iloc[0].bounds
    plane = local_crs((x0 + x1) / 2, (y0 + y1) / 2, shapes.crs)
    # `to_crs` would make its own transformer, which the caller's next `reproject` could not use again.
    moved = shapely.transform(shapes.to_numpy(), lambda xy: reproject(xy, shapes.crs, plane))
    return gpd.GeoSeries(moved, index=shapes.index, crs=plane, name=shapes.name)
