"""Working out a trial before any scoring: each survey's kind, day and plots, and which one was rated."""

import datetime
import hashlib
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

import geopandas as gpd
import pandas as pd

from geoleaf.breeding.ratings import DAYS_AFTER_PLANTING_NAMES, MOST_DAYS_APART
from geoleaf.breeding.score_tables import DATE_NAMES, ScoreTable, as_list
from geoleaf.core.columns import PLOT_ID
from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.events import Listener, Notice, ignore
from geoleaf.core.scene import Kind
from geoleaf.core.survey_options import OPTIONS, SurveyOptions
from geoleaf.files import names
from geoleaf.files.review_folder import REVIEW_FOLDER, ReviewFolder
from geoleaf.models.store import CARD_FILE, open_model
from geoleaf.plots.photo_matching import aliases_of
from geoleaf.plots.trial import load_trial
from geoleaf.scenes.dates import capture_date, on_both_clocks, survey_date
from geoleaf.scenes.discovery import find_images
from geoleaf.scenes.raster.file import RasterFile
from geoleaf.scenes.sorting import sort_images
from geoleaf.trial.file import RatingsEntry, SurveyEntry, TrialFile
from geoleaf.trial.keys import in_keys
from geoleaf.trial.ledger import Ledger, key_of

PLOT_KEYS = ("plots", "plot_id", "plots_crs", "field_book")


@dataclass(frozen=True)
class Plots:
    """A plot table joined with its field book, a hash of it, and one of only its ids and outlines."""

    table: gpd.GeoDataFrame
    key: str
    outlines_key: str


@dataclass(frozen=True)
class PlannedSurvey:
    """A survey that is ready to be scored.

    Attributes:
        options: Every option of `score` that holds for it.
        images_key: A hash of the state of its images.
        ratings: The ratings to calibrate it to.
    """

    entry: SurveyEntry
    kind: Kind
    date: datetime.date | None
    day: int | None
    options: dict[str, Any]
    plots: Plots | None
    images_key: str
    ratings: RatingsEntry | None = None

    @property
    def name(self) -> str:
        return self.entry.name

    @property
    def plots_as_measured(self) -> object:
        """All that its measurements take from the plots and the field book."""
        if self.plots is None:
            return None
        if "calibration" in self.options:  # whose predictors may be columns of the book
            return self.plots.key
        return self.plots.outlines_key, aliases_of(self.plots.table) if self.kind == "photo" else None


@dataclass(frozen=True)
class Plan:
    """The surveys in order of time, and for each one that cannot be opened, by name, the reason."""

    surveys: list[PlannedSurvey]
    failures: dict[str, str]
    plots: Plots | None


def plan_trial(trial: TrialFile, ledger: Ledger, progress: Listener) -> Plan:
    """Refuse what is wrong with the trial as a whole. A survey whose images are bad is only set aside."""
    shared = _load_plots(trial, trial.options, None, progress)
    surveys = []
    failures = {}
    for entry in trial.surveys:
        has_own_plots = any(key in entry.options for key in PLOT_KEYS)
        plots = (
            _load_plots(trial, trial.options | entry.options, entry, progress) if has_own_plots else shared
        )
        try:
            survey = _open(trial, entry, plots, ledger)
        except GeoleafError as error:
            failures[entry.name] = in_keys(str(error))
            continue
        if survey.kind != "photo" and (plots is None or plots.table.crs is None):
            raise entry.section.fault("images", 'these images need plots. Add plots = "FILE" at the top.')
        surveys.append(survey)
    planted = trial.planted or _planting_date(surveys)
    surveys = _in_order([_on_both_clocks(each, planted) for each in surveys])
    _check_design(trial, shared)
    for ratings in trial.ratings:
        for number in _rated_surveys(ratings, surveys, has_failures=bool(failures)):
            if earlier := surveys[number].ratings:
                raise ratings.section.fault(
                    None,
                    f"these ratings and those of line {earlier.section.line()} are both of the survey "
                    f"'{surveys[number].name}'. Keep one, or give trait a list of one table's raters.",
                )
            surveys[number] = replace(surveys[number], ratings=ratings)
    return Plan([_reviewed(each, trial, progress) for each in surveys], failures, shared)


