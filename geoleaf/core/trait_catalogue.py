"""The traits of geoleaf's own columns. This is the one place that knows their meaning from their names."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from geoleaf.core.card import DISEASED_ROLES, ModelCard
from geoleaf.core.class_roles import role_of
from geoleaf.core.columns import (
    LESION_COUNT,
    LESION_DENSITY,
    LESION_SIZE,
    LESIONS,
    MEASURED,
    class_count_column,
    incidence_column,
)
from geoleaf.core.indices import STANDARD
from geoleaf.core.lesion_measures import counts_patches, leading_measure, part_column, plant_parts, stems
from geoleaf.core.scales import PERCENT, Scale
from geoleaf.core.total_severity import TOTAL
from geoleaf.core.trait import Trait, TraitKind

PUBLISHED_SCALE = Scale.between(1, 9)
_RISING = Scale.between(0, 1)
_PATCH_WORDS = {"Lesion": "Patch", "Lesions": "Patches", "lesion": "patch", "lesions": "patches"}
_FALLING = Scale.between(1, 0)


def _measured(column: str, label: str, kind: TraitKind, scale: Scale | None, **fields: Any) -> Trait:
    return Trait(column=column, label=label, meaning=MEASURED[column], kind=kind, scale=scale, **fields)


SEVERITY = _measured("severity_pct", "Severity", "percent", PERCENT, unit="%", counts_lost_leaves=False)
TOTAL_SEVERITY = SEVERITY.changed(
    column=TOTAL,
    label="Total severity",
    meaning=MEASURED[TOTAL],
    counts_lost_leaves=True,
)
SCORE = _measured("score", "Score", "rating", None)
_SCORE_INTERVAL = (
    _measured("score_low", "Lowest likely score", "rating", None, is_mapped=False),
    _measured("score_high", "Highest likely score", "rating", None, is_mapped=False),
)
_INFECTED = _measured("infected_frac", "Infected share", "share", _RISING, counts_lost_leaves=False)
_FRACTIONS = (
    _measured("green_cover", "Green cover", "cover", _FALLING),
    _measured("plant_frac", "Plant cover", "cover", _FALLING),
    _measured("healthy_frac", "Healthy share", "share", _FALLING, counts_lost_leaves=False),
    _INFECTED,
    _measured("dead_frac", "Dead share", "share", _RISING, counts_lost_leaves=False),
)
_COVERAGE = _measured("coverage", "Share imaged", "share", None, is_mapped=False)
HEIGHT = Trait(
    column="height_m",
    label="Canopy height",
    meaning="Height above the ground that 95% of the plot's surface lies below",
    unit="m",
    kind="measure",
)
VOLUME = Trait(
    column="volume_m3",
    label="Canopy volume",
    meaning="Volume between the plot's surface and the ground",
    unit="m³",
    kind="measure",
)

OF_THE_CANOPY = frozenset(
    [trait.column for trait in (SEVERITY, TOTAL_SEVERITY, SCORE, *_SCORE_INTERVAL, *_FRACTIONS)]
) | {"defoliation"}
"""The columns that a model which only finds lesions cannot fill."""

SEASON_COLUMNS = {
    "trait": "What was followed over the season",
    "n_dates": "Number of dates on which the plot has a value",
    "audpc": "Area under the disease progress curve, by trapezoids, in the trait's unit times days",
    "raudpc": "That area as a share of the scale: 0 is healthy throughout, 1 the worst throughout",
    "audps": "Area under the disease progress stairs, which gives the first and last dates full weight",
    "infection_rate": "Apparent infection rate: the slope of logit(disease), per day",
    "final_value": "The trait on the last date",
    "flags": "Reasons for caution on any date, separated by semicolons",
}


def plot_traits(
    table: pd.DataFrame,
    card: ModelCard | None = None,
    calibrated_to: Scale | None = None,
    meanings: Mapping[str, str] = LESIONS,
) -> list[Trait]:
    """List the traits among a plot table's columns, the most telling first.

    Args:
        table: A run's plots without the user's columns, or a table that was copied away from its run.
        card: The model that measured them. Without it, the scale of `score` is not known.
        calibrated_to: The scale of the run's calibration.
        meanings: The meaning of each column that comes from counting lesions.
    """
    score = _score(table, card, calibrated_to)
    traits = [
        TOTAL_SEVERITY,
        *([score, SEVERITY] if calibrated_to else [SEVERITY, score]),
        *(
            SEVERITY.changed(
                column=part_column(part, SEVERITY.column),
                label=f"Severity on {part}",
                meaning=f"{SEVERITY.meaning}, for the part {part}",
            )
            for part in plant_parts(table.columns)
        ),
        *lesion_traits(table, card, meanings),
        *_FRACTIONS,
        *_class_shares(table, card),
        *(trait for index in STANDARD for trait in index.traits),
        *([HEIGHT, VOLUME] if VOLUME.column in table else []),  # a frame's own height_m is its camera's
        *(end.changed(scale=score.scale) for end in _SCORE_INTERVAL),
        _COVERAGE,
    ]
    if card and not card.is_leaf_scale:
        traits[traits.index(_INFECTED)] = _INFECTED.changed(label="Discoloured share")
    return [trait for trait in traits if trait.column in table]


def lesion_traits(
    table: pd.DataFrame, card: ModelCard | None = None, meanings: Mapping[str, str] = LESIONS
) -> list[Trait]:
    """List the traits that come from counting lesions. Without a card, a class's name gives its role.

    Each is recognised only beside the columns that geoleaf writes with it, so that a user's own
    `stand_count` or `lesion_count` is not taken for one.
    """
    if LESION_COUNT not in table or LESION_DENSITY not in table:
        return []

    words_for = _PATCH_WORDS if counts_patches(table, card) else {}

    def named(text: str) -> str:
        return re.sub(r"\w+", lambda word: words_for.get(word[0], word[0]), text)

    def counted(column: str, label: str, kind: TraitKind, **fields: Any) -> Trait:
        fields = {"meaning": named(meanings.get(column, label)), "best": "low"} | fields
        return Trait(column=column, label=named(label), kind=kind, counts_lost_leaves=False, **fields)

    traits = [
        counted(LESION_DENSITY, "Lesions per m²", "density"),
        counted(LESION_COUNT, "Lesion count", "count"),
        counted(LESION_SIZE, "Median lesion size", "size", unit="mm²"),
    ]
    if leading_measure([table]) == LESION_COUNT:
        traits.insert(0, traits.pop(1))
    for part in stems(table.columns, part_column("", LESION_COUNT)):
        traits.append(counted(part_column(part, LESION_COUNT), f"Lesion count on {part}", "count"))
    roles = dict(zip(card.class_names, card.roles, strict=True)) if card else {}
    for name in stems(table.columns, incidence_column("")):
        if class_count_column(name) in table:
            is_healthy = (roles.get(name) or role_of(name)) == "healthy"
            words = name.replace("_", " ")
            best = "high" if is_healthy else "low"
            scale = _FALLING if is_healthy else _RISING
            traits.append(counted(class_count_column(name), f"Count of {words}", "count", best=best))
            traits.append(counted(incidence_column(name), f"Incidence of {words}", "incidence", scale=scale))
    return [trait for trait in traits if trait.column in table]


def season_traits(followed: Trait) -> list[Trait]:
    """List the traits of a season's plot table, given the trait that was followed over its dates."""

    def summary(column: str, label: str, **fields: Any) -> Trait:
        fields["counts_lost_leaves"] = followed.counts_lost_leaves
        return Trait(column=column, label=label, meaning=SEASON_COLUMNS[column], **fields)

    return [
        summary("raudpc", "Relative AUDPC", kind="share", scale=_RISING),
        summary("audpc", "AUDPC", best=followed.best),
        summary("audps", "AUDPS", best=followed.best),
        summary("infection_rate", "Infection rate", kind="measure", best="low", unit="per day"),
        summary(
            "final_value",
            f"{followed.label}, on the last date",
            **followed.model_dump(include={"kind", "unit", "scale", "best"}),
        ),
    ]


