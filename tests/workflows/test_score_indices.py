"""Indices, band means, heights and volumes of fields whose values are known by construction."""

import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from affine import Affine
from exactextract import exact_extract

import geoleaf
from geoleaf import GeoleafError
from geoleaf.outputs.run_folder import read_run
from tests.support import painted
from tests.support.painted import COLOURS, SHARES, paint, write_raster

RGB, TRANSFORM = paint()
CLASSES = np.argmax((RGB[None] == COLOURS[:, :, None, None]).all(axis=1), axis=0)
INFRARED = np.array([(0.33, 0.38), (0.2, 0.5), (0.9, 1.45), (0.25, 0.4)])
LINEAR = ((COLOURS / 255 + 0.055) / 1.055) ** 2.4
SPECTRA = np.hstack([LINEAR, INFRARED]).astype(np.float32)
NAMES = ("red", "green", "blue", "rededge", "nir")
PAINTED = np.array(list(SHARES.values()))
TALL_M = np.array([0, 0.8, 0.8, 0.8])


def over_plots(by_class):
    return pytest.approx(PAINTED @ by_class, abs=0.002)


def over_canopies(by_class):
    return pytest.approx(PAINTED[:, 1:] @ by_class[1:] / PAINTED[:, 1:].sum(axis=1), abs=0.002)


def multispectral(path, bands=NAMES):
    planes = SPECTRA.T[[NAMES.index(band) for band in bands]][:, CLASSES]
    return write_raster(path, planes, TRANSFORM, descriptions=bands)


def test_colour_indices_follow_the_disease_columns_and_are_traits(tmp_path, score_painted):
    red, green, blue = COLOURS.T / 255
    score_painted(output=tmp_path / "run", index=["GCC", "Ratio = G / R^2"])
    run = read_run(tmp_path / "run")
    plots = run.plots
    assert plots["ngrdi"].to_numpy() == over_plots((green - red) / (green + red))
    assert plots["vari_canopy"].to_numpy() == over_canopies((green - red) / (green + red - blue))
    assert plots["exg"].to_numpy() == over_plots(2 * green - red - blue)
    assert plots["gcc"].to_numpy() == over_plots(green / (red + green + blue))
    assert plots["ratio"].to_numpy() == pytest.approx(PAINTED @ (green / red**2), rel=0.005)
    assert plots["blue_mean"].to_numpy() == over_plots(blue)
    assert list(plots).index("ngrdi") > list(plots).index("flags") and "ndvi" not in plots
    assert "g / r^2" in run.record.trait_of("ratio_canopy").meaning
    assert run.record.traits[0].column == "total_severity_pct"
    assert sum(map(int, run.histograms["green"][0].split())) == pytest.approx(10_000, abs=5)


@pytest.mark.parametrize("pixel_m", [(0.006, 0.013), (0.02, 0.02)])
def test_indices_are_of_the_files_own_pixels_whatever_the_model_sees(tmp_path, score_painted, pixel_m):
    rgb, transform = paint(pixel_m=pixel_m)
    rgb[0, :, ::2] //= 2  # stripes that blending would hide, and a regular sample fall in step with
    red, green = rgb[:2].astype(float)
    exact = write_raster(tmp_path / "ngrdi.tif", ((green - red) / (green + red))[None], transform)
    with rasterio.open(exact) as dataset:
        expected = exact_extract(dataset, painted.plots(dataset.crs), "mean", output="pandas")["mean"]
    found = score_painted(write_raster(tmp_path / "a.tif", rgb, transform)).plots["ngrdi"]
    assert found.to_numpy() == pytest.approx(expected, abs=0.005)


def test_a_pixel_on_the_edge_of_a_small_plot_counts_by_its_share(score_painted):
    left, bottom = painted.CORNERS["0101"]
    soil_ends = bottom + 0.2 * painted.PLOT_LENGTH_M
    shape = shapely.box(left + 0.1, soil_ends - 0.0025, left + 0.2, soil_ends + 0.0175)
    plots = painted.plots(painted.LOCAL)[:1].set_geometry([shape])
    expected = (COLOURS[0, 0] + 7.0 * COLOURS[1, 0]) / 8 / 255
    assert score_painted(plots=plots).plots["red_mean"][0] == pytest.approx(expected, abs=1e-4)


def test_missing_pixels_are_in_no_mean(tmp_path, score_painted):
    path = write_raster(tmp_path / "a.tif", RGB, TRANSFORM, mask=CLASSES == 1)
    assert score_painted(path).plots["green_mean"].to_numpy() == pytest.approx(COLOURS[1, 1] / 255, abs=1e-4)


def test_infrared_indices_come_from_reflectance(tmp_path, score_painted):
    plots = score_painted(multispectral(tmp_path / "a.tif")).plots
    red, _, _, rededge, nir = SPECTRA.T
    assert plots["ndvi"].to_numpy() == over_plots((nir - red) / (nir + red))
    assert plots["ndre_canopy"].to_numpy() == over_canopies((nir - rededge) / (nir + rededge))
    assert plots["red_mean"].to_numpy() == over_plots(red)


def test_with_no_blue_band_there_is_cover_and_no_severity(tmp_path, score_painted):
    path = multispectral(tmp_path / "a.tif", ("green", "red", "rededge", "nir"))
    run = score_painted(path, tmp_path / "run")
    assert run.record.has_concern("rough_cover")
    plots = run.plots
    assert plots["plant_frac"].to_numpy() == over_plots(np.array([0, 1, 1, 1]))
    assert plots[["severity_pct", "total_severity_pct", "green_cover"]].isna().all(axis=None)
    assert plots["ndre"].notna().all() and "gli" not in plots
    with rasterio.open(tmp_path / "run/classes/a.tif") as classes:
        assert set(np.unique(classes.read())) == {0, 1, 255}


