"""The map's lists, ranks, searches and positions agree with the table, in a browser."""

import numpy as np
import pytest
import shapely

from geoleaf.core.concerns import OFF_ROWS, Concern
from geoleaf.core.trait import Trait
from tests.support.map_runs import lon_lat, make_run, with_columns


def test_the_list_the_ranks_next_and_the_download_follow_the_table(open_map):
    run = make_run([40, 70, 5, 90, 55], flags={2: "low_cover", 4: "low_cover"})
    shown = open_map(run)
    for label, column, ascending in (
        ("Severity", "severity_pct", False),
        ("Green cover", "green_cover", True),
    ):
        shown.page.select_option("#trait", label)
        order = list(run.plots.sort_values(column, ascending=ascending, kind="stable")["plot_id"])
        assert shown.texts("#worst .name") == order
        assert shown.texts(".answer strong")[1] == order[0]
        assert sorted(shown.texts("#worst .row:has(.thin) .name")) == ["P3", "P5"]
        assert [row["plot_id"] for row in shown.downloaded()] == order[: 3 if ascending else 4]
        shown.page.focus(".map")
        for rank, plot in enumerate(order, 1):
            shown.page.keyboard.press("n")
            assert shown.text(".detail-heading h2") == plot
            assert shown.text("#detail .figure").endswith(f"rank {rank} of 5")
        shown.page.keyboard.press("Escape")


def test_a_grids_bare_ground_is_not_sent_for_a_visit(open_map):
    run = make_run([np.nan, 2, 90, 1], flags={0: "no_canopy", 3: "low_cover"}, settings={"cell_m": 2})
    shown = open_map(run)
    for label in ("Severity", "Green cover"):
        shown.page.select_option("#trait", label)
        assert [row["plot_id"] for row in shown.downloaded()] == ["P3"]
        assert "Left out: 2 with little or no canopy, which may be tracks" in shown.text("#picked")


def test_an_exact_match_wins_and_each_row_says_what_matched(open_map):
    fields = {"Entry": [7, 2, 7, 17], "Pedigree": ["G1", "G10", "G1/G5", "G19/G5"]}
    settings = {"map_columns": ["Pedigree"]}
    shown = open_map(make_run([4, 3, 2, 1], ids=["1", "7", "17", "70"], fields=fields, settings=settings))

    def found(text):
        shown.page.fill("#search", text)
        return list(zip(shown.texts("#results .name"), shown.texts("#results .aside"), strict=True))

    assert found("G1") == [("1", "Pedigree: G1")]
    assert found("g5") == [("17", "Pedigree: G1/G5"), ("70", "Pedigree: G19/G5")]
    assert found("7") == [("7", "Plot name"), ("1", "Entry: 7"), ("17", "Entry: 7")]
    assert shown.page.evaluate("geoleaf.state.found()") == [1]
    shown.page.get_by_role("button", name="Show these on the map").click()
    assert shown.page.input_value("#search") == "Entry: 7"
    assert shown.page.evaluate("geoleaf.state.found()") == [0, 2]


def test_positions_and_names_lie_inside_two_part_and_l_shaped_plots(open_map):
    run = make_run([90, 80])
    x, y = run.plots.total_bounds[:2]
    rows = shapely.box(x, y, x + 0.7, y + 3) | shapely.box(x + 1.3, y, x + 2, y + 3)
    corner = shapely.box(x + 3, y, x + 6, y + 3) - shapely.box(x + 3.7, y + 0.7, x + 6, y + 3)
    run.plots["geometry"] = [rows, corner]
    shown = open_map(run)
    for row, shape in zip(shown.downloaded(), run.plots.buffer(-0.2).to_crs(4326), strict=True):
        place = float(row["longitude"]), float(row["latitude"])
        assert shape.contains(shapely.Point(place))
        assert shown.colours_round("marks", *place, 6)  # the name


def test_values_are_rounded_once(open_map):
    shown = open_map(with_columns(make_run([90]), infected_frac=0.124496))
    shown.page.select_option("#trait", "Discoloured share")
    assert shown.texts("#worst .value") == ["12.4%"]
    shown.page.select_option("#trait", "Severity")
    assert shown.downloaded()[0]["infected_frac"] == "0.124496"


@pytest.mark.parametrize(
    ("best", "heading", "first"), [("high", "Worst plots", "P2"), (None, "Highest plots", "P3")]
)
def test_a_trait_that_the_map_has_never_heard_of(open_map, best, heading, first):
    traits = [Trait(column="ratio", label="Ratio", kind="measure", best=best)]
    run = with_columns(make_run([1, 2, 3], traits=traits), ratio=[0.01234, -0.031, 0.094])
    shown = open_map(run, address="#trait=ratio")
    assert shown.texts("#worst h2") == [heading]
    assert shown.texts("#worst .name")[0] == first
    assert "0.012" in shown.texts("#worst .value")
    assert shown.texts(".ramp-breaks span") == ["-0.04", "-0.02", "0", "0.02", "0.04", "0.06", "0.08", "0.1"]


def test_concerns_head_every_page(open_map, screen):
    run = make_run([5, 50], concerns=[OFF_ROWS, Concern("Weeds.", "weeds", plots=("P1",))])
    shown = open_map(run, screen)
    assert shown.texts(".answer strong")[3] == "No"
    assert shown.is_in_view(".concern.blocking")
    shown.page.fill("#search", "P")
    assert shown.is_in_view(".concern.blocking")
    shown.page.fill("#search", "")
    for row, count in ((0, 2), (1, 1)):
        shown.tap(*lon_lat(run, row))
        assert shown.is_in_view(".concern.blocking")
        assert shown.page.locator(".concern:visible").count() == count
