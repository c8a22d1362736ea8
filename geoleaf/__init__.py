"""Disease severity per plot, from images of a field trial.

Every command is also a function here: `geoleaf.score(...)`. They load on first use, so that the
command line starts quickly.
"""

import importlib
from typing import Any

from geoleaf.core.errors import GeoleafError
from geoleaf.core.version import __version__

_COMMANDS = (
    "demo",
    "inspect",
    "score",
    "layout",
    "align",
    "marker",
    "train",
    "evaluate",
    "tune",
    "labels_tasks",
    "labels_consensus",
    "calibrate",
    "season",
    "genotypes",
    "export",
)
__all__ = ["GeoleafError", "__version__", *_COMMANDS]


def __getattr__(name: str) -> Any:
    if name in _COMMANDS:
        return getattr(importlib.import_module(f"geoleaf.workflows.{name}"), name)
    raise AttributeError(f"module 'geoleaf' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
