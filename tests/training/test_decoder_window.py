import numpy as np
import onnxruntime
import pytest
import torch

from geoleaf.core.card import BUILT_IN_CLASSES, ModelCard, Network
from geoleaf.models.backends import open_segmenter
from geoleaf.models.store import open_model
from geoleaf.models.torch_backend.networks import build_network
from geoleaf.training.export import save_model

SMALL_UNET = {"encoder_depth": 3, "decoder_channels": [16, 16, 16]}
RGB = np.random.default_rng(0).integers(0, 256, (192, 256, 3), np.uint8)
PARTS = [np.s_[62:130, 94:162], np.s_[63:99, 95:131], np.s_[:40, 200:], np.s_[100:101, 7:8], np.s_[:, :]]


def exported(folder, network):
    card = ModelCard(
        name="m", classes=BUILT_IN_CLASSES, gsd_range_m=None, halo_px=64, stride_px=32, network=network
    )
    torch.manual_seed(0)
    module = build_network(card).train()
    for _ in range(20):  # so that batch normalisation passes a signal on
        module(torch.rand(2, 3, 64, 64))
    save_model(folder, module, card)
    return open_segmenter(open_model(folder), "cpu")


def unet(**options):
    return Network(architecture="unet", encoder="tu-mobilenetv2_035", options=SMALL_UNET | options)


@pytest.mark.parametrize(
    ("network", "rule"),
    [
        (Network(architecture="leaf"), (30, 32)),
        (unet(), (15, 8)),
        (unet(decoder_attention_type="scse"), None),  # its decoder pools over the whole tile
    ],
)
def test_a_part_of_a_tile_gets_the_same_answer_as_in_the_whole(tmp_path, network, rule):
    segmenter = exported(tmp_path, network)
    assert segmenter.window_rule == rule
    whole = segmenter.probabilities(RGB)
    assert whole.std(axis=(1, 2)).min() > 1e-3
    for part in PARTS:
        assert np.allclose(segmenter.probabilities(RGB, part), whole[:, *part], atol=1e-5)
        assert np.array_equal(segmenter.segment(RGB, part), whole.argmax(axis=0)[part])

    # Deepness takes only a model with one input, and reads the size of its answer from the file.
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx", providers=["CPUExecutionProvider"])
    assert [each.name for each in session.get_inputs()] == ["rgb"]
    scores = session.run(None, {"rgb": np.zeros((1, 3, 512, 512), np.float32)})[0]
    assert session.get_outputs()[0].shape[1:] == list(scores.shape[1:]) == [4, 512, 512]
