"""Fitting a lesson's small network to weighted pixels.

scikit-learn's networks take neither a label that allows several classes nor a starting answer.
"""

import numpy as np

from geoleaf.models.taught.features import ANSWER_START, COLOUR, TEXTURE, context_planes
from geoleaf.models.taught.lesson import BASE_LEAD

_HIDDEN_UNITS = 8
_STEPS = 100
_BATCH = 256
_RATE = 0.03
_DECAY = 0.002
_LIGHT_JITTER = (8.0, 1.5, 1.5)
"""How far training shifts colours, as a standard deviation in 8-bit CIELAB, to allow for other light."""
_MOST_BEYOND_EDGE = 0.5
"""Strokes keep clear of edges. So in training up to this share of a marked pixel's context is another's."""
_NOISE = 0.3
"""Added to each normalised feature in training, so that a single point stands for its like."""


class Network:
    """A seeded network. Each call of `fit` goes on from where the last one stopped.

    Args:
        planes: The features of flat pixels: first the `n_marked`, and then unmarked ones.
        is_allowed: By class and pixel, whether the pixel may have that class.
        widths: The factor for distances along each axis of colour.
    """

    def __init__(self, planes: np.ndarray, n_marked: int, is_allowed: np.ndarray, widths: np.ndarray) -> None:
        self._rows = np.ascontiguousarray(planes.T)
        self._n_marked = n_marked
        self._others = np.arange(n_marked if n_marked < len(self._rows) else 0, len(self._rows))
        self._context = context_planes(len(is_allowed))
        self._is_allowed = is_allowed
        self._jitter = widths * _LIGHT_JITTER
        self._centre = planes.mean(axis=1)
        self._scale = _feature_scales(len(planes), widths)
        self._rng = np.random.default_rng(0)
        self._weights = [
            self._rng.normal(0, 0.3, (_HIDDEN_UNITS, len(planes) + 1)),
            np.zeros((len(is_allowed), _HIDDEN_UNITS)),
        ]

    def fit(self, pixel_weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Minimise, with Adam, minus the log of the probability that each pixel has an allowed class.

        Returns a lesson's `hidden` and `output`.
        """
        batches = self._rng.choice(len(self._rows), (_STEPS, _BATCH), p=pixel_weights / pixel_weights.sum())
        means = [np.zeros_like(each) for each in self._weights]
        squares = [np.zeros_like(each) for each in self._weights]
        for step, batch in enumerate(batches, 1):
            rate = _RATE * (1 - step / _STEPS) * np.sqrt(1 - 0.99**step) / (1 - 0.9**step)
            slopes = self._slopes(batch)
            for weight, slope, mean, square in zip(self._weights, slopes, means, squares, strict=True):
                slope += _DECAY * weight
                mean += 0.1 * (slope - mean)
                square += 0.01 * (slope**2 - square)
                weight -= rate * mean / (np.sqrt(square) + 1e-8)
        hidden, output = self._weights
        factors = hidden[:, :-1] / self._scale
        biases = hidden[:, -1] - factors @ self._centre
        return np.column_stack([factors, biases]).astype(np.float32), output.astype(np.float32)

    def _slopes(self, batch: np.ndarray) -> list[np.ndarray]:
        hidden, output = self._weights
        raw = self._rows[batch].T.astype(float)
        beside = self._rows[self._rng.choice(self._others, _BATCH)].T
        part = self._rng.uniform(0, _MOST_BEYOND_EDGE, _BATCH) * (batch < self._n_marked)
        raw[self._context] += (part * (beside - raw))[self._context]
        raw[COLOUR] += np.tile(self._rng.normal(size=(3, _BATCH)) * self._jitter[:, None], (3, 1))
        inputs = np.ones((len(raw) + 1, _BATCH))
        inputs[:-1] = (raw - self._centre[:, None]) / self._scale[:, None]
        inputs[:-1] += self._rng.normal(0, _NOISE, raw.shape)
        units = np.maximum(hidden @ inputs, 0)
        logits = output @ units + BASE_LEAD / 255 * raw[ANSWER_START : ANSWER_START + len(output)]
        odds = np.exp(logits - logits.max(axis=0)) + 1e-30
        wanted = odds * self._is_allowed[:, batch]
        error = (odds / odds.sum(axis=0) - wanted / wanted.sum(axis=0)) / _BATCH
        return [(output.T @ error * (units > 0)) @ inputs.T, error @ units.T]


def _feature_scales(count: int, widths: np.ndarray) -> np.ndarray:
    """Give each feature's scale. They are not measured one by one, which would magnify noise."""
    scale = np.full(count, 255.0)
    scale[COLOUR] = np.outer([1, 2, 3], widths * [50, 8, 8]).ravel()
    scale[TEXTURE] = 40
    return scale
