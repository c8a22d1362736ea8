"""The review panel."""

import shutil

import geopandas as gpd
import pandas as pd
import pytest
import shapely

from tests.support import painted, runs
from tests.support.counted_runs import counted


@pytest.fixture
def folders(visits, tmp_path):
    return [shutil.copytree(run, tmp_path / run.name) for run in visits]


@pytest.fixture
def panel(qgis, folders):
    qgis.menu("Review")
    for run in folders:
        qgis.add_layer(f"{run}/results.gpkg|layername=plots", run.name)
    for name, value in {"trait": "severity_pct", "view": "Plot colours", "ratings.rater": ""}.items():
        qgis.fill(f"review.{name}", value)
    qgis.fill("review.date", "2026-09-15")
    qgis.fill("review.order", "Worst first")
    return qgis


def current(panel):
    return panel.text("review.status").split()[1]


def visited(panel):
    ids = [current(panel)]
    while panel.enabled("review.next"):
        panel.press("review.next")
        ids.append(current(panel))
    return ids


def test_lost_canopy_leads_then_the_worst_and_the_unmeasured_come_last(panel, folders):
    plots = gpd.read_file(folders[1] / "results.gpkg", layer="plots").set_index("plot_id")
    assert "low_cover" in panel.text("review.status")
    view, plot = shapely.box(*panel.view()), plots.geometry["0108"]
    assert view.contains(plot) and view.centroid.distance(plot.centroid) < 0.01 and view.area < 40 * plot.area
    rest = plots.drop(["0108", "0109"])
    assert visited(panel) == ["0108", *rest["severity_pct"].sort_values(ascending=False).index, "0109"]
    assert "not measured" in panel.text("review.status")
    panel.fill("review.trait", "green_cover")
    panel.fill("review.order", "Worst first")
    assert visited(panel) == ["0108", *rest["green_cover"].sort_values().index, "0109"]
    panel.fill("review.order", "Flagged")
    assert visited(panel) == ["0108", "0109"]


def test_another_date_keeps_the_plot_and_the_trait(panel):
    assert panel.choices("review.date") == ["2026-09-01: 09-01", "2026-09-15: 09-15"]
    panel.fill("review.trait", "infected_frac")
    panel.fill("review.date", "2026-09-01")
    assert current(panel) == "0108" and "infected_frac: 0.0715" in panel.text("review.status")
    assert panel.legend("09-01")[0].startswith("infected_frac")
    assert {name: shown for _, name, shown in panel.tree()} == {"09-01": True, "09-15": False}
    panel.new_project()
    assert panel.text("review.status").startswith("Score a flight") and not panel.enabled(
        "review.ratings.rating"
    )


def test_ratings_are_saved_at_once_and_calibrate_the_run(panel, folders, tmp_path):
    plots = pd.read_csv(folders[1] / "plots.csv", dtype={"plot_id": str}).set_index("plot_id")
    given = (9 - 15 * plots["infected_frac"]).round(1).dropna()  # a scale on which 9 is healthy
    panel.fill("review.view", "Imagery only")
    panel.fill("review.order", "30 to rate")
    assert panel.text("review.status") == "Plot 0101 (1 of 17)" and not any(row[2] for row in panel.tree())
    panel.enter("review.ratings.rating", "3 or 4")
    assert "not a rating" in panel.text("review.ratings.status") and current(panel) == "0101"
    for _ in given:
        panel.enter("review.ratings.rating", str(given[current(panel)]).replace(".", ","))
    saved = pd.read_csv(folders[1] / "visual_ratings.csv", dtype={"plot_id": str})
    assert saved.set_index("plot_id")["rating"].to_dict() == given.to_dict()

    panel.press("review.ratings.calibrate")
    name, values = panel.close_form()
    assert str(values["OUTPUT"]).endswith("calibrated")
    result = panel.run(name, values | {"SCALE": "9-1", "OUTPUT": tmp_path / "calibré"})
    assert result["ok"], result["error"]
    assert panel.legend("calibré plots")[0].startswith("total_severity_pct")
    assert panel.column("calibré plots", "score")[:6] == pytest.approx(list(given[:6]), abs=0.3)
    for box, value in {"date": "2026-09-15: calibré", "trait": "score", "order": "Worst first"}.items():
        panel.fill(f"review.{box}", value)
    assert given[visited(panel)[1]] == pytest.approx(given.min(), abs=0.2)


