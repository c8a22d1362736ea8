from datetime import datetime, time
from pathlib import Path, PurePosixPath

import geopandas as gpd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from geoleaf import GeoleafError
from geoleaf.core.events import ignore
from geoleaf.plots.manifest import ManifestRow, read_manifest
from geoleaf.plots.photo_matching import Clues, PlotFinder, Position
from tests.support import cameras, painted

IDS = [
    *map(str, range(1, 2100)),
    "0101",
    "A_1",
    "A_1_2",
    "P0002",
    "Ñandú 7",
    "20260929",
    "101500",
    "26-A-1.5",
    "1-2-26",
    "T1_plot5",
]
FINDER = PlotFinder(gpd.GeoDataFrame({"plot_id": IDS}, geometry=[None] * len(IDS)))


@pytest.mark.parametrize(
    ("path", "plot"),
    [
        ("101/IMG_0102.jpg", "101"),
        ("Plot 101/DCIM/100APPLE/IMG_0101.jpg", "101"),
        ("0101.jpg", "0101"),
        ("101_2.jpg", "101"),
        ("101 (2).jpg", "101"),
        ("101/101_2.jpg", "101"),
        ("peanut-101-rep_200.jpg", "101"),
        ("plot12_300.jpg", "12"),
        ("101_IMG_0102.jpg", "101"),
        ("IMG_0102_plot_7.jpg", "7"),
        ("a_1_2_leaf_spot_1_2026-09-29-10-15-00.jpg", "A_1_2"),
        ("A_1_photo_2026-09-29 10_15_00.123-04_00.jpg", "A_1"),
        ("101_rust 1-9_2026-09-29 10_15_00.123-04_00.jpg", "101"),
        ("101_rust 0-100_2026-09-29 10_15_00.123-04_00.jpg", "101"),
        ("101_rust 1-9_2026-09-29-10-15-00.jpg", "101"),
        ("101_102_2026-09-29 10_15_00.123.jpg", None),
        ("P0002.jpg", "P0002"),
        ("26-A-1.5.jpg", "26-A-1.5"),
        ("N\u0303andu\u0301 7.jpg", "Ñandú 7"),
        ("Plot 12/1.jpg", "12"),
        ("1-2-26.jpg", "1-2-26"),
        ("T1_plot5_2.jpg", "T1_plot5"),
        ("9-29-26_101.jpg", "101"),
        ("101_entry_230_120_DAP.jpg", "101"),
        ("101 29 Sep 2026.jpg", "101"),
        ("12_marker.jpg", "12"),
        ("101_day_3.jpg", "101"),
        ("101_week2.jpg", "101"),
        ("P0002_plot_20260928.jpg", "P0002"),
        ("20260929_0101.jpg", "0101"),
        ("20260929_1075.jpg", "1075"),
        ("20260929_1015.jpg", None),
        ("Plot 9999/1.jpg", None),
        ("plot9999_120.jpg", None),
        ("9-29-26 IMG_1.jpg", None),
        ("29 Sep IMG_1.jpg", None),
        ("entry_101.jpg", None),
        ("peanut 120 DAP.jpg", None),
        ("101APPLE/IMG_0101.jpg", None),
        ("IMG_1010.jpg", None),
        ("IMG_E0101 copy 2.jpg", None),
        ("DSC_0101.JPG", None),
        ("_MG_0101.JPG", None),
        ("100_0101.JPG", None),
        ("photo 3.jpg", None),
        ("20260929_101500.jpg", None),
        ("PXL_20260929_101500123.MP.jpg", None),
        ("IMG-20260929-WA0101.jpg", None),
        ("DJI_20260929101500_0101_D.JPG", None),
        ("WhatsApp Image 2026-09-29 at 10.15.00 (1).jpeg", None),
        ("29-09-2026.jpg", None),
        ("2026/09/12/IMG_5.jpg", None),
        ("9999_1.jpg", None),
        ("1101x.jpg", None),
        ("101_102.jpg", None),
        ("101/102.jpg", None),
    ],
)
def test_ids_in_paths(path, plot):
    match = FINDER.match(Clues(PurePosixPath(path)))
    assert match.plot_id == plot
    assert bool(match.flags) == (plot is None)


@given(st.datetimes(datetime(1990, 1, 1), datetime(2090, 1, 1)), st.integers(0, 9999), st.integers(0, 5))
def test_no_cameras_own_name_is_a_plot(when, count, style):
    styles = ["IMG_{1:04d}", "DSC{1:05d}", "IMG_{0:%Y%m%d_%H%M%S}_1", "{0:%Y-%m-%d %H.%M.%S}", "DJI_{1:04d}"]
    name = [*styles, "IMG_{0:%Y%m%d}_{1:04d}"][style].format(when, count)
    assert FINDER.match(Clues(PurePosixPath(f"{name}.jpg"))).plot_id is None


@pytest.mark.parametrize(("clock", "plot"), [(time(10, 15), None), (time(13, 2), "1015")])
def test_the_cameras_clock_tells_a_time_from_a_plot(clock, plot):
    assert FINDER.match(Clues(PurePosixPath("20260929_1015.jpg"), clock=clock)).plot_id == plot


@pytest.mark.parametrize(
    "plots",
    [
        {
            "peanut_2026_IMG_1.jpg": None,
            "2026/101/a.jpg": "101",
            "2026_102.jpg": "102",
            "plot 2026.jpg": "2026",
        },
        {"2025/2026-09-29.jpg": "2025", "2026/2026-09-29.jpg": "2026", "2027_2026-09-29.jpg": "2027"},
    ],
)
def test_the_year_in_most_paths_is_not_the_plot_of_that_number(plots):
    paths = list(map(PurePosixPath, plots))
    finder = PlotFinder(gpd.GeoDataFrame({"plot_id": IDS}, geometry=[None] * len(IDS)), paths)
    assert [finder.match(Clues(path)).plot_id for path in paths] == list(plots.values())


