"""Clicking a field's corners."""

import geopandas as gpd
import pandas as pd
import pytest
import shapely

X, Y = -8_590_000, 4_318_000
CORNERS = [(X, Y), (X + 30, Y + 4), (X + 27, Y + 25), (X - 2, Y + 20)]


@pytest.fixture
def grid(qgis):
    """On a Web Mercator map, where a map unit is 0.81 m."""
    qgis.resize(1200, 800)
    qgis.menu("Lay out")
    qgis.look_at((X - 10, Y - 10, X + 40, Y + 35), "EPSG:3857")
    qgis.press("grid.restart")
    usual = {"columns": 4, "ranges": 3, "first_id": 1, "range_step": 0, "column_gap": 0, "range_gap": 0}
    for name, value in (usual | {"id_prefix": "", "order": "serpentine"}).items():
        qgis.fill(f"grid.{name}", value)
    yield qgis
    qgis.shut("grid")


def test_the_grid_follows_the_pointer_and_a_dragged_corner(grid):
    for corner in CORNERS[:3]:
        grid.click(*corner)
    grid.mouse("Move", *CORNERS[3])
    assert list(grid.preview()) == [str(n) for n in range(1, 13)] and not grid.enabled("grid.save_button")
    grid.click(*CORNERS[3])
    cells = grid.preview()
    assert cells["5"][0] == cells["4"][3] and grid.enabled("grid.save_button")
    grid.fill("grid.order", "straight")
    assert grid.preview()["5"][0] == cells["1"][3]
    for kind, place in (("Press", CORNERS[0]), ("Move", (X - 4, Y - 3)), ("Release", (X - 4, Y - 3))):
        grid.mouse(kind, *place)
    assert grid.preview()["1"][0] == pytest.approx([X - 4, Y - 3], abs=0.3)
    grid.look_at((-77.2, 36.1, -77.1, 36.2), "EPSG:4326")
    lon_lat = gpd.GeoSeries.from_xy([X - 4], [Y - 3], crs=3857).to_crs(4326)[0].coords[0]
    assert grid.preview()["1"][0] == pytest.approx(lon_lat, abs=3e-6)


def test_an_impossible_grid_cannot_be_saved(grid):
    for number in (0, 1, 3, 2):
        grid.click(*CORNERS[number])
    assert "once round the field" in grid.text("grid.status") and not grid.enabled("grid.save_button")
    for _ in range(2):
        grid.click(X, Y, "Right")
    for corner in CORNERS[2:]:
        grid.click(*corner)
    grid.fill("grid.range_gap", 20)
    assert "do not fit" in grid.text("grid.status") and not grid.enabled("grid.save_button")


def test_the_engine_saves_exactly_what_was_previewed(grid, tmp_path):
    for corner in CORNERS:
        grid.click(*corner)
    details = {"first_id": 101, "range_step": 100, "id_prefix": 'é"', "column_gap": 0.5, "range_gap": 1.25}
    for name, value in details.items():
        grid.fill(f"grid.{name}", value)
    previewed = grid.preview()
    pd.DataFrame({"plot_id": list(previewed), "genotype": "Bailey"}).to_csv(
        tmp_path / "book.csv", index=False
    )
    grid.fill("grid.field_book", str(tmp_path / "book.csv"))
    (tmp_path / "mon essai.toml").write_text("# mine")
    gpd.GeoSeries.from_xy([X], [Y], crs=3857).to_file(tmp_path / "stakes.gpkg")
    grid.press("grid.save_button", saving_as=tmp_path / "stakes.gpkg")
    assert "would be lost" in grid.text("grid.status")
    grid.press("grid.save_button", saving_as=tmp_path / "mon essai")
    assert grid.text("grid.status").startswith("Saved")
    saved = gpd.read_file(tmp_path / "mon essai.gpkg").set_index("plot_id").geometry
    assert list(saved.index) == list(previewed) == grid.column("mon essai", "plot_id")
    assert grid.column("mon essai", "genotype") == ["Bailey"] * 12
    assert saved.index[4] == 'é"201'
    assert (
        max(saved[name].hausdorff_distance(shapely.Polygon(ring)) for name, ring in previewed.items()) < 0.002
    )
    assert (tmp_path / "mon essai.toml").read_text() == "# mine" and (tmp_path / "mon essai-2.toml").exists()
