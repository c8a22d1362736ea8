"""The page on which a person checks what the screening decided."""

import functools
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from PIL import Image, ImageOps

from geoleaf.core.grid import Window
from geoleaf.labels.pictures import read_picture
from geoleaf.labels.two_step import tables
from geoleaf.labels.two_step.agreement import Compared, Rules, Status, Verdict
from geoleaf.labels.two_step.crops import drawn_crop
from geoleaf.labels.two_step.screening import Standing
from geoleaf.reports.page import ACCENT, MARK, Report, new_figure

_TILE_PX, _TILES_IN_ROW, _MOST_WORKERS_SHOWN = 260, 4, 12
_THEIRS, _OTHERS = (255, 220, 0), (0, 200, 255)
_MEANINGS = {
    Status.kept: "Its outlines agree, and it is in the masks.",
    Status.too_few: "Too few workers who passed the screening have outlined it.",
    Status.disagreed: "Its outlines differ. It may be blurred, or have no clear edge.",
    Status.off_line: "Most workers outlined nothing, or something that the line does not mark.",
}


def write_report(
    verdicts: Sequence[Verdict], lesions: pd.DataFrame, workers: pd.DataFrame, rules: Rules, path: Path
) -> None:
    ious = np.array([pair.iou for each in verdicts for pair in each.compared.pairs])
    counts = Counter(each.status for each in verdicts)
    flagged = list(workers["worker"][workers["status"] == Standing.flagged])
    report = Report("Agreement between workers")
    report.facts(
        {
            "Lesions": len(verdicts),
            "Kept": counts[Status.kept],
            "To send again": len(verdicts) - counts[Status.kept],
            "Workers": len(workers),
            "Flagged": len(flagged),
            "Median IoU": np.median(ious) if len(ious) else None,
        }
    )
    report.text(
        "IoU is the pixels in both of two outlines over the pixels in either. Agreement is not accuracy: "
        "workers who all draw too wide agree."
    )
    if len(ious):
        caption = f"Every pair of outlines. A kept lesion's pairs are all over {rules.min_pair_iou:g}."
        report.figure(_histogram(ious, rules.min_pair_iou), caption)
    _workers(report, verdicts, workers, flagged, rules)
    _lesions(report, verdicts, lesions, counts)
    report.write(path)


def _workers(
    report: Report, verdicts: Sequence[Verdict], workers: pd.DataFrame, flagged: list[str], rules: Rules
) -> None:
    report.heading("Workers")
    report.text(
        "mean_iou is with every other worker, and screened_iou with those who agree among themselves. "
        f"A worker whose screened_iou is under {rules.min_worker_iou:g} is flagged, and not used."
    )
    report.table(workers, f"As in {tables.WORKERS_FILE}, worst first.")
    if flagged:
        report.warning(
            "Look at a flagged worker's outlines before you refuse payment: a few hard lesions also give a "
            "low mean. To use them after all, add --trust and the worker's name."
        )
    for worker in flagged[:_MOST_WORKERS_SHOWN]:
        theirs = [each for each in verdicts if any(x.worker == worker for x in each.compared.outlines)]
        report.picture(_examples(theirs, worker), f"{worker} in yellow, and the other workers in blue.")


def _lesions(
    report: Report, verdicts: Sequence[Verdict], lesions: pd.DataFrame, counts: Counter[Status]
) -> None:
    report.heading("Lesions")
    rows = [(status.value, counts[status], meaning) for status, meaning in _MEANINGS.items()]
    report.table(pd.DataFrame(rows, columns=["status", "lesions", "meaning"]))
    for status in (Status.kept, Status.disagreed, Status.off_line):
        if chosen := sorted((each for each in verdicts if each.status == status), key=lambda v: v.min_iou):
            report.picture(_examples(chosen), f"{status.value}: examples, from least agreement to most.")
    if len(unsettled := lesions[lesions["status"] != Status.kept]):
        report.text(
            "The surroundings of these lesions are unlabelled in the masks. To send them out again, give "
            f"{tables.AGAIN_FILE} to geoleaf labels tasks."
        )
        report.table(unsettled.drop(columns=["x1", "y1", "x2", "y2", "n_agreeing"]))


def _histogram(ious: np.ndarray, threshold: float) -> Figure:
    figure = new_figure(height_in=2.8)
    axes = figure.subplots()
    axes.hist(ious, bins=25, range=(0, 1), color=MARK)
    axes.axvline(threshold, color=ACCENT)
    axes.set(xlabel="IoU", ylabel="Pairs", xlim=(0, 1))
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def _examples(verdicts: Sequence[Verdict], worker: str | None = None) -> np.ndarray:
    """A row of crops, evenly spread through the list."""
    picture = functools.lru_cache(1)(read_picture)
    tiles = []
    for k in np.unique(np.linspace(0, len(verdicts) - 1, _TILES_IN_ROW).round().astype(int)):
        compared = verdicts[k].compared
        polygons = [
            (points, _THEIRS if each.worker == worker else _OTHERS)
            for each in compared.outlines
            for points in each.polygons
        ]
        crop = drawn_crop(
            picture(compared.lesion.picture.path), compared.lesion, _close_up(compared), polygons
        )
        tile = ImageOps.pad(Image.fromarray(crop), (_TILE_PX, _TILE_PX), color="white")
        tiles.append(np.asarray(ImageOps.expand(tile, 3, "white")))
    return np.hstack(tiles)


def _close_up(compared: Compared) -> Window:
    drawn = [points for each in compared.outlines for points in each.polygons]
    points = np.concatenate([np.reshape(compared.lesion.line, (2, 2)), *drawn])
    box = Window.around(*points.min(axis=0), *points.max(axis=0))
    return box.grown(max(box.width, box.height, _TILE_PX // 2) // 4).clipped(compared.window)
