"""Plot values from several pictures of the same plants, whose areas must never be added."""

import numpy as np
import pandas as pd

from geoleaf.core.card import ModelCard
from geoleaf.core.columns import PLOT_ID
from geoleaf.traits.fractions import DECIMALS, NO_CANOPY_BELOW, count_columns, fractions_of, plot_flags

SPREAD = "severity_sd"
_CELL = [PLOT_ID, "cell_x", "cell_y"]


def combine_photos(fractions: pd.DataFrame, used: pd.DataFrame, plot_ids: pd.Series) -> pd.DataFrame:
    """The mean of each photo's fractions, as in the peanut paper, and their spread.

    `used` has the photos' observations, in the same order.
    """
    groups = fractions.groupby(used[PLOT_ID].to_numpy())
    table = groups.mean().reindex(plot_ids).round(DECIMALS).reset_index(drop=True)
    table[SPREAD] = groups["severity_pct"].std().reindex(plot_ids).round(DECIMALS - 2).to_numpy()
    of_plants = table.columns.difference(["plant_frac", "green_cover"])
    table.loc[table["plant_frac"] < NO_CANOPY_BELOW, of_plants] = np.nan
    return _with_counts(table.assign(coverage=np.nan), used, plot_ids)


def combine_frames(
    observations: pd.DataFrame, plot_ids: pd.Series, card: ModelCard, coverage: np.ndarray
) -> pd.DataFrame:
    """The weighted mean of the views. `coverage` is the share of each plot that their union shows."""
    counts = observations[count_columns(card)]
    weighted = counts.mul(observations["weight"] / counts.sum(axis=1), axis=0).groupby(observations[PLOT_ID])
    table = fractions_of(weighted.sum().reindex(plot_ids, fill_value=0).to_numpy(float), card)
    return _with_counts(
        table.assign(coverage=coverage.clip(0, 1).round(DECIMALS - 2)), observations, plot_ids
    )


def frame_observations(pieces: pd.DataFrame, card: ModelCard) -> pd.DataFrame:
    """One row for each frame and plot, from one for each frame and piece of a plot.

    `pieces` has `plot_id`, `image`, `cell_x`, `cell_y`, `coverage` (the piece's share of the plot),
    `quality`, `gsd_mm` and the counts.
    A row's counts keep their total, and take the proportions of the ground that it stands for.
    """
    columns = count_columns(card)
    weights = piece_weights(pieces)
    totals = pieces[columns].sum(axis=1)
    parts = pieces[columns].mul(weights / totals, axis=0)
    parts = parts.assign(coverage=pieces["coverage"], weight=weights, total=totals)
    views = [pieces["image"], pieces[PLOT_ID]]
    rows = parts.groupby(views, sort=False).sum()
    rows[columns] = rows[columns].mul(rows.pop("total") / rows["weight"], axis=0).round().astype(np.int64)
    rows["gsd_mm"] = pieces["gsd_mm"].groupby(views, sort=False).first()
    return rows.reset_index()[[PLOT_ID, "image", *columns, "coverage", "weight", "gsd_mm"]]


def piece_weights(pieces: pd.DataFrame) -> pd.Series:
    """Divide each cell of a plot among the frames that see it, by their quality."""
    cells = [pieces[name] for name in _CELL]
    claims = pieces["coverage"] * pieces["quality"]
    shares = claims / claims.groupby(cells).transform("sum")
    return shares * pieces["coverage"].groupby(cells).transform("max")


def _with_counts(table: pd.DataFrame, observations: pd.DataFrame, plot_ids: pd.Series) -> pd.DataFrame:
    groups = observations.groupby(PLOT_ID)
    table["gsd_mm"] = groups["gsd_mm"].median().reindex(plot_ids).round(3).to_numpy(float)
    table["n_images"] = groups.size().reindex(plot_ids, fill_value=0).to_numpy()
    return table.assign(flags=plot_flags(table))
