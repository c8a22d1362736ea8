"""Saving a result somewhere else than where its command wrote it."""

import contextlib
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from geoleaf.breeding.season.folder import Season, write_season
from geoleaf.core.result import Result
from geoleaf.core.run import Run
from geoleaf.files.atomic import WORK_FOLDER, copy_written_files, staged_file, staged_folder, written_files
from geoleaf.files.stored import files_of, kept_in
from geoleaf.outputs.plot_files import staged_plots
from geoleaf.outputs.run_folder import write_run


def save(result: Result, target: Path, *, overwrite: bool) -> Path:
    """Write a run's or a season's tables as they are in memory, and copy every other file."""
    is_whole_in_memory = result.stored is None and isinstance(result, Run | Season)
    source = None if is_whole_in_memory else files_of(result)
    if source and source.is_file():
        return _save_file(result, source, target, overwrite)
    with staged_folder(target, result.record_file, overwrite=overwrite) as staged:
        _write_tables(result, target.resolve().name, staged)
        if source:
            copy_written_files(source, result.record_file, staged)
    if source and source.samefile(target):  # its files are new, and still its own
        object.__setattr__(result, "stored", kept_in(result, target).stored)
    elif source:
        _copy_inner_results(source, result.inner_records, target, overwrite)
    return target


def _copy_inner_results(source: Path, records: Sequence[str], target: Path, overwrite: bool) -> None:
    for path in [path for record in records for path in source.rglob(record)]:
        place = path.parent.relative_to(source)
        if WORK_FOLDER not in place.parts and written_files(path.parent, path.name):
            with staged_folder(target / place, path.name, overwrite=overwrite) as staged:
                copy_written_files(path.parent, path.name, staged)


def _write_tables(result: Result, title: str, folder: Path) -> None:
    run = getattr(result, "run", result)
    if isinstance(run, Run):
        write_run(replace(run, record=run.record.model_copy(update={"title": title})), folder)
    elif isinstance(result, Season):
        write_season(result, folder)


def _save_file(result: Result, source: Path, target: Path, overwrite: bool) -> Path:
    """Copy a result that is one file, and its picture if it has one."""
    path = target if target.suffix.lower() == source.suffix.lower() else target / source.name
    with contextlib.ExitStack() as stack:
        if picture := getattr(result, "picture", None):
            staged, staged_picture = stack.enter_context(staged_plots(path, overwrite=overwrite))
            shutil.copyfile(source.with_name(picture.name), staged_picture)
        else:
            staged = stack.enter_context(staged_file(path, overwrite=overwrite))
        shutil.copyfile(source, staged)
    return path
