"""The inner features of `leaf`, as a lesson gets them."""

import numpy as np
import pytest

from geoleaf.core.segmenter import WHOLE
from geoleaf.models.backends import open_segmenter
from geoleaf.models.store import open_model
from geoleaf.models.taught.features import describe_pixels

RGB = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8).repeat(16, axis=0).repeat(16, axis=1)


@pytest.fixture(scope="module")
def leaf():
    return open_segmenter(open_model("leaf"), "cpu")


def test_torch_gives_the_gist_that_onnx_runtime_does(tmp_path):
    pytest.importorskip("torch")
    from geoleaf.models.torch_backend.networks import load_network
    from geoleaf.models.torch_backend.segmenter import TorchSegmenter
    from geoleaf.training.export import save_model

    model = open_model("leaf")
    save_model(tmp_path, load_network(model), model.card)
    leaf = open_segmenter(open_model(tmp_path), "cpu")
    in_torch = TorchSegmenter(load_network(model), leaf.card, "cpu")
    chances, gist = leaf.probabilities_and_gist(RGB, WHOLE)
    assert gist.shape[1:] == (3, 4)
    assert gist.std() > 0
    for ours, theirs in zip((chances, gist), in_torch.probabilities_and_gist(RGB, WHOLE), strict=True):
        assert np.allclose(ours, theirs, atol=1e-3)


def test_single_pixels_have_the_gist_that_scoring_gives_them(leaf):
    whole, _ = describe_pixels(RGB, leaf)
    pixels, wanted = describe_pixels(RGB, leaf, np.s_[20:96, 35:90])
    part = pixels.part(*wanted)
    weights = np.random.default_rng(1).normal(size=len(whole.gist)).astype(np.float32)
    expected = whole.weighted_gist(weights)[20:96, 35:90]
    assert np.allclose(part.weighted_gist(weights), expected, atol=1e-4)
    singly = part.at(*np.indices(part.base.shape).reshape(2, -1))
    assert np.allclose(singly.weighted_gist(weights), expected.ravel(), atol=0.01 * np.abs(expected).max())
    assert (singly.planes == whole.planes[:, 20:96, 35:90].reshape(len(whole.planes), -1)).all()
