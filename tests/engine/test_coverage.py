"""Each pixel's weight is its area inside the shape, in any window."""

import numpy as np
import pytest
import shapely

from geoleaf.core.grid import Window
from geoleaf.engine.coverage import covered_pixels


def some_shapes(rng):
    """Return a hull, one with a hole, two parts, boxes on and off the lattice, and two that are not there."""
    hull, other = (shapely.multipoints(rng.uniform(0, 30, (6, 2))).convex_hull for _ in range(2))
    holed = other.difference(other.centroid.buffer(2.3))
    parts = shapely.MultiPolygon([shapely.box(6.5, 8.25, 9.1, 9.7), shapely.box(9.6, 5, 15, 12, ccw=False)])
    boxes = [shapely.box(5, 7, 26, 24), shapely.box(0, 0, 12.5, 40), shapely.box(40, 0, 50, 20)]
    shapes = np.array([hull, holed, parts, *boxes, shapely.Polygon()])
    return shapely.transform(shapes, lambda xy: np.round(xy * 256) / 256)


@pytest.mark.parametrize("seed", range(5))
def test_weights_are_areas_of_intersection(seed):
    shapes = some_shapes(np.random.default_rng(seed))
    window = Window(5, 7, 26, 24)
    sample = covered_pixels(shapes, window)
    found = np.zeros((len(shapes), window.height, window.width))
    np.add.at(found, (sample.owner, sample.rows - window.y0, sample.columns - window.x0), sample.weights)
    y, x = np.mgrid[window.y0 : window.y1, window.x0 : window.x1]
    exact = shapely.area(shapely.intersection(shapes[:, None, None], shapely.box(x, y, x + 1, y + 1)))
    assert found == pytest.approx(exact, abs=1e-5)
    assert (np.diff(sample.owner) >= 0).all()


def test_a_window_that_no_shape_reaches_has_no_pixels():
    assert not len(covered_pixels(np.array([shapely.box(0, 0, 3, 3)]), Window(0, 10, 5, 15)).owner)
