"""How far a lesson reaches from its scribbles."""

import numpy as np
import pytest

from geoleaf.models.taught.features import ANSWER_START, WIDE_COLOUR, Features, context_planes, count_features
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
    return Features(planes, np.full(100, base, np.uint8), np.zeros(100, np.uint8), np.empty((0, 100)))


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


def ramp(low, high, count):
    """Pixels on the way from green (0) to yellow (1). The base model calls those past 0.7 infected."""
    way = np.linspace(low, high, count)
    planes = np.zeros((count_features(4), count), np.uint8)
    planes[:9] = np.tile(np.outer([60, 30, 25], way) + np.c_[[100, 95, 155]], (3, 1))
    base = np.where(way > 0.7, INFECTED, HEALTHY).astype(np.uint8)
    planes[ANSWER_START + base, np.arange(count)] = 255
    planes[ANSWER_START + 4 + base, np.arange(count)] = 255
    return Features(planes, base, np.zeros(count, np.uint8), np.empty((0, count)))


def test_strokes_on_rare_lesions_do_not_take_the_common_leaf_that_their_rims_resemble():
    leaf = ramp(0, 0.45, 285)
    picture = joined([leaf, ramp(0.45, 1, 15)])
    on_lesions = Example(ramp(0.3, 1, 100), picture, 1 << INFECTED, "photo")
    lesson = fit_lesson([on_lesions] * 10, 4)
    assert (lesson.classes(leaf) == HEALTHY).mean() > 0.95
    assert (lesson.classes(ramp(0.6, 1, 100)) == INFECTED).all()


def test_one_stroke_corrects_a_common_mistake_beside_many_on_a_rare_one():
    green = patch((75, -48, 44), HEALTHY, 1)
    olive = patch((85, -16, 50), HEALTHY, 1)
    rusty = patch((110, 20, 30), HEALTHY, 1)
    picture = joined([green, olive, green, rusty.take(np.arange(5))])
    examples = [Example(rusty, picture, 1 << INFECTED, "plot")] * 6
    lesson = fit_lesson([*examples, Example(olive, picture, 1 << INFECTED, "plot")], 4)
    assert (lesson.classes(joined([olive, rusty])) == INFECTED).mean() > 0.95
    assert (lesson.classes(green) == HEALTHY).all()


def test_a_stroke_down_the_middle_corrects_the_rim_too():
    soil = patch((90, 8, 16), SOIL, 1)
    middle = patch((85, -16, 50), INFECTED, 1)
    rim = middle._replace(planes=middle.planes.copy())
    context = context_planes(4)
    rim.planes[context] = 0.6 * middle.planes[context] + 0.4 * soil.planes[context]
    lesson = fit_lesson([Example(middle, joined([soil, soil, middle, rim]), 1 << HEALTHY, "plot")], 4)
    assert (lesson.classes(rim) == HEALTHY).mean() > 0.95


def test_a_few_points_correct_a_mistake_that_fills_the_picture():
    crop = ramp(0.75, 1, 300)
    points = [Example(crop.take(np.array([k])), crop, 1 << HEALTHY, "plot") for k in range(15, 300, 30)]
    assert (fit_lesson(points, 4).classes(crop) == HEALTHY).mean() > 0.9


def test_a_correction_stays_out_of_surroundings_that_no_scribbled_picture_had():
    soil = patch((90, 8, 16), SOIL, 1)
    olive = patch((85, -16, 50), HEALTHY, 1)
    lesson = fit_lesson([Example(olive, joined([soil, olive]), 1 << DEAD, "plot")] * 5, 4)
    among_green = olive._replace(planes=olive.planes.copy())
    among_green.planes[WIDE_COLOUR] = patch((75, -48, 44), HEALTHY, 1).planes[WIDE_COLOUR]
    assert (lesson.classes(olive) == DEAD).all()
    assert (lesson.classes(among_green) == HEALTHY).all()


@pytest.mark.parametrize(("painted_depth", "open_ground"), [(100, SOIL), (250, INFECTED)])
def test_a_correction_of_small_patches_stays_out_of_wide_ones(painted_depth, open_ground):
    green = patch((75, -48, 44), HEALTHY, 1)
    brown = patch((90, 8, 16), SOIL, 1)
    painted = brown._replace(depth=np.full(100, painted_depth, np.uint8))
    lesson = fit_lesson([Example(painted, joined([green, painted]), 1 << INFECTED, "photo")] * 3, 4)
    assert (lesson.classes(brown) == INFECTED).all()
    assert (lesson.classes(brown._replace(depth=np.full(100, 255, np.uint8))) == open_ground).all()


def test_the_gist_parts_things_of_one_colour():
    green = patch((75, -48, 44), HEALTHY, 1)
    rng = np.random.default_rng(0)
    crop, weed = (green._replace(gist=rng.normal(rng.normal(size=(64, 1)), 0.3, (64, 100))) for _ in "ab")
    picture = joined([crop, crop, weed])
    examples = [Example(crop, picture, 1 << HEALTHY, "photo"), Example(weed, picture, 1 << SOIL, "photo")]
    lesson = fit_lesson(examples * 3, 4)
    assert (lesson.classes(crop) == HEALTHY).all()
    assert (lesson.classes(weed) == SOIL).all()


def test_clicks_anywhere_move_a_boundary_that_the_base_model_has_wrong():
    picture = ramp(0, 1, 300)
    labels = np.where(np.arange(300) < 120, HEALTHY, INFECTED)
    clicks = [Example(picture.take(np.array([k])), picture, 1 << labels[k], "") for k in range(2, 300, 7)]
    assert (picture.base != labels).mean() == pytest.approx(0.3)
    assert (fit_lesson(clicks, 4).classes(picture) != labels).mean() < 0.1


def test_a_scribble_on_a_sliver_with_no_valid_pixels_round_it_still_teaches():
    olive = patch((85, -16, 50), HEALTHY, 1)
    lesson = fit_lesson([Example(olive, olive.take(np.arange(0)), 1 << DEAD, "plot")], 4)
    assert (lesson.classes(olive) == DEAD).all()
