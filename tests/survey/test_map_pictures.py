import io
import json

import geopandas as gpd
import numpy as np
import pytest
import rasterio
import shapely
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from geoleaf.core.errors import GeoleafError
from geoleaf.core.grid import Grid, Window
from geoleaf.core.observation import Observations
from geoleaf.core.scene import ArrayImage, Pixels
from geoleaf.outputs.webmap import backdrop, crops, previews
from geoleaf.outputs.webmap.pictures import INDEX, TILE_PX, read_index
from geoleaf.scenes.orthomosaic import open_orthomosaic
from geoleaf.survey.map_pictures import MapPictures
from tests.support.map_runs import CARD, UTM
from tests.support.painted import COLOURS, write_raster

HEALTHY, INFECTED = 1, 2


def decoded(content):
    return np.asarray(Image.open(io.BytesIO(content)))


def look(pictures, classes, shapes):
    """Show `pictures` one painted image, in which each shape is an upright box or None."""
    rows = np.flatnonzero(shapely.is_geometry(shapes))
    whole = Window(0, 0, *classes.shape[::-1])
    windows = [Window.around(*shapes[row].bounds).clipped(whole) for row in rows]
    counts = np.array([np.bincount(classes[window.slices(whole)].ravel(), minlength=4) for window in windows])
    seen = Observations(rows, counts, np.ones(len(rows)))

    def read_classes(window, step=1):
        return classes[window.slices(whole)][::step, ::step]

    pictures.add_crops(ArrayImage(COLOURS[classes]), read_classes, np.array(shapes), seen)


def pictures_for(count):
    return MapPictures(
        gpd.GeoDataFrame({"plot_id": [f"P{k}" for k in range(count)]}, geometry=[None] * count), CARD
    )


def crops_of(pictures):
    files = pictures.finish()
    return {
        crop.name: (decoded(files[crop.imagery]), decoded(files[crop.classes]))
        for crop in read_index(files).crops
    }


@given(st.integers(0, 1360), st.integers(0, 60))
def test_the_crop_holds_the_plots_own_worst_spot(x, y):
    classes = np.full((200, 1400), HEALTHY, np.uint8)
    classes[y : y + 40, x : x + 40] = INFECTED
    classes[50:60, (x + 700) % 1380 :][:, :10] = INFECTED  # a lesser spot
    classes[105:] = INFECTED  # the neighbour
    look(pictures := pictures_for(1), classes, [shapely.box(0, 0, 1400, 100)])
    rgb, found = crops_of(pictures)["P0"]
    assert (found == INFECTED).sum() == 40 * 40
    assert np.abs(rgb[found == INFECTED].mean(axis=0) - COLOURS[INFECTED]).max() < 8


@given(st.integers(0, 1400), st.integers(0, 300))
def test_the_crop_of_a_large_plot_holds_its_only_diseased_pixel(x, y):
    classes = np.full((301, 1401), HEALTHY, np.uint8)
    classes[y, x] = INFECTED
    look(pictures := pictures_for(1), classes, [shapely.box(0, 0, 1401, 301)])
    assert (crops_of(pictures)["P0"][1] == INFECTED).sum() == 1


def test_a_spotless_plot_shows_its_canopy():
    classes = np.zeros((100, 1000), np.uint8)
    classes[20:80, 900:960] = HEALTHY
    look(pictures := pictures_for(1), classes, [shapely.box(0, 0, 1000, 100)])
    assert (crops_of(pictures)["P0"][1] == HEALTHY).sum() == 60 * 60


def test_a_plot_keeps_the_worst_of_its_photos():
    pictures = pictures_for(2)
    for side in (10, 50, 30):
        classes = np.full((300, 400), HEALTHY, np.uint8)
        classes[:side, :side] = INFECTED
        look(pictures, classes, [None, shapely.box(0, 0, 400, 300)])
    assert {name: (found == INFECTED).sum() for name, (_, found) in crops_of(pictures).items()} == {
        "P1": 2500
    }


def test_only_the_worst_plots_keep_a_crop_and_stripped_ones_count(monkeypatch):
    monkeypatch.setattr(crops, "MAX_CROPS", 3)
    classes = np.full((100, 500), HEALTHY, np.uint8)
    for plot, diseased_rows in enumerate([10, 90, 0, 60, 20]):
        classes[:diseased_rows, 100 * plot : 100 * plot + 100] = INFECTED
    classes[5:, 200:300] = 0
    look(pictures := pictures_for(5), classes, [shapely.box(x, 0, x + 100, 100) for x in range(0, 500, 100)])
    assert list(crops_of(pictures)) == ["P1", "P3", "P2"]


def test_a_huge_plot_is_searched_in_bounded_time(monkeypatch):
    monkeypatch.setattr(crops, "SEARCH_PIXELS", 20_000_000)
    whole, read = Window(0, 0, 60_000, 60_000), []

    def read_classes(window, step=1):
        read.append(window.width * window.height)
        return np.full(window.shape_at(step), HEALTHY, np.uint8)

    class Green:
        window = whole

        def read(self, window):
            return ArrayImage(COLOURS[read_classes(window)]).read(Window(0, 0, window.width, window.height))

    pictures = pictures_for(0)
    pictures.add_photo("huge.tif", Green(), read_classes, np.array([0, 1, 0, 0]))
    assert list(crops_of(pictures)) == ["huge.tif"]
    assert sum(read) < 2 * crops.SEARCH_PIXELS  # the pieces overlap


