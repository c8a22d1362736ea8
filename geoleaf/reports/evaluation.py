"""The page that `geoleaf evaluate` writes."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from geoleaf.core.sample import Sample
from geoleaf.outputs.palette import class_colours, to_rgb
from geoleaf.reports.page import Report, new_figure
from geoleaf.training.evaluation import Evaluation, Judge, ModelResult, PictureResult, Prediction
from geoleaf.training.metrics import Scores
from geoleaf.training.objects.evaluation import ObjectEvaluation

N_WORST = 6
_PANEL_PX = 420
_WRONG = "#ff2bd6"
_DEFINITIONS = (
    "IoU is the overlap of labelled and predicted pixels over their union, pooled over all pictures.",
    "Mean IoU and mean accuracy (recall) are over the classes that the labels show. Weighted IoU weights "
    "them by labelled pixels. Global accuracy is the share of labelled pixels given a class they allow.",
    "A label such as non_plant/dead allows either class: only a third class is an error there. "
    "Unlabelled pixels count for nothing. A figure that the labels cannot give is left empty.",
    "Severity is the infected and dead share of a picture's plant pixels. Lin's concordance is 1 only if "
    "predicted and labelled severity are equal in every picture. Bias is predicted minus labelled.",
    "Speed is ONNX Runtime's on one core of the machine that made this report, with other pictures in work.",
)


def new_report(evaluation: Evaluation | ObjectEvaluation) -> Report:
    which = "All" if evaluation.split == "all" else f"The {evaluation.split} split:"
    subtitle = f"{which} {evaluation.n_pictures:,} pictures. {evaluation.credit}".strip()
    report = Report(f"Evaluation on {evaluation.dataset}", subtitle)
    for notice in evaluation.notices:
        report.warning(notice)
    return report


def write_report(
    evaluation: Evaluation, judges: Sequence[Judge], samples: Sequence[Sample], path: Path
) -> None:
    report = new_report(evaluation)
    report.table(_comparison(evaluation.models), "Empty cells are figures that these labels cannot give.")
    by_name = {sample.name: sample for sample in samples}
    for judge, result in zip(judges, evaluation.models, strict=True):
        _add_figures(report, result)
        report.figure(_legend(judge), "The worst pictures: as taken, labelled, predicted, and the errors.")
        for picture in worst_pictures(result.pictures):
            sample = by_name[picture.name]
            rgb, allowed = sample.load()
            report.picture(
                _panels(rgb, judge.predict(sample, rgb, allowed), _colours(judge)), _caption(picture)
            )
    report.heading("How the figures are defined")
    report.bullets(_DEFINITIONS)
    report.write(path)


def worst_pictures(pictures: Sequence[PictureResult]) -> list[PictureResult]:
    """Those furthest out in severity, and then those with the largest share of wrong pixels."""
    by_severity = sorted((p for p in pictures if p.severity_error), key=lambda p: -abs(p.severity_error or 0))
    by_pixels = sorted(pictures, key=lambda p: -p.wrong_share)
    return list({p.name: p for p in by_severity[: N_WORST // 2] + by_pixels}.values())[:N_WORST]


def _comparison(results: Sequence[ModelResult]) -> pd.DataFrame:
    """A row for each figure and a column for each model, which stays readable on a narrow page."""
    columns = {result.model: _headlines(result) for result in results}
    return pd.DataFrame(columns, dtype=float).rename_axis("").reset_index()


def _headlines(result: ModelResult) -> dict[str, float | None]:
    scores = result.scores
    return {
        **{f"IoU of {name}": each.iou for name, each in scores.per_class.items()},
        "IoU of all plant classes as one": scores.plant.iou if scores.plant else None,
        "Mean IoU": scores.mean_iou,
        "Weighted IoU": scores.weighted_iou,
        "Global accuracy": scores.global_accuracy,
        "Mean accuracy": scores.mean_accuracy,
        "Severity concordance": result.severity.concordance,
        "Severity bias, points": result.severity.bias,
        "Severity RMSE, points": result.severity.rmse,
        "Megapixels a second on one core": result.megapixels_per_s,
        "Milliseconds a picture on one core": result.ms_per_picture,
        "ONNX file, MB": result.size_mb,
    }


def _add_figures(report: Report, result: ModelResult) -> None:
    report.heading(result.model)
    if result.refine:
        report.text(f"Refined with a CRF, {result.refine.label}. The speed includes it.")
    if result.training_data:
        report.text("Trained on:")
        report.bullets(result.training_data)
    report.table(_class_table(result.scores), "Each class.")
    report.figure(
        _confusion(result.scores), "Confusion matrix: the share of each label's pixels in each class."
    )
    if result.severity.n:
        report.figure(
            _severity(result), f"Severity of {result.severity.n:,} pictures. On the line, both agree."
        )
    else:
        report.text("No picture has both a labelled and a predicted severity, so they cannot be compared.")


def _class_table(scores: Scores) -> pd.DataFrame:
    overlaps = scores.per_class | ({"all plant classes as one": scores.plant} if scores.plant else {})
    shares = scores.predicted_share_of_plant
    rows = [
        (name, each.labelled_px, each.iou, each.dice, each.precision, each.recall, shares.get(name))
        for name, each in overlaps.items()
    ]
    figures = ["IoU", "Dice", "Precision", "Recall", "Share of predicted plant pixels"]
    return pd.DataFrame(rows, columns=["Class", "Labelled pixels", *figures]).astype(
        dict.fromkeys(figures, float)
    )


def _confusion(scores: Scores) -> Figure:
    counts = np.array([list(row.values()) for row in scores.confusion.values()])
    shares = counts / counts.sum(axis=1, keepdims=True)
    figure = new_figure(2.5 + 1.1 * counts.shape[1], 1.0 + 0.55 * counts.shape[0])
    axes = figure.subplots()
    axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1, edgecolors="white")
    for (row, column), share in np.ndenumerate(shares):
        colour = "white" if share > 0.6 else "black"
        axes.text(column + 0.5, row + 0.5, f"{share:.1%}", ha="center", va="center", color=colour)
    axes.set_xticks(np.arange(counts.shape[1]) + 0.5, list(scores.per_class))
    axes.set_yticks(np.arange(counts.shape[0]) + 0.5, list(scores.confusion))
    axes.set(xlabel="Predicted", ylabel="Labelled", ylim=(counts.shape[0], 0))
    return figure


def _severity(result: ModelResult) -> Figure:
    pairs = [(each.labelled_severity_pct, each.predicted_severity_pct) for each in result.pictures]
    points = np.array(pairs, float)
    top = 1.05 * max(np.nanmax(points), 1.0)
    figure = new_figure(4.5, 4.2)
    axes = figure.subplots()
    axes.axline((0, 0), slope=1, color="grey", linewidth=1)
    axes.scatter(points[:, 0], points[:, 1], s=18, alpha=0.7, clip_on=False)
    axes.set(xlim=(0, top), ylim=(0, top), xlabel="Labelled severity, %", ylabel="Predicted severity, %")
    return figure


def _colours(judge: Judge) -> list[str]:
    return class_colours(judge.model.card.model_copy(update={"classes": judge.classes}))


def _legend(judge: Judge) -> Figure:
    names = [*(each.name for each in judge.classes), "error", "stripes: one of several"]
    handles = [Patch(color=colour) for colour in (*_colours(judge), _WRONG, "none")]
    figure = new_figure(9, 0.35 * -(-len(names) // 6))
    figure.legend(handles, names, loc="center", ncols=6, frameon=False)
    return figure


def _panels(rgb: np.ndarray, prediction: Prediction, colours: list[str]) -> np.ndarray:
    """The picture and three overlays: side by side, or two by two if the picture is wide."""
    height, width = rgb.shape[:2]
    is_wide = width > 1.2 * height
    scale = _PANEL_PX * (1.5 if is_wide else 1) / max(width, height)
    size = (max(1, round(width * scale)), max(1, round(height * scale)))
    picture = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)
    allowed, predicted = (
        cv2.resize(each, size, interpolation=cv2.INTER_NEAREST_EXACT).astype(int) for each in prediction[:2]
    )
    palette = np.array([to_rgb(colour) for colour in colours], np.uint8)
    wrong = (allowed != 0) & (allowed >> predicted & 1 == 0)
    panels = [
        picture,
        _tinted(picture, palette[_striped(allowed)], allowed != 0),
        _tinted(picture, palette[predicted], np.ones_like(wrong)),
        _tinted(picture, np.array(to_rgb(_WRONG)), wrong),
    ]
    framed = [np.pad(each, ((2, 2), (2, 2), (0, 0)), constant_values=255) for each in panels]
    return np.vstack([np.hstack(framed[:2]), np.hstack(framed[2:])]) if is_wide else np.hstack(framed)


def _striped(allowed: np.ndarray) -> np.ndarray:
    """A class for each pixel, which takes the allowed ones in turn along diagonal stripes."""
    stripes = np.indices(allowed.shape).sum(axis=0) // 4
    classes = np.zeros(allowed.shape, np.intp)
    for label in np.unique(allowed[allowed != 0]):
        members = np.flatnonzero(int(label) >> np.arange(16) & 1)
        classes[allowed == label] = members[stripes[allowed == label] % len(members)]
    return classes


def _tinted(picture: np.ndarray, colour: np.ndarray, where: np.ndarray) -> np.ndarray:
    return np.where(where[..., None], 0.35 * picture + 0.65 * colour, picture).astype(np.uint8)


def _caption(picture: PictureResult) -> str:
    caption = f"{picture.name}: {picture.wrong_share:.1%} of labelled pixels are wrong."
    if picture.severity_error is None:
        return caption
    labelled, predicted = picture.labelled_severity_pct, picture.predicted_severity_pct
    return f"{caption} Severity is {labelled:.1f}% labelled, {predicted:.1f}% predicted."
