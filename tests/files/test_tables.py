import csv
import datetime
import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from geoleaf import GeoleafError
from geoleaf.files import workbooks
from geoleaf.files.tables import dates, find_column, numbers, read_matrix, read_table

CLEAN = "plot_id,genotype,score\n0101,Désirée,1.5\n101,Peña,\n1E3,=1+1,3\nNA,<b>,NA\n"
SEMICOLONS = CLEAN.replace(",", ";").replace("1.5", "1,5")


def saved(tmp_path, text, encoding="utf-8"):
    (tmp_path / "book.csv").write_bytes(text.encode(encoding))
    return tmp_path / "book.csv"


def workbook(tmp_path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(tmp_path / "book.xlsx")
    return tmp_path / "book.xlsx"


def column(*cells):
    return pd.DataFrame({"x": cells}, index=range(2, len(cells) + 2))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        SEMICOLONS,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",\r\n\r\n,,,\n"),
        "Leaf spot trial, 2026\n\n" + CLEAN,
        "Trial:,A\nExported,today\n\n" + CLEAN,
        "Tifton, Georgia\nsown in May, irrigated\nrated twice, by eye\n" + SEMICOLONS,
        CLEAN + "Total,,4.5\n",
        "sep=;\n" + SEMICOLONS,
        ",Entry,Result\n" + CLEAN,
    ],
)
def test_every_way_of_saving_gives_the_same_table(tmp_path, text, encoding):
    table = read_table(saved(tmp_path, text, encoding))
    assert list(table) == ["plot_id", "genotype", "score"]
    assert list(table["plot_id"]) == ["0101", "101", "1E3", "NA"]
    assert list(table["genotype"]) == ["Désirée", "Peña", "=1+1", "<b>"]
    np.testing.assert_array_equal(numbers(table, "score", "book"), [1.5, np.nan, 3, np.nan])


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("word", ["é", "Ñ", "ÆØÅ", "±µ", "5°", "São João", "œuf", "€", "ß"])
def test_one_short_accented_cell(tmp_path, word, encoding):
    assert (
        read_table(saved(tmp_path, f"plot,genotype\n1,{word}\n2,Bailey\n3,Georgia Green\n", encoding))[
            "genotype"
        ].iloc[0]
        == word
    )


@given(
    st.lists(st.lists(st.text("ab1é,;\t\"'\n ", max_size=6), min_size=2, max_size=2), min_size=1, max_size=6),
    st.sampled_from(",;\t"),
)
def test_any_cells_survive_a_round_trip(tmp_path_factory, rows, separator):
    text = io.StringIO()
    numbered = [[str(number), *row] for number, row in enumerate(rows)]
    csv.writer(text, delimiter=separator).writerows([["plot", "a", "b"], *numbered])
    table = read_table(saved(tmp_path_factory.mktemp("table"), text.getvalue()))
    assert table.to_numpy().tolist() == [[cell.strip() for cell in row] for row in numbered]


def test_columns_without_a_name_cost_no_row(tmp_path):
    table = read_table(saved(tmp_path, "plot,,score,\nA,x,1,\nB,y,2,wet\n"))
    assert table.to_dict("list") == {
        "plot": ["A", "B"],
        "unnamed_2": ["x", "y"],
        "score": ["1", "2"],
        "unnamed_4": ["", "wet"],
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("I\0I\0*\0", "is not text"),
        ("plot,score\n", "no rows"),
        ("plot,score\n1,2\n2,3,5\n3,4\n", "row 3 has 3 cells"),
        ('plot,name\n1,"tall\n2,short\n', "row 2: a quote"),
        ("plot,score,score\n1,2,3\n", "two different columns named 'score'"),
        ("PK\x03\x04 cut short", "could not be read as an XLSX"),
    ],
)
def test_broken_tables_are_refused(tmp_path, text, cause):
    with pytest.raises(GeoleafError, match=cause):
        read_table(saved(tmp_path, text))


