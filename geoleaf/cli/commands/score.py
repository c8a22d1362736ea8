"""`geoleaf score`."""

from typing import Annotated

import typer

import geoleaf
from geoleaf.cli import camera_options, options, survey_options
from geoleaf.cli.console import running
from geoleaf.cli.summary import run_files, run_summary


def register(app: typer.Typer) -> None:
    app.command()(score)


def score(
    images: options.Images,
    output: options.OutputFolder,
    plots: options.Plots = None,
    model: survey_options.Models = None,
    roles: options.Roles = None,
    plot_id: options.PlotId = None,
    plots_crs: options.PlotsCrs = None,
    field_book: options.FieldBook = None,
    date: Annotated[str | None, typer.Option(metavar="YYYY-MM-DD", help="The day of the survey.")] = None,
    buffer: survey_options.Buffer = "0",
    cell: survey_options.Cell = None,
    bands: options.Bands = None,
    manifest: camera_options.Manifest = None,
    gsd: camera_options.Gsd = None,
    object_size: camera_options.ObjectSize = None,
    distance: camera_options.Distance = None,
    reference: camera_options.Reference = None,
    poses: camera_options.Poses = None,
    dsm: camera_options.Dsm = None,
    canopy_height: camera_options.CanopyHeight = "0",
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
    device: options.Device = options.DeviceChoice.auto,
    workers: Annotated[
        int | None, typer.Option(metavar="N", help="Threads; one per core if not given.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run the tiles on this Dask scheduler's workers.")
    ] = None,
    overwrite: options.Overwrite = False,
    progress: options.Progress = options.ProgressStyle.bar,
) -> None:
    """Measure disease in each plot: a table, a GeoPackage and a map."""
    with running(progress) as console:
        run = geoleaf.score(
            images,
            output,
            plots=plots,
            model=model or "auto",
            roles=options.parse_roles(roles),
            plot_id=plot_id,
            plots_crs=plots_crs,
            field_book=field_book,
            date=date,
            buffer=buffer,
            cell=cell,
            bands=bands,
            manifest=manifest,
            gsd=gsd,
            object_size=object_size,
            distance=distance,
            reference=reference,
            poses=poses,
            dsm=dsm,
            canopy_height=canopy_height,
            lesions=lesions,
            min_confidence=min_confidence,
            min_lesion=min_lesion,
            refine=refine,
            calibration=calibration,
            basemap=basemap,
            device=device.value,
            workers=workers,
            scheduler=scheduler,
            overwrite=overwrite,
            progress=console.listen,
        )
        console.result(run_summary(run), run_files(output))
