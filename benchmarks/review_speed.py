"""The review page on a large simulated mosaic with no overviews: its speed, and the server's memory.

    python benchmarks/review_speed.py FOLDER [MEGAPIXELS]

The mosaic is made once and kept in FOLDER. Run this from the project's root: it drives the tests' Chromium.
"""

import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import measuring
import psutil
from large_trial import large_trial
from playwright.sync_api import Page

sys.path.append(str(Path(__file__).parents[1]))
from tests.support.browser import SCREENS, chromium

_DRAWN = """async () => {
    const isBusy = () => !document.querySelector("body.is-ready .leaflet-tile-loaded")
        || document.querySelector(".leaflet-tile:not(.leaflet-tile-loaded)");
    for (let calm = 0; calm < 3; calm = isBusy() ? 0 : calm + 1) await new Promise(requestAnimationFrame);
}"""


def report(page: Page, server: psutil.Process, what: str, start: float) -> None:
    page.evaluate(_DRAWN)
    print(f"{what}: {time.perf_counter() - start:.1f} s; server at {server.memory_info().rss / 1e9:.2f} GB")


def use(page: Page, url: str, server: psutil.Process) -> None:
    start = time.perf_counter()
    page.goto(url)
    report(page, server, "First view, of the whole field", start)
    start = time.perf_counter()
    page.get_by_role("button", name="Teach").click()
    page.evaluate("geoleaf.goToRow(geoleaf.survey.plots.rows[0])")
    report(page, server, "One plot, with the model run on it", start)
    for key in "42":
        page.keyboard.press(key)
        start = time.perf_counter()
        with page.expect_request("**/live?*"):
            page.mouse.click(400 + 20 * int(key), 400)
        report(page, server, "From a stroke to new classes", start)
    for dozen in range(3):
        start = time.perf_counter()
        for step in range(12 * dozen, 12 * dozen + 12):
            page.evaluate(f"geoleaf.goToRow(geoleaf.survey.plots.rows.at(-1 - {step}))")
            page.evaluate(f"void geoleaf.viewer.map.setZoom({-(step % 3)}, {{animate: false}})")
            page.evaluate(_DRAWN)
        report(page, server, "Twelve more views", start)
    start = time.perf_counter()
    page.get_by_role("button", name="Apply").click()
    page.wait_for_selector("#changes")
    report(page, server, "Apply", start)


def main(folder: str, megapixels: str = "1000") -> None:
    trial = large_trial(Path(folder), float(megapixels), 0.005)
    run = Path(folder, "reviewed")
    shutil.rmtree(run, ignore_errors=True)
    plain = measuring.score(trial.ortho, trial.plots, run)
    print(f"{trial.megapixels:,.0f} megapixels, scored with canopy in {plain.seconds:.1f} s")
    command = [sys.executable, "-m", "geoleaf", "review", str(run), "--no-browser", "--progress", "json"]
    with chromium() as browser:
        start = time.perf_counter()
        with psutil.Popen(command, stdout=subprocess.PIPE) as server:
            try:
                url = json.loads(server.stdout.readline())["url"]
                print(f"The command printed its address after {time.perf_counter() - start:.1f} s")
                page = browser.new_page(**SCREENS["desktop"])
                page.set_default_timeout(300_000)
                use(page, url, server)
                peak = [line for line in _status(server.pid) if line.startswith("VmHWM")]
                print("The server's peak memory:", *peak or ["known on Linux only"])
            finally:
                server.terminate()


def _status(pid: int) -> list[str]:
    file = Path("/proc", str(pid), "status")
    return file.read_text().splitlines() if file.exists() else []


if __name__ == "__main__":
    main(*sys.argv[1:])
