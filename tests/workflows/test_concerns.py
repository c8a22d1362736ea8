"""Concerns are stored with a result, recovered from old ones, inherited, and shown first."""

import json
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest

import geoleaf
from geoleaf.cli.console import Console, JsonConsole
from geoleaf.core.concerns import OFF_ROWS, Concern, merged
from geoleaf.outputs.run_folder import read_run
from tests.support import runs

DOUBT = Concern("The soil is <b>blue</b>.", "blue_soil", plots=("0101",))
DESIGN = {"genotype": [f"G{n % 6}" for n in range(18)], "rep": [str(n // 6) for n in range(18)]}


@pytest.fixture(autouse=True)
def no_field_maps(monkeypatch):
    monkeypatch.setattr("geoleaf.outputs.run_folder.writing_field_map", lambda *_: nullcontext())


def a_run(**options):
    return runs.make_run(runs.measured(*runs.random_shares(18)), **DESIGN, **options)


def test_concerns_merge_by_plots_and_blocking_ones_come_first():
    assert merged([DOUBT, DOUBT.about(["0102", "0101"]), OFF_ROWS]) == [
        OFF_ROWS,
        DOUBT.about(["0101", "0102"]),
    ]
    assert merged([DOUBT, DOUBT.about([]), DOUBT]) == [DOUBT.about([])]


def test_a_concern_is_stored_inherited_and_shown_as_text(tmp_path):
    run = a_run(date="2026-09-05")
    early = runs.save(replace(run, record=run.record.with_concerns([DOUBT])), tmp_path / "early")
    assert read_run(early).record.concerns == [DOUBT]
    season = geoleaf.season([early, runs.save(a_run(), tmp_path / "late")], tmp_path / "season")
    ranks = geoleaf.genotypes(tmp_path / "season", tmp_path / "ranks", trait="audpc", spatial=False)
    assert DOUBT in season.record.concerns
    assert DOUBT in ranks.summary.concerns
    for page in ("early/map.html", "season/map.html", "season/report.html", "ranks/report.html"):
        assert (tmp_path / page).read_text().count("The soil is &lt;b&gt;blue") == 1


def test_a_run_stored_without_concerns_gets_them_from_its_flags_and_calibration(tmp_path):
    run = a_run()
    runs.save(replace(run, plots=run.plots.assign(flags=np.repeat("off_rows", 18))), tmp_path)
    record = json.loads((tmp_path / "run.json").read_text())
    del record["concerns"]
    scale = {"name": "1 to 9", "healthy": 1, "worst": 9}
    record["calibration"] = {"cv_rmse": 1.9, "mean_rmse": 2.0, "scale": scale}
    (tmp_path / "run.json").write_text(json.dumps(record))
    found = [(concern.code, concern.level) for concern in read_run(tmp_path).record.concerns]
    assert found == [("off_rows", "blocking"), ("weak_calibration", "blocking")]


def test_the_command_line_gives_each_concern_once_with_its_code(capsys):
    for console in (Console(), JsonConsole()):
        console.listen(DOUBT)
        console.listen(DOUBT)
        console.result("Done.", {})
    printed = capsys.readouterr()
    assert printed.err == "Warning (blue_soil): The soil is <b>blue</b>.\n"
    _, notice, _ = printed.out.splitlines()
    assert json.loads(notice).items() >= {"event": "notice", "code": "blue_soil", "plots": ["0101"]}.items()
