import numpy as np
import pandas as pd
import pytest

from geoleaf.core.scales import Scale
from geoleaf.traits import calibration_checks, rating_fits
from geoleaf.traits.calibration import Canopies
from geoleaf.traits.cross_validation import compare
from geoleaf.traits.plots_to_rate import plots_to_rate
from geoleaf.traits.rating_fits import Rated
from tests.support.runs import measured, peanut, random_shares

ONE_TO_NINE = Scale.between(1, 9)


def canopies(*shares, **more):
    return Canopies.of(measured(*shares, **more))


def noise(size, count, seed=1):
    return np.random.default_rng(seed).normal(0, size, count)


def test_the_papers_equation_is_recovered_even_where_raters_stop_at_nine():
    infected, dead = (each * 1.25 for each in random_shares(60))
    ratings = peanut(infected, dead).clip(1, 9)
    assert (ratings == 9).sum() > 3
    line = rating_fits.linear(Rated(canopies(infected, dead).features, ratings, ONE_TO_NINE)).line
    assert (line.intercept, line.infected_frac, line.dead_frac) == pytest.approx(
        (1, 11.2621, 7.6794), abs=1e-4
    )


@pytest.fixture(scope="module")
def noisy():
    infected, dead = random_shares(60)
    return compare(
        canopies(infected, dead), (peanut(infected, dead) + noise(0.6, 60)).clip(1, 9), ONE_TO_NINE
    )


def test_a_line_is_kept_when_nothing_clearly_beats_it(noisy):
    assert noisy.kept.method.name == "linear"
    assert 0.45 < noisy.kept.rmse < 0.75
    table = calibration_checks.method_table(noisy).set_index("method")
    assert len(table) == 8
    assert table.loc["mean", "rmse"] == pytest.approx(noisy.ratings.std(), rel=0.03)


def test_every_fit_scores_lost_and_dead_canopies_with_the_worst(noisy):
    field = canopies([0] * 12, [0, 1, 0, 0] + [0] * 8, [0.8, 0.8, 0.15, 0.0] + [0.8] * 8)
    for trial in noisy.trials:
        healthy, dead, thin_but_green, bare = trial.scorer.scores(field)[:4]
        assert healthy < 2 and min(dead, thin_but_green) > 6.5 and bare > 8.99, trial.method.name


def test_a_class_that_no_rated_plot_has_still_counts_as_disease():
    infected, _ = random_shares(40)
    stray_dead = np.abs(noise(0.001, 40, seed=5))
    rated = Rated(canopies(infected, stray_dead).features, 1 + 16 * infected + noise(0.4, 40), ONE_TO_NINE)
    for method in rating_fits.METHODS:
        assert method.fit(rated)(np.array([[0, 0.9, 0.08]])) > 8, method.name


def test_a_logarithmic_scale_gets_a_curve_that_keeps_plots_in_order():
    infected = np.geomspace(0.002, 0.45, 60)
    found = compare(canopies(infected), 1 + 8 * np.log(infected / 0.002) / np.log(225), ONE_TO_NINE)
    assert found.kept.method.name == "monotone"
    assert found.kept.rmse < 0.1
    assert (np.diff(found.kept.scorer.scores(canopies(np.linspace(0.003, 0.42, 200)))) > 0).all()


def test_green_cover_is_used_when_ratings_follow_defoliation_on_a_falling_scale():
    infected, dead = random_shares(50)
    field = canopies(infected / 4, dead / 4, np.linspace(0.45, 0.85, 50))
    found = compare(field, 1 + 9 * field.features[:, 2] + noise(0.1, 50), Scale.between(9, 1))
    assert found.kept.method.name == "linear_cover"
    assert found.kept.scorer.fit.line.green_cover == pytest.approx(9, abs=0.5)
    assert found.kept.scorer.scores(canopies([0, 0], 0, [0.8, 0]))[1] == pytest.approx(1)


def test_thin_plots_do_not_bend_the_fit_and_their_own_ratings_score_them():
    infected, dead = random_shares(50)
    cover = np.r_[np.linspace(0, 0.3, 12), np.full(38, 0.8)]
    infected[:12] = dead[:12] = 0
    ratings = np.where(cover < 0.8, 9 - 5 * cover, peanut(infected, dead))
    linear = compare(canopies(infected, dead, cover), ratings, ONE_TO_NINE).trials[0]
    assert linear.scorer.fit.line.infected_frac == pytest.approx(11.2621, abs=1e-3)
    assert linear.left_out_scores[:12] == pytest.approx(ratings[:12], abs=0.5)


def test_intervals_hold_nine_in_ten_new_plots_and_narrow_where_raters_agree():
    def trial(count, seed):
        infected, dead = random_shares(count, seed)
        true = peanut(infected, dead)
        return canopies(infected, dead), (true + noise(0.12, count, seed + 9) * true).clip(1, 9)

    found, (new, ratings) = compare(*trial(300, 0), ONE_TO_NINE), trial(3000, 1)
    scores = found.kept.scorer.scores(new)
    half_widths = found.interval().half_widths(scores, new.thin)
    assert 0.87 < np.mean(np.abs(scores - ratings) <= half_widths) < 0.94
    assert half_widths[scores < 3].mean() < 0.65 * half_widths[scores > 6].mean()


def test_a_polynomial_that_turns_back_is_recognised():
    infected = np.linspace(0, 0.5, 40)
    hump = Rated(canopies(infected).features, 9 - 90 * (infected - 0.28) ** 2, ONE_TO_NINE)
    fit = rating_fits.support_vector(hump, 2)
    assert np.abs(fit(hump.features) - hump.ratings).max() < 0.6
    assert rating_fits.turns_back(fit, ONE_TO_NINE)


def test_error_falls_with_more_photos_of_each_plot(noisy):
    ids = pd.Series(range(60)).astype(str)
    shares = np.repeat(noisy.canopies.features[:, :2], 4, axis=0) + noise(0.08, (240, 2))
    images = measured(*shares.clip(0, 0.5).T).assign(plot_id=ids.repeat(4).to_numpy(), used=True)
    errors = calibration_checks.error_by_photos(noisy, ids, images)
    assert list(errors["photos"]) == [1, 2, 3, 4]
    assert errors["rmse"].is_monotonic_decreasing
    assert errors["rmse"].iloc[0] > 1.3 * errors["rmse"].iloc[-1]


def test_suggested_plots_span_a_field_that_is_mostly_healthy():
    infected = np.r_[np.linspace(0, 0.02, 200), np.linspace(0.05, 0.9, 20), np.zeros(21)]
    field = canopies(infected, 0, np.r_[np.full(220, 0.8), np.linspace(0, 0.3, 20), np.nan])
    chosen = plots_to_rate(field, np.zeros(241, bool))
    assert len(set(chosen)) == 30
    assert {0, 219} <= set(chosen) and 240 not in chosen
    assert np.diff(np.sort(infected[chosen])).max() < 0.1
    assert field.thin[chosen].sum() == 6
    assert not set(chosen) & set(plots_to_rate(field, np.isin(range(241), chosen)))
