"""`geoleaf genotypes`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from geoleaf.cli.commands.calibrate import Where
from geoleaf.cli.console import running
from geoleaf.cli.options import OutputFolder, Overwrite, Progress, ProgressStyle
from geoleaf.core.errors import listing


class Best(StrEnum):
    low = "low"
    high = "high"


class ThinPlots(StrEnum):
    diseased = "diseased"
    omit = "omit"


def register(app: typer.Typer) -> None:
    app.command()(genotypes)


def genotypes(
    source: Annotated[
        Path, typer.Argument(metavar="RUN_OR_TABLE", help="A run, a season, or a table of plots.")
    ],
    output: OutputFolder,
    trait: Annotated[str, typer.Option(metavar="COLUMN", help="Such as severity_pct, score or audpc.")],
    genotype: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Names each plot's genotype.")
    ] = None,
    rep: Annotated[str | None, typer.Option(metavar="COLUMN", help="Replicates: a fixed effect.")] = None,
    block: Annotated[str | None, typer.Option(metavar="COLUMN", help="Blocks within them: random.")] = None,
    row: Annotated[str | None, typer.Option(metavar="COLUMN", help="Row or range, for the trend.")] = None,
    column: Annotated[
        str | None, typer.Option("--column", metavar="COLUMN", help="Column, for the trend.")
    ] = None,
    no_spatial: Annotated[bool, typer.Option("--no-spatial", help="Fit no trend, rows or columns.")] = False,
    check: Annotated[
        list[str] | None, typer.Option(metavar="GENOTYPE", help="A check to compare with. May be repeated.")
    ] = None,
    best: Annotated[
        Best | None, typer.Option(help="Which end gets rank 1. Low for disease, high for yield or cover.")
    ] = None,
    thin_plots: Annotated[
        ThinPlots, typer.Option(help="Whether low_cover and no_canopy plots lost their leaves to disease.")
    ] = ThinPlots.diseased,
    where: Where = None,
    overwrite: Overwrite = False,
    progress: Progress = ProgressStyle.bar,
) -> None:
    """Adjusted genotype means, ranks and heritability. Usual column names are found unaided."""
    with running(progress) as console:
        from geoleaf.reports.genotypes import GENOTYPES_FILE, SUMMARY_RECORD
        from geoleaf.reports.page import REPORT_FILE
        from geoleaf.workflows import genotypes as workflow

        result = workflow.genotypes(
            source,
            output,
            trait=trait,
            genotype=genotype,
            rep=rep,
            block=block,
            row=row,
            column=column,
            spatial=not no_spatial,
            checks=check,
            best=best,
            thin_plots=thin_plots,
            where=where,
            overwrite=overwrite,
            progress=console.listen,
        )
        summary = result.summary
        used = ", ".join(f"--{role} {name}" for role, name in vars(summary.columns).items() if name)
        console.result(
            f"Heritability of {trait} is {summary.heritability:.3f}, from {summary.n_genotypes:,} genotypes "
            f"on {summary.n_plots:,} plots ({used}).\n"
            f"Best, taking {summary.best} as good: {listing(result.table['genotype'].head(3))}.",
            {
                "table": output / GENOTYPES_FILE,
                "summary": output / SUMMARY_RECORD,
                "report": output / REPORT_FILE,
            },
            heritability=summary.heritability,
        )
