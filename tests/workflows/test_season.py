import json
import shutil

import geopandas as gpd
import numpy as np
import openpyxl
import pandas as pd
import pytest

import geoleaf
from geoleaf import GeoleafError
from geoleaf.breeding.season.run_readings import _refuse_other_field, _refuse_other_measurement
from tests.support.runs import make_run, measured, read_csv, save

NAN = np.nan
# Infected share and plant cover on days 0, 10 and 30.
PLOTS = {
    "spotted": ((0.1, 0.2, 0.4), (0.8, 0.8, 0.8)),
    "growing": ((0, 0, 0), (0.5, 0.7, 0.8)),
    "stripped": ((0.1, 0, 0), (0.8, 0.2, 0.0)),
    "unsown": ((0, 0, 0), (0, 0, 0)),
    "gap": ((0.1, 0, 0.4), (0.8, NAN, 0.8)),
    "cut short": ((0.1, 0.2, 0), (0.8, 0.8, NAN)),
}
DATES = ("2026-08-01", "2026-08-11", "2026-08-31")
LONG = "plot_id,date,sev\n" + "".join(
    f"{plot},{date},{value}\n"
    for plot, row in {"01": (0, 20, 40), "1": (5, ".", 15)}.items()
    for date, value in zip(DATES, row, strict=True)
)


def run_on(number, gsd_mm=1.0, **options):
    infected, cover = np.array(list(PLOTS.values()))[:, :, number].T
    return make_run(measured(infected, 0, cover, gsd_mm), **{"date": DATES[number], "ids": PLOTS, **options})


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("season")
    return [save(run_on(number, east_m=number * 0.9), folder / date) for number, date in enumerate(DATES)]


@pytest.fixture(scope="module")
def folder(runs):
    geoleaf.season(runs[::-1], runs[0].parent / "season")
    return runs[0].parent / "season"


@pytest.fixture
def from_text(tmp_path):
    def season(*texts, **options):
        paths = [tmp_path / f"{number}.csv" for number in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text)
        return geoleaf.season(paths, tmp_path / "out", **{"trait": "sev", **options})

    return season


def test_total_severity_keeps_the_defoliated_plot_as_the_worst(folder):
    table = read_csv(folder / "season.csv").set_index("plot_id")
    np.testing.assert_allclose(table["audpc"], [150 + 600, 0, 425 + 1750, NAN, 750, NAN])
    assert table.loc["stripped", "final_value"] == 100
    flagged = table["flags"].fillna("").str.contains("missing_date")
    assert list(table.index[flagged]) == ["unsown", "gap", "cut short"]
    assert list(gpd.read_file(folder / "season.gpkg", layer="plots")["plot_id"]) == list(PLOTS)
    assert "2026-08-31" in (folder / "map.html").read_text()


@pytest.mark.parametrize(
    ("trait", "expected"), [("severity_pct", [10, 0, NAN]), ("score", [2.126, NAN, NAN])]
)
def test_traits_of_the_visible_leaves_stay_as_measured(runs, tmp_path, trait, expected):
    season = geoleaf.season(runs, tmp_path, trait=trait)
    assert [each.plots for each in season.record.concerns if each.code == "lost_canopy"] == [("stripped",)]
    values = season.progress.set_index("plot_id")["value"]
    np.testing.assert_allclose(values["stripped"], expected, atol=1e-3)
    assert values["unsown"].isna().all()


def test_a_season_exports_with_its_last_date_and_its_shape(folder, tmp_path):
    result = geoleaf.export(folder, tmp_path / "b.json", format="brapi", trait={"audpc": "77"})
    assert result.left_out == ["unsown", "cut short"]
    first = json.loads((tmp_path / "b.json").read_text())[0]
    assert (first["value"], first["observationTimeStamp"]) == ("750", "2026-08-31T12:00:00Z")
    geoleaf.export(folder, tmp_path / "s.xlsx")
    assert list(openpyxl.load_workbook(tmp_path / "s.xlsx")["heat map"].values)[2][1:4] == (0.25, 0, 0.725)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sha": "b" * 64}, "same --model"),
        ({"gsd_mm": 2.0}, "GSD of 1 mm.*at 2 mm"),
        ({"east_m": 400}, "400 m apart"),
        ({"ids": list(PLOTS)[::-1]}, "in different places"),
        ({"ids": "abcdef"}, "no plot id in common"),
    ],
)
def test_runs_that_do_not_agree_are_refused(options, message):
    pair = {"first": run_on(0), "second": run_on(1, **options)}
    with pytest.raises(GeoleafError, match=message):
        _refuse_other_measurement(pair)
        _refuse_other_field(pair)


def test_two_runs_of_one_date_are_refused(runs, tmp_path, cli):
    result = cli("season", *runs, shutil.copytree(runs[1], tmp_path / "again"), "-o", tmp_path / "out")
    assert result.exit_code == 2
    assert "same plots on one date" in result.output


