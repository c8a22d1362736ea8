"""From lesions, one by one, to their counts in each plot or picture."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import shapely

from geoleaf.core.card import DISEASED_ROLES, ModelCard
from geoleaf.core.columns import (
    LESION_COUNT,
    LESION_DENSITY,
    LESION_SIZE,
    LESIONS,
    PLOT_ID,
    class_count_column,
    incidence_column,
)
from geoleaf.core.observation import Lesions

QUADRAT_M = 0.25
BOX_COLUMNS = ["x0_px", "y0_px", "x1_px", "y1_px"]
_DECIMALS = 4


def counted_classes(card: ModelCard) -> list[str]:
    if card.finds_objects:
        return card.class_names[1:]
    return [each.name for each in card.classes if each.role == "infected"]


def lesion_columns(cards: Sequence[ModelCard], *, of_photos: bool) -> dict[str, str]:
    """The plot table's columns that these models' lesions give, and their meanings."""
    units = "photos" if of_photos else f"{100 * QUADRAT_M:g} cm quadrats"
    count = "Mean number in a photo" if of_photos else "Number"
    names = [name for card in cards for name in counted_classes(card)]
    return {
        **(LESIONS if cards else {}),
        **{class_count_column(name): f"{count} of the class {name}" for name in names},
        **{incidence_column(name): f"Share of the plot's {units} with {name}, 0 to 1" for name in names},
    }


def lesion_rows(
    lesions: Lesions, card: ModelCard, image: str, step: tuple[float, float], gsd_m: float | np.ndarray
) -> pd.DataFrame:
    """Rows of the `lesions` layer. `gsd_m` is of the model's pixels, each `step` of the image's own."""
    columns = {
        "image": pd.Series(image, range(len(lesions)), dtype=str),
        "class": pd.Series(card.class_names, dtype=str).array.take(lesions.classes),
        "role": pd.Series(card.roles, dtype=str).array.take(lesions.classes),
        "confidence": lesions.confidence.round(3),
        "area_mm2": (lesions.areas_px * (1000 * gsd_m) ** 2).round(_DECIMALS),
    }
    boxes = np.rint(lesions.boxes * (step * 2)).astype(np.int32)
    return pd.DataFrame(columns | dict(zip(BOX_COLUMNS, boxes.T, strict=True)))


def tally(rows: pd.DataFrame, owners: np.ndarray, seen_m2: np.ndarray, card: ModelCard) -> pd.DataFrame:
    """The counts of each plot or picture in `seen_m2`. `owners` gives each lesion's position there."""
    size, is_lesion = len(seen_m2), rows["role"].isin(DISEASED_ROLES).to_numpy()
    sees_lesions = any(role in DISEASED_ROLES for role in card.roles)
    count = np.bincount(owners[is_lesion], minlength=size) * (1.0 if sees_lesions else np.nan)
    medians = rows["area_mm2"][is_lesion].groupby(owners[is_lesion]).median().reindex(range(size))
    columns = {
        LESION_COUNT: count,
        LESION_DENSITY: (count / np.where(seen_m2 > 0, seen_m2, np.nan)).round(_DECIMALS),
        LESION_SIZE: medians.round(_DECIMALS).to_numpy(float),
    }
    for name in counted_classes(card):
        columns[class_count_column(name)] = np.bincount(owners[rows["class"] == name], minlength=size)
    table = pd.DataFrame(columns)
    return table.astype(dict.fromkeys(table.columns.drop([LESION_DENSITY, LESION_SIZE]), "Int64"))


def where_known(tallies: pd.DataFrame, is_seen: np.ndarray, is_bare: np.ndarray) -> pd.DataFrame:
    """Empty for what was not seen, and for bare ground with no lesion: that is not a healthy crop."""
    spotless = tallies[LESION_COUNT].fillna(0).to_numpy(float) == 0
    return tallies[is_seen & ~(is_bare & spotless)].reindex(tallies.index)


def quadrat_incidence(
    rows: pd.DataFrame,
    owners: np.ndarray,
    xy_m: np.ndarray,
    plots_m: np.ndarray,
    seen: np.ndarray,
    card: ModelCard,
) -> pd.DataFrame:
    """The share of each plot's quadrats that hold a lesion of each class. `seen` is its coverage.

    The smallest rectangle round a plot is divided evenly, so that no quadrat is a sliver.
    """
    hit, owners = np.unique(owners, return_inverse=True)
    corners = shapely.get_coordinates(shapely.oriented_envelope(plots_m[hit])).reshape(-1, 5, 2)
    origins, numbers = corners[:, 0], np.zeros(len(owners), np.int64)
    n_quadrats, rectangle_m2 = np.ones(len(hit), np.int64), np.ones(len(hit))
    for side in (corners[:, 1] - origins, corners[:, 3] - origins):
        length_m = np.linalg.norm(side, axis=1)
        count = np.maximum(np.rint(length_m / QUADRAT_M + 1e-3), 1).astype(np.int64)
        along = ((xy_m - origins[owners]) * side[owners]).sum(axis=1) / length_m[owners] ** 2
        numbers = numbers * count[owners] + (along.clip(0, 1 - 1e-9) * count[owners]).astype(np.int64)
        n_quadrats, rectangle_m2 = n_quadrats * count, rectangle_m2 * length_m
    numbers += (np.cumsum(n_quadrats) - n_quadrats)[owners]
    n_seen = np.rint(n_quadrats * shapely.area(plots_m[hit]) / rectangle_m2 * seen[hit]).clip(min=1)
    table = pd.DataFrame(index=range(len(plots_m)))
    for name in counted_classes(card):
        chosen, shares = (rows["class"] == name).to_numpy(), np.zeros(len(plots_m))
        firsts = np.unique(numbers[chosen], return_index=True)[1]
        shares[hit] = np.bincount(owners[chosen][firsts], minlength=len(hit)) / n_seen
        table[incidence_column(name)] = shares.clip(max=1).round(_DECIMALS)
    return table


def over_photos(
    tallies: pd.DataFrame,
    plots: pd.Series,
    rows: pd.DataFrame | None,
    plot_ids: pd.Series,
    classes: Sequence[str],
) -> pd.DataFrame:
    """Each plot's values, from the tallies of its photos. `plots` has each one's plot.

    Counts are means: photos may show the same plants, and a plot with more of them is not more diseased.
    """
    each = tallies.astype(float)
    for name in classes:
        each[incidence_column(name)] = each[class_count_column(name)].clip(upper=1)
    table = each.groupby(plots.to_numpy()).mean().reindex(plot_ids)
    if rows is not None:
        table[LESION_SIZE] = rows[rows["role"].isin(DISEASED_ROLES)].groupby(PLOT_ID)["area_mm2"].median()
    return table.round(_DECIMALS).reset_index(drop=True)
