"""Detached leaves, and photos of unknown scale, through `score` with the built-in `leaf` model."""

import cv2
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import geoleaf
from geoleaf.core.scene import ArrayImage
from geoleaf.engine.closer_look import closer_look
from geoleaf.engine.resample import at_model_scale
from geoleaf.models.store import open_model
from geoleaf.scenes.camera.metadata import Metadata
from geoleaf.scenes.camera.scans import scan_gsd_m

CARD = open_model("leaf").card.model_copy(update={"working_px": 500})
GREEN, BROWN = (70, 130, 50), (85, 50, 25)
CENTRES = [(130, 110), (390, 95), (140, 300), (385, 310)]


def sheet():
    """Four simulated leaves on white, with 0 to 3 spots."""
    rgb = np.full((400, 520, 3), 255, np.uint8)
    for spots, (x, y) in enumerate(CENTRES):
        cv2.ellipse(rgb, (x, y), (105, 62), 10, 0, 360, GREEN, -1)
        for number in range(spots):
            cv2.circle(rgb, (x - 45 + 45 * number, y), 13, BROWN, -1)
    grain = np.random.default_rng(0).normal(1, 0.04, (400, 520, 1))
    rgb = cv2.GaussianBlur(rgb, (0, 0), 0.8)
    return np.where(rgb.min(axis=2, keepdims=True) > 250, 255, rgb * grain).clip(0, 255).astype(np.uint8)


def test_each_leaf_gets_a_row_in_reading_order(tmp_path, cli):
    Image.fromarray(sheet()).save(tmp_path / "scan.png")
    done = cli("score", tmp_path / "scan.png", "--per-leaf", "--gsd", "0.3mm", "-o", tmp_path / "run")
    assert done.exit_code == 0, done.output
    leaves = pd.read_csv(tmp_path / "run" / "leaves.csv")
    assert leaves["leaf"].tolist() == [1, 2, 3, 4]
    assert leaves[["x_px", "y_px"]].to_numpy() == pytest.approx(np.array(CENTRES), abs=40)
    assert leaves["area_mm2"].tolist() == pytest.approx([np.pi * 105 * 62 * 0.3**2] * 4, rel=0.06)
    assert leaves["severity_pct"].tolist() == pytest.approx(100 * np.arange(4) * 13**2 / (105 * 62), abs=2)
    run = geoleaf.read(tmp_path / "run")
    assert run.leaves["severity_pct"].tolist() == leaves["severity_pct"].tolist()
    whole = np.average(leaves["severity_pct"], weights=leaves["area_px"])
    assert run.images["severity_pct"][0] == pytest.approx(whole, abs=0.01)
    assert "badly_exposed" not in run.images["flags"][0]
    assert run.images["score"].isna().all()


def test_a_sheet_with_no_leaf_gives_an_empty_table(tmp_path):
    Image.new("RGB", (200, 150), (235, 235, 235)).save(tmp_path / "scan.png")
    geoleaf.score(tmp_path / "scan.png", tmp_path / "run", per_leaf=True, gsd="0.3mm")
    assert geoleaf.read(tmp_path / "run").leaves.empty


def test_a_scanned_page_gives_its_scale_and_a_label_on_it_is_no_leaf(tmp_path):
    page = np.full((1169, 827, 3), 255, np.uint8)
    page[:400, :520] = sheet()
    page[900:1000, 200:500] = 250, 230, 90
    Image.fromarray(page).save(tmp_path / "scan.png", dpi=(100, 100))
    run = geoleaf.score(tmp_path / "scan.png", tmp_path / "run", per_leaf=True, lesions=True)
    assert run.images["scale_source"][0] == "dpi"
    assert run.leaves["area_mm2"].tolist() == pytest.approx([np.pi * 105 * 62 * 0.254**2] * 4, rel=0.06)
    assert run.images["lesion_count"][0] == 6


@pytest.mark.parametrize(
    ("size", "dpi", "exposure", "gsd_mm"),
    [
        ((2550, 3300), 300, None, 25.4 / 300),
        ((3508, 2480), 300, None, 25.4 / 300),
        ((1240, 1754), 300, None, None),  # halved, with its old tag
        ((4000, 3000), 300, None, None),  # a photo from an editor
        ((3508, 2480), 300, 0.01, None),
        ((595, 842), 72, None, None),
    ],
)
def test_dots_per_inch_are_believed_only_of_a_whole_page(size, dpi, exposure, gsd_mm):
    tags = Metadata(size, 1, {"ExposureTime": str(exposure or "")}, (dpi, dpi))
    assert scan_gsd_m(tags) == (gsd_mm and pytest.approx(gsd_mm / 1000))


@pytest.mark.parametrize(
    ("ground", "is_whitened"), [((30, 70, 170), 1), ((0, 170, 200), 1), ((170, 95, 60), 0)]
)
def test_a_blue_ground_is_shown_as_white_even_in_shade(ground, is_whitened):
    rgb = np.full((500, 500, 3), ground, np.uint8)
    rgb[100:200, 100:400] //= 2
    for number, colour in enumerate([GREEN, BROWN, (200, 200, 205), (20, 20, 25)]):
        rgb[200:400, 100 + 50 * number : 150 + 50 * number] = colour
    wanted = np.full_like(rgb, 255) if is_whitened else rgb.copy()
    wanted[200:400, 100:300] = rgb[200:400, 100:300]
    image = at_model_scale(ArrayImage(rgb), None, CARD, "photo", is_photo=True)
    assert np.array_equal(image.read(image.window).rgb, wanted)


@pytest.mark.parametrize("size", [(150, 200), (1500, 2000)])
def test_a_photo_of_unknown_scale_has_one_working_size(size):
    image = at_model_scale(ArrayImage(np.zeros((*size, 3), np.uint8)), None, CARD, "photo")
    assert image.window.width * image.window.height == pytest.approx(500**2, rel=0.01)


@pytest.mark.parametrize(
    ("side", "width", "step"), [(2000, 30, 2), (2000, 4, 1), (2000, 150, 4), (500, 4, 1)]
)
def test_thin_leaves_get_more_pixels_if_the_photo_has_them(side, width, step):
    image = at_model_scale(ArrayImage(np.zeros((side, side, 3), np.uint8)), None, CARD, "photo")
    classes = np.zeros((500, 500), np.uint8)
    classes[100 : 100 + width] = 1
    assert (closer_look(image, classes, CARD) or image).step[0] == pytest.approx(step, rel=0.1)


def test_a_leaf_that_gets_its_own_row_gets_more_pixels():
    image = at_model_scale(ArrayImage(np.zeros((2000, 2000, 3), np.uint8)), None, CARD, "scan")
    classes = np.zeros((500, 500), np.uint8)
    classes[100:200] = 1
    assert closer_look(image, classes, CARD) is None
    assert closer_look(image, classes, CARD, detached=True).step[0] < 2.2


def test_an_enlarged_copy_gets_no_closer_look_than_its_original():
    blocks = np.random.default_rng(0).integers(0, 255, (100, 100, 3), np.uint8)
    original = cv2.GaussianBlur(blocks.repeat(5, axis=0).repeat(5, axis=1), (0, 0), 0.7)
    classes = np.zeros((500, 500), np.uint8)
    classes[100:110] = 1
    for zoom in (1, 4):
        rgb = cv2.resize(original, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
        assert closer_look(at_model_scale(ArrayImage(rgb), None, CARD, "photo"), classes, CARD) is None
