import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import geoleaf
from geoleaf import GeoleafError
from geoleaf.breeding.scoring_scale import calibrated, open_calibration
from geoleaf.outputs.run_folder import read_run
from tests.support.runs import CARD, make_run, measured, peanut, random_shares, read_csv, save

THIN, BARE, UNSEEN, EXTREME = 32, 33, 34, 35
INFECTED, DEAD = random_shares(36)
INFECTED[[THIN, EXTREME]], DEAD[[THIN, EXTREME]] = (0, 0.9), 0
COVER = np.r_[np.full(32, 0.8), 0.15, 0, np.nan, 0.8]
RUN = make_run(measured(INFECTED, DEAD, COVER))
RATINGS = pd.DataFrame({"plot_id": RUN.plots["plot_id"], "lls": peanut(INFECTED, DEAD)})[:30]


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return save(RUN, tmp_path_factory.mktemp("calibrate") / "run")


@pytest.fixture(scope="module")
def fitted(source):
    before = contents(source)
    RATINGS.to_csv(source.parent / "ratings.csv", index=False)
    geoleaf.calibrate(source, source.parent / "ratings.csv", source.parent / "fitted", trait="lls")
    assert contents(source) == before
    return source.parent / "fitted"


def test_the_papers_equation_comes_back(fitted):
    record = json.loads((fitted / "calibration.json").read_text())
    assert record["method"] == "linear"
    assert [round(record["linear"][key], 4) for key in ("intercept", "infected_frac", "dead_frac")] == [
        1,
        11.2621,
        7.6794,
    ]
    assert record["cv_rmse"] < 1e-4
    assert (record["model_sha256"], record["gsd_mm"], record["format_version"]) == ("a" * 64, 1, 1)


def test_the_result_is_the_whole_run_with_every_seen_plot_scored(source, fitted):
    assert set(contents(source)) < set(contents(fitted))
    assert (fitted / "classes" / "field.tif").read_bytes() == b"class map"
    plots = read_csv(fitted / "plots.csv")
    np.testing.assert_allclose(plots["score"][:32], peanut(INFECTED, DEAD)[:32], atol=1e-3)
    np.testing.assert_array_equal(plots["score"], read_run(fitted).plots["score"])
    assert plots["score"][THIN] > 7 and plots["score"][BARE] == 9
    assert plots.loc[UNSEEN, ["score", "score_low", "score_basis"]].isna().all()
    seen = plots.drop(UNSEEN)
    assert seen["score"].between(seen["score_low"], seen["score_high"]).all()
    assert set(seen["score_basis"]) == {"calibrated"}
    assert list(plots.index[plots["flags"].fillna("").str.contains("outside_calibration")]) == [
        THIN,
        BARE,
        EXTREME,
    ]


def test_a_stored_fit_gives_the_same_scores_and_brings_no_stale_tables(fitted, tmp_path, cli):
    assert cli("calibrate", fitted, "--apply", fitted / "calibration.json", "-o", tmp_path).exit_code == 0
    assert (tmp_path / "plots.csv").read_bytes() == (fitted / "plots.csv").read_bytes()
    assert not (tmp_path / "cross_validation.csv").exists()


def test_a_fit_is_refused_for_another_model_or_scale(fitted):
    assert open_calibration(fitted, CARD, "a" * 64, 1.3).method == "linear"
    with pytest.raises(GeoleafError, match="same --model"):
        open_calibration(fitted, CARD, "b" * 64, 1.0)
    with pytest.raises(GeoleafError, match=r"GSD of 1 mm.*at 2 mm"):
        open_calibration(fitted, CARD, "a" * 64, 2.0)
    with pytest.raises(GeoleafError, match="no dead class"):
        open_calibration("peanut-leaf-spot", CARD.model_copy(update={"classes": CARD.classes[:3]}), "", 1)


def test_images_are_rescored_and_one_at_another_scale_is_flagged(fitted):
    images = measured([0.2, 0.2], 0.1, gsd_mm=0.1).assign(working_gsd_mm=[1, 2.5])
    scored = calibrated(replace(RUN, images=images), open_calibration(fitted, CARD, "a" * 64, 1))
    assert list(scored.images["score"]) == pytest.approx([peanut(0.2, 0.1)] * 2, abs=1e-3)
    assert list(scored.images["flags"]) == ["", "outside_calibration"]
    published = calibrated(scored, "peanut-leaf-spot")
    assert published.record.calibration is None
    assert list(published.plots["flags"]) == list(RUN.plots["flags"])


