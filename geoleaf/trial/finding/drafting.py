"""Drafting a trial file from what lies in a folder."""

import os
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from geoleaf.breeding.season.folder import SEASON_RECORD
from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.run import RUN_FILE
from geoleaf.files import names
from geoleaf.files.atomic import written_files
from geoleaf.files.review_folder import REVIEW_RECORD
from geoleaf.models.store import CARD_FILE
from geoleaf.reports.genotypes import SUMMARY_RECORD
from geoleaf.scenes.discovery import find_images
from geoleaf.trial.file import TRIAL_FILE, TRIAL_FILE_FORMAT, folder_name
from geoleaf.trial.finding import tables
from geoleaf.trial.finding.draft import MARK, Draft
from geoleaf.trial.finding.surveys import Found, find_surveys
from geoleaf.trial.finding.timing import date_of, days_of
from geoleaf.trial.keys import in_keys
from geoleaf.trial.ledger import STATE_FOLDER

_MOST_FILES = 500_000


def draft_trial(folder: Path) -> tuple[Draft, list[Found]]:
    """Return a trial file for a folder, and the surveys in it."""
    files = []
    for path in _users_files(folder):
        files.append(path)
        if len(files) > _MOST_FILES:
            raise GeoleafError(f"{folder} holds over {_MOST_FILES:,} files. Give the folder of one trial.")
    draft = Draft(folder)
    theirs = set(files)
    images = {draft.name(path): path for path in find_images(folder).values() if path in theirs}
    surveys, planted, unused = find_surveys(images)
    if not surveys:
        raise GeoleafError(
            f"{folder} holds no orthomosaics, and no folder of photos. Give the trial's folder."
        )
    draft.comment(f"A geoleaf trial. Settle each line marked {MARK}, then run: geoleaf run")
    draft.comment("A line that starts with # is not read. Paths start at this file's folder.")
    draft.key("format_version", TRIAL_FILE_FORMAT)
    found_tables = tables.read_tables(files)
    plots = _add_plots(draft, files, found_tables, needs_plots=any(each.kind != "photo" for each in surveys))
    draft.key(
        "planted",
        planted or "2026-05-01",
        "from the files' names" if planted else "joins dates with days after planting",
        is_off=not planted,
    )
    draft.key(
        "buffer", "10cm", "any option of `geoleaf score`: here for all surveys, or below for one", is_off=True
    )
    _add_surveys(draft, surveys, has_planted=planted is not None)
    _add_ratings(draft, found_tables, needs_day=len(surveys) > 1)
    _add_genotypes(draft, plots)
    if unused:
        draft.lines.append("")
        draft.comment(f"Found and not used: {listing(unused, 20)}.")
    return draft, [each for each in surveys if not each.set_aside]


def _users_files(folder: Path) -> Iterator[Path]:
    """Yield the files below a folder, but for hidden ones and geoleaf's own results and models."""
    for parent, folders, files in os.walk(folder):
        here = Path(parent)
        is_ours = here != folder and (STATE_FOLDER in folders or CARD_FILE in files or REVIEW_RECORD in files)
        written = {
            name
            for record in (RUN_FILE, SEASON_RECORD, SUMMARY_RECORD)
            for name in written_files(here, record)
        }
        folders[:] = (
            [] if is_ours else sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        )
        for name in [] if is_ours else sorted(files):
            if not name.startswith((".", "~$")) and name not in written and name != TRIAL_FILE:
                yield here / name


def _add_plots(
    draft: Draft, files: list[Path], found_tables: dict[Path, pd.DataFrame], *, needs_plots: bool
) -> pd.DataFrame | None:
    """Add the plots and the field book, and return them joined."""
    candidates = tables.find_plots(files)
    plots = candidates[0] if candidates else None
    if plots is None:
        if needs_plots:
            draft.check("no plots were found. Draw them in QGIS, or describe them in a layout file.")
        draft.key("plots", "plots.gpkg", is_off=True)
    else:
        if plots.fault:
            draft.check(in_keys(plots.fault).replace(str(plots.path), draft.name(plots.path)))
        elif len(candidates) > 1:
            draft.check("several files hold polygons. Keep the one with the plots.")
        draft.key("plots", plots.path)
        for other in candidates[1:]:
            draft.key("plots", other.path, is_off=True)
        if plots.plot_id:
            draft.check("is this the column that names each plot?")
            draft.key("plot_id", plots.plot_id)
    books = tables.find_field_books(found_tables, plots)
    if len(books) > 1:
        draft.check("several tables have a row for each plot. Keep the field book.")
    for number, path in enumerate(books):
        draft.key("field_book", path, is_off=number > 0)
    if not books:
        draft.key("field_book", "book.csv", "genotypes and design, if the plots lack them", is_off=True)
    return next(iter(books.values()), plots.table if plots else None)


