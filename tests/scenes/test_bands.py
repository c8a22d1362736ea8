"""However a multispectral flight is stored, its bands read as the same reflectance."""

import pickle

import numpy as np
import pytest
from affine import Affine

from geoleaf import GeoleafError
from geoleaf.core.grid import Window
from geoleaf.scenes.discovery import find_images
from geoleaf.scenes.orthomosaic import open_orthomosaic, open_orthomosaics
from tests.support.painted import write_raster

NAMES = ("blue", "green", "red", "rededge", "nir")
DARK_CANOPY = np.array([0.02, 0.05, 0.025, 0.2, 0.45])[:, None, None]
NOISE = np.random.default_rng(0).uniform(0.8, 1.2, (5, 320, 330))
LIGHT = (DARK_CANOPY * NOISE).astype(np.float32)
PLACE = Affine.scale(0.01, -0.01)


def planes_of(ortho):
    rows, columns = np.indices((ortho.window.height, ortho.window.width))
    bands = ortho.bands_at(columns.ravel(), rows.ravel())
    return {name: values.reshape(rows.shape) for name, values in bands.items()}


def assert_reads_as(ortho, names=NAMES, light=LIGHT):
    bands = planes_of(ortho)
    assert set(bands) == set(names)
    for name in names:
        assert np.allclose(bands[name], light[NAMES.index(name)], atol=1e-4), name


@pytest.mark.parametrize(
    ("descriptions", "bands"),
    [
        (("Blue", "Green", "Red", "Red edge", "NIR"), None),
        (("B", "G", "R", "RE", "Near-infrared"), None),
        (("475 nm", "560 nm", "668 nm", "717 nm", "842 nm"), None),
        (("Blue", "Green", "Red", "RedEdge", "NIR"), "3,2,1"),
        (None, "blue,green,red,rededge,nir"),
        (None, "B, G, R, Red edge, NIR"),
        (("Red", "Green", "Blue", "NIR", "RedEdge"), NAMES),
    ],
)
def test_bands_are_named_by_the_file_or_the_user(tmp_path, descriptions, bands):
    path = write_raster(tmp_path / "a.tif", LIGHT, PLACE, descriptions=descriptions)
    assert_reads_as(open_orthomosaic(path, bands))


def test_a_ten_band_camera_gives_its_main_bands(tmp_path):
    described = ("Blue-444", "Blue", "Green-531", "Green", "Red-650", "Red", "Red edge-705", "Red edge")
    light = np.stack([LIGHT[n // 2] * (0.5 + n % 2 / 2) for n in range(8)] + [LIGHT[4]])
    assert_reads_as(
        open_orthomosaic(write_raster(tmp_path / "a.tif", light, PLACE, descriptions=(*described, "NIR")))
    )


def test_a_band_can_be_skipped(tmp_path):
    ortho = open_orthomosaic(write_raster(tmp_path / "a.tif", LIGHT, PLACE), "blue,green,red,-,nir")
    assert_reads_as(ortho, ("blue", "green", "red", "nir"))


@pytest.mark.parametrize(
    ("bands", "message"),
    [
        ("red,green,blue", "names 3 bands, and .* has 5"),
        ("red,green,blue,nir,nir", "twice"),
        ("blue,gren,red,rededge,nir", "must name red and green"),
        ("blue,green,red,=1+1,nir", "not a name"),
        ("1,green,red", "three different bands"),
    ],
)
def test_names_that_do_not_fit_the_file_are_refused(tmp_path, bands, message):
    with pytest.raises(GeoleafError, match=message):
        open_orthomosaic(write_raster(tmp_path / "a.tif", LIGHT, PLACE), bands)


def test_four_bands_with_no_blue_are_refused_if_tagged_as_colours(tmp_path):
    path = write_raster(tmp_path / "a.tif", (LIGHT[1:] * 32768).astype(np.uint16), PLACE, photometric="rgb")
    with pytest.raises(GeoleafError, match="--bands green,red,rededge,nir"):
        open_orthomosaic(path)
    assert_reads_as(open_orthomosaic(path, "green,red,rededge,nir"), NAMES[1:])


@pytest.mark.parametrize(
    "file", ["trial_transparent_reflectance_{}.tif", "green_acres_result_{}.tif", "{0}/trial_index_{0}.tif"]
)
def test_one_file_for_each_band(tmp_path, file):
    for band, name in zip(LIGHT, ("Blue", "Green", "Red", "red edge", "NIR"), strict=True):
        write_raster(tmp_path / file.format(name), band[None], PLACE, nodata=-10000)
    write_raster(tmp_path / "ndvi.tif", LIGHT[:1], PLACE)
    notices = []
    (ortho,) = open_orthomosaics(find_images(tmp_path), None, None, notices.append).values()
    assert_reads_as(ortho)
    assert_reads_as(pickle.loads(pickle.dumps(ortho)))
    assert_reads_as(open_orthomosaic(tmp_path))
    assert "ndvi.tif" in notices[0].message
    assert len(ortho.files) == 5 and all(path.exists() for path in ortho.files)


def test_band_files_with_alpha_and_different_extents(tmp_path):
    for number, band in enumerate((LIGHT * 32768).round().astype(np.uint16)):
        alpha = np.full_like(band, 65535)
        alpha[:100] = 0
        place = PLACE @ Affine.translation(number, 0)
        write_raster(tmp_path / f"b{number}.tif", np.stack([band, alpha])[:, :, number:], place)
    ortho = open_orthomosaic(tmp_path, NAMES)
    nir = planes_of(ortho)["nir"]
    assert ortho.window == Window(0, 0, 326, 320) and ortho.grid.transform.c == pytest.approx(0.04)
    assert np.isnan(nir[:100]).all() and np.allclose(nir[100:], LIGHT[4, 100:, 4:], atol=1e-4)


@pytest.mark.parametrize("tags", [{}, {"TIFFTAG_SOFTWARE": "Agisoft Metashape"}])
@pytest.mark.parametrize(
    "spectrum", [DARK_CANOPY.ravel(), (0.06, 0.07, 0.09, 0.1, 0.13), (0.06, 0.1, 0.16, 0.22, 0.3)]
)
def test_sixteen_bit_reflectance_keeps_its_scale_from_bare_soil_to_ripeness(tmp_path, spectrum, tags):
    light = np.array(spectrum)[:, None, None] * NOISE
    stored = (light * 32768).round().astype(np.uint16)
    ortho = open_orthomosaic(write_raster(tmp_path / "a.tif", stored, PLACE, descriptions=NAMES, tags=tags))
    assert_reads_as(ortho, light=light)
    assert ortho.encoding.white == 32768 and ortho.encoding.scale_is_guessed == (not tags)
