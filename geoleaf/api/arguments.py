"""The objects that commands take in place of paths, and the paths that stand for them."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import geopandas as gpd
import pandas as pd
import rasterio.shutil
from rasterio.io import DatasetReader, DatasetReaderBase

from geoleaf.core.errors import GeoleafError
from geoleaf.core.result import Result
from geoleaf.core.run import Run
from geoleaf.core.survey_options import OPTIONS, SurveyOptions
from geoleaf.files.in_memory import stand_in
from geoleaf.files.scratch import output_path
from geoleaf.files.stored import files_of
from geoleaf.plots.polygons import PlotSource
from geoleaf.scenes.raster.file import as_gdal_path, is_in_object_storage
from geoleaf.traits.calibration import Calibration

Table: TypeAlias = str | Path | pd.DataFrame
Raster: TypeAlias = str | Path | DatasetReader
Layer: TypeAlias = str | Path | gpd.GeoDataFrame
Made: TypeAlias = str | Path | Result
"""The files that a command wrote, or the result that it returned."""
Plots: TypeAlias = PlotSource | Mapping[str, Any] | Result
"""Also a dictionary with the keys of a layout file, or a result that has `plots`."""


def as_path(source: object, name: str) -> Path:
    """Return a path for the argument `name`: its own, or one that stands for a table, raster or result."""
    if isinstance(source, str | os.PathLike):
        return Path(source)
    if isinstance(source, pd.DataFrame):
        return stand_in(source, name)
    if isinstance(source, DatasetReaderBase):
        return _raster_path(source)
    if isinstance(source, Result):
        return files_of(source)
    raise GeoleafError(f"{name} cannot be of type {type(source).__name__}. Give a path.")


def optional_path(source: object, name: str) -> str | Path | None:
    """Return None and text as they are, since text may be a name such as `leaf`, and else `as_path`."""
    return source if source is None or isinstance(source, str) else as_path(source, name)


def as_paths(sources: object, name: str) -> list[Path]:
    """Return the paths of an argument that takes one input or several."""
    return [as_path(each, name) for each in one_or_more(sources)]


def one_or_more(sources: Any) -> list[Any]:
    """List the inputs of an argument that takes one or several."""
    is_several = isinstance(sources, Iterable) and not isinstance(sources, str | pd.DataFrame | Mapping)
    return list(sources) if is_several else [sources]


def as_model(model: object) -> str | Path:
    """Return a model's name, or the path of its files."""
    return model if isinstance(model, str) else as_path(model, "model")


def as_models(models: object) -> list[str | Path]:
    """Return `as_model` of one model or several."""
    return [as_model(each) for each in one_or_more(models)]


def as_calibration(given: Made | Calibration) -> str | Path | Calibration:
    """Return a calibration's name or path as it is, and of a calibrated run the fit that it holds."""
    if not isinstance(given, Result):
        return given
    run = getattr(given, "run", given)
    if not (isinstance(run, Run) and run.record.calibration):
        raise GeoleafError(f"This {type(given).__name__} holds no fit. Give the result of calibrate.")
    return Calibration.model_validate(run.record.calibration)


def as_plots(plots: Plots) -> PlotSource:
    """Return plots in a form that the readers of layouts and polygons take."""
    if isinstance(plots, Mapping):
        is_geojson = plots.get("type") == "FeatureCollection"
        return gpd.GeoDataFrame.from_features(plots) if is_geojson else stand_in(plots, "layout", ".toml")
    if not isinstance(plots, Result):
        return plots
    shapes = getattr(plots, "plots", None)
    if not isinstance(shapes, gpd.GeoDataFrame) or hasattr(plots, "record"):
        raise GeoleafError(f"A {type(plots).__name__} is no layout. Give the result of layout or align.")
    return shapes


def optional_plots(plots: Plots | None) -> PlotSource | None:
    """Return `as_plots`, or None if there are none."""
    return None if plots is None else as_plots(plots)


def layer_path(layer: Layer | None, name: str) -> str | Path | None:
    """Return the path of a layer of polygons. One in memory is written to a temporary GeoPackage."""
    if not isinstance(layer, gpd.GeoDataFrame):
        return layer
    path = output_path(None, f"{name}.gpkg")
    layer.to_file(path)
    return path


def survey_options(arguments: Mapping[str, Any]) -> SurveyOptions:
    """Parse the survey options, of which those for files may be given tables and open rasters."""
    files = [name for name in arguments if name in OPTIONS and OPTIONS[name].typed is Path]
    return SurveyOptions.parse(
        {**arguments, **{name: optional_path(arguments[name], name) for name in files}}
    )


def _raster_path(dataset: DatasetReader) -> Path:
    """Return an open raster's file, or a temporary copy if it shows other pixels than a file holds."""
    path = as_gdal_path(dataset.name)
    is_plain = dataset.closed or (dataset.mode == "r" and not dataset.options)
    if is_plain and (path.is_file() or is_in_object_storage(path)):
        return path
    if dataset.closed:
        raise GeoleafError(f"The raster {dataset.name} is closed. Give it while it is open.")
    copy = output_path(None, f"{path.stem}.tif")
    rasterio.shutil.copy(dataset, copy, driver="GTiff", tiled=True, compress="deflate", bigtiff="if_safer")
    return copy
