"""A table's structure is found from its rows, whatever its columns are called."""

import numpy as np
import pandas as pd
import pytest

import geoleaf
from geoleaf import GeoleafError
from tests.support.breeders import LINES, order_of, trial

OTHER_LINES = [f"M{number}" for number in range(8)]


def two_sites(seed, name, kind):
    """Return two trials in one table, numbered and sown in one of the ways that breeders do it."""
    first = trial(seed)
    lines = {"other lines": OTHER_LINES, "shared checks": LINES[:2] + OTHER_LINES[2:]}
    second = trial(
        seed + 100, lines.get(kind.partition(",")[0], LINES), first_id=101 if "ids" in kind else 501
    )
    second["rep"] += 3 * ("reps" in kind)
    table = pd.concat([first.assign(**{name: "north"}), second.assign(**{name: "south"})], ignore_index=True)
    if "places" in kind:
        table = table.assign(row=table["rep"], col=table.index % 8)
    return table.drop(columns="rep") if kind == "no replicate" else table


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "kind", ["same lines", "ids", "shared checks", "other lines, ids", "other lines, places", "no replicate"]
)
def test_a_second_site_under_any_name_is_refused(analyse, seed, kind):
    name = "".join(np.random.default_rng(seed).choice(list("bcdfgxz"), 6))
    table = two_sites(seed, name, kind)
    if seed == 0:
        table["rater"] = table[name].map({"north": "Ana", "south": "Bo"})
    with pytest.raises(GeoleafError, match=f'--where "{name}=north"'):
        analyse(table)


@pytest.mark.parametrize("kind", ["other lines", "reps"])
def test_groups_that_may_be_families_or_replicates_are_announced_unless_named_as_sites(analyse, kind):
    assert '--where "farm=north"' in str(analyse(two_sites(0, "farm", kind)).summary.notices)
    for name in ("Trial ID", "locationName"):
        with pytest.raises(GeoleafError, match=f'--where "{name}=north"'):
            analyse(two_sites(0, name, kind))


def test_a_split_plot_of_two_factors_is_refused_until_both_are_chosen(analyse):
    levels = [(water, spray) for water in ("dry", "wet") for spray in ("", "1")]
    table = pd.concat(
        trial(n, first_id=100 * n).assign(water=water, spray=spray) for n, (water, spray) in enumerate(levels)
    )
    for where in ([], ["water=dry"], ["spray=1"]):
        with pytest.raises(GeoleafError, match="--where"):
            analyse(table, where=where)
    assert order_of(analyse(table, where=["water=dry", "spray="])) == LINES


def test_seasons_and_ratings_of_two_trials_are_not_averaged_as_raters(analyse):
    visits = [trial().assign(day=day, zone=zone, person="Ana") for day in (0, 14) for zone in "AB"]
    with pytest.raises(GeoleafError, match='--where "zone=A"'):
        analyse(pd.concat(visits), geoleaf.season)


@pytest.mark.parametrize("kind", ["subplot names", "plant numbers", "plant ids"])
def test_plants_and_subplots_are_averaged_to_plots(analyse, kind):
    plots = trial()
    rows = pd.concat(
        plots.assign(rust=plots["rust"] + off, plant=n) for n, off in enumerate((-1, 0.25, 0.75))
    )
    names = rows["plot_id"].astype(str) + "_" + rows["plant"].astype(str)
    if kind == "subplot names":
        rows = rows.rename(columns={"plot_id": "plotNumber"}).drop(columns="plant")
        rows["observationUnitName"] = names
    elif kind == "plant ids":
        rows["plot_id"] = names
    summary = analyse(rows).summary
    assert summary.n_plots == len(plots)
    assert summary.variances == pytest.approx(analyse(plots).summary.variances, rel=1e-3)


def test_fillers_are_left_out_and_numbered_checks_are_found(analyse):
    table = trial()
    table = table.assign(CHECKS=table["genotype"].map({"L01": 1, "L08": 2}).fillna(0), TREATMENT="Gen")
    fillers = pd.DataFrame({"plot_id": 0, "genotype": "0", "rep": [1, 2], "rust": 1, "TREATMENT": "Filler"})
    result = analyse(pd.concat([table, fillers]))
    assert order_of(result) == LINES
    assert result.summary.checks == ["L01", "L08"]


def test_a_remark_on_one_plot_makes_no_check_and_no_filler(analyse):
    result = analyse(trial().assign(notes=["check", "border", *[""] * 22]))
    assert result.summary.checks == []
    assert result.summary.n_plots == 24


def test_identical_lines_between_two_checks_have_no_heritability(analyse):
    table = trial(lines=[f"N{number}" for number in range(20)])
    table["rust"] = np.random.default_rng(1).normal(40, 4, len(table))
    extremes = table["genotype"].map({"N0": -35, "N1": 45})
    table = table.assign(
        rust=table["rust"] + extremes.fillna(0), kind=np.where(extremes.isna(), "test", "Check")
    )
    assert analyse(table).summary.heritability < 0.3


def test_lines_with_the_same_scores_share_a_rank(analyse):
    table = trial()
    table["rust"] = table["genotype"].map(dict(zip(LINES, [1, 1, 1, 3, 4, 5, 6, 6], strict=True)))
    table["rust"] += (table["genotype"] == "L05") * table["rep"] / 4
    assert list(analyse(table).table["rank"]) == [1, 1, 1, 4, 5, 6, 7, 7]


def test_a_column_that_is_nearly_all_one_value_names_no_best_line(analyse):
    table = trial().assign(row=np.arange(24) // 4, col=np.arange(24) % 4, rust=[3, 1, *[0] * 22])
    result = analyse(table, best="low")
    assert result.summary.has_concern("nearly_constant")
    assert not result.summary.may_select
    assert list(result.table["rank"][:6]) == [1] * 6
