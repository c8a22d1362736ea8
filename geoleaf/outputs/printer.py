"""Printing a sheet, in a second process if one has been made ready.

Loading Matplotlib and drawing with it is a quarter of a small survey's time, and threads cannot share that
work. So the command line has another core load it while the images are measured.
"""

from __future__ import annotations

import contextlib
import os
import pickle
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from geoleaf.outputs.sheet import Printed, Sheet

_ready: list[subprocess.Popen[bytes]] = []


@contextlib.contextmanager
def second_process() -> Iterator[None]:
    """Have a process stand ready for the first sheet in the block. It ends with the block, or with us."""
    if "matplotlib" in sys.modules:
        yield
        return
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    ) as process:
        _ready.append(process)
        try:
            yield
        finally:
            _ready.clear()
            process.kill()


@contextlib.contextmanager
def printing(sheet: Sheet, png: Path, pdf: Path) -> Iterator[None]:
    """Write a sheet's files by the end of the block, during which a second process can draw them."""
    process = _ready.pop() if _ready else None
    if process:
        _send(process, sheet)
    yield
    printed = (process and _received(process)) or sheet.printed()
    png.write_bytes(printed.png)
    pdf.write_bytes(printed.pdf)


def _send(process: subprocess.Popen[bytes], sheet: Sheet) -> None:
    assert process.stdin
    with contextlib.suppress(OSError), process.stdin as pipe:
        pickle.dump(sheet, pipe)


def _received(process: subprocess.Popen[bytes]) -> Printed | None:
    """Return None if the process has failed. Drawing the sheet here then works, or shows why not."""
    assert process.stdout
    try:
        return pickle.load(process.stdout)
    except (EOFError, pickle.UnpicklingError):
        return None


def _serve() -> None:
    from geoleaf.outputs.sheet import Sheet

    rehearsal = Sheet(1, 1)
    rehearsal.text(0, 0, "0")
    rehearsal.printed()  # loads the back ends and the fonts
    pickle.dump(pickle.load(sys.stdin.buffer).printed(), sys.stdout.buffer)
    sys.stdout.buffer.flush()  # or the files would wait for Python to unload Matplotlib


if __name__ == "__main__":
    _serve()
