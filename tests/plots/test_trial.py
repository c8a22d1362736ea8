import pandas as pd
import pytest

from geoleaf import GeoleafError
from geoleaf.plots.trial import load_trial
from tests.support import painted
from tests.support.layouts import rectangle, write_layout


def joined(tmp_path, book, **keys):
    """Plots 1 2 3 / 6 5 4 with a field book, and the notices."""
    if isinstance(book, str):
        (tmp_path / "book.csv").write_text(book.replace(" ", "\n"))
        book = tmp_path / "book.csv"
    events = []
    plots = load_trial(write_layout(tmp_path, **keys), field_book=book, progress=events.append)
    return plots, " ".join(event.message for event in events)


def test_rows_are_joined_by_id_in_any_order(tmp_path):
    plots, notices = joined(tmp_path, "id,Plot,gen 1,6,f 2,2,b 3,1,a 4,4,NA 5,3,064.10 6,5,e")
    assert list(plots["gen"]) == ["a", "b", "064.10", "NA", "e", "f"]
    assert list(plots) == ["plot_id", "column", "range", "id", "gen", "geometry"]
    assert notices == ""


def test_what_does_not_match_is_reported_and_not_merged(tmp_path):
    plots, notices = joined(tmp_path, "plot_id,gen 1,a 02,b 3,c 4,d 5,e 9,z ,spare")
    assert list(plots["gen"].fillna("-")) == ["a", "-", "c", "d", "e", "-"]
    for part in ("'2' and '02'", "(2): '2', '6'", "(3): '02', '9', 'row 8'"):
        assert part in notices


@pytest.mark.parametrize("header", ["Column,Range", "col,row", "row,range", "col_number,row_number"])
def test_join_by_place(tmp_path, header):
    plots, notices = joined(tmp_path, f"{header},gen 1,2,f 2,2,e 03,2.0,d 1,1,a 2,1,b 3,1,c")
    assert "".join(plots["gen"]) == "abcdef"
    assert "joined by place" in notices


def test_a_few_ids_in_common_by_chance_do_not_beat_the_places(tmp_path):
    plots, _ = joined(tmp_path, "plot_id,col,row,gen 5,1,1,a 6,2,1,b 7,3,1,c 15,3,2,d 16,2,2,e 17,1,2,f")
    assert "".join(plots["gen"]) == "abcdef"
    assert plots["plot_id_input"][0] == "5"


def test_a_layout_that_numbers_the_field_differently_is_refused(tmp_path):
    book = "plot,col,row " + " ".join(f"{n + 1},{n % 4 + 1},{n // 4 + 1}" for n in range(12))
    assert joined(tmp_path, book, columns=4, ranges=3, order="straight")[1] == ""
    with pytest.raises(GeoleafError, match=r"4 of 12 plots in another place .* plot '5'"):
        joined(tmp_path, book, columns=4, ranges=3)


def test_places_counted_from_another_side_are_pointed_out(tmp_path):
    plots, notices = joined(tmp_path, "plot,column,range 1,3,1 2,2,1 3,1,1 4,1,2 5,2,2 6,3,2")
    assert "4 of 6 plots in another place" in notices
    assert list(plots["column_input"]) == [3, 2, 1, 1, 2, 3]


@pytest.mark.parametrize(
    ("book", "cause"),
    [
        ("plot,gen 01,a 02,b", "No row .* matches a plot.*'1' and '01'"),
        ("entry,gen 1,a 2,b 3,c 4,d 5,e 6,f", "no plot id among its columns"),
        ("plot,gen 1,a 2,b 1,c", "repeats '1', first in rows 2 and 4"),
        ("plot,plot_no 1,2 2,1", "both 'plot' and 'plot_no'"),
        ("col,row,gen 1,1,a 1,1,b", "repeats '1, 1'"),
        ("col,row 1,1 2,1 1,2 2,2 1,3 2,3", "its grid is not theirs"),
        ("col,row 0,0 1,0 2,0 0,1 1,1 2,1", "'col' 0 to 2"),
    ],
)
def test_refusals(tmp_path, book, cause):
    with pytest.raises(GeoleafError, match=cause):
        joined(tmp_path, book)


def test_decimal_commas_and_clashing_names(tmp_path):
    plots, _ = joined(tmp_path, "plot;yield;geometry;Range 1;1,5;x;a 2;NA;y;b")
    assert plots.iloc[0][["yield", "geometry_input", "Range_input"]].tolist() == ["1.5", "x", "a"]


