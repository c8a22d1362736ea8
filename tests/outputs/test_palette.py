import itertools

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from geoleaf.core.card import ModelClass
from geoleaf.core.scales import Scale
from geoleaf.core.trait import Trait
from geoleaf.outputs import palette
from tests.support.map_runs import CARD

# Machado, Oliveira and Fernandes 2009, at full severity, in linear RGB.
SIGHT = {
    "usual": np.eye(3),
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritanopia": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}


def as_seen(colours, sight):
    """CIELAB."""
    linear = (np.array([palette.to_rgb(colour) for colour in colours]) / 255) ** 2.2
    seen = (linear @ np.transpose(SIGHT[sight])).clip(0, 1)
    return cv2.cvtColor(np.float32(seen[None]), cv2.COLOR_LRGB2Lab)[0]


@pytest.mark.parametrize("sight", SIGHT)
def test_colours_stay_apart_with_colour_blindness(sight):
    ramp = as_seen(palette.RAMP, sight)
    assert np.diff(ramp[:, 0]).max() < -5
    for mark in as_seen([palette.LOST_CANOPY, palette.UNMEASURED], sight):
        assert np.linalg.norm(ramp - mark, axis=1).min() > 20
    for one, other in itertools.combinations(as_seen(palette.class_colours(CARD), sight), 2):
        assert np.linalg.norm(one - other) > 20


def ramp_of(kind, ends=None, values=(), best=None):
    trait = Trait(column="x", label="X", kind=kind, scale=ends and Scale.between(*ends), best=best)
    return palette.ramp_for(trait, np.array(values, float))


@pytest.mark.parametrize(
    ("kind", "healthy", "worst"),
    [
        ("percent", 0, 100),
        ("share", 0, 1),
        ("share", 1, 0),
        ("cover", 0.9, 0),
        ("rating", 1, 9),
        ("rating", 9, 1),
        ("amount", 0, 4200),
        ("measure", 0.8, -0.2),
    ],
)
@pytest.mark.parametrize("has_scale", [True, False])
def test_darker_is_worse_for_every_trait(kind, healthy, worst, has_scale):
    best = "low" if healthy < worst else "high"
    ramp = ramp_of(kind, (healthy, worst) if has_scale else None, [healthy, worst], best)
    assert [ramp.colours[step] for step in ramp.steps([healthy, worst])] == [
        palette.RAMP[0],
        palette.RAMP[-1],
    ]
    assert ramp.high_is_bad == (worst > healthy)


@given(st.integers(0, 10), st.integers(1, 200), st.booleans())
def test_any_rating_scale_has_seven_rising_steps(low, width, falls):
    ramp = ramp_of("rating", (low + width, low) if falls else (low, low + width))
    assert (ramp.breaks[0], ramp.breaks[-1], len(ramp.breaks)) == (low, low + width, 8)
    assert min(np.diff(ramp.breaks)) > 0


def test_usual_scales_break_on_whole_grades():
    assert ramp_of("rating", (1, 9)).breaks == (1, 2, 3, 4, 5, 6, 7, 9)
    assert all(limit.is_integer() for limit in ramp_of("rating", (1, 10)).breaks)


@given(st.lists(st.integers(0, 10**7), max_size=5), st.booleans())
def test_counts_break_on_whole_numbers_that_hold_them_all(counts, rises):
    ramp = ramp_of("count", values=[*counts, np.nan], best="low" if rises else "high")
    assert all(limit.is_integer() for limit in ramp.breaks) and min(np.diff(ramp.breaks)) > 0
    assert max([20, *counts]) <= ramp.breaks[-1] < 2.5 * max([20, *counts]) and ramp.high_is_bad == rises


def test_a_detectors_ten_diseases_differ():
    classes = (CARD.classes[0], *(ModelClass(name=str(number), role="infected") for number in range(10)))
    colours = palette.class_colours(CARD.model_copy(update={"classes": classes, "task": "detect"}))[1:]
    assert min(np.linalg.norm(a - b) for a, b in itertools.combinations(as_seen(colours, "usual"), 2)) > 20


def test_classes_that_share_a_role_differ():
    classes = (*CARD.classes, ModelClass(name="rust", role="infected"))
    assert len(set(palette.class_colours(CARD.model_copy(update={"classes": classes})))) == 5
