"""The files of a run, read back with other readers, and what protects them."""

import csv
import json
import sqlite3
import subprocess
import sys

import fiona
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from exactextract import exact_extract

from geoleaf import GeoleafError
from geoleaf.core.columns import MEASURED
from geoleaf.core.events import Progress
from geoleaf.files.atomic import WORK_FOLDER
from geoleaf.outputs.run_folder import read_run
from tests.support import painted


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_ids_and_columns_survive_in_every_output(tmp_path, score_painted):
    ids = ["0101", "101", "1E3", "NA", "=1+1", 'é "<script>']
    plots = painted.plots().iloc[[0, 1, 2, 0, 1, 2]].assign(plot_id=ids, score=7, Date="x", fid=3, rep=1)
    run = score_painted(output=tmp_path / "out", plots=plots)
    columns = ["plot_id", "score_input", "Date_input", "fid_input", "rep", *MEASURED]
    columns += [index + over for index in ("ngrdi", "gli", "vari", "exg") for over in ("", "_canopy")]
    columns += ["red_mean", "green_mean", "blue_mean"]
    with (tmp_path / "out/plots.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    with fiona.open(tmp_path / "out/results.gpkg", layer="plots") as layer:
        features = [dict(feature.properties) for feature in layer]
    for table in (rows, features):
        assert list(table[0]) == columns
        assert [row["plot_id"].removeprefix("'") for row in table] == ids
    assert (rows[0]["score_input"], rows[0]["score"], features[0]["score"]) == ("7", "", None)
    assert run.plots["severity_pct"][1] == run.plots["severity_pct"][4]  # overlapping plots share pixels
    stored = read_run(tmp_path / "out")
    assert stored.record == run.record.model_validate_json(run.record.model_dump_json())
    pd.testing.assert_frame_equal(stored.observations, run.observations, check_dtype=False)


def test_the_class_raster_is_a_cog_that_exactextract_agrees_with(tmp_path, score_painted):
    ortho = painted.write_raster(tmp_path / "a.tif", *painted.paint(painted.UTM, turn_deg=0), painted.UTM)
    run = score_painted(ortho, tmp_path / "out")
    with rasterio.open(tmp_path / "out/classes/a.tif") as classes:
        assert classes.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
        assert (classes.nodata, classes.overviews(1), classes.colormap(1)[255][3]) == (255, [2], 0)
        full = classes.read(1)
        assert np.array_equal(classes.read(1, out_shape=(250, 350)), full[::2, ::2])
        assert full[0, 0] == 255
        checked = exact_extract(classes, painted.plots(), ["unique", "frac"], output="pandas")
    for ours, theirs in zip(run.plots.itertuples(), checked.itertuples(), strict=True):
        shares = dict(zip(theirs.unique, theirs.frac, strict=True))
        assert ours.green_cover == pytest.approx(shares[1], abs=0.002)
        assert ours.plant_frac == pytest.approx(1 - shares[0], abs=0.002)
        assert ours.dead_frac == pytest.approx(shares.get(3, 0) / (1 - shares[0]), abs=0.002)


def test_defoliated_and_unseen_plots_are_flagged_not_healthy(tmp_path, score_painted):
    pixels, transform = painted.paint(pixel_m=(0.004, 0.004))
    soil, green = (painted.COLOURS[number][:, None, None] for number in (0, 1))
    pixels[..., 600:] = soil
    pixels[:, 200:300, 650:1075] = green
    plots = painted.plots(painted.LOCAL)
    plots.loc[3] = ["far", shapely.box(50, 50, 52, 54)]
    ortho, model = painted.write_raster(tmp_path / "a.tif", pixels, transform), tmp_path / "m.onnx"
    table = score_painted(
        ortho,
        plots=plots.set_crs(painted.LOCAL),
        model=painted.colour_model(model, 0.3),
        calibration="peanut-leaf-spot",
    ).plots
    assert table["flags"].tolist() == ["", "low_cover", "no_canopy", "not_imaged"]
    assert table["score"].tolist() == pytest.approx([1, np.nan, np.nan, np.nan], nan_ok=True, abs=0.02)
    assert table["green_cover"].tolist() == pytest.approx([0.8, 0.1, 0, np.nan], nan_ok=True, abs=0.005)
    assert table.loc[2:, ["healthy_frac", "infected_frac", "dead_frac", "severity_pct"]].isna().all().all()


def test_the_buffer_is_in_true_metres(score_painted):
    table = score_painted(plots=painted.plots("EPSG:3857"), buffer="10cm").plots
    assert table["area_m2"].tolist() == pytest.approx([1.5 * 3.8] * 3, rel=1e-4)
    assert table["plant_frac"][0] == pytest.approx(3.1 / 3.8, abs=0.002)
    for buffer, message in (("10", "unit"), ("1m", "leaves nothing of plot '0101'"), ("-5cm", "inward")):
        with pytest.raises(GeoleafError, match=message):
            score_painted(buffer=buffer)


def test_overwrite_replaces_only_our_own_files(tmp_path, score_painted):
    folder = tmp_path / "field"
    painted.write_raster(folder / "a.tif", *painted.paint())
    score_painted(folder, folder)
    (folder / "notes.txt").write_text("mine")
    (folder / "classes/mine.txt").write_text("mine too")
    before = contents(folder)
    with pytest.raises(GeoleafError, match="--overwrite"):
        score_painted(folder, folder)
    assert contents(folder) == before
    (folder / "a.tif").rename(folder / "b.tif")
    run = score_painted(folder, folder, overwrite=True)
    assert [image["image"] for image in run.record.inputs["images"]] == ["b.tif"]
    assert sorted(path.name for path in (folder / "classes").iterdir()) == ["b.tif", "mine.txt"]
    assert (folder / "notes.txt").read_text() == "mine"


def test_a_users_file_with_one_of_our_names_is_never_replaced(tmp_path, score_painted):
    (tmp_path / "plots.csv").write_text("my field book")
    with pytest.raises(GeoleafError, match=r"plots\.csv.*did not write"):
        score_painted(output=tmp_path, overwrite=True)
    assert (tmp_path / "plots.csv").read_text() == "my field book"


def test_a_geopackage_that_is_open_corrupts_neither_version(tmp_path, score_painted):
    score_painted(output=tmp_path)
    qgis = sqlite3.connect(tmp_path / "results.gpkg", isolation_level=None)
    qgis.execute("PRAGMA journal_mode=WAL")
    qgis.execute("UPDATE observations SET image = 'edited'")
    score_painted(output=tmp_path, overwrite=True, plots=painted.plots()[:2])
    assert qgis.execute("SELECT count(*) FROM observations WHERE image = 'edited'").fetchone() == (3,)
    qgis.close()
    assert read_run(tmp_path).observations["image"].tolist() == ["field.tif"] * 2


def test_a_failed_run_leaves_the_earlier_one_intact(tmp_path, score_painted):
    out = tmp_path / "out"
    score_painted(output=out)
    before = contents(out)
    cut = painted.write_raster(tmp_path / "cut.tif", *painted.paint(), tiled=True)
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size // 2])
    with pytest.raises(GeoleafError, match=r"cut\.tif.*truncated"):
        score_painted(cut, out, overwrite=True)
    assert contents(out) == before

    def press_ctrl_c(event):
        if isinstance(event, Progress) and event.done == 1:
            raise KeyboardInterrupt

    for folder in (out, tmp_path / "new"):
        with pytest.raises(KeyboardInterrupt):
            score_painted(output=folder, overwrite=True, progress=press_ctrl_c)
    assert {name: raw for name, raw in contents(out).items() if name.parts[0] != WORK_FOLDER} == before
    assert [path.name for path in (tmp_path / "new").iterdir()] == [WORK_FOLDER]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
@pytest.mark.parametrize("limit_bytes", [3_000, 20_000, 60_000])
def test_a_full_disk_is_a_clear_error(tmp_path, score_painted, limit_bytes):
    import resource

    noise = painted.COLOURS[np.random.default_rng(0).integers(0, 4, (500, 700))].transpose(2, 0, 1)
    ortho = painted.write_raster(tmp_path / "a.tif", noise, painted.paint()[1])
    score_painted(ortho, tmp_path / "out")
    before, usual = contents(tmp_path / "out"), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit_bytes, usual[1]))
    try:
        with pytest.raises(GeoleafError, match="disk has room"):
            score_painted(ortho, tmp_path / "out", overwrite=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    after = contents(tmp_path / "out")
    assert {name: raw for name, raw in after.items() if name.parts[0] != WORK_FOLDER} == before


def test_a_run_from_a_newer_geoleaf_is_refused(tmp_path, score_painted):
    score_painted(output=tmp_path)
    record = json.loads((tmp_path / "run.json").read_text(encoding="utf-8"))
    assert record["format_version"] == 1
    (tmp_path / "run.json").write_text(json.dumps(record | {"format_version": 99}))
    with pytest.raises(GeoleafError, match="newer geoleaf"):
        read_run(tmp_path)


def test_scoring_on_a_cpu_needs_no_torch_telemetry_or_network(tmp_path, painted_ortho):
    script = (
        "import os, sys, geoleaf\n"
        "sockets = []\n"
        "sys.addaudithook(lambda e, _: e in ('socket.connect', 'socket.getaddrinfo') and sockets.append(e))\n"
        "geoleaf.score(sys.argv[1], sys.argv[2], device='cpu')\n"
        "print('torch' in sys.modules, os.environ['ORT_DISABLE_TELEMETRY'], sockets)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, painted_ortho, tmp_path], capture_output=True, text=True
    )
    assert done.stdout.strip() == "False 1 []", done.stderr
