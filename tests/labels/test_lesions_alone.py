import numpy as np
import pytest

from geoleaf.core.card import BUILT_IN_CLASSES, ModelCard
from geoleaf.core.sample import Dataset, Sample
from geoleaf.labels.lesions_alone import LESION_CLASSES, as_lesions_alone
from tests.support import spotted
from tests.support.labelled import Notices, allowed_of


def labelled(*values):
    allowed = np.array([values], np.uint16)
    return Dataset("a", BUILT_IN_CLASSES, (Sample("a", "a", lambda: (None, allowed)),))


ALONE = labelled(0, 0b0100, 0b1011)


def test_alone_they_make_a_model_with_no_healthy_class():
    notices = Notices()
    (dataset,) = as_lesions_alone([ALONE], None, notices)
    assert (dataset.classes, allowed_of(dataset).tolist()) == (LESION_CLASSES, [[0, 0b10, 0b01]])
    assert "no severity" in notices.text


@pytest.mark.parametrize(
    ("classes", "expected"),
    [(BUILT_IN_CLASSES, [0, 4, 0b1011]), (BUILT_IN_CLASSES[:3], [0, 4, 0b011]), (LESION_CLASSES, [0, 2, 1])],
)
def test_a_taught_model_may_call_the_rest_anything_but_a_lesion(classes, expected):
    card = ModelCard(name="m", classes=classes, gsd_range_m=None, halo_px=0)
    assert allowed_of(as_lesions_alone([ALONE], card, Notices())[0]).tolist() == [expected]


def test_beside_labels_of_leaf_and_soil_the_rest_is_either():
    full = spotted.dataset([spotted.sample(0)])
    ours, theirs = as_lesions_alone([ALONE, full], None, Notices())
    assert (ours.classes, allowed_of(ours).tolist()) == (full.classes, [[0, 0b100, 0b011]])
    assert theirs is full


def test_labels_that_say_more_are_left_as_they_are():
    dataset = labelled(0b0100, 0b1011, 0b0010)
    assert as_lesions_alone([dataset], None, Notices())[0] is dataset
