"""The same tiles on a Dask cluster."""

import contextlib
import copy
import itertools
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass
from typing import Any

import distributed
import numpy as np

from geoleaf.core.errors import GeoleafError, Interrupted
from geoleaf.core.events import Listener, Notice
from geoleaf.core.grid import Window
from geoleaf.core.scene import Bands, Image, Pixels
from geoleaf.engine.plan import Tile
from geoleaf.engine.runner import Results, Runner, Source
from geoleaf.engine.spectra import as_stored
from geoleaf.engine.tile import Predictor, TileResult, measure_tile

Opener = Callable[[], Predictor]
"""Gives a worker its own copy of the model. It is pickled, and called for every task."""

_TILES_PER_TASK = 4
"""Neighbours share blocks of the file."""
_MIN_TASKS_IN_FLIGHT = 8
_CONNECT_TIMEOUT_S = 30


@dataclass(frozen=True)
class _Excerpt:
    """The part of a decoded picture that one tile needs."""

    window: Window
    part: Window
    pixels: Pixels
    stored_part: Window
    stored: Pixels
    """The picture's own pixels under the core, for its indices."""

    def read(self, window: Window) -> Pixels:
        """A worker with larger tiles reads past the halo, where what it gets changes nothing."""
        rgb = np.zeros((window.height, window.width, 3), np.uint8)
        valid, held = np.zeros(rgb.shape[:2], bool), window.clipped(self.part)
        for ours, its in zip((rgb, valid), self.pixels, strict=True):
            ours[held.slices(window)] = its[held.slices(self.part)]
        return Pixels(rgb, valid)

    def bands_at(self, columns: np.ndarray, rows: np.ndarray) -> Bands:
        return self.stored.bands_at(columns - self.stored_part.x0, rows - self.stored_part.y0)


class Cluster:
    """Workers read a raster for themselves. A picture is decoded here, once, and its tiles are sent."""

    def __init__(self, client: distributed.Client, model: Predictor, opener: Opener) -> None:
        self._client, self.model, self._opener = client, model, opener

    def run(self, source: Source, tiles: Sequence[Tile]) -> Results:
        waiting, running = self._submit(source, tiles), dict[distributed.Future, Sequence[Tile]]()
        finished = distributed.as_completed(loop=self._client.loop)
        with _failing_as_interrupted():
            while True:
                room = max(_MIN_TASKS_IN_FLIGHT, 2 * sum(self._client.nthreads().values())) - len(running)
                for future, batch in itertools.islice(waiting, max(room, 0)):
                    running[future] = batch
                    finished.add(future)
                if not running:
                    return
                for future in finished.next_batch():
                    yield from zip(running.pop(future), map(TileResult.unpack, future.result()), strict=True)

    def _submit(
        self, source: Source, tiles: Sequence[Tile]
    ) -> Iterator[tuple[distributed.Future, Sequence[Tile]]]:
        # A task, not scattered data, so that the scheduler can make it again if its worker dies.
        shared = self._client.submit(lambda: source.image, pure=False) if source.is_file and tiles else None
        size = _TILES_PER_TASK if source.is_file else 1
        for start in range(0, len(tiles), size):
            batch = tiles[start : start + size]
            image = shared or self._excerpt(source.image, batch[0])
            yield self._client.submit(_Task(self._opener, batch), image, pure=False), batch

    def _excerpt(self, image: Image, tile: Tile) -> _Excerpt:
        card = self.model.card
        part = tile.core.grown(card.margin_px).clipped(image.window)
        own = tile.metering.native_core(tile.core) if tile.metering else Window(0, 0, 1, 1)
        return _Excerpt(image.window, part, image.read(part), own, as_stored(image)[0].read(own))


@dataclass(frozen=True)
class _Task:
    opener: Opener
    tiles: Sequence[Tile]

    def __call__(self, image: Image) -> list[bytes]:
        return [measure_tile(image, self.opener(), tile).with_packed().packed for tile in self.tiles]


@contextlib.contextmanager
def connected(address: str, model: Predictor, opener: Opener, progress: Listener) -> Iterator[Runner]:
    try:
        client = distributed.Client(address, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise GeoleafError(f"No Dask scheduler answers at {address} ({error}). Check the address.") from error
    with contextlib.closing(client):
        if not client.nthreads():
            progress(Notice(f"The scheduler at {address} has no workers yet. Waiting for them."))
        yield Cluster(client, _with_workers_tiles(model, client, opener), opener)


def _with_workers_tiles(model: Predictor, client: distributed.Client, opener: Opener) -> Predictor:
    """Copy the model with a worker's tile shape. A GPU would pad each of a CPU's small tiles to its own."""
    planned: Any = copy.copy(model)
    with _failing_as_interrupted():
        planned.tile_shape = client.submit(lambda: opener().tile_shape, pure=False).result()
    return planned


@contextlib.contextmanager
def _failing_as_interrupted() -> Iterator[None]:
    try:
        yield
    except (CancelledError, OSError, distributed.KilledWorker) as error:
        raise Interrupted(f"The cluster failed: {error}. Give the same command to resume.") from error
