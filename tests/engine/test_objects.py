import cv2
import numpy as np
import pytest
import shapely

from geoleaf.core.grid import Window
from geoleaf.core.scene import ArrayImage
from geoleaf.engine.objects import find_objects
from geoleaf.engine.plan import Tile
from geoleaf.engine.tile import TileResult, measure_tile
from tests.support import blobs, painted


def image_of(classes):
    return ArrayImage(painted.COLOURS[classes])


def large_objects():
    """A disc over nine tiles, a long diagonal, two strips side by side, and a spot in the disc's box."""
    classes = np.full((200, 330), blobs.LEAF, np.uint8)
    cv2.circle(classes, (95, 100), 80, blobs.RUST, -1)
    cv2.line(classes, (200, 10), (320, 120), blobs.RUST, 5)
    classes[140:150, 185:325] = classes[152:162, 185:325] = blobs.RUST
    classes[22:30, 20:28] = blobs.BLIGHT
    return classes


@pytest.mark.parametrize(("core_px", "halo_px"), [(32, 16), (64, 8), (64, 0), (101, 3)])
def test_a_thousand_objects_are_each_found_once_though_tiles_disagree(core_px, halo_px):
    classes = np.full((416, 656), blobs.LEAF, np.uint8)
    for row, column in np.ndindex(25, 40):  # every other centre is on a seam, or on two
        classes[16 * row + 12 : 16 * row + 20, 16 * column + 12 : 16 * column + 20] = blobs.RUST
    detector = blobs.BlobDetector(blobs.card(halo_px=halo_px), core_px, jitter_px=0.45)
    found = find_objects(image_of(classes), detector, workers=1)
    centres = (found.boxes[:, :2] + found.boxes[:, 2:]) / 2
    assert len(found) == len(np.unique(np.rint(centres / 16), axis=0)) == 1000
    np.testing.assert_allclose(found.boxes[:, 2:] - found.boxes[:, :2], 8, atol=1)


@pytest.mark.parametrize(("task", "halo_px"), [("detect", 0), ("detect", 8), ("detect", 40), ("instance", 8)])
def test_objects_larger_than_the_halo_are_put_together(task, halo_px):
    image, card = image_of(large_objects()), blobs.card(task, halo_px)
    whole, tiled = (find_objects(image, blobs.BlobDetector(card, core), workers=1) for core in (400, 64))
    assert len(whole) == 5
    np.testing.assert_array_equal(tiled.boxes, whole.boxes)
    np.testing.assert_array_equal(tiled.classes, whole.classes)
    if task == "instance":
        assert shapely.equals(tiled.outlines, whole.outlines).all()


def test_an_object_at_the_edge_is_not_mirrored_and_missing_pixels_hold_none():
    classes = np.full((40, 100), blobs.LEAF, np.uint8)
    classes[2:6, 2:6] = classes[20:26, 70:76] = blobs.RUST
    image = ArrayImage(painted.COLOURS[classes], np.tile(np.arange(100) < 50, (40, 1)))
    assert find_objects(image, blobs.BlobDetector(blobs.card())).boxes.tolist() == [[2, 2, 6, 6]]


@pytest.mark.parametrize("task", ["detect", "instance"])
@pytest.mark.parametrize("core", [Window(0, 0, 64, 64), Window(256, 180, 320, 200)])
def test_a_tile_keeps_its_objects_when_stored(task, core):
    tile = Tile(core, np.zeros(1, int), np.array([shapely.box(*core)]))
    result = measure_tile(image_of(large_objects()), blobs.BlobDetector(blobs.card(task)), tile)
    stored = TileResult.unpack(result.with_packed().packed)
    assert len(stored.objects) == (2 if core.x0 == 0 else 0)
    np.testing.assert_equal(vars(stored.objects), vars(result.objects))
    np.testing.assert_array_equal(stored.classes, result.classes)
