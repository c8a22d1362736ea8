"""What a running command tells its caller. Only the CLI prints these."""

import contextlib
import contextvars
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import TypeVar

T = TypeVar("T")
_MOST_ON_A_TOPIC = 5


@dataclass(frozen=True)
class Progress:
    """`done` of a stage's `total` steps are finished."""

    stage: str
    done: int
    total: int


@dataclass(frozen=True)
class Notice:
    """Something the user should read, which does not stop the work."""

    message: str


Event = Progress | Notice
Listener = Callable[[Event], None]


def ignore(event: Event) -> None:
    """The listener of a caller who wants no events."""


def tracked(items: Iterable[T], stage: str, total: int, listener: Listener) -> Iterator[T]:
    """Pass items through, reporting each as one step of a stage."""
    listener(Progress(stage, 0, total))
    for done, item in enumerate(items, 1):
        yield item
        listener(Progress(stage, done, total))


@dataclass
class _Audience:
    listener: Listener
    told: dict[str, set[str]] = field(default_factory=dict)


_audience: contextvars.ContextVar[_Audience | None] = contextvars.ContextVar("audience", default=None)


@contextlib.contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send to a listener whatever is announced while a command runs."""
    token = _audience.set(_Audience(listener))
    try:
        yield
    finally:
        _audience.reset(token)


def hand_over_to(listener: Listener) -> None:
    """Send the running command's further announcements to a listener that wraps its first one."""
    if _audience.get():
        _audience.set(_Audience(listener))


def announce(message: str, topic: str) -> None:
    """Give a notice from code that is passed no listener, such as a reader of files.

    A command hears each message once, and only the first few on a topic. Outside a command it is a warning.
    """
    audience = _audience.get()
    if audience is None:
        warnings.warn(message, stacklevel=2)
        return
    told = audience.told.setdefault(topic, set())
    if message not in told and len(told) < _MOST_ON_A_TOPIC:
        told.add(message)
        audience.listener(Notice(message))
