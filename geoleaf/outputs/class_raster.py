"""The class map of an orthomosaic, as a cloud-optimised GeoTIFF."""

import contextlib
import math
import tempfile
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import rasterio
import rasterio.shutil
from rasterio._err import CPLE_BaseError
from rasterio.errors import RasterioError
from rasterio.io import DatasetWriter

from geoleaf.core.card import NOT_MEASURED, ModelCard
from geoleaf.core.grid import Grid, Window
from geoleaf.outputs.palette import class_colours, to_rgb
from geoleaf.outputs.webmap.crops import ReadClasses

_BLOCK_PX = 512
_SCRATCH = {"driver": "GTiff", "count": 1, "dtype": "uint8", "nodata": NOT_MEASURED, "tiled": True}
_SCRATCH |= {"compress": "zstd", "zstd_level": 1, "sparse_ok": True, "bigtiff": "if_safer"}


@contextlib.contextmanager
def class_raster(path: Path, grid: Grid, card: ModelCard) -> Iterator[Callable[[Window, np.ndarray], None]]:
    """Yield a function that stores one window's classes. The file appears when the block ends.

    Overviews are filled as the windows arrive, so that empty ground costs next to nothing.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    n_levels = 1 + max(0, math.ceil(math.log2(max(grid.width, grid.height) / _BLOCK_PX)))
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch, _as_os_errors():
        # GDAL takes NAME.ovr as the overview of NAME, and so on down.
        files = [Path(scratch, "classes.tif" + ".ovr" * level) for level in range(n_levels)]
        with contextlib.ExitStack() as stack:
            levels = [stack.enter_context(_create(file, grid, 2**level)) for level, file in enumerate(files)]
            _describe(levels[0], card)
            yield lambda window, classes: _store(levels, window, classes)
        options = {"compress": "deflate", "level": 3, "blocksize": _BLOCK_PX, "sparse_ok": True}
        rasterio.shutil.copy(
            files[0], path, driver="COG", bigtiff="if_safer", num_threads="all_cpus", **options
        )


@contextlib.contextmanager
def class_reader(path: Path) -> Iterator[ReadClasses]:
    """Yield a function that reads one window's classes back, at a step. Threads take turns."""
    lock = threading.Lock()

    def read(window: Window, step: int = 1) -> np.ndarray:
        part = ((window.y0, window.y1), (window.x0, window.x1))
        with lock:
            return dataset.read(1, window=part, out_shape=window.shape_at(step))

    with rasterio.open(path) as dataset:
        yield read


@contextlib.contextmanager
def _as_os_errors() -> Iterator[None]:
    try:
        yield
    except (RasterioError, CPLE_BaseError) as error:
        raise OSError(str(error.__cause__ or error)) from error


def _create(path: Path, grid: Grid, factor: int) -> DatasetWriter:
    size = {"width": math.ceil(grid.width / factor), "height": math.ceil(grid.height / factor)}
    return rasterio.open(
        path, "w", crs=grid.crs, transform=grid.scaled(factor, factor).transform, **size, **_SCRATCH
    )


def _describe(dataset: DatasetWriter, card: ModelCard) -> None:
    colours = {number: (*to_rgb(colour), 255) for number, colour in enumerate(class_colours(card))}
    dataset.write_colormap(1, colours | {NOT_MEASURED: (0, 0, 0, 0)})
    dataset.set_band_description(1, "class")
    dataset.update_tags(MODEL=card.name, **{f"CLASS_{n}": name for n, name in enumerate(card.class_names)})


def _store(levels: list[DatasetWriter], window: Window, classes: np.ndarray) -> None:
    x, y = window.x0, window.y0
    for dataset in levels:
        if not classes.size:
            return
        # As a stack of one band, because rasterio copies a plane to make it one.
        dataset.write(classes[None], window=((y, y + classes.shape[0]), (x, x + classes.shape[1])))
        classes, x, y = classes[y % 2 :: 2, x % 2 :: 2], (x + 1) // 2, (y + 1) // 2
