"""Fitting a lesson to examples."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from geoleaf.models.taught.features import ANSWER_START, COLOUR, TEXTURE, Features
from geoleaf.models.taught.lesson import BASE_LEAD, COLOUR_CELLS, Lesson, colour_cells
from geoleaf.training.teaching.examples import Example, joined

_HIDDEN_UNITS = 16
_STEPS = 200
_BATCH = 256
_RATE = 0.03
_DECAY = 0.002
_SURROUNDINGS_WEIGHT = 0.15
"""The share of the loss that holds the unmarked pixels round scribbles to the base model's answer."""
_VIVID_SPREAD = 10.0
"""The standard deviation of colour in an ordinary photo, in cells. The widths below are for such imagery."""
_LEAST_VIVIDNESS = 0.2
_LIGHT_JITTER = (8.0, 1.5, 1.5)
"""How far training shifts colours, as a standard deviation in 8-bit CIELAB, to allow for other light."""
_ALIKE = (2.5, 3.0, 3.0)
"""The standard deviation, in cells, of the colours that a scribbled pixel vouches for."""
_LEAST_LIKENESS = 0.04
"""In scribbles. One point vouches out to 2.5 deviations, and a stroke's few stray pixels for nothing."""
_OVERRULING_LIKENESS = 0.5
"""Surroundings this like a scribbled mistake are the same mistake, and no evidence for the base model."""
_NOISE = 0.3
"""Added to each normalised feature in training, so that a single point stands for its like."""


def fit_lesson(examples: Sequence[Example], n_classes: int) -> Lesson:
    """Fit the network, and find the corrections that the scribbles vouch for. The result is seeded."""
    marked = joined([each.marked for each in examples])
    around = joined([each.around for each in examples])
    sizes = np.array([len(each.marked.base) for each in examples])
    allowed = np.repeat([each.allowed for each in examples], sizes)
    every = joined([marked, around])
    widths = _colour_widths(every)
    vouched, overruled = _mistakes(marked, allowed, np.repeat(1 / sizes, sizes), widths * _ALIKE, n_classes)
    is_trusted = ~overruled[around.base, *colour_cells(around.planes)]
    chances = np.hstack(
        [
            (1 - _SURROUNDINGS_WEIGHT) * _pixel_weights(examples, sizes),
            is_trusted * _SURROUNDINGS_WEIGHT / max(len(around.base), 1),
        ]
    )
    bits = np.hstack([allowed, 1 << around.base.astype(np.int64)])
    is_allowed = bits >> np.arange(n_classes)[:, None] & 1
    hidden, output = _fit_network(every.planes, is_allowed, chances / chances.sum(), widths)
    return Lesson(hidden, output, vouched)


def _colour_widths(pixels: Features) -> np.ndarray:
    """Give the factor for widths along each axis of colour. In dull imagery a small difference means more."""
    spread = np.sqrt(np.var(colour_cells(pixels.planes)[1:], axis=1).mean())
    vividness = np.clip(spread / _VIVID_SPREAD, _LEAST_VIVIDNESS, 1)
    return np.array([1, vividness, vividness])


def _pixel_weights(examples: Sequence[Example], sizes: np.ndarray) -> np.ndarray:
    """Weigh scribbles alike, whatever their size, but let no class be drowned by being drawn less often."""
    _, kinds, counts = np.unique([each.allowed for each in examples], return_inverse=True, return_counts=True)
    weights = 1 / np.sqrt(counts[kinds])
    return np.repeat(weights / weights.sum() / sizes, sizes)


