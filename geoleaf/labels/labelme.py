"""LabelMe: one JSON file for each picture."""

import base64
import functools
import io
import math
from typing import Any

import cv2
import numpy as np
from pydantic import Field

from geoleaf.labels.entries import Size
from geoleaf.labels.outlines import Coordinate, Drawing, Outline, Part, Patch, Schema, box, ellipse, polygon
from geoleaf.labels.pictures import read_stencil

_PEN_RADIUS_PX = 5
"""LabelMe's own export draws points and lines with a pen this wide."""


class _Shape(Schema):
    label: str
    points: list[tuple[Coordinate, Coordinate]] = Field(min_length=1)
    shape_type: str | None = None
    group_id: str | None = None
    mask: str | None = None


class _File(Schema):
    shapes: list[_Shape]
    path: str = Field(alias="imagePath")
    data: str | None = Field(None, alias="imageData")
    width: int | None = Field(None, alias="imageWidth")
    height: int | None = Field(None, alias="imageHeight")


def matches(content: Any) -> bool:
    return isinstance(content, dict) and {"shapes", "imagePath"} <= content.keys()


def drawings(content: Any) -> list[Drawing]:
    file = _File.model_validate(content)
    objects: dict[tuple[str, str | int], list[_Shape]] = {}
    for number, shape in enumerate(file.shapes):
        objects.setdefault((shape.label, number if shape.group_id is None else shape.group_id), []).append(
            shape
        )
    outlines = [
        Outline(
            label,
            tuple(map(_part, shapes)),
            is_box=all(each.shape_type == "rectangle" for each in shapes),
            is_stroke=all(each.shape_type in ("point", "line", "linestrip") for each in shapes),
        )
        for (label, _), shapes in objects.items()
    ]
    size = Size(file.width, file.height) if file.width and file.height else None
    return [Drawing(file.path, size, outlines, has_picture=bool(file.data))]


def _part(shape: _Shape) -> Part:
    match shape.shape_type or "polygon", shape.points:
        case "rectangle", [first, second]:
            return box(*first, *second)
        case (("polygon" | "rectangle" | "oriented_rectangle"), points):
            return polygon(points)
        case "circle", [centre, edge]:
            return ellipse(*centre, math.dist(centre, edge), math.dist(centre, edge))
        case (("point" | "line" | "linestrip"), points):
            return functools.partial(_stroke, polygon(points))
        case "mask", [(x0, y0), _] if shape.mask:
            return functools.partial(_placed, shape.mask, int(x0), int(y0))
    raise ValueError(
        f"'{shape.label}' is a {shape.shape_type} of {len(shape.points)} points, which has no area"
    )


def _stroke(points: np.ndarray, size: Size) -> Patch:
    x0, y0 = (points.min(axis=0) - _PEN_RADIUS_PX - 1).clip(0, size).astype(int)
    x1, y1 = (points.max(axis=0) + _PEN_RADIUS_PX + 2).clip(0, size).astype(int)
    mask = np.zeros((y1 - y0 + 1, x1 - x0 + 1), np.uint8)
    path = np.floor([points[0], *points] - np.array([x0, y0])).astype(np.int32)
    cv2.polylines(mask, [path], isClosed=False, color=(1,), thickness=2 * _PEN_RADIUS_PX)
    return Patch(int(x0), int(y0), mask.view(bool))


def _placed(encoded: str, x0: int, y0: int, _: Size) -> Patch:
    return Patch(x0, y0, read_stencil(io.BytesIO(base64.b64decode(encoded))))
