"""The searches that place a trial's flights, each made once and then remembered."""

import functools
from collections.abc import Callable, MutableMapping, Sequence
from dataclasses import dataclass

from geoleaf.core.errors import GeoleafError
from geoleaf.plots.ground_move import GroundMove
from geoleaf.plots.rigid import Unsettled
from geoleaf.scenes.orthomosaic import Orthomosaic
from geoleaf.survey.placing.field import Field, Look, Place

_LOOKS_KEPT = 4


@dataclass(frozen=True)
class Flight:
    """One orthomosaic survey of a trial.

    Attributes:
        name: What messages call it.
        fingerprint: Text that changes whenever its imagery does.
        rasters: Opens its imagery.
        known: The move that puts the plots on it, where the user vouches for that.
    """

    name: str
    fingerprint: str
    rasters: Callable[[], Sequence[Orthomosaic]]
    known: GroundMove | None = None


class Searches:
    """Finds a layout on flights. Each answer is a place, or the reason why there is none.

    `memory` holds earlier answers for this layout, and gains the new ones. `used` names those asked for.
    """

    def __init__(self, field: Field, memory: MutableMapping[str, Place | str]) -> None:
        self.field = field
        self.used: set[str] = set()
        self._memory = memory
        self._cached_look = functools.lru_cache(_LOOKS_KEPT)(self._read)

    def look(self, flight: Flight, start: GroundMove | None = None) -> Look:
        return self._cached_look(flight, start or GroundMove())

    def on_rows(self, flight: Flight, start: GroundMove | None = None) -> Place | str:
        """Find the layout's place by a flight's own rows, from where it is drawn or from `start`."""
        key = f"rows {flight.fingerprint} {start}"
        return self._recalled(key, lambda: self.field.on_rows(self.look(flight, start)))

    def link(self, earlier: Flight, later: Flight) -> Place | str:
        """Find the move from one flight's ground to another's."""
        key = f"link {earlier.fingerprint} {later.fingerprint}"
        return self._recalled(key, lambda: self.field.by_reference(self.look(earlier), self.look(later)))

    def _read(self, flight: Flight, start: GroundMove) -> Look:
        return self.field.look(flight.rasters(), start)

    def _recalled(self, key: str, search: Callable[[], Place]) -> Place | str:
        self.used.add(key)
        if key not in self._memory:
            try:
                self._memory[key] = search()
            except Unsettled as reason:
                self._memory[key] = str(reason)
            except GeoleafError:  # scoring will report it, and it may be mended by the next run
                return "its imagery could not be read"
        return self._memory[key]
