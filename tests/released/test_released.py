"""What each release stored still opens whole. The archives are simulated, and `store.py` makes them."""

import json
import shutil
import tarfile
import zipfile
from pathlib import Path

import geopandas as gpd
import numpy as np
import openpyxl
import pandas as pd
import pyogrio
import pytest

import geoleaf
from geoleaf.models.backends import open_segmenter
from geoleaf.models.store import open_model
from geoleaf.outputs.run_folder import read_run
from tests.support.runs import read_csv
from tests.support.spotted import spotted

ARCHIVES = sorted(Path(__file__).parent.glob("*.tar.xz"))


@pytest.fixture(scope="module", params=ARCHIVES, ids=lambda path: path.name.partition(".")[0])
def stored(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(request.param) as archive:
        archive.extractall(folder, filter="data")
    return folder


def assert_holds(now, then):
    """Every key that was stored is read back as it was. Keys may have been added since."""
    if isinstance(then, dict):
        for key in then.keys() - {"files"}:
            assert_holds(now[key], then[key])
    elif isinstance(then, list):
        for ours, theirs in zip(now, then, strict=True):
            assert_holds(ours, theirs)
    else:
        assert now == then


def assert_same_table(now, then):
    """A CSV file has the stored one's columns, in their order, and its values."""
    now, then = read_csv(now), read_csv(then)
    pd.testing.assert_frame_equal(now[[name for name in now if name in then]], then, atol=1e-3)


@pytest.mark.parametrize("name", ["calibrated", "photo_run"])
def test_a_run_is_read_whole(stored, name):
    folder = stored / name
    run = read_run(folder)
    assert_holds(run.record.model_dump(mode="json"), json.loads((folder / "run.json").read_text()))
    layers = {layer for layer, _ in pyogrio.list_layers(folder / "results.gpkg")} - {"layer_styles"}
    for layer in layers:
        then = pyogrio.read_dataframe(folder / "results.gpkg", layer=layer)
        pd.testing.assert_frame_equal(getattr(run, layer)[list(then)], then, check_dtype=False)
    assert len(layers) == (3 if name == "photo_run" else 2)
    assert sorted(run.pictures) == sorted(zipfile.ZipFile(folder / "pictures.zip").namelist())


def test_a_calibration_gives_a_stored_run_the_scores_that_it_gave_then(stored, tmp_path):
    geoleaf.calibrate(stored / "late", output=tmp_path, apply=stored / "calibrated/calibration.json")
    assert_same_table(tmp_path / "plots.csv", stored / "calibrated/plots.csv")
    assert (tmp_path / "classes/late.tif").read_bytes() == (stored / "late/classes/late.tif").read_bytes()
    assert (tmp_path / "map.html").read_text().count("data:image/webp") > 18


def test_a_new_run_takes_a_stored_calibration_and_joins_a_stored_run_in_a_season(stored, tmp_path):
    options = {"plots": stored / "plots.gpkg", "field_book": stored / "book.csv", "date": "2026-09-15"}
    options["calibration"] = stored / "calibrated"
    with pytest.raises(geoleaf.GeoleafError, match=r"is --model canopy-0\.2\."):
        geoleaf.score(stored / "late.tif", tmp_path / "late", **options)
    geoleaf.score(stored / "late.tif", tmp_path / "late", model="canopy-0.2", **options)
    assert_same_table(tmp_path / "late/plots.csv", stored / "calibrated/plots.csv")
    geoleaf.season([stored / "early", tmp_path / "late"], tmp_path / "season")
    assert_same_table(tmp_path / "season/season.csv", stored / "season/season.csv")


def test_a_season_that_mixes_the_canopy_models_names_the_old_one(stored):
    late = geoleaf.score(stored / "late.tif", plots=stored / "plots.gpkg", date="2026-09-15")
    with pytest.raises(geoleaf.GeoleafError, match=r"is --model canopy-0\.2\."):
        geoleaf.season([stored / "early", late])


def test_a_season_is_ranked_and_exported(stored, tmp_path):
    ranked = geoleaf.genotypes(stored / "season", tmp_path / "ranks", trait="audpc", spatial=False)
    assert list(ranked.table["genotype"]) == [f"G{number}" for number in range(6)]
    geoleaf.export(stored / "season", tmp_path / "season.xlsx")
    heading, *rows = openpyxl.load_workbook(tmp_path / "season.xlsx")["plots"].values
    then = read_csv(stored / "season/season.csv")
    assert [row[heading.index("audpc")] for row in rows] == list(then["audpc"])


def test_a_trained_model_scores_as_it_did_and_replaces_its_stored_run(stored, tmp_path):
    model = open_model(stored / "model")
    assert_holds(model.card.model_dump(mode="json"), json.loads((stored / "model/card.json").read_text()))
    folder = shutil.copytree(stored / "photo_run", tmp_path / "run")
    options = {"plots": stored / "plots.gpkg", "model": stored / "model", "gsd": "1mm", "overwrite": True}
    run = geoleaf.score(stored / "photos", folder, **options)
    assert run.record.model_sha256 == read_run(stored / "photo_run").record.model_sha256
    assert_same_table(folder / "images.csv", stored / "photo_run/images.csv")
    # The photos are 6 cm wide, which the releases did not yet flag.
    then = read_csv(stored / "photo_run/plots.csv")
    then.assign(flags=then["flags"].fillna("close_up")).to_csv(tmp_path / "then.csv", index=False)
    assert_same_table(folder / "plots.csv", tmp_path / "then.csv")


def test_a_trained_models_weights_still_fit_its_network(stored):
    import torch

    from geoleaf.models.torch_backend.networks import load_network

    model, (rgb, _) = open_model(stored / "model"), spotted(99)
    with torch.no_grad():
        logits = load_network(model)(torch.from_numpy(rgb / np.float32(255)).permute(2, 0, 1)[None])
    assert np.mean(logits[0].argmax(0).numpy() == open_segmenter(model, "cpu").segment(rgb)) > 0.99


def test_a_layout_gives_the_plots_that_it_gave_then(stored, tmp_path):
    now = geoleaf.layout(stored / "layout.toml", tmp_path / "plots.gpkg").plots
    then = gpd.read_file(stored / "plots.gpkg")
    assert now.drop(columns="geometry").to_dict("list") == then.drop(columns="geometry").to_dict("list")
    assert now.crs == then.crs and now.geom_equals_exact(then, 1e-6).all()
