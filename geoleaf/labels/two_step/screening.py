"""Which workers to believe, judged by how their outlines overlap those of the others."""

import math
import statistics
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from enum import StrEnum
from typing import NamedTuple


class Pair(NamedTuple):
    """Two workers' outlines of one lesion."""

    lesion_id: str
    worker_a: str
    worker_b: str
    iou: float


class Standing(StrEnum):
    ok = "ok"
    flagged = "flagged"
    unconfirmed = "unconfirmed"
    trusted = "trusted"
    rejected = "rejected"


class Worker(NamedTuple):
    name: str
    standing: Standing
    n_pairs: int
    mean_iou: float
    """With every other worker. NaN if there is no pair."""
    screened_iou: float
    """With the workers who agree among themselves, which is what decides. NaN if there is no such pair."""

    @property
    def is_used(self) -> bool:
        return self.standing not in (Standing.flagged, Standing.rejected)


_Overlaps = Mapping[str, list[tuple[str, float]]]


def screen(
    names: Iterable[str],
    pairs: Iterable[Pair],
    min_iou: float,
    trusted: Collection[str] = (),
    rejected: Collection[str] = (),
) -> list[Worker]:
    """Flag the workers whose mean IoU is under `min_iou`.

    With three workers to a lesion, one who draws at random halves the plain mean of the other two. So the
    mean that counts is with the workers who agree among themselves. Someone who never shared a lesion with
    any of those is unconfirmed: a disagreement between two such workers does not say who is wrong.
    """
    overlaps: _Overlaps = defaultdict(list)
    for _, a, b, iou in pairs:
        overlaps[a].append((b, iou))
        overlaps[b].append((a, iou))
    everyone = sorted(set(names))
    panel = _panel(set(everyone) - set(rejected), overlaps, min_iou)
    workers = []
    for name in everyone:
        plain = _mean([iou for _, iou in overlaps[name]])
        screened = _mean([iou for other, iou in overlaps[name] if other in panel])
        if name in rejected or name in trusted:
            standing = Standing.rejected if name in rejected else Standing.trusted
        elif math.isnan(screened):
            standing = Standing.unconfirmed
        else:
            standing = Standing.flagged if screened < min_iou else Standing.ok
        workers.append(Worker(name, standing, len(overlaps[name]), plain, screened))
    return workers


def _panel(names: set[str], overlaps: _Overlaps, min_iou: float) -> set[str]:
    """Drop the worst worker until each one left has a mean of `min_iou` with the others left."""
    shared = {name: [iou for other, iou in overlaps[name] if other in names] for name in sorted(names)}
    totals = {name: math.fsum(ious) for name, ious in shared.items()}
    counts = {name: len(ious) for name, ious in shared.items()}
    means = {name: totals[name] / count for name, count in counts.items() if count}
    while means and means[worst := min(means, key=means.__getitem__)] < min_iou:
        del means[worst]
        for other, iou in overlaps[worst]:
            if other in means:
                totals[other] -= iou
                counts[other] -= 1
                if counts[other]:
                    means[other] = totals[other] / counts[other]
                else:
                    del means[other]
    return set(means)


def _mean(values: list[float]) -> float:
    return statistics.fmean(values) if values else math.nan
