"""The listener that collects what a result records of its own making."""

import contextlib
import time
from collections.abc import Iterable, Iterator

from geoleaf.core.concerns import Concern, merged
from geoleaf.core.events import Event, Listener, Notice, Progress, hand_over_to


class Journal:
    """A listener that passes events on, and keeps the concerns, notices and timings for the record."""

    def __init__(self, listener: Listener) -> None:
        self._listener = listener
        self.concerns: list[Concern] = []
        self.notices: list[str] = []
        self.timings_s: dict[str, float] = {}
        self._stage_starts: dict[str, float] = {}
        hand_over_to(self)

    def __call__(self, event: Event) -> None:
        if isinstance(event, Concern):
            self.concerns[:] = merged([*self.concerns, event])
        elif isinstance(event, Notice):
            self.notices.append(event.message)
        if isinstance(event, Progress):
            now = time.perf_counter()
            self.timings_s[event.stage] = round(now - self._stage_starts.setdefault(event.stage, now), 3)
        self._listener(event)

    def inherit(self, concerns: Iterable[Concern]) -> None:
        """Take on the concerns of a result that this one is made from."""
        for concern in concerns:
            self(concern)

    @contextlib.contextmanager
    def timing(self, step: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.timings_s[step] = round(time.perf_counter() - start, 3)
