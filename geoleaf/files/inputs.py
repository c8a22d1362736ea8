"""The guard that stops a command from replacing a file that it reads, even with `--overwrite`.

A command is wrapped in `protects_inputs`. Its inputs are then the files that its arguments name, and those
that a reader opens for it, such as a folder's `calibration.json`. `files.atomic` checks each write.
"""

import contextlib
import contextvars
import functools
import inspect
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import ParamSpec, TypeVar

from geoleaf.core.errors import GeoleafError
from geoleaf.core.events import ignore, listening

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
_inputs: contextvars.ContextVar[set[str]] = contextvars.ContextVar("inputs")


def protects_inputs(command: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Wrap a command, so that nothing it writes replaces what it reads. Only `output` names no input.

    What the readers announce goes to the command's `progress`.
    """
    signature = inspect.signature(command)

    @functools.wraps(command)
    def guarded(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        token = _inputs.set(set())
        try:
            arguments = signature.bind(*args, **kwargs).arguments
            for name, value in arguments.items():
                if name != "output":
                    note_inputs(value if isinstance(value, list | tuple) else [value])
            with listening(arguments.get("progress") or ignore):
                return command(*args, **kwargs)
        finally:
            _inputs.reset(token)

    return guarded


def note_inputs(paths: Iterable[object]) -> None:
    """Record that the running command reads these files. Anything that is not a path is ignored."""
    _inputs.get(set()).update(str(path) for path in paths if isinstance(path, str | Path))


def refuse_to_replace_inputs(targets: Iterable[Path]) -> None:
    """Stop if one of the files about to be replaced is an input, under any name or through a link."""
    replaced = {_identity(path) for path in targets} - {None}
    if not replaced:
        return
    for path in sorted(_inputs.get(set())):
        if _identity(path) in replaced:
            raise GeoleafError(
                f"{path} is read by this command, which would replace it. Choose another name for -o."
            )


def _identity(path: str | Path) -> tuple[int, int | str] | None:
    """Identify a file by its number, or by its path on a network drive that numbers no files."""
    with contextlib.suppress(OSError, ValueError):
        stat = Path(path).stat()
        return stat.st_dev, stat.st_ino or os.path.normcase(Path(path).resolve())
    return None
