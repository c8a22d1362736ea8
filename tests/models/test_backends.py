import numpy as np
import pytest
import torch

from geoleaf import GeoleafError
from geoleaf.core.card import BUILT_IN_CLASSES, ModelCard, Network
from geoleaf.core.scene import ArrayImage
from geoleaf.core.segmenter import TileShape
from geoleaf.engine.measure import classify
from geoleaf.models.backends import open_segmenter
from geoleaf.models.devices import choose_device
from geoleaf.models.store import built_in_for, open_model
from geoleaf.models.torch_backend.networks import build_network, load_network
from geoleaf.models.torch_backend.placement import why_unusable
from geoleaf.models.torch_backend.segmenter import TorchSegmenter
from geoleaf.training.export import save_model
from tests.support import painted

GPU = next((device for device in ("cuda", "mps") if why_unusable(device) is None), None)
CLASSES = np.random.default_rng(0).integers(0, 4, (15, 20)).astype(np.uint8).repeat(20, 0).repeat(20, 1)
IMAGE = ArrayImage(
    painted.COLOURS[CLASSES] + np.random.default_rng(1).integers(0, 12, (300, 400, 3), np.uint8)
)


@pytest.fixture(scope="module")
def unet(tmp_path_factory):
    """A small U-Net, taught the painted colours."""
    network = Network(
        architecture="unet",
        encoder="tu-mobilenetv2_035",
        options={"encoder_depth": 3, "decoder_channels": [16, 8, 8]},
    )
    card = ModelCard(
        name="unet",
        classes=BUILT_IN_CLASSES,
        gsd_range_m=(0.01, 0.01),
        halo_px=32,
        stride_px=8,
        mean=(0.5, 0.4, 0.3),
        std=(0.2, 0.3, 0.4),
        network=network,
    )
    torch.manual_seed(0)
    module, folder = build_network(card), tmp_path_factory.mktemp("unet")
    rgb = torch.tensor(IMAGE.read(IMAGE.window).rgb[:64, :96]).permute(2, 0, 1)[None] / 255
    optimiser = torch.optim.Adam(module.parameters(), 0.01)
    for _ in range(30):
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(
            module(rgb), torch.tensor(CLASSES[None, :64, :96]).long()
        ).backward()
        optimiser.step()
    save_model(folder, module, card)
    return folder


@pytest.mark.parametrize("name", ["canopy", "unet"])
def test_torch_and_onnx_runtime_agree(name, unet):
    model = open_model(unet if name == "unet" else name).as_network()
    by_onnx = classify(IMAGE, open_segmenter(model, "cpu"))
    by_torch = classify(IMAGE, TorchSegmenter(load_network(model), model.card, GPU or "cpu"))
    assert len(np.unique(by_onnx)) >= 3
    assert (by_onnx == by_torch).mean() > (0.995 if GPU else 0.9999)


def test_an_exported_file_works_alone_as_a_deepness_model(unet):
    alone, folder = open_model(unet / "model.onnx"), open_model(unet)
    assert (alone.card.classes, alone.card.gsd_range_m) == (BUILT_IN_CLASSES, (0.01, 0.01))
    assert (
        classify(IMAGE, open_segmenter(alone)) == classify(IMAGE, open_segmenter(folder, "cpu"))
    ).mean() > 0.98


def test_batches_are_halved_when_memory_runs_out():
    class Cramped(torch.nn.Module):
        room = 2

        def forward(self, rgb):
            if len(rgb) > self.room:
                raise torch.OutOfMemoryError
            return rgb

    network = Cramped()
    segmenter = TorchSegmenter(network, open_model("canopy").as_network().card, "cpu")
    segmenter.batch_size = 8
    tiles = [
        torch.tensor(colour).expand(4, 4, 3) for colour in np.eye(3, dtype=np.uint8)[[0, 1, 2, 2, 1, 0, 1]]
    ]
    assert [int(classes[0, 0]) for classes in segmenter.classify_all(tiles)] == [0, 1, 2, 2, 1, 0, 1]
    assert segmenter.batch_size <= 2
    network.room = 0
    with pytest.raises(GeoleafError, match="--device cpu"):
        segmenter.segment(np.zeros((4, 4, 3), np.uint8))


def test_tiles_from_many_threads_get_their_own_answers():
    model = open_model("canopy").as_network()
    segmenter = TorchSegmenter(load_network(model), model.card, GPU or "cpu")
    segmenter.tile_shape, segmenter.batch_size = TileShape(128, 128, fixed=True), 4
    assert (
        classify(IMAGE, segmenter, workers=6) == classify(IMAGE, open_segmenter(model, "cpu"))
    ).mean() > 0.995


@pytest.mark.skipif(GPU is not None, reason="needs a machine without a GPU")
def test_without_a_gpu_auto_is_the_cpu_and_cuda_is_refused():
    assert open_segmenter(open_model("canopy").as_network()).device == "cpu"
    with pytest.raises(GeoleafError, match="no cuda device"):
        open_segmenter(open_model("canopy").as_network(), "cuda")


def test_a_gpu_that_is_found_but_cannot_compute_is_not_used(monkeypatch):
    def too_old(*args, **kwargs):
        raise RuntimeError("CUDA error: no kernel image is available\nFor debugging consider...")

    monkeypatch.setattr("geoleaf.models.devices._gpu_with_a_driver", lambda: "cuda")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", too_old)
    notices = []
    assert choose_device("auto", notices.append) == "cpu"
    assert "no kernel image is available), so the CPU is used" in notices[0].message
    with pytest.raises(GeoleafError, match=r"no kernel image.*--device cpu"):
        choose_device("cuda", notices.append)


def test_auto_takes_leaf_up_to_three_millimetres():
    assert [built_in_for(gsd) for gsd in (0.0003, 0.003001, 0.0033)] == ["leaf", "leaf", "canopy"]


@pytest.mark.parametrize(
    "how",
    [
        {"size": (128, 160), "tiles_overlap": 15},
        {"size": (50, 50)},
        {"standardization_mean": [0.5, 0.4, 0.3], "standardization_std": [0.2, 0.3, 0.1]},
        {"names": ["Background", "leaf", "leaf spot", "dead leaf"]},
    ],
)
def test_deepness_models_in_their_usual_forms(tmp_path, how):
    model = open_model(painted.colour_model(tmp_path / "m.onnx", **how))
    assert model.card.roles == list(painted.CLASS_NAMES)
    assert np.array_equal(classify(IMAGE, open_segmenter(model)), CLASSES)


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ({"resolution": None}, "resolution"),
        ({"model_type": "Detector"}, "Segmentor"),
        ({"names": ["soil", "leaf", "a", "b"]}, "'a', 'b'.*--roles"),
        ({"names": ["soil", "leaf", "rust"]}, "each of its 3 classes"),
    ],
)
def test_unusable_deepness_models_are_refused(tmp_path, how, message):
    with pytest.raises(GeoleafError, match=message):
        classify(IMAGE, open_segmenter(open_model(painted.colour_model(tmp_path / "m.onnx", **how))))


def test_roles_can_be_given_and_damaged_models_are_named(tmp_path):
    path = painted.colour_model(tmp_path / "m.onnx", names=["soil", "leaf", "a", "b"])
    assert open_model(path, {"a": "infected", "b": "dead"}).card.roles == list(painted.CLASS_NAMES)
    path.write_text("not a model")
    for spec, message in ((path, "could not be loaded"), (tmp_path, "no card.json"), ("lief", "not a model")):
        with pytest.raises(GeoleafError, match=message):
            open_model(spec)