def test_joining_again_adds_nothing(tmp_path):
    plots, _ = joined(tmp_path, "plot,gen,row 1,a,1 2,,1")
    plots.to_file(tmp_path / "plots.gpkg")
    assert list(load_trial(tmp_path / "plots.gpkg", field_book=tmp_path / "book.csv")) == list(plots)


def test_a_field_book_alone(tmp_path):
    (tmp_path / "book.csv").write_text("Plot,gen,row\n0101,a,1\n101,b,2\n")
    plots = load_trial(None, field_book=tmp_path / "book.csv")
    assert plots.drop(columns="geometry").to_numpy().tolist() == [["0101", "a", 1], ["101", "b", 2]]
    assert plots.crs is None and plots.geometry.isna().all()


@pytest.mark.parametrize("name", ["field_sample.csv", "rtk_sample.csv"])
def test_field_book_samples(tmp_path, data, name):
    path = data / "tables/field_book" / name
    plots, notices = joined(tmp_path, path, corners=rectangle(40, 50), columns=20, ranges=10)
    assert list(plots["plot_id_input"]) == list(pd.read_csv(path)["plot_id"])
    assert (plots["seed_name"][20], notices) == ("SD05W140", "")
    assert load_trial(None, field_book=path)["plot_id"][199] == "13RPN00200"


def test_the_field_book_sample_that_counts_from_zero(tmp_path, data):
    keys = {"columns": 11, "ranges": 101, "first_column": 0, "first_range": 0, "order": "straight"}
    plots, _ = joined(tmp_path, data / "tables/field_book/field_large.csv", **keys)
    assert list(plots["plot_id_input"]) == [f"RPN{number}" for number in range(1111)]


@pytest.mark.parametrize("end", ["xls", "xlsx"])
def test_breedbase_layouts(tmp_path, data, end):
    path = data / f"tables/breedbase/trial_layout_example.{end}"
    plots, _ = joined(tmp_path, path, columns=4, ranges=2, order="straight")
    assert list(plots["plot_name"]) == [f"plot_name{number}" for number in range(1, 9)]
    assert list(load_trial(None, field_book=path)["plot_id"]) == list(plots["plot_name"])


def test_field_books_long_export_becomes_one_row_a_plot(data):
    plots = load_trial(None, field_book=data / "tables/breedbase/fieldbook_phenotype_file.csv")
    assert len(plots) == 15
    first = plots.iloc[0][["plot_id", "accession", "dry matter content|CO_334:0000092"]]
    assert first.tolist() == ["test_trial21", "test_accession1", "42"]


def test_a_book_numbered_by_replicate_is_not_joined_on_chance_matches(tmp_path):
    book = "plot,gen " + " ".join(f"{100 * rep + n},g{n}" for rep in (1, 2, 3) for n in range(1, 41))
    with pytest.raises(GeoleafError, match="only 20 of its 120"):
        joined(tmp_path, book, columns=12, ranges=10)


def test_thousands_do_not_become_decimals(tmp_path):
    plots, _ = joined(tmp_path, "plot\tyield\tmoisture 1\t1,234\t1,234 2\t987\t9,5")
    assert plots.iloc[0][["yield", "moisture"]].tolist() == ["1,234", "1.234"]


def test_database_ids_keep_their_column(tmp_path):
    plots, _ = joined(tmp_path, "observationUnitDbId,gen 1,a 2,b")
    assert list(plots["observationUnitDbId"][:2]) == ["1", "2"]


@pytest.mark.parametrize("heading", ["plots", "Parzelle"])
def test_a_column_that_holds_every_id_joins_under_any_heading(tmp_path, heading):
    rows = " ".join(f"{number},{107 - number},{name}" for number, name in enumerate("fedcba", 1))
    plots, _ = joined(tmp_path, f",{heading},trt {rows}", first_id=101)
    assert "".join(plots["trt"]) == "abcdef"


def test_a_book_with_a_line_for_each_crop_row_gives_one_for_each_plot(tmp_path):
    rows = [f"{plot},{2 * plot + side},{name}" for plot, name in enumerate("abcdef", 1) for side in (0, 1)]
    plots, _ = joined(tmp_path, " ".join(["plot,Row,gen", *rows]))
    assert "".join(plots["gen"]) == "abcdef"
    with pytest.raises(GeoleafError, match="repeats '6'"):
        joined(tmp_path, " ".join(["plot,Row,gen", *rows, "6,14,z"]))


def test_a_name_that_repeats_is_no_rival_for_the_plot_id():
    plots = painted.plots().rename(columns={"plot_id": "Plot"}).assign(Name="Bailey")
    assert list(load_trial(plots)["plot_id"]) == list(plots["Plot"])
