"""Finding, running and installing the engine. Shell scripts stand in for one that is old or broken."""

import os
import sys
import zipfile
from pathlib import Path

import pytest

SAYS = """echo '{"event": "error", "message": "%s"}'; exit 2"""
SUCCEEDS = """echo '{"event": "result", "message": "", "files": {}}'"""


@pytest.fixture
def attempt(qgis, field, tmp_path):
    return lambda **more: qgis.run(
        "score", {"IMAGE": field / "field.tif", "OUTPUT": tmp_path / "run"}, **more
    )


def test_the_setting_comes_first_then_the_variable_then_the_path(qgis, attempt, stand_in, tmp_path):
    qgis.set_variable("GEOLEAF_EXECUTABLE", "")
    qgis.set_variable("PATH", os.pathsep.join([str(tmp_path / "bin"), os.defpath]))
    missing = attempt()
    assert (
        not missing["ok"] and "was not found" in missing["error"] and "Set up the engine" in missing["error"]
    )
    assert "Traceback" not in missing["error"]
    stand_in("bin/geoleaf", body=SAYS % "path")
    assert attempt()["error"] == "path"
    qgis.set_variable("GEOLEAF_EXECUTABLE", stand_in("é b", body=SAYS % "variable"))
    assert attempt()["error"] == "variable"
    qgis.set_setting("geoleaf/executable", stand_in("c", body=SAYS % "setting"))
    assert attempt()["error"] == "setting"
    qgis.set_setting("geoleaf/executable", tmp_path / "gone")
    assert "by the plugin's setting, and is not there" in attempt()["error"]


@pytest.mark.parametrize(
    ("version", "body", "message"),
    [
        ("geoleaf 0.0.9", "", "needs 0.1 or later"),
        ("geoleaf 1.0.0", "", "Update the plugin"),
        ("Python 3.12.1", "", "not a working geoleaf"),
        ("geoleaf 0.2.0.dev1", "echo chatter; printf 'no module' >&2; exit 1", "status 1.\nno module"),
        ("geoleaf 0.1.0", "kill -9 $$", "was killed"),
    ],
)
def test_an_unusable_engine_is_explained(qgis, attempt, stand_in, version, body, message):
    qgis.set_variable("GEOLEAF_EXECUTABLE", stand_in(version=version, body=body))
    assert message in attempt()["error"]


def test_the_engine_gets_none_of_qgiss_variables(qgis, attempt, stand_in, tmp_path):
    qgis.set_variable("GEOLEAF_EXECUTABLE", stand_in(body=f"env > {tmp_path}/env"))
    attempt()
    names = {line.partition("=")[0] for line in (tmp_path / "env").read_text().splitlines()}
    assert "PATH" in names and not names & {
        "PYTHONHOME",
        "PYTHONPATH",
        "PROJ_DATA",
        "GDAL_DATA",
        "PROJ_NETWORK",
    }


def test_batch_mode_runs_each_row_and_passes_only_what_was_filled_in(qgis, stand_in, field, tmp_path):
    body = f"printf '%s\\n' \"$@\" >> {tmp_path}/words; {SUCCEEDS}"
    qgis.set_variable("GEOLEAF_EXECUTABLE", stand_in(body=body))
    image = field / "field.tif"
    qgis.run_batch("score", [{"IMAGE": image, "OUTPUT": tmp_path / name} for name in "ab"])
    assert (tmp_path / "words").read_text().splitlines() == [
        word
        for name in "ab"
        for word in (
            "score",
            "--progress=json",
            f"--output={tmp_path / name}",
            "--device=auto",
            "--",
            str(image),
        )
    ]


def tiny_wheel(folder):
    """A geoleaf that needs nothing else, and only knows its version."""
    path, info = folder / "geoleaf-0.1.5-py3-none-any.whl", "geoleaf-0.1.5.dist-info"
    folder.mkdir()
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr("tiny.py", "def main():\n    print('geoleaf 0.1.5')\n")
        wheel.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\nName: geoleaf\nVersion: 0.1.5\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/entry_points.txt", "[console_scripts]\ngeoleaf = tiny:main\n")
        wheel.writestr(f"{info}/RECORD", "")
    return path


