"""Going through a survey's photos or frames, on this machine or on a cluster."""

import contextlib
import math
import warnings
from collections.abc import Generator, Iterable, Iterator, Sequence

from geoleaf.core.events import tracked
from geoleaf.core.threads import in_threads
from geoleaf.survey.pictures.on_cluster import on_cluster
from geoleaf.survey.pictures.work import Job, Outcome, PictureWork, Scene
from geoleaf.survey.protocol import Bench

_MOST_PIXELS_AHEAD = 150_000_000


@contextlib.contextmanager
def measured_pictures(
    work: PictureWork[Job, Scene, Outcome], jobs: Sequence[Job], stage: str, bench: Bench
) -> Iterator[Iterable[tuple[Job, Outcome]]]:
    """Give each job in turn, with its outcome."""
    outcomes = on_cluster(work, jobs, bench, bench.remote) if bench.remote else _here(work, jobs, bench)
    # Each decoding sets and restores the process's warning filters, which threads do in any order.
    with warnings.catch_warnings(), contextlib.closing(outcomes):
        warnings.filterwarnings("ignore", module=r"PIL\.")
        yield tracked(zip(jobs, outcomes, strict=True), stage, len(jobs), bench.progress)


def _here(
    work: PictureWork[Job, Scene, Outcome], jobs: Sequence[Job], bench: Bench
) -> Generator[Outcome, None, None]:
    """Decode the next pictures while the model works on one, so that it is not left waiting."""
    largest_px = max((math.prod(job.picture.tags.size) for job in jobs), default=1)
    ahead = min(bench.workers // 2, _MOST_PIXELS_AHEAD // largest_px)
    with contextlib.closing(in_threads(work.scene_of, jobs, max(ahead, 1), ahead=ahead)) as scenes:
        for job, scene in zip(jobs, scenes, strict=True):
            yield work.measure(job, scene, bench)
