"""One trait and the trial's design, from a run, a season or a table."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from geoleaf.breeding import entries, structure
from geoleaf.breeding.ratings import MOST_DAYS_APART
from geoleaf.breeding.score_tables import (
    DATE_NAMES,
    RATER_NAMES,
    SAMPLE_NAMES,
    ScoreTable,
    refuse_several_visits,
    repeats_refusal,
)
from geoleaf.core.columns import PLOT_ID
from geoleaf.core.errors import GeoleafError, counted, listing
from geoleaf.core.events import Listener, Notice
from geoleaf.files import names, tables
from geoleaf.traits.design import Planting

_PLACE_NAMES = names.ROW_NAMES + names.RANGE_NAMES + names.COLUMN_NAMES + names.PLOT_ID_NAMES
_SCORING_NAMES = DATE_NAMES + RATER_NAMES
"""Who scored a plot, and on which day, often goes by replicate. That makes no second trial."""
_IF_PLANTS = "If they are plants or subplots, name the column 'plant'."
_MOST_ROWS = 0.4
"""If more than this share of the rows repeat another, that is the design, and not a few repeated checks."""


@dataclass(frozen=True)
class DesignColumns:
    """The names of a table's design columns; None for one that is absent, or that is yet to be found."""

    genotype: str | None = None
    rep: str | None = None
    block: str | None = None
    row: str | None = None
    column: str | None = None


def find_design(table: ScoreTable, given: DesignColumns, *, spatial: bool) -> DesignColumns:
    genotype = table.find(given.genotype, "--genotype", names.GENOTYPE_NAMES)
    if genotype is None:
        raise GeoleafError(
            f"{table.path} has no genotype column. Give --genotype one of {listing(table.cells, 30)}. "
            "A run gets its genotypes from the plots' file, or from `geoleaf score --field-book`."
        )
    rep = table.find(given.rep, "--rep", names.REP_NAMES)
    block = table.find(given.block, "--block", names.BLOCK_NAMES)
    row, column = position_columns(table, given.row, given.column) if spatial else (None, None)
    if spatial and row is None and (given.row or given.column):
        raise GeoleafError(f"A spatial trend in {table.path} needs both --row and --column. Give the other.")
    return DesignColumns(genotype, rep, block, row, column)


def position_columns(
    table: ScoreTable, row: str | None = None, column: str | None = None
) -> tuple[str, str] | tuple[None, None]:
    """The two columns that place each plot in the field. A range may stand for either axis."""
    downs = [table.find(row, "--row", usual) for usual in (names.ROW_NAMES, names.RANGE_NAMES)]
    acrosses = [table.find(column, "--column", usual) for usual in (names.COLUMN_NAMES, names.RANGE_NAMES)]
    pairs = [(a, b) for b, a in itertools.product(acrosses, downs) if a and b and a != b]
    return min(pairs, key=lambda pair: table.cells.duplicated(list(pair)).sum()) if pairs else (None, None)


def without_fillers(table: ScoreTable, columns: DesignColumns, progress: Listener) -> ScoreTable:
    """Leave out the plots that were sown only to fill the field."""
    fillers = entries.is_filler(table, str(columns.genotype))
    if fillers.any():
        named = table.labels(str(columns.genotype))[fillers].unique()
        progress(Notice(f"{fillers.sum():,} filler plots are left out: {listing(named)}."))
    return table.rows(~fillers)


