"""One open review: its surveys, their teachers, and scoring again in the background."""

import contextlib
import ctypes
import hashlib
import platform
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock

from geoleaf.core.errors import GeoleafError
from geoleaf.core.events import Event, Notice, Progress
from geoleaf.files.atomic import scratch_folder
from geoleaf.files.review_folder import REVIEW_RECORD, stamp
from geoleaf.models.store import Model
from geoleaf.review_app.base_model import find_base, used_models
from geoleaf.review_app.changes import write_changes
from geoleaf.review_app.doubts import Doubts
from geoleaf.review_app.rescoring import score_again
from geoleaf.review_app.subjects import Subject
from geoleaf.review_app.surveys import ScoredSurvey, close_images
from geoleaf.review_app.teacher import Teacher
from geoleaf.trial.file import TrialFile


@dataclass
class Job:
    """Scoring again, as the page shows it. It is also the listener of the commands that it runs."""

    is_running: bool = False
    progress: Progress | None = None
    notices: list[str] = field(default_factory=list)
    error: str = ""

    def __call__(self, event: Event) -> None:
        if isinstance(event, Notice):
            self.notices.append(event.message)
        else:
            self.progress = event


class Opened:
    """A result as it stood when it was read. Flights share one teacher, and surveys of photos another."""

    def __init__(self, subject: Subject) -> None:
        self.version = subject.version()
        self.surveys = subject.surveys()
        self._subject = subject
        self._teachers: dict[Path, tuple[Teacher, Doubts]] = {}
        self._lock = threading.Lock()

    @property
    def trial(self) -> TrialFile | None:
        try:
            return self._subject.trial()
        except GeoleafError:  # its images may have moved, which stops only scoring again
            return None

    def survey(self, name: str) -> ScoredSurvey:
        for survey in self.surveys:
            if survey.name == name:
                return survey
        raise GeoleafError(f"There is no survey '{name}'. Reload the page.")

    def teacher(self, survey: ScoredSurvey) -> Teacher:
        """Return the teacher of a survey's model, or say why it cannot be taught."""
        return self._teaching(survey)[0]

    def doubts(self, survey: ScoredSurvey) -> Doubts:
        return self._teaching(survey)[1]

    def forget_pixels(self) -> None:
        """Give back the memory that browsing took. Whatever is looked at next is read again."""
        for teacher, _ in list(self._teachers.values()):
            teacher.forget_pixels()
        close_images()
        if platform.libc_ver()[0] == "glibc":  # which keeps what one thread freed from all the others
            ctypes.CDLL(None).malloc_trim(0)

    def bases(self, survey: ScoredSurvey) -> list[Model]:
        """Find the models that a survey was scored with, before any teaching here."""
        given = [*self._subject.models, *self._trial_models()]
        taught = self._subject.folder.model(survey.kind)
        return [find_base(used, given, taught) for used in used_models(survey.run.record)]

    def _teaching(self, survey: ScoredSurvey) -> tuple[Teacher, Doubts]:
        folder = self._subject.folder
        key = folder.model(survey.kind)
        with self._lock:
            if key not in self._teachers:
                alike = [each for each in self.surveys if folder.model(each.kind) == key]
                if len({used.card.name for each in alike for used in used_models(each.run.record)}) > 1:
                    raise GeoleafError("These images were scored with several models. Use `geoleaf teach`.")
                teacher = Teacher(self.bases(survey)[0], alike, folder)
                self._teachers[key] = (teacher, Doubts(teacher))
            return self._teachers[key]

    def _trial_models(self) -> list[str | Path]:
        trial = self.trial
        sections = [trial.options, *(each.options for each in trial.surveys)] if trial else []
        named = [each["model"] for each in sections if each.get("model", "auto") != "auto"]
        return [model for each in named for model in (each if isinstance(each, list) else [each])]


class Session:
    """What the server holds. Everything that the user does is on disk, so this can be lost at any time."""

    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self.folder = subject.folder
        self.job = Job()
        self._opened = Opened(subject)
        self._opening = threading.Lock()
        self._writing = threading.Lock()

    @property
    def opened(self) -> Opened:
        """The result, read again if another program has replaced it."""
        with self._opening:
            if not self.job.is_running and self._opened.version != self.subject.version():
                self._opened.forget_pixels()
                self._opened = Opened(self.subject)
            return self._opened

    def versions(self) -> dict[str, str]:
        """Return short texts that change with the result, with the scribbles, and with the other work."""
        opened = self.opened
        names = [survey.name for survey in opened.surveys]
        others = [*map(self.folder.exclusions, names), *map(self.folder.ratings, names)]
        states = {
            "result": opened.version,
            "scribbles": stamp(*map(self.folder.scribbles, names)),
            "others": stamp(self.folder.path / REVIEW_RECORD, *others),
        }
        return {name: hashlib.sha256(repr(state).encode()).hexdigest()[:12] for name, state in states.items()}

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the review's files against other tabs, and against another server on the same folder."""
        try:
            self.folder.path.mkdir(exist_ok=True)
            with self._writing, FileLock(self.folder.path / ".lock"):
                if not (self.folder.path / REVIEW_RECORD).exists():
                    self.folder.update()
                yield
        except OSError as error:
            raise GeoleafError(f"That was not saved in {self.folder.path}: {error}.") from error

    def start_applying(self) -> None:
        """Save the model and score again, in a thread. Stopping the program leaves the result as it was."""
        opened = self.opened
        with self.writing():
            if self.job.is_running:
                raise GeoleafError("The result is already being scored again.")
            self.job = Job(is_running=True)
        threading.Thread(target=self._apply, args=(opened, self.job), daemon=True).start()

    def _apply(self, before: Opened, job: Job) -> None:
        try:
            with scratch_folder(self.folder.path) as scratch:  # which keeps another server's Apply out
                job(Progress("Keeping the earlier result", 0, 1))
                kept = self.subject.keep_copy()
                job(Progress("Saving the model", 0, 1))
                self._score(before, scratch, job)
                after = Opened(self.subject)
                write_changes(before.surveys, after.surveys, kept)
            self._opened = after
            before.forget_pixels()
        except (GeoleafError, OSError) as error:
            job.error = str(error)
        except BaseException as error:
            job.error = f"geoleaf failed: {error!r}. Its terminal has the details."
            raise
        finally:
            job.is_running = False

    def _score(self, opened: Opened, scratch: Path, job: Job) -> None:
        taught = {
            self.folder.model(survey.kind): survey
            for survey in opened.surveys
            if self.folder.scribbles(survey.name).exists() or self.folder.model(survey.kind).exists()
        }
        models = [opened.teacher(survey).save() for survey in taught.values()]
        opened.forget_pixels()
        actions = self.subject.actions
        if self.subject.trial_path:
            actions.run(self.subject.trial_path, self.subject.results, progress=job)
        else:
            (survey,) = opened.surveys
            score_again(survey, models or opened.bases(survey), self.folder, scratch, actions.commands, job)
