"""The GeoPackages of scribbles and exclusions.

Each change reads the file again and replaces it whole, so the work of another tab or of QGIS is kept.
"""

import datetime
import hashlib
import warnings
from collections.abc import Mapping
from pathlib import Path

import geopandas as gpd
import pandas as pd
import shapely
from pyproj import CRS

from geoleaf.core.errors import GeoleafError
from geoleaf.files.atomic import staged_file
from geoleaf.plots.drawings import Drawing, read_drawings
from geoleaf.plots.vector_file import read_polygon_layer
from geoleaf.survey.exclusions import MOST_EXCLUSIONS
from geoleaf.training.teaching.scribbles import TIME_COLUMN


def id_of(drawing: Drawing) -> str:
    """Name a drawing by its content, which stays the same when others are added or removed."""
    cells = sorted((name, text) for name, text in drawing.cells.items() if text)
    return hashlib.sha256(drawing.shape.wkb + repr(cells).encode()).hexdigest()[:16]


def drawings_in(path: Path) -> list[Drawing]:
    return read_drawings(path, MOST_EXCLUSIONS) if path.exists() else []


def add_drawing(
    path: Path, cells: Mapping[str, str], shape: shapely.Geometry | None, crs: CRS | None
) -> None:
    """Add a row. A shape with no CRS is in a picture's pixels."""
    layer = read_polygon_layer(path, any_shape=True) if path.exists() else None
    now = datetime.datetime.now(datetime.UTC).isoformat(timespec="microseconds")
    row = gpd.GeoDataFrame([{**cells, TIME_COLUMN: now}], geometry=[shape], crs=crs)
    if layer is not None and len(layer):
        if layer.crs and crs:
            row = row.to_crs(layer.crs)
        row = pd.concat([layer, row.set_crs(layer.crs, allow_override=True)], ignore_index=True)
    _write(row, path)


def remove_drawing(path: Path, wanted: str) -> None:
    """Remove a row, unless another tab already has."""
    kept = [id_of(each) != wanted for each in drawings_in(path)]
    if not all(kept):
        _write(read_polygon_layer(path, any_shape=True)[kept], path)


def _write(layer: gpd.GeoDataFrame, path: Path) -> None:
    if len(layer) > MOST_EXCLUSIONS:
        raise GeoleafError(f"{path} is full. Remove some of its {MOST_EXCLUSIONS:,} rows.")
    kinds = set(layer.geom_type.dropna())
    kind = "MultiPolygon" if kinds <= {"MultiPolygon"} else "Unknown"
    # The writer warns of a layer with no CRS, and one in a picture's pixels has none.
    with staged_file(path, overwrite=True) as staged, warnings.catch_warnings(action="ignore"):
        layer.to_file(staged, layer=path.parent.name, driver="GPKG", geometry_type=kind, index=False)
