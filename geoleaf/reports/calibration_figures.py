"""The figures of the calibration report."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from geoleaf.outputs.palette import LOST_CANOPY
from geoleaf.reports.page import ACCENT, INK, MARK, new_figure

_GROUPS = ("full canopy", "thin or bare")


def scores_against_ratings(rated: pd.DataFrame, thin: np.ndarray, ends: tuple[float, float]) -> Figure:
    """`rated` has `rating` and `cv_score`."""
    figure = new_figure(8, 3.8)
    pairs, errors = figure.subplots(1, 2)
    pairs.plot(ends, ends, color=INK, linewidth=0.8)
    for rows, colour, label in zip((~thin, thin), (MARK, LOST_CANOPY), _GROUPS, strict=True):
        if rows.any():
            x, y = rated.loc[rows, "rating"], rated.loc[rows, "cv_score"]
            pairs.scatter(x, y, s=22, color=colour, alpha=0.55, linewidths=0, label=label)
    pairs.set(xlabel="Rating", ylabel="Score, with the plot left out", aspect="equal")
    pairs.legend(frameon=False)
    errors.hist((rated["cv_score"] - rated["rating"]).round(6), bins=21, color=MARK)
    errors.axvline(0, color=INK, linewidth=0.8)
    errors.set(xlabel="Score minus rating", ylabel="Plots")
    return figure


def fractions_by_rating(rated: pd.DataFrame, means: pd.DataFrame) -> Figure:
    """A panel for each fraction that `means` has after its `rating` and `plots`."""
    fractions = list(means.columns[2:])
    figure = new_figure(8, 2.6)
    for axes, name in zip(figure.subplots(1, len(fractions), squeeze=False)[0], fractions, strict=True):
        axes.scatter(rated["rating"], rated[name], s=10, color=MARK, alpha=0.4, linewidths=0)
        axes.plot(means["rating"], means[name], color=ACCENT, marker="o", markersize=3)
        axes.set_xlabel("Rating")
        axes.set_title(name, fontsize=10)
    return figure


def error_by_photos(errors: pd.DataFrame) -> Figure:
    figure = new_figure(5, 2.8)
    axes = figure.add_subplot()
    axes.plot(errors["photos"], errors["rmse"], color=MARK, marker="o")
    axes.set(xlabel="Photos per plot", ylabel="RMSE", xticks=errors["photos"], ylim=(0, None))
    return figure


def score_histogram(scores: np.ndarray, thin: np.ndarray, ends: tuple[float, float]) -> Figure:
    figure = new_figure(8, 2.8)
    axes = figure.add_subplot()
    known = np.isfinite(scores)
    groups = [scores[known & ~thin], scores[known & thin]]
    axes.hist(groups, bins=24, range=ends, stacked=True, color=[MARK, LOST_CANOPY], label=_GROUPS)
    axes.set(xlabel="Score", ylabel="Plots")
    axes.legend(frameon=False)
    return figure
