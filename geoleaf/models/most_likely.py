"""Turning a score for each class into classes."""

import numpy as np


def most_likely(scores: np.ndarray) -> np.ndarray:
    """Compute `scores.argmax(0)` plane by plane, which is several times faster."""
    best = scores[0]
    classes = np.zeros(scores.shape[1:], np.uint8)
    for number, plane in enumerate(scores[1:], 1):
        np.maximum(classes, (plane > best).view(np.uint8) * np.uint8(number), out=classes)
        if number < len(scores) - 1:
            best = np.maximum(best, plane)
    return classes
