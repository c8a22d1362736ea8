"""Plot polygons, checked and repaired: one row per plot, with a text `plot_id`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeAlias

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from pyproj import CRS
from pyproj.exceptions import CRSError

from geoleaf.core import ground
from geoleaf.core.columns import PLOT_ID, free_names
from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.events import announce
from geoleaf.plots.ids import checked_ids, find_id_column
from geoleaf.plots.vector_file import read_polygon_layer, refuse_too_many

PlotSource: TypeAlias = str | Path | gpd.GeoDataFrame | Iterable[Any]
"""A file, a GeoDataFrame, or features such as an open fiona collection."""

_SLIVER = 0.01
"""A repair may change this share of a plot's area without changing what was meant."""
_MOST_BUFFERED_POINTS = 5_000
"""Buffering a jagged outline takes memory as the square of its points."""


def read_plots(
    source: PlotSource, id_column: str | None = None, crs: str | CRS | None = None
) -> gpd.GeoDataFrame:
    """`plot_id`, the user's other columns and valid polygons. `crs` is for a source that has none."""
    name = str(source) if isinstance(source, str | Path) else "The plot table"
    frame = _as_frame(source)
    refuse_too_many(len(frame), name)
    if frame.empty:
        raise GeoleafError(f"{name} has no plots. Check the file.")
    table = frame.drop(columns=frame.geometry.name).rename(columns=str).reset_index(drop=True)
    ids = checked_ids(table.pop(find_id_column(table, name, id_column)), name)
    table.columns = free_names(table.columns, [PLOT_ID])
    table.insert(0, PLOT_ID, ids)
    shapes = _repaired(shapely.force_2d(frame.geometry.to_numpy()), ids.to_numpy(), name)
    plots = gpd.GeoDataFrame(table, geometry=shapes, crs=_settle_crs(frame, crs, name))
    if plots.crs.name == ground.LOCAL_GRID_NAME:
        announce(
            f"{name} is on a local grid: sizes rest on its scale, and no basemap will fit it.", "local grid"
        )
    return plots


def parse_crs(text: str | CRS, what: str) -> CRS:
    try:
        return CRS.from_user_input(text)
    except CRSError:
        raise GeoleafError(f"{what}: '{text}' is not a CRS. Write it as EPSG:32618.") from None


def buffered(plots: gpd.GeoDataFrame, inward_m: float) -> gpd.GeoDataFrame:
    """The plots with their edges moved in by true metres."""
    if inward_m < 0:
        raise GeoleafError(
            "--buffer is measured inward, so it cannot be negative. Give a length such as 10cm."
        )
    if inward_m == 0:
        return plots
    shrunk = _with_few_points(plots, inward_m).buffer(-inward_m, join_style="mitre", mitre_limit=2)
    if shrunk.is_empty.any():
        gone = listing(plots[PLOT_ID][shrunk.is_empty])
        raise GeoleafError(
            f"A buffer of {inward_m:g} m leaves nothing of plot {gone}. Use a smaller --buffer."
        )
    return plots.set_geometry(shrunk.to_crs(plots.crs))


def _with_few_points(plots: gpd.GeoDataFrame, inward_m: float) -> gpd.GeoSeries:
    """Return the plots in metres. A long outline is simplified, by at most half of the buffer."""
    shapes = ground.in_metres(plots.geometry)
    points = shapes.count_coordinates()
    simple = shapes.copy()
    for share in (0.02, 0.1, 0.5):
        is_long = points > _MOST_BUFFERED_POINTS
        simple[is_long] = shapes[is_long].simplify(share * inward_m)
        points = simple.count_coordinates()
    if (is_long := points > _MOST_BUFFERED_POINTS).any():
        raise GeoleafError(
            f"The outline of plot {listing(plots[PLOT_ID][is_long])} is too jagged for --buffer: the limit "
            f"is {_MOST_BUFFERED_POINTS:,} corners. Simplify it, as in QGIS, or leave --buffer out."
        )
    return simple


