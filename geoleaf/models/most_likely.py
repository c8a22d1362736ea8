"""Turning a score for each class into classes."""

import numpy as np

_PIXELS_AT_ONCE = 100_000
"""So many pixels' working arrays stay in the processor's cache."""


def most_likely(scores: np.ndarray) -> np.ndarray:
    """Compute `scores.argmax(0)` plane by plane, which is several times faster."""
    classes = np.zeros(scores.shape[1:], np.uint8)
    step = max(1, _PIXELS_AT_ONCE * len(classes) // max(1, classes.size))
    for start in range(0, len(classes), step):
        part = slice(start, start + step)
        best = scores[0, part].copy()
        for number, plane in enumerate(scores[1:, part], 1):
            np.maximum(classes[part], (plane > best).view(np.uint8) * np.uint8(number), out=classes[part])
            np.maximum(best, plane, out=best)
    return classes
