"""`geoleaf genotypes`: adjusted genotype means and heritability for the traits of one trial."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict, Unpack, overload

from geoleaf.api.command import command, show
from geoleaf.breeding import direction, entries, lesion_values, ranking, trial_design
from geoleaf.breeding.score_tables import as_list
from geoleaf.breeding.sources import PlotResults, open_source
from geoleaf.breeding.trait_source import TraitSource
from geoleaf.breeding.trial_design import DesignColumns
from geoleaf.core.columns import free_names
from geoleaf.core.concerns import refuse_unaccepted
from geoleaf.core.errors import GeoleafError
from geoleaf.core.events import Listener, Notice, Progress, ignore
from geoleaf.core.journal import Journal
from geoleaf.core.scales import Scale, parse_scale
from geoleaf.core.trait import find_trait
from geoleaf.files.atomic import staged_folder
from geoleaf.files.scratch import output_path
from geoleaf.files.stored import kept_in
from geoleaf.reports.genotypes import SUMMARY_RECORD, Genotypes, Summary, write_genotypes
from geoleaf.reports.page import map_href
from geoleaf.traits.design import DesignError, Planting, design_of
from geoleaf.traits.genotype_means import genotype_means


@dataclass(frozen=True)
class _Options:
    columns: DesignColumns
    spatial: bool
    checks: list[str]
    scale: Scale | None
    best: direction.Best | None
    omit_thin: bool
    where: list[str]
    accept: list[str]

    @classmethod
    def parse(cls, **given: Any) -> "_Options":
        """Check the options of `genotypes`. Those not given take their usual values."""
        thin_plots = given.get("thin_plots", "diseased")
        if given.get("best") not in (None, "low", "high") or thin_plots not in ("diseased", "omit"):
            raise GeoleafError(
                "--best is low or high, and --thin-plots is diseased or omit. Give one of those."
            )
        return cls(
            columns=DesignColumns(*map(given.get, ("genotype", "rep", "block", "row", "column"))),
            spatial=given.get("spatial", True),
            checks=as_list(given.get("checks")),
            scale=parse_scale(given["scale"]) if given.get("scale") else None,
            best=given.get("best"),
            omit_thin=thin_plots == "omit",
            where=as_list(given.get("where")),
            accept=as_list(given.get("accept")),
        )


class _Arguments(TypedDict, total=False):
    """The options of `genotypes`, as type checkers see them."""

    scale: str | None
    genotype: str | None
    rep: str | None
    block: str | None
    row: str | None
    column: str | None
    spatial: bool
    checks: str | Sequence[str] | None
    best: str | None
    thin_plots: str
    where: str | Sequence[str] | None
    accept: str | Sequence[str] | None
    overwrite: bool
    progress: Listener


@overload
def genotypes(
    source: PlotResults,
    output: str | Path | None = None,
    *,
    trait: str | None = None,
    **options: Unpack[_Arguments],
) -> Genotypes: ...
@overload
def genotypes(
    source: PlotResults, output: str | Path | None = None, *, trait: list[str], **options: Unpack[_Arguments]
) -> dict[str, Genotypes]: ...
@command
def genotypes(
    source: PlotResults,
    output: str | Path | None = None,
    *,
    trait: str | list[str] | None = None,
    scale: str | None = None,
    genotype: str | None = None,
    rep: str | None = None,
    block: str | None = None,
    row: str | None = None,
    column: str | None = None,
    spatial: bool = True,
    checks: str | Sequence[str] | None = None,
    best: str | None = None,
    thin_plots: str = "diseased",
    where: str | Sequence[str] | None = None,
    accept: str | Sequence[str] | None = None,
    overwrite: bool = False,
    progress: Listener = show,
) -> Genotypes | dict[str, Genotypes]:
    """Rank the genotypes of one trial with a mixed model. Design columns of usual names are found unaided.

    Args:
        source: A run, a season, its folder, or a table of plots as a file or a DataFrame.
        output: The folder to write. Without it, the files are temporary until `save` is called.
        trait: The column to rank on, or a list of them. The default is a run's total severity, or a season's
            AUDPC.
        scale: The trait's scale with its healthy end first, such as `"1-9"`, `"9-1"` or `"percent"`.
        genotype: The column that names each plot's genotype.
        rep: The column of replicates.
        block: The column of blocks within them.
        row: The column of the plots' rows or ranges.
        column: The column of their columns.
        spatial: Fit a smooth trend over the rows and columns.
        checks: The genotypes with which the others are compared.
        best: `low` or `high`: which end of the trait is good, if its scale does not say.
        thin_plots: `diseased` counts missing canopy as disease, and `omit` leaves thin and bare plots out.
        where: Use only the rows of a table that meet each `"COLUMN=VALUE"`.
        accept: The codes of blocking concerns to go on in spite of.
        overwrite: Replace geoleaf's earlier results there.
        progress: A function to receive every event, in place of the warnings and progress bars.

    Returns:
        The ranking. A list of traits gives a dictionary of rankings, each in its own folder within `output`.

    Example:
        >>> geoleaf.genotypes(season, trait="audpc", checks=["Bailey"]).table
    """
    options = _Options.parse(
        scale=scale,
        genotype=genotype,
        rep=rep,
        block=block,
        row=row,
        column=column,
        spatial=spatial,
        checks=checks,
        best=best,
        thin_plots=thin_plots,
        where=where,
        accept=accept,
    )
    output = output_path(output, "genotypes")
    opened = TraitSource.of(open_source(source))
    path = opened.table.path
    refuse_unaccepted(opened.concerns, options.accept, path)
    is_single = trait is None or isinstance(trait, str)
    traits = as_list(trait) or [opened.usual_trait()]
    folders = {traits[0]: output} if is_single else trait_folders(output, traits)
    analyses = {name: _analyse(opened, str(path), name, options, Journal(progress)) for name in folders}
    for name, folder in folders.items():
        with staged_folder(folder, SUMMARY_RECORD, overwrite=overwrite) as staged:
            write_genotypes(*analyses[name], staged, map_href(path, folder))
    results = {name: kept_in(result, folders[name]) for name, (result, _) in analyses.items()}
    return results[traits[0]] if is_single else results


def rank_each(source: Path, traits: Sequence[str], **options: Any) -> Iterator[Genotypes]:
    """Yield what `genotypes` would for each trait that can support the model, and write nothing."""
    parsed = _Options.parse(**options)
    opened = TraitSource.of(open_source(source))
    refuse_unaccepted(opened.concerns, parsed.accept, source)
    for trait in traits:
        with contextlib.suppress(GeoleafError):
            yield _analyse(opened, str(source), trait, parsed, Journal(ignore))[0]


def trait_folders(output: Path, traits: Sequence[str]) -> dict[str, Path]:
    """Return the folder of each of several traits, named after it as far as any file system allows."""
    traits = list(dict.fromkeys(traits))
    plain = [re.sub(r"[^\w-]+", "_", trait).strip("_")[:80] or "trait" for trait in traits]
    return {trait: output / name for trait, name in zip(traits, free_names(plain, []), strict=True)}


def _analyse(
    source: TraitSource, name: str, trait: str, options: _Options, journal: Journal
) -> tuple[Genotypes, Planting]:
    journal.inherit(source.concerns)
    lesion_values.refuse_unmeasured(source.table, trait)
    table, trait_column = source.table.where(options.where).with_trait(trait)
    columns = trial_design.find_design(table, options.columns, spatial=options.spatial)
    table = trial_design.without_fillers(table, columns, journal)
    meaning = direction.directed(find_trait(source.traits, trait_column), table, options.scale, options.best)
    values = ranking.trait_values(table, meaning, omit_thin=options.omit_thin, progress=journal)
    plots = trial_design.plot_values(table, values, columns, [trait_column, *source.own_columns], journal)
    measured = plots.dropna(subset="value")
    if measured.empty:
        fix = "Calibrate the run first" if meaning.kind == "rating" else "Choose another --trait"
        raise GeoleafError(f"{name} has no value of '{trait}' for any plot with a genotype. {fix}.")
    checks = entries.find_checks(table, measured, options.checks)
    layout = trial_design.layout_of(table, measured, columns)
    journal(Progress("Fitting the model", 0, 1))
    try:
        design = design_of(layout)
        means = genotype_means(measured["value"].to_numpy(float), design, checks)
    except DesignError as error:
        raise GeoleafError(f"{name} cannot support the model for '{trait}': {error}") from error
    journal(Progress("Fitting the model", 1, 1))
    if meaning.best is None:
        journal(
            Notice(
                f"Nothing says which end of '{trait}' is good, so the order is lowest first. Say which with "
                "--best low or --best high, or with --scale."
            )
        )
    loss = float("nan") if options.omit_thin else source.loss
    ranked = ranking.ranked(means, plots.assign(loss=loss), checks, meaning, journal)
    ranking.report_limits(design, means, ranked, journal)
    summary = Summary(
        source=name,
        trait=trait,
        best=meaning.best,
        traits=[meaning],
        columns=columns,
        spatial=design.has_trend,
        n_plots=len(measured),
        n_missing=len(plots) - len(measured),
        n_genotypes=len(design.names),
        checks=checks,
        mean=means.mean,
        heritability=means.heritability,
        variances=means.variances,
        effective_dimensions=means.dimensions,
        mean_difference_se=means.difference_error,
        simulated=source.simulated,
        concerns=journal.concerns,
        notices=journal.notices,
    )
    fitted = measured.assign(trend=means.trend, residual=means.residuals).reindex(plots.index)
    return Genotypes(summary, ranked, plots.join(fitted[["trend", "residual"]])), layout