def plot_values(
    table: ScoreTable, values: pd.Series, columns: DesignColumns, measured: Sequence[str], progress: Listener
) -> pd.DataFrame:
    """Return a row for each plot that has a genotype: `plot_id`, the design, `value` and `flags`.

    A table of several trials, treatments or dates is refused. Its `measured` columns are no evidence of that.
    """
    structure.refuse_named_trials(table.rows(values.notna()), allowed=vars(columns).values())
    _refuse_several_dates(table.rows(values.notna()))
    labels = {
        role: table.labels(name) if role == "genotype" else table.design_labels(name)
        for role, name in vars(columns).items()
        if name
    }
    design = pd.DataFrame(labels)
    plots = design.assign(value=values, flags=table.flags())
    plots.insert(0, PLOT_ID, _plot_ids(table, design))
    unnamed = plots["genotype"] == ""
    if (count := (unnamed & values.notna()).sum()) > 0:
        progress(Notice(f"Left out: {counted(count, 'plot')} with no '{columns.genotype}'."))
    plots = plots[~unnamed]
    _report_doubts(table, plots["genotype"], progress)
    for role in labels:
        if (blank := (plots[role] == "") & plots["value"].notna()).any():
            way_out = "add --no-spatial" if role in ("row", "column") else f"choose another --{role}"
            raise GeoleafError(
                f"{tables.cell_name(table.path, plots.index[blank][0], vars(columns)[role])} is empty, so "
                f"that plot has no place in the design. Fill it, or {way_out}."
            )
    table = replace(table, cells=table.cells.loc[plots.index])
    known = [*measured, *vars(columns).values(), *tables.find_columns(table.cells, _PLACE_NAMES)]
    plots = _one_row_each(table, plots, known, progress)
    _refuse_factors(table, plots, known)
    _report_numbering(plots, progress)
    known += tables.find_columns(table.cells, _SCORING_NAMES + entries.MARK_NAMES)
    structure.report_groups(table, plots, known, progress)
    return plots


def layout_of(table: ScoreTable, plots: pd.DataFrame, columns: DesignColumns) -> Planting:
    """The design of plots that all have a value."""
    labels = {role: plots[role].to_numpy(str) if role in plots else None for role in ("rep", "block")}
    if columns.row is None or columns.column is None:
        return Planting(plots["genotype"].to_numpy(str), labels["rep"], labels["block"])
    measured = ScoreTable(table.path, table.cells.loc[plots.index])
    try:
        places = pd.concat([positions(measured, name) for name in (columns.row, columns.column)], axis=1)
    except GeoleafError as error:
        raise GeoleafError(f"{error} Or fit no trend, with --no-spatial.") from error
    if places.duplicated().any():
        row, column = places[places.duplicated()].iloc[0]
        raise GeoleafError(
            f"{table.path} has several plots at '{columns.row}' {row:g}, '{columns.column}' {column:g}, so "
            "these columns do not give places in one field. Number them across the whole field, choose "
            "others with --row and --column, keep one trial with --where, or add --no-spatial."
        )
    rows, across = places.to_numpy(float).T
    return Planting(plots["genotype"].to_numpy(str), labels["rep"], labels["block"], rows, across)


def positions(table: ScoreTable, column: str) -> pd.Series:
    """Row or column numbers, which may be written R1, R2 and so on."""
    parts = table.text(column).str.extract(r"^([^\W\d]+[ _]?)(\d+)$")
    is_prefixed = parts[0].notna().all() and parts[0].nunique() == 1
    values = parts[1].astype(float) if is_prefixed else tables.numbers(table.cells, column, table.path)
    if values.isna().any():
        cell = tables.cell_name(table.path, values.index[values.isna()][0], column)
        raise GeoleafError(f"{cell} has no number. Fill it.")
    return values


def _report_doubts(table: ScoreTable, genotypes: pd.Series, progress: Listener) -> None:
    spellings = genotypes.drop_duplicates()
    if (alike := spellings.str.casefold().str.replace(" ", "").duplicated(keep=False)).any():
        similar = sorted(spellings[alike], key=str.casefold)
        progress(Notice(f"These are taken as different genotypes: {listing(similar)}."))


def _refuse_several_dates(table: ScoreTable) -> None:
    if (column := table.find(None, "", DATE_NAMES)) is None or table.text(column).nunique() < 2:
        return
    days = table.day_numbers(column)
    if days.max() - days.min() > MOST_DAYS_APART:
        raise GeoleafError(
            f"{table.path} has several dates' scores: {listing(table.text(column).unique())}. Choose one, "
            f'as in --where "{column}={table.text(column)[days.idxmax()]}", or run `geoleaf season` on it '
            "and analyse that folder's audpc."
        )