def test_two_raters_on_a_falling_scale_are_averaged_and_compared(source, tmp_path, cli):
    falling = (10 - RATINGS["lls"]) * 0.8 + 1
    RATINGS.assign(**{"<b>A": falling + 0.25, "B": falling - 0.25}).to_csv(tmp_path / "r.csv", index=False)
    result = cli(
        "calibrate", source, tmp_path / "r.csv", "--trait", "<b>A", "--trait", "B", "-o", tmp_path / "out"
    )
    assert "9 (healthy) to 1 (worst)" in result.output
    plots = read_csv(tmp_path / "out" / "plots.csv")
    np.testing.assert_allclose(plots["score"][:30], falling, atol=1e-3)
    assert plots["score"][BARE] == 1
    page = (tmp_path / "out" / "report.html").read_text()
    assert '<td>&lt;b&gt;A</td><td>B</td><td class="number">30</td><td class="number">0.50</td>' in page


def test_a_plain_table_of_fractions_is_calibrated_and_exported_like_a_run(tmp_path):
    table = tmp_path / "fractions.csv"
    RUN.plots[["plot_id", "infected_frac", "dead_frac"]].join(RATINGS["lls"]).to_csv(table, index=False)
    result = geoleaf.calibrate(table, table, tmp_path / "out", trait="lls")
    assert result.calibration.linear.dead_frac == pytest.approx(7.6794)
    assert result.run.plots["score"][31] == pytest.approx(peanut(INFECTED, DEAD)[31], abs=1e-3)
    assert geoleaf.export(tmp_path / "out", tmp_path / "out.xlsx").n_plots == 36
    assert geoleaf.export(table, tmp_path / "b.csv", format="breedbase", trait="lls=CO_337:1").n_plots == 30
    with pytest.raises(GeoleafError, match="Another model"):
        open_calibration(tmp_path / "out", CARD, "a" * 64, 1.0)


def test_the_sheet_to_rate_hides_the_measurements(source, tmp_path):
    geoleaf.calibrate(source, output=tmp_path, suggest=True)
    sheet = read_csv(tmp_path / "plots_to_rate.csv")
    assert list(sheet) == ["plot_id", "rating", "rater", "date"]
    assert len(sheet) == 30
    assert {"0136", "0134"} <= set(sheet["plot_id"])


def test_plots_that_are_rated_are_not_suggested(source, fitted, tmp_path):
    unrated = ["0131", "0132", "0133", "0134", "0136"]
    assert geoleaf.calibrate(fitted, output=tmp_path / "a", suggest=True).to_rate == unrated
    ratings = source.parent / "ratings.csv"
    assert geoleaf.calibrate(source, ratings, tmp_path / "b", trait="lls", suggest=True).to_rate == unrated


def test_the_report_gives_a_verdict_and_links_the_plots_to_rate_to_the_map(fitted):
    page = (fitted / "report.html").read_text("utf-8")
    assert '<p class="verdict">The scores follow the ratings closely' in page
    assert '<a href="map.html#plot=0136">0136</a>' in page.partition("Plots to rate next")[2]


@pytest.mark.parametrize(
    ("ratings", "options", "message"),
    [
        (RATINGS[:9], {}, "rates 9 measured plots"),
        (RATINGS.assign(lls=3), {}, "every plot the rating 3"),
        (RATINGS, {"scale": "9-1"}, "as in 1-9"),
        (RATINGS, {"trait": None}, "--trait"),
        (RATINGS, {"apply": "peanut-leaf-spot"}, "one of these"),
    ],
)
def test_ratings_that_cannot_be_fitted_are_refused_and_nothing_is_written(
    source, tmp_path, ratings, options, message
):
    ratings.to_csv(tmp_path / "r.csv", index=False)
    with pytest.raises(GeoleafError, match=message):
        geoleaf.calibrate(source, tmp_path / "r.csv", tmp_path / "out", **{"trait": "lls", **options})
    assert not (tmp_path / "out").exists()


def test_no_input_is_replaced_even_with_overwrite(source, fitted):
    with pytest.raises(GeoleafError, match="would replace it"):
        geoleaf.calibrate(source, output=source, apply=fitted, overwrite=True)
    with pytest.raises(GeoleafError, match="would replace it"):
        geoleaf.calibrate(source, fitted / "cross_validation.csv", fitted, trait="rating", overwrite=True)


def test_mild_percentages_are_not_taken_for_grades(tmp_path):
    rows = "".join(f"{n},{n / 100},0,{n / 2}\n" for n in range(2, 16))
    (tmp_path / "t.csv").write_text("plot_id,infected_frac,dead_frac,rust %\n" + rows)
    result = geoleaf.calibrate(tmp_path / "t.csv", tmp_path / "t.csv", tmp_path / "out", trait="rust %")
    assert result.calibration.scale.worst == 100
