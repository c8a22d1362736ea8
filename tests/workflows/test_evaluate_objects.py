import json

import numpy as np
import pytest
import shapely

import geoleaf
from geoleaf import GeoleafError
from geoleaf.core.card import Framing, ModelCard, ModelClass
from geoleaf.core.objects import Objects
from geoleaf.core.segmenter import TileShape
from geoleaf.files.records import write_record
from geoleaf.labels.object_classes import BACKGROUND, SharedClasses
from geoleaf.labels.object_shapes import regions
from geoleaf.models.store import CARD_FILE, WEIGHTS_FILE
from geoleaf.training.objects import evaluation as object_evaluation
from tests.support.labelled import NUMBERS, leaf, mask_folder, save
from tests.support.object_labels import save_text, voc_xml
from tests.support.painted import COLOURS, colour_model
from tests.support.speckled import speckled


class ColourDetector:
    """Finds the patches of two colours. It is sure of one of 100 pixels, and less so of a smaller one."""

    device, tile_shape = "cpu", TileShape(96, 96)

    def __init__(self, card):
        self.card = card

    def detect(self, rgb, min_confidence=None):
        found = [(k, each) for k in (1, 2) for each in regions((rgb == COLOURS[k + 1]).all(axis=2))]
        classes, shapes = np.array([k for k, _ in found], int), np.array([each for _, each in found], object)
        outlines = shapes if self.card.task == "instance" else None
        every = Objects(shapely.bounds(shapes), classes, (shapely.area(shapes) / 100).clip(0, 1), outlines)
        return every[every.confidence >= min_confidence]


@pytest.fixture(autouse=True)
def colour_detectors(monkeypatch):
    real = object_evaluation.open_predictor

    def opened(model, *more, **options):
        return ColourDetector(model.card) if model.card.finds_objects else real(model, *more, **options)

    monkeypatch.setattr(object_evaluation, "open_predictor", opened)


def classes(*names):
    return BACKGROUND, *(ModelClass(name=name, role="infected") for name in names)


def card(names=("rust", "blight"), task="detect", **more):
    return ModelCard(name="m", task=task, classes=classes(*names), gsd_range_m=None, halo_px=16, **more)


def detector(folder, **options):
    save_text(folder / WEIGHTS_FILE, "none")
    write_record(card(**options), folder / CARD_FILE)
    return folder


def picture(path, painted, labelled, size=(90, 60)):
    pixels = np.ones(size[::-1], np.uint8)
    for number, (x0, y0, x1, y1) in painted:
        pixels[y0:y1, x0:x1] = number
    save(path.with_suffix(".png"), COLOURS[pixels])
    save_text(path.with_suffix(".xml"), voc_xml("", labelled, size))


def test_a_detectors_figures(cli, tmp_path):
    sure, faint, other = (0, 0, 10, 10), (20, 20, 25, 26), (40, 40, 50, 50)
    folder = tmp_path / "set" / "val"
    picture(
        folder / "a&b",
        [(2, sure), (2, faint), (2, other)],
        [("Rust", sure), ("Rust", faint), ("blight", other)],
    )
    picture(folder / "right", [(3, other)], [("blight", other)])
    picture(folder / "clean", [], [])
    ran = cli("evaluate", detector(tmp_path / "m"), tmp_path / "set", "-o", tmp_path / "out")
    assert ran.exit_code == 0
    stored = json.loads((tmp_path / "out" / "metrics.json").read_text())
    assert (stored["format_version"], stored["judged"], stored["n_pictures"]) == (1, "objects", 3)
    (result,) = stored["models"]
    rust, blight = (51 + 50 * 2 / 3) / 101, 51 / 101
    assert result["box"]["map50"] == pytest.approx((rust + blight) / 2) and result["mask"] is None
    assert f"Box mAP: at 0.5 {(rust + blight) / 2:.3f}" in ran.stdout
    assert result["confusion"]["blight"] == {"blight": 1, "rust": 1, "background": 0}
    assert result["confusion"]["rust"] == {"blight": 0, "rust": 1, "background": 1}
    assert (result["per_class"]["rust"]["precision"], result["per_class"]["rust"]["recall"]) == (0.5, 0.5)
    assert [(each["labelled"], each["found"]) for each in result["pictures"]] == [(3, 2), (0, 0), (1, 1)]
    assert result["counts"]["bias"] == pytest.approx(-1 / 3)
    page = (tmp_path / "out" / "report.html").read_text()
    assert page.count("data:image/jpeg") == 2 and "a&amp;b.png: 3 labelled and 2 found" in page


