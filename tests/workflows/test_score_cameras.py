"""Drones that carry several cameras, or write their tags in their own way."""

import cv2
import numpy as np
import pytest
from matplotlib import colormaps
from PIL import Image

from geoleaf.core.scene import Pixels
from geoleaf.scenes.camera.decoding import decode
from geoleaf.scenes.camera.quality import judge_quality
from geoleaf.scenes.camera.tags import read_tags
from tests.support import cameras, painted
from tests.support.cameras import Shot
from tests.support.flights import FRACTIONS, SHOTS, fly


def colour_mapped(rgb, name):
    grey = cv2.equalizeHist(cv2.GaussianBlur(rgb[..., 1], (0, 0), 2))
    return np.ascontiguousarray(colormaps[name](grey, bytes=True)[..., :3])


def assert_plot_is_right(run, plot):
    truth = painted.truth(plot)
    found = run.plots.set_index("plot_id").loc[plot, FRACTIONS]
    assert list(found) == pytest.approx([truth[name] for name in FRACTIONS], abs=0.02)


def test_only_one_cameras_colour_frames_are_scored(tmp_path, score_painted):
    folder = fly(tmp_path / "flight")
    shot = SHOTS["DJI_0002.JPG"]
    dead = np.broadcast_to(painted.COLOURS[3], cameras.field().shape).astype(np.uint8)
    for name, source in {"thermal": "InfraredCamera", "zoom": "ZoomCamera"}.items():
        xmp = cameras.dji_tags(shot) | {"drone-dji:ImageSource": source}
        cameras.write_frame(folder / f"{name}.jpg", shot, world=dead, xmp=xmp)
    cameras.write_frame(folder / "ndvi.jpg", shot, world=colour_mapped(cameras.field(), "RdYlGn"))
    run = score_painted(folder)
    left_out = run.images[~run.images["used"]].set_index("image")["flags"]
    assert {name: flags.split(";")[-1] for name, flags in left_out.items()} == {
        "ndvi.jpg": "false_colour",
        "thermal.jpg": "false_colour",
        "zoom.jpg": "other_camera",
    }
    for plot in painted.SHARES:
        assert_plot_is_right(run, plot)


def test_colour_maps_are_told_from_real_frames(data):
    for path in ("dji_park/images/DJI_0022.JPG", "dji_rtk_oblique/images/100_0005_0018.tif"):
        rgb = np.ascontiguousarray(decode(data / "frames" / path).rgb[::4, ::4])
        valid = np.ones(rgb.shape[:2], bool)
        assert not judge_quality(Pixels(rgb, valid)).is_false_colour
        for name in ("gray", "inferno", "jet", "RdYlGn", "viridis"):
            assert judge_quality(Pixels(colour_mapped(rgb, name), valid)).is_false_colour, name


@pytest.mark.parametrize("palette", ["inferno", "jet", "coolwarm", "viridis"])
def test_a_pale_heat_map_is_told_from_a_frame_with_a_blue_cast(data, tmp_path, palette):
    rgb = np.ascontiguousarray(decode(data / "frames/dji_park/images/DJI_0022.JPG").rgb[::4, ::4])

    def is_false_colour(picture):
        Image.fromarray(picture.astype(np.uint8)).save(tmp_path / "a.jpg", quality=90)
        return judge_quality(decode(tmp_path / "a.jpg")).is_false_colour

    assert is_false_colour(colour_mapped(rgb, palette) / 2 + 127)
    assert not is_false_colour(rgb * (0.7, 0.8, 1))


def test_a_gimbal_that_reports_zeros_is_placed_by_the_reference(tmp_path, score_painted):
    shot = Shot(3.6, 2.5, 7, yaw_deg=40)
    zeros = {f"drone-dji:Gimbal{angle}Degree": "+0.00" for angle in ("Yaw", "Pitch", "Roll")}
    frame = cameras.write_frame(tmp_path / "a.jpg", shot, xmp=cameras.dji_tags(shot, rtk=False) | zeros)
    assert score_painted(frame).plots[FRACTIONS].isna().all(axis=None)
    assert_plot_is_right(score_painted(frame, reference=cameras.write_ortho(tmp_path / "r.tif", 4)), "0102")


@pytest.mark.parametrize(
    "form",
    [
        '<s:{0} s:Roll="1" s:Pitch="{1}" s:Yaw="30"/>',
        '<s:{0}><rdf:Description s:Roll="1" s:Pitch="{1}" s:Yaw="30"/></s:{0}>',
        '<s:{0} rdf:parseType="Resource"><s:Roll>1</s:Roll><s:Pitch>{1}</s:Pitch><s:Yaw>30</s:Yaw></s:{0}>',
    ],
)
def test_skydios_camera_angles_are_told_from_its_other_angles(tmp_path, form):
    pitches = {"VehicleOrientationNED": 2, "CameraOrientationNED": -88, "CameraOrientationFLU": 88}
    body = "".join(form.format(*each) for each in pitches.items()).replace("s:", "drone-skydio:")
    packet = f"<x:xmpmeta><rdf:RDF><rdf:Description>{body}</rdf:Description></rdf:RDF></x:xmpmeta>"
    Image.new("RGB", (8, 6)).save(tmp_path / "a.jpg", xmp=packet.encode())
    tags = read_tags(tmp_path / "a.jpg")
    assert tags.is_from_drone
    assert tags.attitude[:3] == (30, -88, 1)


@pytest.mark.parametrize(("distance", "why"), [(None, "how much ground"), ("7m", "several plots")])
def test_a_wide_picture_is_never_given_to_the_plot_beneath(tmp_path, score_painted, distance, why):
    view = Shot(3.4, 2).view()
    path = cameras.save(tmp_path / "a.jpg", view, at=(3.4, 2), error_m=0.02, FocalLengthIn35mmFilm=30)
    run = score_painted(path, distance=distance)
    assert run.plots[FRACTIONS].isna().all(axis=None)
    assert run.images[["plot_id", "plot_source"]].isna().all(axis=None)
    assert why in run.images["note"][0]
