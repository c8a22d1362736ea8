import base64
import re

import numpy as np
import pandas as pd
from defusedxml import ElementTree

from geoleaf.reports.page import MOST_TABLE_ROWS, Report, map_href, new_figure

MARKUP = "<script>alert('x')</script>"


def page_of(report, tmp_path):
    report.write(tmp_path / "report.html")
    return (tmp_path / "report.html").read_text(encoding="utf-8")


def test_sentences_hold_file_names_and_no_local_folder(tmp_path):
    sentence = "From /home/secret/book.csv"
    report = Report(sentence, sentence)
    report.warning(sentence)
    report.bullets([sentence])
    page = page_of(report, tmp_path)
    assert "secret" not in page and page.count("From book.csv") >= 4


def test_markup_stays_text_in_every_block(tmp_path):
    report = Report(MARKUP, MARKUP)
    for add in (report.heading, report.text, report.warning):
        add(MARKUP)
    report.bullets([MARKUP])
    report.facts({MARKUP: MARKUP})
    report.table(pd.DataFrame({MARKUP: [MARKUP]}), MARKUP)
    report.picture(np.zeros((4, 4, 3), np.uint8), MARKUP)
    page = page_of(report, tmp_path)
    assert "<script" not in page
    assert page.count("&lt;script&gt;") == 14
    assert all(source.startswith("data:") for source in re.findall(r'(?:src|href)="([^"]*)"', page))


def test_a_report_links_to_a_map_nearby_and_never_spells_out_a_distant_one(tmp_path):
    for folder in ("a run#1", "home/someone/secret/run"):
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "map.html").touch()
    assert map_href(tmp_path / "a run#1", tmp_path / "out") == "../a%20run%231/map.html"
    assert map_href(tmp_path / "home/someone/secret/run", tmp_path / "out") == ""
    assert map_href(tmp_path / "home", tmp_path / "out") == ""


def test_figures_draw_users_text_literally(tmp_path):
    names = ["$\\bad{$", "from $1 to $2", "花生", MARKUP]
    figure = new_figure()
    axes = figure.add_subplot()
    axes.barh([*names, "bell\a"], range(5))
    axes.set_title("$x^$")
    report = Report("Figures")
    report.figure(figure)
    svg = base64.b64decode(re.search(r'base64,([^"]*)', page_of(report, tmp_path))[1])
    assert {*names, "bell", "$x^$"} <= set(ElementTree.fromstring(svg).itertext())


def test_tables_leave_unknowns_empty_and_say_when_they_are_cut(tmp_path):
    report = Report("Tables")
    report.table(pd.DataFrame({"id": "0101", "value": [np.nan, -0.0001] + [1.5] * MOST_TABLE_ROWS}))
    page = page_of(report, tmp_path)
    assert "<td>0101</td><td></td>" in page
    assert ">0.000<" in page
    assert f"The first {MOST_TABLE_ROWS} of {MOST_TABLE_ROWS + 2:,} rows" in page
