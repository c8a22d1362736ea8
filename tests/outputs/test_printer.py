import subprocess
import sys

import numpy as np
import pytest

from geoleaf.outputs import printer
from geoleaf.outputs.sheet import Sheet


@pytest.fixture
def sheet():
    sheet = Sheet(2, 1)
    # More points than a pipe holds at once.
    turns = np.linspace(0, 2 * np.pi, 10_000)
    sheet.rings(0.5 + 0.4 * np.column_stack([np.cos(turns), np.sin(turns)]), np.array([10_000]), fc="red")
    sheet.text(1, 0.5, "Año $1$")
    return sheet


@pytest.fixture
def expected(sheet):
    return sheet.printed()


@pytest.fixture
def process(expected, monkeypatch):
    """The second process, started as if Matplotlib were not loaded here."""
    with monkeypatch.context() as patch:
        patch.delitem(sys.modules, "matplotlib")
        with printer.second_process():
            patch.undo()
            yield printer._ready[0]


def files_of(sheet, folder):
    paths = folder / "sheet.png", folder / "sheet.pdf"
    with printer.printing(sheet, *paths):
        pass
    return tuple(path.read_bytes() for path in paths)


def test_the_second_process_draws_the_same_files(sheet, expected, process, tmp_path, monkeypatch):
    monkeypatch.delattr(Sheet, "printed")
    assert files_of(sheet, tmp_path) == expected


def test_a_sheet_is_drawn_here_if_the_second_process_was_killed(sheet, expected, process, tmp_path):
    process.kill()
    process.wait()
    assert files_of(sheet, tmp_path) == expected


def test_the_second_process_does_not_outlive_its_input(process):
    process.stdin.close()
    process.wait(60)
    assert process.stdout.read() == b""


def test_scoring_loads_slow_libraries_only_as_it_needs_them():
    modules = "sys, geoleaf.workflows.score, geoleaf.survey.orthomosaics.ortho_survey"
    script = f"import {modules}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert not set(loaded.split()) & {"matplotlib", "folium", "scipy.sparse", "scipy.special", "chardet"}
