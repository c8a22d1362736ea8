"""`geoleaf genotypes`: adjusted genotype means and heritability for one trait of one trial."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from geoleaf.breeding import lesion_values, trial_design
from geoleaf.breeding.score_tables import ScoreTable, as_list, refuse_several_trials
from geoleaf.breeding.season.folder import SEASON_FILE, is_season, read_season
from geoleaf.breeding.trial_design import DesignColumns
from geoleaf.core.columns import PLOT_ID
from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.events import Listener, Notice, Progress, ignore
from geoleaf.core.journal import Journal
from geoleaf.core.trait import Trait, find_trait
from geoleaf.core.trait_catalogue import plot_traits
from geoleaf.files.atomic import staged_folder
from geoleaf.files.own_folder import refuse_to_replace_inputs
from geoleaf.outputs.run_folder import read_run
from geoleaf.reports.genotypes import SUMMARY_RECORD, Genotypes, Summary, write_genotypes
from geoleaf.traits.design import Design, DesignError, design_of
from geoleaf.traits.genotype_means import GenotypeMeans, genotype_means
from geoleaf.traits.lost_canopy import correction_in_words, is_thin

_LESS_IS_BETTER = re.compile("audp|severity|incidence|infect|defoliat|loss", re.IGNORECASE)
_MORE_IS_BETTER = re.compile(
    "yield|yld|weight(?!ed)|biomass|vigou?r|green(?!ing|bug)|(?<!un)healthy|ndvi|surviv",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class _Source:
    table: ScoreTable
    traits: list[Trait]
    simulated: bool = False


def genotypes(
    source: str | Path,
    output: str | Path,
    *,
    trait: str,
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
    overwrite: bool = False,
    progress: Listener = ignore,
) -> Genotypes:
    """Fit a mixed model to a trait of a run, a season or a table. Usual design columns are found unaided."""
    if best not in (None, "low", "high") or thin_plots not in ("diseased", "omit"):
        raise GeoleafError("--best is low or high, and --thin-plots is diseased or omit. Give one of those.")
    path, output, journal = Path(source), Path(output), Journal(progress)
    refuse_to_replace_inputs([path], output, SUMMARY_RECORD)
    opened = _open(path, trait, journal)
    table, trait_column = opened.table.where(as_list(where)).with_trait(trait)
    columns = trial_design.find_design(
        table, DesignColumns(genotype, rep, block, row, column), spatial=spatial
    )
    if path.is_file():
        refuse_several_trials(table, table.text(str(columns.genotype)), allowed=vars(columns).values())
    meaning = find_trait(opened.traits, trait_column)
    values = _values(table, meaning, thin_plots, journal)
    plots = trial_design.plot_values(table, values, columns, journal)
    measured = plots.dropna(subset="value")
    if measured.empty:
        fix = "Calibrate the run first" if meaning.kind == "rating" else "Choose another --trait"
        raise GeoleafError(f"{path} has no value of '{trait}' for any plot with a genotype. {fix}.")
    found_checks = trial_design.find_checks(table, measured, as_list(checks))
    layout = trial_design.layout_of(table, measured, columns)
    with staged_folder(output, SUMMARY_RECORD, overwrite=overwrite) as staged:
        journal(Progress("Fitting the model", 0, 1))
        try:
            design = design_of(layout)
            means = genotype_means(measured["value"].to_numpy(float), design, found_checks)
        except DesignError as error:
            raise GeoleafError(f"{path} cannot support the model for '{trait}': {error}") from error
        journal(Progress("Fitting the model", 1, 1))
        is_low_best = best == "low" if best else _is_low_best(trait, meaning, journal)
        ranked = _ranked(means.table, plots, found_checks, is_low_best)
        _report_limits(design, means, ranked, journal)
        summary = Summary(
            source=str(path),
            trait=trait,
            best="low" if is_low_best else "high",
            traits=[_directed(meaning, is_low_best)],
            columns=columns,
            spatial=design.has_trend,
            n_plots=len(measured),
            n_missing=len(plots) - len(measured),
            n_genotypes=len(design.names),
            checks=found_checks,
            mean=means.mean,
            heritability=means.heritability,
            variances=means.variances,
            effective_dimensions=means.dimensions,
            mean_difference_se=means.difference_error,
            simulated=opened.simulated,
            concerns=journal.concerns,
            notices=journal.notices,
        )
        fitted = measured.assign(trend=means.trend, residual=means.residuals).reindex(plots.index)
        result = Genotypes(summary, ranked, plots.join(fitted[["trend", "residual"]]))
        write_genotypes(result, layout, staged)
    return result


def _open(path: Path, trait: str, journal: Journal) -> _Source:
    if path.name == SEASON_FILE and is_season(path.parent):
        path = path.parent  # whose record says which way the scale runs
    if is_season(path):
        season = read_season(path)
        journal.inherit(season.record.concerns)
        return _Source(
            ScoreTable(path / SEASON_FILE, season.plots), season.record.traits, season.record.simulated
        )
    if path.is_dir():
        run = read_run(path, lesions=False)
        journal.inherit(run.record.concerns)
        # Numbered as the rows of plots.csv, for messages.
        cells = pd.DataFrame(run.plots).drop(columns="geometry").set_axis(range(2, len(run.plots) + 2))
        table = ScoreTable(path, cells)
        lesion_values.refuse_unmeasured(table, trait)
        return _Source(table, run.record.traits, run.record.simulated)
    table = ScoreTable.read(path)
    lesion_values.refuse_unmeasured(table, trait)
    return _Source(table, plot_traits(table.cells))


def _values(table: ScoreTable, meaning: Trait, thin_plots: str, progress: Listener) -> pd.Series:
    """One date cannot tell defoliation from a poor stand. Taking it as disease promotes no bad line."""
    trait = meaning.column
    values = lesion_values.over_whole_plots(table, trait, progress)
    thin = trial_design.thin_plots(table)
    lesion_values.report_limits(table, [trait], progress)
    if not thin.any() or values.isna().all():
        return values
    if thin_plots == "omit":
        progress(Notice(f"{thin.sum():,} thin or bare plots are left out, as --thin-plots omit asks."))
        return values.mask(thin)
    values, changed = trial_design.with_lost_leaves(table, meaning, values)
    if changed.any():
        ids = f" ({listing(table.text(PLOT_ID)[changed])})" if PLOT_ID in table.cells else ""
        progress(
            Notice(
                f"{changed.sum():,} plots are thin or bare{ids}. Their {trait} here "
                f"{correction_in_words(trait)}. If they are poor stands rather than diseased, add "
                "--thin-plots omit."
            )
        )
    return values


def _directed(trait: Trait, is_low_best: bool) -> Trait:
    """Return the trait with the direction that it was ranked in, which --best may have turned."""
    best = "low" if is_low_best else "high"
    return trait if trait.best == best else trait.changed(best=best, scale=None)


def _is_low_best(trait: str, meaning: Trait, progress: Listener) -> bool:
    if meaning.best:
        return meaning.best == "low"
    less, more = bool(_LESS_IS_BETTER.search(trait)), bool(_MORE_IS_BETTER.search(trait))
    if less == more:
        progress(Notice(f"Rank 1 goes to the lowest '{trait}'. If high values are better, add --best high."))
    return less or not more


def _ranked(means: pd.DataFrame, plots: pd.DataFrame, checks: list[str], is_low_best: bool) -> pd.DataFrame:
    """Every genotype sown, the best BLUP first, and last those with no value."""
    by_genotype = plots.assign(thin=is_thin(plots["flags"]), missing=plots["value"].isna()).groupby(
        "genotype"
    )
    counts = by_genotype[["missing", "thin"]].sum().add_prefix("n_")
    table = means.set_index("genotype").reindex(counts.index).join(counts).reset_index()
    ranks = table[["blup", "blue"]].round(9).rank(method="min", ascending=is_low_best).astype("Int64")
    table = table.assign(
        n_plots=table["n_plots"].fillna(0).astype(int), is_check=table["genotype"].isin(checks)
    )
    table.insert(1, "rank", ranks["blup"])
    table.insert(table.columns.get_loc("blue_se") + 1, "blue_rank", ranks["blue"])
    return table.sort_values(["rank", "genotype"], ignore_index=True)


def _report_limits(design: Design, means: GenotypeMeans, ranked: pd.DataFrame, progress: Listener) -> None:
    for note in design.notes:
        progress(Notice(note))
    if (unmeasured := ranked["n_plots"] == 0).any():
        progress(
            Notice(f"These genotypes have no value on any plot: {listing(ranked['genotype'][unmeasured])}.")
        )
    if means.heritability < 0.1:
        progress(
            Notice("Genotypes differ little more than their own plots do, so the ranking is mostly chance.")
        )
