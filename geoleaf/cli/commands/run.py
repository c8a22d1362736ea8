"""`geoleaf run`."""

from pathlib import Path
from typing import Annotated

import typer

import geoleaf
from geoleaf.cli import options
from geoleaf.cli.console import running

SOME_FAILED = 1


def register(app: typer.Typer) -> None:
    app.command()(run)


def run(
    trial: Annotated[Path, typer.Argument(metavar="[FILE]", help="The trial file, or its folder.")] = Path(
        "geoleaf.toml"
    ),
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="DIR", help="Usually the folder results, beside the file."),
    ] = None,
    device: options.Device = options.DeviceChoice.auto,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    progress: options.Progress = options.ProgressStyle.bar,
) -> None:
    """Run a whole trial: place the plots, score, calibrate, follow the season and rank.

    Only what changed is done again. If a survey fails, the others go on and the exit status is 1.
    """
    with running(progress) as console:
        from geoleaf.cli.summary import trial_files

        result = geoleaf.run(
            trial, output, device=device.value, workers=workers, scheduler=scheduler, progress=console.listen
        )
        files = trial_files(result)
        failed = [each.name for each in result.record.surveys if each.state == "failed"]
        work = (
            f"Scored now: {', '.join(result.scored)}." if result.scored else "No survey needed scoring again."
        )
        console.result(
            f"{result.describe()} {work}\nOpen {files['page']} in a browser.",
            files,
            scored=result.scored,
            failed=failed,
        )
    if failed:
        raise typer.Exit(SOME_FAILED)
