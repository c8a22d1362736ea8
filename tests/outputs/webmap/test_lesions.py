"""Counted lesions on the web map."""

import dataclasses

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from geoleaf.core.concerns import BLIND_TO_CANOPY
from geoleaf.outputs import palette
from geoleaf.outputs.webmap import content, lesions, write_map, write_season_map
from tests.support.counted_runs import DETECTOR, MILDEW, counted
from tests.support.map_runs import CARD, lon_lat, page_data, photos_of, without_shapes

LIT = "#19e3ff"
_, RUST_COLOUR, MILDEW_COLOUR, _ = palette.class_colours(DETECTOR)


@pytest.fixture
def limit(monkeypatch):
    return lambda most: [monkeypatch.setattr(module, "MAX_LESIONS", most) for module in (content, lesions)]


def test_a_detectors_run_opens_on_its_lesions_and_claims_nothing_else(open_map, screen):
    run = counted([0, 30, 600, np.nan])
    shown = open_map(run, screen)
    assert shown.texts("#trait option")[:4] == [
        *("Lesions per m²", "Lesion count", "Count of rust", "Incidence of rust")
    ]
    assert shown.texts("#worst .value") == ["100.0", "5.0", "0.0"]
    fills = [shown.colours_round("fills", *lon_lat(run, row, north_m=1.6)) for row in range(4)]
    assert fills == [{palette.RAMP[0]}, {palette.RAMP[1]}, {palette.RAMP[6]}, {palette.UNMEASURED}]
    assert "Lesions only3 of 4 plots have no flag." in shown.texts(".answer dd")
    assert BLIND_TO_CANOPY.message in shown.text("#provenance")
    shown.tap(*lon_lat(run, 1, north_m=1.6))
    details = shown.text("#detail")
    assert "Lesion count 30 " in details and f"Count of {MILDEW} 0 " in details
    assert not {"severity", "cover", "score", "share of"} & set(shown.text("body").lower().split())
    shown.page.select_option("#trait", "Count of leaf")
    assert shown.texts("#worst .name")[:3] == ["0103", "0102", "0101"]


def test_lesions_are_rings_in_their_places_once_zoomed_in(open_map, screen):
    run = counted([1, 3000, *[0] * 58])
    run.lesions.loc[0, "class"] = MILDEW
    shown = open_map(run, screen)
    assert shown.text("#lesions-switch") == "Lesions: zoom in" and not shown.layer("lesions")[0].any()
    shown.tap(*lon_lat(run, 0))
    shown.page.get_by_role("button", name="Show its lesions").click()
    place = lon_lat(run, 0, north_m=1)
    assert MILDEW_COLOUR in shown.colours_round("lesions", *place, 8)
    assert not shown.colours_round("lesions", *place) and shown.texts("#lesion-keys li")[0] == "Rust"
    shown.tap(*place)
    assert shown.text(".tapped") == f"F{MILDEW[1:]} confidence 0.88"
    shown.page.keyboard.press("Escape")
    shown.page.uncheck("#lesions-switch input")
    assert not shown.layer("lesions")[0].any() and shown.page.is_hidden("#lesion-keys")


def test_the_scale_bar_fits_at_the_deepest_zoom(open_map):
    shown = open_map(counted([1, 3000]))
    shown.page.evaluate("() => { geoleaf.map.setZoom(geoleaf.map.getMaxZoom(), { animate: false }); }")
    shown.settle()
    bar = shown.page.locator(".leaflet-control-scale-line")
    assert bar.inner_text().endswith(("cm", "mm")) and 35 < bar.bounding_box()["width"] < 110


def test_a_semantic_run_opens_on_severity_and_its_rings_have_the_lesions_size(open_map):
    run = counted([1, 0, 5], cover=np.array([0.8, 0.8, 0.1]))
    run.lesions.loc[0, "area_mm2"] = np.pi * 200**2
    shown = open_map(run)
    assert shown.texts("#trait option")[0] == "Total severity"
    ring = palette.class_colours(run.record.model)[2]
    assert ring in shown.colours_round("lesions", *lon_lat(run, 0, east_m=0.2, north_m=1), 3)
    shown.page.select_option("#trait", "Median lesion size")
    assert shown.texts(".row .value") == ["50.0 mm²", "50.0 mm²", "No lesions"]


