"""Pascal VOC boxes: one XML file for each picture, as LabelImg, CVAT and Roboflow write them."""

import functools
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

from defusedxml.ElementTree import fromstring
from pydantic import Field

from geoleaf.files.text import read_text
from geoleaf.labels.drawings import faults_of
from geoleaf.labels.entries import Size, is_picture
from geoleaf.labels.mask_folders import voc_splits
from geoleaf.labels.outlines import Coordinate, Drawing, Outline, Schema, polygon


class _Object(Schema):
    name: str = Field(min_length=1)
    difficult: str = "0"
    xmin: Coordinate
    ymin: Coordinate
    xmax: Coordinate
    ymax: Coordinate
    polygon: dict[str, Coordinate] = Field({})
    """Roboflow's addition: x1, y1, x2, y2 and so on."""


class _Size(Schema):
    width: Coordinate = 0
    height: Coordinate = 0


def drawings(sources: Sequence[Path], files: Sequence[Path]) -> dict[Path, list[Drawing]]:
    """Read the drawing in each of these XML files that is VOC's."""
    by_stem: dict[str, list[str]] = defaultdict(list)
    for picture in filter(is_picture, files):
        by_stem[picture.stem.casefold()].append(picture.name)
    drawn = {}
    for source in sources:
        with faults_of(source):
            if (root := _parsed(source)).tag == "annotation":
                drawn[source] = [_drawing(root, source, by_stem[source.stem.casefold()])]
    return drawn


class Splits:
    """The splits in `ImageSets/Main`, which lies beside the folder of XML files."""

    def __init__(self) -> None:
        self._listed = functools.cache(voc_splits)

    def of(self, source: Path) -> str | None:
        return self._listed(source.parent.parent / "ImageSets" / "Main").get(source.stem.lower())


def _parsed(source: Path) -> Element:
    try:
        return fromstring(read_text(source).lstrip())
    except ParseError as error:
        raise ValueError(f"it is not whole XML ({error})") from error


def _drawing(root: Element, source: Path, namesakes: list[str]) -> Drawing:
    """Read one file's drawing. Its own name counts before the one inside, as files are often renamed."""
    written = (root.findtext("filename") or "").strip()
    name = namesakes[0] if namesakes and written not in namesakes else written or source.stem
    stated = _Size.model_validate(_texts(root.find("size")))
    size = Size(round(stated.width), round(stated.height))
    return Drawing(name, size if all(size) else None, [_outline(each) for each in root.findall("object")])


def _outline(element: Element) -> Outline:
    fields = _texts(element) | _texts(element.find("bndbox"))
    thing = _Object.model_validate(fields | {"polygon": _texts(element.find("polygon"))})
    is_difficult = thing.difficult.lower() in ("1", "true")
    if thing.polygon:
        keys = [axis + str(k) for k in range(1, (len(thing.polygon) + 1) // 2 + 1) for axis in "xy"]
        if set(keys) != thing.polygon.keys():
            raise ValueError(f"the polygon of a '{thing.name}' is not a series x1, y1, x2, y2 and so on")
        points = polygon([[thing.polygon[key] for key in keys]])
        return Outline(thing.name, (points,), is_crowd=is_difficult)
    # VOC numbers pixels from 1, and a box includes its last row and column.
    bounds = (thing.xmin - 1, thing.ymin - 1, thing.xmax, thing.ymax)
    return Outline(thing.name, (), bounds=bounds, is_crowd=is_difficult)


def _texts(parent: Element | None) -> dict[str, str]:
    children = [] if parent is None else list(parent)
    return {child.tag: text for child in children if (text := (child.text or "").strip())}
