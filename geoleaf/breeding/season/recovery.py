"""Noticing a trial that seems to recover overnight: a change of light or method, not of health."""

import pandas as pd

from geoleaf.core.columns import PLOT_ID
from geoleaf.core.concerns import Concern
from geoleaf.core.trait import Trait

_LEAST_FALL = 0.1
"""Of the trait's whole range."""
_DAYS_FOR_LEAST_FALL = 5
"""New leaves can dilute disease by that much in so many days."""
_LEAST_PLOTS = 4


def recovery_concerns(rows: pd.DataFrame, trait: Trait) -> list[Concern]:
    """List a concern for each survey at which the typical plot has improved faster than plants can."""
    span = (
        abs(trait.scale.worst - trait.scale.healthy)
        if trait.scale
        else {"percent": 100, "share": 1}.get(trait.kind)
    )
    if span is None or trait.best is None:
        return []
    values = rows.pivot_table("value", PLOT_ID, "survey")
    surveys = rows.sort_values("day").groupby("survey")[["day", "date"]].first()
    days = surveys["day"]
    concerns = []
    for before, after in zip(values.columns[:-1], values.columns[1:], strict=True):
        pairs = values[[before, after]].dropna()
        fall = (pairs[before] - pairs[after]).median() * (1 if trait.best == "low" else -1)
        allowed = _LEAST_FALL * span * max(1, (days[after] - days[before]) / _DAYS_FOR_LEAST_FALL)
        if len(pairs) >= _LEAST_PLOTS and fall > allowed:
            first, second = (surveys["date"][each] or f"day {days[each]:g}" for each in (before, after))
            message = (
                f"The trial seems to recover: the typical plot's {trait.column} improves by {fall:.3g} from "
                f"{first} to {second}. Leaves do not heal, so the light, the camera or the rater probably "
                "changed. Compare the two surveys, and leave out the wrong one."
            )
            concerns.append(Concern(message, "sudden_recovery"))
    return concerns
