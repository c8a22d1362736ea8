"""`geoleaf season`."""

from pathlib import Path
from typing import Annotated

import typer

from geoleaf.cli.commands.calibrate import Scale, Where
from geoleaf.cli.console import running
from geoleaf.cli.options import OutputFolder, Overwrite, PlotId, Progress, ProgressStyle


def register(app: typer.Typer) -> None:
    app.command()(season)


def season(
    sources: Annotated[
        list[Path],
        typer.Argument(metavar="RUN_OR_TABLE...", help="A run for each date, or tables of scores."),
    ],
    output: OutputFolder,
    trait: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN", help="What to follow. For runs, total severity or a detector's lesions."
        ),
    ] = None,
    scale: Scale = None,
    plot_id: PlotId = None,
    date: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="A table's column of dates or day numbers.")
    ] = None,
    where: Where = None,
    overwrite: Overwrite = False,
    progress: Progress = ProgressStyle.bar,
) -> None:
    """Disease progress over dates: AUDPC, AUDPS and infection rate for each plot."""
    with running(progress) as console:
        from geoleaf.breeding.season.folder import SEASON_FILE
        from geoleaf.outputs.run_folder import MAP_FILE
        from geoleaf.reports.page import REPORT_FILE
        from geoleaf.workflows import season as workflow

        result = workflow.season(
            sources,
            output,
            trait=trait,
            scale=scale,
            plot_id=plot_id,
            date=date,
            where=where,
            overwrite=overwrite,
            progress=console.listen,
        )
        record, with_area = result.record, int(result.plots["audpc"].count())
        files = {"table": output / SEASON_FILE, "report": output / REPORT_FILE}
        if all(source.is_dir() for source in sources):
            files["map"] = output / MAP_FILE
        console.result(
            f"Followed {record.trait} over {len(record.dates)} dates, {record.dates[0]} to "
            f"{record.dates[-1]}. {with_area:,} of {len(result.plots):,} plots have an AUDPC.",
            files,
            dates=record.dates,
        )
