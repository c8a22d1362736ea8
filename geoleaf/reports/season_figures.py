"""The figures of the season's report. Arrays are shaped (plots, dates), with NaN for what is missing."""

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from geoleaf.reports.page import ACCENT, MARK, new_figure

_MOST_CURVES = 3000
_MOST_PANELS, _PANELS_ACROSS = 16, 4


def progress_curves(days: np.ndarray, values: np.ndarray, day_label: str, trait: str) -> Figure:
    figure = new_figure(8, 4)
    axes = figure.add_subplot()
    shown = np.stack([days, values], axis=-1)[:: 1 + len(days) // _MOST_CURVES]
    curves = [curve[np.isfinite(curve[:, 1])] for curve in shown]
    opacity = float(np.clip(5 / np.sqrt(len(curves)), 0.08, 0.8))
    axes.add_collection(LineCollection(curves, colors=MARK, linewidths=0.8, alpha=opacity))
    low, middle, high = np.nanquantile(values, [0.1, 0.5, 0.9], axis=0)
    day = np.median(days, axis=0)
    axes.plot(day, middle, color=ACCENT, marker="o", linewidth=2, label="median")
    axes.plot(day, low, color=ACCENT, linestyle="--", linewidth=1, label="10th and 90th percentiles")
    axes.plot(day, high, color=ACCENT, linestyle="--", linewidth=1)
    axes.set(xlabel=day_label, ylabel=trait)
    figure.legend(frameon=False, loc="outside upper center", ncols=2)
    return figure


def histograms_by_date(values: np.ndarray, dates: list[str], trait: str) -> Figure:
    """One panel a date on shared axes, or an even choice of dates where there are many."""
    chosen = np.unique(np.linspace(0, len(dates) - 1, _MOST_PANELS).round().astype(int))
    across = min(len(chosen), _PANELS_ACROSS)
    down = -(-len(chosen) // across)
    figure = new_figure(8, 0.6 + 1.7 * down)
    panels = figure.subplots(down, across, sharex=True, sharey=True, squeeze=False).ravel()
    bins = _bins(values[np.isfinite(values)])
    for axes, date in zip(panels, chosen, strict=False):
        axes.stairs(*np.histogram(values[:, date], bins), fill=True, color=MARK)
        axes.set_title(dates[date], fontsize=10)
    for axes in panels[len(chosen) :]:
        axes.set_visible(False)
    figure.supxlabel(trait, fontsize=10)
    figure.supylabel("Plots", fontsize=10)
    return figure


def _bins(values: np.ndarray) -> np.ndarray:
    """A bin for each grade, if the values are a few whole numbers."""
    if np.ptp(values) <= 20 and np.array_equal(values, values.round()):
        return np.arange(values.min() - 0.5, values.max() + 1)
    return np.histogram_bin_edges(values, 20)
