import pytest

import geoleaf
from geoleaf import GeoleafError
from tests.support import painted


@pytest.fixture
def trial(tmp_path):
    painted.plots().to_file(tmp_path / "trial.gpkg", layer="plots")
    return tmp_path / "trial.gpkg"


@pytest.mark.parametrize(
    "spelling", ["{}/trial.gpkg", "{}/deep/../trial.gpkg", "{}/trial.gpkg|layername=plots"]
)
def test_an_input_is_never_replaced_however_it_is_named(trial, tmp_path, spelling):
    (tmp_path / "deep").mkdir()
    before = trial.read_bytes()
    with pytest.raises(GeoleafError, match="is read by this command"):
        geoleaf.layout(spelling.format(tmp_path), trial, overwrite=True)
    assert trial.read_bytes() == before


def test_a_geopackages_other_layers_are_never_deleted(trial, tmp_path):
    painted.plots().to_file(tmp_path / "farm.gpkg", layer="drains")
    with pytest.raises(GeoleafError, match="'drains', which would be lost"):
        geoleaf.layout(trial, tmp_path / "farm.gpkg", overwrite=True)
