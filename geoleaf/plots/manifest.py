"""A user's table of photos: the plot, the position, the scale or the plant part of each."""

import dataclasses
import itertools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd
from pyproj import CRS

from geoleaf.core import ground
from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.events import Listener, Notice
from geoleaf.files import tables
from geoleaf.files.names import PLOT_ID_NAMES
from geoleaf.plots.coordinates import check_on_earth

_IMAGE_NAMES = (
    "image",
    "image_name",
    "photo",
    "photo_name",
    "picture",
    "file",
    "file_name",
    "path",
    "source_file",
)
_LONGITUDE_NAMES, _LATITUDE_NAMES = ("longitude", "lon", "long", "lng"), ("latitude", "lat")
_X_NAMES, _Y_NAMES = ("easting", "x"), ("northing", "y")
_ERROR_NAMES = (
    "error_m",
    "position_error_m",
    "accuracy_m",
    "horizontal_accuracy",
    "accuracy",
    "lateral_rms",
    "hrms",
)
_PART_NAMES = ("part", "plant_part", "organ")
_METRES_PER_DEGREE = 111_000
_PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".heic", ".heif", ".tif", ".tiff", ".webp")


@dataclasses.dataclass(frozen=True)
class ManifestRow:
    plot_id: str | None = None
    lonlat: tuple[float, float] | None = None
    error_m: float | None = None
    gsd_m: float | None = None
    distance_m: float | None = None
    part: str | None = None


def part_key(part: str | None) -> str:
    """A plant part however it was typed: `Fruit bunch` is `fruit_bunch`. Empty for none."""
    return "_".join(re.split(r"[\s_-]+", unicodedata.normalize("NFC", part or "").casefold().strip()))


def read_manifest(
    path: Path,
    images: Sequence[str],
    id_column: str | None,
    plots_crs: CRS | None,
    progress: Listener,
    folder: Path = Path(),
) -> dict[str, ManifestRow]:
    """The row of each image that has one. `images` lie below `folder`. `x` and `y` are in the plots' CRS."""
    table = tables.read_table(path)
    image_column = tables.find_column(table, _IMAGE_NAMES)
    if image_column is None:
        raise GeoleafError(f"{path} has no column of file names among {listing(table, 20)}. Call it 'image'.")
    rows = _rows(table, path, id_column, plots_crs)
    finder, unused = _ImageFinder(images, folder, list(table[image_column])), []
    found: dict[str, ManifestRow] = {}
    for number, name, row in zip(table.index, table[image_column], rows, strict=True):
        cell, matches = tables.cell_name(path, number, image_column), finder.find(name)
        if len(matches) > 1:
            raise GeoleafError(
                f"{cell}: '{name}' could be {listing(matches)}. Write it with its folder and extension."
            )
        if not matches:
            unused += [name] if name else []
        elif found.setdefault(matches[0], row) != row:
            raise GeoleafError(f"{cell}: '{name}' has an earlier row that says otherwise. Keep one of them.")
    if not found:
        raise GeoleafError(
            f"{path} names {listing(unused, 3)}, and the photos are {listing(images, 3)}. "
            "Give the manifest of these photos."
        )
    if unused:
        progress(Notice(f"{path} names photos that were not found: {listing(unused)}."))
    return found


def _rows(table: pd.DataFrame, path: Path, id_column: str | None, plots_crs: CRS | None) -> list[ManifestRow]:
    # `id` and `name` could as well be the photo's own.
    id_names = [name for name in PLOT_ID_NAMES if name not in ("id", "name")]
    ids = tables.find_column(table, [id_column, *id_names] if id_column else id_names)
    plot_ids = [each or None for each in table[ids]] if ids else [None] * len(table)
    lengths = [
        _lengths_m(table, path, names, metres)
        for names, metres in ((_ERROR_NAMES, 1.0), (["gsd_mm"], 0.001), (["distance_m"], 1.0))
    ]
    column = tables.find_column(table, _PART_NAMES)
    parts = [
        None if tables.is_missing(each) else part_key(each) for each in table.get(column, [""] * len(table))
    ]
    rows = list(map(ManifestRow, plot_ids, _positions(table, path, plots_crs), *lengths, parts))
    if (rounding_m := _rounding_m(table)) > 0.3:
        rows = [dataclasses.replace(row, error_m=max(row.error_m or 0, rounding_m)) for row in rows]
    if all(row == ManifestRow() for row in rows):
        raise GeoleafError(
            f"{path} says nothing of the photos in {listing(table, 20)}. Give it a column 'plot_id', "
            "columns 'latitude' and 'longitude', 'gsd_mm', 'distance_m' or 'part'."
        )
    return rows