def flat_ortho(path, colour, west, width_px):
    pixels = np.broadcast_to(np.uint8(colour)[:, None, None], (3, 100, width_px))
    return open_orthomosaic(write_raster(path, pixels, Affine(0.1, 0, west, 0, -0.1, 4_000_010), UTM))


def backdrop_colour(files, x, y):
    pyramid = read_index(files).backdrop
    point = gpd.GeoSeries([shapely.Point(x, y)], crs=UTM).to_crs(3857)[0]
    across, down = np.int64(np.array([point.x - pyramid.west, pyramid.north - point.y]) / pyramid.pixel_m)
    tile = Image.open(io.BytesIO(files[f"imagery-0-{across // TILE_PX}-{down // TILE_PX}.webp"]))
    return tile.convert("RGBA").getpixel((across % TILE_PX, down % TILE_PX))


def test_earlier_rasters_lie_on_top_and_seams_close(tmp_path):
    plots = gpd.GeoDataFrame(
        {"plot_id": ["A"]}, geometry=[shapely.box(300_000, 4e6, 300_020, 4_000_010)], crs=UTM
    )
    pictures = MapPictures(plots, CARD)
    for name, colour, west, width_px in (("a", 1, 300_000, 80), ("b", 2, 300_005, 70), ("c", 2, 300_012, 50)):
        pictures.add_backdrop(flat_ortho(tmp_path / f"{name}.tif", COLOURS[colour], west, width_px), None)
    files = pictures.finish()
    assert backdrop_colour(files, 300_006.5, 4_000_005) == pytest.approx([*COLOURS[1].tolist(), 255], abs=5)
    for x in np.linspace(300_011.8, 300_012.2, 9):
        assert backdrop_colour(files, x, 4_000_005) == pytest.approx([*COLOURS[2].tolist(), 255], abs=5)
    assert backdrop_colour(files, 300_019, 4_000_005)[3] == 0


def test_a_sparse_raster_is_sharp_at_its_plots_and_read_nowhere_else(tmp_path, monkeypatch):
    side, transform = 100_000, Affine(0.02, 0, 300_000, 0, -0.02, 4_000_000)
    corners = [(x, y) for x in (0, side - 200) for y in (0, side - 200)]
    profile = {"width": side, "height": side, "count": 3, "dtype": "uint8", "nodata": 0, "crs": UTM}
    with rasterio.open(
        tmp_path / "o.tif", "w", **profile, transform=transform, tiled=True, sparse_ok=True
    ) as out:
        for x, y in corners:
            out.write(np.tile(COLOURS[1][:, None, None], (200, 200)), window=((y, y + 200), (x, x + 200)))
    boxes = [shapely.box(*transform @ (x, y), *transform @ (x + 200, y + 200)) for x, y in corners]
    plots = gpd.GeoDataFrame({"plot_id": list("ABCD")}, geometry=boxes, crs=UTM)
    ortho, read = open_orthomosaic(tmp_path / "o.tif", near=plots), []
    monkeypatch.setattr(
        ortho, "preview", lambda at, step, real=ortho.preview: read.append(at) or real(at, step)
    )
    pictures = MapPictures(plots, CARD)
    pictures.add_backdrop(ortho, None)
    files = pictures.finish()
    assert sum(window.width * window.height for window in read) < backdrop.MAX_TILES * TILE_PX**2
    assert read_index(files).backdrop.pixel_m < 0.03
    for box in boxes:
        assert backdrop_colour(files, *box.centroid.coords[0]) == pytest.approx(
            [*COLOURS[1].tolist(), 255], abs=5
        )


class Coordinates:
    """A raster whose red and green are each reduced pixel's own column and row."""

    grid = Grid(None, Affine.identity(), 9000, 9000)

    def __init__(self):
        self.reads = []

    def preview(self, window, step):
        self.reads.append(shapely.box(*window))
        rows, columns = np.mgrid[window.y0 // step : window.y1 // step, window.x0 // step : window.x1 // step]
        return Pixels(np.dstack([columns, rows, rows]).astype(np.uint8), np.ones(rows.shape, bool))


@given(st.lists(st.tuples(*[st.integers(0, 99)] * 4), min_size=1, max_size=5), st.booleans())
def test_previews_are_whole_and_no_pixel_is_read_twice(boxes, striped):
    windows = [Window(*(45 * side for side in (x, y, x + w + 1, y + h + 1))) for x, y, w, h in boxes]
    got = dict(previews.read_previews(ortho := Coordinates(), windows, 45, striped=striped, threads=2))
    for number, window in enumerate(windows):
        assert (got[number][..., :3] == Coordinates().preview(window, 45).rgb).all()
    assert sum(box.area for box in ortho.reads) == shapely.union_all(ortho.reads).area


@pytest.mark.parametrize(
    ("index", "fix"), [(json.dumps({"format_version": 2}), "Upgrade"), ("{", "score the images again")]
)
def test_pictures_that_cannot_be_read_are_refused(index, fix):
    with pytest.raises(GeoleafError, match=fix):
        read_index({INDEX: index.encode()})
