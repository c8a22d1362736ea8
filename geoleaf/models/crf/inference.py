"""Mean-field inference in the fully connected CRF of Kraehenbuehl and Koltun (2011).

Two pixels are drawn towards the same class by two Gaussian kernels: one over place and colour, and a narrow
one over place alone. Each kernel is divided by the root of its sum at either pixel, so its weight means
the same at every width.
"""

import cv2
import numpy as np

from geoleaf.models.crf.lattice import Lattice
from geoleaf.models.crf.settings import CrfSettings

LEAST_PROBABILITY = 1e-5
"""No class is impossible, however sure the model is."""


def colour_features(rgb: np.ndarray, settings: CrfSettings) -> np.ndarray:
    """Give each pixel's colour in kernel widths, float32 (dimensions, height, width)."""
    if settings.space == "lda":
        axes = np.array(settings.axes, np.float32) / np.float32(settings.colour_width)
        return np.einsum("ac,hwc->ahw", axes, rgb.astype(np.float32))
    if settings.space == "rgb":
        return rgb.transpose(2, 0, 1) / np.float32(settings.colour_width)
    widths = np.array([settings.lightness_width, settings.colour_width, settings.colour_width], np.float32)
    return (cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab) / widths).transpose(2, 0, 1)


class Field:
    """The kernels of one picture, which serve for any probabilities and weights."""

    def __init__(self, rgb: np.ndarray, settings: CrfSettings) -> None:
        self._settings = settings
        self._shape = rgb.shape[:2]
        places = np.indices(self._shape, np.float32) / np.float32(settings.width_px)
        points = np.concatenate([places, colour_features(rgb, settings)])
        self._lattice = Lattice(points.reshape(len(points), -1))
        ones = np.ones(self._shape, np.float32)
        self._alike_scale = self._alike(ones) ** -0.5
        self._near_scale = self._near(ones) ** -0.5

    def refine(self, probabilities: np.ndarray, weight: float | None = None) -> np.ndarray:
        """Refine probabilities, shaped (classes, height, width), by passing messages between all pixels."""
        weight = self._settings.weight if weight is None else weight
        evidence = np.log(np.maximum(probabilities, LEAST_PROBABILITY), dtype=np.float32)
        # Beliefs sum to one, so the last class's support is what the others leave.
        all_support = self._support(np.ones(self._shape, np.float32), weight)
        beliefs = _softmax(evidence.copy())
        for _ in range(self._settings.iterations):
            for plane in beliefs[:-1]:
                plane[:] = self._support(plane, weight)
            beliefs[-1] = all_support - beliefs[:-1].sum(axis=0)
            beliefs += evidence
            _softmax(beliefs)
        return beliefs

    def _support(self, belief: np.ndarray, weight: float) -> np.ndarray:
        alike = self._alike(belief * self._alike_scale) * self._alike_scale
        near = self._near(belief * self._near_scale) * self._near_scale
        return cv2.addWeighted(alike, weight, near, self._settings.smooth_weight, 0)

    def _alike(self, plane: np.ndarray) -> np.ndarray:
        return self._lattice.sums(plane.ravel()).reshape(self._shape)

    def _near(self, plane: np.ndarray) -> np.ndarray:
        return cv2.GaussianBlur(plane, (0, 0), self._settings.smooth_px, borderType=cv2.BORDER_CONSTANT)


def _softmax(scores: np.ndarray) -> np.ndarray:
    """Take a softmax in place. The floor keeps out subnormal numbers, which slow a CPU many times."""
    scores -= scores.max(axis=0)
    np.exp(np.maximum(scores, -40, out=scores), out=scores)
    scores /= scores.sum(axis=0)
    return scores
