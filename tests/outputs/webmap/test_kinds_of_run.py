"""Seasons, photos, frames, and runs with nothing to show, in a browser."""

import dataclasses

import numpy as np
import shapely

from geoleaf.core.card import ModelClass
from geoleaf.outputs import palette
from tests.support.map_runs import (
    CARD,
    lon_lat,
    make_run,
    photos_of,
    with_columns,
    without_shapes,
    write_season,
)


def test_the_date_slider_keeps_one_ramp(open_map, screen, tmp_path):
    run = write_season(tmp_path / "map.html")
    shown = open_map(tmp_path / "map.html", screen)
    legend = shown.text("#legend")
    assert shown.text("#date-shown") == "31 Aug 2026"
    assert shown.texts(".answer strong")[2] == "Up 26.0 points"
    assert shown.texts(".answer span")[2] == "in mean total severity over 20 days. 1 more lost canopy."
    assert shown.colours_round("fills", *lon_lat(run, 1)) == {palette.RAMP[4]}
    assert {palette.RAMP[6], palette.LOST_CANOPY} <= shown.colours_round("fills", *lon_lat(run, 3), 6)
    shown.page.fill("#date", "1")
    assert shown.colours_round("fills", *lon_lat(run, 1)) == {palette.RAMP[2]}
    assert shown.colours_round("fills", *lon_lat(run, 2)) == {palette.UNMEASURED}
    assert shown.text("#legend") == legend
    shown.page.keyboard.press("[")
    assert shown.texts(".answer strong")[2] == "First date"
    shown.page.click("#play")
    shown.page.locator("#date-shown", has_text="31 Aug").wait_for()
    assert shown.page.get_attribute("#play", "aria-pressed") == "false"


def test_audpc_change_and_the_progress_curve(open_map, screen, tmp_path):
    run = write_season(tmp_path / "map.html")
    shown = open_map(tmp_path / "map.html", screen)
    shown.page.select_option("#trait", "Change since last date")
    assert shown.texts("#worst .value") == ["50.0 points", "26.0 points", "2.0 points"]
    shown.page.select_option("#trait", "AUDPC")
    assert shown.texts("#worst .value") == ["1,850", "1,050", "630", "70"]
    assert shown.colours_round("fills", *lon_lat(run, 1)) == {palette.RAMP[3]}  # 21% on average, for 30 days
    shown.tap(*lon_lat(run, 2))
    assert shown.texts("#detail .flag") == ["Not measured on every date."]
    shown.page.select_option("#trait", "Total severity")
    assert "In the season: Not measured on every date." in shown.texts("#detail .note")
    assert shown.texts("#detail .dot") == ["1 Aug 2026: 10.0%", "31 Aug 2026: 60.0%"]
    assert "L" not in shown.page.get_attribute("#detail .curve", "d")


def test_photo_points_lie_on_their_plots(open_map, screen):
    run = make_run([2, 90, 30], kind="photo")
    photos = photos_of(run).assign(severity_pct=[60, 90, np.nan], plot_id=["P1", "P2", None])
    photos["flags"] = ["", "", "position_uncertain"]
    run = with_columns(run, total_severity_pct=run.plots["severity_pct"])  # which photos do not have
    shown = open_map(dataclasses.replace(run, images=photos), screen)
    assert palette.RAMP[5] in shown.colours_round("marks", *lon_lat(run, 0), 2)
    assert shown.texts("#others .name")[-1] == "day 1/IMG_2.jpg"
    shown.tap(*lon_lat(run, 0))
    assert shown.text(".detail-heading h2") == "day 1/IMG_0.jpg"
    shown.page.click("#detail .row")
    assert shown.text(".detail-heading h2") == "P1"
    shown.page.keyboard.press("Escape")
    shown.page.click("#fit")
    shown.page.uncheck("#images-switch input")
    assert palette.RAMP[5] not in shown.colours_round("marks", *lon_lat(run, 0), 2)


def test_a_frames_footprint_opens_from_outside_the_plots(open_map):
    run = make_run([2, 90], kind="frame")
    frames = photos_of(run).iloc[:1].to_crs(run.plots.crs)
    frames = frames.set_geometry(
        [shapely.box(*run.plots.total_bounds).buffer(1, join_style="mitre")], crs=frames.crs
    )
    shown = open_map(dataclasses.replace(run, images=frames))
    shown.tap(*lon_lat(run, 0, east_m=1.25))
    assert shown.text("#detail .detail-heading").startswith("day 1/IMG_0.jpg Frame")
    shown.tap(*lon_lat(run, 1))
    assert shown.text(".detail-heading h2") == "P2"


def test_plots_with_no_position_become_a_diagram(open_map, screen):
    run = make_run([2, 90, 30, 8], kind="photo", fields={"Row": [2, 2, 1, 1], "Column": [2, 1, 2, 1]})
    run = dataclasses.replace(run, plots=without_shapes(run.plots), images=without_shapes(photos_of(run)))
    shown = open_map(run, screen)
    assert "diagram, not to scale" in shown.text("#subtitle")
    assert shown.page.locator("#locate:visible, .leaflet-control-scale").count() == 0
    rgba, _ = shown.layer("fills")
    places = [
        np.argwhere((rgba == (*palette.to_rgb(palette.RAMP[k]), 255)).all(axis=2)).mean(0) for k in (0, 6, 1)
    ]
    assert np.sign(np.round(np.diff(places, axis=0) / 10)).tolist() == [[0, -1], [-1, 0]]
    shown.page.click("#worst .row >> nth=0")
    assert shown.texts("#detail .row .name") == ["day 1/IMG_1.jpg"]


def test_photos_stand_in_for_plots_where_there_are_none(open_map):
    run = make_run([2, 90, 30], kind="photo")
    photos = photos_of(run).assign(plot_id=None)
    photos.loc[2, "geometry"] = None
    shown = open_map(dataclasses.replace(run, plots=without_shapes(run.plots[:0]), images=photos))
    assert "3 photos" in shown.text("#subtitle")
    assert shown.texts("#worst .name") == [f"day 1/IMG_{number}.jpg" for number in (1, 2, 0)]
    shown.tap(*lon_lat(run, 1))
    assert shown.text("#detail .figure").startswith("90.0%")
    shown.page.get_by_role("button", name="Next").click()
    assert shown.text("#detail .figure").startswith("30.0%")


def test_a_stray_plot_does_not_shrink_the_field(open_map):
    run = make_run([2, 90, np.nan])
    run.plots.loc[2, "geometry"] = shapely.box(0, 0, 2, 2)
    shown = open_map(run)
    assert shown.on_screen(*lon_lat(run, 1))[0] - shown.on_screen(*lon_lat(run, 0))[0] > 200


def test_a_run_with_nothing_measured_says_so(open_map):
    shown = open_map(make_run([np.nan], date=None))
    assert shown.texts(".answer strong")[:2] == ["No values", "Unknown"]
    assert shown.page.is_disabled("#download")


def test_a_model_without_disease_classes_opens_on_what_it_measured(open_map):
    classes = (ModelClass(name="soil", role="non_plant"), ModelClass(name="crop", role="healthy"))
    run = make_run([0, 0], model=CARD.model_copy(update={"classes": classes}))
    unknown = dict.fromkeys(["severity_pct", "healthy_frac", "infected_frac", "green_cover"], np.nan)
    shown = open_map(with_columns(run, **unknown, soil_frac=0.2, crop_frac=1.0))
    assert shown.texts("#trait option") == ["Plant cover", "Class soil", "Class crop"]
    assert shown.texts("#worst .value") == ["80.0%", "80.0%"]
