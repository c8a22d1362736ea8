"""The columns of a plot table that come from counting lesions, and from models for plant parts."""

from collections.abc import Iterable

import pandas as pd

from geoleaf.core.card import LEAF_SCALE_GSD_M, ModelCard
from geoleaf.core.columns import (
    LESION_COUNT,
    LESION_DENSITY,
)


def plant_parts(columns: Iterable[str]) -> list[str]:
    """The parts that have columns of their own, in a run with a model for each."""
    return stems(columns, part_column("", "n_images"))


def part_column(part: str, column: str) -> str:
    return f"{part}_part_{column}"


def leading_measure(tables: Iterable[pd.DataFrame]) -> str:
    """Return density, which allows for a plot's size, unless some count has no known area."""
    pairs = pd.concat([table.reindex(columns=[LESION_COUNT, LESION_DENSITY]) for table in tables]).notna()
    return LESION_COUNT if (pairs[LESION_COUNT] & ~pairs[LESION_DENSITY]).any() else LESION_DENSITY


def is_blind_to_canopy(table: pd.DataFrame) -> bool:
    """Whether lesions were counted with nothing known of the plant cover, as by a detector."""
    known = table.reindex(columns=[LESION_COUNT, "plant_frac"]).notna().any()
    return LESION_DENSITY in table and bool(known[LESION_COUNT]) and not known["plant_frac"]


def counts_patches(table: pd.DataFrame, card: ModelCard | None) -> bool:
    """Whether the counts are of patches of diseased canopy, in pixels too coarse to show single lesions."""
    if card is None or card.finds_objects or card.is_leaf_scale:
        return False
    gsd_mm = table.reindex(columns=["gsd_mm"])["gsd_mm"].dropna()
    return len(gsd_mm) > 0 and bool(gsd_mm.median() > 1000 * LEAF_SCALE_GSD_M)


def stems(columns: Iterable[str], suffix: str) -> list[str]:
    """List what stands before a suffix, in the columns that end in it."""
    return [name.removesuffix(suffix) for name in map(str, columns) if name.endswith(suffix)]
