import numpy as np

from tests.support.runs import read_csv


def test_the_demo_follows_the_simulated_truth_from_images_to_a_ranking(tmp_path, cli):
    result = cli("demo", "-o", tmp_path, "--progress", "none")
    assert result.exit_code == 0
    assert "simulated" in result.output and str(tmp_path / "map.html") in result.output

    truth = read_csv(tmp_path / "trial/truth.csv").pivot(
        index="plot_id", columns="date", values="total_severity_pct"
    )
    season = read_csv(tmp_path / "season/season.csv").set_index("plot_id").loc[truth.index]
    assert np.corrcoef(season["audpc"], np.trapezoid(truth, dx=14))[0, 1] > 0.95
    scores = read_csv(tmp_path / "calibrated/plots.csv").set_index("plot_id")["score"]
    assert scores.notna().all() and scores.corr(truth.iloc[:, -1]) > 0.9
    ranks = read_csv(tmp_path / "genotypes/genotypes.csv").set_index("genotype")["rank"]
    assert ranks["Resistant check"] <= 8 and ranks["Susceptible check"] >= 33
    assert (tmp_path / "exports/scores.xlsx").is_file()

    assert "simulated" in (tmp_path / "results/index.html").read_text()
    assert "No survey needed scoring again" in cli("run", tmp_path, "--progress", "none").output

    again = cli("demo", "-o", tmp_path)
    assert again.exit_code == 2 and "--overwrite" in again.output


def test_the_demo_never_replaces_a_trial_of_the_users(tmp_path, cli):
    (tmp_path / "geoleaf.toml").write_text("mine")
    assert cli("demo", "-o", tmp_path, "--overwrite").exit_code == 2
    assert (tmp_path / "geoleaf.toml").read_text() == "mine"
