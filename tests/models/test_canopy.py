"""The built-in canopy model, on colours and scenes that share nothing with its recipe."""

import runpy
from pathlib import Path

import cv2
import geopandas as gpd
import numpy as np
import pytest
import rasterio
import shapely
import torch
from rasterio.features import geometry_mask

import geoleaf
from geoleaf.core.scene import ArrayImage
from geoleaf.core.segmenter import TileShape
from geoleaf.engine.measure import classify
from geoleaf.models.backends import open_segmenter
from geoleaf.models.store import open_model
from geoleaf.models.torch_backend.networks import load_network
from tests.support.daylight import LIGHTS, YELLOW_SOYBEAN, score_sample

NON_PLANT, HEALTHY, INFECTED, DEAD = range(4)
SOILS = {
    "loam": (140, 112, 84),
    "dark brown": (92, 70, 52),
    "red": (160, 88, 60),
    "black": (52, 46, 42),
    "ochre": (190, 150, 85),
    "sand": (215, 198, 165),
    "grey": (135, 133, 128),
}
CROPS = {"dark": (45, 95, 40), "grass": (85, 125, 50), "glaucous": (90, 132, 116), "lettuce": (150, 198, 100)}
STRAW, YELLOW, RUST, BROWN = (205, 190, 150), (195, 180, 55), (195, 110, 35), (112, 70, 32)
SIDE_PX = 120


@pytest.fixture(scope="module")
def segmenter():
    return open_segmenter(open_model("canopy"), "cpu")


@pytest.fixture
def network():
    return load_network(open_model("canopy"))


