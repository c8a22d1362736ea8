"""Rasters and polygons as other GIS and photogrammetry programs save them."""

import geopandas as gpd
import numpy as np
import pytest
import rasterio
import shapely
from affine import Affine
from PIL import Image
from pyproj import CRS

from geoleaf import GeoleafError
from geoleaf.core.events import listening
from geoleaf.core.grid import Window
from geoleaf.plots.polygons import buffered, read_plots
from geoleaf.scenes.orthomosaic import open_orthomosaic
from tests.support import painted
from tests.support.painted import assert_matches_truth, paint, write_raster

LOCAL_GRID = 'LOCAL_CS["Local Coordinates",UNIT["{}",{}],AXIS["Easting",EAST],AXIS["Northing",NORTH]]'


@pytest.mark.parametrize(("name", "world"), [("a.tif", "a.tfw"), ("a.png", "a.pgw"), ("a.jpg", "a.JGW")])
def test_a_picture_with_a_world_file_and_a_prj_file(tmp_path, score_painted, name, world):
    rgb, transform = paint(painted.UTM)
    Image.fromarray(rgb.transpose(1, 2, 0)).save(
        tmp_path / name, **{"quality": 98, "subsampling": 0} if name == "a.jpg" else {}
    )
    a, b, c, d, e, f = (transform @ Affine.translation(0.5, 0.5))[:6]
    (tmp_path / world).write_text("\n".join(map(str, (a, d, b, e, c, f))))
    with pytest.raises(GeoleafError, match="no CRS"):
        score_painted(tmp_path / name)
    (tmp_path / "a.prj").write_text(CRS(painted.UTM).to_wkt("WKT1_ESRI"))
    assert_matches_truth(score_painted(tmp_path / name).plots)


@pytest.mark.parametrize(("unit", "unit_m"), [("metre", 1), ("foot", 0.3048)])
def test_a_mosaic_and_plots_on_one_local_grid(tmp_path, score_painted, unit, unit_m):
    crs = LOCAL_GRID.format(unit, unit_m)
    rgb, transform = paint()
    mosaic = write_raster(tmp_path / "a.tif", rgb, Affine.scale(1 / unit_m) @ transform, crs)
    plots = painted.plots(painted.LOCAL).set_crs(crs, allow_override=True)
    plots.set_geometry(plots.scale(1 / unit_m, 1 / unit_m, origin=(0, 0))).to_file(tmp_path / "plots.gpkg")
    assert_matches_truth(score_painted(mosaic, plots=tmp_path / "plots.gpkg").plots)
    with pytest.raises(GeoleafError, match="nothing says how one lies on the other"):
        score_painted(mosaic)


@pytest.mark.parametrize("fill", [0, 255])
def test_the_stained_fringe_of_a_jpeg_collar_is_missing_in_any_window(tmp_path, fill):
    rgb = np.empty((3, 128, 128), np.uint8)
    rgb[:] = np.uint8([45, 130, 40])[:, None, None]
    is_collar = np.add.outer(np.arange(128), 2 * np.arange(128)) < 150
    rgb[:, is_collar] = fill
    path = write_raster(tmp_path / "a.tif", rgb, paint()[1], compress="jpeg", photometric="ycbcr", tiled=True)
    with rasterio.open(path) as stored:
        assert (np.abs(stored.read().astype(int) - fill).max(axis=0)[is_collar] > 6).sum() > 400
    mosaic = open_orthomosaic(path)
    valid = mosaic.read(mosaic.window).valid
    assert valid[~is_collar].all()
    assert valid[is_collar].sum() < 40
    for window in Window(0, 0, 128, 128).split(13):
        assert np.array_equal(mosaic.read(window).valid, valid[window.slices(mosaic.window)])


@pytest.mark.parametrize(
    ("encoding", "plot"),
    [("utf-8", "东区"), ("cp1252", "Œil"), ("cp1252", "Área"), ("gbk", "东区"), ("cp1251", "Делянка")],
)
def test_a_shapefile_that_names_no_code_page(tmp_path, encoding, plot):
    ids = [f"{plot}{number}" for number in range(3)]
    painted.plots().assign(plot_id=ids).to_file(tmp_path / "plots.shp", encoding=encoding)
    assert list(read_plots(tmp_path / "plots.shp")["plot_id"]) == ids
    (tmp_path / "plots.cpg").unlink()
    notices = []
    with listening(notices.append):
        assert list(read_plots(tmp_path / "plots.shp")["plot_id"]) == ids
    assert [".cpg" in notice.message for notice in notices] == [True] * (encoding != "utf-8")


def write_kml(path, folders):
    def placemark(name, shape):
        ring = " ".join(f"{x},{y}" for x, y in shape.exterior.coords)
        edge = (
            f"<outerBoundaryIs><LinearRing><coordinates>{ring}</coordinates></LinearRing></outerBoundaryIs>"
        )
        return f"<Placemark><name>{name}</name><Polygon>{edge}</Polygon></Placemark>"

    body = "".join(
        f"<Folder><name>{name}</name>{''.join(placemark(*each) for each in shapes)}</Folder>"
        for name, shapes in folders.items()
    )
    path.write_text(f'<kml xmlns="http://www.opengis.net/kml/2.2"><Document>{body}</Document></kml>')
    return path


def test_kml_folders_are_one_trial_unless_they_overlap(tmp_path):
    plots = painted.plots("EPSG:4326")
    rows = plots.to_numpy()
    folders = {"Rep 1": rows[:2], "Rep 2": rows[2:]}
    found = read_plots(write_kml(tmp_path / "a.kml", folders))
    assert list(found["plot_id"]) == list(plots["plot_id"])
    assert list(found["folder"]) == ["Rep 1", "Rep 1", "Rep 2"]
    folders["Boundary"] = [("field", plots.union_all().envelope)]
    with pytest.raises(GeoleafError, match=r"overlap.*layername"):
        read_plots(write_kml(tmp_path / "b.kml", folders))


def jagged_plot(radius_m, roughness_m):
    turns = np.linspace(0, 2 * np.pi, 20_000, endpoint=False)
    radii = radius_m + roughness_m * np.random.default_rng(0).uniform(-1, 1, len(turns))
    shape = shapely.Polygon(radii[:, None] * np.column_stack([np.cos(turns), np.sin(turns)]))
    return gpd.GeoDataFrame({"plot_id": ["A"]}, geometry=[shape], crs=painted.LOCAL)


def test_a_jagged_outline_is_simplified_for_the_buffer_or_refused():
    assert buffered(jagged_plot(10, 0.005), 0.1).area[0] == pytest.approx(np.pi * 9.9**2, rel=0.002)
    with pytest.raises(GeoleafError, match="plot 'A' is too jagged"):
        buffered(jagged_plot(500, 0.5), 0.1)
