"""Every control of one survey's map, in a browser."""

import re

import numpy as np
import pytest

from geoleaf.outputs import palette
from tests.support.map_runs import lon_lat, make_run, with_columns

SEVERITY = [2, 7, 15, 25, 40, 60, 90, 1, np.nan, np.nan, 3, 12]
LOW_COVER, NO_CANOPY, NOT_IMAGED, PARTIAL = 7, 8, 9, 10
GENOTYPES = ["G1", "G10", "Pérez", "G4"] * 3


@pytest.fixture(scope="module")
def run():
    flags = {LOW_COVER: "low_cover", NO_CANOPY: "no_canopy", PARTIAL: "partial"}
    fields = {"Variety": GENOTYPES, "note": ["sprayed"] + [None] * 11}
    return make_run(SEVERITY, flags=flags, fields=fields, settings={"map_columns": ["note"]})


def zoom(shown):
    shown.settle()
    return shown.page.evaluate("geoleaf.map.getZoom()")


def test_first_screen_answers_the_four_questions(open_map, run, screen):
    shown = open_map(run, screen)
    assert shown.texts(".answer strong") == ["3 of 10", "P7", "One date only", "Not calibrated"]
    assert "Median 13.5%" in shown.texts("#answers")[0]
    assert "8 of 12 plots have no flag" in shown.texts("#answers")[0]
    assert shown.text("#provenance") == (
        "Model: paint, on 2 cm pixels. Discolouration, whatever its cause. Not calibrated to visual ratings."
    )
    size = shown.page.viewport_size
    for part in shown.page.locator(".answer strong, .ramp, .leaflet-control-scale, #trait, #search").all():
        box = part.bounding_box()
        assert 0 <= box["x"] <= size["width"] - box["width"]
        assert 0 <= box["y"] <= size["height"] - box["height"]


def test_colours_are_the_palettes_and_stripped_plots_never_look_healthy(open_map, run):
    shown = open_map(run)
    expected = [*palette.RAMP, palette.LOST_CANOPY, palette.LOST_CANOPY, palette.UNMEASURED]
    for row, colour in enumerate(expected):
        assert shown.colours_round("fills", *lon_lat(run, row), reach_px=6) == {colour}
    assert {palette.RAMP[0], palette.FLAGGED} <= shown.colours_round(
        "fills", *lon_lat(run, PARTIAL), reach_px=6
    )
    assert shown.texts("#legend li") == ["Little or no canopy", "Flagged", "Not measured"]
    assert shown.texts("#others .value") == ["No canopy", "Not measured"]


def test_trait_switch_offers_what_was_measured(open_map, run, screen):
    shown = open_map(run, screen)
    labels = ["Severity", "Green cover", "Plant cover", "Healthy share", "Discoloured share"]
    assert shown.texts("#trait option") == labels
    shown.page.select_option("#trait", "Green cover")
    assert shown.text(".ramp strong") == "Green cover (%)"
    assert shown.colours_round("fills", *lon_lat(run, 0)) == {palette.RAMP[0]}
    assert shown.colours_round("fills", *lon_lat(run, 6)) == {palette.RAMP[-2]}
    assert "of 20% or less" in shown.text("#picked")


def test_tapping_a_plot_gives_its_details(open_map, run, screen):
    shown = open_map(run, screen)
    shown.tap(*lon_lat(run, 0))
    assert shown.text("#detail .detail-heading").startswith("P1 G1 · 1 Sep")
    assert "Variety G1 note sprayed" in shown.text("#detail")
    assert shown.texts("#detail .row .name") == ["P5", "P9"]
    shown.page.get_by_role("button", name="Back").click()
    shown.page.click("#fit")
    shown.tap(*lon_lat(run, LOW_COVER))
    assert shown.text("#detail .figure") == "1.0% Severity of what is left, rank 10 of 10"
    assert "Leaves may have dropped" in shown.text("#detail .flag")
    shown.page.get_by_role("button", name="Previous").click()
    assert shown.text("#detail .figure") == "2.0% Severity, rank 9 of 10"
    shown.page.get_by_role("button", name="Next").click()
    assert shown.text(".detail-heading h2") == "P8"


