import shutil

import pytest

import geoleaf
from geoleaf.core.events import ignore
from tests.support import painted, reviewed


@pytest.fixture(scope="session")
def _scored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scored")
    painted.colour_model(folder / "rule.onnx")
    reviewed.write_flight(folder / "july.tif")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)  # so that the run names its image by a relative path, as users' runs do
        geoleaf.score(
            "july.tif", "run", plots=reviewed.plots(), model="rule.onnx", buffer="2cm", progress=ignore
        )
    return folder


@pytest.fixture
def scored(_scored, tmp_path):
    """A folder with `july.tif`, `rule.onnx` and the `run` that scored the one with the other."""
    return shutil.copytree(_scored, tmp_path / "field")


@pytest.fixture(scope="session")
def _trial(_scored, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trial")
    for name in ("july.tif", "rule.onnx"):
        shutil.copy(_scored / name, folder)
    reviewed.write_flight(folder / "june.tif")
    reviewed.plots().drop(columns="genotype").to_file(folder / "plots.gpkg")
    surveys = "".join(
        f'[[surveys]]\nimages = "{name}.tif"\nday = {day}\n' for name, day in (("june", 40), ("july", 70))
    )
    (folder / "geoleaf.toml").write_text(
        f'plots = "plots.gpkg"\nmodel = "rule.onnx"\nalign = false\n{surveys}'
    )
    geoleaf.run(folder, progress=ignore)
    return folder


@pytest.fixture
def trial_folder(_trial, tmp_path):
    """A trial that has been run, with the flights `june` and `july`."""
    return shutil.copytree(_trial, tmp_path / "trial")
