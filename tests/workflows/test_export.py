import json
from dataclasses import replace
from pathlib import PurePosixPath

import geopandas as gpd
import jsonschema
import numpy as np
import openpyxl
import pytest

import geoleaf
from geoleaf import GeoleafError
from geoleaf.outputs.palette import RAMP, UNMEASURED
from geoleaf.plots.photo_matching import Clues, PlotFinder
from tests.support import cameras
from tests.support.brapi_server import read_schemas
from tests.support.runs import make_run, measured, read_csv, save

IDS = ["0101", "101", "1E3", "NA", "=1+1", "#N/A", *"abcdef"]
NAMES = [f"trial_{number}" for number in range(12)]
LEAF_SPOT = "late leaf spot|CO_337:0000540"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    table = measured(0.025 + np.arange(12) / 20, 0, [0.8] * 10 + [0, np.nan])
    details = {"plot_name": NAMES, "db_id": range(900, 912), "plot_id_input": [f"u{n}" for n in range(12)]}
    made = make_run(table, ids=IDS, turn_deg=20, genotype='=HYPERLINK("x")\a', **details)
    return save(made, tmp_path_factory.mktemp("export") / "run")


def test_the_workbook_keeps_text_as_text_and_has_the_fields_shape(run, tmp_path):
    geoleaf.export(run, tmp_path / "scores.xlsx")
    book = openpyxl.load_workbook(tmp_path / "scores.xlsx")
    assert book.sheetnames == ["plots", "heat map", "data dictionary", "provenance"]
    assert [cell.value for cell in book["plots"]["A"]] == ["plot_id", *IDS]
    assert {cell.data_type for sheet in book for row in sheet for cell in row} == {"s", "n"}
    heat = book["heat map"]
    assert [[cell.value for cell in heat[row][1:]] for row in (8, 9)] == [IDS[:6], IDS[6:]]
    assert heat["A1"].value.startswith("total_severity_pct") and heat["B3"].value == pytest.approx(2.5)
    assert [f"#{heat[cell].fill.fgColor.rgb[2:]}" for cell in ("F4", "G4")] == [RAMP[-1], UNMEASURED]
    assert set(next(book["plots"].values)) < {row[0] for row in book["data dictionary"].values}
    assert ("model_sha256", "a" * 64) in book["provenance"].values


def test_a_workbook_holds_file_names_and_no_local_folder(tmp_path):
    run = make_run(measured([0.1, 0.2], 0, 0.8))
    changes = {
        "inputs": {"images": [{"path": r"C:\Users\secret\ortho.tif"}], "plots": "/home/secret/plots.gpkg"},
        "notices": ["/home/secret/book.csv has a spare row."],
        "concerns": [geoleaf.Concern("/home/secret/ortho.tif is dark.", code="dark")],
    }
    run = replace(run, record=run.record.model_copy(update=changes))
    geoleaf.export(run, tmp_path / "scores.xlsx")
    text = str([list(sheet.values) for sheet in openpyxl.load_workbook(tmp_path / "scores.xlsx")])
    assert "secret" not in text
    assert all(name in text for name in ("ortho.tif", "plots.gpkg", "book.csv has"))


def test_breedbase_gets_plot_names_and_traits_and_nothing_else(run, tmp_path, cli):
    traits = "--trait", f"severity_pct={LEAF_SPOT}", "--trait", "healthy_frac=CO_337:1"
    result = cli("export", run, "--format", "breedbase", *traits, "--round", "-o", tmp_path / "b.xlsx")
    header, *rows = openpyxl.load_workbook(tmp_path / "b.xlsx").active.values
    assert header == ("observationunit_name", LEAF_SPOT, "CO_337:1")
    assert rows[:2] == [("trial_0", 3, 0.975), ("trial_1", 8, 0.925)]
    assert len(rows) == 10
    assert "'e'. Almost no plants" in result.output and "'f'. No image" in result.output


def test_field_book_gets_its_own_unique_id_and_legal_headers(run, tmp_path):
    geoleaf.export(run, tmp_path / "f.csv", format="fieldbook", trait=[f"green_cover={LEAF_SPOT}"])
    table = read_csv(tmp_path / "f.csv")
    assert list(table["plot_id"]) == [f"u{n}" for n in range(11)]
    assert not set("".join(table)) & set('/?<>*|"')
    assert list(table.iloc[-1, -2:]) == [0, "no_canopy"]