def test_a_detectors_run_is_reviewed_by_its_lesions(qgis, tmp_path):
    qgis.menu("Review")
    for name, counts in {"09-01": [1, 2, 3], "09-15": [12, 1234, 0]}.items():
        folder = runs.save(counted(counts, date=f"2026-{name}"), tmp_path / name)
        for layer in ("plots", "lesions"):
            qgis.add_layer(f"{folder}/results.gpkg|layername={layer}", f"{name} {layer}")
    assert qgis.choices("review.date") == ["2026-09-01: 09-01", "2026-09-15: 09-15"]
    assert qgis.choices("review.trait")[0] == "lesions_per_m2" and "severity_pct" not in qgis.choices(
        "review.trait"
    )
    chosen = {"date": "2026-09-15", "view": "Plot colours", "trait": "lesion_count", "order": "Worst first"}
    for box, value in chosen.items():
        qgis.fill(f"review.{box}", value)
    assert "lesion_count: 1,234\nThis model does not measure the canopy" in qgis.text("review.status")
    assert {name for _, name, shown in qgis.tree() if shown} == {"09-15 plots", "09-15 lesions"}
    for box, value in {"view": "Imagery only", "trait": "leaf_count", "order": "Worst first"}.items():
        qgis.fill(f"review.{box}", value)
    assert visited(qgis) == ["0102", "0101", "0103"] and not any(shown for *_, shown in qgis.tree())


def test_no_rating_is_lost(panel, folders):
    path = folders[1] / "visual_ratings.csv"
    panel.fill("review.ratings.rating", "7")
    panel.press("review.next")
    panel.press("review.previous")
    assert panel.text("review.ratings.rating") == "7"
    panel.fill("review.ratings.rater", "second")
    panel.enter("review.ratings.rating", "8")
    assert path.read_text().splitlines()[1:] == ["0108,2026-09-15,,7", "0108,2026-09-15,second,8"]
    path.write_text(resaved := path.read_text().replace(",", ";"))
    panel.enter("review.ratings.rating", "5")
    assert "left alone" in panel.text("review.ratings.status") and path.read_text() == resaved


def test_scribbles_teach_a_model_before_they_are_saved(qgis, field, tmp_path):
    qgis.add_layer(field / "field.tif", "field", "gdal")
    plot = painted.plots()[2:]
    qgis.resize(1200, 800)
    qgis.menu("Review")
    qgis.look_at(plot.total_bounds.tolist(), painted.UTM)
    west, south = painted.CORNERS["0103"]
    for name, north_m in zip(painted.CLASS_NAMES, (0.3, 1.25, 2.0, 3.2), strict=True):
        qgis.press(f"review.scribbles.buttons.{name}", saving_as=tmp_path / "tracés")
        patch = shapely.box(west + 0.3, south + north_m, west + 1.3, south + north_m + 0.3)
        for corner in gpd.GeoSeries([patch], crs=painted.LOCAL).to_crs(painted.UTM)[0].exterior.coords[:4]:
            qgis.click(*corner)
        qgis.click(*corner, "Right")
    assert sorted(qgis.column("tracés", "class")) == sorted(painted.CLASS_NAMES)

    qgis.press("review.scribbles.teach")
    name, values = qgis.close_form()
    assert name == "teach"
    assert str(values["OUTPUT"]).endswith("taught-model")
    result = qgis.run(name, values | {"OUTPUT": tmp_path / "modèle"})
    assert result["ok"], result["error"]
    assert "4 scribbles on 1 image" in (tmp_path / "modèle/card.json").read_text()


def test_imagery_only_hides_the_users_layers_for_as_long_as_it_lasts(panel, field):
    def is_shown():
        return {name: shown for _, name, shown in panel.tree()}["mine"]

    panel.add_layer(field / "plots.gpkg", "mine")
    panel.fill("review.view", "Imagery only")
    assert not is_shown()
    panel.fill("review.view", "Plot colours")
    assert is_shown()
