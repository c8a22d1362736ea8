"""Small simulated trials as breeders' tables, and a way to analyse one without drawing its report."""

from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest

import geoleaf

LINES = [f"L{number:02}" for number in range(1, 9)]


def trial(seed=0, lines=LINES, reps=3, first_id=101):
    """Return a randomised complete block trial, in which each line has more rust than the one before."""
    rng = np.random.default_rng(seed)
    order = np.concatenate([rng.permutation(len(lines)) for _ in range(reps)])
    return pd.DataFrame(
        {
            "plot_id": first_id + np.arange(len(order)),
            "genotype": np.array(lines)[order],
            "rep": np.repeat(1 + np.arange(reps), len(lines)),
            "rust": (1.5 + 7 * order / len(lines) + rng.uniform(-0.3, 0.3, len(order))).round(2),
        }
    )


@pytest.fixture(scope="module")
def no_pages():
    """Skip the figures and maps, which take most of the time and have tests of their own."""
    with pytest.MonkeyPatch.context() as patch:
        for name in (
            "outputs.run_folder.write_map",
            "reports.genotypes._add_ranking",
            "reports.genotypes._add_field",
            "reports.season._add_figures",
        ):
            patch.setattr(f"geoleaf.{name}", lambda *arguments: None)
        patch.setattr("geoleaf.outputs.run_folder.writing_field_map", lambda *_: nullcontext())
        yield


@pytest.fixture(scope="module")
def analyse(tmp_path_factory, no_pages):
    """Run `genotypes`, or another command, on a table saved as CSV."""

    def run(table, command=geoleaf.genotypes, **options):
        folder = tmp_path_factory.mktemp("table")
        table.to_csv(folder / "t.csv", index=False)
        return command(folder / "t.csv", folder / "out", **{"trait": "rust", **options})

    return run


def order_of(result):
    return list(result.table["genotype"])
