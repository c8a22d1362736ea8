"""The wrapper round every command, and what a caller sees who gives it no `progress`."""

import functools
import logging
import warnings
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from tqdm import tqdm

from geoleaf.core.concerns import Concern, merged
from geoleaf.core.events import Event, Notice, Progress
from geoleaf.files.in_memory import holding
from geoleaf.files.inputs import protects_inputs

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
_SECONDS_BEFORE_A_BAR = 2.0


class ConcernWarning(UserWarning):
    """The warning that a command gives for each reason to doubt its result.

    Attributes:
        concern: The `Concern`, with its `code`, `level` and `plots`.

    Example:
        >>> warnings.simplefilter("error", geoleaf.ConcernWarning)
    """

    def __init__(self, concern: Concern) -> None:
        super().__init__(concern)
        self.concern = concern


def show(event: Event) -> None:
    """Stand as a command's default `progress`. `command` puts a new `_Display` in its place for each call."""


class _Display:
    """A listener that draws a bar for long work, logs notices, and keeps concerns for the command's end."""

    def __init__(self) -> None:
        self.concerns: list[Concern] = []
        self._bars: dict[str, tqdm] = {}

    def __call__(self, event: Event) -> None:
        if isinstance(event, Concern):
            self.concerns.append(event)
        elif isinstance(event, Notice):
            logging.getLogger("geoleaf").info(event.message)
        else:
            self._advance(event)

    def _advance(self, event: Progress) -> None:
        if event.stage not in self._bars:
            self._bars[event.stage] = tqdm(desc=event.stage, delay=_SECONDS_BEFORE_A_BAR, unit="step")
        bar = self._bars[event.stage]
        bar.total = event.total
        bar.update(event.done - bar.n)
        if event.done >= event.total:
            self._bars.pop(event.stage).close()

    def close(self) -> None:
        for bar in self._bars.values():
            bar.close()


def command(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Wrap a command, so that it takes objects for files, replaces no input, and shows its events."""
    guarded = protects_inputs(function)

    @functools.wraps(function)
    def called(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        display = _Display()
        if kwargs.get("progress") in (None, show):
            kwargs["progress"] = display
        try:
            with holding():
                return guarded(*args, **kwargs)
        finally:
            display.close()
            for concern in merged(display.concerns):
                warnings.warn(ConcernWarning(concern), stacklevel=2)

    return called
