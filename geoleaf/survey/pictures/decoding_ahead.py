"""Decoding the next photos or frames while the model works on one, so that it is not left waiting."""

import contextlib
import math
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Protocol, TypeVar

from geoleaf.core.errors import GeoleafError
from geoleaf.core.events import tracked
from geoleaf.core.threads import in_threads
from geoleaf.scenes.camera.picture import DecodedPicture, Picture
from geoleaf.scenes.sorting import reason_from
from geoleaf.survey.protocol import Bench

_MOST_PIXELS_AHEAD = 150_000_000


class _OfPicture(Protocol):
    @property
    def picture(self) -> Picture: ...


Job = TypeVar("Job", bound=_OfPicture)
Scene = TypeVar("Scene", bound=DecodedPicture)


@contextlib.contextmanager
def decoded_ahead(
    decode: Callable[[Job], Scene], jobs: Sequence[Job], stage: str, bench: Bench
) -> Iterator[Iterable[tuple[Job, Scene | str]]]:
    """Each job in turn, with its scene or the reason why it has none."""

    def attempt(job: Job) -> tuple[Job, Scene | str]:
        try:
            return job, decode(job)
        except GeoleafError as error:
            return job, reason_from(error, job.picture.path)

    largest_px = max((math.prod(job.picture.tags.size) for job in jobs), default=1)
    ahead = min(bench.workers // 2, _MOST_PIXELS_AHEAD // largest_px)
    scenes = in_threads(attempt, jobs, max(ahead, 1), ahead=ahead)
    # Each decoding sets and restores the process's warning filters, which threads do in any order.
    with warnings.catch_warnings(), contextlib.closing(scenes):
        warnings.filterwarnings("ignore", module=r"PIL\.")
        yield tracked(scenes, stage, len(jobs), bench.progress)
