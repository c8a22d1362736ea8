"""Painted lesions whose number is known, and a detector that finds them by their colour."""

import cv2
import numpy as np
import shapely
from scipy import ndimage

from geoleaf.core.card import ModelCard, ModelClass
from geoleaf.core.objects import Objects
from geoleaf.core.segmenter import TileShape
from tests.support import painted

SOIL, LEAF, RUST, BLIGHT = range(4)
"""Positions in `painted.COLOURS`."""
CLASSES = (
    ModelClass(name="background", role="non_plant"),
    ModelClass(name="rust", role="infected"),
    ModelClass(name="blight", role="infected"),
)


def thousand_lesions(cell=16):
    """Classes shaped (25, 40) cells. Each has a disc, a ring, a diagonal or a U, and the grid is offset."""
    rng, classes = np.random.default_rng(0), np.full((25 * cell + 16, 40 * cell + 16), LEAF, np.uint8)
    for number, (row, column) in enumerate(np.ndindex(25, 40)):
        x, y = (int(each) for each in np.multiply((column, row), cell) + 16 + rng.integers(-1, 2, 2))
        size = int(rng.integers(2, 6))
        if number % 4 < 2:
            cv2.circle(classes, (x, y), size, RUST, -1 if number % 4 else 1)
        else:
            corners = [(-1, -1), (1, 1)] if number % 4 == 2 else [(-1, -1), (-1, 1), (1, 1), (1, -1)]
            cv2.polylines(classes, [np.int32(corners) * size + np.int32([x, y])], False, RUST)
    return classes


def scattered(count, low, high, apart, seed=0):
    """Points in a rectangle, no two of them closer than `apart`."""
    rng, points = np.random.default_rng(seed), np.empty((0, 2))
    while len(points) < count:
        point = rng.uniform(low, high)
        if (np.linalg.norm(points - point, axis=1) >= apart).all():
            points = np.vstack([points, point])
    return points


def card(task="detect", halo_px=8, **fields):
    usual = {"name": "blobs", "classes": CLASSES, "gsd_range_m": (0.005, 0.02)}
    return ModelCard(task=task, halo_px=halo_px, **usual | fields)


def model_folder(folder, **fields):
    """A folder that `BlobDetector` stands in for."""
    folder.mkdir(parents=True)
    (folder / "card.json").write_text(card(**fields).model_dump_json())
    (folder / "weights.safetensors").write_text(folder.name)
    return folder


class BlobDetector:
    """Finds rust and blight. As a network does, it gives boxes that differ a little from tile to tile."""

    device = "cpu"

    def __init__(self, card, core_px=64, jitter_px=0.0):
        self.card, self._jitter_px = card, jitter_px
        self.tile_shape = TileShape(*[core_px + 2 * card.margin_px] * 2)

    def rest(self):
        pass

    def detect(self, rgb, min_confidence=None):
        boxes, classes, outlines = [], [], []
        for number, colour in enumerate(painted.COLOURS[[RUST, BLIGHT]].astype(int), 1):
            labels, _ = ndimage.label(np.abs(rgb - colour).sum(axis=2) < 60, np.ones((3, 3)))
            for label, (rows, columns) in enumerate(ndimage.find_objects(labels), 1):
                boxes.append((columns.start, rows.start, columns.stop, rows.stop))
                classes.append(number)
                if self.card.task == "instance":
                    y, x = np.nonzero(labels == label)
                    outlines.append(shapely.union_all(shapely.box(x, y, x + 1, y + 1)))
        jitter = np.random.default_rng(int(rgb.sum())).uniform(-1, 1, (len(boxes), 4)) * self._jitter_px
        classes = np.array(classes, int)
        found = Objects(
            np.reshape(boxes, (-1, 4)) + jitter,
            classes,
            np.where(classes == 1, 0.9, 0.6),
            np.array(outlines, object) if self.card.task == "instance" else None,
        )
        return found[found.confidence >= (min_confidence or self.card.min_confidence)]
