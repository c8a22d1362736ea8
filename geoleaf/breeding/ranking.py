"""From one trait's cells to the values that are analysed, and from genotype means to their order."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from geoleaf.breeding import lesion_values
from geoleaf.breeding.direction import is_season_table
from geoleaf.breeding.score_tables import ScoreTable
from geoleaf.core.concerns import Concern
from geoleaf.core.errors import counted, listing
from geoleaf.core.events import Listener, Notice
from geoleaf.core.trait import Trait
from geoleaf.core.trait_catalogue import TOTAL_SEVERITY
from geoleaf.traits.design import Design
from geoleaf.traits.genotype_means import GenotypeMeans, ranks
from geoleaf.traits.lost_canopy import LOST_CANOPY, MUCH_LOST, is_thin

NEARLY_CONSTANT = "nearly_constant"
_NEARLY_ALL = 0.8
_LEAST_TELLING_HERITABILITY = 0.1


def trait_values(table: ScoreTable, trait: Trait, *, omit_thin: bool, progress: Listener) -> pd.Series:
    """Read a trait's values. One date cannot tell defoliation from a poor stand, so the user may choose."""
    values = lesion_values.over_whole_plots(table, trait, progress)
    lesion_values.report_limits(table, [trait.column], progress)
    thin = is_thin(table.flags())
    if not thin.any() or values.isna().all():
        return values
    if omit_thin:
        progress(Notice(f"{thin.sum():,} thin or bare plots are left out, as --thin-plots omit asks."))
        return values.mask(thin)
    if trait.meaning and not is_season_table(table):
        effect = "counts" if trait.counts_lost_leaves else "does not count"
        progress(
            Notice(
                f"{counted(thin.sum(), 'plot is', 'plots are')} thin or bare "
                f"({listing(table.plot_names()[thin])}), and "
                f"{trait.column} {effect} the canopy that they lack. If they are poor stands rather than "
                "diseased, add --thin-plots omit."
            )
        )
    return values


def ranked(
    means: GenotypeMeans, plots: pd.DataFrame, checks: Sequence[str], trait: Trait, progress: Listener
) -> pd.DataFrame:
    """List every genotype sown in order of BLUP, the lowest first unless high is known to be best.

    `plots` has each plot's `genotype`, `value`, `flags` and `loss` of canopy.
    """
    tallies = plots.assign(thin=is_thin(plots["flags"]), missing=plots["value"].isna()).groupby("genotype")
    counts = tallies[["missing", "thin"]].sum().add_prefix("n_")
    table = means.table.set_index("genotype").reindex(counts.index).join(counts)
    is_nearly_constant = _is_nearly_constant(plots, trait, progress)
    losses = _losses(plots, trait, progress)

    def order(estimates: pd.Series) -> pd.Series:
        if is_nearly_constant:  # adjusting would only spread the few odd plots over lines that are alike
            estimates = table["raw_mean"]
        kept = ranks(
            estimates.drop(losses.index), np.ptp(plots["value"].dropna()), ascending=trait.best != "high"
        )
        last = kept.count() + ranks(losses, 1, ascending=True)
        return kept.combine_first(last).reindex(estimates.index).astype("Int64")

    table = table.assign(n_plots=table["n_plots"].fillna(0).astype(int), is_check=table.index.isin(checks))
    table.insert(0, "rank", order(table["blup"]))
    table.insert(list(table).index("blue_se") + 1, "blue_rank", order(table["blue"]))
    return table.reset_index().sort_values(["rank", "genotype"], ignore_index=True)


def report_limits(design: Design, means: GenotypeMeans, table: pd.DataFrame, progress: Listener) -> None:
    """Say what the model left out, and when its ranking is not to be believed."""
    for note in design.notes:
        progress(Notice(note))
    if (unmeasured := table["n_plots"] == 0).any():
        progress(
            Notice(f"These genotypes have no value on any plot: {listing(table['genotype'][unmeasured])}.")
        )
    if means.heritability < _LEAST_TELLING_HERITABILITY:
        progress(
            Notice("Genotypes differ little more than their own plots do, so the ranking is mostly chance.")
        )


def _is_nearly_constant(plots: pd.DataFrame, trait: Trait, progress: Listener) -> bool:
    """Say whether nearly every plot has one value, and raise a concern if so."""
    counts = plots["value"].value_counts()
    if counts.iloc[0] < _NEARLY_ALL * counts.sum():
        return False
    message = (
        f"{counts.iloc[0]:,} of {counts.sum():,} plots have the same {trait.column}, {counts.index[0]:g}, so "
        "it hardly tells genotypes apart. Ranks go by raw means, and the heritability rests on a few plots."
    )
    progress(Concern(message, NEARLY_CONSTANT))
    return True


def _losses(plots: pd.DataFrame, trait: Trait, progress: Listener) -> pd.Series:
    """Return the usual loss of each genotype that has too few leaves left to be ranked on them."""
    usual = plots["loss"].astype(float).groupby(plots["genotype"]).median()
    losses = usual[(usual > MUCH_LOST) & (not trait.counts_lost_leaves)]
    if len(losses):
        message = (
            f"{trait.column} describes only the leaves that remain, and {listing(losses.index)} have lost "
            f"over a third of their canopy. They are ranked last, by that loss. {TOTAL_SEVERITY.column} "
            "counts lost leaves, and is the trait to compare them on."
        )
        progress(Concern(message, LOST_CANOPY))
    return losses
