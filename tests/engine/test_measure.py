import numpy as np
import pytest
import shapely

from geoleaf.core.meter import Meter
from geoleaf.core.scene import COLOURS, ArrayImage
from geoleaf.core.segmenter import TileShape
from geoleaf.engine.measure import classify, measure
from geoleaf.engine.plan import Fit, plan_tiles
from geoleaf.engine.resample import Resampled
from geoleaf.engine.runner import Source, Threads
from geoleaf.models.backends import open_segmenter
from geoleaf.models.store import open_model
from tests.support import painted

CLASSES = np.random.default_rng(0).integers(0, 4, (331, 417)).astype(np.uint8)
IMAGE = ArrayImage(painted.COLOURS[CLASSES])
SHAPES = np.array(
    [
        shapely.box(10, 20, 300, 200),
        shapely.Point(200, 200).buffer(90),
        shapely.box(317, 0, 517, 50),
        shapely.Polygon(),
    ]
)


def segmenter_for(spec, tile_shape=None):
    segmenter = open_segmenter(open_model(spec), "cpu")
    segmenter.tile_shape = tile_shape or segmenter.tile_shape
    return segmenter


@pytest.fixture(scope="module")
def rule(tmp_path_factory):
    return painted.colour_model(tmp_path_factory.mktemp("model") / "rule.onnx")


def test_bands_are_summed_over_all_of_a_tile_that_is_much_reduced(rule):
    rgb = np.zeros((100, 4000, 3), np.uint8)
    rgb[:, :1000] = 255
    image = Resampled(ArrayImage(rgb), (20, 20), None)
    meter = Meter.of(COLOURS)
    shapes = np.array([shapely.box(*image.window)])
    parts = meter.parts(measure(Source(image), shapes, Threads(segmenter_for(rule)), meter=meter).sums)
    total, count = parts.of_plot[0, -1]
    assert total / count == pytest.approx(0.25, abs=0.002)
    assert count == parts.pixels[0] == parts.histograms[0, 0].sum()
    assert parts.histograms[0, 0, -1] == total


def test_counts_and_coverage_are_exact(rule):
    seen = measure(Source(IMAGE), SHAPES, Threads(segmenter_for(rule, TileShape(160, 160))))
    assert seen.plots.tolist() == [0, 1, 2]
    assert seen.counts[0].tolist() == np.bincount(CLASSES[20:200, 10:300].ravel()).tolist()
    assert seen.coverage.tolist() == [1, 1, 0.5]


@pytest.mark.parametrize("step", [(1, 1), (1.37, 0.8)])
@pytest.mark.parametrize("model", ["rule", "canopy"])
def test_tile_size_and_workers_change_no_count(rule, model, step):
    spec, source = rule if model == "rule" else model, Source(Resampled(IMAGE, step, None), sweep_px=200)
    usual = measure(source, SHAPES, Threads(segmenter_for(spec), 1))
    for shape, workers in ((TileShape(128, 160), 4), (TileShape(192, 192, fixed=True), 2)):
        assert np.array_equal(
            measure(source, SHAPES, Threads(segmenter_for(spec, shape), workers)).counts, usual.counts
        )


def test_classify_gives_every_pixel_and_255_for_the_missing(rule):
    valid = CLASSES != 2
    found = classify(ArrayImage(painted.COLOURS[CLASSES], valid), segmenter_for(rule, TileShape(160, 160)))
    assert np.array_equal(found, np.where(valid, CLASSES, 255))


def test_cores_are_fitted_to_each_stretch_of_plots():
    image = IMAGE.window._replace(x1=1000, y1=1000)
    shapes = shapely.box([90, 170, 530, 590], 90, [160, 235, 540, 600], 150)
    tiles = plan_tiles(image, shapes, (100, 100), fit=Fit(gap_px=20, step_px=8))
    assert [(tile.core[:2], tile.plots.tolist()) for tile in tiles] == [
        ((88, 88), [0]),
        ((168, 88), [1]),
        ((528, 88), [2, 3]),
    ]


@pytest.mark.parametrize("seed", range(20))
def test_fitted_cores_hold_each_pixel_of_each_plot_once(seed):
    rng = np.random.default_rng(seed)
    image = IMAGE.window._replace(x1=900, y1=700)
    corners = rng.uniform(-50, 900, (8, 2))
    shapes = shapely.box(*corners.T, *(corners + rng.uniform(1, rng.choice([10, 200]), (8, 2))).T)
    size = rng.integers(20, 200, 2).tolist()
    fit = Fit(int(rng.integers(0, 60)), int(rng.choice([1, 8, 32])))
    tiles = plan_tiles(image, shapes, size, 300, fit)
    cores = np.array([shapely.box(*tile.core) for tile in tiles])
    areas = np.zeros(len(shapes))
    for tile, core in zip(tiles, cores, strict=True):
        assert tile.core.width <= size[0]
        assert tile.core.height <= size[1]
        areas[tile.plots] += shapely.area(shapely.intersection(tile.shapes, core))
    assert areas == pytest.approx(shapely.area(shapely.intersection(shapes, shapely.box(*image))))
    assert shapely.union_all(cores).area == shapely.area(cores).sum()


def test_only_tiles_near_plots_are_planned():
    image = IMAGE.window._replace(x1=100_000, y1=100_000)
    shapes = np.array([shapely.box(90, 10, 110, 20), shapely.box(99_950, 99_950, 100_500, 99_960), None])
    tiles = plan_tiles(image, shapes, (100, 100))
    assert [(tile.core[:2], tile.plots.tolist()) for tile in tiles] == [
        ((0, 0), [0]),
        ((100, 0), [0]),
        ((99_900, 99_900), [1]),
    ]
