"""`geoleaf demo`."""

from pathlib import Path

import typer

from geoleaf.cli.console import running
from geoleaf.cli.options import OutputFolder, Overwrite, Progress, ProgressStyle
from geoleaf.cli.summary import run_files, run_summary, trial_files
from geoleaf.core.errors import listing


def register(app: typer.Typer) -> None:
    app.command()(demo)


def demo(
    output: OutputFolder = Path("geoleaf-demo"),
    overwrite: Overwrite = False,
    progress: Progress = ProgressStyle.bar,
) -> None:
    """Simulate a trial, and take it from images to a ranking of its genotypes."""
    with running(progress) as console:
        from geoleaf.reports.page import REPORT_FILE
        from geoleaf.workflows import demo as workflow

        result = workflow.demo(output, overwrite=overwrite, progress=console.listen)
        fit, ranking, files = result.calibrated.calibration, result.genotypes, run_files(output)
        assert fit is not None
        page = trial_files(result.results)["page"]
        lines = [
            f"This trial is simulated: its {len(result.season.record.dates)} flights, plants and ratings are "
            "made up. On the last flight:",
            run_summary(result.run),
            f"Calibrated to {fit.n_plots} ratings from 1 to 9: cross-validated RMSE {fit.cv_rmse:.2f}.",
            f"Over the season, AUDPC has a heritability of {ranking.summary.heritability:.2f}. "
            f"Most resistant: {listing(ranking.table['genotype'].head(3))}.",
            f"Open {page} in a browser. {output / 'geoleaf.toml'} describes the trial.",
        ]
        steps = {
            "calibration": workflow.CALIBRATED,
            "season": workflow.SEASON,
            "genotypes": workflow.GENOTYPES,
        }
        reports = {name: output / step / REPORT_FILE for name, step in steps.items()}
        console.result(
            "\n".join(lines),
            {"page": page} | files | reports | {"workbook": output / workflow.WORKBOOK},
            simulated=True,
        )
