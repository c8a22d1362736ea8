import numpy as np
import pytest
from PIL import Image

from geoleaf.core.card import BUILT_IN_CLASSES
from geoleaf.core.errors import GeoleafError
from geoleaf.core.events import Notice
from geoleaf.core.sample import Dataset, Sample
from geoleaf.models.crf.settings import read_refinement
from geoleaf.training.crf_search import Cutting, discriminants
from geoleaf.workflows.tune import tune
from tests.support.painted import COLOURS, colour_model
from tests.support.speckled import speckled
from tests.support.spotted import CLASSES, dataset


@pytest.fixture
def model(tmp_path):
    return colour_model(tmp_path / "m.onnx")


def sample(seed, noise=35, shape=(48, 56), **more):
    rgb, classes = speckled(seed, shape, noise)
    return Sample(str(seed), str(seed), lambda: (rgb, 1 << classes.astype(np.uint16)), **more)


def test_the_command_writes_the_best_settings_and_keeps_an_earlier_file(cli, model, tmp_path):
    for part in ("images", "masks"):
        (tmp_path / "set" / part).mkdir(parents=True)
    for seed in range(2):
        for part, pixels in zip(("images", "masks"), speckled(seed, (48, 56), 35), strict=True):
            Image.fromarray(pixels).save(tmp_path / "set" / part / f"{seed}.png")
    words = ["tune", model, tmp_path / "set", "--classes", CLASSES, "-o", tmp_path / "crf.json"]
    result = cli(*words, "--widths", "3, 9px")
    assert result.exit_code == 0 and all(f"    {space}: " in result.stdout for space in ("rgb", "lab", "lda"))
    tuning = read_refinement(tmp_path / "crf.json").tuning
    assert (tuning.n_pictures, tuning.n_candidates) == (2, 54)
    assert tuning.f1_refined > 0.97 > 0.9 > tuning.f1_plain
    assert "--overwrite" in cli(*words).stderr


def test_held_out_pictures_are_never_opened(model, tmp_path):
    unread = [Sample(split, split, lambda: pytest.fail("opened"), split=split) for split in ("val", "test")]
    tuned = tune(model, dataset([sample(0), *unread]), tmp_path / "crf.json", spaces=["lda"], widths=[4])
    assert tuned.settings == read_refinement(tmp_path / "crf.json")
    assert len(tuned.settings.axes) == 2 and tuned.settings.tuning.n_pictures == 1


@pytest.mark.parametrize("gsd_m", [0.01, 0.004])
def test_labels_stay_over_their_cutting_and_a_crf_that_cannot_help_is_said_to(gsd_m, model, tmp_path):
    events, clean = [], dataset([sample(0, noise=0, shape=(300, 700), gsd_m=gsd_m)])
    tuned = tune(model, clean, tmp_path / "crf.json", spaces="rgb", widths="5", progress=events.append)
    assert tuned.f1_plain > 0.97
    if gsd_m == 0.01:
        assert tuned.f1_plain == 1
        assert any(isinstance(each, Notice) and "without --refine" in each.message for each in events)


def test_masks_of_lesions_alone_count_false_lesions_and_allow_dead_leaves(model, tmp_path):
    rgb = np.zeros((20, 40, 3), np.uint8)
    rgb[:], rgb[:, :20], rgb[:, 30:] = COLOURS[1], COLOURS[2], COLOURS[3]
    allowed = np.full((20, 40), 0b1011, np.uint16)
    allowed[:, :10] = 0b0100
    alone = Dataset("alone", BUILT_IN_CLASSES, (Sample("a", "a", lambda: (rgb, allowed)),))
    assert tune(model, alone, tmp_path / "crf.json", spaces="rgb", widths="5").f1_plain == 2 / 3


def test_the_discriminant_ignores_light_that_varies_within_both_groups():
    rng, lesion = np.random.default_rng(0), np.zeros((90, 90), bool)
    lesion[30:60, 30:60] = True
    rgb = (
        100 + rng.normal(0, 20, (90, 90, 1)) + rng.normal(0, 3, (90, 90, 3)) + lesion[..., None] * [30, 0, 0]
    )
    (axis,) = discriminants([Cutting(rgb.astype(np.uint8), None, lesion, (~lesion).astype(np.uint16), None)])
    assert axis / axis[0] == pytest.approx([1, -0.5, -0.5], abs=0.06)
    assert (rgb @ axis)[lesion].std() == pytest.approx(1, abs=0.12)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"spaces": "hsv"}, "--spaces"),
        ({"widths": "5,wide"}, "--widths"),
        ({"widths": "nan"}, "--widths"),
        ({"widths": [500]}, "--widths"),
        ({"pictures": 0}, "--pictures"),
        ({"split": "test"}, "keep test"),
        ({"split": "val"}, "no val pictures"),
        ({}, "labelled lesions"),
    ],
)
def test_a_search_that_cannot_work_is_refused(options, message, model, tmp_path):
    healthy = Sample("a", "a", lambda: (np.zeros((20, 20, 3), np.uint8), np.full((20, 20), 2, np.uint16)))
    with pytest.raises(GeoleafError, match=message):
        tune(model, dataset([healthy]), tmp_path / "crf.json", **options)
    assert not (tmp_path / "crf.json").exists()
