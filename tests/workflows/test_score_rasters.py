"""However a raster is stored, the painted field gives the painted fractions."""

import numpy as np
import pytest
import rasterio
import rasterio.shutil
import shapely
from affine import Affine
from rasterio.enums import ColorInterp

from geoleaf import GeoleafError
from tests.support import painted
from tests.support.painted import assert_matches_truth, paint, write_raster

RGB, TRANSFORM = paint()
RGB.flags.writeable = False
OPAQUE = np.full(RGB.shape[1:], 255, np.uint8)
LEFT_OF_FIRST_PLOTS_MIDDLE = np.s_[..., :135]


@pytest.mark.parametrize(
    ("crs", "how"),
    [
        ("EPSG:32618", {}),
        ("EPSG:4326", {}),
        ("EPSG:4326", {"square_in_crs": True}),
        ("EPSG:2264", {}),
        ("EPSG:3857", {}),
        ("EPSG:32618", {"turn_deg": 31}),
        ("EPSG:32618", {"south_up": True}),
        ("EPSG:32618", {"pixel_m": (0.006, 0.013)}),
        ("EPSG:32618", {"pixel_m": (0.004, 0.004)}),
        ("EPSG:32618", {"pixel_m": (0.02, 0.02)}),
    ],
)
def test_any_crs_and_transform(tmp_path, score_painted, crs, how):
    table = score_painted(write_raster(tmp_path / "a.tif", *paint(crs, **how), crs)).plots
    assert_matches_truth(table)
    assert table["gsd_mm"].tolist() == pytest.approx([10] * 3, rel=0.02)


ENCODINGS = {
    "uint16": (RGB.astype(np.uint16) * 257, {}),
    "12 bits": (RGB.astype(np.uint16) * 16, {}),
    "8 bits in uint16": (RGB.astype(np.uint16), {}),
    "float 0..1": (RGB.astype(np.float32) / 255, {}),
    "float 0..255": (RGB.astype(np.float64), {}),
    "described": (RGB[[2, 1, 0, 0, 1]], {"descriptions": ("Blue", "Green", "Red", "Red edge", "NIR")}),
    "wavelengths": (
        RGB[[2, 1, 0, 0, 1]],
        {"descriptions": ("475 nm", "560 nm", "668 nm", "717 nm", "842 nm")},
    ),
    "infrared tagged alpha": (np.stack([*RGB, (RGB[1] == 130) * np.uint8(180)]), {"alpha": "yes"}),
    "tiled BigTIFF": (RGB, {"tiled": True, "bigtiff": "yes", "compress": "lzw"}),
    "JPEG": (RGB, {"tiled": True, "compress": "jpeg", "photometric": "ycbcr", "jpeg_quality": 95}),
    "COG": (RGB, {"driver": "COG", "blocksize": 128}),
}


@pytest.mark.parametrize("name", ENCODINGS)
def test_any_encoding(tmp_path, score_painted, name):
    pixels, profile = ENCODINGS[name]
    assert_matches_truth(score_painted(write_raster(tmp_path / "a.tif", pixels, TRANSFORM, **profile)).plots)


def test_one_scaling_per_raster_is_recorded(tmp_path, score_painted):
    run = score_painted(write_raster(tmp_path / "a.tif", RGB.astype(np.uint16) * 16, TRANSFORM))
    assert run.record.inputs["images"][0]["encoding"]["white"] == 4095


def test_linear_reflectance_is_brought_to_srgb(tmp_path, score_painted):
    reflectance = (((RGB / 255 + 0.055) / 1.055) ** 2.4 * 0.6).astype(np.float32)
    dimmed = ((((painted.COLOURS / 255 + 0.055) / 1.055) * 0.6 ** (1 / 2.4)) * 1.055 - 0.055) * 255
    model = painted.colour_model(tmp_path / "m.onnx", colours=dimmed)
    run = score_painted(write_raster(tmp_path / "a.tif", reflectance, TRANSFORM), model=model)
    assert_matches_truth(run.plots)
    assert run.record.inputs["images"][0]["encoding"]["linear"]


