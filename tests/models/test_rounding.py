"""The built-in `leaf` runs in whole numbers on a CPU, and torch must compute the same."""

import shutil

import cv2
import numpy as np
import onnx
import onnxruntime
import pytest

from geoleaf import GeoleafError
from geoleaf.core.segmenter import WHOLE
from geoleaf.models.backends import open_segmenter
from geoleaf.models.store import open_model
from geoleaf.models.torch_backend.networks import load_for_scoring, load_network
from geoleaf.models.torch_backend.segmenter import TorchSegmenter

MODEL = open_model("leaf")
COLOURS = np.uint8([(70, 130, 50), (50, 100, 40), (190, 170, 60), (110, 70, 40), (140, 120, 100)])
PATCHES = cv2.resize(COLOURS[np.random.default_rng(0).integers(5, size=(48, 48))], (512, 512))
CORE = np.s_[160:352, 160:352]


@pytest.fixture(scope="module")
def leaf():
    return open_segmenter(MODEL, "cpu")


def test_torch_gives_what_a_cpu_does_if_it_rounds(leaf):
    chances, gist = leaf.probabilities_and_gist(PATCHES, CORE)
    rounded, plain = (
        TorchSegmenter(load(MODEL), MODEL.card, "cpu").probabilities_and_gist(PATCHES, CORE)
        for load in (load_for_scoring, load_network)
    )
    gaps = [np.abs(gist - theirs).mean() / gist.std() for _, theirs in (rounded, plain)]
    assert gaps[0] < 0.0001
    assert gaps[1] > 0.002
    ours, theirs = chances.argmax(axis=0), rounded[0].argmax(axis=0)
    assert len(np.unique(ours)) >= 3
    assert (ours == theirs).mean() > 0.99
    assert np.mean(ours >= 2) == pytest.approx(np.mean(theirs >= 2), abs=0.002)


@pytest.mark.parametrize("part", [WHOLE, CORE, np.s_[63:99, 95:131], np.s_[:40, 470:], np.s_[100:101, 7:8]])
def test_a_part_of_a_tile_gets_the_same_answer_as_in_the_whole(leaf, part):
    whole = leaf.probabilities(PATCHES, WHOLE)
    assert np.allclose(leaf.probabilities(PATCHES, part), whole[:, *part], atol=1e-5)
    assert np.array_equal(leaf.segment(PATCHES, part), whole.argmax(axis=0)[part])


def test_deepness_can_run_the_file_on_a_batch(leaf):
    session = onnxruntime.InferenceSession(MODEL.onnx_path, providers=["CPUExecutionProvider"])
    pictures = np.stack([PATCHES, PATCHES[::-1]])
    (scores,) = session.run(None, {"rgb": pictures.transpose(0, 3, 1, 2) / np.float32(255)})
    assert [each.name for each in session.get_inputs()] == ["rgb"]
    assert np.allclose(scores, [leaf.probabilities(each) for each in pictures], atol=1e-4)


def test_the_file_gives_the_same_alone_as_in_its_folder(leaf):
    alone = open_segmenter(open_model(MODEL.onnx_path), "cpu")
    assert np.array_equal(alone.segment(PATCHES[:, ::-1]), leaf.segment(PATCHES[:, ::-1].copy()))


@pytest.mark.parametrize(
    ("good", "bad"),
    [(b":128,", b":928,"), (b"body.decoder", b"body.decodex"), (b"[{", b"[["), (b"[0.", b"[1,")],
)
def test_a_damaged_rounding_is_refused(tmp_path, good, bad):
    weights = shutil.copytree(MODEL.path, tmp_path / "copy") / "weights.safetensors"
    weights.write_bytes(weights.read_bytes().replace(good, bad, 1))
    with pytest.raises(GeoleafError, match="Restore the model folder"):
        load_for_scoring(open_model(weights.parent))


def test_a_last_layer_that_gives_no_numbers_is_refused(tmp_path):
    path = shutil.copytree(MODEL.path, tmp_path / "copy") / "model.onnx"
    model = onnx.load(path)
    gains = {branch.g.node[0].input[3] for branch in model.graph.node[-1].attribute}
    for constant in model.graph.initializer:
        if constant.name in gains:
            constant.raw_data = np.float32(np.nan).tobytes() + constant.raw_data[4:]
    onnx.save(model, path)
    with pytest.raises(GeoleafError, match="not numbers"):
        open_segmenter(open_model(path.parent), "cpu").segment(PATCHES, CORE)


def test_no_pair_of_products_overflows_a_cpu_without_vnni():
    constants = map(onnx.numpy_helper.to_array, onnx.load(MODEL.onnx_path).graph.initializer)
    largest = max(int(np.abs(each).max()) for each in constants if each.dtype == np.int8)
    assert 0 < 2 * 255 * largest < 2**15
