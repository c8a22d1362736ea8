"""How much of the pictures each scribbled pixel stands for.

Scribbles are no fair sample. People paint a rare class as often as a common one, paint where the model is
wrong, and leave classes out. So the share of each label, and of each kind of mistake, is estimated from the
unmarked pixels round them, as in learning from positive and unlabelled data. A mistake weighs no more than
the pictures have room for. Where scribbles show too little of what the base model gets right, unmarked pixels
with its answer make up the rest.
"""

import numpy as np
from scipy.special import logit, softmax

from geoleaf.models.most_likely import most_likely
from geoleaf.training.teaching.examples import Marked

_FIRST_SHARE = 0.02
"""Of the pictures: what a label is taken to have, besides what the base model gives it."""
_FIRST_ROOM = 0.5
"""The share of a class that is taken to have room for each mistake, before anything is fitted."""
_SURE_ROOM = 0.7
"""The estimate of that room is an upper bound, and so only this share of it is used."""
_LEAST_KEPT = 0.05
"""However rare a mistake is in the pictures, it keeps this share of its scribbles' weight."""
_MOST_MADE_UP = 0.9
_BASE_SCRIBBLES = 2.0
"""The base model's answers for a class count as at least this many scribbles."""
_LEAST_SHARE = 0.002
_PRIOR_POWER = 0.65
"""At 1 the fewest pixels would be wrong, and at 0 rare classes would count like common ones. Strokes miss the
rims of things, so a rare class needs some help to come out at its true area."""
_NO_LEAD = 1.5
"""The logit of the base model's accuracy up to which its answer has no lead."""
_MOST_LEAD = 5.0


class Weighing:
    """The estimates, which `update` improves from what a network makes of the pixels.

    A label is a set of classes. Each class that no scribble allows is a label too, with no scribbles.
    """

    def __init__(self, marked: Marked, around: np.ndarray, shown: np.ndarray, n_classes: int) -> None:
        """`around` is the base model's class for each unmarked pixel, and `shown` its label or 0."""
        bits = 1 << np.arange(n_classes)
        painted, self._label = np.unique(marked.allowed, return_inverse=True)
        labels = np.hstack([painted, bits[bits & np.bitwise_or.reduce(painted) == 0]])
        self._allows = (labels[:, None] & bits > 0).astype(float)
        self._is_painted = np.arange(len(labels)) < len(painted)
        self._marked = marked
        self._is_shown = shown > 0
        self._around = np.where(self._is_shown, (shown[:, None] & bits).argmax(axis=1), around)
        self._kind = np.where(marked.is_mistake, marked.pixels.base, n_classes)
        """The wrong class that the base model gives a marked pixel, or one past the last if it is right."""
        self._scribbles = np.zeros((len(labels), n_classes + 1))
        np.add.at(self._scribbles, (self._label, self._kind), marked.shares)
        self._is_kept = np.ones(len(around), bool)
        self._shares = self._allows @ self._kept_shares() + _FIRST_SHARE
        self._room = np.tile(_FIRST_ROOM * self._kept_shares(), (len(labels), 1))

    def pixel_weights(self) -> np.ndarray:
        """Weigh the marked pixels and then the unmarked ones, so that every label has the same in all."""
        claimed, wrong = self._mistakes()
        right = 1 - wrong.sum(axis=1)
        # Scribbles that are aimed at one class's mistakes are probably aimed at all of them.
        aimed = (claimed - wrong).sum(axis=1).max()
        least = _BASE_SCRIBBLES / (_BASE_SCRIBBLES + self._scribbles[:, -1])
        made_up = np.maximum(np.minimum(aimed, _MOST_MADE_UP * right), least * right)
        of_scribble = np.column_stack([wrong, right - made_up]) / self._scribbles.clip(1e-9)
        of_class = self._by_class(made_up / (self._allows @ self._kept_shares() + _LEAST_SHARE))
        marked = self._marked.shares * of_scribble[self._label, self._kind]
        unmarked = of_class[self._around] * self._is_kept / len(self._around)
        return np.hstack([marked.clip(0), unmarked])

    def lead(self) -> float:
        """Give the logit by which the base model's answer should lead: more, the oftener it is right."""
        counts = self._scribbles.sum(axis=1)
        right = (1 - self._mistakes()[1].sum(axis=1)) * (counts + 1) / (counts + 2)
        return float(np.clip(logit(right[self._is_painted].mean().clip(0.5)) - _NO_LEAD, 0, _MOST_LEAD))

    def priors(self) -> np.ndarray:
        """Give what to add to each class's logit. An unpainted class is put at no disadvantage."""
        logs = np.log(self._shares)
        favour = (_PRIOR_POWER - 1) * logs
        favour[~self._is_painted] = favour[self._is_painted].max()
        return self._by_class(logs + favour)

    def update(self, of_marked: np.ndarray, of_around: np.ndarray) -> None:
        """Estimate again, from the logits of a network that was fitted with `pixel_weights`."""
        marked, around = (self._allows @ softmax(each, axis=0) for each in (of_marked, of_around))
        for label in np.flatnonzero(self._is_painted):
            is_own = self._label == label
            self._shares[label] = _LEAST_SHARE + self._stood_for(marked[label], is_own, around[label])
            for base in np.flatnonzero(self._scribbles[label, :-1]):
                others = around[label, self._around == base]
                self._room[label, base] = self._stood_for(
                    marked[label], is_own & (self._kind == base), others
                )
        # A pixel that is now corrected is no evidence for the base model.
        proposed = most_likely(of_around + self.priors()[:, None])
        self._is_kept = self._is_shown | ((self._allows.T @ self._allows)[self._around, proposed] > 0)
        left = self._allows @ self._kept_shares() + _LEAST_SHARE
        self._shares = np.where(self._is_painted, self._shares, left)

    def _mistakes(self) -> tuple[np.ndarray, np.ndarray]:
        """Give each label's share with each wrong class: under its scribbles, and then in the pictures."""
        claimed = self._scribbles[:, :-1] / self._scribbles.sum(axis=1, keepdims=True).clip(1e-9)
        return claimed, np.clip(
            _SURE_ROOM * self._room / self._shares[:, None], _LEAST_KEPT * claimed, claimed
        )

    def _stood_for(self, marked: np.ndarray, is_chosen: np.ndarray, unmarked: np.ndarray) -> float:
        """Estimate the share of the pictures that some marked pixels stand for, from a score of their label.

        Half of them score above their median, so they stand for twice the unmarked pixels that do too.
        """
        shares = self._marked.shares[is_chosen]
        median = np.quantile(marked[is_chosen], 0.5, weights=shares, method="inverted_cdf")
        count = min(1 + 2 * int(np.count_nonzero(unmarked >= median)), len(unmarked))
        return count / len(self._around)

    def _kept_shares(self) -> np.ndarray:
        counts = np.bincount(self._around, self._is_kept, self._allows.shape[1])
        return counts / len(self._around)

    def _by_class(self, of_label: np.ndarray) -> np.ndarray:
        """Give each class the mean of a value over the labels that allow it."""
        return of_label @ self._allows / self._allows.sum(axis=0)
