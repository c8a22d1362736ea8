"""Running a detector on one tile, and drawing what it found."""

import numpy as np
import shapely

from geoleaf.core.card import ModelCard
from geoleaf.core.grid import Window
from geoleaf.core.objects import Detector, Objects
from geoleaf.core.scene import Image
from geoleaf.engine.spans import spans_of

_EDGE_SHARE, _EDGE_PX = 0.05, (2, 6)
"""The width of a drawn box's edge, as a share of its side and at the least and most."""


def no_objects(card: ModelCard) -> Objects:
    outlines = np.empty(0, object) if card.task == "instance" else None
    return Objects(np.empty((0, 4)), np.empty(0, np.int64), np.empty(0), outlines)


def view_of(core: Window, image: Window, card: ModelCard) -> Window:
    """What a detector sees of a tile. It is never mirrored past the image's edge, which would add objects."""
    return core.grown(card.margin_px).clipped(image)


def detect_around(
    image: Image, detector: Detector, core: Window, min_confidence: float | None = None
) -> tuple[Objects, np.ndarray]:
    """The objects in a core and its halo, in the image's pixels; and which pixels of the core are valid."""
    view, shape = view_of(core, image.window, detector.card), detector.tile_shape
    rgb, valid = image.read(view)
    if not valid[core.slices(view)].any():
        return no_objects(detector.card), valid[core.slices(view)]
    if shape.fixed:
        rgb = np.pad(rgb, ((0, shape.height - view.height), (0, shape.width - view.width), (0, 0)))
    found, origin = detector.detect(rgb, min_confidence), np.array(view[:2])
    boxes = np.asarray(found.boxes, float).reshape(-1, 4).clip(0, (view.width, view.height) * 2)
    x, y = ((boxes[:, :2] + boxes[:, 2:]) / 2).clip(0, (view.width - 1, view.height - 1)).astype(int).T
    is_seen = valid[y, x] & (boxes[:, 2:] > boxes[:, :2]).all(axis=1)
    outlines = None if found.outlines is None else shapely.transform(found.outlines, lambda xy: xy + origin)
    classes, confidence = np.asarray(found.classes, np.int64), np.asarray(found.confidence, float)
    moved = Objects(boxes + np.tile(origin, 2), classes, confidence, outlines)
    return moved[is_seen], valid[core.slices(view)]


def drawn(objects: Objects, card: ModelCard, window: Window) -> np.ndarray:
    """A class map of the outlines, or else of the boxes' edges. Disease is drawn over the leaf it is on."""
    classes = np.zeros((window.height, window.width), np.uint8)
    shapes = _edges(objects.boxes) if objects.outlines is None else objects.outlines
    for number in sorted(set(objects.classes), key=lambda each: (card.roles[each] == "infected", each)):
        spans = spans_of(shapes[objects.classes == number], window)
        if len(spans.row):
            classes[spans.window.slices(window)][spans.mask()] = number
    return classes


def _edges(boxes: np.ndarray) -> np.ndarray:
    widths = (_EDGE_SHARE * (boxes[:, 2:] - boxes[:, :2]).min(axis=1)).clip(*_EDGE_PX)
    whole = shapely.box(*boxes.T)
    return shapely.difference(shapely.buffer(whole, widths, join_style="mitre"), whole)
