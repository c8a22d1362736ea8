import cv2
import numpy as np
import pytest

from geoleaf.core.scene import Pixels
from geoleaf.scenes.camera.quality import judge_quality


def spotted():
    rgb, generator = np.full((400, 500, 3), (50, 130, 40), np.uint8), np.random.default_rng(0)
    for x, y in generator.integers(0, 500, (60, 2)).tolist():
        cv2.circle(rgb, (x, y), 18, (200, 190, 50), -1)
    return rgb


def judged(rgb):
    return judge_quality(Pixels(rgb, np.ones(rgb.shape[:2], bool)))


@pytest.mark.parametrize("contrast", [1, 0.5])
@pytest.mark.parametrize("sigma", [1, 3, 5])
def test_blur_is_measured_whatever_the_contrast(sigma, contrast):
    quality = judged(np.uint8(cv2.GaussianBlur(spotted(), (0, 0), sigma) * contrast))
    assert quality.blur_px == pytest.approx(sigma, rel=0.25)
    assert quality.is_blurred == (sigma > 2)


def test_movement_in_one_direction_is_blur():
    assert judged(cv2.blur(spotted(), (21, 1))).flags == ["blurred"]


def test_exposure():
    assert judged(spotted()).flags == []
    assert judged(spotted() // 5).flags == ["badly_exposed"]
    assert judged(cv2.add(spotted(), np.full_like(spotted(), 215))).flags == ["badly_exposed"]


@pytest.mark.parametrize("ground", [255, 5])
def test_a_white_or_black_ground_is_not_bad_exposure(ground):
    sheet = np.full((600, 800, 3), ground, np.uint8)
    cv2.ellipse(sheet, (400, 300), (90, 50), 0, 0, 360, (70, 130, 50), -1)
    assert not judged(sheet).is_badly_exposed
    assert judged(cv2.multiply(sheet, (2.5 if ground == 255 else 0.3,) * 3 + (0,))).is_badly_exposed


def test_a_plain_picture_has_no_known_blur():
    assert judged(np.full((50, 50, 3), 100, np.uint8)) == (None, False, False, False)
