"""How well a lesson does on scribbles that it was not shown, beside the base model."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from pydantic import BaseModel

from geoleaf.core.errors import counted, listing
from geoleaf.models.taught.lesson import Lesson
from geoleaf.training.teaching.examples import Example, all_marked
from geoleaf.training.teaching.fitting import fit_lesson

_FOLDS = 5
_LEAST_CORRECTED = 0.5
"""In scribbles. A class that loses fewer pixels than this may have lost them to a slip of the brush."""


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


def cautions(
    examples: Sequence[Example], lesson: Lesson, held_out: HeldOut | None, class_names: Sequence[str]
) -> list[str]:
    """Say what is wrong with the scribbles, if anything."""
    found = [HeldOut.WORSE] if held_out and held_out.taught < held_out.base else []
    marked = all_marked(examples)
    corrected = np.bincount(marked.pixels.base, marked.shares * marked.is_mistake)
    painted = np.bitwise_or.reduce(marked.allowed)
    losing = np.flatnonzero(corrected >= _LEAST_CORRECTED).tolist()
    unpainted = [class_names[k] for k in losing if not painted >> k & 1]
    if unpainted:
        found.append(
            f"The scribbles take pixels from {listing(unpainted)}, and none shows where that is right. "
            "Paint some, or the correction may go too far unnoticed."
        )
    return found + _not_followed(examples, lesson, class_names)


def _not_followed(examples: Sequence[Example], lesson: Lesson, class_names: Sequence[str]) -> list[str]:
    """Name each label most of whose corrections the lesson does not make, even where they are painted."""
    correcting = [each for each in examples if _share_right(each.marked.base, each) < 0.5]
    found = []
    for label in sorted({each.allowed for each in correcting}):
        own = [each for each in correcting if each.allowed == label]
        still = sum(_share_right(lesson.classes(each.marked), each) < 0.5 for each in own)
        if 2 * still > len(own):
            name = "/".join(name for k, name in enumerate(class_names) if label >> k & 1)
            found.append(
                f"The model is still wrong under {still} of {counted(len(own), 'correction')} to '{name}'. "
                "Paint more of them, and also what they are taken for where that is right."
            )
    return found


def _share_right(classes: np.ndarray, example: Example) -> float:
    return float(np.mean(example.allowed >> classes.astype(np.int64) & 1))


def _balanced(shares: np.ndarray, kinds: np.ndarray) -> float:
    return round(float(np.mean([shares[kinds == kind].mean() for kind in np.unique(kinds)])), 4)
