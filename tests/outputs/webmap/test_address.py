"""Back, Forward and shared addresses, in a browser."""

from urllib.parse import urlsplit

from tests.support.map_runs import make_run, write_season


def controls(shown):
    """What the controls show, after checking that the map shows the same."""
    trait, date, threshold = (shown.page.input_value(name) for name in ("#trait", "#date", "#threshold"))
    on_map = shown.page.evaluate("[geoleaf.state.trait.label, geoleaf.state.date, geoleaf.state.threshold]")
    assert on_map == [trait, int(date), float(threshold)]
    return *on_map, shown.texts(".detail-heading h2")


def test_back_closes_a_plot_and_an_address_restores_the_view(open_map, tmp_path):
    write_season(tmp_path / "map.html")
    shown = open_map(tmp_path / "map.html")
    shown.page.select_option("#trait", "Green cover")
    shown.page.fill("#date", "1")
    shown.page.fill("#threshold", "0.5")
    shown.page.click("#worst .row >> nth=0")
    shown.page.get_by_role("button", name="Next").click()
    address = "#" + urlsplit(shown.page.url).fragment
    shown.page.go_back()
    assert controls(shown) == ("Green cover", 1, 0.5, [])
    shown.page.go_forward()
    assert controls(shown) == ("Green cover", 1, 0.5, ["P2"])
    shown.page.goto("about:blank")
    shown.page.go_back()
    assert controls(shown) == ("Green cover", 1, 0.5, ["P2"])
    assert controls(open_map(tmp_path / "map.html", address=address)) == ("Green cover", 1, 0.5, ["P2"])


def test_an_address_for_another_map_opens_this_one_as_usual(open_map):
    shown = open_map(make_run([5, 50]), address="#trait=x&date=x&threshold=1e9&view=classes&plot=x&image=x&%")
    assert controls(shown) == ("Severity", 0, 35, [])
    assert shown.page.get_attribute("body", "data-view") == "values"