def test_search_lights_up_what_it_finds(open_map, run, screen):
    shown = open_map(run, screen)
    searches = {
        "g1": ["P5", "P1", "P9"],
        "perez": ["P7", "P3", "P11"],
        "spray": ["P1"],
        "nothing": [],
        "P2": ["P2"],
    }
    for text, found in searches.items():
        shown.page.fill("#search", text)
        assert shown.texts("#results .name") == found
    assert shown.colours_round("fills", *lon_lat(run, 1)) == {palette.RAMP[1]}
    assert shown.colours_round("fills", *lon_lat(run, 0)) == set()
    shown.page.press("#search", "Enter")
    assert shown.text(".detail-heading h2") == "P2"
    shown.page.fill("#search", "")
    assert shown.page.is_visible("#answers")


def test_threshold_picks_out_plots_and_downloads_them(open_map, run, screen):
    shown = open_map(run, screen)
    assert shown.page.locator("#histogram .bar").count() == 8
    shown.page.fill("#threshold", "60")
    assert shown.text("#picked") == (
        "2 plots to visit, with severity of 60% or more. Left out: 2 with little or no canopy, which may be "
        "worse than this trait says. 1 could not be judged."
    )
    assert shown.colours_round("fills", *lon_lat(run, 4)) == set()
    assert shown.colours_round("fills", *lon_lat(run, 5)) == {palette.RAMP[5]}
    rows = shown.downloaded()
    assert [(row["plot_id"], row["severity_pct"], row["flags"]) for row in rows] == [
        ("P7", "90", ""),
        ("P6", "60", ""),
    ]
    assert [float(rows[0][axis]) for axis in ("longitude", "latitude")] == pytest.approx(
        lon_lat(run, 6), abs=2e-7
    )
    shown.page.uncheck("#only-picked")
    assert shown.colours_round("fills", *lon_lat(run, 4)) == {palette.RAMP[4]}


def test_users_text_stays_text(open_map, screen):
    texts = [
        "</script><script>alert(1)</script>",
        '<img src=x onerror="alert(1)">',
        "<!--<script>",
        "`${alert(1)}`",
        "{{ 7*7 }} {% raw %} {# x",
        'it\'s "quoted" \\ &amp;',
        "__proto__",
        "=1+1",
        "@SUM(A1)",
        "a;-2+3",
        "0101",
        "1E3",
    ]
    fields = {"genotype": texts[::-1], **dict.fromkeys(texts, texts)}
    record = {"title": texts[0] + texts[4], "settings": {"map_columns": texts}}
    shown = open_map(make_run(np.linspace(99, 50, 12), ids=texts, fields=fields, **record), screen)
    assert shown.page.title() == shown.text("h1") == texts[0] + texts[4]
    shown.page.click("#worst .more:visible")
    assert shown.texts("#worst .name") == texts
    assert shown.texts("#worst .aside") == texts[::-1]

    rows = shown.downloaded()
    safe = [*texts[:7], "'=1+1", "'@SUM(A1)", "a;'-2+3", *texts[10:]]
    assert [row["plot_id"] for row in rows] == list(rows[0])[2:14] == safe

    shown.page.fill("#search", texts[1])
    shown.page.press("#search", "Enter")
    assert shown.text(".detail-heading h2") == texts[1]
    assert shown.texts("#detail dt")[-12:] == texts
    assert shown.page.locator("img").count() == 0


def test_calibrated_scores_show_their_interval_and_scale(open_map):
    calibration = {"scale": {"name": "9 to 1", "healthy": 9, "worst": 1}, "cv_rmse": 0.61}
    run = make_run([0, 80], calibration=calibration)
    run = with_columns(
        run, score=[8.8, 2], score_low=[7.9, 1.1], score_high=[9, 2.9], score_basis="calibrated"
    )
    shown = open_map(run)
    assert "calibrated to visual ratings (cross-validated error 0.61)" in shown.text("#provenance")
    assert shown.colours_round("fills", *lon_lat(run, 1)) == {palette.RAMP[-1]}
    shown.tap(*lon_lat(run, 1))
    assert "Score 2.0 (90% interval 1.1 to 2.9)" in shown.text("#detail")


def test_keyboard_alone(open_map, run):
    shown = open_map(run)
    keys, opened = shown.page.keyboard, lambda: shown.texts(".detail-heading h2")
    for key, plot in zip("nnnp", ["P7", "P6", "P5", "P6"], strict=True):
        keys.press(key)
        assert opened() == [plot]
    keys.press("Escape")
    assert opened() == []
    keys.press("/")
    keys.type("p3")
    keys.press("Enter")
    assert opened() == ["P3"]
    keys.press("Escape")
    keys.press("Escape")
    assert shown.page.input_value("#search") == ""
    shown.page.focus("#search")
    keys.press("Tab")
    before = zoom(shown)
    keys.press("-")
    assert zoom(shown) < before
    keys.press("f")
    assert zoom(shown) == pytest.approx(before)
    keys.press("ArrowRight")
    shown.settle()
    keys.press("Enter")
    assert opened() == ["P7"]


