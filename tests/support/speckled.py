"""Pictures of a lesion on a leaf on soil, with enough noise to make a per-pixel model stumble."""

import numpy as np

from tests.support.painted import COLOURS


def speckled(seed, shape, noise):
    rng = np.random.default_rng(seed)
    y, x = np.indices(shape) / np.reshape(shape, (2, 1, 1)) - rng.uniform(0.45, 0.55, (2, 1, 1))
    classes = (np.hypot(x, y) < 0.42).astype(np.uint8) + (np.hypot(x - 0.1, y) < 0.18)
    return (COLOURS[classes] + rng.normal(0, noise, (*shape, 3))).clip(0, 255).astype(np.uint8), classes
