"""Going through a survey's photos or frames, on this machine or on a cluster."""

import contextlib
import math
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence

from geoleaf.core.events import tracked
from geoleaf.core.threads import default_workers, in_threads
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
    with _decoding_in_threads(), contextlib.closing(outcomes):
        yield tracked(zip(jobs, outcomes, strict=True), stage, len(jobs), bench.progress)


def looked_at(look: Callable[[Job], Outcome], jobs: Sequence[Job]) -> list[Outcome]:
    """Apply a function that decodes a picture to a few jobs, on this machine's cores."""
    with _decoding_in_threads():
        return list(in_threads(look, jobs, min(default_workers(), 1 + _room_for(jobs))))


def _here(
    work: PictureWork[Job, Scene, Outcome], jobs: Sequence[Job], bench: Bench
) -> Generator[Outcome, None, None]:
    """Decode the next pictures while the model works on one, so that it is not left waiting."""
    ahead = min(bench.workers // 2, _room_for(jobs))
    with contextlib.closing(in_threads(work.scene_of, jobs, max(ahead, 1), ahead=ahead)) as scenes:
        for job, scene in zip(jobs, scenes, strict=True):
            yield work.measure(job, scene, bench)


def _room_for(jobs: Sequence[Job]) -> int:
    """Count the pictures that may be in memory besides the one that is being worked on."""
    return _MOST_PIXELS_AHEAD // max((math.prod(job.picture.tags.size) for job in jobs), default=1)


@contextlib.contextmanager
def _decoding_in_threads() -> Iterator[None]:
    """Restore the process's warning filters, which each decoding sets and threads restore in any order."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module=r"PIL\.")
        yield
