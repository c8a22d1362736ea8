"""Finding detached leaves in class maps that have the mistakes which a model makes on a sheet."""

import cv2
import numpy as np
import pytest

from geoleaf.core.card import NOT_MEASURED
from geoleaf.engine.leaves import find_leaves
from geoleaf.models.store import open_model

CARD = open_model("leaf").card
GREEN = 70, 130, 50
STRAW = 190, 165, 115
YELLOW = 250, 230, 90


class Page:
    """A simulated white sheet, and the classes that a model gave it."""

    def __init__(self):
        self.rgb = np.full((200, 400, 3), 250, np.uint8)
        self.classes = np.zeros((200, 400), np.uint8)

    def paint(self, part, colour, number, grain=0):
        noise = np.random.default_rng(0).normal(0, grain, (200, 400, 1))
        self.rgb[part] = (colour + noise).clip(0, 255)[part]
        self.classes[part] = number

    def leaves(self):
        return find_leaves(self.rgb, self.classes, CARD)


def oval(x, y):
    return cv2.ellipse(np.zeros((200, 400), np.uint8), (x, y), (70, 35), 0, 0, 360, 1, -1) > 0


def test_a_leaf_owns_the_lesions_that_it_encloses_but_not_its_holes_or_crumbs():
    page = Page()
    page.paint(np.s_[20:80, 10:90], GREEN, 1)
    page.paint(np.s_[30:40, 20:30], (215, 195, 150), 0)  # a pale lesion, taken for ground
    page.paint(np.s_[50:60, 50:70], 250, 0)  # a hole
    page.paint(np.s_[30:70, 350:], GREEN, 1)  # a leaf that the edge cuts
    page.paint(np.s_[5:8, 120:123], STRAW, 2)  # a crumb
    page.paint(np.s_[190:, :20], 0, NOT_MEASURED)
    leaves = page.leaves()
    assert leaves.counts.tolist() == [[0, 60 * 80 - 300, 100, 0], [0, 40 * 50, 0, 0]]
    assert leaves.flags == [[], ["partial"]]
    assert np.count_nonzero(leaves.classes == 2) == 100


def test_a_hole_is_no_lesion_where_the_sheet_is_in_shade():
    page = Page()
    page.paint(np.s_[:, :150], 180, 0)
    page.paint(oval(80, 100), GREEN, 1)
    page.paint(np.s_[90:110, 70:90], 180, 0)
    assert page.leaves().counts[0, 2] == 0


@pytest.mark.parametrize(("grain", "is_tissue"), [(15, True), (0, False)])
def test_a_straw_coloured_tip_is_leaf_and_a_smooth_shadow_of_that_colour_is_not(grain, is_tissue):
    page = Page()
    tip = oval(200, 100) & (np.arange(400) > 220)
    page.paint(oval(200, 100), GREEN, 1)
    page.paint(tip, STRAW, 0, grain)
    assert page.leaves().counts[0, 2] == pytest.approx(tip.sum() * is_tissue, rel=0.02)


def test_a_label_is_left_out_and_a_yellow_leaf_is_not():
    page = Page()
    page.paint(oval(90, 50), GREEN, 1)
    page.paint(oval(290, 50), YELLOW, 2)
    page.paint(np.s_[130:180, 100:300], YELLOW, 0)
    page.paint(np.s_[140:170, 110:150], YELLOW, 2)
    leaves = page.leaves()
    assert leaves.flags == [[], ["no_green"]]
    assert leaves.n_labels == 1
    assert (leaves.classes[130:180, 100:300] == NOT_MEASURED).all()


def test_a_yellow_segment_among_green_ones_is_no_label():
    page = Page()
    page.paint(np.s_[30:60, 100:300], GREEN, 1)
    page.paint(np.s_[130:160, 100:300], YELLOW, 2)
    assert page.leaves().flags == [[], ["no_green"]]


def test_leaves_that_touch_are_flagged():
    page = Page()
    page.paint(oval(120, 100) | oval(255, 100), GREEN, 1)
    assert page.leaves().flags == [["joined"]]


def test_a_transparent_ground_cuts_no_leaf():
    page = Page()
    page.paint(np.s_[:], 0, NOT_MEASURED)
    page.paint(oval(120, 100), GREEN, 1)
    page.paint(np.s_[90:110, 110:130], 0, NOT_MEASURED)
    leaves = page.leaves()
    assert leaves.flags == [[]]
    assert leaves.counts.tolist() == [[0, oval(120, 100).sum() - 400, 0, 0]]
