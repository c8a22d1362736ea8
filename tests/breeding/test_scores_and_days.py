"""Numbers are read as scores or as days only where that is what they are."""

import pandas as pd
import pytest

import geoleaf
from geoleaf import GeoleafError
from tests.support.breeders import LINES, order_of, trial


def with_first(value):
    table = trial().astype({"rust": object})
    table.loc[0, "rust"] = value
    return table


@pytest.mark.parametrize(
    ("value", "scale", "message"),
    [*((code, None, "code for a missing") for code in (-1, -2, 99, 888)), (0, "1-9", "not on the scale")],
)
def test_codes_for_a_missing_score_are_refused(analyse, value, scale, message):
    with pytest.raises(GeoleafError, match=f"row 2, column 'rust'.*{message}"):
        analyse(with_first(value), scale=scale)


def test_real_values_that_look_like_codes_are_read_on_their_scale(analyse):
    assert analyse(with_first(-1), scale="-1 to 9").plots["value"].iloc[0] == -1
    percent = with_first(99).rename(columns={"rust": "severity_pct"})
    assert analyse(percent, trait="severity_pct").plots["value"].iloc[0] == 99


def test_a_raters_range_is_its_middle_and_a_footer_is_no_line(analyse):
    footer = pd.DataFrame({"genotype": ["Mean", "LSD"], "rust": [4.6, 0.4]})
    result = analyse(pd.concat([with_first("3-4"), footer]).drop(columns="rep"))
    assert result.plots["value"].iloc[0] == 3.5
    assert sorted(order_of(result)) == LINES


def test_a_replicate_that_is_missing_on_one_date_is_taken_from_another():
    table = pd.DataFrame({"plot": "a", "rep": ["NA", "1", "1.0"], "day": [10, 20, 30], "rust": [0, 10, 20]})
    plots = geoleaf.season(table, trait="rust", scale="percent").plots
    assert plots[["rep", "audpc"]].to_numpy().tolist() == [["1", 200]]


@pytest.mark.parametrize(("heading", "best"), [("Yield (kg/ha)", "high"), ("yield CV", None)])
def test_only_a_unit_may_follow_yield_for_high_to_be_best(analyse, heading, best):
    assert analyse(trial().rename(columns={"rust": heading}), trait=heading).summary.best == best


@pytest.mark.parametrize(("kind", "is_check"), [("Susceptible check", True), ("non-check", False)])
def test_a_check_may_say_what_kind_it_is(analyse, kind, is_check):
    table = trial()
    result = analyse(table.assign(role=table["genotype"].map({LINES[0]: kind}).fillna("line")))
    assert result.summary.checks == [LINES[0]] * is_check


@pytest.mark.parametrize(
    ("heading", "others", "n_standards", "is_check"),
    [
        ("Entry type", "F6", 2, True),
        ("status", "Candidate", 2, True),
        ("remarks", "", 2, True),
        ("oil", "high oleic", 2, False),
        ("type", "dwarf", 6, False),
    ],
)
def test_a_standard_is_a_check_only_as_a_kind_of_entry(analyse, heading, others, n_standards, is_check):
    table = trial()
    standards = LINES[:n_standards]
    kinds = table["genotype"].isin(standards).map({True: "Standard", False: others})
    assert analyse(table.assign(**{heading: kinds})).summary.checks == standards * is_check


def test_the_day_of_the_month_is_no_count_of_days():
    table = pd.DataFrame({"plot": "a", "month": [6, 7, 7], "day": [28, 5, 19], "rust": [0, 10, 20]})
    with pytest.raises(GeoleafError, match="day of the month"):
        geoleaf.season(table, trait="rust")


def wide(*headings):
    return pd.DataFrame([["a", 10, 20, 60]], columns=["plot", *headings])


@pytest.mark.parametrize(
    ("headings", "audpc"),
    [
        ([f"leaf spot|day {day}|COMP:00000{day}" for day in (30, 60, 90)], 1650),
        ([f"mosaic {month}-month evaluation|CO_334:000019{month}" for month in (1, 3, 6)], 4565.625),
        (["YR 2 (7 dpi)", "YR 2 (9 dpi)", "YR 2 (12 dpi)"], 150),
        (["sev45", "sev60", "sev80"], 1025),
        (["sev_7", "sev_14", "sev_21"], 385),
        (["sev_21d", "sev_23d", "sev_24d"], 70),
    ],
)
def test_headings_that_give_days_are_read(analyse, headings, audpc):
    assert analyse(wide(*headings), geoleaf.season, trait=None).plots["audpc"][0] == pytest.approx(audpc)


@pytest.mark.parametrize(
    "headings",
    [
        "YR_714 YR_728 YR_811",
        "YR_114 YR_128 YR_211",
        "YR_148 YR_288 YR_119",
        "sev_GS39 sev_GS55 sev_GS75",
        "BBCH_30 BBCH_50 BBCH_70",
        "sev_EC_39 sev_EC_55 sev_EC_75",
        "Z39 Z55 Z75",
        "sev_7 sev_8 sev_10",
        "sev_24 sev_25 sev_26",
        "sev_21 sev_23 sev_24",
        "sev_15 sev_19 sev_24",
    ],
)
def test_dates_stages_months_and_years_in_headings_are_not_days(analyse, headings):
    with pytest.raises(
        GeoleafError, match=f"no date column.*numbers in '{headings.split()[0]}'.*may be years"
    ):
        analyse(wide(*headings.split()), geoleaf.season, trait=None)


@pytest.mark.parametrize(
    ("name", "times", "date"),
    [
        ("date", [4.8, 18.8], None),
        ("date", [4.8, 18.8], "date"),
        ("date", [714, 811], None),
        ("GS", [39, 55], "GS"),
    ],
)
def test_a_column_of_numbers_is_days_only_if_something_says_so(analyse, name, times, date):
    with pytest.raises(GeoleafError, match="dates with no year, visits or growth stages"):
        analyse(pd.DataFrame({"plot": "a", name: times, "rust": [1, 3]}), geoleaf.season, date=date)


@pytest.mark.parametrize(("name", "days"), [("time", 1), ("Week", 7)])
def test_curves_with_no_plot_id_are_named_by_what_stays_with_them(analyse, name, days):
    rows = [
        (water, block, time, time * block)
        for water in ("drip", "furrow")
        for block in (1, 2)
        for time in (0, 2)
    ]
    plots = analyse(
        pd.DataFrame(rows, columns=["water", "block", name, "rust"]), geoleaf.season, date=name
    ).plots
    assert list(plots["plot_id"]) == ["drip_1", "drip_2", "furrow_1", "furrow_2"]
    assert list(plots["audpc"] / days) == [2, 4, 2, 4]
