import dataclasses
import json
import shutil
import socket

import numpy as np
import pandas as pd
import pytest
import shapely
from PIL import Image
from safetensors import safe_open
from safetensors.numpy import load_file

import geoleaf
from geoleaf.core.errors import GeoleafError
from geoleaf.core.events import Progress
from geoleaf.models.store import open_model
from geoleaf.models.torch_backend.detector import open_detector
from geoleaf.training.objects.settings import PRESETS
from tests.support.dotted import CLASSES, TINY, dataset, dotted, sample, write_dotted

BRIEF = {"pretrained": False, "chip_px": 64, "batch_size": 2, "epochs": 1, "steps_per_epoch": 2}
SMALL = BRIEF | {"network": {"encoder": "test_resnet", "options": TINY}, "regions_per_chip": 16}
RECIPE = """
chip_px = 64
regions_per_chip = 24
[network.options]
pyramid_width = 16
box_width = 64
mask_width = 8
mask_layers = 1
finest_stride_px = 8
anchor_strides = [2]
"""


def train(folder, changes=None, samples=None, **options):
    pictures = dataset(samples or map(sample, range(5)))
    options = {"task": "detect", "settings": SMALL | (changes or {})} | options
    return geoleaf.train(pictures, folder, device="cpu", **options)


def weights(folder):
    return (folder / "weights.safetensors").read_bytes()


@pytest.mark.parametrize("preset", PRESETS)
def test_each_architecture_trains_and_its_folder_runs(tmp_path, preset):
    settings = BRIEF | {"network": {"options": TINY}, "regions_per_chip": 8, "validation_share": 0}
    trained = train(tmp_path / "model", task=None, preset=preset, settings=settings)
    assert trained.card.network.encoder == PRESETS[preset].network.encoder
    assert 0 < trained.record.kept.train_loss < np.inf
    found = open_detector(open_model(trained.folder)).detect(dotted(9)[0], 0.0)
    assert (found.outlines is not None) == preset.startswith("mask")
    with safe_open(trained.folder / "weights.safetensors", "numpy") as file:
        bias = next(
            name for name in sorted(file.keys()) if name.startswith("backbone.body.") and "bias" in name
        )
        assert file.get_tensor(bias).any()  # it starts at zero, so the loss has reached the encoder
    shutil.rmtree(trained.folder)  # hundreds of megabytes


def test_the_command_writes_a_model_that_outlines_and_counts(cli, tmp_path, monkeypatch):
    (tmp_path / "small.toml").write_text("steps_per_epoch = 100" + RECIPE)
    out = tmp_path / "dots"
    result = cli(
        *("train", write_dotted(tmp_path / "leaves", range(20)), "-o", out, "--task", "instance"),
        *(
            "--part",
            " Leaf ",
            "--gsd",
            "1mm",
            "--config",
            tmp_path / "small.toml",
            "--encoder",
            "tu-test_resnet",
        ),
        *(
            "--no-pretrained",
            "--epochs",
            2,
            "--batch-size",
            2,
            "--learning-rate",
            0.005,
            "--progress",
            "json",
        ),
    )
    assert min(json.loads(result.stdout.splitlines()[-1])["val_ap50"].values()) > 0.8
    assert list(pd.read_csv(out / "history.csv"))[-2:] == ["ap50_blight", "ap50_rust"]
    assert {path.name for path in out.iterdir()} == set(json.loads((out / "card.json").read_text())["files"])

    monkeypatch.setattr(socket, "socket", None)  # nothing from here on may open a connection
    model = open_model(out)
    assert (model.card.task, model.card.part, model.card.classes) == ("instance", "Leaf", CLASSES)
    rgb, truth = dotted(99, (480, 448))
    found = open_detector(model).detect(rgb)
    assert len(found) == pytest.approx(210, rel=0.05)  # torchvision alone would stop at 100
    assert shapely.area(found.outlines).sum() == pytest.approx(shapely.area(truth.outlines).sum(), rel=0.15)

    judged = geoleaf.evaluate(out, write_dotted(tmp_path / "others", range(50, 54)), tmp_path / "judged")
    assert judged.models[0].mask.map50 > 0.8
    Image.fromarray(rgb).save(tmp_path / "photo.png")
    geoleaf.score(tmp_path / "photo.png", output=tmp_path / "run", model=out, gsd="1mm")
    assert pd.read_csv(tmp_path / "run" / "images.csv")["lesion_count"].tolist() == [len(found)]


