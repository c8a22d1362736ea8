"""Running tiles, or whole pictures, on a Dask cluster."""

import contextlib
import itertools
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass
from typing import TypeVar

import distributed

from geoleaf.core.errors import GeoleafError, Interrupted
from geoleaf.core.events import Listener, Notice
from geoleaf.core.scene import Image
from geoleaf.engine.plan import Tile
from geoleaf.engine.runner import Results, Source
from geoleaf.engine.tile import Predictor, TileResult, measure_tile

Shared = TypeVar("Shared")
Result = TypeVar("Result")
Opener = Callable[[], Predictor]
"""Gives a worker its own copy of the model. It is pickled, and called for every task."""

_TILES_PER_TASK = 4
"""Neighbours share blocks of the file."""
_MIN_TASKS_IN_FLIGHT = 8
_CONNECT_TIMEOUT_S = 30


class Cluster:
    """Runs the tiles of a raster, which the workers read for themselves, or tasks of any other kind."""

    def __init__(self, client: distributed.Client, model: Predictor, opener: Opener) -> None:
        self._client, self.model, self.opener = client, model, opener

    def run(self, source: Source, tiles: Sequence[Tile]) -> Results:
        waiting, running = self._submit(source, tiles), dict[distributed.Future, Sequence[Tile]]()
        finished = distributed.as_completed(loop=self._client.loop)
        with _failing_as_interrupted():
            while True:
                room = self._most_in_flight() - len(running)
                for future, batch in itertools.islice(waiting, max(room, 0)):
                    running[future] = batch
                    finished.add(future)
                if not running:
                    return
                for future in finished.next_batch():
                    yield from zip(running.pop(future), map(TileResult.unpack, future.result()), strict=True)

    def map(self, shared: Shared, tasks: Iterable[Callable[[Shared], Result]]) -> Iterator[Result]:
        """Call each task on a worker, which is sent `shared` only once. Results come in the tasks' order."""
        running = deque[distributed.Future]()
        with _failing_as_interrupted():
            common = self._share(shared)
            for task in tasks:
                with warnings.catch_warnings():  # a task may hold a whole photo
                    warnings.filterwarnings("ignore", "Sending large graph")
                    running.append(self._client.submit(task, common, pure=False))
                if len(running) >= self._most_in_flight():
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()

    def _submit(
        self, source: Source, tiles: Sequence[Tile]
    ) -> Iterator[tuple[distributed.Future, Sequence[Tile]]]:
        image = self._share(source.image) if tiles else None
        for start in range(0, len(tiles), _TILES_PER_TASK):
            batch = tiles[start : start + _TILES_PER_TASK]
            yield self._client.submit(_Task(self.opener, batch), image, pure=False), batch

    def _share(self, value: object) -> distributed.Future:
        # A task, not scattered data, so that the scheduler can make it again if its worker dies.
        return self._client.submit(lambda: value, pure=False)

    def _most_in_flight(self) -> int:
        return max(_MIN_TASKS_IN_FLIGHT, 2 * sum(self._client.nthreads().values()))


@dataclass(frozen=True)
class _Task:
    opener: Opener
    tiles: Sequence[Tile]

    def __call__(self, image: Image) -> list[bytes]:
        return [measure_tile(image, self.opener(), tile).with_packed().packed for tile in self.tiles]


@contextlib.contextmanager
def connected(address: str, model: Predictor, opener: Opener, progress: Listener) -> Iterator[Cluster]:
    try:
        client = distributed.Client(address, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise GeoleafError(f"No Dask scheduler answers at {address} ({error}). Check the address.") from error
    with contextlib.closing(client):
        if not client.nthreads():
            progress(Notice(f"The scheduler at {address} has no workers yet. Waiting for them."))
        yield Cluster(client, model, opener)


@contextlib.contextmanager
def _failing_as_interrupted() -> Iterator[None]:
    try:
        yield
    except (CancelledError, OSError, distributed.KilledWorker) as error:
        raise Interrupted(f"The cluster failed: {error}. Give the same command to resume.") from error