def test_the_dialog_installs_a_wheel_and_a_failure_changes_nothing(qgis, profiles, stand_in, tmp_path):
    qgis.set_variable("PIP_NO_INDEX", "1")
    qgis.menu("Set up")
    assert "from GEOLEAF_EXECUTABLE" in qgis.text("setup.status")
    qgis.fill("setup.python", sys.executable)
    qgis.fill("setup.source", tiny_wheel(tmp_path / "Téléchargements 2"))
    qgis.press("setup.install")
    assert "Using geoleaf 0.1.5" in qgis.text("setup.status")
    installed = Path(qgis.setting("geoleaf/executable"))
    for python, message in {
        stand_in("old", "Python 3.9.5"): "is Python 3.9. Choose Python 3.11",
        stand_in("broken", "Python 3.12.0", "echo no ensurepip >&2; exit 1"): "changed.\nno ensurepip",
    }.items():
        qgis.fill("setup.python", python)
        qgis.press("setup.install")
        assert message in qgis.text("setup.status")
    assert qgis.setting("geoleaf/executable") == str(installed)
    assert list(profiles.glob("profiles/default/geoleaf/*")) == [installed.parents[1]]
    qgis.shut("setup")


def test_a_python_whose_environments_do_not_start_is_passed_over(qgis, stand_in, tmp_path):
    def python(name, geoleaf):
        """Write a Python whose environments hold this geoleaf, and a pip that does nothing."""
        body = f'mkdir "$3/bin"; cp {stand_in("pip")} "$3/bin/python"; cp {geoleaf} "$3/bin/geoleaf"'
        return stand_in(name, "Python 3.12.0", body)

    python("qgis/python3", stand_in("broken", "No module named encodings"))
    python("other/python3", stand_in("working", "geoleaf 0.3.1"))
    qgis.set_variable("PATH", os.pathsep.join([str(tmp_path / "other"), os.defpath]))
    home = qgis.set_python_home(tmp_path / "qgis")
    qgis.fill("setup.python", "")
    qgis.fill("setup.source", tiny_wheel(tmp_path / "wheels"))
    qgis.press("setup.install")
    qgis.set_python_home(home)
    assert "Using geoleaf 0.3.1" in qgis.text("setup.status")


@pytest.mark.parametrize(
    ("source", "asked"),
    [
        ("https://code.example/a/geoleaf.git@v1", "git+https://code.example/a/geoleaf.git@v1"),
        ("git@code.example:a/geoleaf.git", "git+ssh://git@code.example/a/geoleaf.git"),
        ("geoleaf", None),
        ("geoleaf==0.1.0", None),
        ("missing.whl", None),
    ],
)
def test_it_never_installs_by_name(qgis, stand_in, tmp_path, source, asked):
    """This Python's environments only note what pip would have been asked for."""
    pip = stand_in("pip", body=f'for last; do :; done; echo "$last" > {tmp_path}/asked; exit 1')
    qgis.fill(
        "setup.python", stand_in("python", "Python 3.12.0", f'mkdir "$3/bin"; cp {pip} "$3/bin/python"')
    )
    qgis.fill("setup.source", source)
    qgis.press("setup.with_torch")
    qgis.press("setup.install")
    qgis.press("setup.with_torch")
    if asked:
        assert (tmp_path / "asked").read_text() == f"geoleaf[torch] @ {asked}\n"
    else:
        assert "not on PyPI" in qgis.text("setup.status") and not (tmp_path / "asked").exists()


def test_the_dialog_keeps_only_an_engine_that_works(qgis, stand_in):
    for engine in (stand_in("good"), stand_in("old", "geoleaf 0.0.1")):
        qgis.fill("setup.executable", engine)
        qgis.press("setup.use")
        assert Path(qgis.setting("geoleaf/executable")).name == "good"
    assert "needs 0.1 or later" in qgis.text("setup.status")
