"""Installing the engine into an environment of its own, from a wheel or a git URL and never by name."""

from __future__ import annotations

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from qgis.core import QgsApplication

from ..errors import PluginError
from . import child
from .locate import Engine, checked_engine, choose_path

_OLDEST_PYTHON = (3, 11)
_PYTHON_NAMES = ("python3.13", "python3.12", "python3.11", "python3", "python")
_PROGRAMS = "Scripts" if os.name == "nt" else "bin"


def _usual_pythons() -> list[str]:
    """List QGIS's own Python, then the others on this computer. One only seeds the environment."""
    places = [str(Path(sys.exec_prefix, "bin")), sys.exec_prefix, *os.get_exec_path()]
    if sys.platform == "darwin":  # a program started from the Finder has neither on its PATH
        places += ["/opt/homebrew/bin", "/usr/local/bin"]
    found = (shutil.which(name, path=place) for place in places for name in _PYTHON_NAMES)
    return list({Path(each).resolve(): each for each in found if each}.values())


def requirement(source: str, with_torch: bool) -> str:
    """What pip is asked for. Naming the place keeps it from looking geoleaf up in an index."""
    source, name = source.strip().strip('"'), "geoleaf[torch]" if with_torch else "geoleaf"
    if short := re.fullmatch(r"(\w+@[\w.-]+):(\S+)", source):
        source = f"ssh://{short[1]}/{short[2]}"
    if not source.endswith(".whl") and re.fullmatch(r"(git\+)?(https|ssh|file)://\S+", source):
        return f"{name} @ git+{source.removeprefix('git+')}"
    wheel = Path(source).expanduser()
    if wheel.suffix == ".whl" and wheel.is_file():
        return f"{name} @ {wheel.resolve().as_uri()}"
    raise PluginError(
        f"'{source}' is neither a wheel on this computer nor a git URL. Choose geoleaf's .whl file, or give "
        "its repository as https://HOST/OWNER/geoleaf.git. geoleaf is not on PyPI."
    )


def install(python: str, wanted: str, say: Callable[[str], None], cancelled: Callable[[], bool]) -> Engine:
    """Make a new environment and switch to it. Until it works, the engine in use is left as it is.

    With no `python`, each usual one is tried until geoleaf runs. On macOS, QGIS's own starts, but the
    environments made from it lack the standard library.
    """
    faults = []
    for candidate in [python] if python.strip() else _usual_pythons():
        try:
            return _install_with(candidate, wanted, say, cancelled)
        except PluginError as error:
            if python.strip() or cancelled():
                raise
            say(f"Passing over {candidate}: {error}")
            faults.append(f"{candidate}: {error}")
    advice = "No Python gave a working engine. Choose Python 3.11 or later; python.org has installers."
    raise PluginError("\n".join([advice, *faults[:1]]))


def _install_with(
    python: str, wanted: str, say: Callable[[str], None], cancelled: Callable[[], bool]
) -> Engine:
    def step(program: Path, *arguments: str) -> None:
        ended = child.run_child(program, arguments, say, cancelled)
        if cancelled():
            raise PluginError("Stopped. Nothing was changed.")
        if ended.status:
            raise PluginError(f"The engine was not installed, and nothing was changed.\n{ended.errors}")

    seed = _checked_python(python, cancelled)
    home = Path(QgsApplication.qgisSettingsDirPath(), "geoleaf")
    home.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(dir=home, prefix="engine-"))
    try:
        say(f"Making an environment in {folder}")
        step(seed, "-m", "venv", str(folder))
        step(folder / _PROGRAMS / "python", "-m", "pip", "install", "--disable-pip-version-check", wanted)
        program = folder / _PROGRAMS / ("geoleaf.exe" if os.name == "nt" else "geoleaf")
        engine = checked_engine(str(program), "the plugin's setting", cancelled)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    choose_path(str(engine.path))
    _remove_unused(home, folder)
    return engine


def _checked_python(python: str, cancelled: Callable[[], bool]) -> Path:
    lines: list[str] = []
    if found := shutil.which(python.strip()):
        child.run_child(Path(found), ["--version"], lines.append, cancelled)
    answer = re.match(r"Python (\d+)\.(\d+)", "".join(lines))
    if not (found and answer and (int(answer[1]), int(answer[2])) >= _OLDEST_PYTHON):
        fact = f"is {answer[0]}" if answer else "is not a Python"
        raise PluginError(f"'{python}' {fact}. Choose Python 3.11 or later; python.org has installers.")
    return Path(found)


def _remove_unused(home: Path, kept: Path) -> None:
    busy = {kept, *(parent for program in child.running for parent in program.parents)}
    for folder in set(home.glob("engine-*")) - busy:
        shutil.rmtree(folder, ignore_errors=True)
