"""`geoleaf score`."""

from typing import Annotated, Any

import typer

from geoleaf.cli import options, startup, survey_options
from geoleaf.cli.console import running
from geoleaf.cli.summary import run_files, run_summary
from geoleaf.outputs.printer import second_process


def register(app: typer.Typer) -> None:
    app.command()(score)


@survey_options.with_survey_options
def score(
    images: options.Images,
    output: options.OutputFolder,
    plots: options.Plots = None,
    model: survey_options.Models = None,
    roles: options.Roles = None,
    plots_crs: options.PlotsCrs = None,
    field_book: options.FieldBook = None,
    date: Annotated[str | None, typer.Option(metavar="YYYY-MM-DD", help="The day of the survey.")] = None,
    day: Annotated[int | None, typer.Option(metavar="N", help="Or its days after planting.")] = None,
    planted: Annotated[
        str | None,
        typer.Option(metavar="YYYY-MM-DD", help="The planting date, which gives either from the other."),
    ] = None,
    lesions: Annotated[
        bool, typer.Option("--lesions", help="Count lesions: the connected regions of each infected class.")
    ] = False,
    min_lesion: Annotated[
        str | None,
        typer.Option(metavar="LENGTH", help="With --lesions: the least width that counts. Usually 1mm."),
    ] = None,
    min_confidence: Annotated[
        float | None,
        typer.Option(
            metavar="0..1", help="Count a detector's objects from here up, not from its card's value."
        ),
    ] = None,
    refine: Annotated[
        str | None,
        typer.Option(
            metavar="crf|FILE", help="Refine class edges with a CRF: crf, or a file from geoleaf tune."
        ),
    ] = None,
    calibration: Annotated[
        str | None,
        typer.Option(
            metavar="FILE", help="A calibration.json, or peanut-leaf-spot for the published equation."
        ),
    ] = None,
    basemap: Annotated[
        str | None,
        typer.Option(
            metavar="satellite|streets",
            help="Add an online base map. Opening the map then tells its provider where the trial is.",
        ),
    ] = None,
    map_columns: Annotated[
        str | None,
        typer.Option(
            metavar="NAMES|all",
            help="Field book columns for the map to hold besides the design's, as in Pedigree,Notes.",
        ),
    ] = None,
    device: options.Device = options.DeviceChoice.auto,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    overwrite: options.Overwrite = False,
    progress: options.Progress = options.ProgressStyle.bar,
    **survey: Any,
) -> None:
    """Measure disease in each plot: a table, a GeoPackage and a map."""
    with running(progress) as console, second_process():
        with startup.loading_libraries():
            from geoleaf import score as score_survey
        run = score_survey(
            images,
            output,
            plots=plots,
            model=model or "auto",
            roles=options.parse_roles(roles),
            plots_crs=plots_crs,
            field_book=field_book,
            date=date,
            day=day,
            planted=planted,
            lesions=lesions,
            min_confidence=min_confidence,
            min_lesion=min_lesion,
            refine=refine,
            calibration=calibration,
            basemap=basemap,
            map_columns=map_columns,
            device=device.value,
            workers=workers,
            scheduler=scheduler,
            overwrite=overwrite,
            progress=console.listen,
            **survey,
        )
        console.result(run_summary(run), run_files(output))
