"""A whole review in Chromium, served by the command with torch and onnx out of its reach."""

import contextlib
import json
import subprocess
import time

import pandas as pd
import pytest
from playwright.sync_api import expect

import geoleaf
from geoleaf.core.events import ignore
from tests.support import reviewed
from tests.support.base_install import GEOLEAF
from tests.support.browser import SCREENS, chromium, chromium_path
from tests.support.reviewed import PALE_PLOTS, SEVERITY

pytestmark = pytest.mark.skipif(not chromium_path(), reason="needs Chromium")
_PATIENCE_MS = 120_000
HEALTHY, INFECTED = [0x00, 0x9E, 0x73], [0xF7, 0xE0, 0x3C]
_ON_SCREEN = """([x, y]) => {
    const { map } = geoleaf.viewer;
    const { left, top } = map.getContainer().getBoundingClientRect();
    const point = map.latLngToContainerPoint([-y, x]);
    return [left + point.x, top + point.y];
}"""
_SHOWS_CLASS = """([x, y, colour]) => {
    const tiles = [...geoleaf.viewer.classPane.querySelectorAll("img.leaflet-tile-loaded")];
    const first = tiles.findLast((tile) => tile.src.endsWith("z=0&x=0&y=0"));
    if (!first) return false;
    const context = new OffscreenCanvas(256, 256).getContext("2d");
    context.drawImage(first, 0, 0);
    return colour.every((value, band) => context.getImageData(x, y, 1, 1).data[band] === value);
}"""


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=_PATIENCE_MS)
    with chromium() as opened:
        yield opened


@contextlib.contextmanager
def reviewing(browser, run, model):
    """Yield a tab on a new server, which is killed at the end. The page may ask nothing of any other."""
    words = ["review", run, "--model", model, "--no-browser", "--progress", "json"]
    faults = []
    with subprocess.Popen([*GEOLEAF, *words], stdout=subprocess.PIPE) as server:
        try:
            url = json.loads(server.stdout.readline())["url"]
            with browser.new_context(**SCREENS["desktop"]) as context:
                page = context.new_page()
                page.set_default_timeout(_PATIENCE_MS)
                page.on("pageerror", lambda error: faults.append(error.stack))
                page.on("console", lambda line: line.type == "error" and faults.append(line.text))
                page.on(
                    "request", lambda asked: asked.url.startswith((url, "data:")) or faults.append(asked.url)
                )
                page.goto(url)
                page.wait_for_selector("body.is-ready")
                yield page
        finally:
            server.kill()
            assert not faults


def press(page, name):
    page.get_by_role("button", name=name).first.click()


def paint(page, start, end):
    page.mouse.move(*page.evaluate(_ON_SCREEN, start))
    page.mouse.down()
    page.mouse.move(*page.evaluate(_ON_SCREEN, end), steps=3)
    page.mouse.up()


def wait_for_class(page, pixel, colour):
    """The page's policy forbids the script that Playwright's own waiting would run."""
    deadline = time.monotonic() + _PATIENCE_MS / 1000
    while not page.evaluate(_SHOWS_CLASS, [*pixel, colour]):
        assert time.monotonic() < deadline, page.inner_text("#status")
        page.wait_for_timeout(300)


