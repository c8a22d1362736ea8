"""`geoleaf teach`, on a painted field where the colour rule calls a pale variety infected."""

import json
import shutil
import subprocess

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from PIL import Image

import geoleaf
from geoleaf.core.errors import GeoleafError
from geoleaf.core.events import ignore
from geoleaf.core.scene import ArrayImage
from geoleaf.core.segmenter import TileShape
from geoleaf.engine.measure import classify
from geoleaf.models import store
from geoleaf.models.backends import open_segmenter
from geoleaf.models.store import open_model
from tests.support import painted, props
from tests.support.base_install import GEOLEAF

SOIL, GREEN, YELLOW, BROWN = painted.COLOURS
PALE = np.array([160, 185, 75], np.uint8)
CORRECTED = [0, 1, 1, 2, 3]


def stripes(seed=0):
    """Five stripes of 40 pixels: soil, green, pale, yellow and brown."""
    row = np.repeat(np.array([SOIL, GREEN, PALE, YELLOW, BROWN]), 40, axis=0)
    return (row + np.random.default_rng(seed).normal(0, 2, (60, 200, 3))).astype(np.uint8)


def read_stripes(model):
    classes = classify(ArrayImage(stripes(9)), open_segmenter(open_model(model), "cpu"), workers=1)
    return [np.bincount(each.ravel()).argmax() for each in np.hsplit(classes, 5)]


@pytest.fixture
def rule(tmp_path):
    return painted.colour_model(tmp_path / "rule.onnx")


@pytest.fixture
def photos(tmp_path):
    (tmp_path / "photos").mkdir()
    for number in range(3):
        Image.fromarray(stripes(number)).save(tmp_path / "photos" / f"{number}.png")
    return tmp_path / "photos"


@pytest.fixture
def flights(tmp_path):
    _, transform = painted.paint()
    pixels = stripes().transpose(2, 0, 1)
    return [painted.write_raster(tmp_path / f"{day}.tif", pixels, transform) for day in ("june", "july")]


def clicks(names=("0.png", "1.png"), label="healthy"):
    return pd.DataFrame({"image": list(names), "x": 100, "y": 30, "class": label})


def on_ground(shapes, **columns):
    matrix = painted.paint()[1].to_shapely()
    return gpd.GeoDataFrame(
        columns, geometry=gpd.GeoSeries(shapes).affine_transform(matrix), crs=painted.LOCAL
    )


def test_single_points_correct_one_colour_and_leave_the_others(photos, rule):
    assert read_stripes(rule) == [0, 1, 2, 2, 3]
    taught = geoleaf.teach(photos, labels=clicks(), start_from=rule, progress=ignore)
    assert read_stripes(taught.folder) == CORRECTED
    assert (taught.held_out.base, taught.held_out.taught, taught.held_out.groups) == (0, 1, 2)


def test_the_command_runs_without_torch_and_its_model_without_the_base_file(photos, rule, tmp_path):
    clicks().assign(y=-30).to_csv(tmp_path / "clicks.csv", index=False)  # as QGIS counts rows
    words = [photos, "--labels", tmp_path / "clicks.csv", "--from", rule, "-o", tmp_path / "mine"]
    said = subprocess.run([*GEOLEAF, "teach", *words], capture_output=True, text=True)
    assert "right on 100% of the pixels, against 0% before" in said.stdout, said.stderr
    rule.unlink()
    assert read_stripes(shutil.move(tmp_path / "mine", tmp_path / "moved")) == CORRECTED


@pytest.mark.parametrize(
    "shape", [shapely.Point(100, 30), shapely.LineString([(90, 9), (110, 50)]), shapely.box(90, 9, 110, 50)]
)
def test_any_shape_in_any_crs_teaches_from_an_orthomosaic(flights, rule, shape):
    labels = on_ground([shape], **{"Class": ["Healthy"], "image": ["july.tif"]}).to_crs(4326)
    taught = geoleaf.teach(flights, labels=labels, start_from=rule, progress=ignore)
    assert read_stripes(taught.folder) == CORRECTED
    assert taught.held_out is None


@pytest.mark.parametrize(("object_size", "model"), [(None, "leaf"), ("60cm", "canopy")])
def test_a_marker_chooses_the_model_that_score_takes(tmp_path, object_size, model):
    photo = tmp_path / "0.png"
    Image.fromarray(props.with_marker(stripes().repeat(3, axis=0), (100, 100), 60)).save(photo)
    labels = clicks(["0.png"]).assign(y=5)
    taught = geoleaf.teach(photo, labels=labels, object_size=object_size, progress=ignore)
    assert open_model(taught.folder).base.card.name == model


