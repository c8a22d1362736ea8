"""The built-in `leaf` model, on painted and real pictures."""

import cv2
import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from affine import Affine
from PIL import Image

import geoleaf
from geoleaf.core.scene import ArrayImage
from geoleaf.core.segmenter import TileShape
from geoleaf.engine.closer_look import classify_picture
from geoleaf.engine.measure import classify
from geoleaf.engine.tile import core_size
from geoleaf.models.backends import open_segmenter
from geoleaf.models.store import open_model
from tests.support.painted import LOCAL, write_raster


def read(folder, names):
    pictures = [np.array(Image.open(folder / "images" / f"{name}.jpg")) for name in names]
    return pictures, [np.array(Image.open(folder / "masks" / f"{name}.png")) for name in names]


def score_side_by_side(pictures, gsd_m, folder):
    """The plot table of a GeoTIFF in which each picture is one plot."""
    height_m, width_m = np.multiply(pictures[0].shape[:2], gsd_m)
    transform = Affine(gsd_m, 0, 0, 0, -gsd_m, height_m)
    raster = write_raster(folder / "leaves.tif", np.hstack(pictures).transpose(2, 0, 1), transform)
    boxes = [shapely.box(n * width_m, 0, (n + 1) * width_m, height_m) for n in range(len(pictures))]
    plots = gpd.GeoDataFrame({"plot_id": [f"P{n}" for n in range(len(boxes))]}, geometry=boxes, crs=LOCAL)
    return geoleaf.score(raster, folder / "run", plots=plots).plots


def test_the_folder_is_small_and_its_card_is_frank():
    model = open_model("leaf")
    assert sum(path.stat().st_size for path in model.path.iterdir()) < 15_000_000
    assert model.card.is_leaf_scale and model.card.gsd_range_m == pytest.approx((0.00015, 0.0015))
    assert any("dead" in limit and "unvalidated" in limit for limit in model.card.limits)


@pytest.mark.parametrize("ground", [(220, 220, 220), (125, 105, 85)])
def test_a_painted_leaf_with_spots(tmp_path, ground):
    leaf = np.full((256, 256, 3), ground, np.uint8)
    cv2.ellipse(leaf, (128, 128), (110, 70), 20, 0, 360, (70, 130, 50), -1)
    spotted = leaf.copy()
    for centre in [(80, 100), (120, 150), (150, 110), (185, 150)]:
        cv2.circle(spotted, centre, 10, (85, 50, 25), -1)
    grain = np.random.default_rng(0).normal(1, 0.04, (256, 256, 1))
    pictures = [(cv2.GaussianBlur(each, (0, 0), 0.8) * grain).astype(np.uint8) for each in (leaf, spotted)]
    table = score_side_by_side(pictures, 0.0004, tmp_path)
    assert table["model"].tolist() == ["leaf", "leaf"]
    assert table["plant_frac"].tolist() == pytest.approx([np.pi * 110 * 70 / 256**2] * 2, abs=0.03)
    assert table["infected_frac"].tolist() == pytest.approx([0, 4 * 10**2 / (110 * 70)], abs=0.02)
    clean, spotted = table["severity_pct"]
    assert clean < 4  # some of the rim, where green and brown mix, is taken for a symptom
    assert spotted - clean == pytest.approx(100 * 4 * 10**2 / (110 * 70), abs=2)


@pytest.mark.parametrize("gsd_mm", [0.15, 0.6])
def test_coffee_leaves_get_their_labelled_severity(data, tmp_path, gsd_mm):
    folder = data / "labelled" / "coffee_masks" / "val"
    pictures, masks = read(folder, sorted(path.stem for path in (folder / "masks").iterdir())[::8])
    pictures = [np.array(Image.fromarray(each).reduce(round(gsd_mm / 0.15))) for each in pictures]
    table = score_side_by_side(pictures, gsd_mm / 1000, tmp_path)
    assert table["plant_frac"].tolist() == pytest.approx([np.mean(mask > 0) for mask in masks], abs=0.02)
    labelled = [100 * np.sum(mask == 2) / np.sum(mask > 0) for mask in masks]
    assert np.abs(table["severity_pct"] - labelled).mean() < 1.5
    assert table["score"].isna().all()


def test_healthy_peanut_plots_read_as_healthy(data, tmp_path):
    pictures, masks = read(data / "labelled" / "peanut_field", ["0040", "0045", "0145", "0245"])
    table = score_side_by_side(pictures, 0.0005, tmp_path)
    assert table["green_cover"].tolist() == pytest.approx([np.mean(mask > 0) for mask in masks], abs=0.04)
    assert (table["infected_frac"] < 0.03).all()


def test_seams_move_severity_little(data):
    paths = sorted((data / "labelled" / "leaf_boxes" / "valid" / "images").iterdir())[::20]
    image = ArrayImage(np.hstack([np.array(Image.open(path)) for path in paths]))
    leaf = open_segmenter(open_model("leaf"), "cpu")

    def severity(core_px):
        leaf.tile_shape = TileShape(*[core_px + 2 * leaf.card.margin_px] * 2)
        return [100 * np.sum(plot >= 2) / np.sum(plot >= 1) for plot in np.hsplit(classify(image, leaf), 4)]

    usual, whole = severity(core_size(leaf)[0]), severity(2048)
    assert usual == pytest.approx(whole, abs=0.5)
    assert severity(256) == pytest.approx(whole, abs=0.5)


def test_healthy_stands_in_field_photos_read_as_healthy_at_any_size(data):
    folder = data / "pictures" / "peanut_canopy"
    index = pd.read_csv(folder / "index.csv")
    leaf = open_segmenter(open_model("leaf"), "cpu")
    severities = []
    for name in index["name"][index["label"].str.startswith("healthy")][::12]:
        rgb = np.array(Image.open(folder / "images" / f"{name}.jpg"))
        maps = [classify_picture(cv2.resize(rgb, None, fx=zoom, fy=zoom), None, leaf)[1] for zoom in (1, 4)]
        severities.append([100 * np.sum(each >= 2) / np.sum(each >= 1) for each in maps])
    assert np.median(severities) < 2
    assert np.ptp(severities, axis=1).max() < 2
