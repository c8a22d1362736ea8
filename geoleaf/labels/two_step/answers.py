"""A worker's answer, whichever platform it came from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from geoleaf.core.errors import GeoleafError
from geoleaf.core.grid import Window
from geoleaf.labels.entries import Size
from geoleaf.labels.outlines import Outline
from geoleaf.labels.two_step.batch import Task

INSTRUCTIONS = (
    "Draw one polygon round the lesion that the red line runs along.",
    "Follow the edge of the damaged tissue closely, with 10 to 15 points.",
    "Leave out any other lesion in the picture.",
)
LABEL = "lesion"
_RESIZING_SLACK_PX = 1.5


@dataclass(frozen=True, eq=False)
class Answer:
    task: Task
    worker: str
    polygons: tuple[np.ndarray, ...]
    """Rows of x and y, as shares of the crop's width and height. Empty if the worker drew nothing."""
    shown: Size | None
    """The size of the crop that the worker saw."""
    source: Path
    answer_id: str = ""
    """The platform's own, which is the same in every download."""
    is_rejected: bool = False

    def points(self, crop: Window) -> list[np.ndarray]:
        """Give the polygons in the picture's pixels. A host may resize a crop, but not cut or turn it."""
        if self.shown and not _is_same_shape(self.shown, Size(crop.width, crop.height)):
            raise GeoleafError(
                f"{self.source}: {self.worker} saw {self.task.file_name} as {self.shown} pixels, but it is "
                f"{crop.width} x {crop.height}. Serve the crops as they were written, and send it out again."
            )
        return [each.clip(0, 1) * (crop.width, crop.height) + crop[:2] for each in self.polygons]


def filled(polygons: Iterable[np.ndarray], window: Window) -> np.ndarray:
    """Mark the pixels of a window whose centres are in any of these polygons."""
    mask = np.zeros((window.height, window.width), bool)
    outline = Outline(LABEL, tuple(points - window[:2] for points in polygons))
    for x0, y0, patch in outline.patches(Size(window.width, window.height)):
        mask[y0 : y0 + patch.shape[0], x0 : x0 + patch.shape[1]] |= patch
    return mask


def standing(answers: Sequence[Answer]) -> list[Answer]:
    """Keep each worker's last answer on each lesion, unless any download shows it as rejected."""
    rejected = {(each.task, each.answer_id) for each in answers if each.is_rejected and each.answer_id}
    # Label Studio names a worker by number in one export and by e-mail address in another.
    alias: dict[str, str] = {}
    first: dict[tuple[Task, str, bytes], Answer] = {}
    for each in answers:
        if each.answer_id and each.polygons:
            same = first.setdefault((each.task, each.answer_id, each.polygons[0].tobytes()), each)
            if same.source != each.source and same.worker.isdigit() != each.worker.isdigit():
                number, address = sorted([same.worker, each.worker], key=str.isdigit, reverse=True)
                alias[number] = address
    latest: dict[tuple[str, str], Answer] = {}
    for each in answers:
        if not each.is_rejected and (each.task, each.answer_id) not in rejected:
            worker = alias.get(each.worker, each.worker)
            latest[each.task.lesion_id, worker] = replace(each, worker=worker)
    return list(latest.values())


def _is_same_shape(shown: Size, crop: Size) -> bool:
    return abs(shown.width * crop.height - shown.height * crop.width) <= _RESIZING_SLACK_PX * max(crop)
