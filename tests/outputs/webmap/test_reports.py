"""The reports that link to the map, in a browser."""

import pandas as pd

from geoleaf.outputs.webmap import write_map
from geoleaf.reports import genotype_figures
from geoleaf.reports.page import Report
from tests.support.map_runs import make_run

NAMES = [f"2026-TIFTON-PRELIMINARY-YIELD-TRIAL-GA-{number:03}" for number in range(300)]


def test_a_phone_shows_every_row_with_its_error_and_goes_on_to_the_map(tab, tmp_path):
    write_map(make_run([5, 50], ids=["a&b #1", "c"]), tmp_path / "map.html")
    report = Report("Genotype means", map_href="map.html")
    report.table(pd.DataFrame({"plot_id": ["a&b #1"]}))
    numbers = dict.fromkeys(["blup", "blup_se", "blue", "blue_se"], 1234.5)
    report.table(pd.DataFrame({"rank": range(300), "genotype": NAMES, **numbers}), digits=1)
    report.write(tmp_path / "report.html")
    shown = tab("phone")
    shown.page.goto((tmp_path / "report.html").as_uri())
    shown.page.evaluate("scrollTo(0, document.body.scrollHeight)")
    assert shown.is_in_view("tr:nth-child(300) td:nth-child(4)")
    shown.page.get_by_role("link", name="a&b #1").click()
    assert shown.text(".detail-heading h2") == "a&b #1"


def test_each_line_in_the_chart_has_a_label_of_its_own():
    table = pd.DataFrame({"genotype": NAMES[:38], "blup": range(38), "blup_se": 1, "is_check": False})
    labels = genotype_figures.ranking(table, "audpc").axes[0].get_yticklabels()
    assert [label.get_text()[-3:] for label in labels] == [name[-3:] for name in NAMES[:38]]
