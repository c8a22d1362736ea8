"""The numbers that a calibration may learn from, in a run or in a plain table."""

from collections.abc import Sequence

import pandas as pd

from geoleaf.core.columns import PLOT_ID
from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.run import Run
from geoleaf.core.trait_catalogue import plot_traits
from geoleaf.files import names, tables
from geoleaf.traits.rating_fits import FEATURES
from geoleaf.traits.spectra import quantiles

_LEVELS = (0.1, 0.25, 0.5, 0.75, 0.9)
_LEAST_SHARE_KNOWN = 0.8
_DESIGN_NAMES = (
    *names.PLOT_ID_NAMES,
    *names.GENOTYPE_NAMES,
    *names.ROW_NAMES,
    *names.RANGE_NAMES,
    *names.COLUMN_NAMES,
    *names.REP_NAMES,
    *names.BLOCK_NAMES,
    *names.CHECK_NAMES,
)


def predictors_of(run: Run, own_columns: Sequence[str] = ()) -> pd.DataFrame:
    """Return a row for each plot, and no columns if there is nothing besides the fractions.

    They are the run's indices, band means, heights and the quantiles of its histograms, and any of
    the user's `own_columns`.
    """
    plots = pd.DataFrame(run.plots)
    ours = set(plots) - set(run.record.input_columns)
    measures = [each.column for each in run.record.traits if each.kind == "measure" and each.column in ours]
    if missing := [name for name in own_columns if name not in [*run.record.input_columns, *measures]]:
        raise GeoleafError(
            f"{run.record.title} has no column {listing(missing)} to predict from. "
            f"It has {listing(run.record.input_columns, 30)}."
        )
    parts = [
        plots[measures],
        *(
            tables.numbers(plots, name, run.record.title)
            for name in dict.fromkeys(own_columns)
            if name not in measures
        ),
    ]
    if run.histograms is not None:
        for name, cells in run.histograms.set_index(PLOT_ID).loc[plots[PLOT_ID]].items():
            columns = [f"{name} at {level:.0%}" for level in _LEVELS]
            parts.append(pd.DataFrame(quantiles(cells, _LEVELS), plots.index, columns))
    table = pd.concat(parts, axis=1).astype(float).dropna(axis=1, how="all")
    if not len(table.columns):
        return table
    fractions = plots.reindex(columns=[*FEATURES, "plant_frac"]).astype(float).dropna(axis=1, how="all")
    return table.join(fractions.drop(columns=table.columns, errors="ignore"))


def usual_columns(run: Run, ratings: Sequence[str]) -> list[str]:
    """List the columns of a plain table to learn from when the user names none.

    Beside fractions, they are those named as geoleaf's own indices and heights are. With no fractions, they
    are all that hold a number for most plots, except the `ratings` and the trial's design.
    """
    if run.record.kind != "table":
        return []
    theirs = pd.DataFrame(run.plots[run.record.input_columns])
    theirs = theirs.drop(columns=names.find_columns(theirs, [*_DESIGN_NAMES, *ratings]))
    if run.plots[list(FEATURES[:2])].notna().any(axis=None):
        return [trait.column for trait in plot_traits(theirs) if trait.kind == "measure"]
    return [str(name) for name in theirs if _holds_numbers(theirs, name)]


def _holds_numbers(table: pd.DataFrame, column: str) -> bool:
    """Say whether most cells are numbers. Reading the column then refuses any other cell by name."""
    return bool(
        table[column].astype(str).str.fullmatch(r"\s*[-+]?[\d.,]+(e[-+]?\d+)?\s*%?", case=False).mean()
        >= _LEAST_SHARE_KNOWN
    )
