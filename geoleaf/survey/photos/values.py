"""A plot's values from its photos, which may each have gone to the model of another plant part."""

from collections.abc import Sequence

import geopandas as gpd
import numpy as np
import pandas as pd

from geoleaf.core.card import ModelCard
from geoleaf.core.columns import LESION_COUNT, PLOT_ID, has_flag, with_flag, without_flag
from geoleaf.core.total_severity import CLOSE_UP
from geoleaf.plots.manifest import part_key
from geoleaf.survey.ground_lesions import lesion_layer
from geoleaf.survey.model_choice import ModelChoice
from geoleaf.survey.pictures import tables
from geoleaf.survey.pictures.reading import ImageRow
from geoleaf.traits.fractions import DECIMALS, count_columns
from geoleaf.traits.lesions import counted_classes, over_photos, where_known
from geoleaf.traits.views import combine_photos

_BY_PART = ("severity_pct", LESION_COUNT)
_MIX_TOLERANCE = 0.11
_LEAST_CANOPY_M2 = 0.25
"""A half-metre quadrat. The cover in a smaller view depends on where the camera was aimed."""


def choose_photos(rows: Sequence[ImageRow]) -> None:
    """Blur and bad exposure hide lesions, so such a photo counts only where its part has no better one."""
    is_good = [not (row.quality and row.quality.flags) for row in rows]
    subjects = [(row.plot_id, row.card and row.card.part) for row in rows]
    have_good = {subject for subject, good in zip(subjects, is_good, strict=True) if good}
    for row, subject, good in zip(rows, subjects, is_good, strict=True):
        row.used = good or subject not in have_good


def photo_observations(rows: Sequence[ImageRow], cards: Sequence[ModelCard]) -> pd.DataFrame:
    """A row for each measured photo of a plot. Another model's classes are empty in it."""
    names = list(dict.fromkeys(name for card in cards for name in count_columns(card, measured_only=True)))
    sums = [
        dict(zip(count_columns(row.card, measured_only=True), row.counts, strict=False))
        for row in rows
        if row.card is not None and row.counts is not None
    ]
    table = pd.DataFrame(sums, columns=names).astype(np.int64 if len(cards) == 1 else "Int64")
    table.insert(0, PLOT_ID, pd.Series([row.plot_id for row in rows], dtype=str))
    table.insert(1, "image", pd.Series([row.image for row in rows], dtype=str))
    gsds_mm = 1000 * np.array([row.working_gsd_m or np.nan for row in rows], float)
    return table.assign(coverage=np.nan, weight=np.array([row.used for row in rows], float), gsd_mm=gsds_mm)


def photo_lesions(rows: Sequence[ImageRow], has_plots: bool) -> gpd.GeoDataFrame | None:
    """A photo has no place on the ground. Its lesions name its plot unless it is left out of that plot."""
    counted = [
        (row, row.lesions) for row in sorted(rows, key=lambda row: row.image) if row.lesions is not None
    ]
    if not counted:
        return None
    plot_ids = np.array([row.plot_id if row.used or not has_plots else None for row, _ in counted], object)
    lesions = pd.concat([each for _, each in counted], ignore_index=True)
    return lesion_layer(lesions, plot_ids.repeat([len(each) for _, each in counted]), None, None)


def plot_values(
    used: Sequence[ImageRow],
    observations: pd.DataFrame,
    lesions: pd.DataFrame | None,
    plot_ids: pd.Series,
    choice: ModelChoice,
) -> pd.DataFrame:
    """Each column is the mean over those of the plot's photos whose model can measure it."""
    cards, counting = choice.cards, choice.counting
    fractions, tallies = tables.fraction_table(used, cards), tables.tally_table(used, counting)
    plots = pd.Series([row.plot_id for row in used], dtype=str)
    measured = combine_photos(fractions, observations[observations["weight"] > 0], plot_ids)
    if 2 * sum(map(_is_close_up, used)) > len(used):
        flags = without_flag(measured["flags"], "low_cover")
        measured["flags"] = with_flag(flags, CLOSE_UP, measured["plant_frac"].notna())
    if counting:
        classes = list(dict.fromkeys(name for card in counting for name in counted_classes(card)))
        counts = over_photos(tallies, plots, lesions, plot_ids, classes)
        is_bare = has_flag(measured["flags"], "no_canopy").to_numpy()
        measured = measured.join(where_known(counts, np.ones(len(counts), bool), is_bare))
    if len(cards) > 1:
        each = pd.concat([fractions, tallies], axis=1).filter(_BY_PART).astype(float)
        for card in cards:
            own = np.array([row.card == card for row in used], bool)
            groups = each[own].groupby(plots[own])
            table = groups.mean().reindex(plot_ids).round(DECIMALS - 2)
            table.insert(0, "n_images", groups.size().reindex(plot_ids, fill_value=0))
            measured = measured.join(table.add_prefix(_prefix(card)).reset_index(drop=True))
        photos = measured[[_prefix(card) + "n_images" for card in cards]]
        measured["flags"] = with_flag(measured["flags"], "parts_differ", _has_unusual_mix(photos))
    return measured


def _is_close_up(row: ImageRow) -> bool:
    """Say whether a photo may be of single leaves, since neither its extent nor its model shows a canopy."""
    n_pixels = 0 if row.counts is None else row.counts.sum()
    is_wide = n_pixels * (row.working_gsd_m or 0) ** 2 >= _LEAST_CANOPY_M2
    return row.leaves is not None or not (is_wide or (row.card and row.card.reads_field))


def _has_unusual_mix(photos: pd.DataFrame) -> pd.Series:
    """Which plots, given their numbers of photos of each part. Their pooled columns are not comparable."""
    shares = photos.div(photos.sum(axis=1), axis=0)
    return ((shares - shares.median()).abs() > _MIX_TOLERANCE).any(axis=1)


def part_lesion_columns(choice: ModelChoice) -> dict[str, str]:
    """The lesion column of each plant part, and its meaning."""
    return {
        _prefix(card) + LESION_COUNT: f"Mean number of lesions in a photo of the {card.part or 'other parts'}"
        for card in (choice.cards if len(choice.models) > 1 and choice.counting else [])
    }


def _prefix(card: ModelCard) -> str:
    """It must not make a class's column, as `leaf` and `lesion_count` would for a class `leaf_lesion`."""
    return f"{part_key(card.part) or 'other'}_part_"