def test_field_book_never_meets_an_id_twice_or_a_slash_and_its_photos_find_their_plots(tmp_path):
    def fresh_ids(score):
        (tmp_path / "t.csv").write_text(f"plot_id,score\n26/A/1,{score}\n26_A_1,2\n")
        geoleaf.export(
            tmp_path / "t.csv", tmp_path / "f.csv", format="fieldbook", trait="score", overwrite=True
        )
        return list(read_csv(tmp_path / "f.csv").iloc[:, 0])

    ids = fresh_ids(1) + fresh_ids(3)
    assert len({*ids, "26/A/1", "26_A_1"}) == 6
    assert "/" not in "".join(ids)
    finder = PlotFinder(gpd.GeoDataFrame({"plot_id": ["26/A/1", "26_A_1"]}, geometry=[None] * 2))
    found = [finder.match(Clues(PurePosixPath("a.jpg"), field_book_id=each)).plot_id for each in ids]
    assert found == ["26/A/1", "26_A_1"] * 2


def test_brapi_never_takes_a_plot_name_for_a_database_id(run, tmp_path):
    def first(**options):
        geoleaf.export(run, tmp_path / "o.json", format="brapi", trait="score=77", overwrite=True, **options)
        return json.loads((tmp_path / "o.json").read_text())[0]

    assert first()["observationUnitName"] == "trial_0" and "observationUnitDbId" not in first()
    assert first(unit="db_id", round=True) == {
        "observationUnitDbId": "900",
        "observationVariableDbId": "77",
        "value": "1",
        "observationTimeStamp": "2026-09-15T12:00:00Z",
        "collector": "geoleaf",
    }


def test_brapi_output_is_valid_against_the_published_schema(run, data, tmp_path):
    schemas = read_schemas(data)
    request = schemas["ObservationNewRequest"] | {"additionalProperties": False}
    geoleaf.export(run, tmp_path / "o.json", format="brapi", trait=[f"score={LEAF_SPOT}", "green_cover=78"])
    observations = json.loads((tmp_path / "o.json").read_text())
    assert len(observations) == 10 + 11
    schema = {"type": "array", "items": request, "components": {"schemas": schemas}}
    jsonschema.Draft4Validator(schema).validate(observations)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("b.xlsx", {"format": "breedbase"}, "name that your database has"),
        ("b.json", {"format": "brapi", "trait": "score"}, "name that your database has"),
        ("b.json", {"format": "brapi", "trait": "scor=1"}, "no column 'scor'"),
        ("b.json", {"format": "brapi", "trait": "score_low=1"}, "Calibrate"),
        ("b.json", {"format": "brapi", "trait": ["score=1", "dead_frac=1"]}, "twice"),
        ("b.json", {"format": "brapi", "trait": "score=1", "unit": "genotype"}, "is the same for the plots"),
        ("b.csv", {"format": "fieldbook", "trait": "score=Genotype"}, "two columns named"),
        ("b.csv", {"format": "xlsx"}, "End it in .xlsx"),
        ("b.xlsx", {"round": True}, "no --unit or --round"),
    ],
)
def test_refusals_leave_no_file(run, tmp_path, name, options, message):
    with pytest.raises(GeoleafError, match=message):
        geoleaf.export(run, tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


def test_an_export_never_replaces_the_runs_own_table(run):
    with pytest.raises(GeoleafError, match="one of the results"):
        geoleaf.export(run, run / "plots.csv", format="fieldbook", trait="score", overwrite=True)


@pytest.mark.parametrize(
    ("column", "name", "key"),
    [("observationUnitDbId", "555", "observationUnitDbId"), ("plot_name", "t_1", "observationUnitName")],
)
def test_the_column_that_became_plot_id_can_be_the_unit(tmp_path, column, name, key):
    (tmp_path / "t.csv").write_text(f"{column},score\n{name},3.5\n")
    geoleaf.export(tmp_path / "t.csv", tmp_path / "o.json", format="brapi", trait="score=7", unit=column)
    assert json.loads((tmp_path / "o.json").read_text())[0][key] == name


def test_photos_with_no_plots_make_a_workbook_and_no_upload(tmp_path, rule_model):
    photo = tmp_path / "leaves/IMG_1.jpg"
    cameras.save(photo, cameras.plot_photo("0102"))
    run = geoleaf.score(photo, tmp_path / "run", model=rule_model, gsd="1cm")
    sheet = openpyxl.load_workbook(geoleaf.export(tmp_path / "run", tmp_path / "a.xlsx").path)["images"]
    row = dict(zip(*sheet.values, strict=True))
    assert (
        row["severity_pct"] == pytest.approx(run.images["severity_pct"].iloc[0]) and row["severity_pct"] > 0
    )
    with pytest.raises(GeoleafError, match="has no plots"):
        geoleaf.export(run, tmp_path / "a.csv", format="fieldbook")
