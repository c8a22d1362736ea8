import json
import subprocess
import sys

import pytest
import typer.main

from geoleaf.cli.app import build_app
from tests.support import painted


@pytest.fixture
def field(tmp_path):
    painted.plots().to_file(tmp_path / "plots.gpkg")
    ortho = painted.write_raster(tmp_path / "field_2026-07-01.tif", *painted.paint("EPSG:3857"), "EPSG:3857")
    return ortho, "--plots", tmp_path / "plots.gpkg"


def test_help_imports_nothing_heavy():
    script = "import sys; from geoleaf.cli.app import build_app; build_app(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert not set(loaded.split()) & {"numpy", "pandas", "rasterio", "torch", "pydantic"}


def test_score_says_where_the_results_are(cli, field, tmp_path):
    result = cli("score", *field, "-o", tmp_path / "out")
    assert result.exit_code == 0
    assert "Measured 3 of 3 plots with the canopy model" in result.stdout
    assert str(tmp_path / "out" / "map.html") in result.stdout


def test_json_progress_is_one_event_a_line(cli, field, tmp_path):
    result = cli("score", *field, "-o", tmp_path / "out", "--progress", "json")
    events = [json.loads(line) for line in result.stdout.splitlines()]
    assert any(event["event"] == "progress" and event["done"] == event["total"] > 0 for event in events)
    assert events[-1]["files"]["table"] == str(tmp_path / "out" / "plots.csv")


def test_a_mistake_exits_with_2_and_no_traceback(cli, tmp_path):
    result = cli("score", tmp_path / "[red]lost.tif", "-o", tmp_path / "out", "--progress", "json")
    assert result.exit_code == 2
    assert "[red]lost.tif does not exist" in result.stderr
    assert json.loads(result.stdout)["event"] == "error"


def test_inspect_reports_ground_truths(cli, field):
    text = cli("inspect", *field).stdout
    for fact in ("orthomosaic", "1 cm", "EPSG:3857", "2026-07-01", "covers 3 of 3", "Model: canopy"):
        assert fact in text


def test_inspect_says_what_score_would_refuse(cli, field, tmp_path):
    result = cli("inspect", *field, "--model", painted.colour_model(tmp_path / "m.onnx", 0.1))
    assert "score would refuse this" in result.stdout


def test_every_command_can_be_built_alone():
    names = list(typer.main.get_command(build_app()).commands)
    assert "score" in names
    for name in names:
        assert list(typer.main.get_command(build_app(name)).commands) == [name]
    assert list(typer.main.get_command(build_app("scor")).commands) == names
