"""A trial's imagery on a square grid of true metres, and the crop in it."""

import functools
import math

import cv2
import numpy as np
from affine import Affine
from pyproj import CRS

from geoleaf.core import ground
from geoleaf.core.card import NOT_MEASURED
from geoleaf.core.events import Listener, ignore, tracked
from geoleaf.core.grid import Grid, Window
from geoleaf.core.scene import ArrayImage, Pixels
from geoleaf.core.segmenter import Segmenter
from geoleaf.engine.measure import classify
from geoleaf.models.backends import open_segmenter
from geoleaf.models.store import open_model
from geoleaf.scenes.orthomosaic import Orthomosaic

_CHUNK_PX = 1024


def grid_around(crs: CRS, centre_m: np.ndarray, size_m: np.ndarray, angle_rad: float, pixel_m: float) -> Grid:
    """A grid in a local plane, with its x axis at an angle anticlockwise from east."""
    width, height = (max(1, math.ceil(side / pixel_m)) for side in size_m)
    transform = (
        Affine.translation(*centre_m)
        @ Affine.rotation(math.degrees(angle_rad))
        @ Affine.scale(pixel_m, -pixel_m)
        @ Affine.translation(-width / 2, -height / 2)
    )
    return Grid(crs, transform, width, height)


def view(ortho: Orthomosaic, grid: Grid, progress: Listener = ignore) -> Pixels:
    """The orthomosaic as it looks on another grid, read a piece at a time."""
    with ortho.reading():
        return view_while_reading(ortho, grid, progress)


def view_while_reading(ortho: Orthomosaic, grid: Grid, progress: Listener = ignore) -> Pixels:
    """As `view`, for a caller who takes many within one `ortho.reading()`, and so opens the file once."""
    rgba = np.zeros((grid.height, grid.width, 4), np.uint8)
    parts = list(grid.window.split(_CHUNK_PX))
    for part in tracked(parts, f"Reading {ortho.path.name}", len(parts), progress):
        rgba[part.slices(grid.window)] = _piece(ortho, grid.cropped(part))
    valid = rgba[..., 3] >= 250
    return Pixels(rgba[..., :3] * valid[..., None], valid)


def crop_in(pixels: Pixels) -> np.ndarray:
    """1 for green, yellowed or dead canopy and 0 for the rest, as float32."""
    segmenter = _canopy()
    is_crop = np.zeros(NOT_MEASURED + 1, np.float32)
    is_crop[: len(segmenter.card.roles)] = [role != "non_plant" for role in segmenter.card.roles]
    return is_crop[classify(ArrayImage(*pixels), segmenter)]


@functools.cache
def _canopy() -> Segmenter:
    return open_segmenter(open_model("canopy").as_network(), "cpu")


def _piece(ortho: Orthomosaic, grid: Grid) -> np.ndarray | int:
    """Over one piece, any map projection is affine to far less than a pixel."""
    corners = np.array([[0, 0], [grid.width, 0], [0, grid.height], [grid.width, grid.height]], float)
    there = ortho.grid.to_pixels(ground.reproject(grid.to_world(corners), grid.crs, ortho.grid.crs))
    if not np.isfinite(there).all():
        return 0
    axes = (there[1:3] - there[0]) / [[grid.width], [grid.height]]
    step = max(1.0, float(np.linalg.svd(axes, compute_uv=False).min()))
    window = (
        Window.around(*there.min(axis=0), *there.max(axis=0)).grown(math.ceil(step)).clipped(ortho.window)
    )
    if window.is_empty:
        return 0
    source = ortho.read(window) if step == 1 else ortho.preview(window, step)
    scale = np.array(source.valid.shape[::-1]) / [window.width, window.height]
    first = (there[0] + axes.sum(axis=0) / 2 - window[:2]) * scale - 0.5
    rgba = np.dstack([source.rgb, source.valid * np.uint8(255)])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(rgba, np.column_stack([(axes * scale).T, first]), grid.window[2:], flags=flags)
