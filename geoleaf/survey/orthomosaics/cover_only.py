"""Scoring a flight with no blue band, in which a model can find plants but cannot judge their colour."""

import cv2
import numpy as np

from geoleaf.core.card import NOT_MEASURED, ModelCard, ModelClass
from geoleaf.core.concerns import Concern
from geoleaf.core.errors import GeoleafError

ROUGH_COVER = Concern(
    "These images have no blue band, so plants are told from soil only roughly, and worst in a ripe or "
    "dying crop. Rank on indices over the whole plot, such as ndvi, and not on cover or the _canopy columns.",
    code="rough_cover",
)
_CLASSES = (ModelClass(name="non_plant", role="non_plant"), ModelClass(name="plant", role="healthy"))


def cover_card(card: ModelCard) -> ModelCard:
    """Return a model's card with all its plant classes as one."""
    if card.finds_objects or not {"non_plant", "healthy"} <= set(card.roles):
        raise GeoleafError(
            f"These images have no blue band, which the model '{card.name}' needs. Leave out --model to get "
            "cover and indices, or score the camera's colour orthomosaic."
        )
    measures = "With no blue band, cover is rough and discolouration cannot be measured: use the indices."
    return card.model_copy(
        update={"name": f"{card.name}, cover only", "classes": _CLASSES, "measures": measures}
    )


def class_numbers(run: ModelCard, reported: ModelCard) -> np.ndarray:
    """Return the table that turns the classes of the model that is run into those that are reported."""
    numbers = np.arange(NOT_MEASURED + 1, dtype=np.uint8)
    if run.classes != reported.classes:
        numbers[: len(run.classes)] = np.not_equal(run.roles, "non_plant")
    return numbers


def renumbered(classes: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """Apply a table of `class_numbers`. Most change nothing, and are skipped."""
    changes_nothing = np.array_equal(numbers, np.arange(len(numbers)))
    return classes if changes_nothing else cv2.LUT(classes, numbers)
