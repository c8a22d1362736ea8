"""A season notices a trial that seems to recover overnight."""

import pandas as pd
import pytest

import geoleaf


@pytest.mark.parametrize(
    ("days", "values", "scale", "is_doubted"),
    [
        ((73, 74, 80), (32, 6, 97), "0-100", True),
        ((73, 74, 80), (14, 7, 95), "0-100", False),
        ((40, 70, 80), (32, 6, 97), "0-100", False),
        ((73, 74, 80), (4, 7, 2), "9-1", True),
        ((73, 74, 80), (7, 4, 2), "9-1", False),
    ],
)
def test_only_an_improvement_faster_than_growth_is_doubted(tmp_path, days, values, scale, is_doubted):
    rows = [
        (f"P{plot}", day, value + plot / 10)
        for plot in range(6)
        for day, value in zip(days, values, strict=True)
    ]
    pd.DataFrame(rows, columns=["plot_id", "day", "rating"]).to_csv(tmp_path / "scores.csv", index=False)
    season = geoleaf.season(tmp_path / "scores.csv", tmp_path / "season", trait="rating", scale=scale)
    doubts = [each.message for each in season.record.concerns if each.code == "sudden_recovery"]
    assert ["from day 73 to day 74" in message for message in doubts] == [True] * is_doubted