def test_limits(tmp_path, monkeypatch):
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(200_000_001)
    with pytest.raises(GeoleafError, match="limit for a table is 200 MB"):
        read_table(tmp_path / "big.csv")
    monkeypatch.setattr(workbooks, "MAX_EXPANDED_BYTES", 10_000)
    with zipfile.ZipFile(tmp_path / "big.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", " " * 20_000)
    with pytest.raises(GeoleafError, match="expands past"):
        read_table(tmp_path / "big.xlsx")


def test_spreadsheet_cells_read_as_they_are_shown(tmp_path):
    rows = [["Title"], [], ["plot", "x"], [101.0, datetime.date(2026, 3, 4)], [102, 0.07], [103, "=1+1"]]
    path = workbook(tmp_path, notes=[["Rated by eye"]], data=rows)
    book = openpyxl.load_workbook(path)
    book["data"]["A5"].number_format, book["data"]["B5"].number_format = "0000", "0%"
    book.save(path)
    assert read_table(path).to_dict("index") == {
        4: {"plot": "101", "x": "2026-03-04"},
        5: {"plot": "0102", "x": "7%"},
        6: {"plot": "103", "x": "=1+1"},
    }


def test_two_sheets_of_plots_are_refused(tmp_path):
    rows = [["plot", "score"], [1, 2]]
    with pytest.raises(GeoleafError, match="'May', 'June'"):
        read_table(workbook(tmp_path, May=rows, June=rows))


def test_a_matrix_keeps_its_holes(tmp_path):
    assert read_matrix(saved(tmp_path, ",1,,3,\n,4,,\n")).to_numpy().tolist() == [
        ["1", "", "3"],
        ["4", "", ""],
    ]


def test_numbers():
    cells = column("1,234.5", "1.234,5", "1\xa0234,5", "-2e1", "25 %", ".", "n/a", "0,125")
    expected = [1234.5, 1234.5, 1234.5, -20, 25, np.nan, np.nan, 0.125]
    np.testing.assert_array_equal(numbers(cells, "x", "f"), expected)
    assert list(numbers(column("1,234", "2,5"), "x", "f")) == [1.234, 2.5]
    assert list(numbers(column("1.234", "7"), "x", "f")) == [1.234, 7]


@pytest.mark.parametrize("bad", ["about 3", "inf", "1e999", "#DIV/0!", "3-4", "1,234", "1_0", "2²"])
def test_a_bad_number_is_refused_by_its_cell(bad):
    with pytest.raises(GeoleafError, match=r"f\.csv, row 3, column 'x'"):
        numbers(column("1.5", bad), "x", "f.csv")


@given(st.dates(datetime.date(1990, 1, 1), datetime.date(2060, 1, 1)))
def test_dates_with_one_reading(day):
    forms = ["%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d %b %Y", "%B %d, %Y", "%d-%b-%y", "%Y-%m-%d 23:08:24-0500"]
    assert list(dates(column(*map(day.strftime, forms), "NA"), "x", "f")) == [day] * len(forms) + [None]


def test_day_or_month_first_is_settled_by_the_column_or_refused():
    assert dates(column("03/04/2026", "25/04/2026"), "x", "f")[2] == datetime.date(2026, 4, 3)
    assert dates(column("03/04/2026", "4/25/2026"), "x", "f")[2] == datetime.date(2026, 3, 4)
    for others in ([], ["2026-05-01"], ["25/04/2026", "4/25/2026"]):
        with pytest.raises(GeoleafError, match=r"row 2, column 'x': '03/04/2026' could be day-first"):
            dates(column("03/04/2026", *others), "x", "f")
    with pytest.raises(GeoleafError, match="not a date"):
        dates(column("40726"), "x", "f")


def test_a_spreadsheets_serial_number_is_its_date():
    assert list(dates(column("46204", "46204.75"), "x", "f")) == [datetime.date(2026, 7, 1)] * 2


