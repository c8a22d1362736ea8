"""The map works in the sandboxed frame in which a notebook shows it."""

import geoleaf
from tests.support import runs
from tests.support.browser import MapPage


def test_a_plot_can_be_chosen_on_the_map_of_a_result(browser, tmp_path):
    folder = runs.make_run(runs.measured([0.1, 0.4, 0.2])).save(tmp_path / "run")
    (tmp_path / "notebook.html").write_text(geoleaf.read(folder)._repr_html_(), "utf-8-sig")
    shown = MapPage(browser)
    shown.page.goto((tmp_path / "notebook.html").as_uri())
    frame = shown.page.frame_locator("iframe")
    frame.get_by_role("button", name="0102").last.click()
    frame.get_by_role("heading", name="0102").wait_for()
    shown.context.close()
    assert shown.faults == [] and shown.requests == []
