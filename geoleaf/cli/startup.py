"""Settings for a command's own process, which cut the cost of loading large libraries."""

import atexit
import contextlib
import gc
import os
from collections.abc import Iterator


def rest_idle_threads() -> None:
    """Have OpenBLAS's and OpenCV's threads sleep soon. By default they spin on cores that tiles need."""
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")  # in processor cycles, as a power of two
    os.environ.setdefault("OPENCV_THREAD_POOL_ACTIVE_WAIT_WORKER", "0")
    os.environ.setdefault("OPENCV_THREAD_POOL_ACTIVE_WAIT_MAIN", "0")


def skip_plugin_search() -> None:
    """Keep pydantic from looking through every installed package for plugins, of which geoleaf uses none."""
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")


def collect_seldom() -> None:
    """Put off full collections for the rest of the process, and skip the one at its exit."""
    young, middle, _ = gc.get_threshold()
    gc.set_threshold(young, middle, 100)
    atexit.register(gc.freeze)


@contextlib.contextmanager
def loading_libraries() -> Iterator[None]:
    """Collect nothing during a block of imports, and count all that it made as old."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.unfreeze()  # puts every object in the oldest generation, without a search
        gc.enable()
