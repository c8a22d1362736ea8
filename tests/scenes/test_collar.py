import numpy as np
import pytest
from scipy import ndimage

from geoleaf.core.scene import ArrayImage
from geoleaf.scenes.raster import collar


@pytest.mark.parametrize("seed", range(6))
def test_fill_is_exactly_what_joins_the_edge_in_any_window(seed, monkeypatch):
    monkeypatch.setattr(collar, "_BLOCK_PX", 16)
    rng = np.random.default_rng(seed)
    black = ndimage.gaussian_filter(rng.normal(size=(101, 130)), 2) > 0
    edge = np.pad(np.zeros((99, 128), bool), 1, constant_values=True)
    expected = ndimage.binary_propagation(black & edge, mask=black)
    assert (black & ~expected).any()
    image = ArrayImage(np.repeat(np.where(black, 0, 90).astype(np.uint8)[..., None], 3, axis=2))
    (found,) = collar.find_collars(image.read, image.window, 16, lossy=False)
    windows = list(image.window.split(23))
    for number in rng.permutation(len(windows)):
        window = windows[number]
        assert np.array_equal(found.mask(window, image.read(window)), expected[window.slices(image.window)])
