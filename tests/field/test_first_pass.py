"""What `score` learns of a field, stores, and says when it has doubts. These fields are simulated."""

import json

import geopandas as gpd
import numpy as np
import pytest
import shapely
from affine import Affine
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import geoleaf
from geoleaf.core.errors import GeoleafError
from geoleaf.core.events import ignore
from geoleaf.core.scene import ArrayImage
from geoleaf.core.segmenter import TileShape
from geoleaf.engine.measure import measure
from geoleaf.engine.runner import Source, Threads
from geoleaf.field.classes import FieldClassifier
from geoleaf.field.learning import learn_field
from geoleaf.field.sampling import sample_image
from geoleaf.models.backends import open_segmenter
from geoleaf.models.store import open_model
from tests.support import painted
from tests.support.daylight import half_in_shadow
from tests.support.flights import seen_three_ways

SOIL, GREEN, BROWN = (140, 112, 84), (60, 110, 45), (120, 85, 35)
GSD_M = 0.05
CELLS = np.array([shapely.box(x, y, x + 30, y + 60) for y in range(0, 240, 60) for x in range(0, 120, 30)])
SHARES = np.linspace(0, 0.75, 16)


def trial(green=GREEN, sick=BROWN, weedy=()):
    """Sixteen plots with their alleys. Each is sick from its top down, a little further than the last."""
    rgb = np.full((240, 120, 3), SOIL, float)
    for number, (x, y) in enumerate(shapely.bounds(CELLS)[:, :2].astype(int)):
        if number in weedy:
            rgb[y : y + 60, x : x + 30] = green
        rgb[y + 10 : y + 50, x + 5 : x + 25] = green
        rgb[y + 10 : y + 10 + round(40 * SHARES[number]), x + 5 : x + 25] = sick
    rng = np.random.default_rng(0)
    return (
        (rgb * rng.normal(1, 0.04, (240, 120, 1)) + rng.normal(0, 1.5, rgb.shape))
        .clip(1, 255)
        .astype(np.uint8)
    )


def score(folder, rgb, *, has_plots=True, **options):
    transform = Affine.scale(GSD_M, -GSD_M)
    painted.write_raster(folder / "flight.tif", rgb.transpose(2, 0, 1), transform)
    shapes = shapely.transform(CELLS, lambda xy: xy * (GSD_M, -GSD_M))
    plots = gpd.GeoDataFrame({"plot_id": [f"P{n}" for n in range(16)]}, geometry=shapes, crs=painted.LOCAL)
    options |= {"plots": plots if has_plots else None, "progress": ignore, "overwrite": True}
    return geoleaf.score(folder / "flight.tif", folder / "run", **options)


def codes(run):
    return {concern.code: concern.level for concern in run.record.concerns}


def test_a_run_stores_its_field_and_stays_one_model(tmp_path):
    run = score(tmp_path, trial())
    assert run.plots["severity_pct"].tolist() == pytest.approx(100 * SHARES, abs=4)
    assert not codes(run)
    assert json.loads((tmp_path / "run" / "run.json").read_text())["field"]["ground"]["source"] == "layout"
    assert geoleaf.read(tmp_path / "run").record.field == run.record.field

    shaded = score(tmp_path, half_in_shadow(trial()))
    assert shaded.plots["severity_pct"].tolist() == pytest.approx(100 * SHARES, abs=4)
    assert codes(shaded) == {"partly_shaded": "warning"}
    assert shaded.record.model_sha256 == run.record.model_sha256


def test_tiles_and_workers_change_no_pixel_of_a_shaded_and_overexposed_field():
    image = ArrayImage(half_in_shadow(trial(green=(190, 245, 130), sick=(250, 245, 150))))
    field = learn_field(sample_image(image, GSD_M, CELLS))
    assert field.shade is not None
    usual, small = (open_segmenter(open_model("canopy")) for _ in range(2))
    small.tile_shape = TileShape(71, 63)
    first, second = (
        measure(Source(image, field=field), CELLS, Threads(each, workers)).counts
        for each, workers in ((usual, 1), (small, 3))
    )
    assert np.array_equal(first, second)


def test_swapped_bands_are_refused_with_the_right_order(tmp_path):
    with pytest.raises(GeoleafError, match="--bands 3,2,1"):
        score(tmp_path, trial()[..., ::-1])
    declared = score(tmp_path, trial()[..., ::-1], bands="red,green,blue")
    assert codes(declared)["blue_soil"] == "blocking"


def test_false_colour_is_refused(tmp_path):
    with pytest.raises(GeoleafError, match="false colour"):
        score(tmp_path, trial(green=(190, 60, 110), sick=(170, 120, 85)))


def test_bare_ground_and_uncounted_plants_raise_concerns(tmp_path):
    assert "no_canopy" in codes(score(tmp_path, trial(green=SOIL, sick=SOIL)))
    flowering = trial(sick=(50, 80, 190))
    flowering[:120] = flowering[120:]
    assert "uncounted" in codes(score(tmp_path, flowering, has_plots=False))


def test_weedy_plots_are_flagged(tmp_path):
    run = score(tmp_path, trial(weedy=(9, 14)))
    assert run.plots["plot_id"][run.plots["flags"].str.contains("weeds")].tolist() == ["P9", "P14"]
    assert [each.plots for each in run.record.concerns if each.code == "weeds"] == [("P9", "P14")]


def test_an_overexposed_canopy_is_flagged(tmp_path):
    run = score(tmp_path, trial(green=(200, 270, 130)))
    assert "badly_exposed" in codes(run) and run.plots["flags"].str.contains("badly_exposed").all()


def test_photos_share_one_field_so_a_yellowing_plot_is_not_its_own_standard(tmp_path):
    (tmp_path / "photos").mkdir()
    for name, colour in (("green", GREEN), ("olive", (115, 120, 50))):
        Image.fromarray(trial(colour, colour)).save(tmp_path / "photos" / f"{name}.png")
    run = geoleaf.score(tmp_path / "photos", tmp_path / "run", gsd="1cm", progress=ignore)
    green, olive = run.images["severity_pct"]
    assert run.record.field is not None
    assert green < 2 and olive > 40


def test_an_orthomosaic_frames_and_photos_of_one_field_agree(tmp_path):
    for run in seen_three_ways(tmp_path, "canopy"):
        assert run.record.field is not None
        assert run.plots["severity_pct"].tolist() == pytest.approx([0, 37.5, 85.7], abs=4), run.record.kind


@settings(max_examples=15)
@given(
    st.lists(st.tuples(*[st.sampled_from([0, 1, 40, 128, 200, 255])] * 3), min_size=1, max_size=3),
    st.sampled_from([1, 9, 70]),
    st.booleans(),
)
@pytest.mark.filterwarnings("error")
def test_any_picture_can_be_read(colours, height, has_plots):
    rgb = np.array(colours, np.uint8)[np.indices((height, 120))[1] // 10 % len(colours)]
    field = learn_field(sample_image(ArrayImage(rgb, rgb.any(axis=2)), GSD_M, CELLS if has_plots else None))
    classifier = FieldClassifier(field)
    assert np.array_equal(classifier.probabilities(rgb).argmax(axis=0), classifier.classes(rgb))
