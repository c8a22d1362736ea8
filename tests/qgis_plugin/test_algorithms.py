"""Each algorithm, through the real engine."""

import re
import sqlite3

import geopandas as gpd
import numpy as np
import openpyxl
import pandas as pd
import psutil
import pytest

from tests.support import cameras, painted
from tests.support.row_crops import RowCrop, error_m


def table(path):
    return pd.read_csv(path, dtype={"plot_id": str}).astype({"flags": object}).fillna({"flags": ""})


@pytest.fixture
def scoring(field, tmp_path):
    inputs = {"IMAGE": field / "field.tif", "PLOTS": field / "plots.gpkg", "MODEL": field / "rule.onnx"}
    return inputs | {"OUTPUT": tmp_path / "-relevé 1"}


def test_every_form_has_help_and_only_options_that_the_engine_has(qgis, cli):
    algorithms = qgis.algorithms()
    assert len(algorithms) == 11
    for name, algorithm in algorithms.items():
        usage = cli(algorithm["command"], "--help").stdout
        for flag, choices in algorithm["flags"].items():
            assert not flag or re.search(rf"\s{flag}\s" + (".?" + r"\|".join(choices)), usage), (name, flag)
        assert len(algorithm["help"]) > 100
        qgis.open_form(name, {})
        assert qgis.close_form()[0] == name


def test_score_from_its_form_then_again_while_the_result_is_open(qgis, scoring, tmp_path):
    output, plots = scoring["OUTPUT"], "-relevé 1 plots"
    qgis.add_layer(scoring["IMAGE"], "field", "gdal")
    qgis.open_form("score", scoring | {"DATE": "2026-09-01"})
    qgis.press_run()
    qgis.close_form()
    painted.assert_matches_truth(table(output / "plots.csv"))
    assert [row[:2] for row in qgis.tree()[:2]] == [
        ["geoleaf: -relevé 1", name] for name in (plots, "field classes")
    ]
    assert qgis.legend("field classes") == list(painted.CLASS_NAMES)
    qgis.menu("Review")
    qgis.fill("review.trait", "green_cover")
    loaded = qgis.tree()

    again = scoring | {"DATE": "2026-09-15", "OVERWRITE": True}
    qgis.add_feature(plots, None, plot_id="mine")
    assert "is being edited" in qgis.run("score", again)["error"]
    assert "mine" in qgis.column(plots, "plot_id")
    qgis.call(plots, "rollBack")

    (output / "notes.txt").write_text("mine")
    result = qgis.run("score", again, save_at=tmp_path / "meanwhile.qgs")
    assert result["ok"] and result["stages"] and result["percents"][-1] == 100
    assert qgis.choices("review.date") == ["2026-09-15: -relevé 1"]
    for _ in ("as it is open", "as it was saved during the run"):
        assert qgis.tree() == loaded
        assert qgis.column(plots, "date") == ["2026-09-15"] * 3
        assert qgis.legend(plots)[0].startswith("green_cover")
        assert qgis.legend("field classes") == list(painted.CLASS_NAMES)
        qgis.open_project(tmp_path / "meanwhile.qgs")
    assert sqlite3.connect(output / "results.gpkg").execute("pragma integrity_check").fetchall() == [("ok",)]
    assert (output / "notes.txt").read_text() == "mine"


def test_lesions_are_loaded_and_go_when_they_are_no_longer_counted(qgis, scoring):
    qgis.open_form("score", scoring | {"LESIONS": True})
    qgis.press_run()
    _, values = qgis.close_form()
    assert not any(values[name] for name in ("BASEMAP", "SCHEDULER", "REFINE", "MIN_CONFIDENCE"))
    assert [name for _, name, _ in qgis.tree()] == ["-relevé 1 lesions", "-relevé 1 plots", "field classes"]
    assert sorted(qgis.column("-relevé 1 lesions", "plot_id")) == ["0102", "0103"]
    assert qgis.legend("-relevé 1 lesions") == ["infected"]
    qgis.menu("Review")
    qgis.fill("review.trait", "lesion_count")
    result = qgis.run("score", scoring | {"OVERWRITE": True, "BASEMAP": "streets"})
    assert result["ok"], result["error"]
    assert [name for _, name, _ in qgis.tree()] == ["-relevé 1 plots", "field classes"]
    assert qgis.legend("-relevé 1 plots")[0].startswith("total_severity_pct")
    assert "World_Street_Map" in (scoring["OUTPUT"] / "map.html").read_text()


