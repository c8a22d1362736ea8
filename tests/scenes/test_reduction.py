import numpy as np
import pytest

from geoleaf.core.grid import Window
from geoleaf.core.scene import ArrayImage
from geoleaf.scenes.raster import reduction


@pytest.mark.parametrize("striped", [False, True])
def test_cells_are_the_mean_of_their_valid_pixels(monkeypatch, striped):
    monkeypatch.setattr(reduction, "_PIECE_PX", 20)
    rng = np.random.default_rng(0)
    rgb, valid = rng.integers(0, 256, (70, 90, 3), np.uint8), rng.random((70, 90)) < 0.6
    valid[:30] = True
    got = reduction.reduced(ArrayImage(rgb, valid).read, Window(7, 3, 82, 63), (12, 15), striped=striped)
    cells, known = rgb[3:63, 7:82].reshape(12, 5, 15, 5, 3), valid[3:63, 7:82].reshape(12, 5, 15, 5, 1)
    count = known.sum(axis=(1, 3))
    assert (got.valid == (count[..., 0] > 12)).all() and not got.valid.all()
    assert got.rgb == pytest.approx((cells * known).sum(axis=(1, 3)) / count * (count > 12), abs=2)


def test_a_fractional_step_keeps_cells_in_place(monkeypatch):
    monkeypatch.setattr(reduction, "_PIECE_PX", 30)
    rgb = np.dstack([*np.indices((200, 250), np.uint8), np.zeros((200, 250), np.uint8)])
    got = reduction.reduced(ArrayImage(rgb).read, Window(0, 0, 250, 200), (27, 34), striped=False)
    centres = (np.moveaxis(np.indices((27, 34)), 0, 2) + 0.5) * [200 / 27, 250 / 34] - 0.5
    assert got.rgb[..., :2] == pytest.approx(centres, abs=1)
