import json
import shutil

import numpy as np
import pandas as pd
import pytest

import geoleaf
from geoleaf import GeoleafError
from tests.support.runs import make_run, measured, read_csv, save

NAMES = np.array(["064.1", "064.10", "NA", "$x^$", "spotted", "stripped", "thinned", "unseen"])
SOWN = np.concatenate([np.random.default_rng(rep).permutation(8) for rep in range(3)])
REPS = np.repeat([1, 2, 3], 8)
INFECTED = np.array([0.05, 0.1, 0.15, 0.2, 0.4, 0, 0.01, 0])[SOWN] + np.random.default_rng(0).uniform(
    0, 0.02, 24
)
TABLE = pd.DataFrame({"Plot": range(24), "Entry": NAMES[SOWN], "Rep": REPS, "y": SOWN + INFECTED})


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    cover = np.array([0.8] * 5 + [0, 0.2, np.nan])[SOWN]
    made = make_run(measured(INFECTED, 0, cover), genotype=NAMES[SOWN], rep=REPS)
    return save(made, tmp_path_factory.mktemp("genotypes") / "run")


@pytest.fixture
def from_table(tmp_path):
    def genotypes(table, **options):
        table.to_csv(tmp_path / "t.csv", index=False)
        return geoleaf.genotypes(tmp_path / "t.csv", tmp_path / "out", trait="y", overwrite=True, **options)

    return genotypes


@pytest.mark.parametrize("trait", [None, "severity_pct", "score", "green_cover"])
def test_defoliated_genotypes_rank_last_and_unseen_ones_are_listed(run, tmp_path, trait):
    geoleaf.genotypes(run, tmp_path, trait=trait)
    table = read_csv(tmp_path / "genotypes.csv")
    assert list(table["genotype"]) == [*NAMES[:5], "thinned", "stripped", "unseen"]
    assert list(table["n_thin"]) == [0] * 5 + [3, 3, 0]
    assert table.loc[7, ["rank", "blue", "blup"]].isna().all()


def test_a_copy_of_the_plot_table_is_treated_as_its_run(run, tmp_path):
    table = geoleaf.genotypes(
        shutil.copy(run / "plots.csv", tmp_path / "copy.csv"), tmp_path
    ).table.set_index("genotype")
    assert list(table.loc[["thinned", "stripped"], "blue"]) == pytest.approx([75.5, 100], abs=0.5)


def test_poor_stands_can_be_left_out(run, tmp_path):
    table = geoleaf.genotypes(run, tmp_path, trait="severity_pct", thin_plots="omit").table
    assert list(table["n_plots"]) == [3] * 5 + [0] * 3


def test_checks_come_from_the_field_book_and_best_sets_the_order(from_table):
    result = from_table(TABLE.assign(is_a_control=np.where(SOWN == 2, "1", "")), best="high")
    assert result.summary.checks == ["NA"]
    assert list(result.table["genotype"]) == list(NAMES[::-1])
    assert list(result.table["diff_from_checks"]) == pytest.approx(range(5, -3, -1), abs=0.3)


@pytest.mark.parametrize(
    ("trait", "best"), [("Grain yield (kg/ha)", "high"), ("yield_loss", None), ("green_mite", None)]
)
def test_a_heading_gives_no_direction_unless_it_says_only_yield(tmp_path, trait, best):
    TABLE.rename(columns={"y": trait, "Entry": "Hybrid"}).to_csv(tmp_path / "t.csv", index=False)
    assert geoleaf.genotypes(tmp_path / "t.csv", tmp_path / "out", trait=trait).summary.best == best


def test_stray_spaces_and_decimals_do_not_split_a_genotype_or_a_replicate(from_table):
    clean = TABLE.assign(Entry="line " + TABLE["Entry"], Rep=REPS.astype(str))
    typed = clean.copy()
    typed.loc[0, ["Entry", "Rep"]] = clean["Entry"][0].replace(" ", "\N{NO-BREAK SPACE} "), "1.0"
    pd.testing.assert_frame_equal(from_table(typed).table, from_table(clean).table)


def test_several_scores_of_one_plot_are_not_replicates(from_table):
    twice = from_table(pd.concat([TABLE.assign(y=TABLE["y"] + off, rater=off) for off in (-0.5, 0.5)]))
    assert twice.summary.n_plots == 24
    assert twice.summary.variances == pytest.approx(from_table(TABLE).summary.variances, rel=1e-3)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (TABLE.drop(columns="Entry"), {}, "no genotype column"),
        (TABLE[:8], {}, r"t.csv cannot support the model for 'y': no genotype is replicated"),
        (pd.concat([TABLE, TABLE[3:4]]), {}, "more than one score for the plots '3'"),
        (TABLE.assign(y=2), {}, "every plot has the value 2"),
        (TABLE.assign(y="."), {}, "no value of 'y'"),
        (TABLE.assign(Rep=["", *REPS[1:]]), {}, "row 2, column 'Rep' is empty"),
        (TABLE.assign(row=SOWN % 2, col=1), {}, "several plots at.*--no-spatial"),
        (TABLE.assign(Site=REPS), {}, '--where "Site=1"'),
        (TABLE.assign(date=[f"2026-0{rep}-20" for rep in REPS]), {}, "geoleaf season"),
        (pd.concat([TABLE.assign(dap=day, rater="a") for day in (45, 90)]), {}, '--where "dap=90"'),
        (TABLE, {"checks": "Bailey"}, "no measured plot of the check 'Bailey'"),
        (TABLE, {"row": "Rep"}, "both --row and --column"),
        (TABLE, {"where": "Rep=4"}, "no row where 'Rep' is '4'"),
    ],
)
def test_refusals_give_the_reason(from_table, table, options, message, tmp_path):
    with pytest.raises(GeoleafError, match=message):
        from_table(table, **options)
    assert not (tmp_path / "out").exists()


def test_the_alpha_lattice_gives_the_published_variances(data, tmp_path, cli):
    cli(
        "genotypes", data / "tables/trials/john.alpha.txt", "--trait", "yield", "--no-spatial", "-o", tmp_path
    )
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["variances"] == pytest.approx(
        {"genotype": 0.1429, "block": 0.0702, "residual": 0.0816}, abs=1e-4
    )
    assert round(summary["heritability"], 3) == 0.809


def test_the_maize_trial_gives_the_published_heritability(data, tmp_path):
    result = geoleaf.genotypes(data / "tables/trials/drops_Gai12W.csv", tmp_path, trait="grain.yield")
    assert result.summary.heritability == pytest.approx(0.84, abs=0.01)
    assert result.summary.n_missing == 19
    assert list(result.table.sort_values("blue_rank")["genotype"][:2]) == ["Lo1261", "Lo1253"]


def test_a_blight_score_that_falls_with_disease_ranks_its_highest_first(data, tmp_path):
    blight = data / "tables/trials/lee.potatoblight.txt"
    geoleaf.season(blight, tmp_path / "season", trait="y", where="year=1983")
    result = geoleaf.genotypes(tmp_path / "season", tmp_path / "means", trait="audpc")
    assert (result.summary.best, result.summary.spatial) == ("high", True)
    assert "064.1" in set(result.table["genotype"])
