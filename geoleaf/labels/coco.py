"""COCO: polygons, and run lengths as a list or as a compressed string."""

import functools
from typing import Any

import numpy as np
from pydantic import NonNegativeInt

from geoleaf.labels.entries import Size
from geoleaf.labels.outlines import Coordinate, Drawing, Outline, Part, Patch, Schema, polygon


class _Runs(Schema):
    size: tuple[int, int]
    """Height, then width."""
    counts: list[NonNegativeInt] | str


class _Image(Schema):
    id: str
    file_name: str
    width: int | None = None
    height: int | None = None


class _Category(Schema):
    id: str
    name: str


class _Annotation(Schema):
    image_id: str
    category_id: str
    segmentation: list[list[Coordinate]] | list[Coordinate] | _Runs | None = None
    bbox: Any = None
    iscrowd: Any = None
    attributes: Any = None

    @property
    def is_crowd(self) -> bool:
        # CVAT, known by its attributes, sets the flag on every object that was painted with the brush.
        is_from_cvat = isinstance(self.attributes, dict) and "occluded" in self.attributes
        return self.iscrowd in (1, "1") and not (is_from_cvat and isinstance(self.segmentation, _Runs))


class _Box(Schema):
    bbox: tuple[Coordinate, Coordinate, Coordinate, Coordinate]
    """Left, top, width, height."""


class _File(Schema):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[_Annotation]


def matches(content: Any) -> bool:
    return isinstance(content, dict) and {"images", "annotations", "categories"} <= content.keys()


def drawings(content: Any) -> list[Drawing]:
    file = _File.model_validate(content)
    names = {category.id: category.name for category in file.categories}
    by_id = {image.id: Drawing(image.file_name, _size(image), []) for image in file.images}
    if len(by_id) < len(file.images):
        raise ValueError("two images have the same id")
    for each in file.annotations:
        if each.image_id not in by_id or each.category_id not in names:
            raise ValueError(
                f"an annotation has image {each.image_id} and category {each.category_id}, "
                "one of which is not listed"
            )
        by_id[each.image_id].outlines.append(_outline(names[each.category_id], each))
    return list(by_id.values())


def _size(image: _Image) -> Size | None:
    return Size(image.width, image.height) if image.width and image.height else None


def _outline(name: str, annotation: _Annotation) -> Outline:
    if (parts := _parts(annotation)) or not annotation.bbox:
        return Outline(name, parts, is_crowd=annotation.is_crowd)
    x, y, width, height = _Box(bbox=annotation.bbox).bbox
    return Outline(name, (), bounds=(x, y, x + width, y + height), is_crowd=annotation.is_crowd)


def _parts(annotation: _Annotation) -> tuple[Part, ...]:
    shape = annotation.segmentation
    if isinstance(shape, _Runs):
        return (functools.partial(_decoded, shape),)
    # Some tools write one polygon without the list around it.
    rings: list[Any] = [shape] if shape and not isinstance(shape[0], list) else shape or []
    if any(len(ring) % 2 for ring in rings):
        raise ValueError(f"a polygon of image {annotation.image_id} has an odd number of coordinates")
    return tuple(polygon(ring) for ring in rings if ring)


def _decoded(runs: _Runs, size: Size) -> Patch:
    """Decode runs, which go down each column in turn and start with one of background.

    pycocotools is not used: it expands the whole picture for each object, which is hundreds of times
    slower on a photo, and it ends runs that are too short with stray memory.
    """
    counts = _uncompressed(runs.counts) if isinstance(runs.counts, str) else runs.counts
    if runs.size != size[::-1]:
        raise ValueError(f"a mask is {Size(*runs.size[::-1])} pixels, and its picture {size}")
    if sum(counts) != size.width * size.height or min(counts) < 0:
        raise ValueError("a mask's run lengths do not add up to its size")
    # Only the columns that the object touches are expanded.
    first_column, skipped = divmod(counts[0], size.height)
    lengths = [skipped, *counts[1:]]
    if len(counts) % 2:
        lengths[-1] %= size.height
    pixels = np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)
    return Patch(first_column, 0, pixels.reshape(-1, size.height).T).trimmed()


def _uncompressed(text: str) -> list[int]:
    """Read COCO's compressed counts: five bits of a signed number a character, and a sixth for "more".

    From the fourth on, a number is the difference from the run before last.
    """
    counts: list[int] = []
    value = shift = 0
    for character in text:
        more, digit = divmod(ord(character) - ord("0"), 32)
        if more not in (0, 1) or shift > 60:
            raise ValueError("a mask's counts are not COCO's compressed run lengths")
        value = value | digit << shift
        shift = shift + 5
        if not more:
            signed = value - (1 << shift) if digit >= 16 else value
            counts.append(signed + (counts[-2] if len(counts) > 2 else 0))
            value = shift = 0
    return counts