def test_mouse_zooms_hovers_and_drags(open_map, run):
    shown = open_map(run)
    before = zoom(shown)
    shown.page.click("#zoom-in")
    assert zoom(shown) > before
    shown.page.click("#zoom-out")
    assert zoom(shown) == pytest.approx(before)
    x, y = shown.on_screen(*lon_lat(run, 4))
    shown.page.mouse.move(x, y)
    assert shown.text("#hover") == "P5 G1 40.0%"
    shown.page.mouse.down()
    shown.page.mouse.move(x + 400, y, steps=4)
    assert shown.colours_round("fills", *lon_lat(run, 4)) == {palette.RAMP[4]}
    assert shown.on_screen(*lon_lat(run, 4)) == pytest.approx([x + 400, y], abs=1)


def test_the_phones_panel_grows(open_map, run):
    shown = open_map(run, "phone")
    before = shown.page.locator(".panel").bounding_box()["height"]
    shown.page.tap("#answers")
    assert "Median 13.5%" in shown.text("#answers")
    shown.page.tap("#handle")
    assert shown.page.locator(".panel").bounding_box()["height"] == before
    shown.page.tap("#handle")
    assert shown.page.locator(".panel").bounding_box()["height"] > 1.5 * before


def test_where_am_i(open_map, run, screen):
    def position(**offset):
        return dict(zip(("longitude", "latitude"), lon_lat(run, 3, **offset), strict=True)) | {"accuracy": 4}

    shown = open_map(run, screen, geolocation=position(), permissions=["geolocation"])
    shown.page.click("#locate")
    shown.page.get_by_text("You are near P4, give or take 4 m.").wait_for()
    box = shown.page.locator(".here").bounding_box()
    centre = [box["x"] + box["width"] / 2, box["y"] + box["height"] / 2]
    assert centre == pytest.approx(shown.on_screen(*lon_lat(run, 3)), abs=1.5)
    shown.context.set_geolocation(position(east_m=200))
    shown.page.get_by_text(re.compile("You are 200 m east of P(4|8)")).wait_for()
    shown.page.click("#locate")
    assert shown.page.locator(".here").count() == 0


def test_a_refused_position_is_explained(open_map, run):
    shown = open_map(run, permissions=[])
    shown.page.click("#locate")
    shown.page.get_by_text("does not let the page use your position").wait_for()
    assert shown.page.get_attribute("#locate", "aria-pressed") == "false"


def test_print_gives_one_page_with_the_whole_field(open_map, run, screen):
    shown = open_map(run, screen, device_scale_factor=1)
    shown.page.evaluate("window.print = () => document.body.append('printing'), null")
    shown.page.click("#print")
    assert shown.text("body").endswith("printing")
    assert len(re.findall(rb"/Type /Page\b", shown.page.pdf(format="A4"))) == 1
    shown.page.emulate_media(media="print")
    colours = {
        f"#{bytes(rgb).hex()}" for rgb in np.unique(shown.screenshot()[::7, ::7].reshape(-1, 3), axis=0)
    }
    assert {*palette.RAMP, palette.LOST_CANOPY} <= colours
    assert shown.page.is_visible("#print-map")
    assert shown.page.locator("button:not(.row, .more):visible, select:visible, input:visible").count() == 0


def test_a_base_map_is_fetched_only_when_asked_for(open_map, screen):
    shown = open_map(make_run([5, 50], settings={"basemap": "satellite"}), screen, online=True)
    shown.page.locator(".leaflet-tile-loaded").first.wait_for()
    assert {url.split("/")[2] for url in shown.requests} == {"server.arcgisonline.com"}
    shown.page.uncheck("#basemap-switch input")
    assert shown.page.locator(".leaflet-tile").count() == 0


@pytest.mark.parametrize(
    ("pattern", "answer"),
    [
        (lambda down, across: 5 * across + 5 * down, "South-east"),
        (lambda down, across: 90 - 9 * down, "North"),
        (lambda down, across: 50.0 * ((down == 4) & (across == 5)), "P46"),
        (lambda down, across: 0 * down, "All alike"),
    ],
)
def test_where_names_a_side_only_if_there_is_a_trend(open_map, pattern, answer):
    shown = open_map(make_run(pattern(*np.divmod(np.arange(100), 10)), columns=10))
    assert shown.texts(".answer strong")[1] == answer