def _score(table: pd.DataFrame, card: ModelCard | None, calibrated_to: Scale | None) -> Trait:
    """Return the score's trait. A calibrated or a rater's score counts lost leaves; a published one not."""
    counts = card is None
    if "score_basis" in table:
        counts = bool(table["score_basis"].eq("calibrated").any())
    scale = calibrated_to or (PUBLISHED_SCALE if card else None)
    return SCORE.changed(scale=scale, counts_lost_leaves=counts or calibrated_to is not None)


def _class_shares(table: pd.DataFrame, card: ModelCard | None) -> Iterator[Trait]:
    """Yield the share of each class, diseases first. Without a card, which end is good is not known."""
    known = {trait.column for trait in _FRACTIONS}
    share = Trait(column="", label="", kind="share", counts_lost_leaves=False)
    if card is None:
        columns = (f"{name}_frac" for name in stems(table.columns, "_frac"))
        yield from (share.changed(column=column, label=column) for column in columns if column not in known)
        return
    # To a model that knows no healthy leaf, the background is only what is not lesion.
    lesions_alone = "healthy" not in card.roles and bool(set(DISEASED_ROLES) & set(card.roles))
    for each in sorted(card.classes, key=lambda each: each.role not in DISEASED_ROLES):
        is_background = each == card.classes[0] and each.role == "non_plant"
        yield share.changed(
            column=f"{each.name}_class_frac"
            if f"{each.name}_frac".lower() in MEASURED
            else f"{each.name}_frac",
            label=f"Class {each.name}",
            meaning=f"The share that the model put in its class {each.name}",
            scale=_FALLING if each.role == "healthy" else _RISING,
            is_mapped=not (is_background and (card.finds_objects or lesions_alone)),
        )
