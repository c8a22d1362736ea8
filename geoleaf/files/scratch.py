"""Room on the disk for the results that a caller gives no `output`. It is cleared when Python ends."""

import functools
import tempfile
from pathlib import Path


def output_path(output: str | Path | None, name: str) -> Path:
    """Return the caller's output, or else a new temporary path that ends in `name`."""
    if output is not None:
        return Path(output)
    return Path(tempfile.mkdtemp(dir=_root().name), name)


@functools.cache
def _root() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="geoleaf-", ignore_cleanup_errors=True)
