import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from geoleaf.field.smoothing import smoothed


@pytest.mark.parametrize(("shape", "sigma"), [((101, 90), 2.0), ((48, 40, 14), 0.7), ((16, 16, 16), 0.6)])
def test_smoothing_agrees_with_scipy(shape, sigma):
    counts = np.random.default_rng(0).poisson(0.05, shape).astype(float)
    assert np.allclose(smoothed(counts, sigma), gaussian_filter(counts, sigma), rtol=1e-12, atol=0)
