"""The figures of the genotype report."""

import numpy as np
import pandas as pd
from matplotlib.colors import CenteredNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.special import ndtri

from geoleaf.outputs.webmap.short_names import short_names
from geoleaf.reports.page import ACCENT, INK, MARK, new_figure

_MOST_NAMED = 50
_LONGEST_NAME = 40
_LETTER_IN = 0.075
_Z_95 = 1.96


def ranking(table: pd.DataFrame, trait: str) -> Figure:
    """`table` has `genotype`, `blup`, `blup_se` and `is_check`, the best first."""
    is_named = len(table) <= _MOST_NAMED
    names = list(map(str, table["genotype"]))
    if max(map(len, names), default=0) > _LONGEST_NAME:
        names = short_names(names)
    names_in = _LETTER_IN * max(map(len, names), default=0)
    figure = new_figure(5 + names_in, 1.2 + 0.17 * len(table)) if is_named else new_figure(8, 4.5)
    axes = figure.add_subplot()
    places, blup = np.arange(1, len(table) + 1), table["blup"].to_numpy()
    reach, is_check = _Z_95 * table["blup_se"].to_numpy(), table["is_check"].to_numpy()
    axes.hlines(places, blup - reach, blup + reach, color=MARK, linewidth=1, alpha=1 if is_named else 0.35)
    axes.scatter(blup, places, s=16 if is_named else 5, color=INK, zorder=2)
    if is_check.any():
        axes.scatter(
            blup[is_check], places[is_check], s=40, color=ACCENT, marker="D", zorder=3, label="check"
        )
        axes.legend(frameon=False)
    if is_named:
        axes.set_yticks(places, names, fontsize=8)
    axes.set(xlabel=trait, ylabel="" if is_named else "Rank", ylim=(len(table) + 1, 0))
    return figure


def field(
    plots: pd.DataFrame, rows: np.ndarray, columns: np.ndarray, row_name: str, column_name: str
) -> Figure:
    """The plots' `value`, `trend` and `residual`, each at its place."""
    (row_numbers, down), (column_numbers, across) = (
        np.unique(a, return_inverse=True) for a in (rows, columns)
    )
    figure = new_figure(8, 4)
    panels = figure.subplots(1, 3, sharex=True, sharey=True)
    reach = float(plots[["trend", "residual"]].abs().to_numpy().max()) or 1.0
    for axes, name in zip(panels, ("value", "trend", "residual"), strict=True):
        grid = np.full((len(row_numbers), len(column_numbers)), np.nan)
        grid[down, across] = plots[name]
        norm, colours = (None, "viridis") if name == "value" else (CenteredNorm(0, reach), "PuOr_r")
        edges = _edges(column_numbers), _edges(row_numbers)
        mesh = axes.pcolormesh(*edges, grid, cmap=colours, norm=norm, rasterized=True)
        figure.colorbar(mesh, ax=axes, location="bottom")
        axes.set(title=name.capitalize(), xlabel=column_name, facecolor="#bbbbbb")
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    panels[0].set_ylabel(row_name)
    panels[0].yaxis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1))
    return figure


def residuals(plots: pd.DataFrame) -> Figure:
    figure = new_figure(8, 3.2)
    spread, quantiles = figure.subplots(1, 2, sharey=True)
    errors = plots["residual"].to_numpy()
    spread.scatter(plots["value"] - errors, errors, s=10, color=MARK, alpha=0.6, linewidths=0)
    spread.axhline(0, color=INK, linewidth=0.8)
    spread.set(xlabel="Fitted value", ylabel="Residual")
    normal = ndtri((np.arange(len(errors)) + 0.5) / len(errors))
    quantiles.scatter(normal, np.sort(errors), s=10, color=MARK, linewidths=0)
    quantiles.plot(normal[[0, -1]], errors.std() * normal[[0, -1]], color=INK, linewidth=0.8)
    quantiles.set_xlabel("Normal quantile")
    return figure


def _edges(centres: np.ndarray) -> np.ndarray:
    half_step = np.diff(centres).min() / 2 if len(centres) > 1 else 0.5
    return np.r_[centres[0] - half_step, (centres[1:] + centres[:-1]) / 2, centres[-1] + half_step]
