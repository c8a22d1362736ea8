"""Writing a file or a folder whole or not at all."""

import contextlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from geoleaf.core.errors import GeoleafError, listing
from geoleaf.files.inputs import refuse_to_replace_inputs

WORK_FOLDER = ".geoleaf-work"
# SQLite keeps these beside an open GeoPackage. Left behind, they would corrupt its replacement.
_SIDECARS = ("-wal", "-shm", "-journal", ".aux.xml")


@contextlib.contextmanager
def staged_file(path: Path, *, overwrite: bool) -> Iterator[Path]:
    """Yield a scratch path of the same name, which becomes `path` if the block succeeds."""
    if path.is_dir():
        raise GeoleafError(f"{path} is a folder. Give -o the name of a file.")
    refuse_to_replace_inputs([path])
    if path.exists() and not overwrite:
        raise GeoleafError(f"{path} already exists. Choose another name, or add --overwrite.")
    with _write_errors(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=f"{WORK_FOLDER}-") as scratch:
            new, old = Path(scratch, "new"), Path(scratch, "old")
            new.mkdir()
            yield new / path.name
            refuse_to_replace_inputs([path])  # the block may have read it
            try:
                # The file itself is replaced in one step, so that a reader or a kill never finds it missing.
                for name in set(_with_sidecars(path.parent, [path.name])) - {path.name}:
                    _move(path.parent / name, old / name)
                (new / path.name).replace(path)
            except BaseException:
                _move_all(old, path.parent)
                raise


@contextlib.contextmanager
def staged_folder(folder: Path, record: str, *, overwrite: bool) -> Iterator[Path]:
    """Yield an empty scratch folder, whose files move into `folder` if the block succeeds.

    The block must write the JSON object `record`. The names of the files written are added to it,
    so that `overwrite` replaces those and never a file of the user's own.
    """
    if folder.exists() and not folder.is_dir():
        raise GeoleafError(f"{folder} is a file. Give -o the name of a folder.")
    with _write_errors(folder), _locked(folder) as work:
        _undo_interrupted_swap(folder, work, record)
        refuse_to_replace_inputs(folder / name for name in written_files(folder, record))
        if (folder / record).exists() and not overwrite:
            raise GeoleafError(f"{folder} already holds results. Choose another folder, or add --overwrite.")
        new = work / "new"
        new.mkdir()
        try:
            yield new
            _list_files_in_record(new, record)
            _swap(folder, work, record)
        finally:
            _undo_interrupted_swap(folder, work, record)


@contextlib.contextmanager
def scratch_folder(folder: Path) -> Iterator[Path]:
    """Yield an empty folder within another, for one command at a time. What a killed one left is removed."""
    with _locked(folder) as work:
        scratch = work / "scratch"
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        try:
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def written_files(folder: Path, record: str) -> list[str]:
    """List the files in a folder that its record says geoleaf wrote."""
    try:
        listed = json.loads((folder / record).read_bytes())["files"]
        names = [Path(name) for name in listed]
    except (OSError, ValueError, KeyError, TypeError):
        return []
    return [name.as_posix() for name in names if not name.anchor and ".." not in name.parts]


def copy_written_files(source: Path, record: str, staged: Path, leave_out: Iterable[str] = ()) -> None:
    """Copy the files that geoleaf wrote in `source`, but for those that `staged` already has."""
    for name in set(written_files(source, record)) - set(leave_out):
        if (source / name).is_file() and not (staged / name).exists():
            (staged / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source / name, staged / name)


def refuse_to_replace(folder: Path, record: str, names: list[str]) -> None:
    """Stop if one of these names is taken by a file that geoleaf did not write."""
    ours = set(written_files(folder, record))
    if theirs := [name for name in names if name not in ours and os.path.lexists(folder / name)]:
        raise GeoleafError(
            f"{folder} holds {listing(theirs)}, which this command did not write and will not replace. "
            "Choose another folder for -o."
        )


@contextlib.contextmanager
def _write_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise GeoleafError(
            f"{path} could not be written, and is as it was before: {error}. "
            "Check that the disk has room, and that you may write there."
        ) from error


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[Path]:
    """Hold the folder's work space, which is inside it so that moves never cross disks."""
    work = folder / WORK_FOLDER
    is_new = not folder.exists()
    work.mkdir(parents=True, exist_ok=True)
    lock = FileLock(work / "lock", blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise GeoleafError(f"Another geoleaf command is writing to {folder}. Wait for it to end.") from None
    try:
        yield work
    finally:
        lock.release()
        with contextlib.suppress(OSError):
            (work / "lock").unlink(missing_ok=True)
            work.rmdir()
            if is_new:
                folder.rmdir()  # fails, as it should, once the results are in


def _list_files_in_record(new: Path, record: str) -> None:
    content = json.loads((new / record).read_bytes()) | {"files": _files_below(new)}
    (new / record).write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def _swap(folder: Path, work: Path, record: str) -> None:
    """Move the old files out and the new ones in. The record goes first and arrives last."""
    incoming = sorted(written_files(work / "new", record), key=lambda name: name == record)
    outgoing = sorted(written_files(folder, record), key=lambda name: name != record)
    refuse_to_replace(folder, record, incoming)
    refuse_to_replace_inputs(folder / name for name in outgoing)
    try:
        for name in _with_sidecars(folder, list(dict.fromkeys(outgoing + incoming))):
            _move(folder / name, work / "old" / name)
    except PermissionError as error:
        kept = Path(tempfile.mkdtemp(dir=folder, prefix="new-results-"))
        _move_all(work / "new", kept)
        raise GeoleafError(
            f"{error.filename} cannot be replaced, perhaps because another program has it open. "
            f"The earlier results are unchanged, and the new ones are in {kept}."
        ) from error
    (work / "arriving").touch()
    for name in incoming:
        _move(work / "new" / name, folder / name)
    for parent in {(folder / name).parent for name in outgoing} - {folder}:
        with contextlib.suppress(OSError):
            parent.rmdir()


def _undo_interrupted_swap(folder: Path, work: Path, record: str) -> None:
    """Put the earlier files back unless the new record arrived, then clear the work space."""
    new = work / "new"
    arriving = work / "arriving"
    if not arriving.exists():
        _move_all(work / "old", folder)
    elif (new / record).exists():
        for name in written_files(new, record):
            if not (new / name).exists():
                _move(folder / name, new / name)
        arriving.unlink()
        _move_all(work / "old", folder)
    shutil.rmtree(work / "old", ignore_errors=True)
    arriving.unlink(missing_ok=True)
    shutil.rmtree(new, ignore_errors=True)


def _with_sidecars(folder: Path, names: list[str]) -> list[str]:
    every = [name + suffix for name in names for suffix in ("", *_SIDECARS)]
    return [name for name in every if (folder / name).is_file()]


def _files_below(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.replace(target)


def _move_all(source: Path, target: Path) -> None:
    for name in _files_below(source):
        _move(source / name, target / name)
