"""Traits are stored with a result, and what is stored decides how a column is shown and ranked."""

import json
from dataclasses import replace

import numpy as np

import geoleaf
from geoleaf.core.scales import Scale
from geoleaf.core.trait import Trait
from tests.support import runs
from tests.support.map_runs import page_data


def test_a_scale_says_which_end_is_best():
    trait = Trait(column="rating", label="Rating", scale=Scale.between(9, 1))
    assert trait.best == "high"
    assert trait.changed(scale=Scale.between(1, 9)).best == "low"


def test_a_column_that_only_its_stored_trait_explains_is_mapped_ranked_and_not_rounded(tmp_path):
    numbers = np.arange(18)
    table = runs.measured(*runs.random_shares(18)).assign(xyz=numbers % 6 / 10 + numbers % 4 / 100)
    run = runs.make_run(table, genotype=[f"G{n % 6}" for n in numbers], rep=(numbers // 6).astype(str))
    trait = Trait(column="xyz", label="An index", kind="measure", best="high")
    folder = runs.save(replace(run, record=run.record.with_traits([trait])), tmp_path / "run")

    assert trait.model_dump() in json.loads((folder / "run.json").read_text())["traits"]
    shown = {each["column"]: each for each in page_data(folder / "map.html")["traits"]}
    assert (shown["xyz"]["label"], shown["xyz"]["high_is_bad"]) == ("An index", False)
    assert geoleaf.genotypes(folder, tmp_path / "ranks", trait="xyz").table["genotype"][0] == "G5"
    geoleaf.export(folder, tmp_path / "upload.csv", format="fieldbook", trait="xyz", round=True)
    assert runs.read_csv(tmp_path / "upload.csv")["xyz"][1] == 0.11
