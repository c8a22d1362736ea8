"""How the traits from the images go with the field book's own measurements."""

import re

import pandas as pd

from geoleaf.core.trait import mapped_traits
from geoleaf.files import names
from geoleaf.trial.result import Trial

_LABEL_NAMES = (
    *(*names.PLOT_ID_NAMES, *names.GENOTYPE_NAMES, *names.REP_NAMES, *names.BLOCK_NAMES),
    *(*names.ROW_NAMES, *names.COLUMN_NAMES, *names.RANGE_NAMES),
)
_FEWEST_PLOTS = 10
_FEWEST_VALUES = 3
_LEAST_NUMERIC_SHARE = 0.9


def correlations(trial: Trial) -> pd.DataFrame:
    """Return Spearman's `r` over `plots` for each `measurement`, `trait` and `survey`, strongest first."""
    rows = []
    traits = [each.column for each in mapped_traits(trial.record.traits, [trial.traits])]
    for survey, table in trial.traits.groupby("survey", sort=False):
        for measurement, values in _measurements(table, trial.record.input_columns).items():
            for trait in traits:
                both = pd.concat([values, table[trait]], axis=1).dropna().astype(float)
                if len(both) >= _FEWEST_PLOTS and both.nunique().min() > 1:
                    rows.append((measurement, trait, survey, len(both), both.rank().corr().iloc[0, 1]))
    found = pd.DataFrame(rows, columns=["measurement", "trait", "survey", "plots", "r"])
    return found.sort_values("r", key=abs, ascending=False, kind="stable")


def _measurements(table: pd.DataFrame, columns: list[str]) -> dict[str, pd.Series]:
    """Return the user's columns of numbers, without copies or those that only label the plots."""
    found: dict[str, pd.Series] = {}
    for column in columns:
        name = re.sub("(_input)+$", "", column)
        values = pd.to_numeric(table[column], errors="coerce").astype(float)
        is_numeric = values.count() >= _LEAST_NUMERIC_SHARE * table[column].count()
        steps = values.dropna().drop_duplicates().sort_values().diff().dropna()
        counts_off = (
            len(steps) >= 2 * _FEWEST_PLOTS and (steps == 1).all() and values.value_counts().nunique() <= 2
        )
        is_label = bool(names.find_column([name], _LABEL_NAMES)) or counts_off
        if (
            is_numeric
            and values.nunique() >= _FEWEST_VALUES
            and not is_label
            and not any(map(values.equals, found.values()))
        ):
            found[column] = values
    return found
