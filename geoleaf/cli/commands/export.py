"""`geoleaf export`."""

import functools
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from geoleaf.cli.console import Console, running
from geoleaf.cli.options import Accept, Overwrite, Progress, ProgressStyle
from geoleaf.core.errors import GeoleafError


class Format(StrEnum):
    xlsx = "xlsx"
    breedbase = "breedbase"
    fieldbook = "fieldbook"
    brapi = "brapi"


def register(app: typer.Typer) -> None:
    app.command()(export)


def export(
    source: Annotated[Path, typer.Argument(metavar="DIR", help="A run, a season, a ranking or a table.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="The file to write.")
    ] = None,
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
    to: Annotated[
        str | None,
        typer.Option(metavar="URL", help="BrAPI server to upload to, with the token in GEOLEAF_BRAPI_TOKEN."),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Upload without being asked first.")] = False,
    overwrite: Overwrite = False,
    progress: Progress = ProgressStyle.bar,
) -> None:
    """Write a run or a season for Excel, Breedbase, Field Book or BrAPI."""
    with running(progress) as console:
        from geoleaf.workflows import export as workflow

        if output is None and to is None:
            raise GeoleafError(
                "Give -o with the file to write, or else --format brapi and --to with a server."
            )
        result = workflow.export(
            source,
            output,
            format=format.value,
            trait=trait,
            unit=unit,
            round=whole,
            accept=accept,
            to=to,
            confirm=yes or functools.partial(_ask, console),
            overwrite=overwrite,
            progress=console.listen,
        )
        if result.path is None:
            console.result(result.describe(), {}, n_sent=result.n_sent, left_out=result.left_out)
        else:
            console.result(result.describe(), {"file": result.path}, left_out=result.left_out)


def _ask(console: Console, summary: str) -> bool:
    console.close()  # so that concerns are read before the answer is given
    typer.echo(summary, err=True)
    try:
        return typer.confirm("Send them?", err=True)
    except typer.Abort:
        raise GeoleafError("Nothing was sent. To upload without being asked, add --yes.") from None
