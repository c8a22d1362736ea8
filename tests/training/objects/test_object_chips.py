import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from geoleaf.core.objects import Objects
from geoleaf.training.objects.chips import BLANK, RandomObjectChips, cut, target_of, tiles_of
from geoleaf.training.objects.pool import SurveyedPicture
from geoleaf.training.objects.settings import PRESETS
from tests.support.dotted import COLOURS, sample

SETTINGS = PRESETS["mask-rcnn-light"].changed({"chip_px": 64, "batch_size": 2})


def picture(zoom=1.0, **changes):
    scale = round(1 / zoom)
    whole = sample(0, (160 * scale, 96 * scale), 32 * scale)
    return SurveyedPicture(dataclasses.replace(whole, **changes), "dots", b"", zoom)


PICTURES = {zoom: picture(zoom) for zoom in (1.0, 0.25)}


def painted(rgb):
    palette = np.vstack([COLOURS, BLANK])
    return np.abs(rgb[:, :, None].astype(int) - palette).sum(axis=3).argmin(axis=2)


@given(st.integers(0, 10_000), st.sampled_from(list(PICTURES)))
def test_masks_and_boxes_move_with_their_picture(step, zoom):
    chips, targets = RandomObjectChips([PICTURES[zoom]], SETTINGS, masks=True)[step]
    for rgb, target in zip(chips, targets, strict=True):
        for mask, label, box in zip(target["masks"], target["labels"], target["boxes"], strict=True):
            if mask.sum() > 40:
                assert np.mean(painted(rgb)[mask > 0] == label) > 0.7
                y, x = np.nonzero(mask)
                assert box == pytest.approx([x.min(), y.min(), x.max() + 1, y.max() + 1], abs=2)


@pytest.mark.parametrize("zoom", PICTURES)
def test_pixels_and_labels_agree_to_a_fraction_of_a_pixel(zoom):
    quarter_turn = np.array([[0, -1], [1, 0]])
    chip = cut(PICTURES[zoom], np.array([48, 48]) / zoom, (32, 32), zoom, quarter_turn)
    redness = (chip.rgb[..., 0].astype(float) - 55).clip(0)
    y, x = np.mgrid[:32, :32] + 0.5
    [disc] = chip.objects.outlines
    seen = [np.average(axis, weights=redness) for axis in (x, y)]
    assert seen == pytest.approx(disc.centroid.coords[0], abs=0.15)
    assert target_of(chip, masks=True)["masks"].sum() == pytest.approx(disc.area, rel=0.06)


def test_a_turned_box_does_not_swell():
    labels = PICTURES[1.0].sample.objects
    boxes_alone = picture(objects=dataclasses.replace(labels, outlines=None))
    eighth_turn = np.array([[1, -1], [1, 1]]) / np.sqrt(2)
    chips = [
        cut(each, np.array([80, 48]), (192, 192), 1, eighth_turn) for each in (boxes_alone, PICTURES[1.0])
    ]
    assert chips[0].objects.boxes == pytest.approx(chips[1].objects.boxes, abs=0.1)


def test_a_picture_that_fits_is_validated_as_it_is():
    [tile] = tiles_of(PICTURES[1.0], 1024)
    assert np.array_equal(tile.rgb, PICTURES[1.0].sample.load())
    assert tile.objects.boxes == pytest.approx(PICTURES[1.0].sample.objects.boxes)


def test_a_crowd_is_hidden_but_for_the_objects_marked_in_it():
    labels = PICTURES[1.0].sample.objects
    crowd = Objects(np.array([[0.0, 0, 64, 96]]), np.array([1]), np.ones(1))
    [tile] = tiles_of(picture(objects=labels[:1], crowds=crowd), 1024)
    assert (tile.rgb[32:, :64] == BLANK).all()
    assert (painted(tile.rgb)[:32, :32] == labels.classes[0]).sum() > 90
    assert np.array_equal(tile.rgb[:, 64:], PICTURES[1.0].sample.load()[:, 64:])
