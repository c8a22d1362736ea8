"""Streaming work through threads, in bounded memory."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from joblib import cpu_count

Job = TypeVar("Job")
Result = TypeVar("Result")

MAX_DEFAULT_WORKERS = 16


def default_workers() -> int:
    """One per core that this process may use, within a container's quota."""
    return min(cpu_count(), MAX_DEFAULT_WORKERS)


def in_threads(
    work: Callable[[Job], Result], jobs: Iterable[Job], workers: int | None, *, ahead: int | None = None
) -> Generator[Result, None, None]:
    """As `map`, with only `ahead` results ever waiting to be taken: three for each worker, unless given."""
    workers = workers or default_workers()
    ahead = 3 * workers if ahead is None else ahead
    pool = ThreadPoolExecutor(workers)
    running: deque[Future[Result]] = deque()
    try:
        for job in jobs:
            running.append(pool.submit(work, job))
            if len(running) > ahead:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
