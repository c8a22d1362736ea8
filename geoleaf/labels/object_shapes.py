"""Each labelled object's box and outline, from a drawing or from a mask's connected regions."""

import unicodedata
from collections import defaultdict
from typing import NamedTuple

import cv2
import numpy as np
import rasterio.features
import shapely
from affine import Affine

from geoleaf.labels.entries import Label, Size
from geoleaf.labels.outlines import Drawing, Outline, Part

_MOST_OVERHANG = 0.05
"""The share of a picture's side by which a box may stick out, as after a careless drag."""


class Shape(NamedTuple):
    """One object, within its picture. The geometry of a box is that box."""

    geometry: shapely.Geometry
    is_box: bool = False
    is_crowd: bool = False


def label_of(outline: Outline) -> Label:
    return Label(" ".join(unicodedata.normalize("NFC", outline.label).split()) or None, outline.number)


def shape_of(outline: Outline, drawing: Drawing, size: Size) -> Shape:
    """Make an object's shape. Raise ValueError if it cannot be what the labeller meant."""
    scale = np.array(size if drawing.is_relative else (1, 1), float)
    what = f"a '{outline.label or outline.number}'"
    if outline.bounds:
        geometry = _box(np.array(outline.bounds) * np.tile(scale, 2), size, what)
        return Shape(geometry, True, outline.is_crowd)
    if outline.is_stroke or not outline.parts:
        raise ValueError(
            f"{what} is a point or a line, which has no size "
            f'(--classes "{outline.label}=unlabelled" leaves the label out)'
        )
    areas = [_area(part, scale, size) for part in outline.parts]
    whole = areas[0] if len(areas) == 1 else shapely.union_all(areas)
    if whole.is_empty:
        raise ValueError(f"{what} has no area")
    if outline.is_box:
        return Shape(_box(np.array(whole.bounds), size, what), True, outline.is_crowd)
    frame = shapely.box(0, 0, *size)
    inside = whole if frame.covers(whole) else _polygons(whole.intersection(frame))
    if inside.is_empty:
        raise ValueError(f"{what} lies outside the picture, which is {size} pixels")
    return Shape(inside, False, outline.is_crowd)


def regions(mask: np.ndarray, x0: int = 0, y0: int = 0) -> list[shapely.Geometry]:
    """Outline a mask's regions along pixel edges, holes included. Pixels that meet at a corner join."""
    x, y, width, height = cv2.boundingRect(np.ascontiguousarray(mask, np.uint8))
    if not width:
        return []
    inside = np.ascontiguousarray(mask[y : y + height, x : x + width], np.uint8)
    numbers = cv2.connectedComponents(inside, connectivity=8)[1]
    pieces = defaultdict(list)
    # Half a pixel keeps the transform from being the identity, which rasterio warns of.
    shifted = Affine.translation(x0 + x + 0.5, y0 + y)
    for piece, number in rasterio.features.shapes(numbers, inside, transform=shifted):
        shell, *holes = (np.array(ring) - (0.5, 0) for ring in piece["coordinates"])
        pieces[number].append(shapely.Polygon(shell, holes))
    return [each[0] if len(each) == 1 else shapely.MultiPolygon(each) for _, each in sorted(pieces.items())]


def upright(geometries: np.ndarray, orientation: int, size: Size) -> np.ndarray:
    """Turn geometries as the picture's EXIF tag turns it. `size` is that of the upright picture."""
    is_flipped = np.array([orientation in (2, 3, 6, 7), orientation in (3, 4, 7, 8)])

    def turned(points: np.ndarray) -> np.ndarray:
        points = points[:, ::-1] if orientation >= 5 else points
        return np.where(is_flipped, np.array(size) - points, points)

    return geometries if orientation == 1 else shapely.transform(geometries, turned)


def _box(bounds: np.ndarray, size: Size, what: str) -> shapely.Geometry:
    sides = np.tile(size, 2)
    inside = bounds.clip(0, sides)
    corners = "({:g}, {:g}) to ({:g}, {:g})".format(*bounds)
    if (bounds[2:] <= bounds[:2]).any():
        raise ValueError(f"{what} has a box with no area, from {corners}")
    if (inside[2:] <= inside[:2]).any() or (np.abs(bounds - inside) > 2 + _MOST_OVERHANG * sides).any():
        raise ValueError(f"{what} reaches from {corners}, outside the picture, which is {size} pixels")
    return shapely.box(*inside)


def _area(part: Part, scale: np.ndarray, size: Size) -> shapely.Geometry:
    if not isinstance(part, np.ndarray):
        x0, y0, mask = part(size)
        return shapely.union_all(regions(mask, x0, y0) if mask.size else [])
    if len(part) < 3:
        return shapely.Polygon()
    return _polygons(shapely.make_valid(shapely.Polygon(part * scale)))


def _polygons(geometry: shapely.Geometry) -> shapely.Geometry:
    """Drop the lines and points that repairing or clipping a polygon can leave."""
    parts = [each for each in shapely.get_parts(shapely.get_parts(geometry)) if each.area > 0]
    return parts[0] if len(parts) == 1 else shapely.MultiPolygon(parts)
