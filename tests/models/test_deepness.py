import json

import numpy as np
import onnx
import onnxruntime
import pytest

from geoleaf import GeoleafError
from geoleaf.models.backends import open_segmenter
from geoleaf.models.store import open_model
from geoleaf.models.torch_backend.networks import load_network
from geoleaf.training.export import save_model
from tests.support import painted

NAMES = list(painted.CLASS_NAMES)
GREYS = np.arange(0, 256, 8, dtype=np.uint8)[None, :, None].repeat(32, 0).repeat(3, 2)


def with_metadata(path, **texts):
    model = onnx.load(path)
    onnx.helper.set_model_props(model, {"resolution": "1.0"} | texts)
    onnx.save(model, path)
    return path


def test_an_exported_model_is_a_fixed_square_for_deepness_and_any_size_for_geoleaf(tmp_path):
    canopy = open_model("canopy").as_network()
    save_model(tmp_path, load_network(canopy), canopy.card)
    onnx.checker.check_model(tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx", providers=["CPUExecutionProvider"])
    metadata = {key: json.loads(text) for key, text in session.get_modelmeta().custom_metadata_map.items()}
    assert session.get_inputs()[0].shape[1:] == [3, metadata["tile_size"], metadata["tile_size"]]
    assert session.get_outputs()[0].shape[1:] == [4, 512, 512]
    assert metadata["seg_thresh"] == 0

    rgb = np.random.default_rng(0).integers(0, 256, (512, 512, 3), np.uint8)
    as_deepness = session.run(None, {"rgb": rgb.transpose(2, 0, 1)[None] / np.float32(255)})[0][0]
    segmenter = open_segmenter(open_model(tmp_path), "cpu")
    assert not segmenter.tile_shape.fixed
    assert np.allclose(segmenter.probabilities(rgb), as_deepness, atol=1e-4)
    assert segmenter.segment(rgb[:128, :192]).shape == (128, 192)


@pytest.mark.parametrize(
    "texts",
    [
        {"class_names": json.dumps(NAMES)},
        {"class_names": json.dumps([dict(enumerate(NAMES)), {"0": "a second output"}])},
        {"names": repr(dict(enumerate(NAMES)))},
    ],
)
def test_class_names_in_each_form_that_deepness_reads(tmp_path, texts):
    path = with_metadata(painted.colour_model(tmp_path / "m.onnx"), **texts)
    assert open_model(path).card.class_names == NAMES


@pytest.mark.parametrize("text", ["soil, leaf", "{0: ", "[]", "7"])
def test_unreadable_class_names_are_refused(tmp_path, text):
    with pytest.raises(GeoleafError, match="class_names"):
        open_model(with_metadata(painted.colour_model(tmp_path / "m.onnx"), class_names=text))


def brightness_model(path, weights, **metadata):
    """A model whose score for each class is the pixel's brightness times a weight."""
    colours = np.zeros((len(weights), 3))
    model = onnx.load(painted.colour_model(path, names=["soil", "leaf"], colours=colours, **metadata))
    kernel = np.float32(weights)[:, None, None, None].repeat(3, 1) / 3
    model.graph.initializer[0].CopyFrom(onnx.numpy_helper.from_array(kernel, "weights"))
    onnx.save(model, path)
    return open_segmenter(open_model(path))


@pytest.mark.parametrize(
    ("weights", "stated", "cut"), [([1], None, 0.5), ([1], 0.3, 0.3), ([0.5, 1], 0.7, 0.7)]
)
def test_a_models_own_threshold_decides(tmp_path, weights, stated, cut):
    segmenter = brightness_model(tmp_path / "m.onnx", weights, seg_thresh=stated)
    expected = GREYS[..., 0] / 255 >= cut
    assert np.array_equal(segmenter.segment(GREYS), expected)
    if len(weights) == 1:
        assert np.array_equal(segmenter.probabilities(GREYS).argmax(axis=0), expected)
