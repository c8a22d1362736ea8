"""Which columns of a plot table come from counting lesions, and how each is to be read."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from geoleaf.core.card import ModelCard
from geoleaf.core.class_roles import role_of
from geoleaf.core.columns import (
    LESION_COUNT,
    LESION_DENSITY,
    LESION_SIZE,
    class_count_column,
    incidence_column,
)


@dataclass(frozen=True)
class LesionMeasure:
    """Only an incidence has an upper end, at 1."""

    column: str
    label: str
    kind: Literal["count", "density", "size", "incidence"]
    rises_with_disease: bool = True


def lesion_measures(columns: Iterable[str], card: ModelCard | None = None) -> dict[str, LesionMeasure]:
    """The measures among a plot table's columns, by name. Without a card, a class's name gives its role.

    They are known by their company, since a copy of the table has no record, and a `stand_count` or a
    `lesion_count` of the user's own must not be taken for one.
    """
    names = list(map(str, columns))
    if not {LESION_COUNT, LESION_DENSITY} <= set(names):
        return {}
    found = [
        LesionMeasure(LESION_DENSITY, "Lesions per m²", "density"),
        LesionMeasure(LESION_COUNT, "Lesion count", "count"),
        LesionMeasure(LESION_SIZE, "Median lesion size", "size"),
    ]
    for part in _stems(names, part_column("", LESION_COUNT)):
        found.append(LesionMeasure(part_column(part, LESION_COUNT), f"Lesion count on {part}", "count"))
    roles = dict(zip(card.class_names, card.roles, strict=True)) if card else {}
    for name in _stems(names, incidence_column("")):
        if class_count_column(name) in names:
            rises, words = (roles.get(name) or role_of(name)) != "healthy", name.replace("_", " ")
            found.append(LesionMeasure(class_count_column(name), f"Count of {words}", "count", rises))
            found.append(LesionMeasure(incidence_column(name), f"Incidence of {words}", "incidence", rises))
    return {measure.column: measure for measure in found if measure.column in names}


def plant_parts(columns: Iterable[str]) -> list[str]:
    """The parts that have columns of their own, in a run with a model for each."""
    return _stems(columns, part_column("", "n_images"))


def part_column(part: str, column: str) -> str:
    return f"{part}_part_{column}"


def leading_measure(tables: Iterable[pd.DataFrame]) -> str:
    """Density, which allows for a plot's size and its unseen part, unless some count has no known area."""
    pairs = pd.concat([table.reindex(columns=[LESION_COUNT, LESION_DENSITY]) for table in tables]).notna()
    return LESION_COUNT if (pairs[LESION_COUNT] & ~pairs[LESION_DENSITY]).any() else LESION_DENSITY


def is_blind_to_canopy(table: pd.DataFrame) -> bool:
    """Whether lesions were counted with nothing known of the plant cover, as by a detector."""
    known = table.reindex(columns=[LESION_COUNT, "plant_frac"]).notna().any()
    return LESION_DENSITY in table and bool(known[LESION_COUNT]) and not known["plant_frac"]


def _stems(columns: Iterable[str], suffix: str) -> list[str]:
    return [name.removesuffix(suffix) for name in map(str, columns) if name.endswith(suffix)]
