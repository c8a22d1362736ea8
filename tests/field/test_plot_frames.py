import numpy as np
import pytest
import shapely

from geoleaf.core.grid import Window
from geoleaf.field import plot_frames
from geoleaf.field.plot_frames import PlotFrames


@pytest.mark.parametrize("jitter_px", [0, 2])  # an exact grid leaves points tied between plots
def test_few_plots_and_many_locate_points_alike(jitter_px, monkeypatch):
    rng = np.random.default_rng(0)
    corners = np.mgrid[20:180:16, 40:160:64].reshape(2, -1) + rng.uniform(0, jitter_px, (2, 20))
    frames = PlotFrames(shapely.box(*corners, *(corners + np.array([[16], [32]]))), Window(0, 0, 200, 200))
    xy = rng.integers(0, 200, (5000, 2)) + 0.5
    plot, place = frames.locate(xy)
    assert set(plot) == set(range(-1, 20))
    monkeypatch.setattr(plot_frames, "_MOST_COMPARED", 0)
    by_tree = frames.locate(xy)
    assert np.array_equal(plot, by_tree[0])
    assert np.array_equal(place, by_tree[1])
