import geopandas as gpd
import pytest

from geoleaf.scenes.orthomosaic import open_orthomosaic
from geoleaf.survey.orthomosaics import row_check
from geoleaf.survey.orthomosaics.row_check import start_row_check
from tests.support.row_crops import DEAD, SOIL, RowCrop

PATCHY = {(column, range_): (SOIL, DEAD)[column % 2] for column in range(5) for range_ in range(3)}


def misses(path, plots):
    return start_row_check([open_orthomosaic(path)], plots).result()


@pytest.mark.parametrize("rows", [1, 2, 4])
def test_edges_through_the_rows_or_across_the_alleys(tmp_path, rows):
    trial = RowCrop(rows=rows, columns=6, ranges=3, margin=2)
    path = trial.write(tmp_path / "flight.tif")
    assert not misses(path, trial.off(trial.plots(), 0.08, 0.2))
    assert misses(path, trial.off(trial.plots(), across=0.37).to_crs(4326))
    assert misses(path, trial.off(trial.plots(), along=1.5))


@pytest.mark.parametrize("inset", [(0.2, 0.7), (0.75, 0.4), (1.1, 1.0)])
def test_buffered_plots_and_inner_rows_are_no_miss(tmp_path, inset):
    trial = RowCrop(rows=4, columns=5, ranges=3, margin=2)
    assert not misses(trial.write(tmp_path / "flight.tif"), trial.plots(inset))


@pytest.mark.parametrize(
    "changes",
    [
        {"row_share": 0},
        {"row_share": 0, "weeds": 0.1},
        {"row_share": 0, "weeds": 0.35},
        {"row_share": 3, "alley": 0},
        {"row_share": 3},
        {"colours": PATCHY},
        {"weeds": 0.3},
    ],
    ids=lambda changes: "-".join(changes),
)
def test_no_false_alarm(tmp_path, changes):
    trial = RowCrop(margin=2, **changes)
    assert not misses(trial.write(tmp_path / "flight.tif"), trial.plots())


def test_a_raster_that_is_costly_to_read_is_still_checked(tmp_path, monkeypatch):
    monkeypatch.setattr(row_check, "_MOST_PIXELS_READ", 1)
    trial = RowCrop(columns=6, ranges=3, margin=2)
    path = trial.write(tmp_path / "flight.tif")
    assert misses(path, trial.off(trial.plots(), across=0.37))
    assert not misses(path, trial.plots())


def test_a_few_plots_are_too_few_to_judge(tmp_path):
    trial = RowCrop(margin=2)
    assert not misses(trial.write(tmp_path / "flight.tif"), trial.off(trial.plots(), across=0.37)[:3])


@pytest.mark.parametrize("name", ["soybean", "lettuce"])
def test_no_false_alarm_on_real_trials(data, name):
    path, plots = data / f"orthos/{name}/ortho.tif", gpd.read_file(data / f"orthos/{name}/plots.gpkg")
    assert not misses(path, plots)


def test_soybean_half_a_plot_off(data):
    plots = gpd.read_file(data / "orthos/soybean/plots.gpkg")
    assert misses(data / "orthos/soybean/ortho.tif", plots.set_geometry(plots.translate(0, 0.39)))
