"""Turning a score for each class into classes."""

import numpy as np


def most_likely(scores: np.ndarray) -> np.ndarray:
    """Compute `scores.argmax(0)` plane by plane, which is several times faster."""
    best = scores[0].copy()
    classes = np.zeros(scores.shape[1:], np.uint8)
    for number, plane in enumerate(scores[1:], 1):
        np.maximum(classes, (plane > best) * np.uint8(number), out=classes)
        np.maximum(best, plane, out=best)
    return classes
