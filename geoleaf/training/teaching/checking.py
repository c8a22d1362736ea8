"""How well a lesson does on scribbles that it was not shown, beside the base model."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from pydantic import BaseModel

from geoleaf.training.teaching.examples import Example
from geoleaf.training.teaching.fitting import fit_lesson

_FOLDS = 5


class HeldOut(BaseModel):
    """The share of scribbled pixels that get the right class: a mean over scribbles, then over classes."""

    IMPOSSIBLE: ClassVar[str] = "The scribbles all lie in one plot or photo, so none could be held out."
    WORSE: ClassVar[str] = (
        "It does worse than before on held-out scribbles. Check their classes, and draw each class in "
        "several plots or photos."
    )

    base: float
    taught: float
    groups: int
    """How many plots, patches of ground or photos the scribbles lie in."""

    def describe(self) -> str:
        return (
            f"On held-out scribbles it is right on {self.taught:.0%} of the pixels, against "
            f"{self.base:.0%} before teaching."
        )


def check_held_out(examples: Sequence[Example], n_classes: int) -> HeldOut | None:
    """Predict each group's scribbles from the other groups'. None if there is only one group."""
    names, groups = np.unique([each.group for each in examples], return_inverse=True)
    if len(names) < 2:
        return None
    folds = np.random.default_rng(0).permutation(len(names))[groups] % _FOLDS
    taught = np.zeros(len(examples))
    for fold in np.unique(folds):
        lesson = fit_lesson([examples[k] for k in np.flatnonzero(folds != fold).tolist()], n_classes)
        for k in np.flatnonzero(folds == fold).tolist():
            taught[k] = _share_right(lesson.classes(examples[k].marked), examples[k])
    base = np.array([_share_right(each.marked.base, each) for each in examples])
    kinds = np.array([each.allowed for each in examples])
    return HeldOut(base=_balanced(base, kinds), taught=_balanced(taught, kinds), groups=len(names))


def _share_right(classes: np.ndarray, example: Example) -> float:
    return float(np.mean(example.allowed >> classes.astype(np.int64) & 1))


def _balanced(shares: np.ndarray, kinds: np.ndarray) -> float:
    return round(float(np.mean([shares[kinds == kind].mean() for kind in np.unique(kinds)])), 4)
