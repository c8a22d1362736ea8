"""The map on a small phone and on paper."""

import re

import numpy as np
import pytest

from geoleaf.core.concerns import OFF_ROWS
from tests.support.map_runs import make_run

IDS = [f"2026_TIFTON_PRELIM_YIELD_TRIAL_{101 + number}" for number in range(300)]
RECORD_NAMES = """() => {
    window.names = new Map();
    const { fillText } = CanvasRenderingContext2D.prototype;
    CanvasRenderingContext2D.prototype.fillText = function (text, ...place) {
        if (this.canvas.id === "print-map") names.set(text, Number(this.font.match(/([\\d.]+)px/)[1]));
        fillText.call(this, text, ...place);
    };
}"""


def large_trial(**record):
    severity = np.random.default_rng(0).uniform(0, 60, len(IDS))
    severity[[40, 150, 260]] = 99, 98, 97
    return make_run(severity, columns=15, ids=IDS, **record)


def test_a_phone_shows_the_worst_plots_and_their_whole_names_without_scrolling(open_map):
    shown = open_map(large_trial(), "phone")
    assert shown.is_in_view("#worst li:nth-child(2)")
    assert shown.texts(".answer strong")[1] == "Plot …141"
    is_cut = "all => all.some((each) => each.scrollWidth > each.clientWidth)"
    assert not shown.page.locator("#worst .name, .answer strong").evaluate_all(is_cut)
    assert shown.page.locator(".map").bounding_box()["height"] > 220


@pytest.mark.parametrize("concerns", [[], [OFF_ROWS]])
def test_print_fits_letter_and_names_the_worst_plots_legibly(open_map, concerns):
    shown = open_map(large_trial(concerns=concerns), device_scale_factor=1)
    shown.page.evaluate(RECORD_NAMES)
    assert len(re.findall(rb"/Type /Page\b", shown.page.pdf(format="Letter"))) == 1
    shown.page.emulate_media(media="print")
    points_per_px = shown.page.locator("#print-map").evaluate("map => 0.75 * map.clientWidth / map.width")
    names = dict(shown.page.evaluate("[...names]"))
    assert {"…141", "…251", "…361"} <= set(names)
    assert min(names.values()) * points_per_px > 6.9
    tops = [shown.page.locator(part).bounding_box()["y"] for part in ("#concerns", "#print-map")]
    assert tops == sorted(tops)
