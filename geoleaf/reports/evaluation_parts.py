"""The parts that the evaluation pages for pixels and for objects share."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from geoleaf.reports.page import MARK, Report, new_figure
from geoleaf.training.judging import EvaluationRecord, JudgedModel, Result

N_WORST = 6


def new_report(
    evaluation: EvaluationRecord[Result], headlines: Callable[[Result], dict[str, float | None]]
) -> Report:
    """Start the page with its notices, and a table with a row for each figure and a column for each model."""
    which = "All" if evaluation.split == "all" else f"The {evaluation.split} split:"
    subtitle = f"{which} {evaluation.n_pictures:,} pictures. {evaluation.credit}".strip()
    report = Report(f"Evaluation on {evaluation.dataset}", subtitle)
    for notice in evaluation.notices:
        report.warning(notice)
    columns = {result.model: headlines(result) for result in evaluation.models}
    table = pd.DataFrame(columns, dtype=float).dropna(how="all").rename_axis("").reset_index()
    report.table(table, "Figures that a model or these labels cannot give are left out.")
    return report


def introduce_model(report: Report, result: JudgedModel) -> None:
    report.heading(result.model)
    if result.refine:
        report.text(f"Refined with a CRF, {result.refine.label}. The speed includes it.")
    if result.training_data:
        report.text("Trained on:")
        report.bullets(result.training_data)


def confusion_figure(
    counts: np.ndarray, labelled: Sequence[str], predicted: Sequence[str], cell_text: str
) -> Figure:
    """Shade each cell by its share of its row. `cell_text` is a format of `count` and `share`."""
    shares = counts / counts.sum(axis=1, keepdims=True).clip(min=1)
    room = 0.07 * max(map(len, labelled))
    figure = new_figure(1.5 + room + 0.8 * len(predicted), 0.8 + room / 2 + 0.55 * len(labelled))
    axes = figure.subplots()
    axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1, edgecolors="white")
    for row, column in np.argwhere(counts):
        share = shares[row, column]
        text = cell_text.format(count=counts[row, column], share=share)
        colour = "white" if share > 0.6 else "black"
        axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", color=colour)
    places = np.arange(len(predicted)) + 0.5
    axes.set_xticks(places, predicted, rotation=30, ha="right", rotation_mode="anchor")
    axes.set_yticks(np.arange(len(labelled)) + 0.5, labelled)
    axes.set(xlabel="Predicted", ylabel="Labelled", ylim=(len(labelled), 0))
    return figure


def agreement_figure(pairs: Sequence[tuple[float | None, float | None]], quantity: str) -> Figure:
    """Plot each picture's predicted value against its labelled one. A shared mark is larger."""
    values = np.array(pairs, float)
    points, times = np.unique(values[np.isfinite(values).all(axis=1)], axis=0, return_counts=True)
    top = 1.05 * max(points.max(), 1)
    figure = new_figure(4.5, 4.2)
    axes = figure.subplots()
    axes.axline((0, 0), slope=1, color="grey", linewidth=1)
    areas = times * min(18, 500 / times.max()) + 4
    axes.scatter(points[:, 0], points[:, 1], s=areas, color=MARK, alpha=0.8, clip_on=False)
    axes.set(xlim=(0, top), ylim=(0, top), xlabel=f"Labelled {quantity}", ylabel=f"Predicted {quantity}")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True))
    return figure