def rate_all(page, plot_on_screen):
    press(page, "Rate")
    press(page, "0-5")
    for count in range(len(SEVERITY)):
        expect(page.locator("#rated-count")).to_contain_text(f"{count} rating")
        assert not page.locator(".leaflet-classes-pane img").count()
        seen = page.locator("body").inner_text()
        assert not any(word in seen for word in ("Line-", "%", *SEVERITY))
        page.keyboard.press(str(SEVERITY[page.evaluate(plot_on_screen)[:3]] // 20))
    expect(page.locator("#errors")).to_contain_text("12 ratings")


def test_an_orthomosaic_is_taught_scored_and_rated_and_all_is_kept(browser, scored):
    x, y = reviewed.corner(PALE_PLOTS[0])
    in_other_plot = (x + 80, y + 50)
    with reviewing(browser, scored / "run", scored / "rule.onnx") as page:
        expect(page.locator(".plots .row").first).to_contain_text("P00")
        press(page, "Teach")
        wait_for_class(page, in_other_plot, INFECTED)
        press(page, "Healthy")
        paint(page, [x + 20, y + 20], [x + 20, y + 80])
        wait_for_class(page, in_other_plot, HEALTHY)
        page.keyboard.press("Control+z")
        wait_for_class(page, in_other_plot, INFECTED)
        paint(page, [x + 20, y + 20], [x + 20, y + 80])
        expect(page.locator("#scribble-count")).to_contain_text("1 scribble")
        press(page, "Apply")
        expect(page.locator("#changes")).to_contain_text("2 plots changed")
        rate_all(page, "geoleaf.place.plot")
        page.reload()
        expect(page.locator("#rated-count")).to_contain_text("12 ratings")
        press(page, "Teach")
        expect(page.locator("#scribble-count")).to_contain_text("1 scribble")
        expect(page.locator("#changes")).to_contain_text("P01")
        wait_for_class(page, in_other_plot, HEALTHY)
    plots = geoleaf.read(scored / "run").plots
    assert plots["severity_pct"].tolist() == pytest.approx(list(SEVERITY.values()), abs=2)
    ratings = pd.read_csv(scored / "run/review/ratings/survey.csv", index_col="plot_id")["rating"]
    assert ratings.to_dict() == {plot: severity // 20 for plot, severity in SEVERITY.items()}


def test_a_folder_of_photos_is_too(browser, scored):
    photos = reviewed.write_photos(scored / "photos")
    geoleaf.score(photos, scored / "leaves", model=scored / "rule.onnx", progress=ignore)
    with reviewing(browser, scored / "leaves", scored / "rule.onnx") as page:
        expect(page.locator(".card").nth(2)).to_contain_text("P11.png: 90")
        press(page, "Teach")
        wait_for_class(page, (100, 50), INFECTED)
        press(page, "Healthy")
        paint(page, [20, 20], [20, 80])
        wait_for_class(page, (100, 50), HEALTHY)
        press(page, "Apply")
        expect(page.locator("#changes")).to_contain_text("2 pictures changed")
        rate_all(page, "geoleaf.image")
        press(page, "Exclude")
        press(page, "P05.png")
        page.fill("#reason", "<b>thumb</b>")
        press(page, "Leave out this picture")
        expect(page.locator(".exclusion")).to_contain_text("P05.png: <b>thumb</b>")
        press(page, "Apply")
        expect(page.locator("#changes")).to_contain_text("1 picture changed")
        page.reload()
        expect(page.locator(".exclusion")).to_have_count(1)
        press(page, "Rate")
        expect(page.locator("#rated-count")).to_contain_text("12 ratings")
    images = geoleaf.read(scored / "leaves").images.set_index("image")
    assert (images["severity_pct"][:2] < 1).all()
    assert "excluded" in images.at["P05.png", "flags"]
    assert images.at["P05.png", "note"] == "<b>thumb</b>"
    assert set(images["score_basis"].dropna()) == {"calibrated"}


def test_two_dates_stand_side_by_side_on_one_plot_and_stay_after_a_reload(browser, trial_folder):
    centres = "[geoleaf.viewer, geoleaf.second].map(({ map }) => [map.getCenter().lng, -map.getCenter().lat])"
    x, y = reviewed.corner("P11")
    with reviewing(browser, trial_folder, trial_folder / "rule.onnx") as page:
        page.select_option("#beside", "june")
        expect(page.locator("#second .leaflet-classes-pane img").first).to_be_visible()
        press(page, "P11")
        page.select_option("#survey", "june")
        expect(page.locator("#beside")).to_have_value("july")
        page.reload()
        page.wait_for_selector("body.is-ready")
        expect(page.locator("#beside")).to_have_value("july")
        assert page.evaluate(centres) == [pytest.approx([x + 20, y + 50], abs=1)] * 2
