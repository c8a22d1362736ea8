"""VGG Image Annotator 1 and 2: a saved project, or annotations exported as JSON or CSV."""

import csv
import io
import json
import math
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from geoleaf.core.errors import listing
from geoleaf.files.names import find_column
from geoleaf.labels.outlines import Coordinate, Drawing, Outline, Part, Schema, box, ellipse, polygon

UNNAMED = "region"
"""The label of a region that has no attribute, as is usual in a project with one class."""
_CLASS_ATTRIBUTES = ("class", "label", "category", "type", "name", "names")
_DEMO_ATTRIBUTE = "image_quality"
_DEMO_DEFAULTS = ("unknown", "not_defined")
"""Projects that began as VIA's demo have these on every region, beside the class that the user gave."""


class _Polygon(Schema):
    name: Literal["polygon", "polyline"]
    all_points_x: list[Coordinate] = Field(min_length=1)
    all_points_y: list[Coordinate]

    def parts(self) -> tuple[Part, ...]:
        if len(self.all_points_x) != len(self.all_points_y):
            raise ValueError("a polygon has unequal numbers of x and y coordinates")
        points = polygon(list(zip(self.all_points_x, self.all_points_y, strict=True)))
        # People trace round a thing with the polyline tool too, and then end near where they began.
        is_open = math.dist(points[0], points[-1]) > np.ptp(points, axis=0).max() / 4
        return () if self.name == "polyline" and is_open else (points,)


class _Rectangle(Schema):
    name: Literal["rect"]
    x: Coordinate
    y: Coordinate
    width: Coordinate
    height: Coordinate

    def parts(self) -> tuple[Part, ...]:
        return (box(self.x, self.y, self.x + self.width, self.y + self.height),)


class _Round(Schema):
    name: Literal["circle", "ellipse", "point"]
    cx: Coordinate
    cy: Coordinate
    r: Coordinate = 0
    rx: Coordinate = 0
    ry: Coordinate = 0
    theta: Coordinate = 0
    """In radians."""

    def parts(self) -> tuple[Part, ...]:
        radii = (self.rx or self.r, self.ry or self.r)
        return (ellipse(self.cx, self.cy, *radii, self.theta),) if all(radii) else ()


class _Region(Schema):
    shape_attributes: Annotated[_Polygon | _Rectangle | _Round, Field(discriminator="name")]
    region_attributes: dict[str, str | dict[str, bool]] = Field({})

    @property
    def values(self) -> dict[str, str]:
        """Give the attributes that are filled in. Several ticked boxes make one label, joined with +."""
        texts = {
            key: value if isinstance(value, str) else "+".join(sorted(filter(value.__getitem__, value)))
            for key, value in self.region_attributes.items()
        }
        return {key: text.strip() for key, text in texts.items() if text.strip()}


class _Picture(Schema):
    filename: str
    regions: list[_Region] | dict[str, _Region]

    @property
    def listed(self) -> list[_Region]:
        return list(self.regions.values()) if isinstance(self.regions, dict) else self.regions


def matches(content: Any) -> bool:
    first = next(iter(_pictures(content)), None) if isinstance(content, dict) else None
    return isinstance(first, dict) and {"filename", "regions"} <= first.keys()


def drawings(content: Any, keep_blank: bool = False) -> list[Drawing]:
    """Read VIA's drawings. It lists every picture opened, so one with no region may be unlabelled."""
    pictures = [_Picture.model_validate(each) for each in _pictures(content)]
    values = {pair for each in pictures for region in each.listed for pair in region.values.items()}
    filled_in = {key for key, text in values if key != _DEMO_ATTRIBUTE and text not in _DEMO_DEFAULTS}
    attribute = _class_attribute(filled_in or {key for key, _ in values})
    return [
        Drawing(each.filename, None, [_outline(region, attribute) for region in each.listed])
        for each in pictures
        if each.regions or keep_blank
    ]


def from_csv(text: str) -> dict[str, Any]:
    """Put a CSV export in the form of a JSON one. Any other table gives no pictures."""
    pictures: dict[str, Any] = {}
    # The csv module's limit on a cell would cut off a long polygon.
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    for row in csv.DictReader(io.StringIO(text.lstrip("#"), newline=""), restval=""):
        if not {"filename", "region_shape_attributes", "region_attributes"} <= row.keys():
            break
        picture = pictures.setdefault(row["filename"], {"filename": row["filename"], "regions": []})
        if shape := json.loads(row["region_shape_attributes"] or "{}"):
            attributes = json.loads(row["region_attributes"] or "{}")
            picture["regions"].append({"shape_attributes": shape, "region_attributes": attributes})
    return pictures


def _pictures(content: dict[str, Any]) -> list[Any]:
    by_key = content.get("_via_img_metadata", content)
    return list(by_key.values()) if isinstance(by_key, dict) else []


def _class_attribute(keys: set[str]) -> str:
    if len(keys) <= 1:
        return "".join(keys)
    if found := find_column(keys, _CLASS_ATTRIBUTES):
        return found
    raise ValueError(
        f"the class could be in any of the attributes {listing(sorted(keys))}: rename one to class"
    )


def _outline(region: _Region, attribute: str) -> Outline:
    shape = region.shape_attributes
    return Outline(region.values.get(attribute, UNNAMED), shape.parts(), shape.name == "rect")
