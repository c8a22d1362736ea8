"""The values that an export gives to a breeding database, and the plots that it leaves out."""

import numpy as np
import pandas as pd

from geoleaf.breeding import lesion_values
from geoleaf.breeding.score_tables import ScoreTable
from geoleaf.breeding.season.folder import Season
from geoleaf.core.columns import FLAGS, PLOT_ID
from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.events import Listener, Notice
from geoleaf.core.run import Run
from geoleaf.core.trait import Trait
from geoleaf.files import tables
from geoleaf.outputs.breeding_formats import Upload
from geoleaf.traits import lost_canopy


def upload_of(
    results: Run | Season,
    table: ScoreTable,
    variables: dict[str, Trait],
    unit: str,
    whole: bool,
    *,
    has_flags: bool,
) -> Upload:
    values = pd.DataFrame({variable: _values(table, trait, whole) for variable, trait in variables.items()})
    if not has_flags:  # with no flag beside it, a stripped plot's last green leaves would pass for health
        is_thin = lost_canopy.is_thin(table.flags())
        for variable, trait in variables.items():
            if not trait.counts_lost_leaves:
                values[variable] = values[variable].mask(is_thin)
    values = values.dropna(how="all")
    measured = ScoreTable(table.path, table.cells.loc[values.index])
    units = measured.text(unit)
    if table.cells[unit].dtype.kind == "f":  # whole numbers, in a column with gaps
        units = units.str.removesuffix(".0")
    for fault, plots in (("is empty", units == ""), ("is the same", units.duplicated(keep=False))):
        if plots.any():
            raise GeoleafError(
                f"{table.path}: '{unit}' {fault} for the plots {listing(measured.text(PLOT_ID)[plots])}. "
                "Correct the field book, or choose a --unit that tells every plot apart."
            )
    if isinstance(results, Run):
        dates = measured.text("date")
    else:
        dates = measured.text(PLOT_ID).map(results.progress.groupby(PLOT_ID)["date"].last())
    details = measured.cells[
        [PLOT_ID, *(name for name in results.record.input_columns if name in measured.cells)]
    ]
    return Upload(units, values, details, dates, measured.text("flags"))


def _values(table: ScoreTable, trait: Trait, whole: bool) -> pd.Series:
    values = tables.numbers(table.cells, trait.column, table.path, between=True)
    if values.isna().all():
        fix = "Calibrate the run first" if trait.kind == "rating" else "Choose another --trait"
        raise GeoleafError(f"{table.path} has no {trait.column} for any plot. {fix}.")
    # Halves go up, as a rater would round them.
    return np.floor(values + 0.5).astype("Int64") if whole and trait.may_be_rounded else values


def report_plots(
    table: ScoreTable, upload: Upload, variables: dict[str, Trait], progress: Listener
) -> list[str]:
    """Name every plot that is left out, and those whose value needs a caution that the file may not carry."""
    left_out = ScoreTable(table.path, table.cells.drop(upload.units.index))
    for flags, ids in left_out.text(PLOT_ID).groupby(left_out.text("flags")):
        reasons = " ".join(FLAGS.get(flag, flag) for flag in str(flags).split(";"))
        progress(Notice(f"Left out, with no value: {listing(ids, 200)}. {reasons}".strip()))
    columns = [trait.column for trait in variables.values()]
    blind = [trait.column for trait in variables.values() if not trait.counts_lost_leaves]
    thin = lost_canopy.is_thin(table.flags())
    if blind and thin.any():
        progress(
            Notice(
                f"{listing(blind)} describes only the leaves that remain, so it flatters or omits the thin "
                f"and bare plots {listing(table.text(PLOT_ID)[thin])}. Export total_severity_pct with it."
            )
        )
    counting = [each.column for each in variables.values() if each.meaning and each.counts_lost_leaves]
    if counting and thin.any():
        progress(
            Notice(
                f"{listing(counting)} counts missing canopy against the thin and bare plots "
                f"{listing(table.text(PLOT_ID)[thin])}. If they are poor stands, leave them out of the "
                "upload, as `geoleaf genotypes --thin-plots omit` does."
            )
        )
    lesion_values.report_limits(table, columns, progress)
    lesion_values.report_partial_counts(table, columns, progress)
    return list(left_out.text(PLOT_ID))
