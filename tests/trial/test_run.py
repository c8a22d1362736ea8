"""`geoleaf run` on a small simulated trial, whose second flight has drifted by one plot."""

import os
import re
import shutil

import numpy as np
import openpyxl
import pandas as pd
import pytest
import rasterio
from affine import Affine

import geoleaf
from geoleaf.simulation import simulate_trial
from tests.support.runs import read_csv

TOP = 'plots = "plots.gpkg"\nplanted = 2026-06-05\n'
FIRST = '[[surveys]]\nname = "first"\nimages = "simulated_2026-08-18.tif"\nplots_fit = true\n'
SECOND = '[[surveys]]\nname = "second"\nimages = "simulated_2026-09-01.tif"\n'
THIRD = '[[surveys]]\nname = "third"\nimages = "simulated_2026-09-15.tif"\n'
RATINGS = '[[ratings]]\nfile = "rated.csv"\ntrait = "rating"\nscale = "percent"\nday = 89\n'


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trial") / "<b>essai"
    trial = simulate_trial(folder, days=(14, 28, 42), rows=3, columns=8, gsd_m=0.08)
    with rasterio.open(trial.orthomosaics[1], "r+") as raster:
        raster.transform = Affine.translation(1.8, 0.2) @ raster.transform
    truth = read_csv(trial.truth).query("date == '2026-09-01'")
    truth[["plot_id"]].assign(rating=truth["total_severity_pct"].round()).to_csv(
        folder / "rated.csv", index=False
    )
    vigour = 50 - truth["total_severity_pct"]
    truth[["plot_id"]].assign(harvest=vigour, entry_no=range(24)).to_csv(folder / "book.csv", index=False)
    (folder / "geoleaf.toml").write_text(f'field_book = "book.csv"\n{TOP}{SECOND}{FIRST}{RATINGS}')
    return folder, geoleaf.run(folder, progress=lambda event: None)


@pytest.fixture
def folder(finished, tmp_path):
    """A copy of the finished trial, moved as a user might move it."""
    return shutil.copytree(finished[0], tmp_path / "moved" / finished[0].name)


def run(folder, more=""):
    with (folder / "geoleaf.toml").open("a") as file:
        file.write(more)
    return geoleaf.run(folder, progress=lambda event: None)


def test_each_plot_keeps_its_own_values_on_a_flight_that_drifted(finished):
    folder, trial = finished
    table = read_csv(folder / "results/traits.csv")
    assert table[["survey", "date", "day"]].drop_duplicates().values.tolist() == [
        ["first", "2026-08-18", 74],
        ["second", "2026-09-01", 88],
    ]
    both = table.merge(read_csv(folder / "truth.csv"), on=["plot_id", "date"]).query("survey == 'second'")
    assert len(both) == 24 and both["green_cover_x"].corr(both["green_cover_y"]) > 0.97
    assert (both["score_basis"] == "calibrated").all()
    assert not [each for each in trial.concerns if each.level == "blocking"]


def test_rankings_are_those_of_the_single_command(finished, tmp_path):
    folder, trial = finished
    alone = geoleaf.genotypes(folder / "results/surveys/first", tmp_path, trait="green_cover").table
    ours = trial.genotypes.query("survey == 'first' and trait == 'green_cover'")
    assert list(ours["genotype"]) == list(alone["genotype"])
    assert ours["blup"].to_numpy() == pytest.approx(alone["blup"].to_numpy())
    main = read_csv(folder / "results/genotypes/genotypes.csv")
    book = geoleaf.export(folder / "results/genotypes", tmp_path / "means.xlsx").path
    assert list(pd.read_excel(book, "genotypes")["blup"]) == pytest.approx(list(main["blup"]))
    assert list(trial.genotypes.query("trait == 'audpc'")["genotype"]) == list(main["genotype"])


def test_the_page_and_the_workbook_stand_alone(finished):
    results = finished[0] / "results"
    page = (results / "index.html").read_text()
    links = re.findall(r'href="([^"]+)"', page)
    assert len(links) > 8 and all((results / link).is_file() for link in links)
    assert "&lt;b&gt;essai" in page and str(results.parent.parent) not in page
    for words in ("How the epidemic went", "Most resistant", "Heritability by trait", "<td>harvest</td>"):
        assert words in page
    assert "entry_no" not in page
    book = openpyxl.load_workbook(results / "trial.xlsx")
    assert book["traits"].max_row == 1 + 48 and book["genotypes"].max_row == 1 + 8


