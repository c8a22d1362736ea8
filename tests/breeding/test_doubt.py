"""A blocking concern stops rankings and exports, wherever its numbers have travelled."""

import shutil
from dataclasses import replace

import numpy as np
import openpyxl
import pytest

import geoleaf
from geoleaf import GeoleafError
from geoleaf.core.concerns import OFF_ROWS
from tests.support.breeders import trial
from tests.support.runs import make_run, measured, read_csv, save

pytestmark = pytest.mark.usefixtures("no_pages")
TRIAL = trial()


def a_run(**options):
    design = {name: list(TRIAL[name]) for name in ("genotype", "rep")}
    return make_run(measured(TRIAL["rust"] / 20), ids=TRIAL["plot_id"].astype(str), **design, **options)


@pytest.fixture(scope="module")
def off_rows(tmp_path_factory, no_pages):
    run = a_run(date="2026-09-05")
    run = replace(run, record=run.record.with_concerns([OFF_ROWS]), plots=run.plots.assign(flags="off_rows"))
    return save(run, tmp_path_factory.mktemp("doubt") / "early")


@pytest.fixture(scope="module")
def sound(off_rows):
    return save(a_run(), off_rows.parent / "late")


def assert_blocked(source, code, folder):
    for command, name in ((geoleaf.genotypes, "ranks"), (geoleaf.export, "book.xlsx")):
        with pytest.raises(GeoleafError, match=f"--accept {code}"):
            command(source, folder / name)


def test_plots_off_their_rows_block_the_season_its_copy_and_its_workbook(off_rows, sound, tmp_path):
    geoleaf.season([off_rows, sound], tmp_path / "season")
    geoleaf.export(tmp_path / "season", tmp_path / "sent.xlsx", accept="off_rows")
    assert "off_rows" in list(openpyxl.load_workbook(tmp_path / "sent.xlsx").active.values)[1]
    copy = shutil.copy(tmp_path / "season/season.csv", tmp_path / "copy.csv")
    for source in (off_rows, tmp_path / "season", copy, tmp_path / "sent.xlsx"):
        assert_blocked(source, "off_rows", tmp_path)
    summary = geoleaf.genotypes(tmp_path / "season", tmp_path / "ranks", accept="off_rows").summary
    assert OFF_ROWS in summary.concerns
    assert not summary.may_select


def test_a_calibration_no_better_than_the_mean_blocks_its_run_and_a_copy(sound, tmp_path):
    TRIAL.assign(rust=np.random.default_rng(0).integers(1, 10, 24)).to_csv(tmp_path / "r.csv", index=False)
    geoleaf.calibrate(sound, tmp_path / "r.csv", tmp_path / "weak", trait="rust")
    for source in (tmp_path / "weak", shutil.copy(tmp_path / "weak/plots.csv", tmp_path / "copy.csv")):
        assert_blocked(source, "weak_calibration", tmp_path)


def test_a_calibration_passes_on_the_doubt_of_the_run_that_it_was_fitted_on(off_rows, sound, tmp_path):
    TRIAL.to_csv(tmp_path / "r.csv", index=False)
    geoleaf.calibrate(off_rows, tmp_path / "r.csv", tmp_path / "fit", trait="rust")
    geoleaf.calibrate(sound, output=tmp_path / "applied", apply=tmp_path / "fit")
    assert_blocked(tmp_path / "applied", "off_rows", tmp_path)


def test_ratings_of_two_sites_are_not_pooled(sound, tmp_path):
    TRIAL.assign(site=["A", "B"] * 12).to_csv(tmp_path / "r.csv", index=False)
    with pytest.raises(GeoleafError, match='--where "site=A"'):
        geoleaf.calibrate(sound, tmp_path / "r.csv", tmp_path / "out", trait="rust")


def test_a_sheet_that_has_been_filled_in_is_never_blanked(sound, tmp_path):
    for _ in range(2):
        geoleaf.calibrate(sound, output=tmp_path, suggest=True, overwrite=True)
    sheet = tmp_path / "plots_to_rate.csv"
    read_csv(sheet).assign(rating=5).to_csv(sheet, index=False, sep=";")
    filled = sheet.read_bytes()
    with pytest.raises(GeoleafError, match="filled in"):
        geoleaf.calibrate(sound, output=tmp_path, suggest=True, overwrite=True)
    assert sheet.read_bytes() == filled


def test_edits_to_a_runs_table_are_reported_and_can_be_used(sound, tmp_path):
    run = shutil.copytree(sound, tmp_path / "run")
    assert geoleaf.genotypes(run, tmp_path / "before").summary.concerns == []
    (run / "plots.csv").write_text((run / "plots.csv").read_text().replace("L01", "Bailey"))
    assert geoleaf.genotypes(run, tmp_path / "folder").summary.has_concern("edited_table")
    edited = geoleaf.genotypes(run / "plots.csv", tmp_path / "table")
    assert edited.table["genotype"][0] == "Bailey"
    assert edited.summary.concerns == []