def _fit_network(
    planes: np.ndarray, is_allowed: np.ndarray, chances: np.ndarray, widths: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Minimise, with Adam, minus the log of the probability that each pixel has an allowed class.

    scikit-learn's networks take neither a label that allows several classes nor a starting answer.
    """
    rng = np.random.default_rng(0)
    n_classes = len(is_allowed)
    centre, scale = _normalisation(planes, chances, widths)
    rows = np.ascontiguousarray(planes.T)
    weights = [
        rng.normal(0, 0.3, (_HIDDEN_UNITS, len(planes) + 1)),
        np.zeros((n_classes, _HIDDEN_UNITS)),
    ]
    means = [np.zeros_like(each) for each in weights]
    squares = [np.zeros_like(each) for each in weights]
    inputs = np.ones((len(planes) + 1, _BATCH))
    for step, batch in enumerate(rng.choice(len(rows), (_STEPS, _BATCH), p=chances), 1):
        raw = rows[batch].T.astype(float)
        raw[COLOUR] += np.tile(rng.normal(size=(3, _BATCH)) * (widths * _LIGHT_JITTER)[:, None], (3, 1))
        inputs[:-1] = (raw - centre[:, None]) / scale[:, None] + rng.normal(0, _NOISE, raw.shape)
        lead = BASE_LEAD / 255 * raw[ANSWER_START : ANSWER_START + n_classes]
        slopes = _slopes(weights, inputs, lead, is_allowed[:, batch])
        rate = _RATE * (1 - step / _STEPS) * np.sqrt(1 - 0.99**step) / (1 - 0.9**step)
        for weight, slope, mean, square in zip(weights, slopes, means, squares, strict=True):
            slope += _DECAY * weight
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope**2 - square)
            weight -= rate * mean / (np.sqrt(square) + 1e-8)
    hidden, output = weights
    hidden[:, :-1] /= scale
    hidden[:, -1] -= hidden[:, :-1] @ centre
    return hidden.astype(np.float32), output.astype(np.float32)


def _slopes(
    weights: list[np.ndarray], inputs: np.ndarray, lead: np.ndarray, is_allowed: np.ndarray
) -> list[np.ndarray]:
    hidden, output = weights
    units = np.maximum(hidden @ inputs, 0)
    logits = output @ units + lead
    odds = np.exp(logits - logits.max(axis=0)) + 1e-30
    wanted = odds * is_allowed
    error = (odds / odds.sum(axis=0) - wanted / wanted.sum(axis=0)) / inputs.shape[1]
    return [(output.T @ error * (units > 0)) @ inputs.T, error @ units.T]


def _normalisation(
    planes: np.ndarray, chances: np.ndarray, widths: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Give each feature's centre and scale. Scales are not measured one by one, which would magnify noise."""
    scale = np.full(len(planes), 255.0)
    scale[COLOUR] = np.outer([1, 2, 3], widths * [50, 8, 8]).ravel()
    scale[TEXTURE] = 40
    return np.array([plane @ chances for plane in planes]), scale


def _mistakes(
    marked: Features, allowed: np.ndarray, shares: np.ndarray, spread: np.ndarray, n_classes: int
) -> tuple[np.ndarray, np.ndarray]:
    """Build `Lesson.vouched`, and a table of the same cells that says where the base model is overruled.

    `shares` says how much of its scribble each pixel is.
    """
    vouched = np.zeros((n_classes, *COLOUR_CELLS), np.uint16)
    overruled = np.zeros(vouched.shape, bool)
    cells = np.array(colour_cells(marked.planes), np.int64)
    is_mistake = allowed >> marked.base & 1 == 0
    for wrong, right in np.unique(np.column_stack([marked.base, allowed])[is_mistake], axis=0):
        chosen = allowed == right
        box, likeness = _likeness(cells[:, chosen], (shares * (marked.base == wrong))[chosen], spread)
        # A rare mistake on the scribbles' usual colour is the base model's speckle, and no stray pixel.
        is_usual = _likeness(cells[:, chosen], shares[chosen], spread)[1] >= _OVERRULING_LIKENESS
        least = np.where(is_usual, _LEAST_LIKENESS / 10, _LEAST_LIKENESS)
        vouched[wrong][box][likeness >= least] |= np.uint16(right)
        overruled[wrong][box] |= likeness >= _OVERRULING_LIKENESS
    return vouched, overruled


def _likeness(
    cells: np.ndarray, shares: np.ndarray, spread: np.ndarray
) -> tuple[tuple[slice, ...], np.ndarray]:
    """Give a box of colour cells, and in it the sum of a bell round each pixel, as high as its share."""
    reach = np.ceil(3 * spread).astype(int)
    low = np.maximum(cells.min(axis=1) - reach, 0)
    high = np.minimum(cells.max(axis=1) + reach + 1, COLOUR_CELLS)
    counts = np.zeros(high - low, np.float32)
    np.add.at(counts, tuple(cells - low[:, None]), shares)
    density = ndimage.gaussian_filter(counts, spread, mode="constant", truncate=3)
    return tuple(map(slice, low, high)), density * (2 * np.pi) ** 1.5 * spread.prod()
