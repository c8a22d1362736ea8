import importlib.util
import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import geoleaf
from geoleaf.core.card import BUILT_IN_CLASSES
from geoleaf.core.errors import GeoleafError
from geoleaf.core.events import Progress
from geoleaf.core.sample import Dataset, Sample
from geoleaf.models.backends import open_segmenter
from geoleaf.models.store import open_model
from tests.support.spotted import CLASSES, dataset, sample, spotted, write_spotted

SMALL = {
    "network": {"encoder": "tu-test_resnet", "options": {"encoder_depth": 3, "decoder_channels": [8, 8, 8]}},
    "pretrained": False,
    "chip_px": 32,
    "batch_size": 4,
    "epochs": 3,
    "steps_per_epoch": 2,
}


def train(folder, changes=None, samples=range(6), **options):
    pictures = dataset(sample(seed, gsd_m=0.001) for seed in samples)
    return geoleaf.train(pictures, folder, settings=SMALL | (changes or {}), device="cpu", **options)


def stop_at(step):
    def listen(event):
        if isinstance(event, Progress) and (event.stage, event.done) == ("Training", step):
            raise KeyboardInterrupt

    return listen


def weights(folder):
    return (folder / "weights.safetensors").read_bytes()


def test_the_command_writes_a_model_that_segments(cli, tmp_path):
    config, out = tmp_path / "small.toml", tmp_path / "spots"
    config.write_text(
        "chip_px = 32\nsteps_per_epoch = 30\n[network.options]\nencoder_depth = 3\ndecoder_channels = [8,8,8]"
    )
    result = cli(
        *("train", write_spotted(tmp_path / "leaves"), "-o", out, "--classes", CLASSES, "--gsd", "1mm"),
        *("--config", config, "--encoder", "tu-test_resnet", "--no-pretrained", "--epochs", 4),
        *("--batch-size", 4, "--learning-rate", 0.01, "--progress", "json"),
    )
    assert json.loads(result.stdout.splitlines()[-1])["val_iou"]["healthy"] > 0.7
    model, (rgb, truth) = open_model(out), spotted(99)
    assert np.mean(open_segmenter(model, "cpu").segment(rgb) == truth) > 0.85
    assert (model.card.name, model.card.gsd_range_m, model.card.stride_px) == ("spots", (0.001, 0.002), 8)
    assert pd.read_csv(out / "history.csv")["epoch"].tolist() == [1, 2, 3, 4]
    assert Image.open(out / "loss.png").width > 500
    assert {path.name for path in out.iterdir()} == set(json.loads((out / "card.json").read_text())["files"])


def test_a_resumed_run_ends_as_an_unbroken_one_and_another_seed_does_not(tmp_path):
    train(tmp_path / "whole")
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "broken", progress=stop_at(3))
    assert [path.name for path in (tmp_path / "broken").iterdir()] == ["checkpoint.safetensors"]

    with pytest.raises(GeoleafError, match="--resume"):
        train(tmp_path / "broken")
    with pytest.raises(GeoleafError, match="other learning_rate"):
        train(tmp_path / "broken", {"learning_rate": 0.1}, resume=True)
    with pytest.raises(GeoleafError, match="other data"):
        train(tmp_path / "broken", samples=range(1, 7), resume=True)
    train(tmp_path / "broken", resume=True, progress=stop_at(1))  # the first epoch is not repeated
    assert weights(tmp_path / "broken") == weights(tmp_path / "whole")

    train(tmp_path / "broken", {"seed": 1}, overwrite=True)
    assert weights(tmp_path / "broken") != weights(tmp_path / "whole")


def test_bfloat16_on_a_cpu_follows_full_precision_closely(tmp_path):
    full, mixed = (train(tmp_path / f"{on}", {"cpu_bfloat16": on}).record.epochs for on in (False, True))
    assert mixed[-1].train_loss != full[-1].train_loss
    assert mixed[-1].train_loss == pytest.approx(full[-1].train_loss, rel=0.05)


def test_a_damaged_checkpoint_is_refused(tmp_path):
    (tmp_path / "checkpoint.safetensors").write_bytes(b"half a file")
    with pytest.raises(GeoleafError, match="damaged"):
        train(tmp_path, resume=True)


def test_early_stopping_keeps_the_best_epoch(tmp_path):
    rgb, allowed = sample(7).load()
    contrary = Sample("7", "7", lambda: (rgb, np.where(allowed == 1, 2, 1).astype(np.uint16)), split="val")
    pictures = dataset([sample(0), sample(1), contrary])
    steady = SMALL | {"schedule": "constant", "learning_rate": 0.02, "steps_per_epoch": 5, "patience": 2}
    record = geoleaf.train(pictures, tmp_path / "long", settings=steady | {"epochs": 30}, device="cpu").record
    assert len(record.epochs) == record.kept.epoch + 2 < 30
    geoleaf.train(pictures, tmp_path / "short", settings=steady | {"epochs": record.kept.epoch}, device="cpu")
    assert weights(tmp_path / "long") == weights(tmp_path / "short")


