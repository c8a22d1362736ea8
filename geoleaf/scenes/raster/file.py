"""A raster file that several threads can read."""

import contextlib
import re
import threading
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import rasterio
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.io import DatasetReader

from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.grid import Window

GDAL_CACHE_BYTES = 32 * 2**20
"""Left alone, GDAL's block cache grows to 5% of the machine's memory."""
_STRICT = {"GDAL_ERROR_ON_LIBJPEG_WARNING": "YES"}
_OFFLINE = {"CPL_VSIL_CURL_ALLOWED_FILENAME": "none"}
_PATIENT = {"GDAL_HTTP_MAX_RETRY": "3", "GDAL_HTTP_MERGE_CONSECUTIVE_RANGES": "YES"}
_BUCKET_URL = re.compile(r"^(s3|gs|az):/+")
_OPENING = threading.Lock()  # the warning filters are shared by all threads
_REMOTE = re.compile(r"<Source(Filename|Dataset)[^<]*(://|/vsi(curl|s3|gs|az|adls|oss|swift|webhdfs|hdfs))")


class Stack(NamedTuple):
    """Several files read as the bands of one raster. `path` is the first of them."""

    path: Path
    vrt: str


class RasterFile:
    """Lends out dataset handles, each to one thread at a time."""

    def __init__(self, source: Path | Stack) -> None:
        self.path = path = source.path if isinstance(source, Stack) else source
        self._name = source.vrt if isinstance(source, Stack) else path.as_posix()
        self._idle: list[DatasetReader] = []
        self._options = _STRICT | (_PATIENT if is_in_object_storage(path) else _OFFLINE)
        if not (path.is_file() or is_in_object_storage(path)):
            raise GeoleafError(f"{path} does not exist. Check the path.")
        with self.borrow() as dataset:
            if not isinstance(source, Stack):  # its files were checked one by one
                _check_sources(path, dataset)
            self.files = [Path(name) for name in dataset.files]

    @contextlib.contextmanager
    def borrow(self) -> Iterator[DatasetReader]:
        try:
            with rasterio.Env(**self._options):
                dataset = self._take()
                try:
                    yield dataset
                finally:
                    self._idle.append(dataset)
        except RasterioError as error:
            raise GeoleafError(
                f"{self.path} could not be read as a raster ({error.__cause__ or error}). "
                "If it is truncated or damaged, copy or export it again."
            ) from error

    @contextlib.contextmanager
    def in_use(self) -> Iterator[None]:
        """Cap GDAL's cache, and release the handles afterwards. A later read opens new ones."""
        try:
            with rasterio.Env(GDAL_CACHEMAX=GDAL_CACHE_BYTES):
                yield
        finally:
            while self._idle:
                self._idle.pop().close()

    def _take(self) -> DatasetReader:
        with contextlib.suppress(IndexError):
            return self._idle.pop()
        with _OPENING, warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
            return rasterio.open(self._name)


def as_gdal_path(path: str | Path) -> Path:
    """`s3://bucket/key`, `gs://...` and `az://...` as GDAL names them. Other paths stay as they are."""
    return Path(_BUCKET_URL.sub(r"/vsi\1/", Path(path).as_posix()))


def is_in_object_storage(path: Path) -> bool:
    return path.as_posix().startswith(("/vsis3/", "/vsigs/", "/vsiaz/"))


def gdal_window(window: Window) -> rasterio.windows.Window:
    return rasterio.windows.Window(window.x0, window.y0, window.width, window.height)


def stored_block(dataset: DatasetReader) -> tuple[int, int]:
    """The width and height of the pieces that the file decodes at once."""
    height, width = dataset.block_shapes[0]
    if dataset.driver == "VRT" and len(dataset.files) > 1:
        with rasterio.open(dataset.files[1]) as source:
            if stored_block(source)[0] >= source.width:
                return dataset.width, 1
    return width, height


def _check_sources(path: Path, dataset: DatasetReader) -> None:
    """A VRT names other files."""
    if dataset.driver == "VRT" and _REMOTE.search(" ".join(dataset.tags(ns="xml:VRT").values())):
        raise GeoleafError(f"{path} reads its pixels over the network. Download the imagery first.")
    if lost := [name for name in dataset.files if not name.startswith("/vsi") and not Path(name).exists()]:
        raise GeoleafError(f"{path} needs {listing(lost)}, which cannot be found. Restore or rebuild it.")