@pytest.mark.parametrize(
    "texts",
    [
        [LONG],
        ["Plot;DAP;sev\n1;70;15\n01;40;0\n01;50;20,0\n01;70;40\n1;40;5\n"],
        ["plot_id,2026-08-01,2026-08-11,2026-08-31\n01,0,20,40\n1,5,,15\n"],
        ["plot_id,Sev_40,sev 50 DAP,sev_day70,sev_50 notes\n01,0,20,40,wet\n1,5,,15,\n"],
        ["plot_id,1 Aug 2026,Aug 11 2026,31-Aug-26\n01,0,20,40\n1,5,,15\nMean,2,20,27\nCV %,9,9,9\n"],
        ["plot_id,sev_40,sev_50,sev_70\n01,0,20,40\n1,5,NA,15\n"],
        [
            "plot_id,date,sev\n01,2026-08-31,40\n1,2026-08-31,15\n",
            LONG.replace("01,2026-08-31,40\n", "").replace("1,2026-08-31,15\n", ""),
        ],
        [
            "plot_name,trait,value,timestamp,person\n01,sev,0,2026-08-01 10:00:00,a\n"
            "01,sev,10,2026-08-11 10:00:00,a\n01,sev,30,2026-08-11 11:00:00,b\n"
            "01,sev,40,2026-08-31 10:00:00,a\n1,sev,5,2026-08-02 10:00:00,a\n"
            "1,sev,15,2026-09-01 10:00:00,a\n1,height,80,2026-09-01 10:00:00,a\n"
        ],
    ],
)
def test_tables_in_every_shape_give_the_same_season(from_text, texts):
    plots = from_text(*texts).plots.set_index("plot_id").loc[["01", "1"]]
    assert list(plots["audpc"]) == [700, 300]
    assert list(plots["raudpc"]) == pytest.approx([700 / 3000, 0.1], abs=1e-6)
    assert list(plots["flags"]) == ["", "missing_date"]


def test_weeks_are_seven_days(from_text):
    assert list(from_text("plot,week2,week4\na,0,20\n").plots["audpc"]) == [140]


def test_a_second_look_at_one_plot_is_no_new_date(from_text):
    rows = "".join(f"{plot},{day},{2 * day}\n" for plot in "abcdef" for day in (0, 10, 20))
    plots = from_text(f"plot,day,sev\n{rows}e,11,NA\nf,21,60\n").plots
    assert list(plots["audpc"]) == [400] * 5 + [100 + 11 * 40]
    assert list(plots["audps"][:5]) == [600] * 5
    assert set(plots["flags"]) == {""}


def test_a_percentage_that_falls_is_not_taken_for_disease(from_text):
    result = from_text("plot,day,green_pct\na,0,100\na,10,50\n", trait="green_pct")
    assert not result.record.rises_with_disease
    assert result.plots["raudpc"].isna().all()


def test_an_unknown_scale_is_not_guessed_but_its_direction_is_seen(from_text):
    result = from_text("plot_id,day,sev\na,0,9\na,10,3\nb,0,9\nb,10,8\n")
    assert list(result.plots["audpc"]) == [60, 85]
    assert result.plots["raudpc"].isna().all()
    assert not result.record.rises_with_disease


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LONG + "01,2026-08-11,25\n", "more than one score for the plots '01'"),
        (LONG + "01,,25\n", "row 8, column 'date' is empty"),
        (LONG + "01,2027-08-11,25\n", "not one season"),
        ("plot_id,date,sev\n1,2026-08-01,3\n2,2026-08-02,4\n", "two dates or more"),
        ("plot_id,sev1,sev2,sev3\n1,3,4,5\n", "no date column"),
        ("plot_id,sev0,sev1,sev2\n1,3,4,5\n", "no date column"),
        ("plot_id,sev Jul 28,sev Aug 4,sev Aug 11\n1,3,4,5\n", "whole date"),
        ("plot_id,sev_45,sev_60,sev_75 (final)\n1,3,4,5\n", r"'sev_75 \(final\)' looks like another date"),
        ("plot_id,block,plant,day,sev\n1,1,1,0,3\n1,2,1,0,4\n", "more than one 'block'"),
        ("plot_id,day,sev,site\n1,0,3,north\n1,9,4,south\n", '--where "site=north"'),
        ("plot_id,day,sev,genotype\n1,0,3,A\n1,9,4,B\n", "more than one 'genotype'"),
    ],
)
def test_tables_that_are_not_one_season_are_refused(from_text, text, message):
    with pytest.raises(GeoleafError, match=message):
        from_text(text)


def test_tables_of_two_trials_both_numbered_from_one_are_refused(from_text):
    with pytest.raises(GeoleafError, match="not the same trial"):
        from_text("plot_id,day,sev,genotype\n1,0,3,A\n", "plot_id,day,sev,genotype\n1,9,4,B\n")


def test_audpc_equals_the_authors_on_potato_late_blight(data, tmp_path):
    path = data / "tables/trials/CIC_comas.csv"
    authors, ours = pd.read_csv(path), geoleaf.season(path, tmp_path).plots
    assert len(ours) == 395
    np.testing.assert_array_equal(ours["audpc"], authors["AUDPC"])
    np.testing.assert_allclose(ours["raudpc"], authors["relative"], atol=5.1e-5)


def test_a_plot_that_became_thin_is_named_and_a_poor_stand_is_not(tmp_path):
    ids = ["clean", "spotted", "poor stand", "stunted", "thinned"]
    covers = ([0.5, 0.5, 0.2, 0.3, 0.5], [0.8, 0.8, 0.19, 0.3, 0.3])
    runs = [
        save(make_run(measured([0, 0.4, 0, 0, 0], 0, cover), date=date, ids=ids), tmp_path / date)
        for date, cover in zip(DATES[:2], covers, strict=True)
    ]
    season = geoleaf.season(runs, tmp_path / "infected", trait="infected_frac")
    np.testing.assert_allclose(season.plots["audpc"], [0, 4, 0, 0, 0])
    assert season.record.concerns[0].plots == ("thinned",)
    assert "taken to be poor stands" in season.record.notices[-1]
    cover = geoleaf.season(runs, tmp_path / "cover", trait="green_cover")
    assert "green_cover counts that against them" in cover.record.notices[-1]
