"""Timing a command in a process of its own."""

import contextlib
import itertools
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import psutil

_SAMPLE_S = 0.01
_SAMPLES_PER_SEARCH = 25
"""Finding a process's children is slow."""


class Cost(NamedTuple):
    seconds: float
    peak_gb: float
    cpu_seconds: float


def run(*command: object) -> Cost:
    """Measure wall time, peak resident memory and CPU time (0 on Windows), with any child processes'."""
    cpu_before = _children_cpu_seconds()
    start = time.perf_counter()
    process = psutil.Popen([str(word) for word in command], stdout=subprocess.DEVNULL)
    family = [process]
    peak = 0
    for sample in itertools.count(1):
        if process.poll() is not None:
            break
        with contextlib.suppress(psutil.Error):
            if sample % _SAMPLES_PER_SEARCH == 0:
                family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(each.memory_info().rss for each in family))
        time.sleep(_SAMPLE_S)
    if process.returncode:
        sys.exit(f"{command} failed")
    return Cost(time.perf_counter() - start, peak / 1e9, _children_cpu_seconds() - cpu_before)


def _children_cpu_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def geoleaf(*words: object) -> Cost:
    return run(sys.executable, "-m", "geoleaf", *words)


def score(ortho: Path, plots: Path, output: Path, *options: object) -> Cost:
    """The whole `geoleaf score` command, with every output."""
    return geoleaf(
        "score", ortho, "--plots", plots, "-o", output, "--overwrite", "--progress", "none", *options
    )