def _plot_ids(table: ScoreTable, design: pd.DataFrame) -> pd.Series:
    """Return the id of each row's plot, which the rows of its plants or subplots share. Empty if unknown."""
    found = [table.text(name) for name in tables.find_columns(table.cells, names.PLOT_ID_NAMES)]
    # An id that goes with the genotype, one for one, names the entry.
    candidates = [ids for ids in found if ids.groupby(design["genotype"]).nunique().max() > 1]
    for ids in candidates:
        if (ids != "").all() and design.assign(id=ids).duplicated().mean() > _MOST_ROWS:
            return ids
    if "rep" in design and design.duplicated().mean() > _MOST_ROWS:
        samples = [table.text(name) for name in table.repeat_columns(SAMPLE_NAMES)]
        if any(each.nunique() < len(each) / 3 for each in samples):
            return pd.Series("", design.index)  # any id names the plant, and the design names its plot
    return next(iter(candidates), pd.Series("", design.index))


def _refuse_factors(table: ScoreTable, plots: pd.DataFrame, known: list[str | None]) -> None:
    """Stop at a column across whose levels the plot ids, the places or the genotypes of a replicate recur."""
    groups = [role for role in ("rep", "block") if role in plots]
    way_out = _IF_PLANTS if "rep" in plots else "If they are replicates, give --rep '{}'."
    identified = plots[plots[PLOT_ID] != ""]
    if len(identified):
        structure.refuse_factor(table, identified[[PLOT_ID, *groups[:1]]], "a plot's id", known, way_out)
    if "row" in plots:
        structure.refuse_factor(
            table, plots[["row", "column", *groups[:1]]], "a plot's place", known, way_out
        )
    key = ["genotype", *groups[:1]]
    if len(groups) > 1 and plots.duplicated(key).mean() < _MOST_ROWS:
        key.append("block")  # checks may stand once in each block
    scoring = tables.find_columns(table.cells, _SCORING_NAMES)
    structure.refuse_factor(table, plots[key], "a genotype", [*known, *scoring], way_out)


def _report_numbering(plots: pd.DataFrame, progress: Listener) -> None:
    """Say where the rows look like two trials that no column tells apart, or a replicate like a slip."""
    groups = [role for role in ("rep", "block", "row", "column") if role in plots]
    identified = plots[plots[PLOT_ID] != ""]
    if len(shared := identified[PLOT_ID][identified.duplicated([PLOT_ID, *groups])]):
        progress(
            Notice(
                f"The plot ids {listing(shared.unique())} each have several genotypes, and are taken as "
                "different plots of one trial. If these are several trials, analyse them apart."
            )
        )
    if "rep" not in plots:
        return
    if plots.duplicated(["genotype", "rep"]).mean() > _MOST_ROWS:
        progress(
            Notice("Most genotypes have several rows in a replicate. Each is taken as a plot of its own.")
        )
    sizes = plots["rep"].value_counts()
    if (sizes == 1).any():
        progress(
            Notice(f"Only one plot is in the replicate {listing(sizes.index[sizes == 1])}. Check its cell.")
        )


def _one_row_each(
    table: ScoreTable, plots: pd.DataFrame, known: list[str | None], progress: Listener
) -> pd.DataFrame:
    """Average the rows of each plot. They are not replicates, and would inflate heritability.

    Plot numbers may start again in each replicate, so a plot is its id together with its design.
    """
    key = [name for name in plots if name not in ("value", "flags")]
    id_columns = tables.find_columns(table.cells, set(names.PLOT_ID_NAMES) - set(names.VAGUE_ID_NAMES))
    is_explained = bool(table.repeat_columns()) or any(table.text(name).is_unique for name in id_columns)
    is_placed = "row" in plots or ("rep" in plots and bool(table.repeat_columns()))
    is_identified = (plots[PLOT_ID] != "") | is_placed
    repeats = plots.duplicated(key) & is_identified
    if not repeats.any():
        return plots
    refuse_several_visits(table, plots.groupby(key).ngroup())
    rows = structure.by_rater_and_plant(table, plots[key])
    structure.refuse_factor(table, rows, "a plot's id", known, _IF_PLANTS)
    if not is_explained:
        _refuse_factors(table, plots, known)
        raise repeats_refusal(table, plots[PLOT_ID].where(plots[PLOT_ID] != "", plots["genotype"])[repeats])
    progress(Notice(f"{table.path} has {repeats.sum():,} further scores of its plots. Their means are used."))
    means = plots.groupby(key)["value"].transform("mean")
    return plots.assign(value=plots["value"].mask(is_identified, means))[~repeats]
