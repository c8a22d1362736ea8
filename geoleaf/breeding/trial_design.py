"""One trait and the trial's design, from a run, a season or a table."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from geoleaf.breeding.ratings import MOST_DAYS_APART
from geoleaf.breeding.score_tables import DATE_NAMES, ScoreTable, refuse_several_visits, repeats_refusal
from geoleaf.core.columns import PLOT_ID
from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.events import Listener, Notice
from geoleaf.core.trait import Trait
from geoleaf.files import names, tables
from geoleaf.traits import lost_canopy
from geoleaf.traits.design import Layout

REP_NAMES = ("rep", "replicate", "replication", "rep_number", "rep_no", "repetition", "repetición")
BLOCK_NAMES = (
    "block",
    "block_number",
    "block_no",
    "blk",
    "sblk",
    "subblock",
    "iblock",
    "bloque",
    "bloco",
    "bloc",
)
_CHECK_NAMES = ("check", "is_check", "is_a_control", "is_control", "control", "entry_type")
_MEANS_CHECK = ("1", "1.0", "true", "yes", "y", "x", "c", "check", "control")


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
    rep, block = table.find(given.rep, "--rep", REP_NAMES), table.find(given.block, "--block", BLOCK_NAMES)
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


def plot_values(
    table: ScoreTable, values: pd.Series, columns: DesignColumns, progress: Listener
) -> pd.DataFrame:
    """A row for each plot that has a genotype: `plot_id`, the design, `value` and `flags`."""
    _refuse_several_dates(table.rows(values.notna()))
    id_column = table.find(None, "", names.PLOT_ID_NAMES)
    labels = {role: table.labels(name) for role, name in vars(columns).items() if name}
    for role in labels.keys() - {"genotype"}:
        labels[role] = labels[role].str.removesuffix(".0").mask(labels[role].map(tables.is_missing), "")
    plots = pd.DataFrame({PLOT_ID: table.text(id_column) if id_column else "", **labels, "value": values})
    plots["flags"] = table.text("flags") if "flags" in table.cells else ""
    unnamed = plots["genotype"] == ""
    if (count := (unnamed & values.notna()).sum()) > 0:
        progress(Notice(f"{count:,} plots have no '{columns.genotype}', and are left out."))
    plots = plots[~unnamed]
    _report_doubts(table, plots["genotype"], progress)
    for role in labels:
        if (blank := (plots[role] == "") & plots["value"].notna()).any():
            way_out = "add --no-spatial" if role in ("row", "column") else f"choose another --{role}"
            raise GeoleafError(
                f"{tables.cell_name(table.path, plots.index[blank][0], vars(columns)[role])} is empty, so "
                f"that plot has no place in the design. Fill it, or {way_out}."
            )
    return _one_row_each(table, plots, progress)


def layout_of(table: ScoreTable, plots: pd.DataFrame, columns: DesignColumns) -> Layout:
    """The design of plots that all have a value."""
    labels = {role: plots[role].to_numpy(str) if role in plots else None for role in ("rep", "block")}
    if columns.row is None or columns.column is None:
        return Layout(plots["genotype"].to_numpy(str), labels["rep"], labels["block"])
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
    return Layout(plots["genotype"].to_numpy(str), labels["rep"], labels["block"], rows, across)


def positions(table: ScoreTable, column: str) -> pd.Series:
    """Row or column numbers, which may be written R1, R2 and so on."""
    parts = table.text(column).str.extract(r"^([^\W\d]+[ _]?)(\d+)$")
    is_prefixed = parts[0].notna().all() and parts[0].nunique() == 1
    values = parts[1].astype(float) if is_prefixed else tables.numbers(table.cells, column, table.path)
    if values.isna().any():
        cell = tables.cell_name(table.path, values.index[values.isna()][0], column)
        raise GeoleafError(f"{cell} has no number. Fill it.")
    return values


def find_checks(table: ScoreTable, plots: pd.DataFrame, given: Sequence[str]) -> list[str]:
    """The checks named, else the genotypes that a column such as `is_a_control` marks."""
    measured = set(plots["genotype"])
    if given:
        checks = [
            part.strip() for each in given for part in ([each] if each in measured else each.split(","))
        ]
        if unknown := [check for check in checks if check not in measured]:
            raise GeoleafError(
                f"{table.path} has no measured plot of the check {listing(unknown)}. "
                f"Its genotypes are {listing(sorted(measured))}."
            )
        return list(dict.fromkeys(checks))
    if (column := table.find(None, "", _CHECK_NAMES)) is None:
        return []
    marks = table.text(column)[plots.index]
    return sorted(
        set(plots["genotype"][marks.str.casefold().isin(_MEANS_CHECK) | (marks == plots["genotype"])])
    )


def with_lost_leaves(table: ScoreTable, trait: Trait, values: pd.Series) -> tuple[pd.Series, pd.Series]:
    """The trait with lost leaves counted on thin and bare plots, and which plots that changed."""
    thin = thin_plots(table) & (not trait.counts_lost_leaves)
    if not thin.any():
        return values, thin
    if "plant_frac" not in table.cells:
        raise GeoleafError(
            f"{table.path} has plots flagged low_cover or no_canopy, and no plant_frac to count their lost "
            "leaves by. Give the run's folder, or leave those plots out with --thin-plots omit."
        )
    needed = [name for name in table.cells if name in lost_canopy.NEEDED_COLUMNS]
    numbers = pd.DataFrame({name: tables.numbers(table.cells, name, table.path) for name in needed})
    numbers[trait.column] = values
    loss = lost_canopy.loss_against_better_plots(numbers["plant_frac"])
    counted = lost_canopy.counting_lost_leaves(trait.column, numbers, loss, rises=trait.best != "high")
    return values.mask(thin, counted), thin


def thin_plots(table: ScoreTable) -> pd.Series:
    flags = table.text("flags") if "flags" in table.cells else pd.Series("", table.cells.index)
    return lost_canopy.is_thin(flags)


def _report_doubts(table: ScoreTable, genotypes: pd.Series, progress: Listener) -> None:
    spellings = genotypes.drop_duplicates()
    if (alike := spellings.str.casefold().str.replace(" ", "").duplicated(keep=False)).any():
        similar = sorted(spellings[alike], key=str.casefold)
        progress(Notice(f"These are taken as different genotypes: {listing(similar)}."))
    treatment = table.find(None, "", ["treatment", "trt"])
    if treatment and table.text(treatment).groupby(genotypes).nunique().max() > 1:
        progress(
            Notice(
                f"The model pools the levels of '{treatment}'. To take one, add --where {treatment}=VALUE."
            )
        )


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


def _one_row_each(table: ScoreTable, plots: pd.DataFrame, progress: Listener) -> pd.DataFrame:
    """Several scores of one plot are not replicates, and would inflate heritability.

    Plot numbers may start again in each replicate, so a plot is its id together with its design.
    """
    key = [name for name in plots if name not in ("value", "flags")]
    is_placed = "row" in plots or ("rep" in plots and table.explains_repeats())
    names_entries = plots.groupby("genotype")[PLOT_ID].nunique().max() == 1 and "rep" not in plots
    is_identified = (plots[PLOT_ID] != "") & (not names_entries) | is_placed
    repeats = plots.duplicated(key)
    if "rep" in plots and (repeats & ~is_identified).mean() > 0.4:
        progress(
            Notice("Most genotypes have several rows in a replicate. Each is taken as a plot of its own.")
        )
    if not (repeats := repeats & is_identified).any():
        return plots
    refuse_several_visits(
        table.rows(table.cells.index.to_series().isin(plots.index)), plots.groupby(key).ngroup()
    )
    if not table.explains_repeats():
        raise repeats_refusal(table, plots[PLOT_ID].where(plots[PLOT_ID] != "", plots["genotype"])[repeats])
    progress(Notice(f"{table.path} has {repeats.sum():,} further scores of its plots. Their means are used."))
    means = plots.groupby(key)["value"].transform("mean")
    return plots.assign(value=plots["value"].mask(is_identified, means))[~repeats]
