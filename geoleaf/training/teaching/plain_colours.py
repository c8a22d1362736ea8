"""The unmarked pixels that a scribble plainly speaks for: those of its own colour and mistake.

Without them, one stroke on a common mistake would be lost among many on a rare one of the same kind, and a
click in the middle of a patch would not reach its rim.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from geoleaf.models.taught.features import Features
from geoleaf.models.taught.lesson import colour_cells
from geoleaf.training.teaching.examples import Example
from geoleaf.training.teaching.vouching import ALIKE

_PLAIN_PIXELS = 50
_PLAIN_SHARE = 0.95
_MOSTLY_WRONG = 0.7
"""A smaller scribble may be a slip, unless the model gets this share of its label's scribbles wrong."""
_LEAST_SUPPORT = 0.1
"""The share of its label's scribbles that must show the same."""
_SAME_COLOUR = 2.0
_DISPUTED_COLOUR = 4.0
"""Both are distances between colours, in units of `ALIKE`."""


def plainly_shown(examples: Sequence[Example], around: Features, widths: np.ndarray) -> np.ndarray:
    """Give the allowed classes of each such pixel of `around`, and 0 for the others.

    A scribble stands for its colour if the model got all of it wrong, it is no odd one out, and no scribble
    disputes the colour.
    """
    spread = widths * ALIKE
    colours = np.array([np.median(colour_cells(each.marked.planes), axis=1) for each in examples]) / spread
    labels = np.array([each.allowed for each in examples])
    mistakes = [each.marked.base[each.allowed >> each.marked.base.astype(int) & 1 == 0] for each in examples]
    sizes = np.array([len(each) for each in mistakes])
    is_wrong = sizes >= _PLAIN_SHARE * np.array([len(each.marked.base) for each in examples])
    plain = defaultdict(list)
    for number in np.flatnonzero(is_wrong).tolist():
        label = labels[number]
        distances = np.linalg.norm(colours - colours[number], axis=1)
        is_near = distances < _DISPUTED_COLOUR
        is_own = labels == label
        is_sure = sizes[number] >= _PLAIN_PIXELS or is_wrong[is_own].mean() >= _MOSTLY_WRONG
        is_usual = (is_wrong & is_near)[is_own].mean() > _LEAST_SUPPORT
        if is_sure and is_usual and (labels[is_near] & label).all():
            plain[np.bincount(mistakes[number]).argmax(), label].append(colours[number])
    unmarked = np.transpose(colour_cells(around.planes)) / spread
    shown = np.zeros(len(unmarked), np.int64)
    for (base, label), own in plain.items():
        distances, _ = KDTree(own).query(unmarked, distance_upper_bound=_SAME_COLOUR)
        shown[np.isfinite(distances) & (around.base == base)] = label
    return shown
