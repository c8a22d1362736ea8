import numpy as np
import pytest

from geoleaf.core.errors import GeoleafError
from geoleaf.core.objects import Objects, ObjectSample
from geoleaf.training.objects.fitting import unbiased_threshold
from geoleaf.training.objects.scale import with_scale, with_sizes
from geoleaf.training.objects.settings import PRESETS
from tests.support.dotted import card_for


def planned(sides_px, gsd_m=None, name="leaf.jpg", **changes):
    boxes = np.array([[0, 0, side, side] for side in sides_px], float)
    objects = Objects(boxes, np.ones(len(boxes), int), np.ones(len(boxes)))
    samples = [ObjectSample(name, name, None, (2000, 1500), objects, gsd_m=gsd_m)]
    settings = PRESETS["faster-rcnn-light"].changed(changes)
    card = with_scale(card_for(), samples, settings)
    return card, with_sizes(settings, card, samples)


def test_a_photo_of_any_resolution_is_framed_as_the_training_photos_were():
    card, _ = planned([400] * 10)
    assert card.zoom_for(None, (2000, 1500)) == pytest.approx(0.2)
    assert card.zoom_for(None, (3000, 4000)) == card.zoom_for(0.001, (3000, 4000)) == pytest.approx(0.1)
    assert card.zoom_for(0.001) == pytest.approx(0.2)  # an orthomosaic is no photo


@pytest.mark.parametrize("told", [{"name": "field_tile_12.png"}, {"pictures": "cuttings"}])
def test_a_model_of_cuttings_keeps_their_scale_on_whole_images(told):
    assert planned([30] * 10, **told)[0].zoom_for(None, (8000, 6000)) == 1


def test_a_known_scale_becomes_the_range():
    card, _ = planned([160] * 10, gsd_m=0.0002)
    assert card.gsd_range_m == pytest.approx((0.0004, 0.0006))
    assert card.zoom_for(0.0001, (500, 500)) == pytest.approx(0.25)
    with pytest.raises(GeoleafError, match="too coarse"):
        planned([160], gsd_m=0.001, gsd_range_m=["0.1mm", "0.2mm"])


def test_small_objects_are_not_reduced_away_and_large_ones_fit():
    card, settings = planned([16] * 3 + [300] * 7)
    assert card.zoom_for(None, (2000, 1500)) == 1
    assert settings.network.options["finest_stride_px"] == 4
    assert settings.chip_px > 300 and settings.halo_px > 150


def test_the_threshold_counts_as_many_as_were_labelled():
    confidence = np.linspace(0, 1, 1001)
    assert np.sum(confidence >= unbiased_threshold(confidence, 250)) == pytest.approx(250, abs=10)
    assert unbiased_threshold(np.array([0.99] * 98 + [0.1] * 50), 100) == 0.5