@pytest.mark.parametrize("through_vrt", [False, True])
def test_overviews_are_never_measured(tmp_path, score_painted, through_vrt):
    fine, transform = paint(pixel_m=(0.005, 0.005))
    path = write_raster(tmp_path / "a.tif", np.full_like(fine, 90), transform, tiled=True)
    with rasterio.open(path, "r+") as dataset:
        dataset.build_overviews([2, 4])
        dataset.write(fine)
    if through_vrt:
        rasterio.shutil.copy(path, path := tmp_path / "a.vrt", driver="VRT")
    assert_matches_truth(score_painted(path).plots)


def hidden(pixels, value):
    pixels = pixels.copy()
    pixels[LEFT_OF_FIRST_PLOTS_MIDDLE] = value
    return pixels


WIDE, ALPHA = RGB.astype(np.uint16) * 257, hidden(OPAQUE, 0)
SIX_BANDS = ("blue", "green", "red", "rededge", "nir", None)
MISSING = {
    "alpha": (np.stack([*RGB, ALPHA]), {"alpha": "yes"}),
    "untagged alpha": (np.stack([*RGB, ALPHA]), {"photometric": "minisblack"}),
    "float alpha": (np.stack([*RGB, ALPHA]).astype(np.float32) / 255, {}),
    "sixth band alpha": (
        np.stack([*WIDE[[2, 1, 0, 0, 1]], ALPHA * np.uint16(257)]),
        {"descriptions": SIX_BANDS},
    ),
    "mask band": (RGB, {"mask": ALPHA}),
    "nodata 0": (hidden(RGB, 0), {"nodata": 0}),
    "nodata 255": (hidden(RGB, 255), {"nodata": 255}),
    "nodata -10000": (hidden(RGB.astype(np.float32) / 255, -10000), {"nodata": -10000}),
    "NaN": (hidden(RGB.astype(np.float32) / 255, np.nan), {}),
    "white collar": (hidden(RGB, 255), {}),
    "black collar": (hidden(RGB, 0), {}),
    "white collar on 12 bits": (hidden(RGB.astype(np.uint16) * 16, 65535), {}),
    "JPEG collar": (hidden(RGB, 255), ENCODINGS["JPEG"][1]),
}


@pytest.mark.parametrize("name", MISSING)
def test_missing_pixels_leave_every_denominator(tmp_path, score_painted, name):
    pixels, profile = MISSING[name]
    table = score_painted(write_raster(tmp_path / "a.tif", pixels, TRANSFORM, **profile)).plots
    half = table.iloc[0]
    assert half["coverage"] == pytest.approx(0.5, abs=0.01)
    assert half["plant_frac"] == pytest.approx(0.8, abs=0.005)
    assert table["flags"].tolist() == ["partial", "", ""]


def test_nodata_in_one_band_is_only_a_bright_pixel(tmp_path, score_painted):
    bright = RGB.copy()
    bright[0, bright[0] == 200] = 255
    assert_matches_truth(score_painted(write_raster(tmp_path / "a.tif", bright, TRANSFORM, nodata=255)).plots)


@pytest.mark.parametrize("fill", [0, 255])
def test_glints_and_shadows_inside_a_collar_are_kept(tmp_path, score_painted, fill):
    pixels = RGB.copy()
    pixels[:, :, :20] = fill
    pixels[:, 100:160, 80:150], pixels[:, 200:260, 490:540] = fill, fill
    pixels[:, 300:320, 300:330] = 255 - fill
    assert score_painted(write_raster(tmp_path / "a.tif", pixels, TRANSFORM)).plots["coverage"].min() == 1


