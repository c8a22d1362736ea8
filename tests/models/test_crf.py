import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import distance
from scipy.special import softmax

from geoleaf.core.errors import GeoleafError
from geoleaf.core.scene import ArrayImage
from geoleaf.core.segmenter import TileShape
from geoleaf.engine.measure import classify
from geoleaf.files.records import write_record
from geoleaf.models.backends import open_segmenter
from geoleaf.models.crf.inference import Field, colour_features
from geoleaf.models.crf.lattice import Lattice
from geoleaf.models.crf.segmenter import refined, tile_probabilities
from geoleaf.models.crf.settings import CrfSettings, read_refinement
from geoleaf.models.store import open_model
from tests.support.painted import colour_model
from tests.support.speckled import speckled

SPACES = [
    CrfSettings(space="rgb", width_px=6, colour_width=25, weight=4),
    CrfSettings(space="lab", width_px=10, colour_width=10, lightness_width=25, weight=2, smooth_weight=3),
    CrfSettings(space="lda", width_px=4, colour_width=0.7, axes=((0.04, -0.03, 0.01),), weight=6),
]


def gaussian(points):
    return np.exp(-distance.cdist(points.T, points.T, "sqeuclidean") / 2)


def brute_force(rgb, probabilities, settings):
    places = np.indices(rgb.shape[:2]).reshape(2, -1)
    colours = colour_features(rgb, settings).reshape(-1, places.shape[1])
    kernels = (
        gaussian(np.vstack([places / settings.width_px, colours])),
        gaussian(places / settings.smooth_px),
    )
    alike, near = (each / np.sqrt(np.outer(each.sum(0), each.sum(0))) for each in kernels)
    pairs = settings.weight * alike + settings.smooth_weight * near
    beliefs = first = probabilities.reshape(len(probabilities), -1)
    for _ in range(settings.iterations):
        beliefs = softmax(np.log(first) + beliefs @ pairs, axis=0)
    return beliefs.reshape(probabilities.shape)


@pytest.mark.parametrize("dimensions", [2, 3, 4, 5])
def test_the_lattice_blurs_as_a_gaussian_of_width_one_does(dimensions):
    points = np.random.default_rng(0).uniform(-2, 2, (dimensions, 1200)).astype(np.float32)
    lattice, step = Lattice(points), (points.sum(axis=0) > 0).astype(np.float32)
    means = lattice.sums(step) / lattice.sums(np.ones_like(step))
    kernels = {width: gaussian(points / width) for width in (0.8, 1, 1.25)}
    errors = {width: np.abs(each @ step / each.sum(1) - means).mean() for width, each in kernels.items()}
    assert errors[1] == min(errors.values()) and errors[1] < 0.025


@given(st.integers(0, 999), st.integers(1, 5), st.sampled_from([1, 40, 33_000]), st.booleans())
def test_distant_clusters_hear_only_themselves(seed, dimensions, count, on_the_lattice):
    rng = np.random.default_rng(seed)
    side = rng.integers(2, size=count).astype(np.float32)
    points = rng.uniform(-1, 1, (dimensions, count)) * (not on_the_lattice) + side * rng.uniform(12, 2000)
    lattice = Lattice(points.astype(np.float32))
    assert np.allclose(lattice.sums(side) / lattice.sums(np.ones_like(side)), side, atol=1e-4)


@pytest.mark.parametrize("settings", SPACES, ids=lambda settings: settings.space)
def test_mean_field_matches_brute_force(settings):
    rgb, truth = speckled(0, (30, 36), noise=10)
    noise = np.random.default_rng(1).normal(size=(3, *truth.shape))
    guess = softmax(1.5 * (np.arange(3)[:, None, None] == truth) + noise, axis=0).astype(np.float32)
    ours, exact = Field(rgb, settings).refine(guess), brute_force(rgb, guess, settings)
    assert np.abs(ours - exact).mean() < 0.005
    assert np.mean(ours.argmax(0) == exact.argmax(0)) > 0.99
    assert np.mean(ours.argmax(0) == truth) > 0.97 > 0.85 > np.mean(guess.argmax(0) == truth)


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (7, 2)])
def test_weights_of_zero_change_nothing_in_any_shape(shape):
    guess = softmax(np.random.default_rng(0).normal(size=(4, *shape)), axis=0).astype(np.float32)
    field = Field(np.zeros((*shape, 3), np.uint8), CrfSettings(weight=0, smooth_weight=0))
    assert field.refine(guess) == pytest.approx(guess, abs=1e-6)


@pytest.mark.parametrize("size", [None, (48, 64)], ids=["any size", "one size"])
def test_refining_mends_speckle_whatever_the_tile_size(size, tmp_path):
    rgb, truth = speckled(2, (150, 170), noise=22)
    plain = open_segmenter(open_model(colour_model(tmp_path / "m.onnx", size=size)), "cpu")
    segmenter = refined(plain, SPACES[0])
    whole = classify(ArrayImage(rgb), segmenter)
    segmenter.tile_shape = TileShape(*[32 + 2 * segmenter.card.margin_px] * 2)
    assert np.mean(classify(ArrayImage(rgb), segmenter) == whole) > 0.998
    assert np.mean(whole != truth) < np.mean(classify(ArrayImage(rgb), plain) != truth) / 3
    assert refined(plain, None) is plain


def test_a_model_of_one_size_answers_as_if_it_took_any():
    free, fixed = (open_segmenter(open_model("canopy").as_network(), "cpu") for _ in range(2))
    fixed.tile_shape, margin = TileShape(64, 80, fixed=True), free.card.margin_px
    rgb, core = speckled(0, (131, 150), noise=20)[0], np.s_[:, margin:-margin, margin:-margin]
    assert np.allclose(tile_probabilities(fixed, rgb)[core], free.probabilities(rgb)[core], atol=1e-4)


def test_a_refined_tile_costs_one_tile_of_a_large_model_of_one_size():
    inner = open_segmenter(open_model("canopy").as_network(), "cpu")
    side = 768 + 2 * inner.card.margin_px
    inner.tile_shape = TileShape(side, side, fixed=True)
    assert refined(inner, SPACES[0]).tile_shape == TileShape(side, side)


def test_settings_survive_their_file(tmp_path):
    for settings in SPACES:
        write_record(settings, tmp_path / "crf.json")
        assert read_refinement(tmp_path / "crf.json") == settings
    assert len({each.label for each in SPACES}) == len(set(SPACES)) == 3
    assert (read_refinement(None), read_refinement("none"), read_refinement("CRF")) == (
        None,
        None,
        CrfSettings(),
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "no such file"),
        ({"format_version": 2}, "newer geoleaf"),
        ({"space": "lda"}, "needs axes"),
        ({"width_px": 1e6}, "width_px"),
        ({"weight": float("nan")}, "weight"),
        ({"widht_px": 5}, "widht_px"),
    ],
)
def test_bad_settings_are_refused(content, message, tmp_path):
    if content:
        (tmp_path / "crf.json").write_text(json.dumps({"format_version": 1} | content))
    with pytest.raises(GeoleafError, match=message):
        read_refinement(tmp_path / "crf.json")
