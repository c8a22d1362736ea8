import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from geoleaf.core.scales import PERCENT, Scale
from geoleaf.core.total_severity import total_severity_pct
from geoleaf.traits.lost_canopy import loss_from_peak
from geoleaf.traits.progress import summarise

DAYS = np.array([0.0, 7, 21, 30])


def curve(*values, scale=PERCENT):
    return summarise(DAYS, np.array(values, float), scale)


def test_areas_over_uneven_dates():
    found = curve(0, 10, 30, 60)
    assert found.audpc == 35 + 280 + 405
    assert found.raudpc == pytest.approx(720 / 3000)
    assert found.audps == 720 + 30 * 10


@given(st.lists(st.floats(0, 100), min_size=2, max_size=9), st.integers(1, 20))
def test_with_even_dates_the_stairs_are_the_sum_times_the_step(values, step):
    found = summarise(step * np.arange(len(values), dtype=float), np.array(values), PERCENT)
    assert found.audps == pytest.approx(step * sum(values))
    assert 0 <= found.raudpc <= 1 + 1e-9


def test_relative_area_is_a_share_of_the_scale_whichever_way_it_runs():
    assert curve(3, 3, 3, 3, scale=Scale.between(1, 9)).raudpc == 0.25
    assert curve(3, 3, 3, 3, scale=Scale.between(9, 1)).raudpc == 0.75


def test_a_missed_date_is_bridged_but_a_missed_end_leaves_no_area():
    assert curve(0, np.nan, 30, 60).audpc == 315 + 405
    for found in (curve(np.nan, 10, 30, 60), curve(0, 10, 30, np.nan)):
        assert np.isnan([found.audpc, found.raudpc, found.audps]).all()
        assert found.n_dates == 3


def test_the_rate_of_a_logistic_epidemic_is_recovered():
    assert curve(*100 * expit(-4 + 0.2 * DAYS)).infection_rate == pytest.approx(0.2)


def test_a_plot_that_is_soon_lost_does_not_get_a_slow_rate():
    assert curve(5, 100, 100, 100).infection_rate > 5 * curve(5, 20, 60, 90).infection_rate
    assert curve(0, 0, 0, 0).infection_rate == 0
    assert np.isnan(curve(100, 100, 100, 100).infection_rate)


def test_defoliation_counts_from_the_peak_so_far():
    cover = np.array(
        [[0.4, 0.8, 0.2, 0.0], [0.0, 0.0, 0.0, 0.0], [0.0, 0.5, np.nan, 0.25], [0.9, 0.6, 0.6, 0.3]]
    )
    seen_whole = np.ones((4, 4), bool)
    seen_whole[3, 0] = False
    expected = [[0, 0, 0.75, 1], [np.nan] * 4, [np.nan, 0, np.nan, 0.5], [0, 0, 0, 0.5]]
    np.testing.assert_allclose(loss_from_peak(cover, seen_whole), expected)


def test_total_severity_adds_what_has_fallen():
    total = total_severity_pct(pd.Series([20, 20, np.nan, np.nan]), pd.Series([0, 0.5, 1, np.nan]))
    np.testing.assert_allclose(total, [20, 60, 100, np.nan])
