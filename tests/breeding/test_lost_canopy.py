"""Missing canopy counts in total severity, without a step, and never flatters a plot."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import geoleaf
from geoleaf import GeoleafError
from geoleaf.core.record import table_concerns
from geoleaf.core.total_severity import with_total_severity
from geoleaf.traits.fractions import plot_flags
from tests.support.breeders import LINES, order_of, trial
from tests.support.counted_runs import counted
from tests.support.runs import make_run, measured, read_csv, save

pytestmark = pytest.mark.usefixtures("no_pages")
TRIAL = trial()
DESIGN = {"genotype": list(TRIAL["genotype"]), "rep": list(TRIAL["rep"])}


def totals(table, is_grid=False):
    return with_total_severity(table, [], is_grid=is_grid)[0]["total_severity_pct"]


@given(full=st.floats(0.02, 1), infected=st.floats(0, 1))
def test_a_point_of_cover_moves_total_severity_by_three_at_most(full, infected):
    covers = np.arange(0, full, 0.01)
    total = totals(measured(infected, 0, [*covers, *[full] * len(covers)]))[: len(covers) + 1]
    assert total.diff().dropna().between(-3, 1e-3).all()
    assert total.iloc[-1] == pytest.approx(100 * infected, abs=1e-3)


def test_lost_canopy_counts_and_ordinary_variation_does_not():
    table = measured(0.2, 0, [0.8, 0.8, 0.7, 0.4, 0, np.nan])
    np.testing.assert_allclose(totals(table), [20, 20, 20, 60, 100, np.nan])
    np.testing.assert_allclose(totals(table, is_grid=True), table["severity_pct"])


def test_low_cover_everywhere_is_a_concern():
    assert [each.code for each in table_concerns(measured(0.1, 0, [0.1, 0.15]))] == ["sparse_canopy"]
    assert table_concerns(measured(0.1, 0, [0.1, 0.6])) == []


def test_lines_that_lost_48_and_52_percent_both_rank_last(tmp_path):
    cover = TRIAL["genotype"].map({"L01": 0.52, "L02": 0.48}).fillna(1) * 0.8
    run = save(make_run(measured(TRIAL["rust"] / 50, 0, cover), **DESIGN), tmp_path / "run")
    for trait in ("total_severity_pct", "severity_pct", "infected_frac"):
        result = geoleaf.genotypes(run, tmp_path / trait, trait=trait)
        assert order_of(result) == [*LINES[2:], "L01", "L02"]
        assert list(result.plots["value"]) == list(read_csv(run / "plots.csv")[trait])


def test_breedbase_gets_total_severity_or_nothing_for_a_stripped_plot(tmp_path):
    run = save(make_run(measured(0, 0, [0.8, 0.8, 0.08])), tmp_path / "run")
    geoleaf.export(run, tmp_path / "b.csv", format="breedbase", trait=["spot|CO_1:1", "severity_pct=CO_1:2"])
    np.testing.assert_allclose(read_csv(tmp_path / "b.csv").iloc[:, 1:], [[0, 0], [0, 0], [90, np.nan]])


def test_a_sliver_is_no_defoliation_and_a_late_plot_has_an_area(tmp_path):
    covers = {"2026-08-01": [0.8, 0.8, 0], "2026-08-11": [0.8, 0.05, 0.8], "2026-08-21": [0.8, 0.8, 0.8]}
    folders = []
    for date, cover in covers.items():
        table = measured(0.1, 0, cover).assign(coverage=np.where(np.equal(cover, 0.05), 0.11, 1))
        run = make_run(table.assign(flags=plot_flags(table)), date=date)
        assert run.plots["total_severity_pct"][1] == 10
        folders.append(save(run, tmp_path / date))
    assert list(geoleaf.season(folders, tmp_path / "season").plots["audpc"]) == [200, 200, 150]


def test_a_calibrated_score_says_that_a_bare_plot_may_be_a_poor_stand(analyse):
    flags = ["no_canopy", *[""] * 23]
    table = TRIAL.assign(
        score=TRIAL["rust"], severity_pct=TRIAL["rust"], score_basis="calibrated", flags=flags
    )
    assert "--thin-plots omit" in str(analyse(table, trait="score").summary.notices)


@pytest.mark.parametrize("option", ["--roles", "--buffer"])
def test_a_season_refuses_runs_that_were_scored_differently(tmp_path, option):
    early, late = (make_run(measured([0.1, 0.2]), date=date) for date in ("2026-08-01", "2026-08-11"))
    if option == "--buffer":
        late.record.settings["buffer_m"] = 0.1
    else:
        classes = late.record.model.classes
        dead = classes[-1].model_copy(update={"name": "brown", "role": "non_plant"})
        late.record.model = late.record.model.model_copy(update={"classes": (*classes[:-1], dead)})
    with pytest.raises(GeoleafError, match=f"same {option}"):
        geoleaf.season([save(early, tmp_path / "a"), save(late, tmp_path / "b")], tmp_path / "season")


def test_a_detectors_bare_plots_rank_last_though_they_have_no_lesions(tmp_path):
    is_bare = TRIAL["genotype"] == "L01"
    folders = []
    for date in ("2026-08-01", "2026-08-11"):
        run = counted((10 * TRIAL["rust"]).round().mask(is_bare, 0), date=date, **DESIGN)
        run = replace(run, plots=run.plots.assign(gli=np.where(is_bare, 0.01, 0.2)))
        folders.append(save(run, tmp_path / date))
    geoleaf.season(folders, tmp_path / "season")
    for source in (folders[0], tmp_path / "season"):
        assert order_of(geoleaf.genotypes(source, tmp_path / "ranks", overwrite=True)) == [*LINES[1:], "L01"]
