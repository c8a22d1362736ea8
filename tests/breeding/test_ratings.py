import pandas as pd
import pytest

from geoleaf import GeoleafError
from geoleaf.breeding.ratings import RatingOptions, read_ratings
from geoleaf.breeding.score_tables import ScoreTable
from geoleaf.core.scales import parse_scale

PLOTS = pd.DataFrame(
    {"plot_id": ["0101", "101", "NA"], "plot_name": ["t1", "t2", None], "date": "2026-09-15"}
)
FIELD_BOOK = """plot_name,rep,trait,value,timestamp,person,location
t1,1,leaf spot|CO_337:0000540,3,2026-09-14 12:08:24-0500,rater1,42.4 ; -76.4
t1,1,leaf spot|CO_337:0000540,4,2026-09-17 09:00:00-0500,rater2,42.4 ; -76.4
t1,1,leaf spot|CO_337:0000540,1,2026-08-14 12:08:24-0500,rater1,42.4 ; -76.4
t2,1,leaf spot|CO_337:0000540,7,2026-09-14 12:09:00-0500,rater1,42.4 ; -76.4
t2,1,notes,lodged,2026-09-14 12:09:10-0500,rater1,42.4 ; -76.4
"""


@pytest.fixture
def read(tmp_path):
    def read(text, trait="r", plots=PLOTS, **options):
        (tmp_path / "ratings.csv").write_text(text)
        table = ScoreTable.read(tmp_path / "ratings.csv")
        found = read_ratings(table, plots, RatingOptions([trait], **options), read.events.append)
        return found.fillna(-1).to_dict("list")

    read.events = []
    return read


def test_ratings_join_by_id_alone_and_missing_is_not_zero(read):
    assert read("Plot;r\nNA;2,5\n101;.\n0101;0\n") == {"r": [0, -1, 2.5]}


def test_field_books_export_gives_each_raters_rating_nearest_the_images(read):
    assert read(FIELD_BOOK, "leaf spot") == {"rater1": [3, 7, -1], "rater2": [4, -1, -1]}
    assert "2026-08-14 are left out" in read.events[0].message
    with pytest.raises(GeoleafError, match="'notes'"):
        read(FIELD_BOOK, "rust")


def test_ratings_from_another_week_are_refused_unless_the_user_insists(read):
    text = "plot_id,date,r\n0101,2026-09-23,3\n"
    with pytest.raises(GeoleafError, match=r"2026-09-23.*2026-09-15.*--ignore-dates"):
        read(text)
    assert read(text, ignore_dates=True) == read(text.replace("23", "22")) == {"r": [3, -1, -1]}


def test_an_undated_run_cannot_choose_between_visits(read):
    with pytest.raises(GeoleafError, match="no date to choose by"):
        read(FIELD_BOOK, "leaf spot", PLOTS.assign(date=None))


def test_near_matches_are_reported_and_never_merged(read):
    assert read("plot_id,r\n0101,3\nna,4\n") == {"r": [3, -1, -1]}
    assert "'na' is not 'NA'" in read.events[0].message


def test_grades_may_be_words(read):
    assert read("plot_id,r\n0101,s\n101,MR\nNA,\n", scale=parse_scale("R,MR,S")) == {"r": [3, 2, -1]}


@pytest.mark.parametrize(
    ("text", "scale", "message"),
    [
        ("plot_id,r\n0101,3\n101,11\n", "1-9", "row 3, column 'r': 11 is not on the scale"),
        ("plot_id,r\n0101,R\n101,X\n", "R,S", "row 3, column 'r': 'X' is not one of the grades"),
        ("plot_id,r\n1,3\n2,4\n3,5\n101,99\n", None, "row 5.*code for a missing value"),
        ("plot_id,r\n101,3\n101,4\n", None, "more than one score for the plots '101'"),
        ("plot_id,r\n7,3\n8,4\n", None, "No id matches"),
        ("plot_id,r,note\n0101,3,a\n,4,b\n", None, "row 3, column 'plot_id' is empty"),
        ("plot,plot_name,r\n101,t1,3\n", None, "disagree"),
        ("plot_id,date,r\n0101,09/10/2026,3\n", None, "day-first"),
    ],
)
def test_faults_are_refused_by_their_cell(read, text, scale, message):
    with pytest.raises(GeoleafError, match=message):
        read(text, scale=scale and parse_scale(scale))


@pytest.mark.parametrize(
    ("text", "trait", "message"),
    [
        ("plot,Date rated,r\n101,2026-07-01,3\n", "r", "more than 7 days apart"),
        ("plot,LLS 2026-07-01\n101,3\n", "LLS 2026-07-01", "more than 7 days apart"),
        ("plot,rater,DAP,r\n101,a,45,1\n101,a,90,7\n", "r", '--where "DAP=90"'),
    ],
)
def test_ratings_of_another_visit_are_noticed_however_they_are_dated(read, text, trait, message):
    with pytest.raises(GeoleafError, match=message):
        read(text, trait)
