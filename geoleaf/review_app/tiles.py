"""Square pictures of an image and of its classes, in the image's own pixels, for a map that zooms."""

import io
import math
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, cast

import cv2
import numpy as np
import rasterio
from PIL import Image

from geoleaf.core import ground
from geoleaf.core.card import NOT_MEASURED
from geoleaf.core.grid import Grid, Window
from geoleaf.outputs.webmap import pictures
from geoleaf.review_app.surveys import ScoredSurvey
from geoleaf.scenes.orthomosaic import Orthomosaic
from geoleaf.scenes.raster.file import gdal_window
from geoleaf.scenes.raster.reduction import reduced

TILE_PX = 256
_BACKDROP_FROM_STEP = 8
"""A raster with no overviews would have to be read nearly whole, so the run's own map stands in."""
_THUMBNAIL_PX = 320


class Square(NamedTuple):
    """A tile, each of whose pixels spans `step` of the image's."""

    step: int
    column: int
    row: int

    def window(self, whole: Window) -> Window:
        side = TILE_PX * self.step
        corner = Window(self.column * side, self.row * side, (self.column + 1) * side, (self.row + 1) * side)
        return corner.clipped(whole)

    def shape(self, whole: Window) -> tuple[int, int]:
        """Give the rows and columns of the tile that lie on the image."""
        window = self.window(whole)
        return math.ceil(window.height / self.step), math.ceil(window.width / self.step)

    def centres(self, whole: Window, step: tuple[float, float], scaled: Window) -> list[np.ndarray]:
        """Give the row and the column under each of its own, in the image reduced by `step`."""
        window = self.window(whole)
        axes = zip((window.y0, window.x0), self.shape(whole), step[::-1], scaled[:1:-1], strict=True)
        return [
            np.minimum((start + (np.arange(count) + 0.5) * self.step) / size, end - 1).astype(np.int64)
            for start, count, size, end in axes
        ]


def imagery_tile(survey: ScoredSurvey, image: str, square: Square) -> bytes:
    """Return a PNG, which at a step of 1 holds the image's own pixels."""
    scene = survey.canvas(image).open()
    window = square.window(scene.window)
    shape = square.shape(scene.window)
    rgba = np.zeros((TILE_PX, TILE_PX, 4), np.uint8)
    ortho = scene if isinstance(scene, Orthomosaic) else None
    if ortho and ortho.has_overviews and square.step > 1:
        pixels = ortho.preview(window, square.step)
    elif ortho and square.step >= _BACKDROP_FROM_STEP:
        pixels = None
        rgba[: shape[0], : shape[1]] = _from_backdrop(survey, ortho.grid, square)[: shape[0], : shape[1]]
    else:
        pixels = reduced(scene.read, window, shape, striped=False)
    if pixels:
        rgba[: shape[0], : shape[1]] = np.dstack([pixels.rgb, pixels.valid * np.uint8(255)])
    Image.fromarray(rgba).save(buffer := io.BytesIO(), "PNG", compress_level=1)
    return buffer.getvalue()


def classes_tile(classes: np.ndarray, colours: list[str]) -> bytes:
    """Return a PNG of the classes of the part of a tile that lies on the image."""
    whole = np.full((TILE_PX, TILE_PX), NOT_MEASURED, np.uint8)
    whole[: classes.shape[0], : classes.shape[1]] = classes
    return pictures.encode_classes(whole, colours)


def stored_classes(survey: ScoredSurvey, image: str, square: Square) -> np.ndarray:
    """Read a tile of the run's class raster. Pictures and a detector's boxes have none."""
    entry = survey.entries[image]
    file = own_file(survey, entry.get("classes"))
    if file is None:
        return np.empty((0, 0), np.uint8)
    grid = cast(Grid, survey.canvas(image).grid)
    with rasterio.open(file, driver="GTiff") as raster:
        scale = ~grid.transform @ raster.transform
        whole = Window(0, 0, raster.width, raster.height)
        rows, columns = square.centres(grid.window, (scale.a, scale.e), whole)
        window = Window(int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1)
        return raster.read(1, window=gdal_window(window), out_shape=(len(rows), len(columns)))


def sampled_blocks(
    rows: np.ndarray, columns: np.ndarray, side: int, block: Callable[[int, int], np.ndarray]
) -> np.ndarray:
    """Gather some rows and columns of a plane that comes in square blocks, given by column and row."""
    found = np.empty((len(rows), len(columns)), np.uint8)
    for y in np.unique(rows // side).tolist():
        for x in np.unique(columns // side).tolist():
            down = np.flatnonzero(rows // side == y)
            across = np.flatnonzero(columns // side == x)
            found[np.ix_(down, across)] = block(x, y)[np.ix_(rows[down] % side, columns[across] % side)]
    return found


def thumbnail(survey: ScoredSurvey, image: str) -> bytes:
    """Return a small JPEG of a picture's overlay, or of the picture itself if it was not scored."""
    overlay = own_file(survey, survey.pictures["overlay"].get(image))
    with Image.open(overlay) if overlay else _whole(survey, image) as picture:
        picture.thumbnail((_THUMBNAIL_PX, _THUMBNAIL_PX))
        picture.save(buffer := io.BytesIO(), "JPEG", quality=85)
    return buffer.getvalue()


def own_file(survey: ScoredSurvey, name: object) -> Path | None:
    """Return a file that a run names, if it is there and lies within the run's folder."""
    if not isinstance(name, str):
        return None
    path = (survey.folder / name).resolve()
    return path if path.is_relative_to(survey.folder.resolve()) and path.is_file() else None


def _whole(survey: ScoredSurvey, image: str) -> Image.Image:
    scene = survey.canvas(image).open()
    return Image.fromarray(scene.read(scene.window).rgb)


def _from_backdrop(survey: ScoredSurvey, grid: Grid, square: Square) -> np.ndarray:
    """Warp the tiles of the run's web map, which cover the plots and their surroundings, onto a square."""
    rgba = np.zeros((TILE_PX, TILE_PX, 4), np.uint8)
    pyramid = pictures.read_index(survey.run.pictures).backdrop
    if pyramid is None or not pyramid.tiles:
        return rgba
    ours = np.array([[0, 0], [TILE_PX, 0], [0, TILE_PX]], float)
    world = grid.to_world((ours + np.multiply(square[1:], TILE_PX)) * square.step)
    mercator = ground.reproject(world, grid.crs, pictures.MERCATOR)
    theirs = (mercator - [pyramid.west, pyramid.north]) / [pyramid.pixel_m, -pyramid.pixel_m]
    reduction = np.linalg.norm(theirs[1] - theirs[0]) / TILE_PX
    level = int(np.clip(np.log2(reduction), 0, max(tile.level for tile in pyramid.tiles)))
    for tile in (each for each in pyramid.tiles if each.level == level):
        inside = theirs / 2**level - np.multiply(tile[1:], pictures.TILE_PX)
        corners = np.vstack([inside, inside[1] + inside[2] - inside[0]])
        if (corners.max(axis=0) > 0).all() and (corners.min(axis=0) < pictures.TILE_PX).all():
            source = np.asarray(Image.open(io.BytesIO(survey.run.pictures[tile.imagery])).convert("RGBA"))
            # OpenCV puts pixel centres on whole numbers.
            matrix = cv2.getAffineTransform((inside - 0.5).astype("f4"), (ours - 0.5).astype("f4"))
            warped = cv2.warpAffine(source, matrix, (TILE_PX, TILE_PX), flags=cv2.INTER_NEAREST)
            np.copyto(rgba, warped, where=warped[..., 3:] > 0)
    return rgba
