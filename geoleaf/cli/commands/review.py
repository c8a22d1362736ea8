"""`geoleaf review`."""

import contextlib
from pathlib import Path
from typing import Annotated

import typer

import geoleaf
from geoleaf.cli import options
from geoleaf.cli.console import running

_MODEL = "The model that the run was scored with, unless that is a built-in one."


def register(app: typer.Typer) -> None:
    app.command()(review)


def review(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="A run, or a trial's folder.")] = Path(),
    model: Annotated[list[str] | None, typer.Option("--model", metavar="MODEL", help=_MODEL)] = None,
    port: Annotated[int, typer.Option(metavar="N", help="The port; any free one if 0.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page in the browser.")] = True,
    progress: options.Progress = options.ProgressStyle.bar,
) -> None:
    """See the images and classes, correct the model, rate plots and leave things out, in a browser."""
    with (
        running(progress) as console,
        geoleaf.review(
            folder, model=model or (), port=port, browser=browser, progress=console.listen
        ) as page,
    ):
        summary = f"Open {page.url}\nYour work is saved as you go. Press Ctrl+C here to stop."
        console.result(summary, {"saved in": page.folder}, url=page.url)
        with contextlib.suppress(KeyboardInterrupt):
            page.wait()
