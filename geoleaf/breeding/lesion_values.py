"""What seasons, rankings and exports must allow for in the columns that come from counting lesions."""

from collections.abc import Iterable

import pandas as pd

from geoleaf.breeding.score_tables import ScoreTable
from geoleaf.core.columns import LESION_DENSITY, LESIONS
from geoleaf.core.concerns import BLIND_TO_CANOPY
from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.events import Listener, Notice
from geoleaf.core.lesion_measures import is_blind_to_canopy, leading_measure
from geoleaf.core.total_severity import is_sliver, reference_cover
from geoleaf.core.trait import Trait
from geoleaf.core.trait_catalogue import OF_THE_CANOPY, lesion_traits
from geoleaf.files import tables

_GREENNESS = "gli"
_LEAST_GREENNESS = 0.04
"""Bare soil's green leaf index is nearer 0 than this."""
_SEEN_WHOLE = 0.99
_MOST_AREA_RATIO = 1.1


def refuse_unmeasured(table: ScoreTable, trait: str) -> None:
    """Stop, with the cause, at a trait that this kind of run cannot have."""
    if trait in LESIONS and trait not in table.cells and "plant_frac" in table.cells:
        raise GeoleafError(
            f"{table.path} has no {trait}, because its lesions were not counted. Score its images again "
            "with --lesions, or choose another --trait."
        )
    if trait in OF_THE_CANOPY and is_blind(table):
        counted = leading_measure([canopy_numbers(table)])
        raise GeoleafError(
            f"{table.path} has no {trait}: its model finds lesions and does not measure the canopy. Use "
            f"--trait {counted}, or score the images with a model such as leaf."
        )


def is_blind(table: ScoreTable) -> bool:
    return bool(lesion_traits(table.cells)) and is_blind_to_canopy(canopy_numbers(table))


def over_whole_plots(table: ScoreTable, trait: Trait, progress: Listener) -> pd.Series:
    """Return a trait's values for whole plots, allowing for those that were only partly imaged.

    A count is scaled up. What depends on cover is left out for a sliver, which may show only the alley.
    """
    values = _read(table, trait)
    if trait.kind in ("cover", "rating") and trait.counts_lost_leaves and "plant_frac" in table.cells:
        values = values.mask(is_sliver(canopy_numbers(table)))
    coverage = _partial_coverage(table, [trait.column])
    if coverage.notna().any():
        progress(
            Notice(
                f"In {table.path}, {trait.column} is scaled up to the whole plot for those only partly "
                f"imaged: {listing(table.plot_names()[coverage.notna()])}."
            )
        )
    return values.mask(coverage.notna(), values / coverage)


def missing_foliage(table: ScoreTable) -> pd.Series:
    """Return how bare each plot of a detector's run looks, from 0 to 1. NaN for any other run.

    A detector measures no cover, so a plot's greenness or its count of healthy objects stands in. Both differ
    between healthy lines, so only what a plot lacks of half the better plots' figure counts.
    """
    healthy = [
        each.column for each in lesion_traits(table.cells) if each.kind == "count" and each.best == "high"
    ]
    for column in [_GREENNESS, *healthy] * is_blind(table):
        if column in table.cells:
            foliage = tables.numbers(table.cells, column, table.path).mask(is_sliver(canopy_numbers(table)))
            if (full := reference_cover(foliage)) > _LEAST_GREENNESS:
                return (1 - 2 * foliage / full).clip(0, 1)
    return pd.Series(float("nan"), table.cells.index)


def report_limits(table: ScoreTable, traits: Iterable[str], progress: Listener) -> None:
    """Say what keeps these traits from comparing plots fairly."""
    if is_blind(table):
        progress(BLIND_TO_CANOPY)
    if counts := _counts(table, traits):
        numbers = canopy_numbers(table)
        areas = numbers["area_m2"][numbers["coverage"] > 0]
        if areas.max() > _MOST_AREA_RATIO * areas.min():
            progress(
                Notice(
                    f"The plots run from {areas.min():.3g} to {areas.max():.3g} m2, and the larger hold more "
                    f"of {listing(counts)}. {LESION_DENSITY} and the incidences allow for that."
                )
            )


def report_partial_counts(table: ScoreTable, traits: Iterable[str], progress: Listener) -> None:
    counts = _counts(table, traits)
    if (partial := _partial_coverage(table, counts).notna()).any():
        progress(
            Notice(
                f"{listing(counts)} covers only the imaged part of the plots "
                f"{listing(table.plot_names()[partial])}. {LESION_DENSITY} allows for that."
            )
        )


def _read(table: ScoreTable, trait: Trait) -> pd.Series:
    """Read a column on its trait's scale. A user's column of the same name may be in another unit."""
    if scale := trait.scale:
        if scale.grades:
            return table.numbers(trait.column, scale)
        values = tables.numbers(table.cells, trait.column, table.path, between=True)
        if values.dropna().between(scale.low, scale.high).all():
            return values
    return table.numbers(trait.column)


def _counts(table: ScoreTable, traits: Iterable[str]) -> list[str]:
    counts = {trait.column for trait in lesion_traits(table.cells) if trait.kind == "count"}
    return [trait for trait in traits if trait in counts]


def _partial_coverage(table: ScoreTable, traits: Iterable[str]) -> pd.Series:
    """The coverage of partly imaged plots, if a trait is a count. Photos have none: theirs is a mean."""
    if not _counts(table, traits):
        return pd.Series(float("nan"), table.cells.index)
    coverage = canopy_numbers(table)["coverage"]
    return coverage.where((coverage > 0) & (coverage < _SEEN_WHOLE))


def canopy_numbers(table: ScoreTable) -> pd.DataFrame:
    """Return the columns that say how much of each plot, and of its canopy, was seen. NaN where absent."""
    wanted = [*LESIONS, "plant_frac", "coverage", "area_m2"]
    is_measured = "plant_frac" in table.cells or LESION_DENSITY in table.cells  # else they are the user's own
    known = {
        name: tables.numbers(table.cells, name, table.path)
        for name in wanted
        if is_measured and name in table.cells
    }
    return pd.DataFrame(known, table.cells.index).reindex(columns=wanted)
