"""What is under review: a single run, or a whole trial."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from geoleaf.core.errors import GeoleafError
from geoleaf.core.run import RUN_FILE
from geoleaf.files.atomic import written_files
from geoleaf.files.records import read_record
from geoleaf.files.review_folder import REVIEW_FOLDER, ReviewFolder, stamp
from geoleaf.review_app.surveys import ScoredSurvey
from geoleaf.trial.file import RESULTS_FOLDER, TRIAL_FILE, Commands, TrialFile, read_trial_file
from geoleaf.trial.result import TRIAL_RECORD, TrialRecord

LONE_SURVEY = "survey"
"""The name of a single run's files in the review folder."""


class Actions(NamedTuple):
    """The commands that make a result again."""

    commands: Commands
    run: Callable[..., Any]


@dataclass(frozen=True)
class Subject:
    """A result on disk.

    Attributes:
        results: The folder of the run, or of the trial's results.
        trial_path: A trial's `geoleaf.toml`. None for a single run.
        models: The models that the user named, for a result that was not scored with a built-in one.
    """

    results: Path
    trial_path: Path | None
    models: Sequence[str | Path]
    actions: Actions

    @property
    def folder(self) -> ReviewFolder:
        return ReviewFolder((self.trial_path.parent if self.trial_path else self.results) / REVIEW_FOLDER)

    @property
    def title(self) -> str:
        return self.folder.path.parent.name

    def version(self) -> tuple[object, ...]:
        """Return a value that changes when the result is made again, or its images are found."""
        record = self.results / (TRIAL_RECORD if self.trial_path else RUN_FILE)
        return stamp(record), tuple(self.folder.record().image_folders.items())

    def trial(self) -> TrialFile | None:
        return read_trial_file(self.trial_path, self.actions.commands) if self.trial_path else None

    def surveys(self) -> list[ScoredSurvey]:
        """Open the surveys that were scored, in order of time."""
        moved = self.folder.record().image_folders
        if self.trial_path is None:
            return [ScoredSurvey(LONE_SURVEY, "", self.results, moved.get(LONE_SURVEY))]
        return [
            ScoredSurvey(each.name, each.label, self.results / each.folder, moved.get(each.name))
            for each in read_record(self.results / TRIAL_RECORD, TrialRecord).surveys
            if each.folder
        ]

    def keep_copy(self) -> Path:
        """Copy the result and the taught models into the next numbered folder, and return that."""
        earlier = self.folder.earlier
        target = earlier / str(max(self.kept_numbers(), default=0) + 1)
        unfinished = earlier / ".copying"
        shutil.rmtree(unfinished, ignore_errors=True)
        if self.trial_path:
            shutil.copytree(self.results, unfinished, ignore=shutil.ignore_patterns(".*"))
        for name in [] if self.trial_path else written_files(self.results, RUN_FILE):
            if (self.results / name).is_file():
                (unfinished / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(self.results / name, unfinished / name)
        for model in (self.folder.model("orthomosaic"), self.folder.model("photo")):
            if model.is_dir():
                shutil.copytree(model, unfinished / model.name)
        return unfinished.rename(target)

    def kept_numbers(self) -> list[int]:
        return [int(path.name) for path in self.folder.earlier.glob("*") if path.name.isdecimal()]


def open_subject(path: Path, models: Sequence[str | Path], actions: Actions) -> Subject:
    """Open a run, or a trial by its file, its folder or any folder of its results."""
    path = path.resolve()
    if path.is_file() and path.suffix == ".toml":
        return _trial(path, path.parent / RESULTS_FOLDER, models, actions)
    if (path / TRIAL_FILE).is_file():
        return _trial(path / TRIAL_FILE, path / RESULTS_FOLDER, models, actions)
    for results in (path, *path.parents[:2]):
        if (results / TRIAL_RECORD).is_file():
            return _trial(results.parent / TRIAL_FILE, results, models, actions)
    if not (path / RUN_FILE).is_file():
        raise GeoleafError(
            f"{path} holds no results. Give a folder that `geoleaf score` wrote, or a trial's after "
            "`geoleaf run`."
        )
    return Subject(path, None, models, actions)


def _trial(file: Path, results: Path, models: Sequence[str | Path], actions: Actions) -> Subject:
    if not file.is_file():
        raise GeoleafError(f"There is no {file}. A trial is reviewed with its results beside its file.")
    if not (results / TRIAL_RECORD).is_file():
        raise GeoleafError(f"{results} holds no results of the trial. Run `geoleaf run` first.")
    return Subject(results, file, models, actions)
