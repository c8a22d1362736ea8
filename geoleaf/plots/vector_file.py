"""Reading the one polygon layer of a vector file, or all the folders of a KML file."""

import re
import warnings
import zipfile
from pathlib import Path

import geopandas as gpd
import pandas as pd
import pyogrio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError

from geoleaf.core.columns import free_names
from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.events import announce
from geoleaf.files.inputs import note_inputs
from geoleaf.files.text import encoding_of

MAX_PLOTS = 1_000_000
MAX_UNPACKED_BYTES = 2 * 10**9
_SUFFIXES = (".gpkg", ".shp", ".geojson", ".json", ".kml", ".fgb")
_ARCHIVES = (".zip", ".kmz")
POLYGON_SUFFIXES = _SUFFIXES + _ARCHIVES
# What the KML driver adds to every placemark. Its `id` is the XML element's, not the user's.
_KML_FURNITURE = ["id", "timestamp", "begin", "end", "altitudeMode", "tessellate", "extrude", "visibility"]
_KML_FURNITURE += ["drawOrder", "icon", "snippet"]
_OTHER_SCRIPT = re.compile(rb"[\x80-\xff]{3}")
"""A few ids with lone accents, such as Área 1, are too little for a detector, which may call them Korean."""


def read_polygon_layer(path: Path, *, any_shape: bool = False) -> gpd.GeoDataFrame:
    """Read the layer as stored, in two dimensions. `path` may end in `|layername=NAME`, as in QGIS.

    With `any_shape`, a layer of points or lines will do too.
    """
    file, _, wanted = str(path).partition("|layername=")
    path = Path(file)
    note_inputs([path])
    if not path.is_file():
        raise GeoleafError(f"{path} does not exist. Check the path.")
    if path.suffix.lower() not in POLYGON_SUFFIXES:
        raise GeoleafError(f"{path} is not a polygon file. Give one of {', '.join(POLYGON_SUFFIXES)}.")
    try:
        with warnings.catch_warnings(action="ignore"):  # the drivers' remarks on what we check ourselves
            layers = _choose_layers(path, wanted, any_shape)
            frames = [_read(path, source, name) for source, name in layers]
            return frames[0] if len(frames) == 1 else _joined(path, frames, [name for _, name in layers])
    except (DataSourceError, DataLayerError, zipfile.BadZipFile, ValueError) as error:
        raise GeoleafError(f"{path} could not be read as polygons ({error}). Export it again.") from error


def refuse_too_many(count: int, source: object) -> None:
    if count > MAX_PLOTS:
        raise GeoleafError(f"{source} has {count:,} plots, and the limit is {MAX_PLOTS:,}. Split the trial.")


def _sources(path: Path) -> list[str]:
    """The file, or the vector files in an archive, as GDAL names them."""
    if path.suffix.lower() not in _ARCHIVES:
        return [str(path)]
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
    if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
        raise GeoleafError(f"{path} expands past the limit of 2 GB. Zip the plot polygons alone.")
    names = [Path(member.filename) for member in members]
    vectors = [name for name in names if name.suffix.lower() in _SUFFIXES and not name.name.startswith(".")]
    return [f"/vsizip/{{{path.absolute().as_posix()}}}/{name.as_posix()}" for name in vectors]


def _choose_layers(path: Path, wanted: str, any_shape: bool) -> list[tuple[str, str]]:
    """Return the source and name of each layer to read. GDAL makes a layer of each KML folder."""
    layers = [
        (source, str(name))
        for source in _sources(path)
        for name, kind in pyogrio.list_layers(source)
        if kind and (any_shape or _holds_polygons(source, name, kind))
    ]
    names = [name for _, name in layers]
    if not layers:
        raise GeoleafError(f"{path} holds no polygons. Draw the plots as polygons, or use `geoleaf layout`.")
    if wanted and wanted not in names:
        raise GeoleafError(f"{path} has no polygon layer '{wanted}'. Choose from {listing(names, 20)}.")
    if wanted:
        return [layers[names.index(wanted)]]
    if len(layers) > 1 and not all(source.lower().endswith(".kml") for source, _ in layers):
        raise _several_layers(path, names)
    return layers


def _several_layers(path: Path, names: list[str], fault: str = "") -> GeoleafError:
    return GeoleafError(
        f"{path} has several polygon layers{fault}: {listing(names, 20)}. "
        f'Choose one, as in "{path}|layername={names[0]}".'
    )


