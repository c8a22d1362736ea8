import dataclasses

import numpy as np
import pytest
from PIL import Image

from geoleaf.core.concerns import OFF_ROWS
from geoleaf.outputs import palette
from geoleaf.outputs.field_map import writing_field_map
from tests.support.counted_runs import counted
from tests.support.map_runs import make_run, photos_of, with_columns, without_shapes


def drawn(run, folder):
    """The PNG above its legend."""
    with writing_field_map(run, folder):
        pass
    assert (folder / "field_map.pdf").read_bytes().startswith(b"%PDF")
    picture = np.asarray(Image.open(folder / "field_map.png").convert("RGB"))
    return picture[: -round(1.5 / 8 * picture.shape[1])]


def pixels_of(picture, colour):
    return np.argwhere((picture == palette.to_rgb(colour)).all(axis=2))


def test_plots_have_their_place_shape_and_colour(tmp_path):
    ids = ["$\\frac{", "品种", "a\nb", "=1+1"]
    run = make_run([2, 90, 1, np.nan], columns=2, flags={2: "low_cover"}, ids=ids, title="$x^{")
    picture = drawn(run, tmp_path)
    colours = (palette.RAMP[0], palette.RAMP[-1], palette.LOST_CANOPY, palette.UNMEASURED)
    north_west, north_east, south_west, south_east = (
        np.median(pixels_of(picture, c), axis=0) for c in colours
    )
    assert north_west[1] < north_east[1] and south_west[1] < south_east[1]
    down, across = np.linalg.norm(south_west - north_west), np.linalg.norm(north_east - north_west)
    assert south_west[0] > north_west[0]
    assert down / across == pytest.approx(3.5 / 2.5, rel=0.02)


def test_a_calibrated_run_is_drawn_by_its_score(tmp_path):
    run = make_run([2], calibration={"scale": {"name": "1 to 9", "healthy": 1, "worst": 9}})
    picture = drawn(with_columns(run, score=8.0, score_basis="calibrated"), tmp_path)
    assert len(pixels_of(picture, palette.RAMP[-1])) > 10_000


def test_a_detectors_run_is_drawn_by_its_lesions_with_no_key_for_lost_canopy(tmp_path):
    picture = drawn(counted([0, 600]), tmp_path)
    clean, worst = (pixels_of(picture, colour) for colour in (palette.RAMP[0], palette.RAMP[-1]))
    assert len(clean) > 10_000 and clean[:, 1].max() < worst[:, 1].min()
    whole = np.asarray(Image.open(tmp_path / "field_map.png").convert("RGB"))
    assert not len(pixels_of(whole, palette.LOST_CANOPY))


@pytest.mark.parametrize("has_points", [True, False])
def test_photo_runs_are_drawn_too(tmp_path, has_points):
    run = make_run([25] * 40, kind="photo")
    photos = photos_of(run) if has_points else without_shapes(photos_of(run))
    picture = drawn(dataclasses.replace(run, plots=without_shapes(run.plots), images=photos), tmp_path)
    assert len(pixels_of(picture, palette.RAMP[3])) > 1000


def test_concerns_are_written_above_the_field(tmp_path):
    picture = drawn(make_run([2], concerns=[OFF_ROWS]), tmp_path)
    assert pixels_of(picture, "#b3261e")[:, 0].max() < pixels_of(picture, palette.RAMP[0])[:, 0].min()
