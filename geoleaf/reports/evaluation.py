"""The page that `geoleaf evaluate` writes about pixels."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from geoleaf.core.sample import Sample
from geoleaf.outputs.palette import class_colours, to_rgb
from geoleaf.reports.evaluation_parts import (
    N_WORST,
    agreement_figure,
    confusion_figure,
    introduce_model,
    new_report,
)
from geoleaf.reports.page import Report, new_figure
from geoleaf.training.evaluation import Evaluation, Judge, ModelResult, PictureResult, Prediction
from geoleaf.training.metrics import Scores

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


def write_report(
    evaluation: Evaluation, judges: Sequence[Judge], samples: Sequence[Sample], path: Path
) -> None:
    report = new_report(evaluation, _headlines)
    by_name = {sample.name: sample for sample in samples}
    for judge, result in zip(judges, evaluation.models, strict=True):
        _add_figures(report, result)
        report.figure(_legend(judge), "The worst pictures: as taken, labelled, predicted, and the errors.")
        for picture in worst_pictures(result.pictures):
            sample = by_name[picture.name]
            rgb, allowed = sample.load()
            report.panels(
                _panels(rgb, judge.predict(sample, rgb, allowed), _colours(judge)), _caption(picture)
            )
    report.heading("How the figures are defined")
    report.bullets(_DEFINITIONS)
    report.write(path)


def worst_pictures(pictures: Sequence[PictureResult]) -> list[PictureResult]:
    """Pick the pictures furthest out in severity, and then those with the most wrong pixels."""
    by_severity = sorted((p for p in pictures if p.severity_error), key=lambda p: -abs(p.severity_error or 0))
    by_pixels = sorted(pictures, key=lambda p: -p.wrong_share)
    return list({p.name: p for p in by_severity[: N_WORST // 2] + by_pixels}.values())[:N_WORST]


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
    introduce_model(report, result)
    scores = result.scores
    report.table(_class_table(scores), "Each class.")
    counts = np.array([list(row.values()) for row in scores.confusion.values()])
    report.figure(
        confusion_figure(counts, list(scores.confusion), list(scores.per_class), "{share:.1%}"),
        "Confusion matrix: the share of each label's pixels in each class.",
    )
    if result.severity.n:
        pairs = [(each.labelled_severity_pct, each.predicted_severity_pct) for each in result.pictures]
        caption = f"Severity of {result.severity.n:,} pictures. On the line, both agree."
        report.figure(agreement_figure(pairs, "severity, %"), caption)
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


def _colours(judge: Judge) -> list[str]:
    return class_colours(judge.model.card.model_copy(update={"classes": judge.classes}))


def _legend(judge: Judge) -> Figure:
    names = [*(each.name for each in judge.classes), "error", "stripes: one of several"]
    handles = [Patch(color=colour) for colour in (*_colours(judge), _WRONG, "none")]
    figure = new_figure(9, 0.35 * -(-len(names) // 6))
    figure.legend(handles, names, loc="center", ncols=6, frameon=False)
    return figure


def _panels(rgb: np.ndarray, prediction: Prediction, colours: list[str]) -> dict[str, np.ndarray]:
    """Return the picture and three overlays of it, by their titles."""
    height, width = rgb.shape[:2]
    scale = _PANEL_PX / max(width, height)
    size = (max(1, round(width * scale)), max(1, round(height * scale)))
    picture = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)
    allowed, predicted = (
        cv2.resize(each, size, interpolation=cv2.INTER_NEAREST_EXACT).astype(int) for each in prediction[:2]
    )
    palette = np.array([to_rgb(colour) for colour in colours], np.uint8)
    wrong = (allowed != 0) & (allowed >> predicted & 1 == 0)
    return {
        "As taken": picture,
        "Labelled": _tinted(picture, palette[_striped(allowed)], allowed != 0),
        "Predicted": _tinted(picture, palette[predicted], np.ones_like(wrong)),
        "Errors": _tinted(picture, np.array(to_rgb(_WRONG)), wrong),
    }


def _striped(allowed: np.ndarray) -> np.ndarray:
    """Give each pixel one class, taking the allowed ones in turn along diagonal stripes."""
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
    labelled = picture.labelled_severity_pct
    predicted = picture.predicted_severity_pct
    return f"{caption} Severity is {labelled:.1f}% labelled, {predicted:.1f}% predicted."
