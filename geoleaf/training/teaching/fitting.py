"""Fitting a lesson to examples. The network and the weights of the pixels are found in turn."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from geoleaf.models.most_likely import most_likely
from geoleaf.models.taught.features import Features
from geoleaf.models.taught.lesson import Lesson, colour_cells
from geoleaf.training.teaching.examples import Example, all_marked, joined
from geoleaf.training.teaching.network import Network
from geoleaf.training.teaching.plain_colours import plainly_shown
from geoleaf.training.teaching.vouching import vouched_changes
from geoleaf.training.teaching.weighing import Weighing

_ROUNDS = 3
_MOST_PIXELS = 12_000
"""Of the marked ones, and as many of the unmarked. Each scribble keeps at least one of each."""
_VIVID_SPREAD = 10.0
"""The standard deviation of colour in an ordinary photo, in cells. Widths are set for such imagery."""
_LEAST_VIVIDNESS = 0.2


def fit_lesson(examples: Sequence[Example], n_classes: int) -> Lesson:
    """Fit the network, and find the corrections that the scribbles vouch for. The result is seeded."""
    most = max(_MOST_PIXELS // len(examples), 1)
    marked = all_marked([each._replace(marked=_thinned(each.marked, most)) for each in examples])
    around = joined([_thinned(each.around, most) for each in examples])
    if not len(around.base):  # the scribbles lie on a sliver of valid pixels
        around = marked.pixels
    every = joined([marked.pixels, around])
    widths = _colour_widths(every)
    shown = plainly_shown(examples, around, widths)
    # Among the classes that a label allows, the base model's choice is the one to learn.
    corrected = np.hstack([marked.allowed * marked.is_mistake, shown])
    bits = np.where(corrected, corrected, 1 << every.base.astype(np.int64))
    network = Network(every, len(marked.allowed), bits >> np.arange(n_classes)[:, None] & 1, widths)
    weighing = Weighing(marked, around.base, shown, n_classes)
    for _ in range(_ROUNDS):
        lesson = network.fit(weighing.pixel_weights(), weighing.lead())
        weighing.update(lesson.logits(marked.pixels), lesson.logits(around))
    lesson.direct[:, -1] += weighing.priors()
    proposed = most_likely(lesson.logits(around))
    vouched, deepest = vouched_changes(marked, around, proposed, widths, n_classes)
    return replace(lesson, vouched=vouched, deepest=deepest)


def _thinned(pixels: Features, most: int) -> Features:
    count = len(pixels.base)
    return pixels if count <= most else pixels.take(np.arange(most) * count // most)


def _colour_widths(pixels: Features) -> np.ndarray:
    """Give the factor for widths along each axis of colour. In dull imagery a small difference means more."""
    spread = np.sqrt(np.var(colour_cells(pixels.planes)[1:], axis=1).mean())
    vividness = np.clip(spread / _VIVID_SPREAD, _LEAST_VIVIDNESS, 1)
    return np.array([1, vividness, vividness])