def test_the_models_of_several_parts_and_their_options_reach_the_engine(qgis, stand_in, tmp_path):
    qgis.set_variable("GEOLEAF_EXECUTABLE", stand_in(body=f'printf "%s\\n" "$@" > "{tmp_path}/words"'))
    others = [str(tmp_path / "la tige/card.json"), str(tmp_path / "fruit.onnx")]
    given = {"MODEL": "leaf", "MORE_MODELS": "\n".join(others), "MIN_CONFIDENCE": 0.25, "REFINE": "crf"}
    qgis.open_form(
        "scorephotos", given | {"FOLDER": tmp_path, "SCHEDULER": "here", "OUTPUT": tmp_path / "out"}
    )
    qgis.press_run()
    qgis.close_form()
    words = (tmp_path / "words").read_text().splitlines()
    models = [word.removeprefix("--model=") for word in words if word.startswith("--model=")]
    assert models == ["leaf", str(tmp_path / "la tige"), others[1]]
    assert {"--min-confidence=0.25", "--refine=crf", "--scheduler=here"} <= set(words)


def test_cancel_ends_the_engine_and_keeps_the_earlier_result(qgis, scoring, tmp_path):
    assert qgis.run("score", scoring)["ok"]
    before = {path: path.read_bytes() for path in scoring["OUTPUT"].rglob("*.*")}
    pixels, transform = painted.paint()
    large = painted.write_raster(tmp_path / "large.tif", np.tile(pixels, (1, 8, 8)), transform)
    result = qgis.run("score", {"IMAGE": large, "OUTPUT": scoring["OUTPUT"], "OVERWRITE": True}, cancel=True)
    assert not result["ok"] and "Stopped. Earlier results are unchanged." in result["error"]
    assert not psutil.Process(qgis.pid()).children()
    assert {path: path.read_bytes() for path in before} == before
    assert not (scoring["OUTPUT"] / ".geoleaf-work" / "new").exists()
    assert qgis.column("-relevé 1 plots", "plot_id") == list(painted.SHARES)


def test_a_refusal_is_in_the_engines_words_with_the_forms_names(qgis, scoring):
    result = qgis.run("score", scoring | {"BUFFER": "-ten"})
    assert result["error"].startswith("--buffer") and "'-ten'" in result["error"]
    label = "Edge of each plot to leave out, as in 10cm"
    assert result["error"].endswith(f'In QGIS, --buffer is "{label}" (BUFFER).')
    assert qgis.tree() == [] and not scoring["OUTPUT"].exists()


def test_selected_plots_of_a_memory_layer_with_a_memory_field_book(qgis, scoring):
    qgis.add_layer(f"Polygon?crs={painted.UTM}&field=parcelle:string&field=fid:string", "drawn", "memory")
    qgis.add_layer("None?field=parcelle:string&field=genotype:string", "book", "memory")
    for plot in painted.plots().itertuples():
        qgis.add_feature("drawn", plot.geometry.wkt, parcelle=plot.plot_id, fid="a")
        qgis.add_feature("book", None, parcelle=plot.plot_id, genotype=f"Éva, {plot.plot_id}")
    scoring |= {"PLOTS": "drawn", "PLOT_ID": "parcelle", "FIELD_BOOK": "book"}
    assert "Nothing is selected" in qgis.run("score", scoring, selected=["PLOTS"])["error"]
    qgis.call("drawn", "selectByExpression", "parcelle <> '0102'")
    result = qgis.run("score", scoring, selected=["PLOTS"])
    assert result["ok"], result["error"]
    scored = table(result["results"]["TABLE"]).set_index("plot_id")
    assert scored["genotype"].to_dict() == {"0101": "Éva, 0101", "0103": "Éva, 0103"}
    assert scored.loc["0103", "dead_frac"] == pytest.approx(painted.truth("0103")["dead_frac"], abs=0.005)
    assert list(scored["fid_input"]) == ["a", "a"]
    assert any("0102" in warning for warning in result["warnings"])


def test_align_takes_unsaved_edits(qgis, tmp_path):
    crop = RowCrop(columns=6, ranges=3, length=3.0, alley=0.7, margin=4, pixel=0.06)
    flight, plots = crop.write(tmp_path / "flight.tif", drift=(0.5, -0.4)), crop.plots()
    plots[:-1].to_file(tmp_path / "plots.gpkg")
    qgis.add_layer(f"{tmp_path}/plots.gpkg|layername=plots", "plots")
    qgis.add_feature("plots", plots.geometry.iloc[-1].wkt, plot_id="18")
    result = qgis.run("align", {"PLOTS": "plots", "IMAGE": flight, "OUTPUT": tmp_path / "aligné.gpkg"})
    assert result["ok"], result["error"]
    moved = gpd.read_file(tmp_path / "aligné.gpkg").set_index("plot_id").loc[plots["plot_id"]].reset_index()
    assert list(moved) == ["plot_id", "geometry"]
    assert error_m(moved, plots.translate(0.5, -0.4)) < 0.1
    assert len(qgis.column("aligné", "plot_id")) == 18
    assert len(gpd.read_file(tmp_path / "plots.gpkg")) == 17


