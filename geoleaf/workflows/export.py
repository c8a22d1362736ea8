"""`geoleaf export`: a run or a season as a workbook, or as a file for a breeding database."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import geopandas as gpd
import pandas as pd

from geoleaf.api.command import command, show
from geoleaf.breeding.score_tables import ScoreTable, as_list
from geoleaf.breeding.season.folder import SEASON_RECORD, Season, read_outlines
from geoleaf.breeding.sources import PlotResults, open_source
from geoleaf.breeding.table_run import as_run
from geoleaf.breeding.upload_names import (
    became_plot_id,
    find_unit_column,
    find_variables,
    holds_database_ids,
    report_names_in_brapi_file,
    trait_column,
)
from geoleaf.breeding.upload_values import report_plots, upload_of
from geoleaf.core.columns import PLOT_ID
from geoleaf.core.concerns import refuse_unaccepted
from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.events import Listener, Notice
from geoleaf.core.result import Result
from geoleaf.core.run import RUN_FILE, Run
from geoleaf.files import brapi, tables
from geoleaf.files.atomic import staged_file, written_files
from geoleaf.files.scratch import output_path
from geoleaf.files.stored import files_of, kept_in
from geoleaf.outputs import brapi_upload, breeding_formats
from geoleaf.reports.genotypes import SUMMARY_RECORD, Genotypes, read_genotypes
from geoleaf.reports.workbook import write_plotless_workbook, write_results_workbook

SUFFIXES = {"xlsx": (".xlsx",), "breedbase": (".xlsx", ".csv"), "fieldbook": (".csv",), "brapi": (".json",)}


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
        shown = trait_column(table, pairs[0]) if pairs else None
        if shown:
            tables.numbers(table.cells, shown, source)  # so that text is refused under the source's name
        with staged_file(target, overwrite=overwrite) as staged:
            write_results_workbook(results, _outlines(results), shown, staged, progress)
        return kept_in(Exported(target, len(table.cells), []), target)

    variables = find_variables(table, results.record.traits, pairs, format, progress)
    if unit and became_plot_id(table, unit):
        progress(Notice(f"{source} has no column '{unit}', so its {PLOT_ID} is taken to hold those names."))
        unit_column, unit = PLOT_ID, None
    else:
        unit_column = find_unit_column(table, unit, format)
    upload = upload_of(results, table, variables, unit_column, round, has_flags=format != "breedbase")
    left_out = report_plots(table, upload, variables, progress)
    are_ids = holds_database_ids(unit_column, is_chosen=unit is not None)
    if isinstance(target, brapi.Server):
        n_sent = brapi_upload.send(upload, target, are_ids, confirm, progress)
        return Exported(None, len(upload.units), left_out, n_sent)
    with staged_file(target, overwrite=overwrite) as staged:
        if format == "breedbase":
            breeding_formats.write_breedbase(upload, staged)
        elif format == "fieldbook":
            breeding_formats.write_field_book(upload, staged)
        else:
            report_names_in_brapi_file(upload, are_ids, progress)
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
