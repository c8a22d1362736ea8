"""The GPU path, on a machine without one. A fake tensor has a device and a shape, but no values.

Only CUDA can be faked: a torch that is built for Linux refuses tensors on `mps`, even fake ones.
"""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensor, FakeTensorMode

from geoleaf import GeoleafError
from geoleaf.core.card import BUILT_IN_CLASSES, ModelCard, Network
from geoleaf.models.backends import open_segmenter
from geoleaf.models.store import open_model
from geoleaf.models.torch_backend.networks import build_network, load_for_scoring
from geoleaf.models.torch_backend.placement import GPU_LOCK
from geoleaf.models.torch_backend.segmenter import TorchSegmenter
from geoleaf.training import colour, losses
from geoleaf.training.presets import FAST

CARD = ModelCard(name="test", classes=BUILT_IN_CLASSES[:3], gsd_range_m=None, halo_px=0)
PATCH = Network(architecture="patch", encoder="tu-resnet18", options={"window_px": 64, "reduction": 1})
FULL_APPLE_GPU = RuntimeError("MPS backend out of memory (MPS allocated: 8.89 GB, max allowed: 9.07 GB).")


class Counting(torch.nn.Module):
    """Gives each pixel's colour as its scores, and notes the size of each batch."""

    def __init__(self, error=None):
        super().__init__()
        self.batches = []
        self.error = error

    def forward(self, rgb):
        if self.error:
            raise self.error
        self.batches.append(len(rgb))
        return rgb


@pytest.fixture
def fake_gpu(monkeypatch):
    def move(network, device, memory_format):
        """As `Module.to`, which cannot swap fake tensors in: only what a module has registered moves."""
        for module in network.modules():
            for tensors in (module._parameters, module._buffers):
                tensors.update({name: each.to(device) for name, each in tensors.items() if each is not None})
        return network

    monkeypatch.setattr(torch.nn.Module, "to", move)
    monkeypatch.setattr(FakeTensor, "__bool__", lambda tensor: True, raising=False)
    monkeypatch.setattr(TorchSegmenter, "_largest_batch", lambda self: 2)
    return FakeTensorMode(allow_non_fake_inputs=True)


@pytest.mark.filterwarnings("ignore:.*CUDA is not available")
@pytest.mark.parametrize("name", ["leaf", "patch"])
def test_a_network_computes_on_the_gpu_and_answers_on_the_cpu(name, fake_gpu):
    card = open_model("leaf").card
    if name == "patch":
        card = card.model_copy(update={"network": PATCH})
    network = build_network(card)
    seen = []
    network.register_forward_hook(lambda module, inputs, scores: seen.append(scores.device.type))
    with fake_gpu:
        segmenter = TorchSegmenter(network, card, "cuda")
        tiles = [torch.zeros((192, 192, 3), dtype=torch.uint8)] * segmenter.batch_size
        classes = segmenter.classify_all(tiles)[0]
        chances = segmenter.classify_all(tiles, as_probabilities=True)[0]
    assert seen == ["cuda", "cuda"]
    assert (classes.device.type, classes.dtype, classes.shape) == ("cpu", torch.uint8, (192, 192))
    assert (chances.device.type, chances.dtype) == ("cpu", torch.float32)
    assert chances.shape == (len(card.classes), 192, 192)


@pytest.mark.filterwarnings("ignore:.*CUDA is not available")
def test_a_network_that_rounds_keeps_every_digit_on_the_gpu(fake_gpu):
    model = open_model("leaf")
    network = load_for_scoring(model)
    seen = []
    network.register_forward_hook(
        lambda module, inputs, scores: seen.append(
            (scores.device.type, scores.dtype, torch.backends.cudnn.allow_tf32)
        )
    )
    with fake_gpu:
        TorchSegmenter(network, model.card, "cuda").classify_all(
            [torch.zeros((64, 64, 3), dtype=torch.uint8)]
        )
    assert seen == [("cuda", torch.float32, False)]
    assert torch.backends.cudnn.allow_tf32


def test_augmentation_and_losses_stay_on_the_gpu(fake_gpu):
    every_change = FAST.colour.model_copy(update={"shadow_chance": 0.5, "blur_px": 1.0, "noise": 0.1})
    with fake_gpu:
        rgb = torch.rand(2, 3, 32, 32, device="cuda")
        scores = colour.spot(colour.repaint(colour.jitter(rgb, every_change)))
        possible = losses.possible_classes(torch.ones(2, 32, 32, dtype=torch.int32, device="cuda"), 3)
        loss = losses.cross_entropy(scores, possible, torch.ones(3, device="cuda")) + losses.dice(
            scores, possible
        )
        with pytest.raises(RuntimeError, match="device"):
            losses.cross_entropy(scores, possible, torch.ones(3))
    assert (loss.device.type, loss.dtype) == ("cuda", torch.float32)


def test_probabilities_from_many_threads_share_a_batch():
    network = Counting()
    segmenter = TorchSegmenter(network, CARD, "cpu")
    segmenter.batch_size = 4
    tiles = np.random.default_rng(0).integers(0, 256, (4, 5, 6, 3), np.uint8)
    with ThreadPoolExecutor(4) as threads, GPU_LOCK:
        answers = [threads.submit(segmenter.probabilities, tile) for tile in tiles]
        while segmenter._waiting.qsize() < 4:
            threading.Event().wait(0.001)
    assert network.batches == [4]
    for tile, answer in zip(tiles, answers, strict=True):
        odds = np.exp(tile.transpose(2, 0, 1) / 255)
        np.testing.assert_allclose(answer.result(), odds / odds.sum(axis=0), rtol=1e-5)


@pytest.mark.parametrize(
    ("error", "raised"), [(FULL_APPLE_GPU, GeoleafError), (RuntimeError("another fault"), RuntimeError)]
)
def test_a_full_apple_gpu_is_told_from_other_faults(error, raised):
    with pytest.raises(raised, match=r"too little free memory|another fault"):
        TorchSegmenter(Counting(error), CARD, "cpu").probabilities(np.zeros((4, 4, 3), np.uint8))


@pytest.mark.parametrize("name", ["leaf", "leaf-0.2"])
def test_a_gpu_is_given_the_tiles_that_a_cpu_is(name, fake_gpu):
    model = open_model(name)
    network = load_for_scoring(model)
    with fake_gpu:
        on_gpu = TorchSegmenter(network, model.card, "cuda")
    assert on_gpu.tile_shape == open_segmenter(model, "cpu").tile_shape
