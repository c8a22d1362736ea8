import shutil

import numpy as np
import pytest
import torch

import geoleaf
from geoleaf.models.backends import open_segmenter
from geoleaf.models.store import open_model
from geoleaf.models.torch_backend.networks import load_network
from geoleaf.training.presets import PRESETS
from tests.support.spotted import dataset, sample, spotted

TINY = {"pretrained": False, "chip_px": 32, "batch_size": 2, "epochs": 2, "steps_per_epoch": 4}


@pytest.mark.parametrize("preset", [name for name in PRESETS if name != "maize-resnet34"])  # test_patches.py
def test_loss_falls_and_both_back_ends_agree(preset, tmp_path):
    samples = dataset(map(sample, range(5)))
    epochs = geoleaf.train(samples, tmp_path / "m", preset=preset, settings=TINY, device="cpu").record.epochs
    assert epochs[-1].train_loss < epochs[0].train_loss

    model, rgb = open_model(tmp_path / "m"), spotted(9, 96)[0][:64]
    with torch.no_grad():
        in_torch = load_network(model)(torch.from_numpy(rgb).permute(2, 0, 1)[None] / 255)[0].argmax(0)
    assert np.mean(open_segmenter(model, "cpu").segment(rgb) == in_torch.numpy()) > 0.995
    shutil.rmtree(tmp_path / "m")  # ResNet50 takes 200 MB
