"""The page that `geoleaf evaluate` writes about objects."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import matplotlib as mpl
import numpy as np
import pandas as pd
import shapely
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from geoleaf.core.objects import Objects
from geoleaf.outputs.palette import to_rgb
from geoleaf.reports.evaluation_parts import (
    N_WORST,
    agreement_figure,
    confusion_figure,
    introduce_model,
    new_report,
)
from geoleaf.reports.page import Report, new_figure
from geoleaf.training.objects.evaluation import (
    LOW_CONFIDENCE,
    ObjectEvaluation,
    ObjectJudge,
    ObjectModelResult,
    PictureCounts,
    Sighted,
)
from geoleaf.training.objects.metrics import CocoScores

_PANEL_PX = 620
_RIGHT, _MISSED, _FALSE, _CROWD = "#00e5ff", "#ffd400", "#ff2bd6", "#b0b0b0"
_MOST_CAPTIONED = 25
_MOST_CLASSES_DRAWN = 20
_DEFINITIONS = (
    "IoU is the overlap of a found and a labelled object over their union, of their boxes or of their masks.",
    "Average precision (AP) is the area under a class's precision-recall curve, from pycocotools, with "
    f"detections down to a confidence of {LOW_CONFIDENCE}. mAP is its mean over labelled classes. At 0.5, "
    "an object is found if its IoU is 0.5 or more. At 0.5:0.95, ten such thresholds are averaged.",
    "The confusion matrix takes boxes with a confidence of 0.5 or more, and pairs them with labels at an IoU "
    "of 0.5 or more whatever their class, the best overlap first.",
    "Precision, recall and counts take the objects that scoring would count, paired in the same way. Lin's "
    "concordance is 1 only if the counts are equal in every picture. Bias is found minus labelled.",
    "An unpaired object that lies mostly in a crowd, or in unlabelled pixels, counts for nothing.",
    "A semantic model's objects are the connected regions of its infected classes.",
    "Time is that of the machine that made this report, with other pictures in work.",
)


def write_object_report(
    evaluation: ObjectEvaluation,
    judges: Sequence[ObjectJudge],
    sighted: Sequence[Sequence[Sighted]],
    path: Path,
) -> None:
    report = new_report(evaluation, _headlines)
    for judge, result, seen in zip(judges, evaluation.models, sighted, strict=True):
        _add_figures(report, result)
        by_name = {each.sample.name: each for each in seen}
        if worst := worst_pictures(result.pictures):
            report.figure(
                _legend(), "The worst pictures: the labels on the left, what was found on the right."
            )
        for picture in worst:
            report.panels(_panels(by_name[picture.name], judge), _caption(picture))
    report.heading("How the figures are defined")
    report.bullets(_DEFINITIONS)
    report.write(path)


def worst_pictures(pictures: Sequence[PictureCounts]) -> list[PictureCounts]:
    faulty = [each for each in pictures if each.missed or each.false_alarms]
    return sorted(faulty, key=lambda each: -each.missed - each.false_alarms)[:N_WORST]


def _kinds(result: ObjectModelResult) -> dict[str, CocoScores]:
    return {"Box": result.box} | ({"Mask": result.mask} if result.mask else {})


def _headlines(result: ObjectModelResult) -> dict[str, float | None]:
    return {
        "Box mAP at 0.5": result.box.map50,
        "Box mAP at 0.5:0.95": result.box.map50_95,
        "Mask mAP at 0.5": result.mask.map50 if result.mask else None,
        "Mask mAP at 0.5:0.95": result.mask.map50_95 if result.mask else None,
        "Counted from a confidence of": result.min_confidence,
        "Count concordance": result.counts.concordance,
        "Count bias, a picture": result.counts.bias,
        "Count RMSE, a picture": result.counts.rmse,
        "Milliseconds a picture": result.ms_per_picture,
        "Weights, MB": result.size_mb,
    }


def _add_figures(report: Report, result: ObjectModelResult) -> None:
    introduce_model(report, result)
    report.table(
        _class_table(result), f"Each class. Objects count from a confidence of {result.min_confidence:g}."
    )
    if result.box.map50 is not None:
        report.figure(_curves(result), "Precision against recall, at an IoU of 0.5.")
    if len(result.per_class) <= _MOST_CLASSES_DRAWN:
        counts = np.array([list(row.values()) for row in result.confusion.values()])
        names = list(result.per_class)
        figure = confusion_figure(
            counts, [*names, "nothing labelled"], [*names, "not found"], "{count:,}\n{share:.0%}"
        )
        report.figure(figure, "Matched boxes: how many, and their share of the row.")
    else:
        report.text("The confusion matrix is too large to draw. It is in metrics.json.")
    pairs = [(each.labelled, each.found) for each in result.pictures]
    report.figure(
        agreement_figure(pairs, "count"), f"Counts in {result.counts.n:,} pictures. On the line, both agree."
    )


def _class_table(result: ObjectModelResult) -> pd.DataFrame:
    counts = result.per_class.values()
    figures = {"Precision": [each.precision for each in counts], "Recall": [each.recall for each in counts]}
    for kind, scores in _kinds(result).items():
        figures[f"{kind} AP at 0.5"] = [each.ap50 for each in scores.per_class.values()]
        figures[f"{kind} AP at 0.5:0.95"] = [each.ap50_95 for each in scores.per_class.values()]
    rows = [(name, each.labelled, each.found) for name, each in result.per_class.items()]
    return pd.DataFrame(rows, columns=["Class", "Labelled", "Found"]).join(pd.DataFrame(figures, dtype=float))


def _curves(result: ObjectModelResult) -> Figure:
    kinds, colours = _kinds(result), mpl.color_sequences["tab10"]
    names = [name for name, each in result.box.per_class.items() if each.precision_curve]
    figure = new_figure(3.0 + 3.6 * len(kinds), max(3.8, 0.23 * len(names)))
    for axes, (kind, scores) in zip(
        figure.subplots(1, len(kinds), squeeze=False)[0], kinds.items(), strict=True
    ):
        for k, name in enumerate(names):
            style = {"color": colours[k % 10], "linestyle": ("-", "--", ":")[k // 10 % 3], "clip_on": False}
            axes.step(np.linspace(0, 1, 101), scores.per_class[name].precision_curve, **style)
        axes.set(xlim=(0, 1), ylim=(0, 1.02), xlabel="Recall", ylabel="Precision", title=kind)
    figure.legend(figure.axes[0].lines, names, loc="outside right upper", frameon=False)
    return figure


def _legend() -> Figure:
    keys = {"paired": _RIGHT, "missed": _MISSED, "false alarm": _FALSE, "crowd or unlabelled": _CROWD}
    figure = new_figure(9, 0.35)
    handles = [Line2D([], [], color=colour, linewidth=3) for colour in keys.values()]
    figure.legend(handles, list(keys), loc="center", ncols=len(keys), frameon=False)
    return figure


def _panels(sighted: Sighted, judge: ObjectJudge) -> dict[str, np.ndarray]:
    sample = sighted.sample
    matching, scale = sighted.counted, _PANEL_PX / max(sample.size_px)
    size = [max(1, round(side * scale)) for side in sample.size_px]
    left = cv2.resize(sample.load(), size, interpolation=cv2.INTER_AREA)
    right = left.copy()
    if sample.crowds:
        _draw(left, sample.crowds, scale, [_CROWD] * len(sample.crowds), [])
    names = [each.name for each in judge.classes] if len(judge.classes) > 2 else ["", ""]
    labelled, found = matching.labelled, matching.found
    _draw(
        left,
        labelled,
        scale,
        np.where(matching.is_missed, _MISSED, _RIGHT),
        [names[k] for k in labelled.classes],
    )
    captions = [f"{value:.2f} {names[k]}" for k, value in zip(found.classes, found.confidence, strict=True)]
    _draw(right, found, scale, np.where(matching.is_right, _RIGHT, _FALSE), captions)
    return {"Labelled": left, "Found": right}


def _draw(
    panel: np.ndarray,
    objects: Objects,
    scale: float,
    colours: Sequence[str] | np.ndarray,
    captions: list[str],
) -> None:
    shapes = shapely.box(*objects.boxes.T) if objects.outlines is None else objects.outlines
    for shape, colour in zip(shapes, colours, strict=True):
        rings = shapely.get_rings(shapely.get_parts(shape))
        lines = [(shapely.get_coordinates(ring) * scale).astype(np.int32) for ring in rings]
        cv2.polylines(panel, lines, True, to_rgb(colour), 2, cv2.LINE_AA)
    if len(captions) <= _MOST_CAPTIONED:
        for text, (x, y), colour in zip(captions, objects.boxes[:, :2] * scale, colours, strict=False):
            _write(panel, text.strip(), int(x), int(y), colour)


def _write(panel: np.ndarray, text: str, x: int, y: int, colour: str) -> None:
    """Write text just above a box's corner, and within the panel."""
    if text:
        (width, height), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 0.4, 1)
        x, y = max(0, min(x, panel.shape[1] - width - 2)), max(y, height + 5)
        cv2.rectangle(panel, (x, y - height - 5), (x + width + 2, y), to_rgb(colour), cv2.FILLED)
        cv2.putText(panel, text, (x + 1, y - 3), cv2.FONT_HERSHEY_SIMPLEX, 0.4, (0, 0, 0), 1, cv2.LINE_AA)


def _caption(picture: PictureCounts) -> str:
    return (
        f"{picture.name}: {picture.labelled:,} labelled and {picture.found:,} found. "
        f"Missed: {picture.missed:,}. False alarms: {picture.false_alarms:,}."
    )
