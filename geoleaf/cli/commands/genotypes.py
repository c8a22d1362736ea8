"""`geoleaf genotypes`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from geoleaf.cli.commands.calibrate import Scale, Where
from geoleaf.cli.console import running
from geoleaf.cli.options import Accept, OutputFolder, Overwrite, Progress, ProgressStyle
from geoleaf.core.errors import listing

if TYPE_CHECKING:
    from geoleaf.reports.genotypes import Genotypes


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
    trait: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN",
            help="By default a run's total_severity_pct, or a season's audpc. Repeated, each gets a folder.",
        ),
    ] = None,
    scale: Scale = None,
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
    accept: Accept = None,
    overwrite: Overwrite = False,
    progress: Progress = ProgressStyle.bar,
) -> None:
    """Adjusted genotype means, ranks and heritability. Usual column names are found unaided."""
    with running(progress) as console:
        from geoleaf.reports.genotypes import GENOTYPES_FILE, SUMMARY_RECORD
        from geoleaf.reports.page import REPORT_FILE
        from geoleaf.workflows import genotypes as workflow

        several = trait if trait and len(set(trait)) > 1 else None
        analysed = workflow.genotypes(
            source,
            output,
            trait=several or (trait[0] if trait else None),
            scale=scale,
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
            accept=accept,
            overwrite=overwrite,
            progress=console.listen,
        )
        if isinstance(analysed, dict):
            folders = workflow.trait_folders(output, list(analysed))
            console.result(
                "\n".join(map(_in_words, analysed.values())),
                {name: folder / REPORT_FILE for name, folder in folders.items()},
                heritabilities={name: each.summary.heritability for name, each in analysed.items()},
            )
            return
        files = {"table": GENOTYPES_FILE, "summary": SUMMARY_RECORD, "report": REPORT_FILE}
        console.result(
            _in_words(analysed),
            {name: output / file for name, file in files.items()},
            heritability=analysed.summary.heritability,
        )


def _in_words(result: "Genotypes") -> str:
    summary = result.summary
    used = ", ".join(f"--{role} {name}" for role, name in vars(summary.columns).items() if name)
    lead = f"Best, taking {summary.best} as good" if summary.may_select else f"In order, {summary.order}"
    ranks = result.table["rank"].fillna(0)
    tie = f" {(ranks == 1).sum():,} share rank 1." if (ranks == 1).sum() > 1 else ""
    return (
        f"Heritability of {summary.trait} is {summary.heritability:.3f}, from {summary.n_genotypes:,} "
        f"genotypes on {summary.n_plots:,} plots ({used}).\n"
        f"{lead}: {listing(result.table['genotype'].head(3))}.{tie}"
    )
