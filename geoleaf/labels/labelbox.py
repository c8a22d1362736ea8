"""Labelbox exports: today's, with one data row a line, and the older JSON list.

Painted masks are only links in an export, and need the owner's key. They are read from files, never fetched.
"""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import AliasChoices, AliasPath, Field

from geoleaf.labels.entries import Size
from geoleaf.labels.outlines import Coordinate, Drawing, Outline, Part, Patch, Schema, box, polygon
from geoleaf.labels.pictures import read_stencil

MaskFinder = Callable[[str], Path | None]


class _Point(Schema):
    x: Coordinate
    y: Coordinate


class _Box(Schema):
    top: Coordinate
    left: Coordinate
    height: Coordinate
    width: Coordinate


class _Object(Schema):
    name: str = Field(validation_alias=AliasChoices("name", "title"))
    feature_id: str = Field("", validation_alias=AliasChoices("feature_id", "featureId"))
    polygon: list[_Point] | None = None
    box: _Box | None = Field(None, validation_alias=AliasChoices("bounding_box", "bbox"))
    mask: Any = Field(None, validation_alias=AliasChoices("mask", "instanceURI"))
    point: Any = None
    line: Any = None


class _Label(Schema):
    objects: list[_Object] = Field([], validation_alias=AliasPath("annotations", "objects"))
    skipped: bool = Field(False, validation_alias=AliasPath("performance_details", "skipped"))


class _Project(Schema):
    labels: list[_Label] = Field([])


class _DataRow(Schema):
    external_id: str | None = None
    global_key: str | None = None
    row_data: str = ""


class _Row(Schema):
    data_row: _DataRow
    width: int | None = Field(None, validation_alias=AliasPath("media_attributes", "width"))
    height: int | None = Field(None, validation_alias=AliasPath("media_attributes", "height"))
    projects: dict[str, _Project] = Field({})


class _OlderRow(Schema):
    name: str = Field(alias="External ID")
    objects: list[_Object] | None = Field(None, validation_alias=AliasPath("Label", "objects"))
    skipped: bool = Field(False, alias="Skipped")


def matches(content: Any) -> bool:
    first = content[0] if isinstance(content, list) and content else content
    return isinstance(first, dict) and ("data_row" in first or {"External ID", "Label"} <= first.keys())


def drawings(content: Any, find_mask: MaskFinder) -> list[Drawing]:
    """Make a drawing of each submitted label. `find_mask` gives the file with a name, if there is one."""
    found = []
    for row in content if isinstance(content, list) else [content]:
        picture, size, labels = _current(row) if isinstance(row, dict) and "data_row" in row else _older(row)
        for objects in labels:
            outlines = [Outline(each.name, _parts(each, find_mask), bool(each.box)) for each in objects]
            found.append(Drawing(picture, size, outlines))
    return found


def _current(content: Any) -> tuple[str, Size | None, list[list[_Object]]]:
    row = _Row.model_validate(content)
    labels = [
        each.objects for project in row.projects.values() for each in project.labels if not each.skipped
    ]
    size = Size(row.width, row.height) if row.width and row.height else None
    return row.data_row.external_id or row.data_row.global_key or row.data_row.row_data, size, labels


def _older(content: Any) -> tuple[str, Size | None, list[list[_Object]]]:
    row = _OlderRow.model_validate(content)
    return row.name, None, [] if row.skipped or row.objects is None else [row.objects]


def _parts(thing: _Object, find_mask: MaskFinder) -> tuple[Part, ...]:
    if thing.polygon:
        return (polygon([(point.x, point.y) for point in thing.polygon]),)
    if edges := thing.box:
        return (box(edges.left, edges.top, edges.left + edges.width, edges.top + edges.height),)
    if thing.point or thing.line or not thing.mask:
        return ()
    path = find_mask(f"{thing.feature_id}.png")
    if path is None:
        raise ValueError(
            f"a mask of '{thing.name}' is only a link, and geoleaf fetches nothing: download each mask into "
            f"the data set's folder under its feature id, such as {thing.feature_id}.png"
        )
    return (functools.partial(_painted, path),)


def _painted(path: Path, size: Size) -> Patch:
    mask = read_stencil(path)
    if mask.shape != size[::-1]:
        raise ValueError(f"the mask {path.name} is {Size(*mask.shape[::-1])} pixels, and its picture {size}")
    return Patch(0, 0, mask).trimmed()
