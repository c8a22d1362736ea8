"""Running a trial: the single commands, in order, each only where its inputs have changed."""

import datetime
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from geoleaf.breeding.season.folder import SEASON_RECORD, SeasonRecord, read_season
from geoleaf.core.concerns import Concern
from geoleaf.core.errors import GeoleafError, Interrupted
from geoleaf.core.events import Event, Listener, Notice, Progress, tracked
from geoleaf.core.record import ResultRecord
from geoleaf.core.run import RUN_FILE, RunRecord
from geoleaf.core.trait import mapped_traits
from geoleaf.core.trait_catalogue import SCORE
from geoleaf.files.records import read_record
from geoleaf.outputs.run_folder import read_run
from geoleaf.reports.genotypes import SUMMARY_RECORD, Summary
from geoleaf.trial.file import Commands, TrialFile
from geoleaf.trial.keys import in_keys
from geoleaf.trial.ledger import Ledger, key_of
from geoleaf.trial.placing import Placed, place_plots
from geoleaf.trial.plan import PLOT_KEYS, Plan, PlannedSurvey
from geoleaf.trial.rankings import RANKINGS_RECORD, write_rankings
from geoleaf.trial.rejoining import rejoin
from geoleaf.trial.result import (
    CALIBRATED_FOLDER,
    GENOTYPES_FOLDER,
    SEASON_FOLDER,
    SURVEYS_FOLDER,
    SurveySummary,
    comparable,
)


@dataclass
class Outcome:
    """What the steps left in the results.

    Attributes:
        concerns: Each concern, with the names of the surveys that have it.
        folders: The key of each folder that is current, by its path within the results.
        rankings: For each survey's name, and for the season under "", the folder that ranks all its traits.
        scored: The surveys that were scored this time.
    """

    surveys: list[SurveySummary] = field(default_factory=list)
    concerns: dict[Concern, list[str]] = field(default_factory=dict)
    folders: dict[str, str] = field(default_factory=dict)
    rankings: dict[str, str] = field(default_factory=dict)
    scored: list[str] = field(default_factory=list)