def test_teaching_learns_the_scribbled_colour_and_keeps_the_other_classes(tmp_path):
    soil, green, yellow, dead, purple = (
        (150, 125, 100),
        (50, 130, 40),
        (200, 190, 50),
        (110, 70, 30),
        (110, 60, 130),
    )

    def patch(colour):
        return (colour + np.random.default_rng(0).integers(-6, 6, (48, 48, 1))).astype(np.uint8)

    def answers(model):
        segmenter = open_segmenter(open_model(model).as_network(), "cpu")
        return [np.median(segmenter.segment(patch(c))) for c in (soil, green, yellow, dead, purple)]

    def scribble(colour, allowed):
        return Sample(
            str(colour), str(colour), lambda: (patch(colour), np.full((48, 48), allowed, np.uint16))
        )

    scribbles = Dataset(
        "red cabbage", BUILT_IN_CLASSES, (scribble(soil, 1), scribble(green, 2), scribble(purple, 2))
    )
    short = {"epochs": 2, "chip_px": 32, "batch_size": 8, "validation_share": 0}
    card = geoleaf.train(scribbles, tmp_path, start_from="canopy", settings=short, device="cpu").card
    before = answers("canopy")
    assert before[4] != 1
    assert answers(tmp_path) == [*before[:4], 1]
    assert card.accuracy == {} and card.training_data[-1] == "red cabbage"


@pytest.mark.parametrize(
    ("spoil", "classes", "message"),
    [
        (lambda mask: mask.unlink(), CLASSES, "leaf3.png"),
        (lambda mask: Image.new("L", (20, 32)).save(mask), CLASSES, "leaf3.png"),
        (lambda mask: Image.new("RGB", (32, 32), (9, 200, 77)).save(mask), CLASSES, "leaf3.png"),
        (lambda mask: None, CLASSES + ",3=dead", "'dead' is empty"),
        (lambda mask: None, "0=non_plant/healthy,1=non_plant/healthy,2=infected", "'non_plant', 'healthy'"),
    ],
)
def test_faulty_labels_are_refused_before_training(cli, tmp_path, spoil, classes, message):
    spoil(write_spotted(tmp_path / "leaves") / "masks" / "leaf3.png")
    result = cli(
        "train", tmp_path / "leaves", "--classes", classes, "-o", tmp_path / "m", "--progress", "none"
    )
    assert result.exit_code == 2 and message in result.stderr
    assert not (tmp_path / "m").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"preset": "quick"}, "'fast'"),
        ({"start_from": "canopy"}, "already has a network"),
        ({"resume": True}, "no unfinished run"),
        ({"changes": {"epoch": 3}}, "epoch: Extra inputs"),
        ({"changes": {"learning_rate": float("nan")}}, "learning_rate"),
        ({"changes": {"gsd_range_m": ["0.1mm", "0.2mm"]}}, "too coarse"),
        ({"changes": {"network": {"architecture": "Nonet"}}}, "Nonet"),
        ({"changes": {"network": {"encoder": "tu-nothing"}}}, "tu-nothing"),
        ({"changes": {"learning_rate": 1e30}}, "Lower --learning-rate"),
    ],
)
def test_bad_choices_are_refused(tmp_path, options, message):
    with pytest.raises(GeoleafError, match=message):
        train(tmp_path / "m", **options)


def test_a_preset_does_not_rehearse_so_it_needs_every_class(tmp_path):
    with pytest.raises(GeoleafError, match="labelled 'dead'"):
        geoleaf.train(dataset([sample(0)]), tmp_path, start_from="canopy", preset="fast")


def test_a_range_without_units_is_refused(tmp_path):
    (tmp_path / "c.toml").write_text("gsd_range_m = [0.2, 1]")
    with pytest.raises(GeoleafError, match="needs its units"):
        train(tmp_path / "m", config=tmp_path / "c.toml")


def test_a_users_own_file_is_found_before_training(tmp_path):
    (tmp_path / "history.csv").write_text("mine")
    with pytest.raises(GeoleafError, match=r"history\.csv"):
        train(tmp_path, overwrite=True, progress=stop_at(0))


def test_without_torch_the_message_names_the_extra(tmp_path, monkeypatch):
    find = importlib.util.find_spec
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None if name == "torch" else find(name))
    with pytest.raises(GeoleafError, match=r"\[torch\]"):
        train(tmp_path)