def _add_surveys(draft: Draft, surveys: list[Found], *, has_planted: bool) -> None:
    active = [each for each in surveys if not each.set_aside]
    guesses = {each.bands for each in active if each.kind == "orthomosaic"}
    shared_bands = guesses.pop() if len(guesses) == 1 else None
    if shared_bands:
        _add_bands(draft, shared_bands)
    has_days = any(each.day is not None for each in active)
    if sum(each.kind == "orthomosaic" for each in active) > 1:
        draft.lines.append("")
        draft.comment(
            "The flights are registered to one another. If you know of one that the plots fit as they"
        )
        draft.comment("are drawn, write plots_fit = true under it.")
    for survey in surveys:
        is_off = bool(survey.set_aside)
        draft.heading("[[surveys]]", is_off=is_off)
        if is_off:
            draft.comment(survey.set_aside)
        if survey.time is not None:
            draft.key(
                "name",
                folder_name(f"day {survey.day}" if survey.day is not None else str(survey.date)),
                is_off=is_off,
            )
        draft.key("images", survey.images, is_off=is_off)
        if survey.day is not None:
            draft.key("day", survey.day, is_off=is_off)
        elif len(active) > 1 and not is_off and (survey.date is None or (has_days and not has_planted)):
            draft.check("when was this taken? Give day, after planting, or date = 2026-07-10.")
            draft.key("day", 70, is_off=True)
        if (survey.date and survey.day is None and survey.kind == "orthomosaic") or (
            survey.date and survey.day is None and date_of(survey.name)
        ):
            draft.key("date", survey.date, is_off=is_off)
        for key, path in survey.heights.items():
            draft.key(key, path, is_off=key != "dsm" and "dsm" not in survey.heights)
        if survey.bands and not shared_bands and not is_off:
            _add_bands(draft, survey.bands)


def _add_bands(draft: Draft, guess: str) -> None:
    draft.check("the images do not name their bands. If this guess has them in order, remove its #.")
    draft.key("bands", guess, is_off=True)


def _add_ratings(draft: Draft, found_tables: dict[Path, pd.DataFrame], *, needs_day: bool) -> None:
    for ratings in tables.find_ratings(found_tables):
        name = draft.name(ratings.path)
        when = {"day": days_of([name])[0].get(name), "date": date_of(name)}
        key = next((key for key, value in when.items() if value is not None), None)
        is_off = needs_day and not (ratings.is_dated or key)
        draft.heading("[[ratings]]", is_off=is_off)
        if is_off:
            draft.check("to calibrate a survey to these ratings, give their day, and remove each #.")
        draft.key("file", ratings.path, is_off=is_off)
        if len(ratings.traits) > 1:
            draft.check(f"is this the column of ratings? There are also {listing(ratings.traits[1:])}.")
        draft.key("trait", ratings.traits[0], is_off=is_off)
        draft.key("scale", "1-9", 'healthy end first: "1-9", "9-1" or "percent"', is_off=True)
        if not ratings.is_dated:
            draft.key(key or "day", when[key] if key else 70, is_off=key is None)


def _add_genotypes(draft: Draft, plots: pd.DataFrame | None) -> None:
    column = None if plots is None else tables.genotype_column(plots)
    draft.heading("[genotypes]")
    if column is None:
        draft.check(
            "no column of genotypes was found, so there will be no ranking. Name it, or add a field book."
        )
    elif not names.find_column([column], names.GENOTYPE_NAMES):
        draft.check("is this the column of genotypes?")
    draft.key("column", column or "Name", is_off=column is None)
    draft.key("checks", ["Bailey"], "the check varieties", is_off=True)
