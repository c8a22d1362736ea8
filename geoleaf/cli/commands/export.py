"""`geoleaf export`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from geoleaf.cli.console import running
from geoleaf.cli.options import Accept, OutputFile, Overwrite, Progress, ProgressStyle


class Format(StrEnum):
    xlsx = "xlsx"
    breedbase = "breedbase"
    fieldbook = "fieldbook"
    brapi = "brapi"


def register(app: typer.Typer) -> None:
    app.command()(export)


def export(
    source: Annotated[Path, typer.Argument(metavar="DIR", help="A run, a season, or a table of plots.")],
    output: OutputFile,
    format: Annotated[Format, typer.Option(help="A workbook, or a file for that database.")] = Format.xlsx,
    trait: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN=VARIABLE",
            help="A column and the database's name for it. With no COLUMN, total severity. May be repeated.",
        ),
    ] = None,
    unit: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The field book's plot name or database id.")
    ] = None,
    whole: Annotated[bool, typer.Option("--round", help="Give whole scores.")] = False,
    accept: Accept = None,
    overwrite: Overwrite = False,
    progress: Progress = ProgressStyle.bar,
) -> None:
    """Write a run or a season for Excel, Breedbase, Field Book or BrAPI."""
    with running(progress) as console:
        from geoleaf.workflows import export as workflow

        result = workflow.export(
            source,
            output,
            format=format.value,
            trait=trait,
            unit=unit,
            round=whole,
            accept=accept,
            overwrite=overwrite,
            progress=console.listen,
        )
        rest = f", and left out {len(result.left_out):,} with no value" if result.left_out else ""
        console.result(
            f"Exported {result.n_plots:,} plots{rest}.", {"file": result.path}, left_out=result.left_out
        )