@pytest.mark.parametrize(
    ("pixels", "profile", "message"),
    [
        (RGB[[1, 0, 0]], {"descriptions": ("Green", "Red", "RedEdge")}, "no single blue.*--bands"),
        (RGB[[2, 1, 0, 0, 1]], {"photometric": "rgb"}, "5 bands.*--bands"),
        (RGB[:1], {}, "1 band"),
        (RGB, {"crs": None}, "no CRS"),
        (RGB, {"crs": "EPSG:4326"}, "No plot overlaps"),
    ],
)
def test_rasters_that_would_be_misread_are_refused(tmp_path, score_painted, pixels, profile, message):
    transform = Affine.scale(1e-7) if profile.get("crs") else TRANSFORM
    with pytest.raises(GeoleafError, match=message):
        score_painted(write_raster(tmp_path / "a.tif", pixels, transform, **profile))


def test_bands_can_be_given_or_tagged(tmp_path, score_painted):
    path = write_raster(tmp_path / "a.tif", RGB[[2, 1, 0, 0, 1]], TRANSFORM)
    assert_matches_truth(score_painted(path, bands="3, 2, 1").plots)
    with pytest.raises(GeoleafError, match="three different bands"):
        score_painted(path, bands="3,2,9")
    with rasterio.open(path := write_raster(tmp_path / "b.tif", RGB[::-1], TRANSFORM), "r+") as dataset:
        dataset.colorinterp = [ColorInterp.blue, ColorInterp.green, ColorInterp.red]
    assert_matches_truth(score_painted(path).plots)


def test_coarse_imagery_is_refused_with_both_figures(tmp_path, score_painted):
    with pytest.raises(GeoleafError, match=r"pixels of 10 cm.*needs 1 cm"):
        score_painted(write_raster(tmp_path / "a.tif", *paint(pixel_m=(0.1, 0.1))))


@pytest.mark.parametrize("size", [(100, 100), (513, 769)])
def test_the_ground_grid_counts_every_valid_pixel_once(tmp_path, score_painted, size):
    classes = np.random.default_rng(1).integers(0, 4, size)
    path = write_raster(tmp_path / "a.tif", painted.COLOURS[classes].transpose(2, 0, 1), TRANSFORM)
    run = score_painted(path, plots=None)
    counted = run.observations[[f"{name}_px" for name in painted.CLASS_NAMES]].sum()
    assert counted.tolist() == np.bincount(classes.ravel()).tolist()
    assert run.plots["area_m2"].sum() == pytest.approx(classes.size * 1e-4, rel=1e-4)
    assert run.plots["coverage"].min() > 0.999


@pytest.mark.parametrize("profile", [{"nodata": 0}, {"dtype": "uint16"}])
def test_a_huge_sparse_raster_is_read_only_at_its_plots(tmp_path, score_painted, profile):
    side, path = 100_000, tmp_path / "huge.tif"
    profile = {"dtype": "uint8", "crs": painted.LOCAL, "transform": TRANSFORM, **profile}
    corners = [(x, y) for x in (2000, 97_000) for y in (2000, 97_000)]
    with rasterio.open(path, "w", "GTiff", side, side, 3, tiled=True, sparse_ok=True, **profile) as dataset:
        for x, y in corners:
            dataset.write(RGB.astype(profile["dtype"]), window=((y, y + 500), (x, x + 700)))
    one = painted.plots(painted.LOCAL).iloc[[1] * 4].assign(plot_id=list("abcd"))
    one.geometry = [shapely.affinity.translate(one.geometry.iloc[0], x / 100, -y / 100) for x, y in corners]
    table = score_painted(path, plots=one).plots
    assert table["severity_pct"].tolist() == pytest.approx([37.5] * 4, abs=0.01)


def test_a_vrt_with_lost_or_remote_sources_is_refused(tmp_path, score_painted):
    source, vrt = write_raster(tmp_path / "a.tif", RGB, TRANSFORM), tmp_path / "a.vrt"
    rasterio.shutil.copy(source, vrt, driver="VRT")
    source.unlink()
    with pytest.raises(GeoleafError, match=r"a\.tif"):
        score_painted(vrt)
    vrt.write_text(
        vrt.read_text().replace(
            'relativeToVRT="1">', 'relativeToVRT="0">/vsicurl/file://' + str(tmp_path) + "/"
        )
    )
    with pytest.raises(GeoleafError, match="network"):
        score_painted(vrt)