def test_all_of_a_large_ring_answers_and_the_tapped_one_is_marked(open_map, screen):
    run = counted([1, 0], cover=0.8)
    run.lesions.loc[0, "area_mm2"] = np.pi * 600**2
    shown = open_map(run, screen, "#plot=0101")
    shown.page.get_by_role("button", name="Show its lesions").click()
    shown.page.evaluate(
        "([x, y]) => { geoleaf.map.panTo([y, x], { animate: false }); }", lon_lat(run, 0, 0, 1)
    )
    rim = lon_lat(run, 0, east_m=0.6, north_m=1)
    assert LIT not in shown.colours_round("lesions", *rim, 20)
    shown.tap(*lon_lat(run, 0, east_m=0.55, north_m=1))
    assert shown.text(".tapped") == "Infected 1,130,973 mm²"
    assert LIT in shown.colours_round("lesions", *rim, 20)


def test_at_2_cm_what_is_counted_are_patches(open_map):
    run = counted([1, 4], cover=0.8)
    record = run.record.model_copy(update={"model": CARD, "traits": []})
    shown = open_map(dataclasses.replace(run, record=record, plots=run.plots.assign(gsd_mm=20.0)))
    assert {"Patches per m²", "Patch count"} <= set(shown.texts("#trait option"))
    shown.tap(*lon_lat(run, 1))
    assert "Show its patches" in shown.text("#detail")
    assert "lesion" not in shown.text("body").lower()


def test_past_the_limit_the_page_says_which_plots_have_no_marks(open_map, limit):
    limit(100)
    run = counted([60, 20, 30, 0])
    shown = open_map(run)
    note = "marks 90 of the 110 lesions, in the 2 plots that have most"
    assert note in shown.text("#lesion-keys") and note in shown.text("#about")
    assert RUST_COLOUR in shown.colours_round("lesions", *lon_lat(run, 2, north_m=1), 5)
    assert not shown.colours_round("lesions", *lon_lat(run, 1, north_m=1), 5)
    assert shown.colours_round("lesions", *lon_lat(run, 1), 40)  # the words that say so
    assert not shown.colours_round("lesions", *lon_lat(run, 3), 40)
    shown.tap(*lon_lat(run, 1))
    assert shown.text(".plot-lesions") == "To stay small, this file marks none of its 20 lesions."


@settings(max_examples=15)
@given(st.lists(st.integers(0, 40), min_size=1, max_size=6).filter(any), st.integers(1, 100))
def test_only_a_plot_that_alone_passes_the_limit_is_marked_in_part(counts, most):
    run = counted(counts)
    marks = lesions.marks_of(run).within(pd.Index(run.plots["plot_id"]), most)
    marked = list(marks.table["owner"].value_counts())
    worst_first = sorted(filter(None, counts), reverse=True)
    assert marked == ([most] if max(counts) > most else worst_first[: len(marked)])
    assert sum(marked) <= most < sum(worst_first[: len(marked) + 1]) or marked == worst_first


def test_a_seasons_dates_share_one_ramp_and_the_limit(open_map, limit, tmp_path):
    limit(200)
    runs = [counted([6, 12], date="2026-08-01"), counted([30, 90], date="2026-08-11")]
    season = pd.DataFrame({"plot_id": ["0101", "0102"], "audpc": [30, 85], "flags": ""})
    write_season_map(iter(runs), season, tmp_path / "map.html", "lesions_per_m2")
    assert [s["lesions"]["marked"] for s in page_data(tmp_path / "map.html")["surveys"]] == [[6, 12], [0, 90]]
    shown = open_map(tmp_path / "map.html")
    assert "Up 8.50 in mean lesions per m² over 10 days" in shown.text("#answers")
    shown.page.fill("#date", "0")
    assert shown.texts(".ramp-breaks span")[-1] == "20"
    assert RUST_COLOUR in shown.colours_round("lesions", *lon_lat(runs[0], 0, north_m=1), 5)


def test_photos_of_unknown_scale_open_on_their_counts_and_have_no_marks(open_map):
    run = counted([2, 9], kind="photo")
    photos = without_shapes(photos_of(run).assign(lesions_per_m2=np.nan, gsd_mm=np.nan, plot_id=None))
    alone = {"plots": without_shapes(run.plots[:0]), "lesions": without_shapes(run.lesions)}
    shown = open_map(dataclasses.replace(run, images=photos, **alone))
    assert shown.texts("#trait option")[0] == "Lesion count" and shown.texts("#worst .value") == ["9", "2"]
    assert shown.page.is_hidden("#lesions-switch") and "2 of 2 photos have no flag" in shown.text("#answers")


@pytest.mark.parametrize(("counts", "first"), [([0, 0], "lesions_per_m2"), ([np.nan], "lesion_count")])
def test_a_run_with_no_lesion_is_still_mapped_by_them(tmp_path, counts, first):
    write_map(counted(counts), tmp_path / "map.html")
    data = page_data(tmp_path / "map.html")
    assert data["traits"][0]["column"] == first and data["surveys"][0]["lesions"] is None
