import json
import subprocess
import sys

import numpy as np
import pytest

import geoleaf
from geoleaf import GeoleafError
from geoleaf.reports.evaluation import worst_pictures
from tests.support.labelled import NUMBERS, leaf, mask_folder
from tests.support.painted import COLOURS, colour_model


@pytest.fixture
def model(tmp_path):
    return colour_model(tmp_path / "exact.onnx", resolution_cm=0.1)


@pytest.fixture
def leaves(tmp_path):
    """The model sees lesions of 60 and 120 pixels, where 60 and 180 are labelled."""
    mask_folder(tmp_path / "set" / "train", ["t"])
    mask_folder(tmp_path / "set" / "val", ["right"])
    mask_folder(tmp_path / "set" / "val", ["a&b"], leaf((8, 6, 28, 12)), leaf((8, 6, 28, 15)))
    return tmp_path / "set"


def test_figures_of_the_held_out_split(model, leaves, tmp_path):
    result = geoleaf.evaluate(model, leaves, tmp_path / "out", classes=NUMBERS, gsd="1mm")
    stored = json.loads((tmp_path / "out" / "metrics.json").read_text())
    assert (stored["format_version"], stored["split"], stored["n_pictures"]) == (1, "val", 2)
    assert stored["notices"] == []
    scores, severity = (stored["models"][0][key] for key in ("scores", "severity"))
    assert scores["per_class"]["infected"]["iou"] == 180 / 240
    assert scores["per_class"]["dead"]["iou"] is None
    assert scores["mean_iou"] == pytest.approx((1 + 960 / 1020 + 180 / 240) / 3)
    assert scores["confusion"]["infected"] == {"non_plant": 0, "healthy": 60, "infected": 180, "dead": 0}
    # Severities of 10 and 20 against 10 and 30.
    assert (severity["bias"], severity["concordance"]) == pytest.approx((-5, 2 * 50 / (25 + 100 + 25)))
    assert worst_pictures(result.models[0].pictures)[0].name == "val/images/a&b.png"
    page = (tmp_path / "out" / "report.html").read_text()
    assert "The val split" in page and "a&amp;b.png: 5.0% of labelled pixels are wrong" in page
    assert page.count("data:image/jpeg") == 8 and page.count("<b>Predicted</b>") == 2


def test_models_with_other_classes_are_compared_by_role(cli, model, leaves, tmp_path):
    reordered = colour_model(
        tmp_path / "own.onnx", 0.1, ("rust", "soil", "blight", "crop"), COLOURS[[2, 0, 3, 1]]
    )
    blind = colour_model(tmp_path / "cover.onnx", 0.1, ("soil", "crop"), COLOURS[:2])
    ran = cli("evaluate", model, reordered, blind, leaves, "-o", tmp_path / "out", "--classes", NUMBERS)
    assert ran.exit_code == 0
    assert "the val split, 2 pictures" in ran.stdout and "infected 0.750" in ran.stdout
    assert "cover.onnx has no class for 'infected'" in ran.stderr
    stored = json.loads((tmp_path / "out" / "metrics.json").read_text())
    ious = {each["model"]: each["scores"]["per_class"]["infected"]["iou"] for each in stored["models"]}
    assert ious == {"exact.onnx": 0.75, "own.onnx": 0.75, "cover.onnx": 0}


def test_classes_that_model_and_labels_share_keep_their_own_figures(tmp_path):
    painted = leaf()
    painted[15:20, 10:20] = 3
    mask_folder(tmp_path / "set", ["a"], painted, np.where(np.arange(40) < 15, painted, painted.clip(0, 2)))
    model = colour_model(tmp_path / "m.onnx", 0.1, ("soil", "leaf", "rust", "blight"))
    classes = "0=soil,1=leaf,2=rust:infected,3=blight:infected"
    scores = geoleaf.evaluate(model, tmp_path / "set", tmp_path / "out", classes=classes).models[0].scores
    assert (scores.per_class["rust"].iou, scores.per_class["blight"].iou) == (60 / 85, 25 / 50)


def test_a_picture_is_seen_at_the_models_scale_and_judged_at_its_own(model, tmp_path):
    painted = leaf()
    painted[16, 20] = 2  # one pixel, which halving the picture averages away
    mask_folder(tmp_path / "set", ["a"], painted)
    result = geoleaf.evaluate(model, tmp_path / "set", tmp_path / "out", classes=NUMBERS, gsd="0.5mm")
    assert result.models[0].scores.per_class["infected"].iou == 60 / 61
    assert "No labels are marked as held out" in result.notices[0]
    with pytest.raises(GeoleafError, match=r"a\.png has pixels of 1 cm"):
        geoleaf.evaluate(model, tmp_path / "set", tmp_path / "coarse", classes=NUMBERS, gsd="1cm")


def test_training_pictures_and_missed_plants_are_pointed_out(model, tmp_path):
    mask_folder(tmp_path / "train", ["bare"], leaf() * 0, leaf())
    result = geoleaf.evaluate(model, tmp_path / "train", tmp_path / "out", classes=NUMBERS, gsd="1mm")
    assert "training pictures" in result.notices[0] and "no plant in 'images/bare.png'" in result.notices[1]
    assert result.models[0].severity.concordance is None


def test_refusals_write_nothing(cli, model, leaves, tmp_path):
    out = tmp_path / "out"
    for words, message in (
        ([], f"--classes {NUMBERS}"),
        (["--classes", NUMBERS, "--split", "test"], "no split"),
    ):
        ran = cli("evaluate", model, leaves, "-o", out, *words)
        assert (ran.exit_code, message in ran.stderr, out.exists()) == (2, True, False)
    out.mkdir()
    (out / "report.html").write_text("mine")
    assert cli("evaluate", model, leaves, "-o", out, "--classes", NUMBERS, "--overwrite").exit_code == 2
    assert (out / "report.html").read_text() == "mine"


def test_evaluating_never_imports_torch(leaves, tmp_path):
    code = "import sys, geoleaf; geoleaf.evaluate('canopy', *sys.argv[1:3], classes=sys.argv[3]); "
    words = [sys.executable, "-c", code + "print('torch' in sys.modules)", leaves, tmp_path / "out", NUMBERS]
    assert subprocess.check_output(words, text=True).strip() == "False"