@pytest.mark.parametrize(
    ("index", "message"),
    [
        ("x=__import__('os').getcwd()", "not arithmetic"),
        ("x=red.real", "not arithmetic"),
        ("x=red if green else blue", "not arithmetic"),
        ("x=(red", "not arithmetic"),
        ("x=2+2", "not arithmetic"),
        ("x=" + "red+" * 100 + "red", "300 characters"),
        ("ndvi", "needs 'nir'"),
        ("x=red/gren", "needs 'gren'"),
        ("nvdi", "is not one of"),
        ("ngrdi=green/red", "is already"),
        ("score=green/red", "own columns"),
        ("a b=green", "short name"),
    ],
)
def test_an_index_that_cannot_be_measured_is_refused(score_painted, index, message):
    with pytest.raises(GeoleafError, match=message):
        score_painted(index=index)


def test_a_season_refuses_a_guessed_scale_that_changes_between_dates(tmp_path, score_painted):
    light = np.array([0.03, 0.06, 0.02, 0.2, 0.45])[:, None, None] + 0.001 * CLASSES
    for day, scale in ((1, 10_000), (8, 32_768)):
        stored = (light * scale).astype(np.uint16)
        path = write_raster(tmp_path / f"{day}.tif", stored, TRANSFORM, descriptions=NAMES)
        score_painted(path, tmp_path / f"day{day}", date=f"2026-07-0{day}")
    with pytest.raises(GeoleafError, match=r"10,000 in .* 32,768 in"):
        geoleaf.season([tmp_path / "day1", tmp_path / "day8"], tmp_path / "season")


def surface(path, level_m=100.0, tall_m=TALL_M, shift_m=0.0):
    """The painted field at 5 cm, on a slope."""
    classes = CLASSES[2::5, 2::5]
    rows, columns = np.indices(classes.shape)
    heights = level_m + 0.002 * columns - 0.001 * rows + tall_m[classes]
    transform = Affine.translation(shift_m, 0) @ TRANSFORM @ Affine.scale(5)
    return write_raster(path, heights[None].astype(np.float32), transform)


def assert_true_heights(plots):
    assert plots["height_m"].to_numpy() == pytest.approx(0.8, abs=0.02)
    assert plots["volume_m3"].to_numpy() == pytest.approx(PAINTED @ TALL_M * 6.8, rel=0.04)


def test_the_ground_comes_from_the_flights_own_bare_soil(tmp_path, score_painted):
    run = score_painted(dsm=surface(tmp_path / "dsm.tif"))
    assert_true_heights(run.plots)
    assert run.record.trait_of("height_m").unit == "m"


def test_heights_are_in_the_unit_that_their_band_states(tmp_path, score_painted):
    with rasterio.open(surface(tmp_path / "dsm.tif"), "r+") as dataset:
        dataset.write(dataset.read() / 0.3048)
        dataset.units = ["ft"]
    assert_true_heights(score_painted(dsm=tmp_path / "dsm.tif").plots)


def test_a_ground_model_at_another_level_is_moved_to_meet_the_soil(tmp_path, score_painted):
    bare = surface(tmp_path / "bare.tif", 101.5, 0 * TALL_M)
    run = score_painted(dsm=surface(tmp_path / "dsm.tif"), ground=bare)
    assert_true_heights(run.plots)
    assert any("-1.50 m" in notice for notice in run.record.notices)


def test_a_closed_canopy_needs_a_ground_model(tmp_path, score_painted):
    closed = write_raster(tmp_path / "a.tif", np.zeros_like(RGB) + COLOURS[1][:, None, None], TRANSFORM)
    dsm = surface(tmp_path / "dsm.tif", 100.6, 0 * TALL_M)
    with pytest.raises(GeoleafError, match="Add --ground"):
        score_painted(closed, dsm=dsm)
    bare = surface(tmp_path / "bare.tif", 100, 0 * TALL_M)
    run = score_painted(closed, dsm=dsm, ground=bare)
    assert run.plots["height_m"].to_numpy() == pytest.approx(0.6, abs=0.001)
    assert run.record.has_concern("ground_unchecked")
    with pytest.raises(GeoleafError, match="above the canopy"):
        score_painted(closed, dsm=bare, ground=dsm)


def test_a_plot_that_the_surface_model_misses_has_no_height(tmp_path, score_painted):
    path = surface(tmp_path / "dsm.tif")
    with rasterio.open(path, "r+") as dataset:
        heights = dataset.read()
        heights[..., :30] = -9999
        dataset.write(heights)
    heights_m = score_painted(dsm=path).plots["height_m"]
    assert pd.isna(heights_m[0]) and heights_m[1:].to_numpy() == pytest.approx(0.8, abs=0.02)


def test_a_surface_model_that_is_of_no_use_is_refused(tmp_path, score_painted):
    with pytest.raises(GeoleafError, match="none of the plots"):
        score_painted(dsm=surface(tmp_path / "far.tif", shift_m=500))
    with pytest.raises(GeoleafError, match="no heights under the plots"):
        score_painted(dsm=surface(tmp_path / "empty.tif", -32767))
    with pytest.raises(GeoleafError, match="is a picture"):
        score_painted(dsm=write_raster(tmp_path / "rgb.tif", RGB, TRANSFORM))
    with pytest.raises(GeoleafError, match="Add --dsm"):
        score_painted(ground=surface(tmp_path / "bare.tif"))
