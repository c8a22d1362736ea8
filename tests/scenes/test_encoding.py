"""However its colours and its margin are stored, a raster reads as the same picture."""

import numpy as np
import pytest
from affine import Affine

from geoleaf import GeoleafError
from geoleaf.scenes.orthomosaic import open_orthomosaic
from tests.support.painted import write_raster

REFLECTANCE = 0.02 + 0.31 * np.random.default_rng(0).random((5, 80, 90)) ** 4
BYTES = np.random.default_rng(1).integers(20, 200, (3, 80, 90), np.uint8)
NAMES = ("Red", "Green", "Blue", "RedEdge", "NIR")


def read(tmp_path, pixels, bands=None, **profile):
    path = write_raster(tmp_path / "a.tif", pixels, Affine.scale(0.01, -0.01), **profile)
    ortho = open_orthomosaic(path, bands)
    return ortho.read(ortho.window)


def srgb(light):
    return (255 * (1.055 * light[:3] ** (1 / 2.4) - 0.055)).transpose(1, 2, 0)


@pytest.mark.parametrize("scale", [10_000, 32_768, 65_535])
def test_multispectral_reflectance_in_whole_numbers(tmp_path, scale):
    pixels = read(tmp_path, (REFLECTANCE * scale).round().astype(np.uint16), descriptions=NAMES)
    assert np.abs(pixels.rgb - srgb(REFLECTANCE)).max() < 1


@pytest.mark.parametrize(("scale", "brightest"), [(10_000, 0.1), (10_000, 0.35), (32_768, 0.35)])
def test_three_bands_of_reflectance_in_whole_numbers_are_not_colour(tmp_path, scale, brightest):
    light = brightest * (0.1 + 0.9 * np.random.default_rng(0).random((3, 80, 90)) ** 5)
    pixels = read(tmp_path, (light * scale).round().astype(np.uint16))
    assert np.abs(pixels.rgb - srgb(light)).max() < 1


@pytest.mark.parametrize(("white", "profile"), [(65_535, {}), (4095, {"nbits": 12})])
def test_deep_colour_that_fills_its_range_is_not_reflectance(tmp_path, white, profile):
    colours = np.random.default_rng(0).uniform(0.1, 0.9, (3, 80, 90))
    pixels = read(tmp_path, (colours * white).round().astype(np.uint16), **profile)
    assert np.abs(pixels.rgb - 255 * colours.transpose(1, 2, 0)).max() < 1


def test_multispectral_reflectance_of_pale_soil(tmp_path):
    pixels = read(tmp_path, (REFLECTANCE + 0.2).astype(np.float32), descriptions=NAMES)
    assert np.abs(pixels.rgb - srgb(REFLECTANCE + 0.2)).max() < 1


def test_radiance_is_not_left_black(tmp_path):
    pixels = read(tmp_path, (REFLECTANCE / 100).astype(np.float32), descriptions=NAMES)
    assert np.median(pixels.rgb.max(axis=2)) == pytest.approx(89, abs=1)  # a tenth of white


@pytest.mark.parametrize("factor", [np.uint16(1), np.uint16(257), np.float32(1 / 255)])
def test_a_dark_photograph_in_a_wider_type_is_not_reflectance(tmp_path, factor):
    dark = BYTES // 4
    dark[0, :2] = 100
    assert np.array_equal(read(tmp_path, dark * factor).rgb, dark.transpose(1, 2, 0))


def test_four_unnamed_bands_of_light_are_refused_until_named(tmp_path):
    blue_first = BYTES[[2, 1, 0, 1]] * np.uint16(257)
    with pytest.raises(GeoleafError, match=r"4 bands.*--bands"):
        read(tmp_path, blue_first)
    assert np.array_equal(read(tmp_path, blue_first, "3,2,1").rgb, BYTES.transpose(1, 2, 0))


@pytest.mark.parametrize("profile", [{}, {"nodata": 0}])
def test_a_white_collar_inside_a_later_margin_is_missing(tmp_path, profile):
    glinting = BYTES.copy()
    glinting[:, 30:50, 30:60] = 255
    collared = np.pad(glinting, ((0, 0), (40, 40), (40, 40)), constant_values=255)
    pixels = read(tmp_path, np.pad(collared, ((0, 0), (9, 9), (600, 600))), **profile)
    assert np.array_equal(pixels.valid, np.pad(np.ones((80, 90), bool), ((49, 49), (640, 640))))
