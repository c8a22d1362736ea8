"""Polygons drawn on an orthomosaic, as a data set that a model can be taught from."""

import functools
from collections.abc import Sequence
from pathlib import Path

import geopandas as gpd
import numpy as np
import shapely

from geoleaf.core import ground
from geoleaf.core.card import ModelCard
from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.events import Listener, Notice, ignore, tracked
from geoleaf.core.grid import Window
from geoleaf.core.sample import Dataset, Sample
from geoleaf.engine.plan import Tile, plan_tiles
from geoleaf.engine.resample import Resampled, at_model_scale
from geoleaf.engine.spans import spans_of
from geoleaf.files.names import find_column
from geoleaf.labels import classes as class_maps
from geoleaf.plots.vector_file import read_polygon_layer
from geoleaf.scenes.orthomosaic import Orthomosaic, open_orthomosaic
from geoleaf.training.teaching.scribbles import CLASS_COLUMNS, allowed_values, uncovered

MAX_CHIP_PIXELS = 400_000_000
_CORE_PX = 512
_LEAST_CONTEXT_PX = 96


def scribble_dataset(
    ortho: str | Path,
    labels: str | Path,
    card: ModelCard,
    *,
    classes: class_maps.ClassText | None = None,
    bands: str | Sequence[int] | None = None,
    progress: Listener = ignore,
) -> Dataset:
    """Cut chips round each polygon, resampled as `score` would for this model, and in its classes.

    A chip is labelled only within its own polygon, which is its group. Where polygons overlap, the
    smaller one wins.
    """
    scribbles = _read_scribbles(labels)
    values = allowed_values(scribbles["class"], card, classes, labels, progress)
    scene = open_orthomosaic(ortho, bands, near=scribbles)
    image = at_model_scale(scene, scene.pixel_size_m, card, str(ortho))
    shapes = shapely.make_valid(
        image.from_native(scene.to_pixels(scribbles)), method="structure", keep_collapsed=False
    )
    seen = shapely.intersection(shapes, shapely.box(*image.window))
    if shapely.is_empty(seen).all():
        raise GeoleafError(_no_overlap(scene, scribbles, labels))
    context_px = max(card.halo_px, _LEAST_CONTEXT_PX)
    _refuse_too_much(seen, context_px, labels)
    names = [f"polygon {number} ({text})" for number, text in scribbles["class"].items()]
    samples: list[Sample] = []
    with scene.reading():
        polygons = zip(names, uncovered(list(shapes), [""] * len(shapes)), values, strict=True)
        for name, shape, value in tracked(polygons, "Cutting chips", len(names), progress):
            samples += _chips(image, shape, value, name, context_px)
    used = {sample.group for sample in samples}
    if not used:
        raise GeoleafError(
            f"{labels}: no labelled polygon holds a pixel of {ortho}. Draw larger ones, on it."
        )
    if empty := [name for name, value in zip(names, values, strict=True) if value and name not in used]:
        progress(
            Notice(f"{labels}: left out, as off the imagery, hidden or under a pixel: {listing(empty)}.")
        )
    simulated = " (simulated)" if scene.simulated else ""
    credit = f"{len(used)} polygons drawn on {scene.path.name}{simulated}"
    return Dataset(Path(labels).name, card.classes, tuple(samples), credit)


def _read_scribbles(path: str | Path) -> gpd.GeoDataFrame:
    """Read the shapes and their `class` as text, numbered from 1 in the file's order."""
    layer = read_polygon_layer(Path(path))
    layer.index += 1
    columns = [str(name) for name in layer.columns if name != layer.geometry.name]
    column = find_column(columns, CLASS_COLUMNS)
    if layer.empty:
        raise GeoleafError(f"{path} has no polygons. In QGIS, save the layer's edits first.")
    if column is None:
        raise GeoleafError(
            f"{path} has no column called class; it has {listing(columns) or 'none'}. Add one, as text, with "
            "non_plant, healthy, infected or dead for each polygon."
        )
    if (crs := ground.map_crs(layer.crs, layer.total_bounds)) is None:
        raise GeoleafError(f"{path} has no CRS. Export it again with the one that it was drawn in.")
    layer = layer.set_crs(crs, allow_override=True)
    texts = layer[column].convert_dtypes().astype("string").str.strip().fillna("")
    if len(blank := texts.index[texts == ""]):
        raise GeoleafError(
            f"{path}: polygon {listing(blank)} has no {column}. Fill it in, or delete the polygon."
        )
    # A point or a line among the polygons has no area, and is reported with those that hold no pixel.
    shapes = layer.geometry.where(layer.geom_type.isin(["Polygon", "MultiPolygon"]), shapely.Polygon())
    return gpd.GeoDataFrame({"class": texts}, geometry=shapes, crs=layer.crs)


def _no_overlap(scene: Orthomosaic, scribbles: gpd.GeoDataFrame, path: str | Path) -> str:
    def extent(bounds: Sequence[float]) -> str:
        return "x {0:.8g} to {2:.8g}, y {1:.8g} to {3:.8g}".format(*bounds)

    outline = gpd.GeoSeries([scene.grid.outline], crs=scene.grid.crs).to_crs(scribbles.crs)
    return (
        f"No polygon of {path} lies on {scene.path}. In {scribbles.crs.name}, the polygons span "
        f"{extent(scribbles.total_bounds)} and the raster {extent(outline.total_bounds)}. "
        "Check that they were drawn on this raster, and that the layer has the right CRS."
    )


def _refuse_too_much(shapes: np.ndarray, context_px: int, path: str | Path) -> None:
    """Stop if the chips would not fit in memory, where they take five bytes a pixel."""
    pixels = shapely.area(shapely.buffer(shapes, context_px, join_style="mitre", mitre_limit=1.5)).sum()
    if pixels > MAX_CHIP_PIXELS:
        raise GeoleafError(
            f"The polygons of {path} need {pixels / 1e6:,.0f} megapixels of imagery, and the limit is "
            f"{MAX_CHIP_PIXELS / 1e6:.0f}. Draw fewer or smaller ones: each need only be a few plants wide."
        )


def _chips(image: Resampled, shape: shapely.Geometry, value: int, name: str, context_px: int) -> list[Sample]:
    if not value or shape.is_empty:
        return []
    samples = []
    for tile in _tiles(image.window, shape):
        spans = spans_of(tile.shapes, tile.core)
        if not len(spans.row):
            continue
        window = spans.window.grown(context_px).clipped(image.window)
        rgb, valid = image.read(window)
        allowed = np.zeros(valid.shape, np.uint16)
        allowed[spans.window.slices(window)][spans.mask()] = value
        allowed[~valid] = 0
        if allowed.any():
            load = functools.partial(_held, rgb, allowed)
            samples.append(Sample(f"{name} at {window.x0}, {window.y0}", name, load, image.gsd_m))
    return samples


def _tiles(image: Window, shape: shapely.Geometry) -> list[Tile]:
    """Cover a polygon with tiles. One that fits in a single chip is not cut up."""
    shapes = np.array([shape])
    whole = Window.around(*shape.bounds).clipped(image)
    if not whole.is_empty and max(whole.width, whole.height) <= _CORE_PX:
        return [Tile(whole, np.array([0]), shapes)]
    return plan_tiles(image, shapes, (_CORE_PX, _CORE_PX))


def _held(rgb: np.ndarray, allowed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return rgb, allowed
