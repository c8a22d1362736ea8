import functools
import shutil

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import distance
from torch.nn import functional

import geoleaf
from geoleaf.core.card import BUILT_IN_CLASSES, ModelCard, Network
from geoleaf.core.errors import GeoleafError
from geoleaf.core.events import Progress, ignore
from geoleaf.core.sample import Sample
from geoleaf.models.backends import open_segmenter
from geoleaf.models.store import open_model
from geoleaf.models.torch_backend.networks import load_network
from geoleaf.models.torch_backend.patches import PatchNetwork
from geoleaf.models.torch_backend.segmenter import TorchSegmenter
from geoleaf.training.loop import learning_rate
from geoleaf.training.patches import Patches, poisson_disk
from geoleaf.training.pool import survey
from geoleaf.training.presets import PRESETS
from tests.support.spotted import dataset, sample, spotted

CLASSES = BUILT_IN_CLASSES[:3]


def small(window_px=32, reduction=1, **more):
    network = {"options": {"window_px": window_px, "reduction": reduction}}
    sampling = {"lesion_spacing_px": 5, "others_per_picture": 30}
    return {"network": network, "patches": sampling, "batch_size": 8, "pretrained": False} | more


def patches_of(samples, changes):
    return Patches(
        survey([dataset(samples)], 1e9, ignore), CLASSES, PRESETS["maize-resnet34"].changed(changes)
    )


@given(st.integers(0, 999), st.floats(1, 30), st.floats(0.02, 1))
def test_poisson_disk_samples_keep_apart_and_leave_no_room(seed, spacing_px, share):
    rng = np.random.default_rng(seed)
    mask = rng.random((40, 50)) < share
    points = poisson_disk(mask, spacing_px, rng)
    assert mask[points[:, 1], points[:, 0]].all()
    assert (distance.pdist(points) >= spacing_px).all()
    assert distance.cdist(np.argwhere(mask)[:, ::-1], points).min(axis=1).max() < spacing_px


@pytest.mark.parametrize("reduction", [1, 2])
def test_a_patch_is_centred_on_its_label_however_it_is_turned(reduction):
    rgb, allowed = np.zeros((600, 620, 3), np.uint8), np.zeros((600, 620), np.uint16)
    rgb[286:295, 316:325], allowed[290, 320] = 255, 0b100
    changes = small(64 * reduction, reduction, batch_size=64)
    patches, labels = patches_of([Sample("a", "a", lambda: (rgb, allowed))], changes)[0]
    assert labels.shape == (64, 1, 1) and (labels == 0b100).all()
    mass = patches[..., 0].astype(float)
    centres = np.einsum("nyx,ayx->na", mass, np.indices(mass.shape[1:])) / mass.sum((1, 2))[:, None]
    assert np.abs(centres - mass.shape[1] / 2).max() < 1
    assert np.abs(centres.mean(axis=0) - mass.shape[1] / 2).max() < 0.2


def test_a_patchs_borders_move_from_step_to_step():
    patches = patches_of([sample(0)], small(64, 1, batch_size=2))
    assert {patches[step][0].shape[1] for step in range(20)} == {64, 96, 128}


def test_only_sure_lesions_are_sampled_as_lesions_and_unlabelled_pixels_never():
    allowed = np.zeros((60, 60), np.uint16)
    allowed[:20], allowed[30:32, 30:32], allowed[50:52, 5:7] = 0b110, 0b100, 0b100
    patches = patches_of([Sample("a", "a", lambda: (np.zeros((60, 60, 3), np.uint8), allowed))], small())
    assert sorted(patches.fixed(100)[1].ravel()) == [0b100] * 2 + [0b110] * 30
    assert np.array_equal(patches[3][1], patches[3][1])


def resnet18(**options):
    torch.manual_seed(0)
    network = Network(architecture="patch", encoder="tu-resnet18", options=options)
    card = ModelCard(name="p", classes=CLASSES, gsd_range_m=None, halo_px=0, network=network)
    made = PatchNetwork(card, pretrained=False).eval().requires_grad_(False)
    for layer in made.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.weight.fill_(1)  # timm starts each residual branch switched off
    return made


