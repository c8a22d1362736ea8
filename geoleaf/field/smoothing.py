"""Smoothing a table of counts."""

import cv2
import numpy as np

_REACH_SIGMAS = 4


def smoothed(counts: np.ndarray, sigma: float) -> np.ndarray:
    """Blur floats along every axis, as SciPy's `gaussian_filter` does without its long import."""
    kernel = cv2.getGaussianKernel(2 * round(_REACH_SIGMAS * sigma) + 1, sigma)
    for _ in range(counts.ndim):
        lines = counts.reshape(len(counts), -1)
        blurred = cv2.sepFilter2D(lines, -1, np.ones(1), kernel, borderType=cv2.BORDER_REFLECT)
        counts = np.moveaxis(blurred.reshape(counts.shape), 0, -1)
    return counts
