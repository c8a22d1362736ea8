"""`geoleaf init`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

import geoleaf
from geoleaf.cli import options
from geoleaf.cli.console import running


def register(app: typer.Typer) -> None:
    app.command()(init)


def init(
    folder: Annotated[Path, typer.Argument(metavar="[FOLDER]", help="The trial's folder.")] = Path(),
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace its geoleaf.toml.")] = False,
    progress: options.Progress = options.ProgressStyle.bar,
) -> None:
    """Find a trial's flights, plots and tables, and describe them in a geoleaf.toml."""
    with running(progress) as console:
        result = geoleaf.init(folder, overwrite=overwrite, progress=console.listen)
        lines = [result.describe(), *(f"  {each}" for each in result.checks)]
        lines.append(f"Read the file, then: geoleaf run {shlex.quote(str(result.path))}")
        console.result("\n".join(lines), {"trial": result.path}, checks=result.checks)
