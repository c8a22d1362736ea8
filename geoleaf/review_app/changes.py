"""Which plots changed when a result was scored again."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from geoleaf.core.trait import Trait
from geoleaf.files.atomic import staged_file
from geoleaf.files.own_csv import read_csv, write_csv
from geoleaf.review_app.surveys import ScoredSurvey

CHANGES_FILE = "changes.csv"
_LEAST_CHANGE = 0.5
"""In percentage points, or else in the trait's own unit."""
_COLUMNS = ["survey", "id", "trait", "before", "after"]


def write_changes(before: Sequence[ScoredSurvey], after: Sequence[ScoredSurvey], folder: Path) -> None:
    """List the values of the main trait and of plant cover that moved, the largest change first."""
    old = {survey.name: survey for survey in before}
    rows = [
        (survey.name, unit, trait.label, *values)
        for survey in after
        if survey.name in old
        for trait in dict.fromkeys(filter(None, [survey.trait, survey.run.record.trait_of("plant_frac")]))
        for unit, values in _changed(old[survey.name], survey, trait)
    ]
    table = pd.DataFrame(rows, columns=_COLUMNS)
    size = (table["after"] - table["before"]).abs().astype(float).fillna(np.inf)
    with staged_file(folder / CHANGES_FILE, overwrite=True) as staged:
        write_csv(table.iloc[np.argsort(-size.to_numpy(), kind="stable")], staged)


def read_changes(folder: Path) -> pd.DataFrame | None:
    """Read them as text. None if scoring again did not finish."""
    return read_csv(folder / CHANGES_FILE) if (folder / CHANGES_FILE).is_file() else None


def _changed(old: ScoredSurvey, new: ScoredSurvey, trait: Trait) -> list[tuple[str, list[float]]]:
    tables = [each.pictures if old.is_scouting and new.is_scouting else each.units for each in (old, new)]
    columns = [each.reindex(columns=[trait.column])[trait.column].astype(float) for each in tables]
    both = pd.concat(columns, axis=1) * (100 if trait.is_fraction else 1)
    before, after = both.to_numpy().T
    is_same = np.isclose(before, after, rtol=0, atol=_LEAST_CHANGE, equal_nan=True)
    return list(zip(both.index[~is_same], both[~is_same].round(1).to_numpy().tolist(), strict=True))
