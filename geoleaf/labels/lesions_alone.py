"""Labels that mark lesions and say of the rest only that it is not one."""

from collections.abc import Sequence

import numpy as np

from geoleaf.core.card import BUILT_IN_CLASSES, ModelCard, ModelClass
from geoleaf.core.events import Listener, Notice
from geoleaf.core.sample import Dataset
from geoleaf.labels.classes import DEAD, HEALTHY, INFECTED, NON_PLANT, bits, in_classes

# With no class for healthy tissue, scoring has no leaf area to divide by, and leaves severity empty.
LESION_CLASSES = (ModelClass(name="not_lesion", role="non_plant"), ModelClass(name="lesion", role="infected"))
_VALUES = [
    bits(frozenset(meaning), BUILT_IN_CLASSES) for meaning in ([], [INFECTED], [NON_PLANT, HEALTHY, DEAD])
]


def as_lesions_alone(
    datasets: Sequence[Dataset], base: ModelCard | None, progress: Listener
) -> list[Dataset]:
    """Make "not a lesion" any other class of the model being taught, or of the other data sets.

    If there are neither, nothing tells soil from leaf, and it becomes a class of its own.
    """
    is_alone = [_marks_lesions_alone(each) for each in datasets]
    if not any(is_alone):
        return list(datasets)
    others = [c for each, alone in zip(datasets, is_alone, strict=True) if not alone for c in each.classes]
    classes = base.classes if base else tuple(dict.fromkeys(others)) or LESION_CLASSES
    if not any(each.role == "infected" for each in classes):
        classes = (*classes, INFECTED)
    if classes == LESION_CLASSES:
        progress(
            Notice(
                "These labels do not tell soil from leaf, so the model will give lesion_frac, a share of the "
                "whole picture, and no severity. For severity, add --from leaf or labels of leaf and soil."
            )
        )
    return [in_classes(d, classes) if alone else d for d, alone in zip(datasets, is_alone, strict=True)]


def _marks_lesions_alone(dataset: Dataset) -> bool:
    return dataset.classes == BUILT_IN_CLASSES and all(
        np.isin(sample.load()[1], _VALUES, kind="table").all()
        for sample in dataset.samples
        if sample.split != "test"
    )