def _joined(path: Path, frames: list[gpd.GeoDataFrame], names: list[str]) -> gpd.GeoDataFrame:
    """Join KML folders that lie side by side, as replicates do. A field's boundary covers its plots."""
    whole = pd.concat(frames, keys=names)
    folders = whole.index.get_level_values(0).to_numpy()
    shapes = shapely.make_valid(whole.geometry.to_numpy())
    inner, outer = shapely.STRtree(shapes).query(shapely.point_on_surface(shapes), "within")
    if (folders[inner] != folders[outer]).any():
        raise _several_layers(path, names, " that overlap")
    return whole.assign(**{free_names(["folder"], whole.columns)[0]: folders}).reset_index(drop=True)


def _holds_polygons(source: str, layer: str, kind: str) -> bool:
    if "Polygon" in kind or "Surface" in kind:
        return True
    if "Point" in kind or "Line" in kind:
        return False
    some = pyogrio.read_dataframe(source, layer=layer, columns=[], max_features=1000, on_invalid="fix")
    return bool(some.geom_type.isin(["Polygon", "MultiPolygon", "GeometryCollection"]).any())


def _read(path: Path, source: str, layer: str) -> gpd.GeoDataFrame:
    info = pyogrio.read_info(source, layer=layer, force_feature_count=True)
    refuse_too_many(info["features"], path)
    # Text that looks like a date stays as it was typed.
    options = {"DATE_AS_STRING": "YES"} if info["driver"] == "GeoJSON" else {}
    key = info["fid_column"] if info["driver"] == "GPKG" and info["fid_column"] != "fid" else None
    frame = pyogrio.read_dataframe(
        source, layer=layer, force_2d=True, on_invalid="fix", fid_as_index=bool(key), **options
    )
    subtypes = zip(info["fields"], info["ogr_subtypes"], strict=True)
    # A column of both numbers and text is parsed as JSON, which makes 1000 of the text 1E3.
    if mixed := [name for name, subtype in subtypes if subtype == "OFSTJSON"]:
        *_, as_stored = pyogrio.raw.read(source, layer=layer, columns=mixed, read_geometry=False, **options)
        for name, values in zip(mixed, as_stored, strict=True):
            frame[name] = values
    if key and key not in frame:  # a GeoPackage may keep the user's id as its primary key
        frame.insert(0, key, frame.index)
    for name, stored in zip(info["fields"], info["dtypes"], strict=True):
        if stored.startswith("int") and frame[name].dtype.kind == "f":  # whole numbers with gaps
            frame[name] = frame[name].astype("Int64")
        elif stored == "bool" and frame[name].dtype.kind == "f":
            frame[name] = frame[name].astype("boolean")
    if info["driver"] == "ESRI Shapefile" and info["encoding"] == "ISO-8859-1":  # it names no code page
        frame = _decoded(frame, path)
    if "KML" in info["driver"]:
        blank = [
            name for name in ("Name", "description", "Description") if name in frame and not frame[name].any()
        ]
        furniture = _KML_FURNITURE if "Name" not in blank else _KML_FURNITURE[1:]
        frame = frame.drop(columns=[*furniture, *blank], errors="ignore")
    return frame.reset_index(drop=True)


def _decoded(frame: gpd.GeoDataFrame, path: Path) -> gpd.GeoDataFrame:
    """Decode the text of a shapefile that names no code page, and announce any other than UTF-8."""
    texts = {text for name in frame for text in (name, *frame[name]) if isinstance(text, str)}
    foreign = sorted(text for text in texts if not text.isascii())
    if not foreign:
        return frame
    stored = pd.DataFrame(frame.drop(columns=frame.geometry.name)).to_csv(index=False).encode("latin-1")
    encoding = encoding_of(stored)
    if encoding is None or not (encoding == "utf-8" or _OTHER_SCRIPT.search(stored)):
        encoding = "cp1252"
    meant = {text: text.encode("latin-1").decode(encoding, "replace") for text in foreign}
    if encoding != "utf-8":
        announce(
            f"{path} has no .cpg file, so its text was read as {encoding}: {listing(meant.values(), 3)}. If "
            "that is garbled, save the code page's name, such as CP1250, in a .cpg file beside it.",
            "encoding",
        )
    for name in frame.select_dtypes(["object", "string"]):
        frame[name] = frame[name].map(lambda text: meant.get(text, text))
    return frame.rename(columns=meant)
