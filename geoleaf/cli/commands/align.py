"""`geoleaf align`."""

from pathlib import Path
from typing import Annotated

import typer

from geoleaf.cli import options
from geoleaf.cli.console import running


def align(
    plots: Annotated[Path, typer.Argument(metavar="PLOTS", help="Plot polygons, or a layout's TOML file.")],
    ortho: Annotated[Path, typer.Argument(metavar="ORTHO", help="The flight to move them onto.")],
    output: options.OutputFile,
    reference: Annotated[
        Path | None, typer.Option(metavar="ORTHO", help="An earlier flight that the plots fit.")
    ] = None,
    max_shift: Annotated[
        str | None, typer.Option(metavar="LENGTH", help="The most that the plots can be off, such as 40cm.")
    ] = None,
    plot_id: options.PlotId = None,
    plots_crs: options.PlotsCrs = None,
    bands: options.Bands = None,
    overwrite: options.Overwrite = False,
    progress: options.Progress = options.ProgressStyle.bar,
) -> None:
    """Shift and turn a layout onto this flight's canopy.

    If the imagery does not settle where the plots belong, it says why, writes nothing and exits with 2.
    """
    with running(progress) as console:
        from geoleaf.workflows.align import align as run

        result = run(
            plots,
            ortho,
            output,
            reference=reference,
            max_shift=max_shift,
            plot_id=plot_id,
            plots_crs=plots_crs,
            bands=bands,
            overwrite=overwrite,
            progress=console.listen,
        )
        console.result(
            f"{result.summary} {result.evidence}" if result.confidence == "high" else result.summary,
            {"plots": result.path, "picture": result.picture},
            east_m=result.east_m,
            north_m=result.north_m,
            clockwise_deg=result.clockwise_deg,
            confidence=result.confidence,
            is_proven=result.is_proven,
        )


def register(app: typer.Typer) -> None:
    app.command()(align)
