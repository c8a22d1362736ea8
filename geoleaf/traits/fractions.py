"""From pixel sums to the plot table."""

import numpy as np
import pandas as pd

from geoleaf.core.card import ROLES, ModelCard, Role
from geoleaf.core.columns import MEASURED, PLOT_ID, with_flag
from geoleaf.core.observation import Observations
from geoleaf.core.total_severity import NO_CANOPY_BELOW, known_cover, reference_cover

PARTIAL_BELOW = 0.95
LOW_COVER_SHARE = 0.5
DECIMALS = 6


def observation_rows(
    observations: Observations, plot_ids: pd.Series, image: str, card: ModelCard, gsd_m: float
) -> pd.DataFrame:
    """An orthomosaic's rows of the `observations` layer. A pixel's weight is its ground area."""
    rows = pd.DataFrame(observations.counts, columns=count_columns(card))
    rows.insert(0, PLOT_ID, plot_ids.to_numpy()[observations.plots])
    rows.insert(1, "image", image)
    return rows.assign(coverage=observations.coverage, weight=gsd_m**2, gsd_mm=gsd_m * 1000)


def count_columns(card: ModelCard, *, measured_only: bool = False) -> list[str]:
    """Boxes measure no class's pixels: all that are valid count as the background's."""
    names = card.class_names[:1] if measured_only and card.task == "detect" else card.class_names
    return [f"{name}_px" for name in names]


def class_columns(card: ModelCard) -> dict[str, int]:
    """The extra `NAME_frac` column of each class that is not one of the built-in four, and its number."""
    columns = {}
    for number, each in enumerate(card.classes):
        is_extra = each.name != each.role or ("healthy" not in card.roles and each.role != "non_plant")
        if (card.task == "instance" and number > 0) if card.finds_objects else is_extra:
            name = f"{each.name}_frac"
            columns[f"{each.name}_class_frac" if name.lower() in MEASURED else name] = number
    return columns


def fractions_of(counts: np.ndarray, card: ModelCard) -> pd.DataFrame:
    """The fraction columns, for sums shaped (rows, classes). What the model cannot tell apart is empty.

    An object model marks some things and not the whole canopy, so it gives no share of plant pixels.
    """
    has = {role: role in card.roles and not card.finds_objects for role in ROLES}
    total: dict[Role, np.ndarray] = {
        role: counts[:, np.equal(card.roles, role)].sum(axis=1) for role in ROLES
    }
    valid, plant = counts.sum(axis=1), total["healthy"] + total["infected"] + total["dead"]
    sees_plants = has["non_plant"] and has["healthy"]
    sees_disease = has["healthy"] and (has["infected"] or has["dead"])
    canopy = np.where(plant >= NO_CANOPY_BELOW * valid, plant, 0)

    def share(part: np.ndarray, whole: np.ndarray, known: bool) -> np.ndarray:
        empty = np.full(len(counts), np.nan)
        return np.divide(part, whole, out=empty, where=known & (whole > 0)).round(DECIMALS)

    infected, dead = (share(total[role], canopy, sees_disease) for role in ("infected", "dead"))
    sick = (infected + dead).clip(0, 1)
    columns = {
        "plant_frac": share(plant, valid, sees_plants),
        "healthy_frac": (1 - sick).round(DECIMALS),
        "infected_frac": infected if has["infected"] else np.nan,
        "dead_frac": dead if has["dead"] else np.nan,
    }
    for name, number in class_columns(card).items():
        of_plants = has["healthy"] and card.roles[number] != "non_plant"
        columns[name] = share(counts[:, number], canopy if of_plants else valid, True)
    columns["green_cover"] = share(total["healthy"], valid, sees_plants and sees_disease)
    columns["severity_pct"] = (100 * sick).round(DECIMALS - 2)
    return pd.DataFrame(columns)


def combine_orthomosaics(observations: pd.DataFrame, plot_ids: pd.Series, card: ModelCard) -> pd.DataFrame:
    """A row for every plot, seen or not: `coverage`, the fractions, `gsd_mm`, `n_images` and `flags`."""
    by_plot = observations[PLOT_ID]
    areas = observations[count_columns(card)].mul(observations["weight"], axis=0)
    table = fractions_of(areas.groupby(by_plot).sum().reindex(plot_ids, fill_value=0).to_numpy(float), card)
    groups = observations.groupby(by_plot)
    coverage = groups["coverage"].sum().reindex(plot_ids, fill_value=0).clip(upper=1)
    table.insert(0, "coverage", coverage.round(DECIMALS - 2).to_numpy(float))
    table["gsd_mm"] = groups["gsd_mm"].max().reindex(plot_ids).round(3).to_numpy(float)
    table["n_images"] = groups.size().reindex(plot_ids, fill_value=0).to_numpy()
    table["flags"] = plot_flags(table)
    return table


def plot_flags(table: pd.DataFrame) -> pd.Series:
    """The flags that follow from `n_images`, `coverage` and `plant_frac`."""
    seen = table["n_images"] > 0
    cover = known_cover(table)
    bare = cover < NO_CANOPY_BELOW
    flags = pd.Series("", index=table.index, dtype=str)
    flags = with_flag(flags, "not_imaged", ~seen)
    flags = with_flag(flags, "partial", seen & (table["coverage"] < PARTIAL_BELOW))
    flags = with_flag(flags, "no_canopy", bare)
    return with_flag(flags, "low_cover", ~bare & (cover < LOW_COVER_SHARE * reference_cover(cover)))
