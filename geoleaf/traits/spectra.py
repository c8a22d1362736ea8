"""From a meter's sums to each plot's indices, band means and histograms."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from geoleaf.core.card import ModelCard
from geoleaf.core.columns import PLOT_ID
from geoleaf.core.indices import CANOPY_ENDING
from geoleaf.core.meter import N_BINS, Meter
from geoleaf.traits.fractions import DECIMALS, NO_CANOPY_BELOW

_HISTOGRAM_TOTAL = 10_000


class Views(NamedTuple):
    """Rows of a meter's sums. Each is of one plot, and counts towards it by its weight."""

    sums: np.ndarray
    plot_ids: np.ndarray
    weights: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence[Self], meter: Meter) -> Self:
        nothing = (meter.zeros(0), np.empty(0, object), np.empty(0))
        return cls(*map(np.concatenate, zip(nothing, *parts, strict=True)))

    def by_plot(self, plot_ids: pd.Series) -> np.ndarray:
        """Return a row of sums for each of these plots."""
        places = pd.Index(plot_ids).get_indexer(pd.Index(self.plot_ids))
        used = np.flatnonzero((places >= 0) & (self.sums[:, 0] > 0))
        shares = self.weights[used] / self.sums[used, 0]
        totals = np.zeros((len(plot_ids), self.sums.shape[1]))
        for total, column in zip(totals.T, self.sums.T, strict=True):
            total[:] = np.bincount(places[used], shares * column[used], len(total))
        return totals


def mean_columns(sums: np.ndarray, meter: Meter, card: ModelCard) -> pd.DataFrame:
    """Return the index and band columns. Those of the canopy need a model that finds all of it."""
    parts = meter.parts(sums)
    with np.errstate(invalid="ignore", divide="ignore"):
        of_plot = parts.of_plot[..., 0] / parts.of_plot[..., 1]
        of_canopy = parts.of_canopy[..., 0] / parts.of_canopy[..., 1]
    of_canopy[parts.of_canopy[..., 1] < NO_CANOPY_BELOW * parts.pixels[:, None]] = np.nan
    columns = {}
    for number, measure in enumerate(meter.measures):
        columns[measure.name] = of_plot[:, number]
        if measure in meter.indices and "healthy" in card.roles and not card.finds_objects:
            columns[measure.name + CANOPY_ENDING] = of_canopy[:, number]
    return pd.DataFrame(columns).replace([np.inf, -np.inf], np.nan).round(DECIMALS)


def histogram_table(sums: np.ndarray, meter: Meter, plot_ids: pd.Series) -> pd.DataFrame | None:
    """Return the `histograms` layer. A cell lists the share of a plot in each bin, in ten-thousandths."""
    if not (meter.histograms and len(sums)):
        return None
    counts = meter.parts(sums).histograms
    totals = np.maximum(counts.sum(axis=2, keepdims=True), np.finfo(float).tiny)
    shares = np.rint(counts / totals * _HISTOGRAM_TOTAL).astype(int)
    pattern = " ".join(["%d"] * N_BINS)
    cells = {
        name: [pattern % tuple(row) for row in shares[:, number].tolist()]
        for number, name in enumerate(meter.histograms)
    }
    return pd.DataFrame({PLOT_ID: plot_ids.to_numpy(), **cells})


def quantiles(cells: pd.Series, levels: tuple[float, ...]) -> np.ndarray:
    """Return quantiles of a column of the `histograms` layer, from 0 to 1 along its bins. NaN if empty."""
    counts = np.array([cell.split() for cell in cells], float).reshape(-1, N_BINS)
    with np.errstate(invalid="ignore"):
        shares = counts / counts.sum(axis=1, keepdims=True)
    before = np.cumsum(shares, axis=1) - shares
    filled = [((level - before) / np.maximum(shares, 1e-12)).clip(0, 1).mean(axis=1) for level in levels]
    return np.column_stack(filled)
