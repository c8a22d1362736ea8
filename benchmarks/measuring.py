"""Timing a command in a process of its own."""

import contextlib
import itertools
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import psutil

_SAMPLE_S = 0.02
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
    process = subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL)
    ended = threading.Event()
    with ThreadPoolExecutor(1) as watcher:
        peak = watcher.submit(_peak_bytes, process.pid, ended)
        try:
            process.wait()
        finally:
            seconds = time.perf_counter() - start
            ended.set()
    if process.returncode:
        sys.exit(f"{command} failed")
    return Cost(seconds, peak.result() / 1e9, _children_cpu_seconds() - cpu_before)


def _peak_bytes(pid: int, ended: threading.Event) -> int:
    """Add up the resident memory of a process and its children, until it has ended."""
    family: list[psutil.Process] = []
    peak = 0
    samples = itertools.count()
    while not ended.wait(_SAMPLE_S):
        with contextlib.suppress(psutil.Error):
            if next(samples) % _SAMPLES_PER_SEARCH == 0:
                process = psutil.Process(pid)
                family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(each.memory_info().rss for each in family))
    return peak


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
