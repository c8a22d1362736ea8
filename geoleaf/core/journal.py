"""What a run remembers of its own making."""

import contextlib
import time
from collections.abc import Iterator

from geoleaf.core.events import Event, Listener, Notice, Progress


class Journal:
    """A listener that passes events on, and keeps the notices and the time of each step for `run.json`."""

    def __init__(self, listener: Listener) -> None:
        self._listener = listener
        self.notices: list[str] = []
        self.timings_s: dict[str, float] = {}
        self._stage_starts: dict[str, float] = {}

    def __call__(self, event: Event) -> None:
        if isinstance(event, Notice):
            self.notices.append(event.message)
        if isinstance(event, Progress):
            now = time.perf_counter()
            self.timings_s[event.stage] = round(now - self._stage_starts.setdefault(event.stage, now), 3)
        self._listener(event)

    @contextlib.contextmanager
    def timing(self, step: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.timings_s[step] = round(time.perf_counter() - start, 3)
