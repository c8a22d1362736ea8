"""The table of `score --per-leaf`: a row for each detached leaf."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from geoleaf.core.card import DISEASED_ROLES, NOT_MEASURED, ModelCard
from geoleaf.core.columns import PLOT_ID
from geoleaf.core.errors import GeoleafError, counted
from geoleaf.engine.leaves import Leaves, find_leaves
from geoleaf.engine.resample import Resampled
from geoleaf.survey.pictures.reading import ImageRow, Reading, record_lesions
from geoleaf.traits.fractions import fractions_of

_OF_THE_GROUND = ["plant_frac", "green_cover"]


def refuse_unfit_models(cards: Sequence[ModelCard]) -> None:
    """Refuse a model that cannot tell a leaf from its ground, or its lesions from the rest of it."""
    for card in cards:
        roles = set(card.roles)
        if card.finds_objects or not {"non_plant", "healthy"} <= roles or roles.isdisjoint(DISEASED_ROLES):
            raise GeoleafError(
                f"--per-leaf needs a model that tells ground, healthy leaf and disease apart, and "
                f"'{card.name}' does not. Use --model leaf."
            )


def read_leaves(reading: Reading, row: ImageRow, card: ModelCard) -> tuple[Reading, np.ndarray]:
    """Give a photo's row its leaves, and make its counts theirs.

    Returns the reading with the leaves' classes, and a point in each leaf, in the photo's own pixels.
    """
    image = reading.image
    leaves = find_leaves(image.read(image.window).rgb, reading.classes, card)
    row.leaves = _leaf_rows(leaves, image, card)
    row.counts = np.bincount(leaves.classes.ravel(), minlength=NOT_MEASURED)[: len(card.classes)]
    if leaves.n_labels:
        row.notes.append(f"{counted(leaves.n_labels, 'label or ruler', 'labels or rulers')} left out")
    reading = replace(reading, classes=leaves.classes)
    if (lesions := reading.lesions) is not None:
        on_leaves = [
            (leaves.classes[y0:y1, x0:x1] == number).any()
            for number, (x0, y0, x1, y1) in zip(lesions.classes, lesions.boxes, strict=True)
        ]
        reading = replace(reading, lesions=lesions[np.array(on_leaves, bool)])
        record_lesions(reading, row, card)
    return reading, leaves.centres * image.step


def _leaf_rows(leaves: Leaves, image: Resampled, card: ModelCard) -> pd.DataFrame:
    """Describe one photo's leaves. Pixels are the photo's own, whatever size the model saw."""
    area_px = leaves.counts.sum(axis=1)
    x_px, y_px = (leaves.centres * image.step).astype(int).T
    sizes = {
        "leaf": np.arange(1, len(area_px) + 1),
        "area_mm2": (area_px * (1000 * (image.gsd_m or np.nan)) ** 2).round(1),
        "area_px": (area_px * np.prod(image.step)).round().astype(int),
    }
    fractions = fractions_of(leaves.counts, card).drop(columns=_OF_THE_GROUND)
    table = pd.concat([pd.DataFrame(sizes), fractions], axis=1)
    return table.assign(x_px=x_px, y_px=y_px, flags=pd.Series(map(";".join, leaves.flags), dtype=str))


def leaves_table(rows: Sequence[ImageRow]) -> pd.DataFrame:
    """Join the leaves of all measured photos, in the order of the photos' names."""
    tables = [
        row.leaves.assign(**{"image": row.image, PLOT_ID: row.plot_id})
        for row in sorted(rows, key=lambda row: row.image)
        if row.leaves is not None
    ]
    table = pd.concat(tables, ignore_index=True)
    first = ["image", "leaf", PLOT_ID]
    return table[[*first, *table.columns.drop(first)]]
