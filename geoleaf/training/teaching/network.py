"""Fitting a lesson's small network to weighted pixels.

scikit-learn's networks take neither a label that allows several classes nor a starting answer.
"""

import numpy as np

from geoleaf.models.taught.features import ANSWER_START, COLOUR, Features, context_planes
from geoleaf.models.taught.lesson import Lesson

_HIDDEN_UNITS = 4
_STEPS = 60
_BATCH = 256
_RATE = 0.03
_DECAY = 0.02
_LIGHT_JITTER = (4.0, 0.75, 0.75)
"""How far training shifts colours, as a standard deviation in 8-bit CIELAB, to allow for other light."""
_MOST_BEYOND_EDGE = 0.3
"""Strokes keep clear of edges. So in training up to this share of a marked pixel's context is another's."""
_NOISE = 0.2
"""Added to each normalised plane in training, so that a single point stands for its like."""
_GIST_SPREAD = 0.25
"""Of a normalised feature of the gist. They are many, and easily fitted to one picture."""


class Network:
    """A seeded network. Each call of `fit` goes on from where the last one stopped.

    Args:
        pixels: First the `n_marked` pixels, and then unmarked ones.
        is_allowed: By class and pixel, whether the pixel may have that class.
        widths: The factor for distances along each axis of colour.
    """

    def __init__(self, pixels: Features, n_marked: int, is_allowed: np.ndarray, widths: np.ndarray) -> None:
        n_classes = len(is_allowed)
        self._n_marked = n_marked
        self._others = np.arange(n_marked, len(pixels.base))
        self._is_allowed = is_allowed
        self._answer = slice(ANSWER_START, ANSWER_START + n_classes)
        self._context = context_planes(n_classes)
        self._planes = _Normalised(pixels.planes, n_marked, least=1)
        self._planes.scale[ANSWER_START:] = 255
        self._gist = _Normalised(pixels.gist, n_marked, least=0.01)
        self._gist.scale[:] = np.sqrt(np.sum(self._gist.scale**2) / max(len(pixels.gist), 1)) / _GIST_SPREAD
        self._jitter = (np.tile(widths * _LIGHT_JITTER, 3) / self._planes.scale[COLOUR])[:, None]
        self._rng = np.random.default_rng(0)
        self._weights = [
            self._rng.normal(0, 0.3, (_HIDDEN_UNITS, len(pixels.planes) + 1)),
            np.zeros((n_classes, _HIDDEN_UNITS)),
            np.zeros((n_classes, len(pixels.planes) + 1)),
            np.zeros((n_classes, len(pixels.gist))),
        ]

    def fit(self, pixel_weights: np.ndarray, lead: float) -> Lesson:
        """Minimise, with Adam, minus the log of the probability that each pixel has an allowed class.

        `lead` is the logit by which the base model's answer leads before the network adds to it. The result
        has nothing vouched for yet.
        """
        shares = pixel_weights / pixel_weights.sum()
        means = [np.zeros_like(each) for each in self._weights]
        squares = [np.zeros_like(each) for each in self._weights]
        for step, batch in enumerate(self._rng.choice(len(shares), (_STEPS, _BATCH), p=shares), 1):
            rate = _RATE * (1 - step / (_STEPS + 1)) * np.sqrt(1 - 0.99**step) / (1 - 0.9**step)
            slopes = self._slopes(batch, lead)
            for weight, slope, mean, square in zip(self._weights, slopes, means, squares, strict=True):
                slope += _DECAY * weight
                mean += 0.1 * (slope - mean)
                square += 0.01 * (slope**2 - square)
                weight -= rate * mean / (np.sqrt(square) + 1e-8)
        return self._as_lesson(lead)

    def _slopes(self, batch: np.ndarray, lead: float) -> list[np.ndarray]:
        hidden, output, direct, of_gist = self._weights
        inputs = np.vstack([self._varied(batch), np.ones(_BATCH)])
        gist = self._gist.of(batch)
        units = np.maximum(hidden @ inputs, 0)
        logits = output @ units + direct @ inputs + of_gist @ gist
        logits += lead / 255 * self._planes.rows[batch, self._answer].T
        odds = np.exp(logits - logits.max(axis=0)) + 1e-30
        wanted = odds * self._is_allowed[:, batch]
        error = (odds / odds.sum(axis=0) - wanted / wanted.sum(axis=0)) / _BATCH
        return [
            (output.T @ error * (units > 0)) @ inputs.T,
            error @ units.T,
            error @ inputs.T,
            error @ gist.T,
        ]

    def _varied(self, batch: np.ndarray) -> np.ndarray:
        """Give normalised planes as they might be nearer an edge, in other light and with noise."""
        planes = self._planes.of(batch)
        beside = self._planes.of(self._rng.choice(self._others, _BATCH))
        part = self._rng.uniform(0, _MOST_BEYOND_EDGE, _BATCH) * (batch < self._n_marked)
        planes[self._context] += (part * (beside - planes))[self._context]
        planes[COLOUR] += np.tile(self._rng.normal(size=(3, _BATCH)), (3, 1)) * self._jitter
        return planes + self._rng.normal(0, _NOISE, planes.shape)

    def _as_lesson(self, lead: float) -> Lesson:
        """Fold the normalisation and the lead into the weights."""
        hidden, output, direct, of_gist = self._weights
        direct = self._planes.folded(direct)
        direct[:, self._answer] += np.eye(len(direct)) * lead / 255
        of_gist = of_gist / self._gist.scale
        direct[:, -1] -= of_gist @ self._gist.centre
        return Lesson(
            hidden=self._planes.folded(hidden).astype(np.float32),
            output=output.astype(np.float32),
            direct=direct.astype(np.float32),
            gist=of_gist.astype(np.float32),
            vouched=np.empty(0, np.uint16),
            deepest=np.empty(0, np.uint8),
        )


class _Normalised:
    """Features, each with a centre and a scale. Marked and unmarked pixels count alike in the scale."""

    def __init__(self, features: np.ndarray, n_marked: int, least: float) -> None:
        self.rows = np.ascontiguousarray(features.T, np.float32)
        groups = np.split(self.rows, [n_marked])
        self.centre = groups[-1].mean(axis=0)
        self.scale = np.sqrt(np.mean([each.var(axis=0) for each in groups], axis=0) + least**2)

    def of(self, pixels: np.ndarray) -> np.ndarray:
        return np.transpose((self.rows[pixels] - self.centre) / self.scale)

    def folded(self, weights: np.ndarray) -> np.ndarray:
        """Turn weights of the normalised features, with a bias last, into those of the plain ones."""
        factors = weights[:, :-1] / self.scale
        return np.column_stack([factors, weights[:, -1] - factors @ self.centre])