def test_a_resumed_run_ends_as_an_unbroken_one_and_another_seed_does_not(tmp_path):
    def stop(event):
        if isinstance(event, Progress) and (event.stage, event.done) == ("Training", 3):
            raise KeyboardInterrupt

    two = {"epochs": 2}
    train(tmp_path / "whole", two, task="instance")
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "broken", two, task="instance", progress=stop)
    moved = [dataclasses.replace(sample(seed), objects=sample(seed + 1).objects) for seed in range(5)]
    with pytest.raises(GeoleafError, match="other data"):
        train(tmp_path / "broken", two, moved, task="instance", resume=True)
    with pytest.raises(GeoleafError, match="other network"):
        train(tmp_path / "broken", two, resume=True)
    train(tmp_path / "broken", two, task="instance", resume=True)
    assert weights(tmp_path / "broken") == weights(tmp_path / "whole")
    train(tmp_path / "broken", two | {"seed": 1}, task="instance", overwrite=True)
    assert weights(tmp_path / "broken") != weights(tmp_path / "whole")


def test_a_test_picture_is_never_opened_and_clean_pictures_are_learnt_from(tmp_path):
    clean = [dataclasses.replace(sample(seed), objects=sample(0).objects[:0]) for seed in range(1, 9)]
    sealed = dataclasses.replace(sample(20, split="test"), load=None)
    trained = train(tmp_path, samples=[sample(0), *clean, sealed], task="instance")
    assert trained.record.n_training_samples == 8
    assert trained.card.accuracy == {}  # the one picture with objects is not given up


def test_a_model_is_a_start_for_other_classes(tmp_path):
    train(tmp_path / "first", part="fruit")
    alike = [sample(seed) for seed in range(3)]
    alike = [dataclasses.replace(each, objects=each.objects[each.objects.classes == 1]) for each in alike]
    pictures = dataclasses.replace(dataset(alike, "blight alone"), classes=CLASSES[:2])
    card = geoleaf.train(pictures, tmp_path / "second", start_from=tmp_path / "first", settings=BRIEF).card
    assert (card.task, card.part, card.training_data) == ("detect", "fruit", ["dots", "blight alone"])
    before, after = (load_file(tmp_path / name / "weights.safetensors") for name in ("first", "second"))
    for name in ("backbone.body.bn1.running_mean", "roi_heads.box_head.fc6.weight"):
        assert after[name] == pytest.approx(before[name], abs=0.001)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"task": "count"}, "not a task"),
        ({"preset": "mask-rcnn-light"}, "is for --task instance"),
        ({"preset": "peanut-unet"}, "'ssd-mobilenet'"),
        ({"start_from": "leaf"}, "is for --task semantic"),
        ({"labels": "scribbles.gpkg"}, "every object"),
        ({"task": None, "settings": {}}, "--task instance"),
        ({"changes": {"dice_weight": 1}}, "dice_weight: Extra inputs"),
        ({"changes": {"network": {"architecture": "MaskRCNN"}}}, "'FasterRCNN', 'SSD'"),
        ({"changes": {"network": {"encoder": "nothing"}}}, "no encoder 'nothing'"),
        ({"changes": {"network": {"options": {"width": 3}}}}, "width"),
        ({"changes": {"learning_rate": 1e30}}, "Lower --learning-rate"),
        ({"samples": [sample(0, (32, 32))]}, "no training picture has an object of 'rust'"),
    ],
)
def test_bad_choices_are_refused(tmp_path, options, message):
    with pytest.raises(GeoleafError, match=message):
        train(tmp_path / "m", **options)
