"""The web map's size, loading time and smoothness, and what a million plots cost to draw.

Run from the repository's root, with Chromium on the PATH: python -m benchmarks.map_speed [FOLDER]
The simulated runs are made once and kept in FOLDER.
"""

import dataclasses
import math
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import geoleaf
from geoleaf.outputs.field_map import writing_field_map
from geoleaf.outputs.run_folder import read_run
from geoleaf.outputs.webmap import write_map
from geoleaf.simulation import simulate_trial
from tests.support.browser import SCREENS, MapPage, chromium
from tests.support.map_runs import make_run, page_data

SLOW_PHONE = 4
"""Chromium's own slow-down for a mid-range phone."""
RECORD_FRAMES = """() => {
    window.frames_ms = [];
    const tick = (now) => frames_ms.push(now) && requestAnimationFrame(tick);
    requestAnimationFrame(tick);
}"""


def prepare(folder: Path) -> tuple[Path, Path]:
    """The maps of a four-date trial of 540 plots, and of its last flight cut into 20,000 cells."""
    dates, cells = [folder / f"date-{number}" for number in range(4)], folder / "cells"
    if not cells.exists():
        trial = simulate_trial(folder / "trial", rows=15, columns=36, overwrite=True)
        for ortho, run in zip(trial.orthomosaics, dates, strict=True):
            geoleaf.score(ortho, run, plots=trial.plots, overwrite=True)
        geoleaf.score(trial.orthomosaics[-1], cells, cell="49cm")
    geoleaf.season(dates, folder / "season", overwrite=True)
    write_map(read_run(cells), folder / "cells.html")
    return folder / "season" / "map.html", folder / "cells.html"


def describe(path: Path) -> str:
    data = page_data(path)
    crops = [len(survey["crops"]) for survey in data["surveys"]]
    return f"{len(data['ids']):,} plots, {path.stat().st_size / 1e6:.1f} MB, close-ups by date {crops}"


def seconds_to_open(shown: MapPage, path: Path) -> float:
    """Until the field is drawn with its imagery and a plot's details have opened."""
    start = time.perf_counter()
    shown.open(path).page.keyboard.press("n")
    shown.page.locator(".detail-heading").wait_for()
    return time.perf_counter() - start


def frame_times_ms(shown: MapPage, drag: bool) -> np.ndarray:
    """The gaps between frames, at rest or while the map is dragged twice round a wide circle."""
    box, mouse = shown.page.locator(".map").bounding_box(), shown.page.mouse
    x, y, radius = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, box["height"] / 4
    shown.page.evaluate("() => { frames_ms.length = 0; }")
    if drag:
        mouse.move(x + radius, y)
        mouse.down()
        for angle in np.linspace(0, 4 * math.pi, 120):
            mouse.move(x + radius * math.cos(angle), y + radius * math.sin(angle))
        mouse.up()
    else:
        shown.page.wait_for_timeout(500)
    return np.diff(shown.page.evaluate("frames_ms"))


def in_the_browser(season: Path, cells: Path) -> None:
    with chromium() as browser:
        for screen in SCREENS:
            shown = MapPage(browser, screen)
            print(f"{screen}: the season is usable in {seconds_to_open(shown, season):.2f} s")
            print(f"{screen}: the cells are usable in {seconds_to_open(shown, cells):.2f} s")
            shown.open(cells).page.evaluate(RECORD_FRAMES)
            rest, dragged = np.median(frame_times_ms(shown, False)), frame_times_ms(shown, True)
            median, slow, worst = np.percentile(dragged, [50, 95, 100])
            print(
                f"{screen}: dragging the cells, frames take {median:.0f} ms ({median / rest:.2f} times those "
                f"at rest); 95% within {slow:.0f} ms, the slowest {worst:.0f} ms"
            )
            if screen == "phone":
                slowed = MapPage(browser, screen)
                session = slowed.context.new_cdp_session(slowed.page)
                shown.context.close()
                session.send("Emulation.setCPUThrottlingRate", {"rate": SLOW_PHONE})
                print(
                    f"phone, {SLOW_PHONE} times slower: the season in {seconds_to_open(slowed, season):.2f} s"
                )
                slowed.context.close()


def writing(folder: Path) -> None:
    severity = np.random.default_rng(0).gamma(2, 10, 1_000_000).clip(0, 100)
    million = make_run(severity, columns=1000)
    for run in (dataclasses.replace(million, plots=million.plots[:count]) for count in (500, 50_000, 10**6)):
        start = time.perf_counter()
        write_map(run, folder / "map.html")
        middle = time.perf_counter()
        with writing_field_map(run, folder):
            pass
        megabytes, end = (folder / "map.html").stat().st_size / 1e6, time.perf_counter()
        print(
            f"{len(run.plots):>9,} plots: map.html {middle - start:.1f} s and "
            f"{megabytes:.1f} MB, field map {end - middle:.1f} s"
        )


def main(folder: Path) -> None:
    season, cells = prepare(folder)
    print(f"season: {describe(season)}\ncells: {describe(cells)}")
    in_the_browser(season, cells)
    writing(folder)


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else Path(tempfile.gettempdir(), "geoleaf-map-speed")))
