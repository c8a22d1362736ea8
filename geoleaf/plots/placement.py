"""Checking that plots and imagery are in the same place."""

from collections.abc import Mapping

import geopandas as gpd
import numpy as np
import shapely

from geoleaf.core import ground
from geoleaf.core.errors import GeoleafError
from geoleaf.core.grid import Grid


def refuse_if_apart(plots: gpd.GeoDataFrame, grids: Mapping[str, Grid]) -> None:
    """Stop, with both extents, if no plot touches any raster."""
    for name, grid in grids.items():
        if (grid.crs.name == ground.LOCAL_GRID_NAME) != (plots.crs.name == ground.LOCAL_GRID_NAME):
            raise GeoleafError(
                f"The plots are in '{plots.crs.name}' and {name} is in '{grid.crs.name}', so nothing says "
                "how one lies on the other. Draw the plots on this imagery, or georeference it."
            )
    outlines = [
        gpd.GeoSeries([grid.outline], crs=grid.crs).to_crs(ground.LONLAT)[0] for grid in grids.values()
    ]
    imagery = shapely.union_all(outlines)
    if _touch(plots.geometry, imagery):
        return
    if _touch(plots.geometry.transform(lambda xy: xy[:, ::-1]), imagery):
        raise GeoleafError(
            "No plot overlaps the imagery, and the plots' latitude and longitude look swapped. "
            "Put longitude, or easting, first."
        )
    where = "\n".join(
        f"  {name}: {_extent(gpd.GeoSeries([g.outline], crs=g.crs))}" for name, g in grids.items()
    )
    raise GeoleafError(
        "No plot overlaps the imagery. Check that they show the same field, and that each CRS is right.\n"
        f"  plots: {_extent(plots.geometry)}\n{where}"
    )


def _touch(shapes: gpd.GeoSeries, imagery: shapely.Geometry) -> bool:
    shapely.prepare(imagery)
    lonlat = shapes.to_crs(ground.LONLAT)
    on_earth = lonlat[np.isfinite(lonlat.bounds).all(axis=1)]
    return bool(shapely.intersects(imagery, on_earth.to_numpy()).any())


def _extent(shapes: gpd.GeoSeries) -> str:
    west, south, east, north = shapes.to_crs(ground.LONLAT).total_bounds
    lonlat = f"longitude {west:.5f} to {east:.5f}, latitude {south:.5f} to {north:.5f}"
    if shapes.crs.is_geographic:
        return lonlat
    x0, y0, x1, y1 = shapes.total_bounds
    return f"x {x0:.1f} to {x1:.1f}, y {y0:.1f} to {y1:.1f} in {shapes.crs.name} ({lonlat})"
