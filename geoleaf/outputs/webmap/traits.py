"""The traits that a map can colour plots by, with their names in plain words."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from geoleaf.core.card import DISEASED_ROLES, ModelCard
from geoleaf.core.columns import LESION_COUNT, MEASURED
from geoleaf.core.lesion_measures import (
    LesionMeasure,
    leading_measure,
    lesion_measures,
    part_column,
    plant_parts,
)
from geoleaf.core.run import RunRecord
from geoleaf.outputs.palette import Ramp, lesion_ramp, ramp_for

SEVERITY, TOTAL_SEVERITY, SCORE, CHANGE = "severity_pct", "total_severity_pct", "score", "change"


@dataclass(frozen=True)
class Trait:
    """A column and how to show it. Text is the value times `factor`, to `digits` decimals, then `unit`."""

    column: str
    label: str
    meaning: str
    ramp: Ramp
    factor: float = 1
    digits: int = 1
    unit: str = ""
    counts_defoliation: bool = False
    """Whether the value still holds for a plot that has lost its canopy."""
    whole_season: bool = False
    no_value: str = "Not measured"
    """What the legend calls a plot with no value."""


def offered_traits(record: RunRecord, tables: Sequence[pd.DataFrame], not_ours: Iterable[str]) -> list[Trait]:
    """The traits that have values in some table. If none has, the one that the model should have given."""
    traits = _survey_traits(record, tables)
    filled = {name for table in tables for name in table.columns[table.notna().any()]} - set(not_ours)
    usual = LESION_COUNT if record.model.finds_objects and record.lesion_columns else SEVERITY
    return [t for t in traits if t.column in filled] or [t for t in traits if t.column == usual]


def _survey_traits(record: RunRecord, tables: Sequence[pd.DataFrame]) -> list[Trait]:
    """Every trait that one survey may have, the most telling first."""
    severity = Trait(SEVERITY, "Severity", MEASURED[SEVERITY], ramp_for(SEVERITY), unit="%")
    total = replace(
        severity,
        column=TOTAL_SEVERITY,
        label="Total severity",
        meaning="Severity with lost canopy counted as diseased, in percent",
        counts_defoliation=True,
    )
    infected = "Infected" if record.model.is_leaf_scale else "Discoloured"
    fractions = [
        _fraction("green_cover", "Green cover", counts_defoliation=True),
        _fraction("plant_frac", "Plant cover", counts_defoliation=True),
        _fraction("healthy_frac", "Healthy share"),
        _fraction("infected_frac", f"{infected} share"),
        _fraction("dead_frac", "Dead share"),
    ]
    leading = [_score(record), severity] if record.calibration else [severity, _score(record)]
    parts = [
        replace(severity, column=part_column(part, SEVERITY), label=f"Severity on {part}")
        for part in plant_parts(tables[-1].columns)
    ]
    lesions = _lesion_traits(record, tables)
    return [total, *leading, *parts, *lesions, *fractions, *_class_shares(record.model)]


def _class_shares(card: ModelCard) -> list[Trait]:
    """Diseases first. To a model that knows no healthy leaf, the background is only what is not lesion."""
    traits = []
    for each in sorted(card.classes, key=lambda each: each.role not in DISEASED_ROLES):
        if (
            each.role == "non_plant"
            and each == card.classes[0]
            and (card.finds_objects or _lesions_alone(card))
        ):
            continue
        column = f"{each.name}_class_frac" if f"{each.name}_frac".lower() in MEASURED else f"{each.name}_frac"
        meaning = f"The share that the model put in its class {each.name}"
        traits.append(Trait(column, f"Class {each.name}", meaning, ramp_for(column, each.role), 100, 1, "%"))
    return traits


def _lesions_alone(card: ModelCard) -> bool:
    return "healthy" not in card.roles and bool({"infected", "dead"} & set(card.roles))


def _lesion_traits(record: RunRecord, tables: Sequence[pd.DataFrame]) -> list[Trait]:
    """One ramp serves all the tables, so that a season's dates can be compared."""
    measures = lesion_measures(record.lesion_columns, record.model)
    if not measures:
        return []
    traits, first = [], leading_measure(tables)
    for column in sorted(measures, key=lambda column: column != first):
        cells = pd.concat([table.reindex(columns=[column])[column].astype(float) for table in tables])
        traits.append(
            _lesion_trait(measures[column], record.lesion_columns[column], cells.dropna().to_numpy())
        )
    return traits


def _lesion_trait(measure: LesionMeasure, meaning: str, values: np.ndarray) -> Trait:
    ramp = lesion_ramp(measure, values)
    if measure.kind == "incidence":
        return Trait(measure.column, measure.label, meaning, ramp, 100, 1, "%")
    digits = 2 if ramp.breaks[-1] <= 20 else 1 if ramp.breaks[-1] <= 1000 else 0
    trait = Trait(measure.column, measure.label, meaning, ramp, digits=digits)
    if measure.kind == "size":
        return replace(trait, unit=" mm²", no_value="No lesions, or not measured")
    return replace(trait, digits=0) if measure.kind == "count" and not (values % 1).any() else trait


def season_traits(followed: Trait, days: int) -> list[Trait]:
    """The traits that come from following one trait over a season of so many days."""
    low, high = followed.ramp.breaks[0], followed.ramp.breaks[-1]
    sign = 1 if followed.ramp.high_is_bad else -1
    name = followed.label.lower()
    change = replace(
        followed,
        column=CHANGE,
        label="Change since last date",
        meaning=f"Change in {name} since the date before",
        ramp=ramp_for(CHANGE, span=(0, sign * (high - low) / 2)),
        unit=" points" if followed.unit == "%" else followed.unit,
    )
    area = Trait(
        "audpc",
        "AUDPC",
        f"Area under the curve of {name} over {days} days",
        replace(followed.ramp, breaks=tuple(round(each * max(days, 1), 6) for each in followed.ramp.breaks)),
        digits=0 if high * days >= 100 else 1,
        counts_defoliation=followed.counts_defoliation,
        whole_season=True,
    )
    return [area, change]


def _fraction(column: str, label: str, *, counts_defoliation: bool = False) -> Trait:
    meaning = MEASURED[column]
    return Trait(column, label, meaning, ramp_for(column), 100, 1, "%", counts_defoliation=counts_defoliation)


def _score(record: RunRecord) -> Trait:
    ramp = ramp_for(SCORE, span=score_span(record))
    return Trait(SCORE, "Score", MEASURED[SCORE], ramp, counts_defoliation=record.calibration is not None)


def score_span(record: RunRecord) -> tuple[float, float] | None:
    """The healthy and the worst end of the scale that a run's scores are calibrated to."""
    scale = (record.calibration or {}).get("scale")
    return (float(scale["healthy"]), float(scale["worst"])) if scale else None
