import numpy as np
import pandas as pd
import pytest

from geoleaf.core.card import BUILT_IN_CLASSES, ModelCard, ModelClass
from geoleaf.traits import published
from geoleaf.traits.fractions import fractions_of, plot_flags


def card(gsd_m=0.001, **roles):
    classes = [ModelClass(name=name, role=role) for name, role in roles.items()] or BUILT_IN_CLASSES
    return ModelCard(name="m", classes=classes, gsd_range_m=(gsd_m, gsd_m), halo_px=0)


def known(counts, **roles):
    return fractions_of(np.array([counts]), card(**roles)).iloc[0].dropna().to_dict()


def test_the_worked_example_in_the_docs():
    table = fractions_of(np.array([[12_000, 36_000, 9_000, 3_000]]), card())
    assert table.iloc[0].tolist() == [0.8, 0.75, 0.1875, 0.0625, 0.6, 25]
    assert published.with_published_score(table.assign(flags=""))["score"][0] == 3.592


def test_the_published_score_is_held_to_its_scale():
    table = fractions_of(np.array([[0, 0, 10, 0]]), card()).assign(flags="")
    assert published.with_published_score(table)["score"][0] == 9


def test_other_classes_get_their_own_columns():
    row = known(
        [10, 10, 40, 30, 10],
        soil="non_plant",
        weed="non_plant",
        leaf="healthy",
        rust="infected",
        miner="infected",
    )
    assert (row["rust_frac"], row["miner_frac"], row["weed_frac"], row["severity_pct"]) == (
        0.375,
        0.125,
        0.1,
        50,
    )
    assert "dead_frac" not in row


def test_what_a_model_cannot_tell_apart_is_empty():
    assert known([3, 1], soil="non_plant", crop="healthy") == {
        "plant_frac": 0.25,
        "soil_frac": 0.75,
        "crop_frac": 1,
    }
    assert known([3, 1], background="non_plant", lesion="infected") == {
        "background_frac": 0.75,
        "lesion_frac": 0.25,
    }
    assert known([3, 1], non_plant="non_plant", infected="infected") == {"infected_class_frac": 0.25}
    assert known([3, 1], healthy="healthy", dead="dead") == {
        "healthy_frac": 0.75,
        "dead_frac": 0.25,
        "severity_pct": 25,
    }


@pytest.mark.parametrize("n_stripped", [1, 10, 17])
def test_low_cover_is_judged_against_the_better_plots_even_when_most_are_stripped(n_stripped):
    cover = [0.2] * n_stripped + [0.8] * (20 - n_stripped)
    flags = plot_flags(pd.DataFrame({"plant_frac": cover, "coverage": 1.0, "n_images": 1}))
    assert flags.tolist() == ["low_cover"] * n_stripped + [""] * (20 - n_stripped)
