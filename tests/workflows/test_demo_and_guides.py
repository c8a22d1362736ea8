"""The demo, and the guides' commands, which run in its folder. They share one run of it."""

import shutil

import geopandas as gpd
import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

import geoleaf
from geoleaf.cli.app import build_app
from tests.support.manual import DOCS, ROOT, commands_in
from tests.support.runs import read_csv

# Each guide, and a file that its text tells the reader to open. Use Python is run in tests/api.
GUIDES = {
    DOCS / "trials.md": "my-trial/results/genotypes.csv",
    DOCS / "first-survey.md": "survey/map.html",
    DOCS / "photos.md": "leaf-run/leaves.csv",
    DOCS / "teaching.md": "taught/plots.csv",
    DOCS / "calibrating.md": "on-my-scale/report.html",
    DOCS / "genotypes.md": "ranking/genotypes.csv",
    ROOT / "README.md": "my-trial/results/index.html",
}


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """The demo's folder, and what the command printed."""
    folder = tmp_path_factory.mktemp("demo")
    result = CliRunner().invoke(build_app(), ["demo", "-o", str(folder), "--progress", "none"])
    assert result.exit_code == 0, result.output
    return folder, result.output


@pytest.fixture(scope="module")
def readers_folder(demo):
    """The demo's folder, with small stand-ins for the files that the guides expect of their reader."""
    folder, _ = demo
    small = geoleaf.simulate_trial(days=(0, 42), rows=3, columns=6)
    (folder / "my-trial").mkdir()
    for path in (*small.orthomosaics, small.plots):
        shutil.copy(path, folder / "my-trial")

    leaf = np.full((240, 320, 3), 250, np.uint8)
    leaf[60:180, 40:280] = (60, 120, 40)
    leaf[100:130, 140:170] = (150, 90, 30)
    (folder / "photos").mkdir()
    Image.fromarray(leaf).save(folder / "photos" / "101.jpg")
    (folder / "book.csv").write_text("plot_id,genotype\n101,Bailey\n")

    plots = gpd.read_file(folder / "trial/plots.gpkg").head(4)
    scribbles = {"class": ["healthy", "infected"] * 2, "geometry": plots.centroid.buffer(0.2)}
    gpd.GeoDataFrame(scribbles).to_file(folder / "scribbles.gpkg")
    return folder


def test_the_demo_follows_the_simulated_truth_from_images_to_a_ranking(demo, cli):
    folder, printed = demo
    assert "simulated" in printed and str(folder / "map.html") in printed

    truth = read_csv(folder / "trial/truth.csv").pivot(
        index="plot_id", columns="date", values="total_severity_pct"
    )
    season = read_csv(folder / "season/season.csv").set_index("plot_id").loc[truth.index]
    assert np.corrcoef(season["audpc"], np.trapezoid(truth, dx=14))[0, 1] > 0.95
    scores = read_csv(folder / "calibrated/plots.csv").set_index("plot_id")["score"]
    assert scores.notna().all() and scores.corr(truth.iloc[:, -1]) > 0.9
    ranks = read_csv(folder / "genotypes/genotypes.csv").set_index("genotype")["rank"]
    assert ranks["Resistant check"] <= 8 and ranks["Susceptible check"] >= 33
    assert (folder / "exports/scores.xlsx").is_file()

    assert "simulated" in (folder / "results/index.html").read_text()
    assert "No survey needed scoring again" in cli("run", folder, "--progress", "none").output

    again = cli("demo", "-o", folder)
    assert again.exit_code == 2 and "--overwrite" in again.output


def test_the_demo_never_replaces_a_trial_of_the_users(tmp_path, cli):
    (tmp_path / "geoleaf.toml").write_text("mine")
    assert cli("demo", "-o", tmp_path, "--overwrite").exit_code == 2
    assert (tmp_path / "geoleaf.toml").read_text() == "mine"


@pytest.mark.parametrize("guide", GUIDES, ids=lambda page: page.name)
def test_a_guides_commands_run_as_written(guide, readers_folder, cli, monkeypatch):
    monkeypatch.chdir(readers_folder)
    if guide.name == "README.md":  # it repeats the trial's guide, whose results then only need checking
        (readers_folder / "my-trial/geoleaf.toml").unlink(missing_ok=True)
    for words in commands_in(guide):
        if words[0] != "review":  # it serves until it is stopped; tests/review_app drives it
            result = cli(*words)
            assert result.exit_code == 0, f"geoleaf {' '.join(words)}\n{result.output}"
    assert (readers_folder / GUIDES[guide]).is_file()
