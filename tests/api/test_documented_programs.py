"""The notebook and the programs in the manual run as written, and so do those of earlier manuals."""

import re
from pathlib import Path

import nbclient
import nbformat
import pytest
from distributed import LocalCluster

import geoleaf
from tests.support import dotted, labelled, painted

DOCS = Path(__file__).parents[2] / "docs"


def test_the_notebook_goes_from_images_to_ranked_genotypes_with_no_folder(tmp_path):
    notebook = nbformat.read(DOCS / "examples" / "trial.ipynb", as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell("print(*ranking.table['genotype'], sep=',')"))
    nbclient.execute(notebook, cwd=tmp_path)
    *shown, ranked = (output for cell in notebook.cells for output in cell.get("outputs", []))
    order = ranked["text"].strip().split(",")
    assert order.index("Resistant check") < 8 and order.index("Susceptible check") >= 32
    assert sum("<iframe" in output.get("data", {}).get("text/html", "") for output in shown) == 3
    assert not list(tmp_path.iterdir())


def test_the_program_in_the_manual(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for program in re.findall(r"```python\n(.*?)```", (DOCS / "python.md").read_text(), re.DOTALL):
        exec(program, {})
    assert "blup" in capsys.readouterr().out and (tmp_path / "survey" / "map.html").is_file()


class TestTheProgramsOfTheManualOf020:
    """Each is as that manual gave it, but for a local cluster in place of Slurm."""

    @pytest.fixture(autouse=True)
    def folder(self, tmp_path, monkeypatch):
        monkeypatch.chdir(tmp_path)
        painted.write_raster(tmp_path / "ortho.tif", *painted.paint())
        painted.plots().to_file("plots.gpkg")
        labelled.mask_folder(tmp_path / "leaves")
        dotted.write_dotted(tmp_path / "leaf_boxes", range(2))

    def test_a_survey(self):
        run = geoleaf.score("ortho.tif", "survey", plots="plots.gpkg", buffer="10cm")
        assert len(run.plots.nlargest(10, "severity_pct")) == 3

    def test_a_cluster(self):
        with LocalCluster(n_workers=1, processes=False, dashboard_address=None) as cluster:
            geoleaf.score("ortho.tif", "survey", plots="plots.gpkg", scheduler=cluster.scheduler_address)
        assert geoleaf.read("survey").record.settings["cluster"]

    def test_evaluating_pixels(self):
        evaluation = geoleaf.evaluate("leaf", "leaves", "check", classes="0=non_plant,1=healthy,2=infected")
        result = evaluation.models[0]
        assert 0 <= result.scores.per_class["infected"].iou <= 1 and hasattr(result.severity, "concordance")

    def test_evaluating_objects(self):
        network = {"encoder": "test_resnet", "options": dotted.TINY}
        settings = {"pretrained": False, "chip_px": 64, "epochs": 1, "steps_per_epoch": 1, "network": network}
        geoleaf.train("leaf_boxes", "my-detector", task="detect", settings=settings)
        objects = geoleaf.evaluate("my-detector", "leaf_boxes", "check-boxes").models[0]
        assert 0 <= objects.box.map50 <= 1 and objects.counts.bias is not None

    def test_reading_objects(self):
        from geoleaf.labels.objects import read_objects

        dataset = read_objects("leaf_boxes")
        objects = dataset.samples[0].objects
        assert len(objects.boxes) == len([dataset.classes[number].name for number in objects.classes]) > 0

    def test_the_simulator(self):
        from geoleaf.scenes.simulation import simulate_trial

        assert simulate_trial is geoleaf.simulate_trial
