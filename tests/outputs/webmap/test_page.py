"""What goes into the file, checked without a browser."""

import dataclasses

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from geoleaf.core.errors import GeoleafError
from geoleaf.outputs.webmap import check_basemap, content, payload, write_map, write_season_map
from geoleaf.outputs.webmap.field_columns import check_map_columns
from geoleaf.outputs.webmap.middles import middles
from geoleaf.outputs.webmap.pictures import INDEX, Crop, MapTile, PictureIndex, Pyramid
from geoleaf.outputs.webmap.shapes import outlines
from geoleaf.outputs.webmap.short_names import short_names
from tests.support.map_runs import make_run, page_data, without_shapes


@pytest.mark.parametrize("has_positions", [True, False])
def test_a_huge_run_keeps_its_worst_and_a_fair_sample(tmp_path, monkeypatch, has_positions):
    monkeypatch.setattr(content, "MAX_PLOTS", 500)
    severity = np.random.default_rng(1).uniform(0, 40, 4000)
    severity[[7, 1234]] = 80, 95
    run = make_run(severity, columns=50, flags={2000: "low_cover"})
    write_map(
        run if has_positions else dataclasses.replace(run, plots=without_shapes(run.plots)),
        tmp_path / "map.html",
    )
    data = page_data(tmp_path / "map.html")
    assert 200 < len(data["ids"]) <= 500
    assert {"P8", "P1235", "P2001"} <= set(data["ids"])
    assert np.median(dict(data["surveys"][0]["plots"]["values"])["severity_pct"]) == pytest.approx(20, abs=3)
    assert data["thinning_note"].startswith("4,000 plots are too many to draw")


def test_a_season_shares_one_budget_for_pictures(tmp_path, monkeypatch):
    monkeypatch.setattr(payload, "PICTURE_BUDGET_BYTES", 40_000)
    tiles = [MapTile(0, x, y) for x in (0, 1) for y in (0, 1)] + [MapTile(1, 0, 0)]
    crops = [Crop(subject="plot", name=f"P{k}", number=k) for k in range(20)]
    index = PictureIndex(backdrop=Pyramid(west=0, north=0, pixel_m=1, tiles=tiles), crops=crops)
    files = {
        name: bytes(size)
        for items, size in ((tiles, 1000), (crops, 500))
        for i in items
        for name in (i.imagery, i.classes)
    }
    pictures = files | {INDEX: index.model_dump_json().encode()}
    runs = [
        dataclasses.replace(make_run([5] * 20, date=f"2026-08-0{day}"), pictures=pictures) for day in (1, 8)
    ]
    write_season_map(
        runs, pd.DataFrame({"plot_id": ["P1"], "audpc": 35}), tmp_path / "map.html", "severity_pct"
    )
    surveys = page_data(tmp_path / "map.html")["surveys"]
    assert [len(survey["backdrop"]["tiles"]) for survey in surveys] == [1, 5]
    assert [[crop["name"] for crop in survey["crops"]] for survey in surveys] == [
        [f"P{k}" for k in range(count)] for count in (8, 20)
    ]


def test_a_season_borrows_outlines_across_dates_and_projections(tmp_path):
    first, last = make_run([1, 2, 3], date="2026-08-01"), make_run([4, 5, 6], date="2026-08-08")
    first = dataclasses.replace(first, plots=first.plots.to_crs(4326))
    for plots in (last.plots[:2], without_shapes(last.plots)):
        runs = [first, dataclasses.replace(last, plots=plots)]
        write_season_map(
            runs, first.plots[["plot_id"]].assign(audpc=1), tmp_path / "map.html", "severity_pct"
        )
        earlier, later = (survey["plots"]["moves"] for survey in page_data(tmp_path / "map.html")["surveys"])
        assert later == pytest.approx(earlier, abs=2)


def test_field_book_entries_read_as_they_were_typed(tmp_path):
    write_map(make_run([1, 2], fields={"rep": [1, np.nan], "line": ["064.10", None]}), tmp_path / "map.html")
    assert page_data(tmp_path / "map.html")["fields"] == [["rep", ["1", ""]], ["line", ["064.10", ""]]]


def test_the_file_holds_the_design_columns_and_others_only_on_request(tmp_path):
    book = {"NAME": ["G1"], "Rep": [1], "Range": [2], "Pedigree": ["secret/cross"], "Yield": [73.46]}
    for asked, extra in ((None, []), ("yield", ["Yield"]), ("all", ["Pedigree", "Yield"])):
        settings = {"map_columns": check_map_columns(asked, book)}
        write_map(make_run([1], fields=book, settings=settings), tmp_path / "map.html")
        assert list(dict(page_data(tmp_path / "map.html")["fields"])) == ["NAME", "Rep", "Range", *extra]
        assert ("secret/cross" in (tmp_path / "map.html").read_text("utf-8")) == (asked == "all")
    with pytest.raises(GeoleafError, match=r"no column 'height'.*'Pedigree'"):
        check_map_columns("Yield, height", book)


@given(st.lists(st.text("ab_", max_size=4), min_size=1, max_size=5, unique=True))
def test_short_names_stay_distinct(cores):
    short = short_names([f"2026_TIFTON_{core}_final" for core in cores])
    assert len(set(short)) == len(cores)
    assert len(cores) == 1 or not any("TIFTON" in name for name in short)


@given(st.sets(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1))
def test_a_middle_is_well_inside_any_shape(squares):
    shape = shapely.union_all([shapely.box(x, y, x + 1, y + 1) for x, y in squares])
    assert shape.buffer(-0.1).contains(middles(np.array([shape]))[0])


def test_the_page_never_names_the_images_paths(tmp_path):
    run = make_run([1])
    run.record.inputs["images"] = [{"path": "/home/someone/secret-site/ortho.tif"}]
    write_map(run, tmp_path / "map.html")
    assert "secret-site" not in (tmp_path / "map.html").read_text("utf-8")


def test_base_maps_are_checked_by_name():
    assert (check_basemap(None), check_basemap(" Satellite")) == (None, "satellite")
    with pytest.raises(GeoleafError, match="'satellite', 'streets'"):
        check_basemap("moon")


SQUARE, HOLE = shapely.box(0, 0, 4, 4), shapely.box(1, 1, 2, 2)
SHAPES = [
    None,
    shapely.Polygon(),
    shapely.Point(1, 2),
    SQUARE.reverse(),
    SQUARE - HOLE,
    HOLE | shapely.box(5, 5, 7, 7),
]


@given(st.lists(st.sampled_from(SHAPES), max_size=6))
def test_rings_keep_each_shapes_area(shapes):
    rings = outlines(gpd.GeoSeries(shapes))
    areas = np.zeros(len(shapes))
    for owner, xy in zip(
        rings.ring_owners, np.split(rings.xy, np.cumsum(rings.ring_sizes))[:-1], strict=True
    ):
        x, y = xy.T
        areas[owner] += (x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2
    assert areas.tolist() == [shape.area if shape else 0 for shape in shapes]
    assert set(rings.ring_owners) == {row for row, shape in enumerate(shapes) if shape}
