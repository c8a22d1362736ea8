"""The files of a genotype analysis: its tables, its summary and its report."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pandas as pd

from geoleaf.breeding.ranking import NEARLY_CONSTANT
from geoleaf.breeding.trial_design import DesignColumns
from geoleaf.core.columns import PLOT_ID
from geoleaf.core.record import ResultRecord
from geoleaf.core.result import Result
from geoleaf.files.own_csv import read_typed_csv
from geoleaf.files.records import read_record, write_record
from geoleaf.outputs.tables import write_csv
from geoleaf.reports import genotype_figures as figures
from geoleaf.reports.page import REPORT_FILE, Report
from geoleaf.traits.design import Planting

SUMMARY_FORMAT = 1
SUMMARY_RECORD, GENOTYPES_FILE, RESIDUALS_FILE = "summary.json", "genotypes.csv", "residuals.csv"
_OUTLIER_DEVIATIONS = 3.5
_HIGH_HERITABILITY = 0.6
_LOW_HERITABILITY = 0.3


class Summary(ResultRecord):
    """The contents of `summary.json`."""

    format_version: int = SUMMARY_FORMAT
    source: str
    trait: str
    best: Literal["low", "high"] | None
    """None if nothing says which end is good. The order is then lowest first."""
    columns: DesignColumns
    spatial: bool
    n_plots: int
    n_missing: int
    n_genotypes: int
    checks: list[str]
    mean: float
    heritability: float
    variances: dict[str, float]
    effective_dimensions: dict[str, float]
    mean_difference_se: float

    @property
    def may_select(self) -> bool:
        """Whether rank 1 may be called the best: the good end is known, and nothing is in serious doubt."""
        return self.best is not None and not self.is_in_doubt

    @property
    def is_in_doubt(self) -> bool:
        return any(each.level == "blocking" or each.code == NEARLY_CONSTANT for each in self.concerns)

    @property
    def order(self) -> str:
        """The order of the ranks, in words."""
        return "highest first" if self.best == "high" else "lowest first"


@dataclass(frozen=True, repr=False)
class Genotypes(Result):
    """The genotypes of one trial, ranked on one trait.

    Attributes:
        summary: The contents of `summary.json`: the design, the heritability and the concerns.
        table: `genotypes.csv`, rank 1 first, with each genotype's `blup` and `blue` and their errors.
        plots: `residuals.csv`, with the value used for each plot.

    Example:
        >>> geoleaf.genotypes(season).table.head(10)
    """

    record_file = SUMMARY_RECORD

    summary: Summary
    table: pd.DataFrame
    plots: pd.DataFrame

    @property
    def record(self) -> Summary:
        """The summary, under the name that other results give theirs."""
        return self.summary

    def describe(self) -> str:
        summary = self.summary
        return (
            f"{summary.n_genotypes:,} genotypes by {summary.trait}, {summary.order}, "
            f"with a heritability of {summary.heritability:.2f}."
        )

    def main_table(self) -> pd.DataFrame:
        return self.table


def read_genotypes(folder: Path) -> Genotypes:
    """Read the folder that `write_genotypes` wrote."""
    labels = [PLOT_ID, "genotype", "rep", "block", "flags"]
    table = read_typed_csv(folder / GENOTYPES_FILE, labels)
    plots = read_typed_csv(folder / RESIDUALS_FILE, labels)
    return Genotypes(read_record(folder / SUMMARY_RECORD, Summary).migrated(plots), table, plots)


def write_genotypes(result: Genotypes, layout: Planting, folder: Path, map_href: str = "") -> None:
    summary = result.summary
    write_csv(result.table, folder / GENOTYPES_FILE)
    write_csv(result.plots, folder / RESIDUALS_FILE)
    write_record(summary, folder / SUMMARY_RECORD)
    report = Report(f"Genotype means: {summary.trait}", f"From {Path(summary.source).name}.", map_href)
    report.cautions(summary)
    _add_verdict(report, summary)
    report.facts(
        {
            "Heritability": summary.heritability,
            "Genotypes": summary.n_genotypes,
            "Plots": summary.n_plots,
            "Plots without a value": summary.n_missing,
            "Trial mean": f"{summary.mean:.4g}",
            "Standard error of a difference": f"{summary.mean_difference_se:.3g}",
        }
    )
    _add_ranking(report, result)
    _add_field(report, result, layout)
    _add_model(report, summary)
    report.write(folder / REPORT_FILE)


def _add_verdict(report: Report, summary: Summary) -> None:
    """Say in words what the heritability means, unless a concern has already said not to select."""
    if summary.is_in_doubt:
        return
    if summary.heritability >= _HIGH_HERITABILITY:
        meaning = "genotypes differ clearly, and their order should largely hold in a repeat of this trial"
    elif summary.heritability >= _LOW_HERITABILITY:
        meaning = "only the ends of the ranking are well told apart, and its middle may change in a repeat"
    else:
        meaning = "the order is mostly chance, so discard no line on it"
    report.verdict(f"With a heritability of {summary.heritability:.2f}, {meaning}.")


def _add_ranking(report: Report, result: Genotypes) -> None:
    table, summary = result.table, result.summary
    advice = ", and is the one to select on" if summary.may_select else ""
    report.heading("Ranking")
    report.text(
        f"The order is by BLUP, {summary.order}. A BLUE is a genotype's mean, adjusted for where its plots "
        f"lay; a BLUP also shrinks it towards the trial's mean{advice}. Two BLUEs "
        f"less than about {2 * summary.mean_difference_se:.3g} apart may differ by chance."
    )
    report.figure(figures.ranking(table.dropna(subset="blup"), summary.trait), "BLUPs with 95% intervals.")
    shown = ["rank", "genotype", "blup", "blup_se", "blue", "blue_se", "n_plots"]
    shown += ["diff_from_checks", "diff_from_checks_se", "is_check"] * bool(summary.checks)
    shown += ["n_thin"] * bool(table["n_thin"].any())
    digits = 1 if summary.mean_difference_se > 10 else 2 if summary.mean_difference_se > 0.1 else 4
    report.table(table[shown], f"{GENOTYPES_FILE} has every genotype and column.", digits)


def _add_field(report: Report, result: Genotypes, layout: Planting) -> None:
    plots, columns = result.plots.dropna(subset="value"), result.summary.columns
    if layout.rows is not None and layout.columns is not None:
        report.heading("The field")
        figure = figures.field(plots, layout.rows, layout.columns, str(columns.row), str(columns.column))
        report.figure(figure, "The trend is what the model removes. Residuals should show no pattern.")
    report.heading("Residuals")
    report.figure(figures.residuals(plots), "The spread should be even, and the points near the line.")
    far = plots[plots["residual"].abs() > _OUTLIER_DEVIATIONS * plots["residual"].std()]
    if len(far):
        report.table(
            far.drop(columns="trend").replace("", None).dropna(axis=1, how="all"),
            f"Plots over {_OUTLIER_DEVIATIONS} standard deviations from the model. They are kept.",
            digits=2,
        )


def _add_model(report: Report, summary: Summary) -> None:
    used = ", ".join(f"'{name}' as the {role}" for role, name in vars(summary.columns).items() if name)
    trend = "a smooth trend over rows and columns" if summary.spatial else "no spatial trend"
    report.heading("The model")
    report.text(f"Fitted by REML, with {used}, and {trend}. Heritability is Cullis's.")
    terms = {"variance": summary.variances, "effective parameters": summary.effective_dimensions}
    report.table(pd.DataFrame(terms).rename_axis("term").reset_index(), digits=4)
