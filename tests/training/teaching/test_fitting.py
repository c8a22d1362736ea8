"""How far a lesson reaches from its scribbles."""

import numpy as np
import pytest

from geoleaf.models.taught.features import ANSWER_START, Features, count_features
from geoleaf.training.teaching.examples import Example, joined
from geoleaf.training.teaching.fitting import fit_lesson

SOIL, HEALTHY, INFECTED, DEAD = range(4)


def patch(lab, base, vividness):
    """A hundred pixels of one colour, which the base model gives one class."""
    colour = np.array(lab)[:, None] + np.random.default_rng(base).normal(0, 1, (3, 100))
    colour[1:] = 128 + vividness * colour[1:]
    planes = np.zeros((count_features(4), 100), np.uint8)
    planes[:9] = np.tile(colour.round(), (3, 1))
    planes[[ANSWER_START + base, ANSWER_START + 4 + base]] = 255
    return Features(planes, np.full(100, base, np.uint8))


@pytest.mark.parametrize("vividness", [1, 0.25])
def test_a_correction_stays_with_its_own_colour_and_mistake_in_vivid_and_dull_imagery(vividness):
    soil = patch((90, 8, 16), SOIL, vividness)
    olive = patch((85, -16, 50), HEALTHY, vividness)
    example = Example(olive, joined([soil, olive]), 1 << DEAD, "plot")
    lesson = fit_lesson([example] * 5, 4)
    assert (lesson.classes(olive) == DEAD).mean() > 0.95
    green = patch((75, -48, 44), HEALTHY, vividness)
    olive_ground = patch((85, -16, 50), SOIL, vividness)
    for unlike in (soil, green, olive_ground):
        assert (lesson.classes(unlike) == unlike.base).all()
