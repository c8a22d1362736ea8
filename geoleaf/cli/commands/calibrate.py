"""`geoleaf calibrate`."""

from pathlib import Path
from typing import Annotated

import typer

from geoleaf.cli.console import running
from geoleaf.cli.options import OutputFolder, Overwrite, PlotId, Progress, ProgressStyle

Where = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN=VALUE", help="Use only the rows with this value. May be repeated."),
]
Scale = Annotated[
    str | None,
    typer.Option(
        "--scale",
        metavar="SCALE",
        help="1-9, 9-1 or any two ends, the healthy one first; florida; horsfall-barratt; percent; "
        "or grades such as R,MR,MS,S.",
    ),
]


def register(app: typer.Typer) -> None:
    app.command()(calibrate)


def calibrate(
    run: Annotated[
        Path, typer.Argument(metavar="RUN", help="A run, or a table of plots' fractions or predictors.")
    ],
    output: OutputFolder,
    ratings: Annotated[
        Path | None, typer.Argument(metavar="[RATINGS]", help="Ratings of some or all plots: CSV or Excel.")
    ] = None,
    trait: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN", help="The ratings' column or trait. Repeat it for a column per rater."
        ),
    ] = None,
    scale: Scale = None,
    predictor: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN", help="A column of the table or field book to learn from. May be repeated."
        ),
    ] = None,
    apply: Annotated[
        str | None, typer.Option(metavar="FILE", help="Use this calibration.json, or peanut-leaf-spot.")
    ] = None,
    suggest: Annotated[bool, typer.Option("--suggest", help="List 30 plots to rate, and stop.")] = False,
    plot_id: PlotId = None,
    rater: Annotated[str | None, typer.Option(metavar="COLUMN", help="The column that names raters.")] = None,
    where: Where = None,
    ignore_dates: Annotated[
        bool, typer.Option("--ignore-dates", help="Use ratings made over a week from the images.")
    ] = False,
    overwrite: Overwrite = False,
    progress: Progress = ProgressStyle.bar,
) -> None:
    """Put a run's scores on your own rating scale, with intervals."""
    with running(progress) as console:
        from geoleaf.outputs.run_folder import MAP_FILE, PLOTS_FILE
        from geoleaf.reports.page import REPORT_FILE
        from geoleaf.workflows import calibrate as workflow

        result = workflow.calibrate(
            run,
            ratings,
            output,
            trait=trait,
            scale=scale,
            predictor=predictor,
            apply=apply,
            suggest=suggest,
            plot_id=plot_id,
            rater=rater,
            where=where,
            ignore_dates=ignore_dates,
            overwrite=overwrite,
            progress=console.listen,
        )
        if suggest:
            summary = f"Rate these {len(result.to_rate)} plots, then calibrate with --trait rating."
            console.result(summary, {"table": output / workflow.TO_RATE_FILE}, plots=result.to_rate)
            return
        files = {"table": output / PLOTS_FILE, "map": output / MAP_FILE, "report": output / REPORT_FILE}
        facts = {}
        if fit := result.calibration:
            files["calibration"] = output / workflow.CALIBRATION_FILE
            facts = fit.model_dump(include={"method", "n_plots", "cv_rmse", "mean_rmse"})
        console.result(result.describe(), files, **facts)
