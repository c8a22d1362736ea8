"""`geoleaf export`: a run or a season as a workbook, or as a file for a breeding database."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd

from geoleaf.api.command import command, show
from geoleaf.breeding import lesion_values
from geoleaf.breeding.score_tables import ScoreTable, as_list
from geoleaf.breeding.season.folder import SEASON_RECORD, Season, read_outlines
from geoleaf.breeding.sources import PlotResults, open_source
from geoleaf.breeding.table_run import as_run
from geoleaf.core.columns import FLAGS, PLOT_ID
from geoleaf.core.concerns import refuse_unaccepted
from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.events import Listener, Notice
from geoleaf.core.result import Result
from geoleaf.core.run import RUN_FILE, Run
from geoleaf.core.trait import Trait, find_trait, mapped_traits
from geoleaf.files import brapi, names, tables
from geoleaf.files.atomic import staged_file, written_files
from geoleaf.files.scratch import output_path
from geoleaf.files.stored import files_of, kept_in
from geoleaf.outputs import brapi_upload, breeding_formats
from geoleaf.outputs.breeding_formats import Upload
from geoleaf.reports.genotypes import SUMMARY_RECORD, Genotypes, read_genotypes
from geoleaf.reports.workbook import write_plotless_workbook, write_results_workbook
from geoleaf.traits import lost_canopy

SUFFIXES = {"xlsx": (".xlsx",), "breedbase": (".xlsx", ".csv"), "fieldbook": (".csv",), "brapi": (".json",)}
_PLOT_NAME_NAMES = ("observationunit_name", "plot_name")
# A field book that was joined by place or by plot number keeps its own plot_id as plot_id_input.
_USUAL_UNITS = {
    "breedbase": _PLOT_NAME_NAMES,
    "fieldbook": ("plot_id_input", "unique_id", *names.DATABASE_ID_NAMES, *_PLOT_NAME_NAMES),
    "brapi": names.DATABASE_ID_NAMES + _PLOT_NAME_NAMES,
}


@dataclass(frozen=True, repr=False)
class Exported(Result):
    """What an export holds.

    Attributes:
        path: The file, or None for an upload.
        n_plots: How many plots it holds.
        left_out: The ids of the plots that were left out for having no value.
        n_sent: How many values an upload added to the server.

    Example:
        >>> geoleaf.export(run).save("scores.xlsx")
    """

    path: Path | None
    n_plots: int
    left_out: list[str]
    n_sent: int = 0

    def describe(self) -> str:
        if not (self.n_plots or self.left_out):
            return "Exported the workbook."
        rest = f", and left out {len(self.left_out):,} with no value" if self.left_out else ""
        done = f"Exported {self.n_plots:,} plots" if self.path else f"Sent {self.n_sent:,} values"
        return f"{done}{rest}."


@command
def export(
    source: PlotResults | Genotypes,
    output: str | Path | None = None,
    *,
    format: str = "xlsx",
    trait: str | Sequence[str] | Mapping[str, str] | None = None,
    unit: str | None = None,
    round: bool = False,
    accept: str | Sequence[str] | None = None,
    to: str | None = None,
    confirm: bool | Callable[[str], bool] = False,
    overwrite: bool = False,
    progress: Listener = show,
) -> Exported:
    """Write a run or a season for Excel or a breeding database, or upload it to a BrAPI server.

    Args:
        source: A run, a season, its folder, or a table of plots as a file or a DataFrame. Genotype
            means, and a run of photos with no plots, can be written as `xlsx` only.
        output: The file to write. Without it, the file is temporary until `save` is called.
        format: `xlsx`, `breedbase`, `fieldbook` or `brapi`.
        trait: Each is `"COLUMN=VARIABLE"`, or an entry of a dictionary. With no column it is total severity,
            or a season's AUDPC. For a workbook it is one column, that of the heat map.
        unit: The field book's column of plot names or database ids.
        round: Give whole scores.
        accept: The codes of blocking concerns to go on in spite of.
        to: The address of a BrAPI server, to upload to in place of `output`.
        confirm: Nothing is uploaded unless this is True, or is a function that returns True when given the
            summary of what would be sent.
        overwrite: Replace the file.
        progress: A function to receive every event, in place of the warnings and progress bars.

    Returns:
        The file's path, and the plots that were left out.

    Example:
        >>> geoleaf.export(run, "upload.csv", format="fieldbook", trait="severity_pct")
    """
    if isinstance(source, str | Path) and (Path(source) / SUMMARY_RECORD).is_file():
        source = read_genotypes(Path(source))
    is_plain = format == "xlsx" and not (trait or unit or round or to)
    if isinstance(source, Genotypes):
        return _export_plotless(source, output, is_plain, as_list(accept), overwrite, progress)
    opened = open_source(source)
    source = opened.path
    results = opened.result or as_run(opened)
    if isinstance(results, Run) and results.plots.empty and results.images is not None:
        return _export_plotless(results, output, is_plain, as_list(accept), overwrite, progress)
    target = _target(source, output, to, format)
    refuse_unaccepted(results.record.concerns, as_list(accept), source)
    for concern in results.record.concerns:
        progress(concern)
    table = ScoreTable(source, pd.DataFrame(results.plots).drop(columns="geometry", errors="ignore"))
    pairs = [f"{a}={b}" for a, b in trait.items()] if isinstance(trait, Mapping) else as_list(trait)
    if format == "xlsx" and isinstance(target, Path):
        if unit or round or len(pairs) > 1 or "=" in "".join(pairs):
            raise GeoleafError(
                "A workbook holds every column as it is, so it takes no --unit or --round, and only "
                "--trait COLUMN, for its heat map. Leave them out, or choose another --format."
            )
        shown = _column(table, pairs[0]) if pairs else None
        if shown:
            tables.numbers(table.cells, shown, source)  # so that text is refused under the source's name
        with staged_file(target, overwrite=overwrite) as staged:
            write_results_workbook(results, _outlines(results), shown, staged, progress)
        return kept_in(Exported(target, len(table.cells), []), target)

    variables = _variables(table, results.record.traits, pairs, format, progress)
    if unit and _became_plot_id(table, unit):
        progress(Notice(f"{source} has no column '{unit}', so its {PLOT_ID} is taken to hold those names."))
        unit_column, unit = PLOT_ID, None
    else:
        unit_column = _unit_column(table, unit, format)
    upload = _upload(results, table, variables, unit_column, round, has_flags=format != "breedbase")
    left_out = _report_plots(table, upload, variables, progress)
    are_ids = _holds_database_ids(unit_column, is_chosen=unit is not None)
    if isinstance(target, brapi.Server):
        n_sent = brapi_upload.send(upload, target, are_ids, confirm, progress)
        return Exported(None, len(upload.units), left_out, n_sent)
    with staged_file(target, overwrite=overwrite) as staged:
        if format == "breedbase":
            breeding_formats.write_breedbase(upload, staged)
        elif format == "fieldbook":
            breeding_formats.write_field_book(upload, staged)
        else:
            _report_names_in_brapi_file(upload, are_ids, progress)
            breeding_formats.write_brapi(upload, staged, units_are_ids=are_ids)
    return kept_in(Exported(target, len(upload.units), left_out), target)


def _target(source: Path, output: str | Path | None, to: str | None, format: str) -> Path | brapi.Server:
    if format not in SUFFIXES:
        raise GeoleafError(f"--format: '{format}' is not one of {listing(SUFFIXES)}. Choose one of those.")
    if to is None:
        path = output_path(output, f"scores{SUFFIXES[format][0]}")
        _refuse_output(source, path, format)
        return path
    if output is not None or format != "brapi":
        raise GeoleafError("Give -o with the file to write, or else --format brapi and --to with a server.")
    return brapi.Server.at(to)


def _refuse_output(source: Path, output: Path, format: str) -> None:
    if output.suffix.lower() not in SUFFIXES[format]:
        raise GeoleafError(
            f"{output} is not a name for --format {format}. End it in {' or '.join(SUFFIXES[format])}."
        )
    own = [name for record in (RUN_FILE, SEASON_RECORD) for name in written_files(output.parent, record)]
    if output.resolve() == source.resolve():
        raise GeoleafError(f"{output} is the table to export. Choose another name for -o.")
    if output.name in own:
        raise GeoleafError(f"{output} is one of the results in {output.parent}. Choose another name for -o.")


def _export_plotless(
    results: Genotypes | Run,
    output: str | Path | None,
    is_plain: bool,
    accept: list[str],
    overwrite: bool,
    progress: Listener,
) -> Exported:
    """Write the workbook of genotype means, or of photos that belong to no plots."""
    if not is_plain:
        what = "Genotype means have" if isinstance(results, Genotypes) else "This run has"
        raise GeoleafError(
            f"{what} no plots, and databases file values by plot. Export a workbook, with no --format, "
            "--trait, --unit, --round or --to."
        )
    path = output_path(output, "scores.xlsx")
    _refuse_output(Path(), path, "xlsx")
    refuse_unaccepted(results.record.concerns, accept, "The result")
    for concern in results.record.concerns:
        progress(concern)
    with staged_file(path, overwrite=overwrite) as staged:
        write_plotless_workbook(results, staged)
    return kept_in(Exported(path, 0, []), path)


def _outlines(results: Run | Season) -> gpd.GeoSeries | None:
    if isinstance(results, Run):
        return results.plots.geometry
    return read_outlines(files_of(results), results.plots) if results.stored else None


def _column(table: ScoreTable, trait: str) -> str:
    lesion_values.refuse_unmeasured(table, trait)
    return table.column(trait, "--trait")


def _variables(
    table: ScoreTable, traits: list[Trait], pairs: list[str], format: str, progress: Listener
) -> dict[str, Trait]:
    """Find the trait behind each of the database's variables. Only Field Book can take our own names."""
    variables = {}
    usual = next((each.column for each in mapped_traits(traits, [table.cells])), "COLUMN")
    usual = "audpc" if "audpc" in table.cells else usual
    for pair in pairs or [""]:
        column, _, variable = (part.strip() for part in pair.partition("="))
        if not variable and format != "fieldbook" and ":" in column and column not in table.cells:
            column, variable = variable, column  # an ontology id alone names the variable
        column = column or usual
        if not (variable or format == "fieldbook"):
            raise GeoleafError(
                f"--format {format} needs the name that your database has for each trait, as in "
                f'--trait "{column}=name|CO_337:0000540". geoleaf does not choose, since a score from '
                "images is not the variable that a rater's score is."
            )
        if (variable or column) in variables:
            raise GeoleafError(f"--trait gives '{variable or column}' twice. Give each variable one column.")
        variables[variable or column] = find_trait(traits, _column(table, column))
    if format == "breedbase" and (bare := list(filter(breeding_formats.lacks_ontology_id, variables))):
        progress(Notice(f"Breedbase finds a trait by its ontology id, and {listing(bare)} ends in none."))
    return variables


