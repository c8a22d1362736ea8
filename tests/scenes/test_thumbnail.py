"""Previews of an orthomosaic that come from the blocks which scoring has decoded."""

import cv2
import numpy as np
import pytest
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st

from geoleaf.core.grid import Window
from geoleaf.scenes.orthomosaic import open_orthomosaic
from geoleaf.scenes.raster.encoding import Encoding
from tests.support.painted import write_raster

WIDTH, HEIGHT = 1111, 703


@pytest.fixture(scope="module", params=[{"tiled": True}, {"blockysize": 3}], ids=["tiled", "striped"])
def ortho(request, tmp_path_factory):
    colours = np.random.default_rng(0).integers(60, 200, (4, 6, 3), np.uint8)
    rgb = cv2.resize(colours, (WIDTH, HEIGHT)).transpose(2, 0, 1)
    mask = np.broadcast_to(np.arange(WIDTH) >= 200, (HEIGHT, WIDTH))
    path = tmp_path_factory.mktemp("thumbnail") / "ortho.tif"
    return open_orthomosaic(write_raster(path, rgb, Affine.scale(0.01, -0.01), mask=mask, **request.param))


def whole_cells(step):
    return Window(0, 0, WIDTH - WIDTH % step, HEIGHT - HEIGHT % step)


@given(step=st.integers(2, 40), x=st.integers(0, 700), y=st.integers(0, 300))
def test_a_preview_looks_as_ever_and_does_not_depend_on_what_was_read(ortho, step, x, y):
    window = Window(x, y, WIDTH, HEIGHT).snapped(step).clipped(whole_cells(step))
    with ortho.reading():
        plain = ortho.preview(window, step)
        with ortho.preparing_previews(step):
            unread = ortho.preview(window, step)
        with ortho.preparing_previews(step):
            ortho.read(Window(x, y, x + 400, y + 400))
            prepared = ortho.preview(window, step)
    assert np.array_equal(prepared.rgb, unread.rgb)
    assert np.array_equal(prepared.valid, plain.valid)
    # Colours change by under 1 a pixel, and at a block's edge half of a cell may be repeated pixels.
    assert np.abs(prepared.rgb.astype(int) - plain.rgb).max() <= 2 + step / 8


@given(
    step=st.integers(2, 12), times=st.floats(1, 5), x=st.integers(0, WIDTH - 1), y=st.integers(0, HEIGHT - 1)
)
def test_a_preview_of_any_window_at_a_coarser_step_looks_as_ever(ortho, step, times, x, y):
    window = Window(x, y, WIDTH, HEIGHT)
    with ortho.reading():
        plain = ortho.preview(window, step * times)
        with ortho.preparing_previews(step):
            prepared = ortho.preview(window, step * times)
    assert (prepared.valid != plain.valid).any(axis=0).sum() <= 1  # the column at the mask's edge
    gaps = np.abs(prepared.rgb.astype(int) - plain.rgb)[prepared.valid & plain.valid]
    assert gaps.max(initial=0) <= 3 + step


def test_what_was_read_is_not_decoded_again(ortho, monkeypatch):
    with ortho.reading(), ortho.preparing_previews(5):
        ortho.read(ortho.window)
        ortho.blocks.clear()
        monkeypatch.setattr(Encoding, "read", lambda *_, **__: pytest.fail("decoded again"))
        assert ortho.preview(whole_cells(5), 5).valid.sum() == (1110 - 200) * 700 / 25
        assert ortho.preview(Window(303, 11, 903, 611), 12).valid.all()
