"""Results in a QGIS that has no plugin."""

import sqlite3

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import geoleaf
from geoleaf.outputs import palette
from geoleaf.outputs.geopackage import Style, write_layer, write_styles
from geoleaf.outputs.layer_styles import layer_styles, run_styles
from geoleaf.outputs.qgis_style import trait_style
from tests.support import map_runs, qgis_desktop
from tests.support.counted_runs import DETECTOR, MILDEW, RUST, counted

SEVERITY = [0, 5, 15, 25, 40, 60, 100, np.nan, 2, np.nan, 90, 3]
FLAGS = {8: "low_cover", 9: "no_canopy", 10: "partial", 11: "partial;low_cover"}
IDS = ["0101", "=1+1", "<b>x</b>", "it's", *(f"P{n}" for n in range(5, 13))]
PX_PER_M, WEST, NORTH = 50, 299_999.5, 4_000_000.5


@pytest.fixture(scope="module")
def bare(prefix, tmp_path_factory):
    started = qgis_desktop.Desktop(prefix, qgis_desktop.clean_profile(tmp_path_factory.mktemp("bare")))
    assert started.algorithms() == {}
    yield started
    started.close()


@pytest.fixture
def run():
    return map_runs.make_run(SEVERITY, flags=FLAGS, ids=IDS)


def drawn(bare, folder, frame, styles):
    """The pixels round a point of each plot clear of its label, and the labels."""
    write_layer(frame, folder / "results.gpkg", "plots")
    write_styles(styles, folder / "results.gpkg")
    bare.new_project()
    bare.add_layer(f"{folder}/results.gpkg|layername=plots", "plots")
    labels = bare.render(
        "plots", folder / "map.png", (WEST, NORTH - 11, WEST + 11, NORTH), [11 * PX_PER_M] * 2
    )
    return np.asarray(Image.open(folder / "map.png").convert("RGB"), int), labels


def patch(picture, shape, up_m=0.8, radius_px=12):
    x, y = round((shape.centroid.x - WEST) * PX_PER_M), round((NORTH - shape.centroid.y - up_m) * PX_PER_M)
    return picture[y - radius_px : y + radius_px, x - radius_px : x + radius_px].reshape(-1, 3)


def share_of(pixels, colour):
    """Fills are 85% opaque, on white."""
    return (np.abs(pixels - (0.85 * np.array(palette.to_rgb(colour)) + 0.15 * 255)).max(axis=1) < 3).mean()


def test_a_result_opens_coloured_hatched_and_labelled(bare, run, tmp_path):
    picture, labels = drawn(bare, tmp_path, run.plots, layer_styles("plots", run.plots, run.record))
    patches, blue = [patch(picture, shape) for shape in run.plots.geometry], palette.LOST_CANOPY
    fills = [*palette.RAMP, palette.UNMEASURED, blue, blue, palette.RAMP[-1], blue]
    shares = [share_of(pixels, fill) for pixels, fill in zip(patches, fills, strict=True)]
    hatched = shares.pop(10)
    assert shares == [1] * 11
    assert 0.3 < hatched < 0.8 and patches[10][:, 1].max() > 120  # light lines on the darkest fill
    assert labels == sorted(IDS)


def test_a_trait_that_counts_lost_canopy_keeps_its_colour_under_hatching(bare, run, tmp_path):
    style = trait_style("severity_pct", palette.ramp_between(0, 100), "plot_id", counts_defoliation=True)
    picture, _ = drawn(bare, tmp_path, run.plots, [Style("plots", "total", style)])
    thin, bare_plot = (patch(picture, run.plots.geometry[row]) for row in (8, 9))
    assert 0.3 < share_of(thin, palette.RAMP[0]) < 0.8 and (thin[:, 2] - thin[:, 0]).max() > 60
    assert share_of(bare_plot, palette.LOST_CANOPY) == 1


def test_photos_are_coloured_points(bare, run, tmp_path):
    points = run.plots.set_geometry(run.plots.centroid)
    picture, labels = drawn(bare, tmp_path, points, layer_styles("plots", points, run.record))
    centres = [patch(picture, point, 0, 2) for point in points.geometry]
    assert [share_of(centres[step], colour) for step, colour in enumerate(palette.RAMP)] == [1] * 7
    assert labels == sorted(IDS)


def test_a_detectors_run_opens_on_its_lesions_which_are_rings_when_close(bare, tmp_path):
    run, path = counted([1, 6000]), tmp_path / "results.gpkg"
    run.lesions.loc[0, "class"] = MILDEW
    bare.new_project()
    for layer in ("plots", "lesions"):
        write_layer(getattr(run, layer), path, layer)
    write_styles(run_styles(run), path)
    for layer in ("plots", "lesions"):
        bare.add_layer(f"{path}|layername={layer}", layer)
    assert bare.legend("plots")[6:8] == ["lesions_per_m2 750 or more", "Not measured"]
    assert bare.legend("lesions") == [RUST, MILDEW]

    def round_the_first(reach_m):
        x, y = run.lesions.geometry[0].coords[0]
        bare.render(
            "lesions", tmp_path / "map.png", (x - reach_m, y - reach_m, x + reach_m, y + reach_m), [200] * 2
        )
        return np.asarray(Image.open(tmp_path / "map.png").convert("RGB"), int)

    close, colour = round_the_first(0.1), palette.to_rgb(palette.class_colours(DETECTOR)[2])
    ring = np.argwhere(np.abs(close - colour).max(axis=2) < 45)
    assert ring.mean(axis=0) == pytest.approx([99.5, 99.5], abs=1) and (close[100, 100] == 255).all()
    assert (round_the_first(5) == 255).all()


@pytest.mark.parametrize("edited", [False, True])
def test_scoring_again_from_a_terminal_while_the_result_is_open(bare, field, tmp_path, edited):
    options = {"plots": field / "plots.gpkg", "model": field / "rule.onnx", "overwrite": True}
    geoleaf.score(field / "field.tif", tmp_path, date="2026-09-01", **options)
    bare.new_project()
    bare.add_layer(f"{tmp_path}/results.gpkg|layername=plots", "open")
    if edited:  # which leaves SQLite's log beside the file
        bare.add_feature("open", None, plot_id="mine")
        bare.call("open", "commitChanges", False)
        assert (tmp_path / "results.gpkg-wal").exists()
    geoleaf.score(field / "field.tif", tmp_path, date="2026-09-15", **options)
    bare.new_project()
    bare.add_layer(f"{tmp_path}/results.gpkg|layername=plots", "again")
    assert (
        bare.column("again", "date")
        == list(pd.read_csv(tmp_path / "plots.csv")["date"])
        == ["2026-09-15"] * 3
    )
    assert sqlite3.connect(tmp_path / "results.gpkg").execute("pragma integrity_check").fetchall() == [
        ("ok",)
    ]
