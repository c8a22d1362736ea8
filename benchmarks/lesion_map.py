"""What a million lesions add to the web map, against the same plots with none marked.

Run from the repository's root, with Chromium on the PATH: python -m benchmarks.lesion_map
The run is simulated: 540 plots and no imagery. Times are CPU times.
"""

import dataclasses
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np

from geoleaf.core.run import Run
from geoleaf.outputs.webmap import write_map
from tests.support.browser import MapPage, chromium
from tests.support.counted_runs import counted
from tests.support.map_runs import page_data


def writing(run: Run, path: Path) -> np.ndarray:
    """Seconds, megabytes on disk, and the most megabytes allocated on the way."""
    start = time.process_time()
    write_map(run, path)
    seconds = time.process_time() - start
    tracemalloc.start()
    write_map(run, path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return np.array([seconds, path.stat().st_size / 1e6, peak / 1e6])


def in_the_page(shown: MapPage, path: Path) -> np.ndarray:
    """Seconds of the page's own thread to open the file, and to draw the worst plot close up."""
    session = shown.context.new_cdp_session(shown.page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})

    def spent() -> float:
        metrics = session.send("Performance.getMetrics")["metrics"]
        return next(each["value"] for each in metrics if each["name"] == "TaskDuration")

    shown.open(path)
    opening = spent()
    shown.page.keyboard.press("n")
    shown.settle()
    start = spent()
    shown.page.evaluate("() => { geoleaf.map.setZoom(26, { animate: false }); }")
    shown.settle()
    assert shown.faults == []
    return np.array([opening, spent() - start])


def main(folder: Path) -> None:
    rng = np.random.default_rng(0)
    run = counted(rng.multinomial(1_000_000, rng.dirichlet(np.full(540, 3))))
    runs = {"marked": run, "plain": dataclasses.replace(run, lesions=None)}
    write_map(runs["plain"], folder / "warm.html")
    figures = {name: writing(each, folder / f"{name}.html") for name, each in runs.items()}
    with chromium() as browser:
        for name in runs:
            figures[name] = np.append(figures[name], in_the_page(MapPage(browser), folder / f"{name}.html"))
    print(page_data(folder / "marked.html")["surveys"][0]["lesions"]["note"])
    labels = ("writing, s", "file, MB", "allocated, MB", "opening, s", "zooming in, s")
    for label, marked, plain in zip(labels, *figures.values(), strict=True):
        print(f"{label:>14}: {marked:6.2f} against {plain:6.2f}, {marked / plain:.1f} times")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
