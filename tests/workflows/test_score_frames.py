import cv2
import numpy as np
import pandas as pd
import pytest
import shapely
from pyproj import Transformer

import geoleaf
from geoleaf.outputs.run_folder import read_run
from tests.support import cameras, painted, solved
from tests.support.cameras import Shot
from tests.support.flights import FRACTIONS, SHOTS, fly, seen_three_ways


def assert_is_the_painted_field(table, tolerance=0.02):
    truth = pd.DataFrame([painted.truth(plot) for plot in painted.SHARES])
    np.testing.assert_allclose(table[FRACTIONS], truth[FRACTIONS], atol=tolerance)
    np.testing.assert_allclose(table["area_m2"], 6.8, atol=0.01)
    assert list(table["flags"]) == [""] * 3


def test_an_orthomosaic_frames_and_photos_agree(tmp_path, rule_model):
    indices = ["ngrdi", "gli_canopy", "red_mean"]
    mosaic, frames, photos = seen_three_ways(tmp_path, rule_model)
    assert [run.record.kind for run in (mosaic, frames, photos)] == ["orthomosaic", "frame", "photo"]
    for run in (frames, photos):
        np.testing.assert_allclose(run.plots[FRACTIONS], mosaic.plots[FRACTIONS], atol=0.02)
        np.testing.assert_allclose(run.plots[indices], mosaic.plots[indices], atol=0.02)
        assert_is_the_painted_field(run.plots)
    assert photos.plots["coverage"].isna().all()

    # Several frames show each plot, and their areas are not added.
    assert frames.plots["n_images"].min() >= 2
    assert frames.plots["coverage"].between(0.99, 1).all()
    np.testing.assert_allclose(frames.observations.groupby("plot_id")["weight"].sum(), 1, atol=0.03)
    stored = read_run(tmp_path / "frames/run").images
    assert list(stored["image"]) == list(SHOTS)
    assert set(stored["position_source"]) == {"tags"}
    assert stored["position_error_m"].between(0.03, 0.25).all()
    assert all((tmp_path / "frames/run" / name).is_file() for name in stored["overlay"])
    for footprint, shot in zip(stored.to_crs(painted.LOCAL).geometry, SHOTS.values(), strict=True):
        corners = shot.ground_of([(0, 0), (800, 0), (800, 600), (0, 600)])
        assert shapely.distance(footprint.exterior, shapely.points(corners)).max() < 0.06


def test_a_reference_corrects_gps_height_and_a_reversed_yaw(tmp_path, score_painted):
    errors = [{"yaw_error_deg": 180}, {"yaw_error_deg": -20, "height_error_m": 1.5}, {}]
    shots = {name: Shot(shot.x, 2.5, 7, shot.yaw_deg, 3) for name, shot in SHOTS.items()}
    for (name, shot), error in zip(shots.items(), errors, strict=True):
        cameras.write_frame(tmp_path / "flight" / name, shot, gps_error_m=(2.1, -0.9), **error)
    reference = cameras.write_ortho(tmp_path / "flight" / "coarse.tif", step=4)
    run = score_painted(tmp_path / "flight", reference=reference)
    assert set(run.images["position_source"]) == {"reference"}
    assert_is_the_painted_field(run.plots)


def test_frames_without_rtk_give_a_scouting_map_and_no_plot_values(tmp_path, score_painted):
    run = score_painted(fly(tmp_path / "flight", gps_error_m=(0.5, 0.5)))
    assert run.plots[FRACTIONS].isna().all(axis=None)
    assert set(run.plots["flags"]) == {"not_imaged;position_uncertain"}
    assert set(run.images["flags"]) == {"position_uncertain"}
    assert run.images["severity_pct"].notna().all()
    assert set(run.images.geom_type) == {"Polygon"}
    assert any("--reference" in notice for notice in run.record.notices)


def test_frames_with_no_plots_give_only_the_image_table(tmp_path, score_painted):
    cameras.write_frame(tmp_path / "flight" / "a.jpg", Shot(3, 2), gps_error_m=(1, 0))
    cameras.save(tmp_path / "flight" / "b.jpg", Shot(4, 2).view(), xmp=cameras.dji_tags(Shot(4, 2)))
    score_painted(tmp_path / "flight", tmp_path / "run", plots=None)
    run = read_run(tmp_path / "run")
    assert run.plots.empty
    assert run.images["severity_pct"].notna().all()
    assert list(run.images["flags"]) == ["position_uncertain", "position_uncertain;no_scale"]
    assert list(run.images.geometry.isna()) == [False, True]
    assert [each.gsd_mm for each in geoleaf.inspect(tmp_path / "flight").images] == [
        pytest.approx(10, 0.01),
        None,
    ]


