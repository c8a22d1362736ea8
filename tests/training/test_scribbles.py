from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely

import geoleaf
from geoleaf import GeoleafError
from geoleaf.models.store import open_model
from geoleaf.training.scribbles import scribble_dataset
from tests.support.labelled import Notices
from tests.support.painted import COLOURS, LOCAL, colour_model, paint, write_raster

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"
# One square of 20 cm on each stripe of the last painted plot.
SQUARES = [shapely.box(5.0, y, 5.2, y + 0.2) for y in (1.0, 1.8, 2.6, 3.8)]
NAMES = ["Background", "green ", "infected", "dead"]


@pytest.fixture(scope="module")
def ortho(tmp_path_factory):
    pixels, transform = paint()
    mask = np.full(pixels.shape[1:], 255, np.uint8)
    mask[:, :20] = 0
    return write_raster(tmp_path_factory.mktemp("field") / "ortho.tif", pixels, transform, mask=mask)


@pytest.fixture
def cut(ortho, tmp_path):
    def write_and_cut(names=NAMES, shapes=SQUARES, crs=LOCAL, column="class", resolution_cm=1.0, **options):
        layer = gpd.GeoDataFrame({column: names}, geometry=shapes, crs=LOCAL).to_crs(crs)
        layer.to_file(tmp_path / "scribbles.gpkg")
        card = open_model(colour_model(tmp_path / "m.onnx", resolution_cm)).card
        return scribble_dataset(ortho, tmp_path / "scribbles.gpkg", card, **options)

    return write_and_cut


def labelled_px(dataset):
    totals = {}
    for sample in dataset.samples:
        totals[sample.group] = totals.get(sample.group, 0) + np.count_nonzero(sample.load()[1])
    return list(totals.values())


@pytest.mark.parametrize(("crs", "resolution_cm"), [(LOCAL, 1), ("EPSG:4326", 2), ("EPSG:3857", 0.5)])
def test_chips_are_at_the_models_scale_with_labels_on_their_own_colour(cut, crs, resolution_cm):
    dataset = cut(crs=crs, resolution_cm=resolution_cm)
    assert labelled_px(dataset) == [(20 / resolution_cm) ** 2] * 4
    for number, sample in enumerate(dataset.samples):
        rgb, allowed = sample.load()
        assert sample.gsd_m == pytest.approx(resolution_cm / 100)
        assert set(np.unique(allowed)) == {0, 1 << number}
        assert (rgb[allowed > 0] == COLOURS[number]).all()


def test_overlaps_missing_pixels_and_crossed_outlines(cut):
    bow_tie = shapely.Polygon([(3, 1), (4, 2), (4, 1), (3, 2)])
    shapes = [
        shapely.box(1, 1, 1.1, 1.1),
        shapely.box(-1, 0.9, 6, 1.2),
        bow_tie,
        shapely.box(9, 9, 10, 10),
        None,
    ]
    notices = Notices()
    dataset = cut(["dead", "soil", "healthy/infected", "dead", "dead"], shapes, progress=notices)
    small, long, crossed = labelled_px(dataset)
    assert (small, crossed) == (100, pytest.approx(5000, rel=0.01))
    assert long == pytest.approx(580 * 30 - 100 - 400, abs=25)
    assert dataset.samples[-1].load()[1].max() == 0b0110
    assert "'polygon 4 (dead)', 'polygon 5 (dead)'" in notices.text


def test_numbers_need_a_map(cut):
    with pytest.raises(GeoleafError, match='--classes "1=CLASS,2=CLASS"'):
        cut([1.0, 1.0, 2.0, 2.0])
    dataset = cut([1, 1, 2, 2], column="Class", classes="1=unlabelled,2=dead")
    assert [sample.load()[1].max() for sample in dataset.samples] == [0b1000] * 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"column": "kind"}, "no column called class; it has 'kind'"),
        ({"names": ["soil", None, " ", "dead"]}, "polygon '2', '3' has no class"),
        ({"names": ["soil", "helthy", "dead", "dead"]}, "which class 'helthy' is"),
        ({"shapes": [shapely.box(90, 90, 91, 91)] * 4}, "polygons span x 90 to 91.*raster x"),
        ({"shapes": [shapely.box(0, 1, 0.1, 2)] * 4}, "no labelled polygon holds a pixel"),
        ({"resolution_cm": 0.1}, "more than twofold"),
    ],
)
def test_faults_are_refused(cut, options, message):
    with pytest.raises(GeoleafError, match=message):
        cut(**options)


def test_models_of_different_scales_are_evaluated_on_polygons(cut, ortho, tmp_path):
    cut(["soil", "healthy", "infected", "infected"])
    models = [tmp_path / "m.onnx", colour_model(tmp_path / "coarse.onnx", 2.0)]
    result = geoleaf.evaluate(models, ortho, tmp_path / "out", labels=tmp_path / "scribbles.gpkg")
    assert [each.scores.global_accuracy for each in result.models] == [0.75, 0.75]


@pytest.mark.parametrize(("classes", "is_yellow_diseased"), [(None, True), ("infected=healthy", False)])
def test_twenty_scribbles_teach_what_yellow_soybean_means(data, tmp_path, classes, is_yellow_diseased):
    ortho, plots = (data / "orthos" / "soybean" / name for name in ("ortho.tif", "plots.gpkg"))
    model, scribbles = tmp_path / "model", EXAMPLES / "soybean-scribbles.geojson"
    geoleaf.train(
        ortho, model, labels=scribbles, start_from="canopy", classes=classes, settings={"epochs": 3}
    )
    geoleaf.score(ortho, plots=plots, model=model, output=tmp_path / "run")
    table = pd.read_csv(tmp_path / "run" / "plots.csv")
    is_yellow = table["plot_id"].isin(["P0002", "P0005", "P0008", "P0011"])
    severity = table["severity_pct"]
    assert (severity[is_yellow] > 75).all() if is_yellow_diseased else (severity[is_yellow] < 15).all()
    assert (severity[~is_yellow] < 2).all()
    assert table["plant_frac"].between(0.3, 0.6).all()
