"""The order of genotypes follows from the scores and their declared scale, and from nothing else."""

import numpy as np
import pandas as pd
import pytest

import geoleaf
from geoleaf import GeoleafError
from tests.support import runs
from tests.support.breeders import LINES, order_of, trial


def noisy_trial(seed):
    """Return a trial with gaps, positions and close lines, whose order any slip would change."""
    rng = np.random.default_rng(seed)
    table = trial(seed, lines=[*LINES, "L09", "L10"], reps=3)
    rust = (table["rust"] / 3 + rng.uniform(1, 5, 30)).round(2).mask(rng.random(30) < 0.05)
    return table.assign(rust=rust, row=np.arange(30) // 5, col=np.arange(30) % 5)


@pytest.mark.parametrize("seed", range(3))
def test_row_order_inert_columns_units_and_a_reversed_scale_change_no_rank(analyse, seed):
    rng = np.random.default_rng(seed)
    table = noisy_trial(seed)
    inert = {"colour": rng.choice(["red", "tan"], 30), "stand": rng.integers(5, 9, 30), "note": "ok"}
    expected = order_of(analyse(table, scale="1-9"))
    assert order_of(analyse(table.sample(frac=1, random_state=seed))) == expected
    assert order_of(analyse(table.assign(**inert))) == expected
    assert order_of(analyse(table.assign(rust=table["rust"] * 10.0 ** rng.choice([-3, 3])))) == expected
    assert order_of(analyse(table.assign(rust=10 - table["rust"]), scale="9-1")) == expected


def test_an_unknown_direction_is_called_lowest_first(cli, no_pages, tmp_path):
    trial().rename(columns={"rust": "green_mite"}).to_csv(tmp_path / "t.csv", index=False)
    printed = cli("genotypes", tmp_path / "t.csv", "--trait", "green_mite", "-o", tmp_path / "out").stdout
    assert "lowest first: 'L01'" in printed
    assert "Best" not in printed


def test_each_of_several_traits_is_analysed(cli, no_pages, tmp_path):
    table = trial()
    table.assign(**{"yield t/ha": table["rust"]}).to_csv(tmp_path / "t.csv", index=False)
    cli("genotypes", tmp_path / "t.csv", "--trait", "rust", "--trait", "yield t/ha", "-o", tmp_path)
    assert list(runs.read_csv(tmp_path / "rust/genotypes.csv")["genotype"]) == LINES
    assert list(runs.read_csv(tmp_path / "yield_t_ha/genotypes.csv")["genotype"]) == LINES[::-1]


def test_a_copy_of_a_plot_table_shows_which_way_its_score_runs(analyse):
    table = trial()
    table = table.assign(severity_pct=10 * table["rust"], score=10 - table["rust"], score_basis="calibrated")
    assert order_of(analyse(table, trait="score")) == LINES
    with pytest.raises(GeoleafError, match="which end of 'score'"):
        analyse(table.assign(severity_pct=5), trait="score")


def visits(*scores):
    table = trial()
    return pd.concat(table.assign(day=14 * n, rust=score(table["rust"])) for n, score in enumerate(scores))


def test_a_copy_of_a_season_on_a_falling_scale_is_ranked_rightly_or_refused(analyse):
    table = visits(lambda rust: 9, lambda rust: 10 - rust)
    assert order_of(analyse(analyse(table, geoleaf.season, scale="9-1").plots, trait="audpc")) == LINES
    with pytest.raises(GeoleafError, match="which end of 'rust'"):
        analyse(analyse(table, geoleaf.season).plots, trait="audpc")


@pytest.mark.parametrize(
    "later", [lambda rust: 10 - rust, lambda rust: (10 - rust) / 2], ids=["flat", "receding"]
)
def test_a_season_that_shows_no_direction_is_not_ranked_until_one_is_given(no_pages, tmp_path, later):
    visits(lambda rust: 10 - rust, later).to_csv(tmp_path / "t.csv", index=False)
    season = geoleaf.season(tmp_path / "t.csv", tmp_path / "season", trait="rust")
    assert season.record.rises_with_disease is None
    with pytest.raises(GeoleafError, match="--scale"):
        geoleaf.genotypes(tmp_path / "season", tmp_path / "ranks")
    assert order_of(geoleaf.genotypes(tmp_path / "season", tmp_path / "ranks", scale="9-1")) == LINES


@pytest.mark.parametrize("scores", [(20, 60), (90, 40)], ids=["rising", "falling"])
@pytest.mark.parametrize(
    ("heading", "is_disease"),
    [
        *((name, True) for name in ("Leaf rust", "LLS severity (%)", "score")),
        *((name, False) for name in ("height", "canopy_pct", "vigour score", "rust_free")),
    ],
)
def test_only_a_disease_shows_its_healthy_end_by_the_way_it_moves(analyse, scores, heading, is_disease):
    table = pd.DataFrame({"plot": "a", "day": [10, 20], heading: scores})
    season = analyse(table, geoleaf.season, trait=heading)
    rises = scores[1] > scores[0]
    assert season.record.rises_with_disease == (rises if is_disease else None)
    assert season.plots["raudpc"].notna().all() == (is_disease and rises)
    assert season.plots["audpc"][0] == 5 * sum(scores)


@pytest.mark.parametrize(("first", "rises"), [(0, True), (20, None)], ids=["an epidemic", "a height"])
def test_a_lone_letter_is_a_disease_only_if_it_starts_from_nothing(analyse, first, rises):
    table = pd.DataFrame({"plot": ["a", "b"], "H_45": [first, 25], "H_60": [60, 80]})
    assert analyse(table, geoleaf.season, trait="H").record.rises_with_disease is rises
