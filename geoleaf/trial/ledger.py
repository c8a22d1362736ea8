"""What earlier runs of a trial have done, so that only what changed is done again.

Each step has a key, which is a hash of all that it depends on. The ledger is saved after every step, so a
run that is killed loses only the step at hand. Losing the ledger costs time and nothing else.
"""

import contextlib
import hashlib
import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import rasterio
from filelock import FileLock, Timeout
from pydantic import BaseModel
from rasterio.errors import RasterioError

from geoleaf.core.errors import GeoleafError
from geoleaf.core.version import __version__
from geoleaf.files.atomic import staged_file, written_files
from geoleaf.files.records import write_record
from geoleaf.survey.placing.field import Place
from geoleaf.trial.file import TRIAL_FILE

STATE_FOLDER = ".geoleaf"
_HASHED_BELOW_BYTES = 200_000
"""A smaller file is known by its content, so that saving it again unchanged costs nothing."""
_SIDECARS = (".tfw", ".jgw", ".pgw", ".wld", ".prj", ".msk")


class _Step(BaseModel):
    key: str
    record: str
    """The name of the JSON file that lists the files of the step's folder."""
    stamp: str
    basis: str | None = None
    """A hash of only what the step's costly part depends on."""


class _State(BaseModel):
    format_version: int = 1
    geoleaf_version: str = __version__
    steps: dict[str, _Step] = {}
    """By their folders' paths within the results."""
    places: dict[str, Place | str] = {}
    facts: dict[str, tuple[str, str | None]] = {}
    """The kind and date of each survey's images, by their key."""


class Ledger:
    """The steps in one results folder. `current` has the key of each folder that this run has asked for."""

    def __init__(self, results: Path) -> None:
        self.results = results
        self._path = results / STATE_FOLDER / "steps.json"
        self.current: dict[str, str] = {}
        try:
            self.state = _State.model_validate_json(self._path.read_bytes())
        except (OSError, ValueError):
            self.state = _State()
        if self.state.geoleaf_version != __version__:
            self.state = _State(steps=self.state.steps)  # their keys are stale, but their files are ours

    def is_current(self, folder: str, key: str) -> bool:
        """Whether a folder still holds, whole, what a step with this key wrote."""
        step = self._intact(folder)
        return step is not None and step.key == key

    def rests_on(self, folder: str, basis: str) -> bool:
        """Whether a folder still holds, whole, what a step with this basis wrote."""
        step = self._intact(folder)
        return step is not None and step.basis == basis

    def _intact(self, folder: str) -> _Step | None:
        step = self.state.steps.get(folder)
        path = self.results / folder
        if step is None or step.stamp != _stamp(path / step.record):
            return None
        return step if all((path / name).is_file() for name in written_files(path, step.record)) else None

    def step(
        self, folder: str, record: str, key: str, work: Callable[[Path], object], basis: str | None = None
    ) -> None:
        """Do `work` into a folder, unless its results are current."""
        if not self.is_current(folder, key):
            work(self.results / folder)
            self.state.steps[folder] = _Step(
                key=key, record=record, stamp=_stamp(self.results / folder / record), basis=basis
            )
            self.save()
        self.current[folder] = key

    def remove_unwanted(self, *, spare: str) -> None:
        """Remove the steps within the results that this run has not asked for, except those under `spare`."""
        for folder in sorted(set(self.state.steps) - set(self.current) - {""}, reverse=True):
            if not folder.startswith(f"{spare}/"):
                self.remove_step(folder)

    def remove_step(self, folder: str) -> None:
        """Delete the files that a step wrote, unless someone else has written there since."""
        step = self.state.steps.pop(folder, None)
        path = self.results / folder
        is_inside = not (".." in Path(folder).parts or Path(folder).anchor)
        if step and is_inside and step.stamp == _stamp(path / step.record):
            for name in written_files(path, step.record):
                (path / name).unlink(missing_ok=True)
                with contextlib.suppress(OSError):
                    (path / name).parent.rmdir()
        self.save()

    def save(self) -> None:
        with staged_file(self._path, overwrite=True) as staged:
            write_record(self.state, staged)


@contextlib.contextmanager
def open_ledger(results: Path) -> Iterator[Ledger]:
    """Hold a results folder against other runs, and yield its ledger."""
    lock = FileLock(results / STATE_FOLDER / "lock", blocking=False)
    try:
        (results / STATE_FOLDER).mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise GeoleafError(f"Another `geoleaf run` is writing to {results}. Wait for it to end.") from None
    except OSError as error:
        raise GeoleafError(f"{results} cannot be written: {error}. Choose another folder with -o.") from error
    try:
        yield Ledger(results)
    finally:
        lock.release()


def key_of(*things: object) -> str:
    """Return a hash of some settings. A path stands for the state of its files, wherever they lie."""
    return hashlib.sha256(repr((__version__, _state_of(things))).encode()).hexdigest()[:32]


def _stamp(record: Path) -> str:
    return str(_file_state(record)) if record.is_file() else ""


def _state_of(thing: object) -> object:
    if isinstance(thing, Mapping):
        return sorted((key, _state_of(value)) for key, value in thing.items())
    if isinstance(thing, list | tuple):
        return list(map(_state_of, thing))
    if not isinstance(thing, Path):
        return thing
    if thing.is_dir():
        return [(file.relative_to(thing).as_posix(), _file_state(file)) for file in _inputs_below(thing)]
    if not thing.is_file():  # in object storage, where only its address is known
        return str(thing)
    return [(file.name, _file_state(file)) for file in _with_companions(thing)]


def _inputs_below(folder: Path) -> Iterator[Path]:
    """Yield a folder's files in order, without the results and the trial file, which may lie in it."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(
            name
            for name in folders
            if not name.startswith(".") and not Path(parent, name, STATE_FOLDER).is_dir()
        )
        for name in sorted(names):
            # QGIS writes an .aux.xml file beside any raster that it shows.
            is_aside = name.startswith((".", TRIAL_FILE)) or name.endswith(".aux.xml")
            if not is_aside and Path(parent, name).is_file():
                yield Path(parent, name)


def _with_companions(path: Path) -> list[Path]:
    """List a file, those beside it that place it on the ground, and those that a virtual raster draws on."""
    files = [path, *filter(Path.is_file, map(path.with_suffix, _SIDECARS))]
    if path.suffix.lower() == ".vrt":
        with contextlib.suppress(RasterioError), rasterio.open(path) as dataset:
            files += filter(Path.is_file, map(Path, dataset.files))
    return sorted(files)


def _file_state(path: Path) -> object:
    stat = path.stat()
    if stat.st_size < _HASHED_BELOW_BYTES:
        with contextlib.suppress(OSError):
            return hashlib.sha256(path.read_bytes()).hexdigest()
    return stat.st_size, stat.st_mtime_ns