@pytest.mark.parametrize(("side", "rows", "columns"), [(64, 1, 1), (64, 2, 3), (96, 1, 3)])
def test_the_shared_pass_gives_each_patch_the_answer_that_training_fits(side, rows, columns):
    network, picture = resnet18(), torch.randn(1, 3, rows * side, columns * side)
    patches = torch.cat([patch for row in picture.split(side, 2) for patch in row.split(side, 3)])
    trained, cells = network.centres(patches), side // 16
    dropped = cells // 2 % 2  # the row and column of cells that `centres` drops, to land on the centres
    features, network.trunk = network.trunk(picture)[:, :, dropped:, dropped:], torch.nn.Identity()
    first = cells // 2 - dropped
    shared = network.windows(features)[0, :, first::cells, first::cells].flatten(1).T
    assert torch.allclose(trained[..., 0, 0], shared, atol=1e-4)


def test_heat_maps_lie_over_what_they_show():
    network, picture = resnet18(reduction=2), torch.zeros(1, 3, 288, 384)
    network.windows = lambda seen: 4 * functional.avg_pool2d(seen, 33, 16, 16)
    picture[0, 0, 110:170, 170:230] = 1
    heat = (network(picture).exp()[0, 0] - 1 / 3).clamp(min=0).numpy()
    centre = (np.indices(heat.shape) * heat).sum((1, 2)) / heat.sum()
    assert centre == pytest.approx([139.5, 199.5], abs=2.5)


def test_the_preset_learns_and_both_back_ends_agree(tmp_path):
    samples, settings = dataset(map(sample, range(5))), small(halo_px=48, epochs=2, steps_per_epoch=6)
    trained = geoleaf.train(samples, tmp_path / "m", preset="maize-resnet34", settings=settings, device="cpu")
    assert trained.record.epochs[-1].train_loss < trained.record.epochs[0].train_loss

    model, rgb = open_model(tmp_path / "m"), spotted(9, 96)[0][:48]
    in_torch = TorchSegmenter(load_network(model), model.card, "cpu").probabilities(rgb)
    assert open_segmenter(model, "cpu").probabilities(rgb) == pytest.approx(in_torch, abs=2e-3)
    assert in_torch.shape == (3, 48, 96)
    shutil.rmtree(tmp_path / "m")  # ResNet34 takes 170 MB


@pytest.mark.parametrize(
    ("network", "message"),
    [
        ({"options": {"window_px": 500}}, "multiple of 64"),
        ({"options": {"reduction": 3}}, "1, 2 or 4"),
        ({"encoder": "tu-mobilenetv2_035"}, "tu-resnet18 or tu-resnet34"),
    ],
)
def test_a_network_that_cannot_slide_is_refused(network, message, tmp_path):
    settings = {"network": network, "pretrained": False}
    with pytest.raises(GeoleafError, match=message):
        geoleaf.train(dataset(map(sample, range(3))), tmp_path, preset="maize-resnet34", settings=settings)


def test_the_papers_rate_falls_tenfold_after_ten_of_twenty_epochs():
    rates = [learning_rate(PRESETS["maize-resnet34"], step, 20) for step in range(20)]
    assert rates == pytest.approx([0.003] * 10 + [0.0003] * 10)


def test_sgd_resumes_with_its_momentum(tmp_path):
    network = {"encoder": "tu-test_resnet", "options": {"encoder_depth": 3, "decoder_channels": [8, 8, 8]}}
    settings = {"network": network, "pretrained": False, "optimiser": "sgd", "chip_px": 32, "batch_size": 2}
    settings |= {"epochs": 2, "steps_per_epoch": 2}
    train = functools.partial(geoleaf.train, dataset(map(sample, range(3))), settings=settings, device="cpu")

    def stop(event):
        if event == Progress("Training", 2, 4):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "broken", progress=stop)
    folders = train(tmp_path / "broken", resume=True).folder, train(tmp_path / "whole").folder
    assert len({(folder / "weights.safetensors").read_bytes() for folder in folders}) == 1