def _reviewed(survey: PlannedSurvey, trial: TrialFile, progress: Listener) -> PlannedSurvey:
    """Add what `geoleaf review` has saved: the taught model, the exclusions and the ratings."""
    review = ReviewFolder(trial.folder / REVIEW_FOLDER)
    options = dict(survey.options)
    if ((taught := review.model(survey.kind)) / CARD_FILE).exists():
        _refuse_other_base(taught, survey)
        options.pop("roles", None)
        options["model"] = taught
    if (exclusions := review.exclusions(survey.name)).exists():
        options["exclude"] = [*OPTIONS["exclude"].parse(options.get("exclude", ()), "exclude"), exclusions]
    ratings = survey.ratings
    if (rated := review.ratings(survey.name)).exists():
        if ratings:
            progress(Notice(f"{survey.name} is calibrated to {ratings.file.name}, and not to {rated}."))
        else:
            ratings = RatingsEntry(survey.entry.section, rated, None, None, review.calibration_options())
    return replace(survey, options=options, ratings=ratings)


def _refuse_other_base(taught: Path, survey: PlannedSurvey) -> None:
    """Stop if the trial file names another model than the one that the review's model corrects."""
    base = open_model(taught).base
    named = survey.options.get("model", "auto")
    specs = [each for each in (named if isinstance(named, list) else [named]) if each != "auto"]
    if base and any(open_model(each, survey.options.get("roles")).sha256 != base.sha256 for each in specs):
        raise survey.entry.section.fault(
            "model",
            f"{taught} was taught from '{base.card.name}', and not from this survey's model. Move that "
            "folder away, or name the model that it was taught from.",
        )


def describe_images(images: Sequence[Path], options: SurveyOptions) -> tuple[Kind, datetime.date | None]:
    """Return the kind of a survey's images and the day that they state, from their headers alone."""
    inputs = sort_images(find_images(images, leave_out=options.files), options.expected_kind, ignore)
    dated = [(each.path, each.date) for each in inputs.pictures]
    for path in inputs.rasters.values():
        file = RasterFile(path)
        with file.in_use(), file.borrow() as dataset:
            dated.append((path, capture_date(dataset.tags() | dataset.tags(ns="IMAGERY"), path)))
    return inputs.kind, survey_date(dated)


def _load_plots(
    trial: TrialFile, options: dict[str, Any], entry: SurveyEntry | None, progress: Listener
) -> Plots | None:
    given = {key: options.get(key) for key in PLOT_KEYS}
    if not (given["plots"] or given["field_book"]):
        return None
    try:
        table = load_trial(**given, progress=progress)
    except GeoleafError as error:
        section = entry.section if entry else trial.top
        key = "field_book" if str(error).startswith(str(given["field_book"])) else "plots"
        raise section.fault(key, in_keys(str(error))) from None
    return Plots(table, _hash(table), _hash(table[[PLOT_ID, table.geometry.name]]))


def _hash(table: gpd.GeoDataFrame) -> str:
    content = f"{table.crs}\n{table.to_wkb(hex=True).to_csv()}"
    return hashlib.sha256(content.encode()).hexdigest()


def _open(trial: TrialFile, entry: SurveyEntry, plots: Plots | None, ledger: Ledger) -> PlannedSurvey:
    own = SurveyOptions.parse({key: value for key, value in entry.options.items() if key in OPTIONS})
    images_key = key_of(entry.images)
    key = key_of(images_key, own.expected_kind, [file.name for file in own.files])
    if key not in ledger.state.facts:
        found_kind, found_date = describe_images(entry.images, own)
        ledger.state.facts[key] = (found_kind, found_date.isoformat() if found_date else None)
    kind, stated = ledger.state.facts[key]
    # An option at the top is for the surveys that it suits, so that flights and photos can share a file.
    shared = {
        key: value for key, value in trial.options.items() if key not in OPTIONS or kind in OPTIONS[key].kinds
    }
    date = entry.date or (datetime.date.fromisoformat(stated) if stated else None)
    return PlannedSurvey(entry, cast(Kind, kind), date, entry.day, shared | entry.options, plots, images_key)


def _planting_date(surveys: list[PlannedSurvey]) -> datetime.date | None:
    """Return the one planting date that the surveys with both a date and a day imply, if there is one."""
    implied = {
        each.date - datetime.timedelta(each.day) for each in surveys if each.date and each.day is not None
    }
    return implied.pop() if len(implied) == 1 else None