def _became_plot_id(table: ScoreTable, unit: str) -> bool:
    """Plot names that a field book was joined by are in `plot_id`. Bare numbers are not taken for names."""
    is_absent_name = tables.find_column([unit], _PLOT_NAME_NAMES) and not table.find(
        None, "", _PLOT_NAME_NAMES
    )
    return bool(is_absent_name) and not table.text(PLOT_ID).str.isdigit().all()


def _unit_column(table: ScoreTable, chosen: str | None, format: str) -> str:
    """The column that the user chose, else the field book's usual one for this format, else `plot_id`."""
    return table.find(chosen, "--unit", _USUAL_UNITS[format]) or PLOT_ID


def _holds_database_ids(column: str, *, is_chosen: bool) -> bool:
    """Plot 101 sent as database id 101 would be filed under another plot, so that is never assumed."""
    is_named_so = tables.find_column([column], names.DATABASE_ID_NAMES) is not None
    return is_named_so or (is_chosen and "name" not in names.plain(column))


def _report_names_in_brapi_file(upload: Upload, are_ids: bool, progress: Listener) -> None:
    named = [name for name in upload.values if not breeding_formats.lacks_ontology_id(name)]
    if named := named + [str(upload.units.name)] * (not are_ids):
        progress(
            Notice(
                f"The file gives {listing(named)} by name, and Breedbase takes only its own numbers. "
                "Give --to URL in place of -o: geoleaf then looks the numbers up, and uploads."
            )
        )


def _upload(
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
        blind = [variable for variable, trait in variables.items() if not trait.counts_lost_leaves]
        values.loc[lost_canopy.is_thin(table.flags()), blind] = None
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


def _report_plots(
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
