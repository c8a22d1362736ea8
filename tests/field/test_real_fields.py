"""The canopy model on real flights, and on trials put together from real pixels."""

import functools

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely

from geoleaf.scenes.orthomosaic import open_orthomosaic
from tests.support.collages import collage, measured
from tests.support.daylight import LIGHTS, half_in_shadow, sample_files


@functools.cache
def flight(data, name):
    """A real sample's pixels, GSD and plots in pixels, and the plots' table."""
    raster, outlines = sample_files(data, name)
    ortho = open_orthomosaic(raster, "1,2,3")
    plots = gpd.read_file(outlines)
    with ortho.reading():
        return ortho.read(ortho.window).rgb, ortho.pixel_size_m[0], ortho.to_pixels(plots), plots


@functools.cache
def seen(data, name, light=np.copy):
    rgb, gsd_m, shapes, _ = flight(data, name)
    return measured(light(rgb) * rgb.any(axis=2, keepdims=True), gsd_m, shapes)


def median(data, name, light=np.copy):
    return np.median(seen(data, name, light).severity_pct)


def test_wheat_is_bare_then_green_then_ripe(data):
    assert seen(data, 4).cover.max() < 0.02
    assert max(median(data, day) for day in (16, 31, 46)) < 8
    assert abs(median(data, 73) - median(data, 74)) <= 10
    assert median(data, 80) > 70
    assert (seen(data, 80).cover > 0.8 * np.median(seen(data, 67).cover)).all()


def test_ripening_wheat_follows_its_recorded_maturity(data):
    book = pd.read_csv(data / "trials" / "wheat" / "EX_DATA.csv").set_index("PLOT")
    maturity = book["MAT_DAY"][flight(data, 73)[3]["PLOT"].astype(int)]
    assert maturity.reset_index(drop=True).corr(pd.Series(seen(data, 73).severity_pct)) < -0.65


@pytest.mark.parametrize("name", [73, "soybean", "lettuce", "barley"])
def test_no_light_moves_the_median_plot_by_five_points(data, name):
    for label, light in LIGHTS.items():
        assert median(data, name, light) == pytest.approx(median(data, name), abs=5), label


@pytest.mark.parametrize("name", [73, "soybean"])
def test_a_shadow_across_half_of_a_field_is_found_and_lifted(data, name):
    rgb, _, shapes, _ = flight(data, name)
    sunny, shaded = seen(data, name), seen(data, name, half_in_shadow)
    change = shaded.severity_pct - sunny.severity_pct
    is_under = shapely.get_y(shapely.centroid(shapes)) > len(rgb) / 2
    assert sunny.field.shade is None
    assert shaded.field.shade.gain == pytest.approx((0.25, 0.3, 0.38), rel=0.15)
    assert abs(change[is_under].mean() - change[~is_under].mean()) < 5


def test_a_closed_canopy_is_not_taken_for_its_own_ground(data):
    rgb, gsd_m, shapes, _ = flight(data, 73)
    centres = shapely.get_coordinates(shapely.centroid(shapes)).astype(int)
    middles = np.array([rgb[y - 6 : y + 6, x - 4 : x + 4] for x, y in centres])
    closed = middles.reshape(20, 11, 12, 8, 3).swapaxes(1, 2).reshape(240, 88, 3)
    cells = np.array([shapely.box(x, y, x + 8, y + 12) for y in range(0, 240, 12) for x in range(0, 88, 8)])
    found = measured(closed, gsd_m, cells)
    assert found.field.ground.source == "standard" and np.median(found.cover) > 0.9
    assert np.corrcoef(found.severity_pct, seen(data, 73).severity_pct)[0, 1] > 0.85


@pytest.mark.parametrize(
    ("soil", "green", "symptom"),
    [
        ("grey", "wheat", "tan"),
        ("brown", "soybean", "brown"),
        ("red", "wheat", "brown"),
        ("sand", "wheat", "yellow"),
    ],
)
def test_mixed_pixels_of_seven_centimetres_give_the_share_discoloured(data, soil, green, symptom):
    trial = collage(data, soil, green, symptom)
    found = trial.measured()
    assert np.abs(found.severity_pct - trial.severity_pct).mean() < 10
    assert np.corrcoef(found.severity_pct, trial.severity_pct)[0, 1] > 0.95
    assert found.cover.mean() == pytest.approx(trial.cover.mean(), abs=0.08)


@pytest.mark.parametrize("soil", ["tan", "straw"])
def test_withered_vines_of_the_soils_own_hue_are_counted(data, soil):
    shares = np.linspace(0.35, 1, 32)
    trial = collage(data, soil, "wheat", "earthy", shares=shares, density=0.7, symptom_level=0.7)
    found = trial.measured()
    assert found.severity_pct.mean() == pytest.approx(trial.severity_pct.mean(), abs=15)
    assert np.corrcoef(found.severity_pct, trial.severity_pct)[0, 1] > 0.9


@pytest.mark.parametrize("soil", ["red", "sand"])
def test_seedlings_smaller_than_a_pixel_are_healthy(data, soil):
    found = collage(data, soil, "soybean", "brown", shares=0, row_px=3, density=0.7).measured()
    assert found.cover.min() > 0.02 and found.severity_pct.max() < 8


def test_a_trial_with_no_green_left_keeps_its_cover(data):
    trial = collage(data, "tan", "wheat", "brown", shares=1)
    found = trial.measured()
    assert found.severity_pct.min() > 90
    assert found.cover.mean() == pytest.approx(trial.cover.mean(), abs=0.08)