def scene(soil, *leaves, straw=False):
    """Rows of round leaves that shade the soil, in each colour in turn; and each pixel's share of leaf."""
    rng, side = np.random.default_rng(0), 3 * SIDE_PX
    clods = cv2.GaussianBlur(rng.normal(0, 0.7, (side, side)), (0, 0), 2)
    rgb, cover = (1 + clods[..., None]) * soil, np.zeros((side, side))
    for x, y, dx, dy in rng.integers((0, 0, -25, -25), (side, side, 25, 25), (120 * straw, 4)).tolist():
        cv2.line(rgb, (x, y), (x + dx, y + dy), STRAW, 3)
    centres = [(int(rng.normal(x, 11)), y) for x in (60, 180, 300) for y in range(side) if leaves]
    for x, y in centres:
        cv2.circle(cover, (x, y), 7, 1, -1)
    rgb[np.roll(cover, 10, axis=1) > 0] *= (0.5, 0.53, 0.58)
    for x, y in rng.permutation(centres).tolist():
        colour = np.array(leaves[y // 40 % len(leaves)]) * rng.uniform(0.7, 1.2)
        cv2.circle(rgb, (x, y), 7, colour.tolist(), -1)
    light, cover = (
        cv2.resize(each, None, fx=1 / 3, fy=1 / 3, interpolation=cv2.INTER_AREA)
        for each in (rgb.clip(0, 255) ** 2.2, cover)
    )
    return np.rint(light ** (1 / 2.2)).astype(np.uint8), cover


def shares(segmenter, rgb):
    classes = classify(ArrayImage(rgb), segmenter)
    return np.bincount(classes.ravel(), minlength=4) / classes.size


def severity(share):
    return share[INFECTED:].sum() / share[HEALTHY:].sum()


def tolerance(light, usual):
    """JPEG keeps colour at half resolution, which spreads leaves' colours over their neighbours."""
    return 1.5 * usual if light.startswith("JPEG") else usual


def as_batch(rgb):
    return torch.from_numpy(rgb).permute(2, 0, 1)[None] / 255


@pytest.mark.parametrize(
    ("expected", "colours"),
    [
        (NON_PLANT, [*SOILS.values(), STRAW, (255, 255, 255), (10, 10, 12), (30, 90, 200)]),
        (HEALTHY, [*CROPS.values(), (0, 255, 0), (0, 128, 0), (107, 142, 35), (30, 70, 30)]),
        (INFECTED, [YELLOW, RUST, (255, 255, 0), (255, 165, 0), (183, 65, 14), (180, 180, 50)]),
        (DEAD, [BROWN, (139, 69, 19), (90, 55, 25)]),
    ],
)
@pytest.mark.parametrize("background", [None, (150, 125, 100), (50, 120, 40)])
def test_flat_patches_of_obvious_colours(segmenter, expected, colours, background):
    for colour in colours:
        rgb = np.full((70, 70, 3), background or colour, np.uint8)
        rgb[20:50, 20:50] = colour
        assert (classify(ArrayImage(rgb), segmenter)[20:50, 20:50] == expected).mean() > 0.9, colour


@pytest.mark.parametrize("soil", SOILS)
@pytest.mark.parametrize("straw", [False, True])
def test_bare_ground_is_not_plant_in_any_light(segmenter, soil, straw):
    rgb, _ = scene(SOILS[soil], straw=straw)
    for name, light in LIGHTS.items():
        assert shares(segmenter, light(rgb))[NON_PLANT] > 0.97, name


@pytest.mark.parametrize("soil", SOILS)
@pytest.mark.parametrize("crop", CROPS)
def test_healthy_crops_are_healthy_on_any_soil_in_any_light(segmenter, soil, crop):
    rgb, cover = scene(SOILS[soil], CROPS[crop], straw=crop == "dark")
    for name, light in LIGHTS.items():
        share = shares(segmenter, light(rgb))
        assert severity(share) < 0.1, name
        assert share[HEALTHY] == pytest.approx(cover.mean(), abs=tolerance(name, 0.07)), name


@pytest.mark.parametrize("soil", SOILS)
@pytest.mark.parametrize("symptom", [YELLOW, RUST])
def test_a_third_of_the_leaves_discoloured_reads_as_about_a_third(segmenter, soil, symptom):
    rgb, _ = scene(SOILS[soil], CROPS["dark"], symptom, CROPS["dark"])
    for name, light in LIGHTS.items():
        assert severity(shares(segmenter, light(rgb))) == pytest.approx(1 / 3, abs=tolerance(name, 0.1)), name


@pytest.mark.parametrize("soil", ["loam", "black", "sand", "grey"])
def test_brown_leaves_are_dead_on_soil_of_another_colour(segmenter, soil):
    rgb, cover = scene(SOILS[soil], BROWN)
    assert shares(segmenter, rgb)[DEAD] == pytest.approx(cover.mean(), rel=0.25)


@pytest.mark.parametrize("soil", SOILS)
def test_a_dying_crop_never_looks_healthy(segmenter, soil):
    rgb, cover = scene(SOILS[soil], BROWN, YELLOW, BROWN, BROWN, CROPS["dark"], BROWN, YELLOW, BROWN, BROWN)
    for name, light in LIGHTS.items():
        share = shares(segmenter, light(rgb))
        assert severity(share) > 0.5 and share[HEALTHY] < 0.25 * cover.mean(), name


def test_missing_pixels_do_not_discolour_their_neighbours(segmenter):
    rgb, _ = scene(SOILS["loam"], CROPS["grass"])
    valid = np.tri(SIDE_PX, dtype=bool)
    whole, cut = (classify(ArrayImage(rgb, mask), segmenter)[valid] for mask in (None, valid))
    assert (whole == cut).mean() > 0.99


def test_the_halo_is_exactly_what_a_pixel_sees(network):
    rgb = as_batch(scene(SOILS["loam"], CROPS["grass"], YELLOW)[0]).requires_grad_()
    network(rgb)[0, :, 60, 60].sum().backward()
    offsets = rgb.grad[0].abs().sum(dim=0).nonzero() - 60
    halo_px = open_model("canopy").card.halo_px
    assert (offsets.min(), offsets.max()) == (-halo_px, halo_px)


def test_tile_size_changes_no_pixel(segmenter):
    image = ArrayImage(scene(SOILS["red"], CROPS["grass"], YELLOW, BROWN, straw=True)[0])
    small = open_segmenter(open_model("canopy"), "cpu")
    small.tile_shape = TileShape(61, 47)
    assert (classify(image, small) == classify(image, segmenter)).all()


def test_half_precision_gives_the_same_classes(network):
    rgb = as_batch(scene(SOILS["loam"], CROPS["grass"], YELLOW, BROWN)[0])
    rgb[..., :10, :], rgb[..., -10:, :] = 0, 1
    with torch.no_grad():
        full, half = network(rgb), network.half()(rgb.half())
    assert half.isfinite().all()
    assert (full.argmax(dim=1) == half.argmax(dim=1)).float().mean() > 0.995


def test_a_few_steps_teach_it_a_purple_crop(network):
    rgb, cover = scene(SOILS["loam"], (95, 45, 85))
    batch, wanted = as_batch(rgb), torch.from_numpy(cover > 0.5).long()[None]
    assert (network(batch).argmax(dim=1) == HEALTHY).float().mean() < 0.1
    optimiser = torch.optim.Adam(network.parameters(), 0.003)
    for _ in range(60):
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(network(batch[..., :40, :]), wanted[:, :40]).backward()
        optimiser.step()
    assert (network(batch).argmax(dim=1) == wanted)[:, 60:].float().mean() > 0.93


def test_the_recipe_fits_a_model_with_the_built_in_card(monkeypatch):
    recipes = Path(__file__).parents[2] / "recipes"
    monkeypatch.syspath_prepend(recipes)
    recipe = runpy.run_path(str(recipes / "canopy.py"))
    assert recipe["CARD"] == open_model("canopy").card.model_copy(update={"accuracy": {}})
    network = recipe["fit"](*recipe["examples"](150, seed=0), steps=150)
    rgb, cover = scene(SOILS["grey"], CROPS["dark"])
    assert (network(as_batch(rgb)).argmax(dim=1)[0].numpy() == (cover > 0.5)).mean() > 0.85


@pytest.mark.parametrize(("light", "gap"), [("as taken", 45), ("-1.5 EV", 20), ("warm", 45), ("cool", 15)])
def test_yellow_soybean_plots_stand_out(data, tmp_path, light, gap):
    severities = score_sample(data, "soybean", tmp_path, light)["severity_pct"]
    green = severities.drop(YELLOW_SOYBEAN)
    assert len(green) == 11 and (green < 3).all()
    assert (severities[YELLOW_SOYBEAN] > green.max() + gap).all()


def test_pale_lettuce_on_red_soil_is_healthy(data, tmp_path):
    table = score_sample(data, "lettuce", tmp_path)
    assert len(table) == 6 and (table["severity_pct"] < 5).all()
    with rasterio.open(data / "orthos" / "lettuce" / "ortho.tif") as raster:
        red, green, blue = raster.read((1, 2, 3)).astype(float)
        is_green = 2 * green - red - blue > 0.1 * (red + green + blue)
        plots = [
            geometry_mask([shape], raster.shape, raster.transform, invert=True)
            for shape in table.geometry.to_crs(raster.crs)
        ]
    assert table["green_cover"].tolist() == pytest.approx([is_green[plot].mean() for plot in plots], abs=0.04)


def test_barley_is_healthy(data, tmp_path):
    plot = score_sample(data, "barley", tmp_path).iloc[0]
    assert plot["severity_pct"] < 8 and plot["green_cover"] > 0.6


def test_the_bare_window_of_the_sorghum_trial_has_no_plants(data, tmp_path):
    ortho = data / "orthos" / "sorghum" / "orthomosaic.tif"
    with rasterio.open(ortho) as raster:
        window = shapely.box(*raster.xy(1300, 260), *raster.xy(500, 580))
        plots = gpd.GeoDataFrame({"plot_id": ["bare"]}, geometry=[window], crs=raster.crs)
    assert geoleaf.score(ortho, tmp_path / "run", plots=plots).plots["plant_frac"].item() < 0.002