def test_scribbles_that_only_take_from_a_class_get_a_caution(photos, rule):
    events = []
    geoleaf.teach(photos, labels=clicks(), start_from=rule, progress=events.append)
    both = pd.concat([clicks(), clicks(label="infected").assign(x=140)])
    geoleaf.teach(photos, labels=both, start_from=rule, progress=events.append)
    assert sum("take pixels from 'infected'" in getattr(each, "message", "") for each in events) == 1


def test_corrections_that_the_model_does_not_make_get_a_caution(photos, rule):
    def said(labels):
        events = []
        geoleaf.teach(photos, labels=labels, start_from=rule, progress=events.append)
        return " ".join(getattr(each, "message", "") for each in events)

    assert "still wrong" not in said(clicks())
    on_green = [clicks().assign(x=x) for x in (55, 60, 65)]
    outvoted = pd.concat([*on_green, clicks(["0.png"], "dead").assign(x=58)])
    assert "still wrong under 1 of 1 correction to 'dead'" in said(outvoted)


def test_a_later_stroke_covers_an_earlier_one(flights, rule):
    shapes = [shapely.box(95, 20, 105, 40), shapely.box(90, 9, 110, 50)]
    labels = on_ground(shapes, **{"class": ["dead", "healthy"], "drawn_at": ["2026-07-01", "2026-07-02"]})
    taught = geoleaf.teach(flights[0], labels=labels, start_from=rule, progress=ignore)
    assert taught.card.training_data[-1] == "1 scribble on 1 image"
    assert read_stripes(taught.folder) == CORRECTED


def test_a_taught_model_can_be_taught_further(photos, rule):
    first = geoleaf.teach(photos, labels=clicks(), start_from=rule, progress=ignore)
    second = geoleaf.teach(
        photos, labels=clicks(label="soil").assign(x=180), start_from=first, progress=ignore
    )
    assert read_stripes(second.folder) == [0, 1, 1, 2, 0]


def test_tiles_and_probabilities_give_the_same_classes(photos):
    stroke = gpd.GeoDataFrame({"image": ["0.png"], "class": ["dead"]}, geometry=[shapely.box(90, 9, 110, 50)])
    taught = geoleaf.teach(photos, labels=stroke, start_from="canopy", progress=ignore)
    segmenter = open_segmenter(open_model(taught.folder))
    image = ArrayImage(stripes(9))
    whole = classify(image, segmenter, workers=1)
    assert (whole[:, 90:110] == 3).mean() > 0.95
    segmenter.tile_shape = TileShape(90, 90)
    assert (classify(image, segmenter, workers=1) == whole).all()
    chances = segmenter.probabilities(stripes(9))
    assert (chances.argmax(axis=0) == segmenter.segment(stripes(9))).all()
    assert np.allclose(chances.sum(axis=0), 1, atol=1e-5)


def test_a_model_is_refused_once_the_method_that_it_corrects_has_changed(photos, monkeypatch):
    taught = geoleaf.teach(photos, labels=clicks(label="dead"), start_from="canopy", progress=ignore)
    assert json.loads((taught.folder / "card.json").read_text())["reads_field"]
    monkeypatch.setattr(store, "METHOD", "a later method")
    with pytest.raises(GeoleafError, match="another version of 'canopy'"):
        open_model(taught.folder)
    (taught.folder / "lesson.npz").unlink()
    with pytest.raises(GeoleafError, match=r"lesson\.npz could not be read"):
        open_model(taught.folder)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (clicks().drop(columns="image"), "Add a column called image"),
        (clicks(["other.png"]), "No scribble lies on"),
        (clicks(label="stripy"), "nothing says which class 'stripy' is"),
        (clicks().assign(x=["100", "left"]), "is not a number"),
        (clicks().rename(columns={"x": "column", "y": "row"}), "give a table the columns x and y"),
        (clicks().drop(columns="class"), "no column called class"),
    ],
)
def test_unclear_scribbles_are_refused(photos, rule, tmp_path, labels, message):
    with pytest.raises(GeoleafError, match=message):
        geoleaf.teach(photos, tmp_path / "mine", labels=labels, start_from=rule, progress=ignore)
    assert not (tmp_path / "mine").exists()


def test_a_model_may_not_take_a_built_in_ones_name(photos, rule, tmp_path):
    with pytest.raises(GeoleafError, match="'leaf' is a built-in model's name"):
        geoleaf.teach(photos, tmp_path / "leaf", labels=clicks(), start_from=rule, progress=ignore)


def test_a_scribble_must_say_which_flight_it_is_of(flights, rule):
    labels = on_ground([shapely.Point(100, 30)], **{"class": ["healthy"]})
    with pytest.raises(GeoleafError, match=r"could be on any of 'june\.tif', 'july\.tif'"):
        geoleaf.teach(flights, labels=labels, start_from=rule, progress=ignore)
