"""Calibration that learns from indices, histograms and plain tables of predictors."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import geoleaf
from geoleaf import GeoleafError
from geoleaf.breeding.predictors import predictors_of
from geoleaf.core.scales import Scale
from geoleaf.traits.calibration import Canopies
from geoleaf.traits.cross_validation import compare
from geoleaf.traits.ridge import Ridge

RANDOM = np.random.default_rng(0)
DISEASE = RANDOM.uniform(1.5, 8.5, 120)
PLOTS = pd.DataFrame(
    {
        "plot_id": [f"P{number}" for number in range(120)],
        "row": range(120),
        "ndre": 0.7 - 0.05 * DISEASE + RANDOM.normal(0, 0.01, 120),
        "warmth": RANDOM.normal(20, 2, 120),
    }
)
FRACTIONS = {"infected_frac": (0.05 * DISEASE + RANDOM.normal(0, 0.08, 120)).clip(0), "plant_frac": 0.9}


def saved(table, path, **options):
    table.to_csv(path, index=False, **options)
    return path


def fit(folder, table, **options):
    ratings = saved(PLOTS[["plot_id"]].assign(rating=DISEASE)[:40], folder / "ratings.csv")
    return geoleaf.calibrate(table, ratings, folder / "fit", trait="rating", scale="1-9", **options)


def error(result):
    return np.sqrt(np.mean((result.run.plots["score"] - DISEASE)[40:] ** 2))


def test_a_plain_table_of_predictors_is_calibrated_and_holds_only_for_itself(tmp_path):
    table = saved(PLOTS.assign(rating=DISEASE), tmp_path / "table.csv", sep=";", decimal=",")
    result = fit(tmp_path, table)
    assert set(result.calibration.ridge.terms) == {"ndre", "warmth"}
    assert error(result) < 0.3
    again = geoleaf.calibrate(table, output=tmp_path / "again", apply=tmp_path / "fit")
    assert again.run.plots["score"].equals(result.run.plots["score"])
    darker = saved(PLOTS.assign(ndre=PLOTS["ndre"] - 0.05), tmp_path / "darker.csv")
    with pytest.raises(GeoleafError, match="change with the light"):
        geoleaf.calibrate(darker, output=tmp_path / "other", apply=tmp_path / "fit")
    assert len(geoleaf.calibrate(table, output=tmp_path / "rate", suggest=True).to_rate) == 30
    with pytest.raises(GeoleafError, match="no column 'ndvi'"):
        fit(tmp_path, table, predictor="ndvi")


def test_another_flight_is_scored_from_its_fractions(tmp_path):
    plots = PLOTS.assign(**FRACTIONS)
    result = fit(tmp_path, saved(plots, tmp_path / "table.csv"))
    assert result.calibration.method == "ridge" and "warmth" not in result.calibration.ridge.terms
    darker = saved(plots.assign(ndre=plots["ndre"] - 0.2), tmp_path / "darker.csv")
    applied = geoleaf.calibrate(darker, output=tmp_path / "other", apply=tmp_path / "fit")
    assert applied.calibration == result.calibration.other_flights
    assert error(result) < 0.3 < error(applied) < 1.6
    assert any("own flight's light" in notice for notice in applied.run.record.notices)


def test_the_reported_error_is_not_flattered_by_many_useless_predictors():
    random = np.random.default_rng(1)
    noise = pd.DataFrame(random.normal(size=(30, 80))).add_prefix("x")
    canopies = Canopies.of(pd.DataFrame({"flags": [""] * 30}), noise)
    comparison = compare(canopies, DISEASE[:30], Scale.between(1, 9))
    assert comparison.kept.rmse > 0.9 * DISEASE[:30].std()


def test_a_ridge_bears_gaps_and_wild_values():
    ridge = Ridge.fit(PLOTS[["ndre", "warmth"]].assign(flat=1.0), DISEASE)
    odd = pd.DataFrame({"ndre": [np.nan, 0.45, 0.45], "warmth": [20, 20, 1e9]})
    assert ridge(odd) == pytest.approx([DISEASE.mean(), 5, 5], abs=0.3)
    assert ridge.is_outside(odd).tolist() == [False, False, True]


def test_a_runs_predictors_include_the_quantiles_of_its_histograms(score_painted):
    run = score_painted()
    predictors = predictors_of(run)
    assert predictors["green at 50%"][0] ** 2 == pytest.approx(130 / 255, abs=0.03)
    assert {"ngrdi_canopy", "red_mean", "infected_frac"} <= set(predictors)
    assert "green at 50%" not in predictors_of(replace(run, histograms=None))
