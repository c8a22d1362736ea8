"""Timing a command in a process of its own."""

import contextlib
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import psutil


class Cost(NamedTuple):
    seconds: float
    peak_gb: float
    cpu_seconds: float


def run(*command: object) -> Cost:
    """Measure wall time, peak resident memory as sampled every 20 ms, and CPU time (0 on Windows)."""
    cpu_before = _children_cpu_seconds()
    start, peak = time.perf_counter(), 0
    process = psutil.Popen([str(word) for word in command], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            peak = max(peak, process.memory_info().rss)
        time.sleep(0.02)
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
