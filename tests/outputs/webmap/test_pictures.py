"""From plots to their photos and frames, and on to overlays, in a browser."""

import dataclasses

import shapely

import geoleaf
from tests.support import cameras, painted
from tests.support.flights import SHOTS, seen_three_ways
from tests.support.map_runs import lon_lat, make_run, photos_of, without_shapes


def without_plots(run, images):
    return dataclasses.replace(run, plots=without_shapes(run.plots[:0]), images=images.assign(plot_id=None))


def test_a_plot_leads_to_its_pictures_and_each_to_its_overlay(open_map, tmp_path):
    model = painted.colour_model(tmp_path / "rule.onnx", resolution_cm=2)
    for run in seen_three_ways(tmp_path, model)[1:]:
        kind = run.record.kind
        shown = open_map(tmp_path / f"{kind}s" / "run" / "map.html", "phone")
        assert shown.texts("#worst h2") == ["Worst plots", f"Worst {kind}s, by severity"]
        assert f"{kind}s with no plot" not in shown.texts("#others h2")
        shown.page.click("#worst .row >> nth=0")
        plot = shown.text(".detail-heading h2")
        its_images = run.observations.loc[run.observations["plot_id"] == plot, "image"]
        assert set(shown.texts(f"section:has(> h2:text('Its {kind}s')) .name")) == set(its_images)
        shown.page.fill("#search", its_images.iloc[0])
        shown.page.press("#search", "Enter")
        assert plot in shown.texts("#detail .name")
        assert shown.page.locator(".close-up img").count() == 2
        shown.page.get_by_role("link", name="Open its overlay").click()
        shown.page.wait_for_function("document.images.length === 1 && document.images[0].naturalWidth > 0")
        shown.page.go_back()
        assert shown.text(".detail-heading h2") == its_images.iloc[0]


def test_frames_with_no_plots_are_drawn_on_their_reference(open_map, tmp_path):
    shot = next(iter(SHOTS.values()))
    cameras.write_frame(tmp_path / "flight" / "a.jpg", shot)
    reference = cameras.write_ortho(tmp_path / "coarse.tif", step=4)
    model = painted.colour_model(tmp_path / "rule.onnx", resolution_cm=2)
    run = geoleaf.score(tmp_path / "flight", tmp_path / "run", reference=reference, model=model)
    shown = open_map(tmp_path / "run" / "map.html")
    assert shown.colours_round("imagery", *run.images.geometry[0].centroid.coords[0])


def test_a_tap_on_a_frames_name_opens_that_frame(open_map):
    run = make_run([2, 90, 30], kind="frame")
    frames = (
        photos_of(run).to_crs(run.plots.crs).assign(image=["DJI_0001.JPG", "DJI_0002.JPG", "DJI_0003.JPG"])
    )
    footprints = shapely.buffer(frames.geometry.to_numpy(), [7, 6, 8], cap_style="square")
    shown = open_map(without_plots(run, frames.set_geometry(footprints, crs=frames.crs)))
    for row, name in enumerate(frames["image"]):
        shown.tap(*lon_lat(run, row, east_m=0.7))
        assert shown.text(".detail-heading h2") == name


def test_photos_keep_their_own_days_and_one_with_no_fix_is_accounted_for(open_map):
    run = make_run([60, 90, 70], kind="photo")
    photos = photos_of(run).assign(date=["2026-06-01", "2026-07-09", "2026-08-20"])
    photos.loc[2, "geometry"] = None
    shown = open_map(without_plots(run, photos))
    assert shown.text("#subtitle").startswith("1 Jun 2026 to 20 Aug 2026")
    assert [row["date"] for row in shown.downloaded()] == ["2026-07-09", "2026-08-20", "2026-06-01"]
    assert "for lack of a position: 1 photo." in shown.text("#off-map")
    shown.page.click("#others .row")
    assert shown.text(".detail-heading").startswith("day 1/IMG_2.jpg Photo · 20 Aug")
    assert "not drawn on the map" in shown.text("#detail")