@pytest.mark.parametrize(
    ("last", "kept"),
    [
        ("Mean,4\nC.V. (%),2\nF-test,0.01\n", []),
        ("Mean,4\nC,2\n", ["Mean", "C"]),
        ("Max,4\nC,2\n", ["Max", "C"]),
    ],
)
def test_a_footer_may_end_in_a_statistic_of_any_name(tmp_path, last, kept):
    (tmp_path / "t.csv").write_text(f"genotype,r\nA,3\nB,4\n{last}")
    assert list(read_table(tmp_path / "t.csv")["genotype"]) == ["A", "B", *kept]


def test_find_column():
    assert find_column(["Name", "Plot ID"], ["plot_id", "name"]) == "Plot ID"
    assert find_column(["PlotID", "plot_id"], ["plot_id"]) == "plot_id"
    assert find_column(["a"], ["b"]) is None


@pytest.mark.parametrize(
    ("name", "shape", "first", "last"),
    [
        ("field_book/field_large.csv", (1111, 3), "plot_id", "column"),
        ("field_book/field_sample.csv", (200, 9), "plot_id", "pedigree"),
        ("field_book/rtk_sample.csv", (200, 10), "plot_id", "geo_coordinates"),
        ("breedbase/fieldbook_phenotype_file.csv", (30, 12), "plot_name", "number"),
        ("breedbase/test_trial_plot_gps.xlsx", (15, 9), "plot_name", "WGS84_top_left_y"),
        ("trials/gilmour.serpentine.txt", (330, 5), "col", "yield"),
        ("trials/CIC_comas.csv", (395, 18), "Locality", "relative"),
    ],
)
def test_real_tables(data, name, shape, first, last):
    table = read_table(data / "tables" / name)
    assert (table.shape, table.columns[0], table.columns[-1]) == (shape, first, last)


def test_xls_and_xlsx_agree(data):
    old, new = (read_table(data / f"tables/breedbase/trial_layout_example.{end}") for end in ("xls", "xlsx"))
    pd.testing.assert_frame_equal(old, new)
    assert list(old["plot_number"]) == list("12345678")


def scores(*cells):
    return pd.DataFrame({"r": cells}, index=range(2, len(cells) + 2))


def test_a_raters_shorthand_is_read():
    cells = scores("5-6", "\N{EN DASH}", "2 \N{EN DASH} 3", "7", "\N{EM DASH}", "4 to 5")
    assert list(numbers(cells, "r", "t", between=True).fillna(0)) == [5.5, 0, 2.5, 7, 0, 4.5]


def test_every_unreadable_cell_is_listed_at_once():
    with pytest.raises(
        GeoleafError, match=r"row 3, column 'r': 'dead'.*row 5 \('1-9'\), row 6 \('3\?'\), row 4"
    ):
        numbers(scores("5", "dead", "dead", "1-9", "3?"), "r", "t", between=True)


@pytest.mark.parametrize("style", ["0%", "0.0%;[Red]-0.0%"])
def test_a_fraction_among_percentages_is_refused(tmp_path, style):
    book = openpyxl.Workbook()
    for row in (["plot", "r"], [1, 0.2], [2, 0.8], [3, 0]):
        book.active.append(row)
    book.active["B2"].number_format = style
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(GeoleafError, match=r"row 3, column 'r': '0\.8' could be 0\.8% or 80%"):
        numbers(read_table(tmp_path / "t.xlsx"), "r", "t")


@pytest.mark.parametrize(
    ("above", "below"),
    [
        ("Plot,Line,Leaf spot\n", ""),
        ("", ",Mean,5\n,LSD (0.05),1\n,P value,0.01\n"),
        ("", ",LSD,1\n,CV%,9\n"),
    ],
)
def test_captions_above_and_statistics_below_are_not_rows(tmp_path, above, below):
    (tmp_path / "t.csv").write_text(f"{above}plot_id,genotype,r\n1,A,3\n2,CV,4\n3,Max,5\n4,B,\n{below}")
    assert list(read_table(tmp_path / "t.csv")["genotype"]) == ["A", "CV", "Max", "B"]