def test_what_would_lose_or_misread_a_layer_is_refused(qgis, scoring, field, tmp_path):
    painted.plots().to_file(tmp_path / "mine.gpkg", layer="soil samples")
    aligning = {"PLOTS": scoring["PLOTS"], "IMAGE": scoring["IMAGE"], "OVERWRITE": True}
    assert (
        "would be lost: soil samples"
        in qgis.run("align", aligning | {"OUTPUT": tmp_path / "mine.gpkg"})["error"]
    )
    qgis.add_layer(f"{tmp_path}/mine.gpkg|layername=soil samples", "mine")
    qgis.add_feature("mine", None, plot_id="new")
    assert "unsaved edits" in qgis.run("score", scoring | {"PLOTS": tmp_path / "mine.gpkg"})["error"]
    assert "Orthomosaic: mine is not" in qgis.run("score", scoring | {"IMAGE": "mine"})["error"]
    assert "IMAGE" in qgis.run("score", scoring | {"IMAGE": None})["error"]
    assert "DEVICE" in qgis.run("score", scoring | {"DEVICE": "abacus"})["error"]


def test_a_folder_of_photos(qgis, scoring, tmp_path):
    stripes = np.tile(np.repeat(painted.COLOURS, [0, 120, 40, 0], axis=0), (120, 1, 1))
    cameras.save(tmp_path / "mes photos/0102/IMG_0001.jpg", stripes, at=(3.4, 2), error_m=0.02)
    del scoring["IMAGE"]
    result = qgis.run(
        "scorephotos", scoring | {"FOLDER": tmp_path / "mes photos", "GSD": "1cm", "WORKERS": 1}
    )
    assert result["ok"], result["error"]
    assert list(table(result["results"]["IMAGES"])["plot_id"]) == ["0102"]
    assert [name for _, name, _ in qgis.tree()] == ["-relevé 1 images", "-relevé 1 plots"]
    assert qgis.column("-relevé 1 plots", "severity_pct") == [None, pytest.approx(25, abs=1), None]


def test_run_trial_then_again_while_its_layers_are_open(qgis, field, tmp_path):
    trial = tmp_path / "geoleaf.toml"
    top = f"plots = '{field / 'plots.gpkg'}'\nmodel = '{field / 'rule.onnx'}'\nalign = false\n"
    for date in ("2026-09-01", "2026-09-15"):
        trial.write_text(f"{top}[[surveys]]\nimages = '{field / 'field.tif'}'\ndate = {date}\n", "utf-8")
        qgis.open_form("runtrial", {"TRIAL": trial})
        qgis.press_run()
        qgis.close_form()
        assert [name for _, name, _ in qgis.tree()] == ["field plots"]
        assert qgis.column("field plots", "date") == [date] * 3
    assert (tmp_path / "results/index.html").is_file()


def test_season_and_genotypes_then_two_steps_in_a_model(qgis, visits, tmp_path):
    first, last = visits
    qgis.add_layer(f"{last}/results.gpkg|layername=plots", "last")
    season = qgis.run("season", {"RUNS": [first, "last"], "OUTPUT": tmp_path / "saison"})
    assert season["ok"], season["error"]
    early, late = (table(run / "plots.csv")["severity_pct"] for run in visits)
    assert qgis.column("saison plots", "audpc")[:5] == pytest.approx(
        list(14 * (early + late) / 2)[:5], abs=0.1
    )
    ranking = qgis.run("genotypes", {"SOURCE": "saison plots", "TRAIT": "audpc", "OUTPUT": tmp_path / "rang"})
    assert ranking["ok"], ranking["error"]
    assert qgis.column("rang genotypes", "genotype")[0] == "G0"
    chain = {
        "calibrate": {"RUN": str(last), "APPLY": "peanut-leaf-spot", "OUTPUT": tmp_path / "scored"},
        "export": {"SOURCE": ["calibrate", "LAYER"], "OUTPUT": tmp_path / "essai.xlsx"},
    }
    result = qgis.run_model(chain)
    assert result["ok"], result["error"]
    cells = {
        cell
        for sheet in openpyxl.load_workbook(tmp_path / "essai.xlsx")
        for row in sheet.values
        for cell in row
    }
    assert {"0101", "G0"} <= cells
