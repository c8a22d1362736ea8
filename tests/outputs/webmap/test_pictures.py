"""From plots to their photos and frames, and on to overlays, in a browser."""

import dataclasses

import shapely

from tests.support.map_runs import lon_lat, make_run, photos_of, without_shapes


def without_plots(run, images):
    return dataclasses.replace(run, plots=without_shapes(run.plots[:0]), images=images.assign(plot_id=None))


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