class Steps:
    """One run of a trial. A step that fails becomes a concern, and stops only the steps that need it."""

    def __init__(
        self,
        trial: TrialFile,
        commands: Commands,
        ledger: Ledger,
        machines: dict[str, Any],
        progress: Listener,
    ) -> None:
        self._trial = trial
        self._commands = commands
        self._ledger = ledger
        self._machines = machines
        self._progress = progress
        self._outcome = Outcome()
        self._said: set[str] = set()

    def run(self, plan: Plan) -> Outcome:
        placed = place_plots(self._trial, plan, self._ledger, self._progress)
        for survey in tracked(plan.surveys, "Scoring the surveys", len(plan.surveys), self._progress):
            self._outcome.surveys.append(self._survey(survey, placed[survey.name]))
        for name, reason in plan.failures.items():
            self._outcome.surveys.append(SurveySummary(name=name, state="failed"))
            self._doubt(Concern(f"It could not be scored. {reason}", "survey_failed"), name)
        used = [each for each in self._outcome.surveys if each.state == "used"]
        followed = comparable(used)
        has_season = len(followed) > 1 and self._season(followed)
        sources = {"": SEASON_FOLDER} if has_season else {}
        sources |= {each.name: each.folder for each in used}
        if used and self._main_ranking(SEASON_FOLDER if has_season else followed[-1].folder):
            for name, source in tracked(
                sources.items(), "Ranking on every trait", len(sources), self._progress
            ):
                self._rank_all(name, source)
        self._take_on_later_concerns()
        self._ledger.remove_unwanted(spare=SURVEYS_FOLDER)
        return replace(self._outcome, folders=dict(self._ledger.current))

    def _survey(self, survey: PlannedSurvey, placed: Placed) -> SurveySummary:
        summary = SurveySummary(
            name=survey.name,
            state="failed",
            kind=survey.kind,
            date=survey.date,
            day=survey.day,
            placing=placed.words,
        )
        folder = self._score(survey, placed)
        if folder is None:
            return summary
        if not self._is_sound(folder, survey.name):
            return summary.model_copy(update={"state": "in doubt", "folder": folder})
        calibrated = self._calibrate(survey, folder)
        if calibrated and self._is_sound(calibrated, survey.name):
            folder = calibrated
        return summary.model_copy(update={"state": "used", "folder": folder})

    def _score(self, survey: PlannedSurvey, placed: Placed) -> str | None:
        options = survey.options | {
            "date": _given_date(survey),
            "day": survey.day,
            "concerns": placed.concerns,
        }
        settings = {name: value for name, value in options.items() if name not in PLOT_KEYS}
        key, basis = (
            key_of(survey.images_key, plots, placed.move, settings, options.get("plot_id"))
            for plots in (survey.plots and survey.plots.key, survey.plots_as_measured)
        )
        folder = f"{SURVEYS_FOLDER}/{survey.name}"
        if placed.plots is not None:
            options = settings | {"plots": placed.plots}

        def work(path: Path) -> None:
            if survey.plots and self._ledger.rests_on(folder, basis):
                rejoin(path, survey.plots.table, options)
                return
            listener = self._listener(survey.name)
            self._commands.score(
                survey.entry.images, path, **options, **self._machines, overwrite=True, progress=listener
            )
            self._outcome.scored.append(survey.name)

        failure = Concern("It could not be scored.", "survey_failed")
        return folder if self._step(folder, RUN_FILE, key, work, failure, survey.name, basis) else None

    def _calibrate(self, survey: PlannedSurvey, source: str) -> str | None:
        if (ratings := survey.ratings) is None:
            return None

        def work(path: Path) -> None:
            run = self._ledger.results / source
            listener = self._listener(survey.name)
            self._commands.calibrate(
                run, ratings.file, path, **ratings.options, overwrite=True, progress=listener
            )

        folder = f"{CALIBRATED_FOLDER}/{survey.name}"
        key = key_of(self._ledger.current[source], ratings.file, ratings.options)
        failure = Concern("It could not be calibrated.", "calibration_failed")
        return folder if self._step(folder, RUN_FILE, key, work, failure, survey.name) else None

    def _season(self, used: list[SurveySummary]) -> bool:
        follows_score = self._trial.season.get("trait") == SCORE.column
        sources = [each.folder if follows_score else f"{SURVEYS_FOLDER}/{each.name}" for each in used]

        def work(path: Path) -> None:
            runs = [self._ledger.results / each for each in sources]
            self._commands.season(
                runs, path, **self._trial.season, overwrite=True, progress=self._listener("Season")
            )

        key = key_of([self._ledger.current[each] for each in sources], self._trial.season)
        failure = Concern(
            "The season could not be followed, so the ranking is of the last survey.", "season_failed"
        )
        return self._step(SEASON_FOLDER, SEASON_RECORD, key, work, failure)

    def _main_ranking(self, source: str) -> bool:
        options = self._trial.genotypes | {"accept": self._trial.accept}

        def work(path: Path) -> None:
            listener = self._listener("Genotypes")
            self._commands.genotypes(
                self._ledger.results / source, path, **options, overwrite=True, progress=listener
            )

        key = key_of(self._ledger.current[source], options)
        failure = Concern("The genotypes could not be ranked.", "ranking_failed")
        return self._step(GENOTYPES_FOLDER, SUMMARY_RECORD, key, work, failure)

    def _rank_all(self, name: str, source: str) -> None:
        options = self._trial.genotypes | {"accept": self._trial.accept}

        def work(path: Path) -> None:
            folder = self._ledger.results / source
            result = read_run(folder, lesions=False) if name else read_season(folder)
            traits = [each.column for each in mapped_traits(result.record.traits, [result.plots])]
            write_rankings(self._commands.rank_each(folder, traits, **options), path)

        folder = (
            f"{GENOTYPES_FOLDER}/{SURVEYS_FOLDER}/{name}" if name else f"{GENOTYPES_FOLDER}/{SEASON_FOLDER}"
        )
        failure = Concern("Its traits could not be ranked.", "ranking_failed")
        if self._step(
            folder, RANKINGS_RECORD, key_of(self._ledger.current[source], options), work, failure, name
        ):
            self._outcome.rankings[name] = folder

    def _step(
        self,
        folder: str,
        record: str,
        key: str,
        work: Callable[[Path], None],
        failure: Concern,
        name: str = "",
        basis: str | None = None,
    ) -> bool:
        """Bring a folder up to date, and return whether that worked."""
        try:
            self._ledger.step(folder, record, key, work, basis)
        except Interrupted:
            raise
        except GeoleafError as error:
            self._doubt(replace(failure, message=f"{failure.message} {in_keys(str(error))}"), name)
            return False
        return True

    def _is_sound(self, folder: str, name: str) -> bool:
        """Take on a run's concerns, and return whether none that blocks is left unaccepted."""
        concerns = read_record(self._ledger.results / folder / RUN_FILE, RunRecord).concerns
        for concern in concerns:
            self._doubt(concern, name)
        return all(each.level != "blocking" or each.code in self._trial.accept for each in concerns)

    def _take_on_later_concerns(self) -> None:
        """Add the concerns that the season and the main ranking have beyond those of the surveys."""
        records: dict[str, tuple[str, type[ResultRecord]]] = {
            SEASON_FOLDER: (SEASON_RECORD, SeasonRecord),
            GENOTYPES_FOLDER: (SUMMARY_RECORD, Summary),
        }
        for folder, (name, schema) in records.items():
            if folder in self._ledger.current:
                known = {each.code for each in self._outcome.concerns}
                for concern in read_record(self._ledger.results / folder / name, schema).concerns:
                    if concern.code not in known:
                        self._doubt(concern, "")

    def _doubt(self, concern: Concern, name: str) -> None:
        names = self._outcome.concerns.setdefault(concern, [])
        if name and name not in names:
            names.append(name)

    def _listener(self, subject: str) -> Listener:
        """Pass on a command's progress, and each notice once. Concerns are gathered from the records."""

        def listen(event: Event) -> None:
            if isinstance(event, Progress):
                self._progress(event)
            elif not isinstance(event, Concern) and event.message not in self._said:
                self._said.add(event.message)
                self._progress(Notice(f"{subject}: {in_keys(event.message)}"))

        return listen


def _given_date(survey: PlannedSurvey) -> datetime.date | None:
    """Photos that were taken over a few days keep their own dates, unless the user gave one."""
    is_stated = survey.entry.date or survey.entry.day is not None
    return survey.date if is_stated else None