def _as_frame(source: PlotSource) -> gpd.GeoDataFrame:
    if isinstance(source, str | Path):
        return read_polygon_layer(Path(source))
    if isinstance(source, gpd.GeoDataFrame) and source.active_geometry_name in source:
        return source
    if isinstance(source, pd.DataFrame | pd.Series):
        raise GeoleafError("The plot table needs an id column and polygons. Give a GeoDataFrame with both.")
    return gpd.GeoDataFrame.from_features(source, crs=getattr(source, "crs_wkt", None) or None)


def _settle_crs(frame: gpd.GeoDataFrame, given: str | CRS | None, name: str) -> CRS:
    stated = ground.map_crs(frame.crs, frame.total_bounds)
    if stated and not _fits(frame, stated):
        stated = None  # GeoJSON that names no CRS reads as degrees, whatever its numbers are
    if given is not None and frame.crs and frame.crs.is_engineering:
        stated = None  # a CRS that a program did not know may be saved as a local grid
    crs = parse_crs(given, "--plots-crs") if given is not None else stated
    if crs is None:
        x0, y0, x1, y1 = frame.total_bounds
        if frame.crs and frame.crs.is_geographic and max(-x0, x1) <= 90 < max(-y0, y1) <= 180:
            raise GeoleafError(f"{name}: latitude and longitude look swapped. Put longitude first, as x.")
        raise GeoleafError(
            f"{name} has no CRS that fits its coordinates. Give it, as in --plots-crs EPSG:32618."
        )
    if stated and not crs.to_2d().equals(stated.to_2d(), ignore_axis_order=True):
        raise GeoleafError(
            f"{name} says that it is in {stated.name}, but --plots-crs says {crs.name}. "
            "Leave --plots-crs out, or correct the file."
        )
    if not _fits(frame, crs):
        raise GeoleafError(f"{name} has coordinates that cannot be in {crs.name}. Check --plots-crs.")
    return crs.to_2d()


def _fits(frame: gpd.GeoDataFrame, crs: CRS) -> bool:
    return not crs.is_geographic or bool((np.abs(frame.total_bounds) <= [360, 90, 360, 90]).all())


def _repaired(shapes: np.ndarray, ids: np.ndarray, name: str) -> np.ndarray:
    is_polygon = np.isin(shapely.get_type_id(shapes), [3, 6])
    faulty = np.flatnonzero(~is_polygon | shapely.is_empty(shapes) | ~shapely.is_valid(shapes))
    shapes[faulty] = [_repair(shape) for shape in shapes[faulty]]
    if len(lost := faulty[shapely.is_missing(shapes[faulty])]):
        raise GeoleafError(
            f"{name}: plot {listing(ids[lost])} has no shape, no area, or an outline that crosses itself. "
            "Redraw or remove it."
        )
    return shapes


def _repair(shape: shapely.Geometry | None) -> shapely.Geometry | None:
    """The polygon that a faulty shape must have meant, or None if that is open to doubt."""
    if shape is None or not np.isfinite(shapely.get_coordinates(shape)).all():
        return None
    parts = [part for part in shapely.get_parts(shapely.get_parts(shape)) if part.geom_type == "Polygon"]
    mended = [_repair_polygon(part) for part in parts]
    return shapely.union_all(mended) if mended and all(mended) else None


def _repair_polygon(polygon: shapely.Polygon) -> shapely.Geometry | None:
    hull = polygon.convex_hull
    corners = {tuple(xy) for xy in shapely.get_coordinates(polygon)}
    if len(corners) == 4 and shapely.get_num_coordinates(hull) == 5:
        return hull  # four corners listed in the wrong order: a bow-tie
    mended = shapely.make_valid(polygon, method="structure", keep_collapsed=False)
    largest = max((part.area for part in shapely.get_parts(mended)), default=0)
    return mended if mended.area > 0 and largest >= (1 - _SLIVER) * mended.area else None
