import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from geoleaf import GeoleafError
from geoleaf.core.scales import parse_scale, usual_scale


@pytest.mark.parametrize(
    ("text", "ends"),
    [
        ("1-9", (1, 9)),
        (" 9 to 1 ", (9, 1)),
        ("0..2.5", (0, 2.5)),
        ("Florida", (1, 10)),
        ("Horsfall Barratt", (1, 12)),
        ("percent", (0, 100)),
        ("R, MR, MS, S", (1, 4)),
    ],
)
def test_scales_as_people_type_them(text, ends):
    scale = parse_scale(text)
    assert (scale.healthy, scale.worst) == ends


@pytest.mark.parametrize("text", ["", "5-5", "nine", "1,9", "R,r", "R,,S", "1-9-3"])
def test_what_is_not_a_scale_is_refused(text):
    with pytest.raises(GeoleafError, match="healthy one first"):
        parse_scale(text)


@given(st.lists(st.floats(-50, 500), min_size=2).filter(lambda each: np.ptp(each) > 0), st.booleans())
def test_a_guessed_scale_holds_every_rating(ratings, rises):
    scale = usual_scale(np.array(ratings), rises=rises)
    assert scale.low <= min(ratings) and max(ratings) <= scale.high
    assert scale.rises == rises


@pytest.mark.parametrize(("ratings", "name"), [([2, 7], "1 to 9"), ([0, 4], "0 to 4"), ([3, 40], "0 to 100")])
def test_the_guess_is_the_narrowest_usual_scale(ratings, name):
    assert usual_scale(np.array(ratings), rises=True).name == name
