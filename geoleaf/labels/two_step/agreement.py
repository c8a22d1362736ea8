"""How well the outlines of one lesion agree, and whether that is enough to keep it."""

import itertools
import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np
import shapely

from geoleaf.core.errors import GeoleafError
from geoleaf.core.grid import Window
from geoleaf.labels.two_step.answers import Answer, filled
from geoleaf.labels.two_step.batch import Lesion
from geoleaf.labels.two_step.screening import Pair

MAX_ANSWERS = 200
_ON_LINE_SHARE = 0.25
_WHOLE_LINE_SHARE = 0.75
_LINE_SLACK_PX = 2.0
_EDGE_PX = 2.0


@dataclass(frozen=True)
class Rules:
    """When workers' outlines count as agreeing. The defaults are the maize leaf blight paper's."""

    min_worker_iou: float = 0.5
    min_pair_iou: float = 0.6
    n_outlines: int = 3

    def __post_init__(self) -> None:
        for option, iou in (("--min-worker-iou", self.min_worker_iou), ("--min-pair-iou", self.min_pair_iou)):
            if not 0 <= iou < 1:
                raise GeoleafError(f"{option} is {iou:g}. Give a share from 0 to under 1, such as 0.6.")
        if self.n_outlines < 2:
            raise GeoleafError(f"--outlines is {self.n_outlines}. It takes at least 2 to agree.")


class Status(StrEnum):
    kept = "kept"
    too_few = "too_few"
    disagreed = "disagreed"
    off_line = "off_line"


class Drawn(NamedTuple):
    """One worker's polygons, and the crop that they were drawn on, in the picture's pixels."""

    worker: str
    polygons: list[np.ndarray]
    crop: Window


@dataclass(frozen=True)
class Compared:
    lesion: Lesion
    window: Window
    """The largest crop of it that was sent out."""
    outlines: list[Drawn]
    iou: np.ndarray
    """Of each outline with each. NaN where neither covers a pixel."""

    @property
    def pairs(self) -> list[Pair]:
        return [
            Pair(self.lesion.id, a.worker, b.worker, float(self.iou[i, j]))
            for (i, a), (j, b) in itertools.combinations(enumerate(self.outlines), 2)
            if not np.isnan(self.iou[i, j])
        ]


@dataclass(frozen=True)
class Verdict:
    compared: Compared
    status: Status
    n_used: int
    """Outlines by workers who passed the screening."""
    agreeing: list[Drawn]
    """The outlines that vote. Empty unless the lesion is kept."""
    min_iou: float
    """The worst pair among those, or among all that were used if it is not kept."""
    n_needed: int = 0
    is_whole: bool = False
    """False if the lesion may go on beyond its outlines."""

    @property
    def lesion(self) -> Lesion:
        return self.compared.lesion


def compare(lesion: Lesion, answers: Sequence[Answer], padding_px: int) -> Compared:
    """Work out the IoU of every pair of a lesion's outlines."""
    if len(answers) > MAX_ANSWERS:
        raise GeoleafError(
            f"{answers[0].source}: {len(answers):,} workers answered {answers[0].task.name}, and the limit "
            f"is {MAX_ANSWERS}. Remove some of their answers."
        )
    window = lesion.window(max([padding_px, *(each.task.padding_px for each in answers)]))
    outlines = []
    for each in sorted(answers, key=lambda each: each.worker):
        crop = lesion.window(each.task.padding_px)
        outlines.append(Drawn(each.worker, each.points(crop), crop))
    bits = [np.packbits(filled(each.polygons, window)) for each in outlines]
    iou = np.ones((len(bits), len(bits)))
    for (i, a), (j, b) in itertools.combinations(enumerate(bits), 2):
        either = int(np.bitwise_count(a | b).sum())
        iou[i, j] = iou[j, i] = int(np.bitwise_count(a & b).sum()) / either if either else math.nan
    return Compared(lesion, window, outlines, iou)


def judge(compared: Compared, used_workers: Collection[str], rules: Rules) -> Verdict:
    """Keep a lesion if enough outlines lie on its line, and all agree with each other.

    Later rounds add outlines, so one poor outline must not bar a lesion for good. But among many, a few
    agree by chance: those that agree must be at least half, with no rival group of their size.
    """
    lesion = compared.lesion
    iou = compared.iou
    used = [k for k, each in enumerate(compared.outlines) if each.worker in used_workers]
    share = {k: _share_of_line(compared.outlines[k], lesion) for k in used}
    on_line = [k for k in used if share[k] >= _ON_LINE_SHARE]
    group = _agreeing(on_line, iou, rules.min_pair_iou)
    rival = _agreeing([k for k in on_line if k not in group], iou, rules.min_pair_iou)
    n_needed = max(rules.n_outlines - len(group), len(on_line) - 2 * len(group), len(rival) - len(group) + 1)
    if n_needed > 0:
        status = Status.disagreed if 2 * len(on_line) > len(used) else Status.off_line
        status = Status.too_few if len(used) < rules.n_outlines else status
        return Verdict(compared, status, len(used), [], _worst(used, iou), n_needed)
    agreeing = [compared.outlines[k] for k in group]
    is_short = np.median([share[k] for k in group]) < _WHOLE_LINE_SHARE
    is_whole = not is_short and not any(_reaches_edge(each, lesion) for each in agreeing)
    return Verdict(compared, Status.kept, len(used), agreeing, _worst(group, iou), is_whole=is_whole)


def _agreeing(members: list[int], iou: np.ndarray, min_iou: float) -> list[int]:
    """Drop the outline that fails with the most others, until every pair left passes."""
    group = list(members)
    while group:
        within = np.nan_to_num(iou[np.ix_(group, group)])
        failures = (within <= min_iou).sum(axis=1)
        if not failures.any():
            break
        del group[np.lexsort((within.sum(axis=1), -failures))[0]]
    return group


def _worst(members: list[int], iou: np.ndarray) -> float:
    return float(np.nan_to_num(iou[np.ix_(members, members)]).min()) if len(members) > 1 else math.nan


def _share_of_line(outline: Drawn, lesion: Lesion) -> float:
    """Measure the share of the line in an outline's hull. A straight line may leave a curved lesion."""
    if not outline.polygons:
        return 0.0
    hull = shapely.multipoints(np.concatenate(outline.polygons)).convex_hull
    along = shapely.points(np.linspace(lesion.line[:2], lesion.line[2:], 41))
    return float(shapely.dwithin(hull, along, _LINE_SLACK_PX).mean())


def _reaches_edge(outline: Drawn, lesion: Lesion) -> bool:
    """Say whether an outline runs into a side of its crop beyond which the picture goes on."""
    points = np.concatenate(outline.polygons)
    crop = np.array(outline.crop)
    gaps = np.abs(np.concatenate([points.min(axis=0), points.max(axis=0)]) - crop)
    return bool(((gaps < _EDGE_PX) & (crop != (0, 0, *lesion.picture.size))).any())
