"""What seasons, rankings and exports must allow for in the columns that come from counting lesions."""

from collections.abc import Iterable

import pandas as pd

from geoleaf.breeding.score_tables import ScoreTable
from geoleaf.core.columns import LESION_DENSITY, LESIONS, PLOT_ID
from geoleaf.core.concerns import BLIND_TO_CANOPY
from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.events import Listener, Notice
from geoleaf.core.lesion_measures import is_blind_to_canopy, leading_measure
from geoleaf.core.trait_catalogue import OF_THE_CANOPY, lesion_traits
from geoleaf.files import tables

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
        raise GeoleafError(
            f"{table.path} has no {trait}: its model finds lesions and does not measure the canopy. Use "
            f"--trait {leading_measure([_numbers(table)])}, or score the images with a model such as leaf."
        )


def is_blind(table: ScoreTable) -> bool:
    return bool(lesion_traits(table.cells)) and is_blind_to_canopy(_numbers(table))


def over_whole_plots(table: ScoreTable, trait: str, progress: Listener) -> pd.Series:
    """A trait's values. A count is of the part that was seen, so it is scaled up to the whole plot."""
    values, coverage = table.numbers(trait), _partial_coverage(table, [trait])
    if coverage.notna().any():
        progress(
            Notice(
                f"In {table.path}, {trait} is scaled up to the whole plot for those only partly imaged: "
                f"{_ids(table, coverage.notna())}."
            )
        )
    return values.mask(coverage.notna(), values / coverage)


def report_limits(table: ScoreTable, traits: Iterable[str], progress: Listener) -> None:
    """Say what keeps these traits from comparing plots fairly."""
    if is_blind(table):
        progress(BLIND_TO_CANOPY)
    if counts := _counts(table, traits):
        numbers = _numbers(table)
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
                f"{listing(counts)} covers only the imaged part of the plots {_ids(table, partial)}. "
                f"{LESION_DENSITY} allows for that."
            )
        )


def _counts(table: ScoreTable, traits: Iterable[str]) -> list[str]:
    counts = {trait.column for trait in lesion_traits(table.cells) if trait.kind == "count"}
    return [trait for trait in traits if trait in counts]


def _partial_coverage(table: ScoreTable, traits: Iterable[str]) -> pd.Series:
    """The coverage of partly imaged plots, if a trait is a count. Photos have none: theirs is a mean."""
    if not _counts(table, traits):
        return pd.Series(float("nan"), table.cells.index)
    coverage = _numbers(table)["coverage"]
    return coverage.where((coverage > 0) & (coverage < _SEEN_WHOLE))


def _numbers(table: ScoreTable) -> pd.DataFrame:
    wanted = [*LESIONS, "plant_frac", "coverage", "area_m2"]
    known = {name: tables.numbers(table.cells, name, table.path) for name in wanted if name in table.cells}
    return pd.DataFrame(known).reindex(columns=wanted)


def _ids(table: ScoreTable, rows: pd.Series) -> str:
    return listing(table.text(PLOT_ID)[rows] if PLOT_ID in table.cells else rows.index[rows])
