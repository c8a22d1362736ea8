"""Names such as `<ratings>` for the tables and layouts that a caller gives in place of files.

A command passes such a name on as it would a path, so that messages can name the input. The readers of
tables and layouts look it up here before they look on the disk.
"""

import contextlib
import contextvars
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_held: contextvars.ContextVar[dict[Path, Any]] = contextvars.ContextVar("held")


@contextlib.contextmanager
def holding() -> Iterator[None]:
    """Keep the objects that are named within this block, until it ends."""
    token = _held.set(dict(_held.get({})))
    try:
        yield
    finally:
        _held.reset(token)


def stand_in(value: object, name: str, suffix: str = "") -> Path:
    """Return a path, unlike any other in this command, that stands for an object."""
    objects = _held.get()
    name = name.replace("/", " ").replace("\\", " ")
    path = Path(f"<{name}>{suffix}")
    if path in objects:
        path = Path(f"<{name} {len(objects) + 1}>{suffix}")
    objects[path] = value
    return path


def held(path: Path) -> Any:
    """Return the object that a path stands for, or None for an ordinary path."""
    return _held.get({}).get(path)
