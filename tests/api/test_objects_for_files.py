"""An object gives the same result as the file that it stands for."""

import tomllib
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import rasterio
from rasterio.io import MemoryFile

import geoleaf
from geoleaf import GeoleafError
from geoleaf.api.arguments import as_path
from geoleaf.core.concerns import Concern
from geoleaf.files.in_memory import holding
from geoleaf.files.tables import read_table
from tests.support import painted, runs

NUMBERS = np.arange(24)
DESIGN = {"genotype": [f"G{n % 6}" for n in NUMBERS], "rep": (NUMBERS // 6).astype(str)}
INFECTED = 0.05 * (NUMBERS % 6) + np.random.default_rng(0).uniform(0, 0.02, 24)
LAYOUT = """
crs = "EPSG:32618"
corners = [[300000, 4000000], [300006, 4000000], [300006, 4000010], [300000, 4000010]]
columns = 3
ranges = 2
order = "serpentine"
"""


def run_of(infected, date="2026-09-15"):
    return runs.make_run(runs.measured(infected), date=date, **DESIGN)


def test_a_data_frame_reads_as_the_text_that_its_file_would_hold():
    frame = pd.DataFrame(
        {
            "plot_id": ["0101", "NA", " 7 "],
            "entry": [101, None, 103],
            "value": [0.1 + 0.2, 1e-9, np.nan],
            "date": pd.to_datetime(["2026-07-01", None, "2026-07-03"]),
            2026: ["a,b", 'c"\nd', ""],
        }
    )
    with holding():
        table = read_table(as_path(frame.set_index("plot_id"), "ratings"))
    assert table.to_dict("list") == {
        "plot_id": ["0101", "NA", "7"],
        "entry": ["101", "", "103"],
        "value": [repr(0.1 + 0.2), "1e-09", ""],
        "date": ["2026-07-01", "", "2026-07-03"],
        "2026": ["a,b", 'c"\nd', ""],
    }


def test_score_takes_a_raster_in_memory_and_a_field_book_as_a_data_frame(tmp_path):
    ortho = painted.write_raster(tmp_path / "field.tif", *painted.paint())
    plots = painted.plots()[["plot_id", "geometry"]]
    book = pd.DataFrame({"plot_id": plots["plot_id"], "cultivar": ["x", "y", "z"]})
    options = {"plots": plots, "field_book": book, "model": painted.colour_model(tmp_path / "m.onnx")}
    with MemoryFile(ortho.read_bytes()) as memory, memory.open() as dataset:
        run = geoleaf.score(dataset, **options)
    painted.assert_matches_truth(run.plots)
    assert list(run.plots["cultivar"]) == ["x", "y", "z"]


def test_an_open_raster_stands_for_its_file_only_if_it_shows_the_same_pixels(tmp_path):
    ortho = painted.write_raster(tmp_path / "field.tif", *painted.paint())
    with rasterio.open(ortho, "r+") as dataset:
        dataset.build_overviews([2])
    with rasterio.open(ortho) as whole, rasterio.open(ortho, overview_level=0) as halved:
        assert as_path(whole, "images") == ortho
        with rasterio.open(as_path(halved, "images")) as copy:
            assert (copy.shape, copy.transform) == (halved.shape, halved.transform)


def test_a_layout_may_be_a_dictionary(tmp_path):
    (tmp_path / "layout.toml").write_text(LAYOUT)
    keys = tomllib.loads(LAYOUT)
    keys["corners"] = np.array(keys["corners"])
    assert geoleaf.layout(keys).plots.equals(geoleaf.layout(tmp_path / "layout.toml").plots)
    with pytest.raises(GeoleafError, match="Did you mean 'ranges'"):
        geoleaf.layout(keys | {"rows": 2})


def test_runs_in_memory_give_the_season_and_the_ranks_of_their_folders(tmp_path):
    dated = [run_of(INFECTED / 2, "2026-09-01"), run_of(INFECTED)]
    folders = [run.save(tmp_path / str(number)) for number, run in enumerate(dated)]
    season, stored = geoleaf.season(dated), geoleaf.season(folders, tmp_path / "season")
    pd.testing.assert_series_equal(season.plots["audpc"], stored.plots["audpc"])
    sources = (tmp_path / "season", season, season.plots)
    first, *others = (geoleaf.genotypes(source, trait="audpc").table for source in sources)
    assert list(first["genotype"]) == ["G0", "G1", "G2", "G3", "G4", "G5"]
    for other in others:
        pd.testing.assert_frame_equal(other, first)
    assert geoleaf.export(season).path.is_file()


def test_a_change_to_a_run_in_memory_is_used_and_not_its_files(tmp_path):
    run = geoleaf.read(run_of(INFECTED).save(tmp_path))
    run.plots["genotype"] = run.plots["genotype"].replace("G0", "Renamed")
    assert geoleaf.genotypes(run, trait="severity_pct").table["genotype"][0] == "Renamed"


def test_a_plot_table_carries_its_scale_and_its_concerns(tmp_path):
    run = run_of(INFECTED)
    run = replace(run, record=run.record.with_concerns([Concern("In doubt.", "doubt")]))
    ratings = pd.DataFrame({"plot_id": run.plots["plot_id"], "rating": (9 - 25 * INFECTED).round()})
    with pytest.warns(geoleaf.ConcernWarning, match="In doubt"):
        calibrated = geoleaf.calibrate(run, ratings, trait="rating", scale="9-1")
        plots = calibrated.run.plots
        for table in (plots[plots["rep"] != "0"], calibrated.save(tmp_path) / "plots.csv"):
            ranking = geoleaf.genotypes(table, trait="score")
            assert ranking.table["genotype"][0] == "G0"
            assert [concern.code for concern in ranking.concerns] == ["doubt"]
        again = geoleaf.calibrate(run, apply=calibrated)
    pd.testing.assert_series_equal(again.run.plots["score"], plots["score"])


def test_the_wrong_kind_of_object_is_named():
    with pytest.raises(GeoleafError, match="ratings cannot be of type list"):
        geoleaf.calibrate(run_of(INFECTED), [1, 2], trait="rating")
    with pytest.raises(GeoleafError, match="Give a run, a season, a DataFrame or a path"):
        geoleaf.genotypes(3, trait="rating")