def test_a_second_run_writes_nothing_even_after_a_move(folder):
    stamps = {path: path.stat().st_mtime_ns for path in (folder / "results").glob("[!.]*/**/*.*")}
    os.utime(folder / "book.csv")
    assert run(folder).scored == []
    assert stamps == {path: path.stat().st_mtime_ns for path in stamps}


def test_an_edited_field_book_reaches_the_results_without_scoring(folder, tmp_path):
    book = read_csv(folder / "book.csv").drop(columns="entry_no")
    book.assign(harvest=7, ngrdi="mine")[1:].to_csv(folder / "book.csv", index=False)
    (folder / "geoleaf.toml").write_text(f'field_book = "book.csv"\n{TOP}{FIRST}')
    trial = run(folder)
    assert trial.scored == []
    assert list(trial.traits["ngrdi_input"]) == ["", *["mine"] * 23] and "entry_no" not in trial.traits
    options = {"plots": folder / "plots.gpkg", "field_book": folder / "book.csv", "planted": "2026-06-05"}
    geoleaf.score(folder / "simulated_2026-08-18.tif", tmp_path / "anew", **options)
    for name in ("plots.csv", "classes/simulated_2026-08-18.tif"):
        kept = folder / "results/surveys/first" / name
        assert kept.read_bytes() == (tmp_path / "anew" / name).read_bytes()


def test_a_stopped_run_goes_on_and_a_new_flight_costs_one_flight(folder):
    def stop(event):
        if getattr(event, "stage", "") == "Ranking on every trait":
            raise KeyboardInterrupt

    with (folder / "geoleaf.toml").open("a") as file:
        file.write(THIRD)
    before = (folder / "results/surveys/second/run.json").read_bytes()
    with pytest.raises(KeyboardInterrupt):
        geoleaf.run(folder, progress=stop)
    trial = run(folder)
    assert trial.scored == [] and list(trial.traits["day"].unique()) == [74, 88, 102]
    assert (folder / "results/surveys/second/run.json").read_bytes() == before


def test_bad_surveys_are_reported_and_kept_out_of_the_season(folder, cli):
    (folder / "broken.tif").write_bytes(b"II*\0 not a raster")
    with rasterio.open(folder / "simulated_2026-09-15.tif", "r+") as raster:
        soil = np.random.default_rng(0).normal(0, 4, raster.shape) + np.reshape([150, 125, 100], (3, 1, 1))
        raster.write(soil.astype(np.uint8), [1, 2, 3])
    with (folder / "geoleaf.toml").open("a") as file:
        file.write(f'{THIRD}[[surveys]]\nimages = "broken.tif"\nday = 60\n')
    result = cli("run", folder, "--progress", "none")
    assert result.exit_code == 1
    assert "Blocking (unplaced): Survey 'third'" in result.output and "Survey 'broken'" in result.output
    rows = read_csv(folder / "results/traits.csv").query("survey == 'third'")
    assert (
        len(rows) == 24 and rows["plant_frac"].isna().all() and rows["flags"].str.contains("unplaced").all()
    )
    assert pd.read_csv(folder / "results/season/progress.csv")["date"].nunique() == 2
    with pytest.raises(geoleaf.GeoleafError, match="--accept unplaced"):
        geoleaf.export(folder / "results/surveys/third", folder / "third.xlsx")


def test_results_that_no_longer_follow_from_the_file_are_removed(folder):
    (folder / "results/season/notes.txt").write_text("mine")
    (folder / "geoleaf.toml").write_text(f'field_book = "book.csv"\n{TOP}{FIRST}')
    assert run(folder).scored == []
    assert [path.name for path in (folder / "results/season").iterdir()] == ["notes.txt"]
    assert not list((folder / "results").glob("calibrated/*/*"))
    assert "season/" not in (folder / "results/index.html").read_text()