def _rounding_m(table: pd.DataFrame) -> float:
    """A spreadsheet that saves five decimals of a degree has thrown an RTK fix away."""
    columns = tables.find_columns(table, _LONGITUDE_NAMES + _LATITUDE_NAMES)
    decimals = [
        len(found) for name in columns for cell in table[name] for found in re.findall(r"[.,](\d+)", cell)
    ]
    return _METRES_PER_DEGREE / 2 * 10.0 ** -max(decimals) if decimals else 0.0


def _lengths_m(table: pd.DataFrame, path: Path, names: Sequence[str], metres: float) -> list[float | None]:
    column = tables.find_column(table, names)
    if column is None:
        return [None] * len(table)
    values = tables.numbers(table, column, path)
    if (values <= 0).any():
        cell = tables.cell_name(path, values.index[values <= 0][0], column)
        raise GeoleafError(f"{cell} must be more than 0. If it is unknown, leave it empty.")
    return [None if np.isnan(value) else float(value * metres) for value in values]


def _positions(table: pd.DataFrame, path: Path, plots_crs: CRS | None) -> list[tuple[float, float] | None]:
    for names, crs in (
        ((_LONGITUDE_NAMES, _LATITUDE_NAMES), ground.LONLAT),
        ((_X_NAMES, _Y_NAMES), plots_crs),
    ):
        first, second = (tables.find_column(table, each) for each in names)
        if not (first and second):
            continue
        if crs is None:
            raise GeoleafError(f"{path}: '{first}' and '{second}' are in the plots' CRS. Add --plots.")
        xy = np.column_stack([tables.numbers(table, column, path) for column in (first, second)])
        known = np.isfinite(xy).all(axis=1) & xy.any(axis=1)  # receivers write 0, 0 for no fix
        if known.any():
            check_on_earth(xy[known], crs, str(path))
        lonlat = ground.reproject(xy, crs, ground.LONLAT)
        return [
            (float(x), float(y)) if is_known else None for (x, y), is_known in zip(lonlat, known, strict=True)
        ]
    return [None] * len(table)


class _ImageFinder:
    """Finds a photo by its name with or without its folders and extension, in any case.

    One manifest may serve several visits whose files have the same names, so the folders above the photos
    must agree too. Those that no row agrees with are passed over: the photos have been moved since.
    """

    def __init__(self, images: Sequence[str], folder: Path, texts: Sequence[str]) -> None:
        self._by_stem = defaultdict(list)
        for image in images:
            self._by_stem[_plain(image).stem].append(image)
        self._above, self._depth = _plain(folder.as_posix()).parts[::-1], 0
        outer = [self._outer(text, image) for text in texts for image in self.find(text)]
        self._depth = max(map(self._shared_depth, outer), default=0)

    def _outer(self, text: str, image: str) -> tuple[str, ...]:
        """The folders that a row names above the input folder's contents, the nearest first."""
        return _plain(text).parts[::-1][len(_plain(image).parts) :]

    def _shared_depth(self, outer: Sequence[str]) -> int:
        pairs = zip(outer, self._above, strict=False)
        return len(list(itertools.takewhile(lambda pair: pair[0] == pair[1], pairs)))

    def find(self, text: str) -> list[str]:
        written = _plain(text)
        stem = written.stem if written.suffix in _PICTURE_SUFFIXES else written.name
        folders = written.parent.parts[::-1]
        # How many of the nearest folders agree, for each photo none of whose folders disagree.
        agreement = {}
        for image in self._by_stem.get(stem, []):
            pairs = list(zip(folders, _plain(image).parent.parts[::-1], strict=False))
            outer = self._outer(text, image)[: self._depth]
            if all(ours == theirs for ours, theirs in pairs) and self._shared_depth(outer) == len(outer):
                agreement[image] = (len(pairs), _plain(image).suffix == written.suffix)
        return [image for image, each in agreement.items() if each == max(agreement.values())]


def _plain(name: str) -> PurePosixPath:
    return PurePosixPath(unicodedata.normalize("NFC", name).replace("\\", "/").casefold())
