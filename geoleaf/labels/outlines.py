"""Objects as labelling tools draw them, and painting those into one label per pixel."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import cv2
import numpy as np
from affine import Affine
from pydantic import BaseModel, ConfigDict, Field

from geoleaf.labels.entries import OUTSIDE, Label, LabelImage, Size

Coordinate = Annotated[float, Field(gt=-1e7, lt=1e7)]
"""In pixels. Pixel (0, 0) spans 0 to 1, so its centre is (0.5, 0.5)."""
_ELLIPSE_POINTS = 180
_NUDGE_PX = 1e-6

# rasterio hides this warning about its own scratch raster, but in a way that fails among threads.
warnings.filterwarnings("ignore", "Dataset has no geotransform", module="rasterio.features")


class Schema(BaseModel):
    """The part of another program's file that geoleaf reads."""

    model_config = ConfigDict(coerce_numbers_to_str=True)


class Patch(NamedTuple):
    """The true pixels of `mask`, whose corner is at column x0 and row y0 of a picture."""

    x0: int
    y0: int
    mask: np.ndarray

    def clipped(self, size: Size) -> "Patch":
        x0, y0 = max(self.x0, 0), max(self.y0, 0)
        mask = self.mask[y0 - self.y0 :, x0 - self.x0 :]
        return Patch(x0, y0, mask[: max(size.height - y0, 0), : max(size.width - x0, 0)])

    def trimmed(self) -> "Patch":
        x, y, width, height = cv2.boundingRect(np.ascontiguousarray(self.mask, np.uint8))
        return Patch(self.x0 + x, self.y0 + y, self.mask[y : y + height, x : x + width].copy())


_NOTHING = Patch(0, 0, np.zeros((0, 0), bool))

Part = np.ndarray | Callable[[Size], Patch]
"""A polygon's points, shaped (n, 2), or pixels that are decoded on demand."""


@dataclass(frozen=True)
class Outline:
    """One object. It has no parts if the tool recorded no area for it, as for a point."""

    label: str
    parts: tuple[Part, ...]
    is_box: bool = False
    bounds: tuple[float, float, float, float] | None = None
    """x0, y0, x1, y1, from a format in which a box only says where an object is."""
    is_stroke: bool = False
    """Whether it is a point or a line, whose area is only the width of a pen."""
    is_crowd: bool = False
    """Whether the labeller set it apart as several objects in one, or as too hard to call."""
    number: int | None = None
    """The class's number, in a format that gives one. `label` is then empty if no list names it."""

    def patches(self, size: Size) -> list[Patch]:
        found = [_filled(part, size) if isinstance(part, np.ndarray) else part(size) for part in self.parts]
        return [patch.clipped(size) for patch in found]


class Drawing(NamedTuple):
    """One labeller's objects on one picture, whose name and size are as the label file gives them."""

    picture: str
    size: Size | None
    outlines: list[Outline]
    has_picture: bool = False
    """Whether the label file holds a copy of the picture."""
    is_relative: bool = False
    """Whether coordinates are shares of the picture's width and height."""


def polygon(points: Sequence[Sequence[float]] | np.ndarray) -> np.ndarray:
    return np.array(points, float).reshape(-1, 2)


def box(x0: float, y0: float, x1: float, y1: float) -> np.ndarray:
    return polygon([(x0, y0), (x1, y0), (x1, y1), (x0, y1)])


def ellipse(x: float, y: float, radius_x: float, radius_y: float, turn_rad: float = 0.0) -> np.ndarray:
    """Make an ellipse's polygon. `turn_rad` turns the first axis from rightwards to downwards."""
    angles = np.linspace(0, 2 * np.pi, _ELLIPSE_POINTS, endpoint=False)
    points = (radius_x * np.cos(angles) + 1j * radius_y * np.sin(angles)) * np.exp(1j * turn_rad)
    return np.column_stack([x + points.real, y + points.imag])


def paint(outlines: Sequence[Outline], size: Size) -> LabelImage:
    """Paint smaller objects on top of larger ones, so that a lesion shows whenever its leaf was drawn."""
    labels = [OUTSIDE, *(Label(name) for name in sorted({each.label for each in outlines}))]
    code_of = {label: code for code, label in enumerate(labels)}
    drawn = [(code_of[Label(each.label)], each.patches(size)) for each in outlines]
    codes = np.zeros((size.height, size.width), np.min_scalar_type(len(labels)))
    for code, patches in sorted(drawn, key=lambda each: -sum(np.count_nonzero(p.mask) for p in each[1])):
        for x0, y0, mask in patches:
            codes[y0 : y0 + mask.shape[0], x0 : x0 + mask.shape[1]][mask] = code
    return LabelImage(codes, labels)


def _filled(points: np.ndarray, size: Size) -> Patch:
    """Find the pixels whose centres a polygon holds. Painting its edge too would inflate every lesion."""
    # Imported here, so that a folder of masks can be read without GDAL.
    import rasterio.features
    import shapely

    if len(points) < 3:
        return _NOTHING
    x0, y0 = np.floor(points.min(axis=0)).clip(0, size).astype(int)
    x1, y1 = np.ceil(points.max(axis=0)).clip(0, size).astype(int)
    if x0 == x1 or y0 == y1:
        return _NOTHING
    # GDAL paints both edges that run exactly through centres. The nudge leaves the top and the left one.
    corner = Affine.translation(x0 + _NUDGE_PX, y0 + _NUDGE_PX)
    mask = rasterio.features.geometry_mask([shapely.Polygon(points)], (y1 - y0, x1 - x0), corner, invert=True)
    return Patch(int(x0), int(y0), mask)