def _on_both_clocks(survey: PlannedSurvey, planted: datetime.date | None) -> PlannedSurvey:
    """Work out a survey's date from its day, or its day from its date. What the user wrote comes first."""
    is_overruled = planted and survey.day is not None
    try:
        date, day = on_both_clocks(survey.entry.date if is_overruled else survey.date, survey.day, planted)
    except GeoleafError as error:
        raise survey.entry.section.fault("day", str(error)) from None
    return replace(survey, date=date, day=day)


def _in_order(surveys: list[PlannedSurvey]) -> list[PlannedSurvey]:
    if len(surveys) < 2:
        return surveys
    has_days = any(each.day is not None for each in surveys)
    times = {each.name: _time(each, by_day=has_days) for each in surveys}
    for survey in surveys:
        if times[survey.name] is None:
            fix = (
                "Add day = DAYS AFTER PLANTING, or planted = DATE at the top."
                if survey.date
                else "Add date = 2026-07-10 or day = 70."
            )
            raise survey.entry.section.fault(
                None, f"'{survey.name}' cannot be put in order among the other surveys. {fix}"
            )
    surveys = sorted(surveys, key=lambda each: times[each.name] or 0)
    for first, second in itertools.pairwise(surveys):
        if times[first.name] == times[second.name]:
            section = second.entry.section
            raise section.fault(
                next((key for key in ("day", "date") if key in section.values), "images"),
                f"this survey and that of line {first.entry.section.line()} are both on "
                f"{second.date or f'day {second.day}'}. Correct the day; or, if they are parts of one "
                'flight, list both in one survey: images = ["a.tif", "b.tif"].',
            )
    return surveys


def _time(survey: PlannedSurvey, *, by_day: bool) -> int | None:
    return survey.day if by_day else survey.date.toordinal() if survey.date else None


def _rated_surveys(ratings: RatingsEntry, surveys: list[PlannedSurvey], *, has_failures: bool) -> set[int]:
    """Return the positions of the surveys nearest to the days on which ratings were taken."""
    try:
        table = ScoreTable.read(ratings.file).where(as_list(ratings.options.get("where")))
        for trait in as_list(ratings.options["trait"]):
            table.with_trait(trait)
        by_day, times = _rating_times(ratings, table)
    except GeoleafError as error:
        raise ratings.section.fault("file", in_keys(str(error))) from None
    known = pd.Series([_time(each, by_day=by_day) for each in surveys], dtype=float).dropna()
    if len(surveys) == 1 and not has_failures and (known.empty or not times):
        return {0}
    if not times:
        raise ratings.section.fault(
            None, "say when these ratings were taken: add date = 2026-07-10 or day = 70."
        )
    most = float("inf") if ratings.options.get("ignore_dates") else MOST_DAYS_APART
    gaps = [(known - time).abs() for time in times]
    rated = {int(each.idxmin()) for each in gaps if each.min() <= most}
    if not rated and not has_failures:
        fix = "Correct the day." if len(known) else "Add planted = DATE at the top, to join days with dates."
        raise ratings.section.fault(
            None, f"no survey is within {MOST_DAYS_APART} days of these ratings. {fix}"
        )
    return rated


def _rating_times(ratings: RatingsEntry, table: ScoreTable) -> tuple[bool, list[float]]:
    """Return whether ratings are timed in days after planting, and those days or their dates' ordinals."""
    if ratings.day is not None:
        return True, [ratings.day]
    if ratings.date:
        return False, [ratings.date.toordinal()]
    if column := table.find(None, "", DATE_NAMES):
        return False, list(table.day_numbers(column).dropna().unique())
    if column := table.find(None, "", DAYS_AFTER_PLANTING_NAMES):
        return True, list(table.numbers(column).dropna().unique())
    return False, []


def _check_design(trial: TrialFile, plots: Plots | None) -> None:
    """Refuse columns under [genotypes] that the plots lack, before hours are spent on scoring."""
    section = trial.sections["genotypes"]
    for key in ("column", "rep", "block", "row", "field_column"):
        name = section.values.get(key)
        if plots and name and not names.find_column(plots.table, [name, f"{name}_input"]):
            columns = listing(plots.table.columns.drop("geometry"), 30)
            raise section.fault(key, f"the plots have no column '{name}'. Choose from {columns}.")
