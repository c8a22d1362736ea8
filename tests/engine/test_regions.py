import numpy as np
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from geoleaf.core.card import NOT_MEASURED
from geoleaf.core.grid import Window
from geoleaf.engine.plan import Tile
from geoleaf.engine.regions import Regions
from geoleaf.engine.tile import TileResult
from tests.support import blobs

CARD = blobs.card("semantic")


def regions_of(classes, confidence, side, order):
    whole, regions = Window(0, 0, *classes.shape[::-1]), Regions(CARD)
    windows = list(whole.split(side))
    for window in (windows[each] for each in order.permutation(len(windows))):
        part, one = window.slices(whole), np.ones((1, 1), int)
        result = TileResult(window, classes[part], one, one[0], confidence[part])
        regions.add(Tile(window, one[0], np.array([shapely.box(*window)])), result)
    return regions.finish()[0]


@given(st.integers(0, 10**6), st.integers(1, 24), st.floats(0, 0.9))
def test_tiles_in_any_order_give_the_regions_of_the_whole(seed, side, share):
    rng = np.random.default_rng(seed)
    chances = [0.95 - share, 0.7 * share, 0.3 * share, 0.05]
    classes = rng.choice(np.uint8([0, 1, 2, NOT_MEASURED]), (14, 23), p=chances)
    confidence = rng.integers(0, 256, classes.shape, np.uint8)
    expected = []
    for number in (1, 2):
        labels, count = ndimage.label(classes == number, np.ones((3, 3)))
        for y, x in (np.nonzero(labels == label) for label in range(1, count + 1)):
            box = x.min(), y.min(), x.max() + 1, y.max() + 1
            expected.append((*box, number, len(x), x.mean() + 0.5, y.mean() + 0.5, confidence[y, x].mean()))
    found = regions_of(classes, confidence, side, rng)
    rows = np.column_stack(
        [found.boxes, found.classes, found.areas_px, found.centres, 255 * found.confidence]
    )
    np.testing.assert_allclose(
        np.reshape(sorted(rows.tolist()), (-1, 9)), np.reshape(sorted(expected), (-1, 9))
    )