def test_an_rtk_frame_with_a_reversed_yaw_gives_no_plot_values(tmp_path, score_painted):
    folder = fly(tmp_path / "flight")
    cameras.write_frame(folder / "DJI_0004.JPG", Shot(3.0, 2.5), yaw_error_deg=180)
    (folder / "DJI_0005.JPG").write_bytes((folder / "DJI_0001.JPG").read_bytes()[:20_000])
    run = score_painted(folder)
    assert list(run.images["flags"].str.split(";").str[-1]) == [
        "",
        "",
        "",
        "position_uncertain",
        "unreadable",
    ]
    assert set(run.observations["image"]) == set(SHOTS)
    assert_is_the_painted_field(run.plots)


def test_solved_cameras_find_the_canopy_without_tags_or_a_surface_model(tmp_path, score_painted):
    for name, shot in SHOTS.items():
        cameras.save(tmp_path / "flight" / name, shot.view())
    run = score_painted(tmp_path / "flight", poses=solved.metashape(tmp_path, SHOTS))
    np.testing.assert_allclose(run.images["height_m"], [6, 7, 6], atol=0.05)
    assert_is_the_painted_field(run.plots)


def test_a_blurred_view_gives_way_to_a_sharp_one(tmp_path, score_painted):
    shots = {"a.jpg": Shot(3, 2.5, 8), "b.jpg": Shot(4, 2.5, 8)}
    cameras.write_frame(tmp_path / "flight" / "a.jpg", shots["a.jpg"])
    soft = cv2.GaussianBlur(cameras.field(), (0, 0), 8)
    cameras.write_frame(tmp_path / "flight" / "b.jpg", shots["b.jpg"], world=soft)
    run = score_painted(tmp_path / "flight", poses=solved.opensfm(tmp_path, shots))
    assert list(run.images["flags"]) == ["", "blurred"]
    weights = run.observations.query("plot_id == '0102'").set_index("image")["weight"]
    assert weights["b.jpg"] < 0.01 < 0.98 < weights["a.jpg"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"gsd": "1mm"}, "--gsd is for handheld photos, and these are drone frames"),
        ({"plots": painted.plots().set_geometry(painted.plots().translate(900, 0))}, "No plot overlaps"),
        ({"distance": "80m"}, "typical frame has pixels of"),
        ({"distance": "0m"}, "more than 0"),
    ],
)
def test_refusals(tmp_path, score_painted, options, message):
    cameras.write_frame(tmp_path / "DJI_0001.JPG", Shot(3, 2))
    with pytest.raises(geoleaf.GeoleafError, match=message):
        score_painted(tmp_path / "DJI_0001.JPG", **options)


def test_an_orthomosaic_among_frames_is_not_taken_for_one(tmp_path, score_painted):
    cameras.write_frame(tmp_path / "DJI_0001.JPG", Shot(3, 2))
    cameras.write_ortho(tmp_path / "odm_orthophoto.tif", step=10)
    with pytest.raises(geoleaf.GeoleafError, match=r"two kinds.*--reference"):
        score_painted(tmp_path)


def test_the_park_flight_gives_no_values_for_small_plots_by_its_tags(tmp_path, data, score_painted):
    model = painted.colour_model(tmp_path / "coarse.onnx", resolution_cm=12.8)
    plots = painted.plots().set_crs(32615, allow_override=True)
    plots.geometry = [shapely.box(x, 5188170, x + 2, 5188172) for x in (576715, 576718, 576721)]
    run = score_painted(data / "frames/dji_park/images", plots=plots, model=model)
    assert run.plots["n_images"].sum() == 0
    assert run.plots["flags"].str.contains("position_uncertain").all()
    assert run.images["flags"].str.contains("position_uncertain").all()
    fitted = pd.read_csv(data / "frames/dji_park/fitted_poses.csv")
    x, y = Transformer.from_crs(4326, 32615).transform(run.images["latitude"], run.images["longitude"])
    assert (np.hypot(x - fitted["centre_x"], y - fitted["centre_y"]) < run.images["position_error_m"]).all()


def test_a_near_infrared_frame_is_not_scored(data, score_painted):
    with pytest.raises(geoleaf.GeoleafError, match="near-infrared"):
        score_painted(data / "frames/sensefly", plots=None, model="auto")
