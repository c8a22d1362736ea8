"""Results are saved, opened again and shown, and their concerns are heard."""

import time
import warnings
from dataclasses import replace

import pandas as pd
import pytest

import geoleaf
from geoleaf import GeoleafError
from geoleaf.api import command
from geoleaf.core.concerns import Concern
from geoleaf.core.events import tracked
from tests.support import labelled, painted, runs

HOSTILE = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def field(tmp_path_factory):
    folder = tmp_path_factory.mktemp("field")
    options = {
        "plots": painted.plots().assign(note=HOSTILE),
        "model": painted.colour_model(folder / "m.onnx"),
    }
    return painted.write_raster(folder / "field.tif", *painted.paint()), options


@pytest.fixture(scope="module")
def run(field):
    return geoleaf.score(field[0], **field[1])


def files_in(folder):
    return sorted(path.relative_to(folder) for path in folder.rglob("*"))


def test_a_run_with_no_output_leaves_no_file_and_saves_what_the_command_writes(field, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = geoleaf.score(field[0], **field[1])
    assert not list(tmp_path.iterdir())
    geoleaf.score(field[0], "written", **field[1])
    assert files_in(run.save("saved")) == files_in(tmp_path / "written")
    assert (tmp_path / "saved/plots.csv").read_bytes() == (tmp_path / "written/plots.csv").read_bytes()
    opened = geoleaf.read("saved")
    assert isinstance(opened, geoleaf.Run) and opened.record.title == "saved"
    with pytest.raises(GeoleafError, match="already holds results"):
        run.save("saved")


def test_a_run_is_not_saved_with_the_files_of_one_that_replaced_it(run, tmp_path):
    opened = geoleaf.read(run.save(tmp_path / "first"))
    run.save(tmp_path / "first", overwrite=True)
    with pytest.raises(GeoleafError, match="replaced or removed"):
        opened.save(tmp_path / "second")


def test_a_run_can_be_changed_and_saved_in_its_own_folder_again_and_again(run, tmp_path):
    opened = geoleaf.read(run.save(tmp_path))
    before = files_in(tmp_path)
    for note in ("lodged", "flooded"):
        opened.plots["note"] = note
        opened.save(tmp_path, overwrite=True)
    assert set(geoleaf.read(tmp_path).plots["note"]) == {"flooded"} and files_in(tmp_path) == before


def test_a_ranking_and_an_evaluation_are_read_back_as_they_were(tmp_path):
    table = pd.DataFrame({"genotype": ["01", "NA", "=x"] * 3, "rep": sorted("123" * 3)})
    ranking = geoleaf.genotypes(table.assign(rust=[1, 4, 7, 2, 4, 9, 1, 6, 8]), trait="rust", best="low")
    opened = geoleaf.read(ranking.save(tmp_path / "ranks"))
    pd.testing.assert_frame_equal(opened.table, ranking.table, check_dtype=False, atol=1e-6)
    assert opened.summary == ranking.summary

    labelled.mask_folder(tmp_path / "set")
    model = painted.colour_model(tmp_path / "m.onnx", 0.1)
    judged = geoleaf.evaluate(model, tmp_path / "set", classes="0=non_plant,1=healthy,2=infected", gsd="1mm")
    assert geoleaf.read(judged.save(tmp_path / "check")) == judged
    with pytest.raises(GeoleafError, match="not a folder of results"):
        geoleaf.read(tmp_path / "set")


def test_a_result_that_is_one_file_is_saved_under_a_name_or_into_a_folder(tmp_path):
    laid_out = geoleaf.layout(painted.plots())
    laid_out.save(tmp_path / "trial.gpkg")
    laid_out.save(tmp_path / "folder")
    names = {path.as_posix() for path in files_in(tmp_path)}
    assert names == {"trial.gpkg", "trial.png", "folder", "folder/plots.gpkg", "folder/plots.png"}


def test_a_run_is_described_in_a_line_and_shown_with_its_text_escaped(run):
    doubtful = replace(run, record=run.record.with_concerns([Concern(HOSTILE, "doubt")]))
    assert repr(doubtful).startswith("<Run: Measured 3 of 3 plots") and len(repr(doubtful)) < 200
    page = doubtful._repr_html_()
    assert "<img" not in page and page.index("doubt") < page.index("<table") < page.index("<iframe")


def test_concerns_are_warned_of_at_the_callers_line_unless_a_listener_takes_them():
    run = runs.make_run(runs.measured([0.1, 0.2]))
    run = replace(run, record=run.record.with_concerns([Concern("In doubt.", "doubt")]))
    with pytest.warns(geoleaf.ConcernWarning) as caught:
        geoleaf.export(run)
    assert [(each.filename, each.message.concern.code) for each in caught] == [(__file__, "doubt")]
    events = []
    with warnings.catch_warnings(action="error"):
        geoleaf.export(run, progress=events.append)
    assert run.concerns[0] in events


def test_only_long_work_shows_a_bar(capsys, monkeypatch):
    @command.command
    def work(seconds, *, progress=command.show):
        for _ in tracked(range(2), "Working", 2, progress):
            time.sleep(seconds)

    work(0)
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(command, "_SECONDS_BEFORE_A_BAR", 0.01)
    work(0.15)
    assert "Working: 100%" in capsys.readouterr().err
