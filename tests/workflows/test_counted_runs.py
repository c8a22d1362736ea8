"""Seasons, rankings, calibrations and exports of runs whose lesions were counted."""

from contextlib import nullcontext

import numpy as np
import openpyxl
import pandas as pd
import pyogrio
import pytest

import geoleaf
from geoleaf import GeoleafError
from geoleaf.core.concerns import BLIND_TO_CANOPY
from geoleaf.core.trait_catalogue import lesion_traits
from geoleaf.outputs import palette
from geoleaf.outputs.run_folder import read_run
from tests.support import runs
from tests.support.counted_runs import DETECTOR, counted
from tests.support.labelled import Notices
from tests.support.map_runs import page_data

NUMBERS = np.arange(18)
DESIGN = {"genotype": [f"G{n % 6}" for n in NUMBERS], "rep": (1 + NUMBERS // 6).astype(str)}
# The higher a genotype's number, the more lesions. One plot of the worst is only a tenth imaged.
WHOLE = 12 * (1 + NUMBERS % 6) + np.where(NUMBERS == 5, 18, NUMBERS % 4)
SEEN = np.where(NUMBERS == 5, 0.1, 1)


@pytest.fixture(autouse=True, scope="module")
def no_field_maps():
    """They take most of the time, and have tests of their own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("geoleaf.outputs.run_folder.writing_field_map", lambda *_: nullcontext())
        yield


@pytest.fixture(scope="module")
def late(tmp_path_factory):
    return runs.save(counted(WHOLE * SEEN, coverage=SEEN, **DESIGN), tmp_path_factory.mktemp("late"))


@pytest.fixture(scope="module")
def early(tmp_path_factory):
    """More lesions than later on, as when leaves have dropped since."""
    return runs.save(counted(WHOLE + 6, date="2026-09-05", **DESIGN), tmp_path_factory.mktemp("early"))


@pytest.fixture(scope="module")
def stripped(tmp_path_factory):
    """A semantic model's run. Every plot of G0 has lost its leaves, and its lesions with them."""
    run = counted(WHOLE, cover=np.where(NUMBERS % 6 == 0, 0.1, 0.8), **DESIGN)
    return runs.save(run, tmp_path_factory.mktemp("stripped"))


def test_a_users_own_counts_are_not_taken_for_measures():
    assert lesion_traits(pd.DataFrame(columns=["lesion_count", "stand_count", "stand_incidence"])) == []
    ours = ["lesion_count", "lesions_per_m2", "rust_count", "rust_incidence", "stem_part_lesion_count"]
    table = pd.DataFrame(columns=[*ours, "stand_count", "wilt_incidence"])
    assert {trait.column for trait in lesion_traits(table)} == set(ours)


def test_a_detectors_season_follows_density_and_guesses_no_scale_or_direction(early, late, tmp_path):
    season = geoleaf.season([early, late], tmp_path / "season")
    assert (season.record.trait, season.record.scale) == ("lesions_per_m2", None)
    assert list(season.plots["audpc"]) == pytest.approx(10 * (WHOLE + 3) / 6)
    assert season.plots["raudpc"].isna().all() and season.record.rises_with_disease
    styles = pyogrio.read_dataframe(tmp_path / "season/season.gpkg", layer="layer_styles")
    assert list(styles["styleName"]) == ["audpc"] and "no canopy" not in styles["styleQML"][0]
    marked = [sum(each["lesions"]["marked"]) for each in page_data(tmp_path / "season/map.html")["surveys"]]
    assert marked == [len(read_run(folder).lesions) for folder in (early, late)]
    ranks = geoleaf.genotypes(tmp_path / "season", tmp_path / "ranks", trait="audpc")
    assert list(ranks.table["genotype"]) == [f"G{n}" for n in range(6)]
    assert BLIND_TO_CANOPY in season.record.concerns and BLIND_TO_CANOPY in ranks.summary.concerns


def test_a_season_of_counts_scales_a_partly_imaged_plot_up(early, late, tmp_path):
    season = geoleaf.season([early, late], tmp_path, trait="lesion_count", scale="0-100")
    assert list(season.plots["raudpc"]) == pytest.approx((WHOLE + 3) / 100)


def test_a_season_does_not_reward_dropping_diseased_leaves(stripped, tmp_path):
    before = runs.save(counted(WHOLE * 0 + 5, cover=0.8, date="2026-09-05", **DESIGN), tmp_path / "before")
    season = geoleaf.season([before, stripped], tmp_path / "season", trait="lesion_count")
    assert list(season.plots["final_value"]) == list(WHOLE)
    assert geoleaf.genotypes(tmp_path / "season", tmp_path / "ranks").table["genotype"].iloc[-1] == "G0"


@pytest.mark.parametrize(
    ("options", "trait", "cause"),
    [
        ({"card": DETECTOR.model_copy(update={"min_confidence": 0.2})}, None, "same --min-confidence"),
        ({"kind": "photo"}, "lesion_count", "taken over photos.*Use --trait lesions_per_m2"),
        ({}, "severity_pct", "does not measure the canopy. Use --trait lesions_per_m2"),
        ({}, "score", "does not measure the canopy"),
    ],
)
def test_a_season_refuses_what_cannot_be_followed(late, tmp_path, options, trait, cause):
    other = runs.save(counted(WHOLE, date="2026-09-05", **options, **DESIGN), tmp_path / "other")
    with pytest.raises(GeoleafError, match=cause):
        geoleaf.season([other, late], tmp_path / "season", trait=trait)


def test_counts_from_another_least_size_make_no_season(stripped, tmp_path):
    finer = counted(WHOLE, cover=0.8, date="2026-09-05", **DESIGN)
    finer.record.settings["min_lesion_m"] = 0.0005
    with pytest.raises(GeoleafError, match="same --min-lesion"):
        geoleaf.season([runs.save(finer, tmp_path / "finer"), stripped], tmp_path / "s", trait="lesion_count")


def test_a_date_without_counts_is_named(stripped, tmp_path):
    plain = runs.save(runs.make_run(runs.measured(WHOLE / 1e3), date="2026-09-05"), tmp_path / "plain")
    with pytest.raises(GeoleafError, match=r"plain has no lesion_count.*--lesions"):
        geoleaf.season([plain, stripped], tmp_path / "season", trait="lesion_count")


@pytest.mark.parametrize(("source", "trait"), [("", "rust_count"), ("plots.csv", "lesion_count")])
def test_genotypes_are_ranked_by_whole_plots_counts(late, tmp_path, source, trait):
    result = geoleaf.genotypes(late / source, tmp_path, trait=trait)
    assert list(result.plots["value"]) == pytest.approx(WHOLE)
    assert list(result.table["genotype"]) == [f"G{n}" for n in range(6)]
    assert BLIND_TO_CANOPY in result.summary.concerns and "Rank 1" not in str(result.summary.notices)


def test_more_healthy_leaves_rank_higher(early, tmp_path):
    result = geoleaf.genotypes(early, tmp_path, trait="leaf_count")
    assert (result.summary.best, result.table["genotype"][0]) == ("high", "G0")


@pytest.mark.parametrize("trait", ["lesion_count", "infected_incidence"])
def test_a_stripped_genotype_ranks_last_though_it_has_fewest_lesions(stripped, tmp_path, trait):
    assert geoleaf.genotypes(stripped, tmp_path, trait=trait).table["genotype"].iloc[-1] == "G0"


def test_a_detectors_run_has_no_severity_to_rank_export_or_calibrate(late, tmp_path):
    for refused in (
        lambda: geoleaf.genotypes(late, tmp_path / "out", trait="severity_pct"),
        lambda: geoleaf.export(late, tmp_path / "out.csv", format="fieldbook", trait="score"),
        lambda: geoleaf.calibrate(late, output=tmp_path / "out", apply="peanut-leaf-spot"),
        lambda: geoleaf.calibrate(late, output=tmp_path / "out", suggest=True),
    ):
        with pytest.raises(GeoleafError, match="finds lesions and does not measure the canopy"):
            refused()
    assert not list(tmp_path.iterdir())


def test_calibrating_keeps_the_lesions_and_their_columns(stripped, tmp_path):
    geoleaf.calibrate(stripped, output=tmp_path, apply="peanut-leaf-spot")
    before, after = read_run(stripped), read_run(tmp_path)
    assert after.lesions.equals(before.lesions) and len(after.lesions) == WHOLE.sum()
    assert list(after.plots["lesion_count"]) == list(WHOLE)
    assert after.record.lesion_columns == before.record.lesion_columns


def test_the_workbook_maps_density_and_explains_every_column(late, tmp_path):
    geoleaf.export(late, tmp_path / "counts.xlsx")
    book = openpyxl.load_workbook(tmp_path / "counts.xlsx")
    heat = book["heat map"]
    assert heat["A1"].value.startswith("lesions_per_m2") and heat["G3"].value == pytest.approx(15)
    assert heat["G3"].fill.fgColor.rgb.endswith(palette.RAMP[-1][1:])
    words = {cell for row in heat.values for cell in row}
    assert {BLIND_TO_CANOPY.message, "15 or more"} <= words and "thin or bare" not in str(words)
    meanings = {name: meaning for name, meaning, _ in book["data dictionary"].values}
    assert read_run(late).record.lesion_columns.items() <= meanings.items()


@pytest.mark.parametrize("source", ["", "plots.csv"])
def test_an_upload_rounds_only_counts_and_names_a_plot_counted_in_part(late, tmp_path, source):
    traits, notices = ["lesion_count", "lesions_per_m2", "rust_incidence"], Notices()
    geoleaf.export(
        late / source, tmp_path / "f.csv", format="fieldbook", trait=traits, round=True, progress=notices
    )
    table = runs.read_csv(tmp_path / "f.csv")
    assert list(table) == ["geoleaf_id", "plot_id", "genotype", "rep", *traits, "geoleaf_flags"]
    assert list(table.loc[1, traits]) == pytest.approx([25, 25 / 6, 25 / 96])
    assert "only the imaged part of the plots '0106'" in str(notices)
    assert BLIND_TO_CANOPY.message in str(notices)
