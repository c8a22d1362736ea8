"""A run as a folder of files, and back again."""

import zipfile
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pyogrio
from pyogrio.errors import DataLayerError, DataSourceError

from geoleaf.core.concerns import Concern
from geoleaf.core.errors import GeoleafError
from geoleaf.core.run import RUN_FILE, Run, RunRecord
from geoleaf.core.total_severity import TOTAL, with_total_severity
from geoleaf.files.own_csv import read_csv
from geoleaf.files.records import read_record, write_record
from geoleaf.outputs.field_map import FIELD_MAP_FILES, writing_field_map
from geoleaf.outputs.geopackage import write_layer, write_styles
from geoleaf.outputs.layer_styles import run_styles
from geoleaf.outputs.tables import write_csv
from geoleaf.outputs.webmap import write_map

PLOTS_FILE, IMAGES_FILE, GEOPACKAGE_FILE = "plots.csv", "images.csv", "results.gpkg"
MAP_FILE, PICTURES_FILE, CLASSES_FOLDER = "map.html", "pictures.zip", "classes"
LEAVES_FILE = "leaves.csv"
RUN_FILES = (RUN_FILE, PLOTS_FILE, GEOPACKAGE_FILE, MAP_FILE, PICTURES_FILE, *FIELD_MAP_FILES)
EDITED_TABLE = Concern(
    f"The run's {PLOTS_FILE} differs from its {GEOPACKAGE_FILE}, and the edits are not used. Correct the "
    f"field book and score again, or give {PLOTS_FILE} itself in place of the folder.",
    code="edited_table",
)


def write_run(run: Run, folder: Path) -> None:
    """Write everything but the class rasters into a staged folder."""
    with writing_field_map(run, folder):
        _write_tables(run, folder)
        with zipfile.ZipFile(folder / PICTURES_FILE, "w") as archive:
            for name, content in run.pictures.items():
                archive.writestr(name, content)
        write_map(run, folder / MAP_FILE)
    write_record(run.record, folder / RUN_FILE)


def _write_tables(run: Run, folder: Path) -> None:
    if len(run.plots):
        write_csv(run.plots, folder / PLOTS_FILE)
    if run.images is not None:
        write_csv(run.images, folder / IMAGES_FILE)
    if run.leaves is not None:
        write_csv(run.leaves, folder / LEAVES_FILE)
    _write_geopackage(run, folder / GEOPACKAGE_FILE)


def read_run(folder: str | Path, *, lesions: bool = True) -> Run:
    """A run can hold millions of lesions, so a caller who needs only its tables can leave them unread."""
    folder = Path(folder)
    if not (folder / RUN_FILE).is_file():
        raise GeoleafError(f"{folder} has no {RUN_FILE}. Give a folder that `geoleaf score` wrote.")
    record, geopackage = read_record(folder / RUN_FILE, RunRecord), folder / GEOPACKAGE_FILE
    try:
        layers = [name for name, _ in pyogrio.list_layers(geopackage)]
        images = _read_shapes(geopackage, "images") if "images" in layers else None
        found = _read_shapes(geopackage, "lesions") if lesions and "lesions" in layers else None
        histograms = _read(geopackage, "histograms") if "histograms" in layers else None
        leaves = _read(geopackage, "leaves") if "leaves" in layers else None
        with zipfile.ZipFile(folder / PICTURES_FILE) as archive:
            pictures = {name: archive.read(name) for name in archive.namelist()}
        plots, observations = _read_shapes(geopackage, "plots"), _read(geopackage, "observations")
        record = record.migrated(plots)
        if _is_edited(folder / PLOTS_FILE, plots):
            record = record.with_concerns([EDITED_TABLE])
        if TOTAL not in plots or TOTAL in record.input_columns:  # 0.1 and 0.2 did not store it
            is_grid = bool(record.settings.get("cell_m"))
            plots, theirs = with_total_severity(plots, record.input_columns, is_grid=is_grid)
            record = record.model_copy(update={"input_columns": theirs})
        return Run(record, plots, observations, images, pictures, found, histograms, leaves)
    except (OSError, zipfile.BadZipFile, DataSourceError, DataLayerError) as error:
        raise GeoleafError(
            f"The run in {folder} is incomplete ({error}). Restore it, or score again."
        ) from error


def _is_edited(path: Path, plots: pd.DataFrame) -> bool:
    """Say whether a run's CSV has other plots, text or numbers than its GeoPackage. Order does not count."""
    if not path.is_file():
        return False
    try:
        written = read_csv(path).set_index("plot_id")
    except (GeoleafError, KeyError):
        return True
    stored = pd.DataFrame(plots).set_index("plot_id")
    if sorted(written.index) != sorted(stored.index):
        return True
    written = written.loc[stored.index]
    for name in stored.columns.intersection(written.columns):
        is_text = pd.api.types.infer_dtype(stored[name]) == "string"
        if stored[name].dtype.kind in "iuf":
            numbers = pd.to_numeric(written[name], errors="coerce").to_numpy(float)
            if not np.allclose(numbers, stored[name].astype(float), atol=1e-6, equal_nan=True):
                return True
        elif is_text and (written[name] != stored[name].fillna("")).any():
            return True
    return False


def _write_geopackage(run: Run, path: Path) -> None:
    write_layer(run.plots, path, "plots")
    write_layer(run.observations, path, "observations")
    if run.images is not None:
        write_layer(run.images, path, "images")
    if run.lesions is not None:
        write_layer(run.lesions, path, "lesions")
    if run.histograms is not None:
        write_layer(run.histograms, path, "histograms")
    if run.leaves is not None:
        write_layer(run.leaves, path, "leaves")
    write_styles(run_styles(run), path)


def _read(path: Path, layer: str) -> pd.DataFrame:
    frame, info = pyogrio.read_dataframe(path, layer=layer), pyogrio.read_info(path, layer=layer)
    whole = [
        name for name, kind in zip(info["fields"], info["dtypes"], strict=True) if kind.startswith("int")
    ]
    frame = frame.astype({name: "Int64" for name in whole if frame[name].dtype.kind == "f"})
    return frame.assign(flags=frame["flags"].fillna("").astype(str)) if "flags" in frame else frame


def _read_shapes(path: Path, layer: str) -> gpd.GeoDataFrame:
    frame = _read(path, layer)
    return (
        frame
        if isinstance(frame, gpd.GeoDataFrame)
        else gpd.GeoDataFrame(frame, geometry=[None] * len(frame))
    )
