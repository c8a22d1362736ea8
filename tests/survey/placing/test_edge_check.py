import pytest

import geoleaf
from tests.support.row_crops import GREEN, SOIL, RowCrop

LOST_LINE = {(0, range_): SOIL for range_ in range(3)}


@pytest.mark.parametrize(
    ("changes", "off", "is_flagged"),
    [
        ({}, (1.5, 0), True),
        ({}, (0.75, 0), True),
        ({"surround": GREEN, "margin": 6}, (0, -3), True),
        ({"colours": LOST_LINE}, (0, 0), False),
    ],
    ids=["a plot across", "a row across", "a plot along, in grass", "a lost line"],
)
def test_score_doubts_a_layout_that_the_edges_put_elsewhere(tmp_path, changes, off, is_flagged):
    trial = RowCrop(**{"columns": 6, "ranges": 3, "length": 3.0, "margin": 4, "pixel": 0.06} | changes)
    plots = trial.off(trial.plots(), *off)
    run = geoleaf.score(trial.write(tmp_path / "flight.tif"), tmp_path / "run", plots=plots)
    assert [each.level for each in run.record.concerns if each.code == "off_rows"] == [
        "blocking"
    ] * is_flagged
