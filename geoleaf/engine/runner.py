"""Where tiles are worked on. Every runner gives the same results, in any order."""

from collections.abc import Generator, Sequence
from typing import NamedTuple, Protocol

from geoleaf.core.field import FieldReading
from geoleaf.core.scene import Image
from geoleaf.core.threads import in_threads
from geoleaf.engine.plan import Tile
from geoleaf.engine.tile import Predictor, TileResult, measure_tile


class Source(NamedTuple):
    """An image, and what a runner needs to know of it."""

    image: Image
    name: str = ""
    """Tells it from the run's other images."""
    sweep_px: float | None = None
    """The width of the columns that it is best read in."""
    field: FieldReading | None = None
    """The survey's field. Without it, a model that reads the field learns it from this image alone."""


Results = Generator[tuple[Tile, TileResult], None, None]


class Runner(Protocol):
    @property
    def model(self) -> Predictor:
        """The model, whose tile shape the plan follows."""

    def run(self, source: Source, tiles: Sequence[Tile]) -> Results: ...


class Threads:
    """This machine's cores. With `pack`, results are also compressed there, ready for a checkpoint."""

    def __init__(self, model: Predictor, workers: int | None = None, *, pack: bool = False) -> None:
        self.model, self._workers, self._pack = model, workers, pack

    def run(self, source: Source, tiles: Sequence[Tile]) -> Results:
        def work(tile: Tile) -> tuple[Tile, TileResult]:
            result = measure_tile(source.image, self.model, tile)
            return tile, result.with_packed() if self._pack else result

        return in_threads(work, tiles, self._workers)
