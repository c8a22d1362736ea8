import csv

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from geoleaf.files.local_paths import without_folders
from geoleaf.files.own_csv import read_csv, write_csv
from geoleaf.files.tables import read_table


def test_formulas_stay_text_in_a_spreadsheet_and_still_join(tmp_path):
    ids = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "'=1+1", "'t Hart", "-5", "0101"]
    write_csv(pd.DataFrame({"plot_id": ids, "=x": -1.5}), tmp_path / "t.csv")
    header, *rows = csv.reader((tmp_path / "t.csv").read_text().splitlines())
    assert header == ["plot_id", "'=x"]
    assert [row[0] for row in rows] == [*(f"'{each}" for each in ids[:5]), *ids[5:]]
    for read in (read_csv, read_table):
        assert read(tmp_path / "t.csv").to_dict("list") == {"plot_id": ids, "=x": ["-1.5"] * 8}


@given(st.lists(st.text("'=+-@1 a,\"\t", max_size=5), min_size=1, max_size=8))
def test_reading_undoes_writing(tmp_path_factory, texts):
    path = tmp_path_factory.getbasetemp() / "own.csv"
    write_csv(pd.DataFrame({"n": 1, "text": texts}), path)
    assert list(read_csv(path)["text"]) == texts


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("/home/ana/My trials/book.csv has 3 rows.", "book.csv has 3 rows."),
        (r"Rows of C:\Users\Ana B\book.csv: '1/2'.", "Rows of book.csv: '1/2'."),
        ("'/a/b/one', '/a/two' and ../../ana/three", "'one', 'two' and three"),
        ("/a/one and /a/two differ", "one and two differ"),
        ("WGS 84 / UTM, 03/04/2026, CS/1/2, https://example.org/a/b", None),
    ],
)
def test_paths_are_cut_to_file_names(text, expected):
    assert without_folders(text) == (expected or text)