def test_a_large_photo_is_reduced_and_tiled_as_in_scoring(tmp_path):
    boxes = [(x, y, x + 16, y + 16) for x in range(0, 380, 40) for y in (10, 120)]
    picture(tmp_path / "set" / "a", [(2, box) for box in boxes], [("rust", box) for box in boxes], (400, 200))
    model = detector(tmp_path / "m", framing=Framing(photo_px=200), min_confidence=0.7)
    # Halved, a lesion has 64 pixels, and so a confidence of 0.64.
    for least, count in ((None, 0), (0.6, 20)):
        out = tmp_path / str(count)
        (result,) = geoleaf.evaluate(model, tmp_path / "set", out, min_confidence=least).models
        assert result.box.map50_95 == pytest.approx(1) and result.pictures[0].found == count


def test_masks_of_an_instance_model_and_regions_of_a_semantic_one_share_a_table(tmp_path):
    hollow = leaf()
    hollow[7:11, 9:17] = 1  # the box is right, but the mask's IoU is 28 / 60
    mask_folder(tmp_path / "set", ["hollow"], hollow, leaf())
    mask_folder(tmp_path / "set", ["right"])
    models = [detector(tmp_path / "m", task="instance"), colour_model(tmp_path / "pixels.onnx", 0.1)]
    evaluation = geoleaf.evaluate(models, tmp_path / "set", tmp_path / "out", classes=NUMBERS, gsd="1mm")
    instance, semantic = evaluation.models
    assert (instance.box.map50_95, instance.mask.map50) == pytest.approx((1, 51 / 101))
    assert semantic.box.map50_95 == pytest.approx(1) and 0.25 < semantic.mask.map50 < 0.51
    assert (instance.counts.bias, semantic.counts.bias) == (-0.5, 0)
    assert "'blight', 'infected', 'rust' are compared as one" in evaluation.notices[-1]


@pytest.mark.parametrize(
    ("model", "labels", "compared", "lacking"),
    [
        (["leaf_spot", "rust"], ["Leaf Spot"], ["leaf_spot", "rust"], []),
        (["rust"], ["rust", "blight"], ["blight", "rust"], ["blight"]),
        (["lesion"], ["rust", "blight"], ["infected"], []),
        (["rust", "spot"], ["rust", "blight"], ["blight", "rust", "spot"], ["blight"]),
    ],
)
def test_classes_are_matched_by_name(model, labels, compared, lacking):
    shared = SharedClasses(card(model), classes(*labels), "m")
    assert (shared.classes, shared.lacking) == (classes(*compared), lacking)


@pytest.mark.parametrize(
    ("options", "fact"),
    [
        ({"refine": "crf"}, "--refine is for semantic models"),
        ({"min_confidence": 50}, "from 0 to 1"),
        ({"labels": "drawn.gpkg"}, "without --labels"),
        ({}, "finds 'rust', 'blight', and the labels are 'Blast', 'Tungro'"),
    ],
)
def test_refusals_write_nothing(tmp_path, options, fact):
    picture(tmp_path / "set" / "a", [], [("Tungro", (0, 0, 5, 5)), ("Blast", (9, 9, 15, 15))])
    with pytest.raises(GeoleafError, match=fact):
        geoleaf.evaluate(detector(tmp_path / "m"), tmp_path / "set", tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_refining_clears_specks_and_is_recorded(cli, tmp_path):
    rgb, labelled = speckled(0, (64, 64), 25)
    save(tmp_path / "set" / "images" / "a.png", rgb)
    save(tmp_path / "set" / "masks" / "a.png", labelled)
    words = ["evaluate", colour_model(tmp_path / "m.onnx", 0.1), tmp_path / "set", "--classes", NUMBERS]

    def result(*more):
        assert cli(*words, "-o", tmp_path / "out", "--overwrite", *more).exit_code == 0
        return json.loads((tmp_path / "out" / "metrics.json").read_text())["models"][0]

    plain, refined = result(), result("--refine", "crf")
    assert plain["refine"] is None and refined["refine"]["space"]
    assert refined["scores"]["mean_iou"] > plain["scores"]["mean_iou"]
    assert result("--lesions", "--refine", "crf")["counts"]["bias"] < result("--lesions")["counts"]["bias"]
