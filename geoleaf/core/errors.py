"""The error that a user can put right."""

from collections.abc import Iterable


class GeoleafError(Exception):
    """A problem with the input or the machine. The message gives the file, the fact and the fix."""


class Interrupted(GeoleafError):
    """The work was cut short through no fault of its input, and the same command will resume it."""


def counted(count: int, noun: str, plural: str = "") -> str:
    """Return "1 plot" or "2 plots". Give `plural` where adding an s will not do: "plot is", "plots are"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {plural or noun + 's'}"


def listing(items: Iterable[object], most: int = 8) -> str:
    """Quote the first few items for a message, and count the rest."""
    names = [f"'{item}'" for item in items]
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
