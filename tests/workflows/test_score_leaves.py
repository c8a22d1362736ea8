"""Detached leaves, and photos of unknown scale, through `score` with the built-in `leaf` model."""

import cv2
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import geoleaf
from geoleaf.core.card import NOT_MEASURED
from geoleaf.core.scene import ArrayImage
from geoleaf.engine.closer_look import closer_look
from geoleaf.engine.leaves import find_leaves
from geoleaf.engine.resample import at_model_scale
from geoleaf.models.store import open_model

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


def test_a_leaf_owns_the_lesions_that_it_encloses_but_not_its_holes_or_crumbs():
    rgb = np.full((100, 200, 3), 250, np.uint8)
    classes = np.zeros((100, 200), np.uint8)
    for part, colour, number in [
        (np.s_[20:80, 10:90], GREEN, 1),
        (np.s_[30:40, 20:30], (215, 195, 150), 0),  # a pale lesion, taken for ground
        (np.s_[50:60, 50:70], 250, 0),  # a hole
        (np.s_[30:70, 150:200], GREEN, 1),  # a leaf that the edge cuts
        (np.s_[5:8, 120:123], BROWN, 2),  # a crumb
        (np.s_[90:, :20], 0, NOT_MEASURED),
    ]:
        rgb[part] = colour
        classes[part] = number
    leaves = find_leaves(rgb, classes, CARD)
    assert leaves.counts.tolist() == [[0, 60 * 80 - 300, 100, 0], [0, 40 * 50, 0, 0]]
    assert leaves.is_cut.tolist() == [False, True]
    assert np.count_nonzero(leaves.classes == 2) == 100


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
