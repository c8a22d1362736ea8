"""Remembering where a result's files are, and finding them again."""

from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from geoleaf.core.errors import GeoleafError
from geoleaf.core.result import Result, Stored
from geoleaf.files.inputs import note_inputs

R = TypeVar("R", bound=Result)


def kept_in(result: R, path: Path) -> R:
    """Return a result that knows the folder, or the file, that it has been written to."""
    path = path.absolute()
    marker = path / result.record_file if path.is_dir() else path
    return replace(result, stored=Stored(path, marker, _stamp(marker)))


def files_of(result: Result) -> Path:
    """Return a result's folder or file, unless that has been replaced or removed since."""
    stored = result.stored
    if stored is None:
        raise GeoleafError(f"This {type(result).__name__} has no files. Give one that a command returned.")
    if not stored.marker.exists() or _stamp(stored.marker) != stored.stamp:
        raise GeoleafError(
            f"{stored.path} has been replaced or removed since this {type(result).__name__} was made. "
            "Open it again with geoleaf.read, or run the command again."
        )
    note_inputs([stored.marker])
    return stored.path


def _stamp(file: Path) -> tuple[int, int]:
    stat = file.stat()
    return stat.st_mtime_ns, stat.st_size