def test_a_stated_id_that_is_not_a_plot_is_not_replaced_by_a_guess():
    match = FINDER.match(Clues(PurePosixPath("101.jpg"), field_book_id="other_trial_5"))
    assert (match.plot_id, match.flags) == (None, ("no_plot",))
    assert "other_trial_5" in match.note


@pytest.mark.parametrize(
    ("name", "xy", "error_m", "expected"),
    [
        ("a.jpg", (3.4, 2), 0.02, ("0102", ())),
        ("a.jpg", (3.4, 2), 0.5, ("0102", ())),
        ("a.jpg", (3.4, 2), 5, (None, ("position_uncertain",))),
        ("a.jpg", (2.7, 2), 0.3, (None, ("position_uncertain",))),
        ("a.jpg", (-9, 2), 5, (None, ("position_uncertain",))),
        ("a.jpg", (2.4, 2), 0.02, (None, ("no_plot",))),
        ("0101.jpg", (5.5, 2), 5, ("0101", ())),
        ("0101.jpg", (3.4, 2), 0.02, ("0101", ("sources_disagree",))),
        ("0101.jpg", (300, 2), 5, ("0101", ("sources_disagree",))),
    ],
)
def test_positions(name, xy, error_m, expected):
    position = Position(*cameras.TO_LONLAT.transform(*xy), error_m)
    match = PlotFinder(painted.plots()).match(Clues(PurePosixPath(name), position=position))
    assert (match.plot_id, match.flags) == expected


def test_a_field_books_own_ids_find_the_layouts_plots():
    finder = PlotFinder(painted.plots().assign(plot_id_input=["0102", "13RPN_2", None]))
    assert finder.match(Clues(PurePosixPath("a.jpg"), field_book_id="0102")).plot_id == "0101"
    assert finder.match(Clues(PurePosixPath("13RPN_2_leaf_1.jpg"))).plot_id == "0102"
    assert finder.match(Clues(PurePosixPath("13RPN_2/a.jpg"))).plot_id == "0102"


def manifest(tmp_path, text, crs=None):
    (tmp_path / "m.csv").write_text(text)
    return read_manifest(tmp_path / "m.csv", ["a/1.jpg", "b/1.jpg", "b/2.HEIC"], None, crs, ignore)


def test_a_manifest_as_a_spreadsheet_saves_it(tmp_path):
    text = (
        "Photos\n\nFile name;Plot;GSD (mm);x;y\nC:\\trial\\A\\1.JPG;0101;0,25;;\n2;NA;;0;10\ngone.jpg;7;;;\n"
    )
    rows = manifest(tmp_path, text, painted.plots(painted.LOCAL).crs)
    assert rows["a/1.jpg"] == ManifestRow("0101", gsd_m=0.00025)
    assert rows["b/2.HEIC"].plot_id == "NA"
    assert rows["b/2.HEIC"].lonlat == pytest.approx(cameras.TO_LONLAT.transform(0, 10))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("image,plot\n1.jpg,5\n", "Write it with its folder"),
        ("image,plot\na/1.jpg,5\na/1.jpg,6\n", "says otherwise"),
        ("image,plot\nz.jpg,5\n", "manifest of these photos"),
        ("image,colour\n2,red\n", "says nothing"),
        ("plot,gsd_mm\n2,1\n", "no column of file names"),
        ("image,gsd_mm\n2,0\n", "more than 0"),
        ("image,lat,lon\n2,-97.2,36.1\n", "swapped"),
    ],
)
def test_manifest_refusals(tmp_path, text, message):
    with pytest.raises(GeoleafError, match=message):
        manifest(tmp_path, text)


@pytest.mark.parametrize(
    ("rows", "plots"),
    [
        ("day1/rep1/1.jpg,A day2/rep1/1.jpg,B day2/rep1/2.jpg,C", {"1.jpg": "A"}),
        ("rep1/1.jpg,A rep2/1.jpg,B 2.jpg,C", {"1.jpg": "A", "2.jpg": "C"}),
        ("C:/card/1.jpg,A C:/card/2.jpg,B", {"1.jpg": "A", "2.jpg": "B"}),
    ],
)
def test_rows_for_another_visits_folder_are_not_used(tmp_path, rows, plots):
    (path := tmp_path / "m.csv").write_text("\n".join(["image,plot", *rows.split()]))
    found = read_manifest(path, ["1.jpg", "2.jpg"], None, None, ignore, Path("/trial/day1/rep1"))
    assert {name: row.plot_id for name, row in found.items()} == plots


def test_rounded_degrees_are_not_taken_for_rtk(tmp_path):
    assert manifest(tmp_path, "image,lat,lon\n2,36.1250,-77.1779\n")["b/2.HEIC"].error_m == pytest.approx(
        5.55
    )
    assert manifest(tmp_path, "image,lat,lon\n2,36.125,-77.1779123\n")["b/2.HEIC"].error_m is None


def test_a_manifest_id_that_was_saved_as_a_float_names_its_plot():
    assert FINDER.match(Clues(PurePosixPath("a.jpg"), manifest_id="101.0")).plot_id == "101"
    assert "'101.5', which is not a plot" in FINDER.match(Clues(PurePosixPath("a.jpg"), "101.5")).note
