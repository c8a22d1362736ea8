"""Fitting a lesson to examples.

Scribbles are no fair sample. People paint a rare class as often as a common one, and paint where the model is
wrong. Taken at their count, a few strokes on small lesions would outvote a whole healthy leaf. So the
unmarked pixels round them keep the base model's answer, and a scribbled pixel weighs as much as the unmarked
ones that it stands for. That number and the network are found in turn, as in learning from positive and
unlabelled data.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree
from scipy.special import softmax

from geoleaf.models.taught.features import Features
from geoleaf.models.taught.lesson import Lesson, colour_cells
from geoleaf.training.teaching.examples import Example, Marked, all_marked, joined
from geoleaf.training.teaching.network import Network
from geoleaf.training.teaching.vouching import ALIKE, vouched_changes

_ROUNDS = 3
_TRUST = 1.5
"""How many unmarked pixels a scribbled one outweighs, for each one that it stands for."""
_FULL_EVIDENCE = 0.5
"""In scribbles. Less than this may be a slip of the brush, and counts in proportion."""
_FOUND_SHARE = 0.2
_PLAIN_PIXELS = 50
_PLAIN_SHARE = 0.95
_SAME_COLOUR = 2.0
_DISPUTED_COLOUR = 4.0
"""Both are distances between colours, in units of `ALIKE`."""
_VIVID_SPREAD = 10.0
"""The standard deviation of colour in an ordinary photo, in cells. Widths are set for such imagery."""
_LEAST_VIVIDNESS = 0.2


def fit_lesson(examples: Sequence[Example], n_classes: int) -> Lesson:
    """Fit the network, and find the corrections that the scribbles vouch for. The result is seeded."""
    marked = all_marked(examples)
    around = joined([each.around for each in examples])
    every = joined([marked.pixels, around])
    widths = _colour_widths(every)
    vouched = vouched_changes(marked, widths, n_classes)
    shown = _plainly_shown(examples, around, widths)
    is_shown = shown > 0
    unknown = around.take(np.flatnonzero(~is_shown))
    bits = np.hstack([marked.allowed, np.where(is_shown, shown, 1 << around.base.astype(np.int64))])
    network = Network(every.planes, len(marked.allowed), bits >> np.arange(n_classes)[:, None] & 1, widths)
    trust = _TRUST * _caution(marked)
    weights = np.hstack([marked.shares / len(examples) * max(len(shown), 1), np.ones(len(shown))])
    lesson = Lesson(*network.fit(weights), vouched)
    for _ in range(_ROUNDS - 1):
        # A pixel that is now corrected is no evidence for the base model.
        is_counted = is_shown | (lesson.classes(around) == around.base)
        weights = np.hstack([trust * _stood_for(lesson, marked, unknown), is_counted])
        lesson = Lesson(*network.fit(weights), vouched)
    return lesson


def _stood_for(lesson: Lesson, marked: Marked, around: Features) -> np.ndarray:
    """Estimate how many unmarked pixels each marked one stands for.

    Marked pixels are of one kind if they share their base class and their label. Half of a kind lies above
    its median chance of that label, so it stands for twice as many unmarked pixels as do too.
    """
    counts = np.zeros(len(marked.allowed))
    of_marked, of_around = (softmax(lesson.logits(each.planes), axis=0) for each in (marked.pixels, around))
    for base, label in np.unique(np.column_stack([marked.pixels.base, marked.allowed]), axis=0):
        is_allowed = label >> np.arange(len(lesson.output)) & 1
        kind = (marked.pixels.base == base) & (marked.allowed == label)
        shares = marked.shares[kind]
        median = np.quantile(is_allowed @ of_marked[:, kind], 0.5, weights=shares, method="inverted_cdf")
        chances = is_allowed @ of_around[:, around.base == base]
        count = 1 + min(2 * int(np.count_nonzero(chances >= median)), len(chances))
        counts[kind] = count * shares / max(shares.sum(), _FULL_EVIDENCE)
    return counts


def _caution(marked: Marked) -> np.ndarray:
    """Halve the weight of a mistake that only moves a boundary, if no scribble shows where it should stop.

    It only moves one if the base model already finds its label under such scribbles. A scribble that shows
    the base class to be right shows where to stop.
    """
    right = marked.shares * ~marked.is_mistake
    confirmed = np.bincount(marked.pixels.base, right).clip(max=1)[marked.pixels.base]
    _, labels = np.unique(marked.allowed, return_inverse=True)
    found = (np.bincount(labels, right) / np.bincount(labels, marked.shares) / _FOUND_SHARE).clip(max=1)
    return 1 - marked.is_mistake * found[labels] * (1 - confirmed) / 2


def _plainly_shown(examples: Sequence[Example], around: Features, widths: np.ndarray) -> np.ndarray:
    """Give the allowed classes of the unmarked pixels that a scribble plainly speaks for, and 0 for others.

    A whole stroke that the model got wrong, on a colour that no scribble disputes, stands for that colour.
    Without this, one stroke on a common mistake would be lost among many on a rare one of the same kind.
    """
    spread = widths * ALIKE
    colours = np.array([np.median(colour_cells(each.marked.planes), axis=1) for each in examples]) / spread
    labels = np.array([each.allowed for each in examples])
    unmarked = np.transpose(colour_cells(around.planes)) / spread
    plain = defaultdict(list)
    for colour, (pixels, _, label, _) in zip(colours, examples, strict=True):
        wrong = pixels.base[label >> pixels.base.astype(np.int64) & 1 == 0]
        if len(wrong) < max(_PLAIN_PIXELS, _PLAIN_SHARE * len(pixels.base)):
            continue
        if (labels[np.linalg.norm(colours - colour, axis=1) < _DISPUTED_COLOUR] & label).all():
            plain[np.bincount(wrong).argmax(), label].append(colour)
    shown = np.zeros(len(unmarked), np.int64)
    for (base, label), own in plain.items():
        distances, _ = KDTree(own).query(unmarked, distance_upper_bound=_SAME_COLOUR)
        shown[np.isfinite(distances) & (around.base == base)] = label
    return shown


def _colour_widths(pixels: Features) -> np.ndarray:
    """Give the factor for widths along each axis of colour. In dull imagery a small difference means more."""
    spread = np.sqrt(np.var(colour_cells(pixels.planes)[1:], axis=1).mean())
    vividness = np.clip(spread / _VIVID_SPREAD, _LEAST_VIVIDNESS, 1)
    return np.array([1, vividness, vividness])
