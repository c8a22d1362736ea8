"""Reading a class raster back."""

import numpy as np
import pytest
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st
from pyproj import CRS

from geoleaf.core.grid import Grid, Window
from geoleaf.outputs.class_raster import class_raster, class_reader
from tests.support.map_runs import CARD, UTM

WHOLE = Window(0, 0, 1301, 903)
SPOT = Window(611, 407, 651, 447)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    classes = np.ones(WHOLE.shape_at(1), np.uint8)
    classes[SPOT.slices(WHOLE)] = 2
    grid = Grid(CRS(UTM), Affine(0.01, 0, 500_000, 0, -0.01, 4_000_000), WHOLE.width, WHOLE.height)
    path = tmp_path_factory.mktemp("classes") / "classes.tif"
    with class_raster(path, grid, CARD) as store:
        for window in WHOLE.split(333):
            store(window, classes[window.slices(WHOLE)])
    return path


@given(st.tuples(st.integers(0, 600), st.integers(0, 400), st.integers(660, 1301), st.integers(460, 903)))
def test_a_read_of_every_second_pixel_shows_a_spot_where_it_is(path, sides):
    window = Window(*sides)
    with class_reader(path) as read:
        classes = read(window, 2)
    assert classes.shape == window.shape_at(2)
    spot = 2 * np.argwhere(classes == 2)[:, ::-1] + window[:2]
    assert np.abs(np.r_[spot.min(axis=0), spot.max(axis=0) + 1] - SPOT).max() <= 3
