"""Joining a trial's folders into its long tables, its workbook and its first page."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd

from geoleaf.breeding.season.folder import Season, read_season
from geoleaf.core.columns import FLAGS, MEASURED, PLOT_ID, free_names, has_flag
from geoleaf.core.concerns import Concern, merged
from geoleaf.core.errors import listing
from geoleaf.core.run import Run
from geoleaf.core.trait import Trait
from geoleaf.files.atomic import staged_folder
from geoleaf.files.own_csv import write_csv
from geoleaf.files.records import write_record
from geoleaf.outputs.excel import MOST_ROWS, write_workbook
from geoleaf.outputs.run_folder import read_run
from geoleaf.reports.workbook import concerns_sheet
from geoleaf.trial.file import TrialFile
from geoleaf.trial.keys import in_keys
from geoleaf.trial.page import write_index
from geoleaf.trial.rankings import RANKING_COLUMNS, RANKINGS_FILE, read_rankings
from geoleaf.trial.result import (
    INDEX_FILE,
    SEASON_FOLDER,
    TRAITS_FILE,
    TRIAL_RECORD,
    WORKBOOK_FILE,
    SurveySummary,
    Trial,
    TrialRecord,
)
from geoleaf.trial.steps import Outcome

_WHEN = {
    "survey": "The survey's name, or season for a summary of them all",
    "date": MEASURED["date"],
    "day": "Days after planting",
}


def trial_concerns(trial: TrialFile, outcome: Outcome) -> list[Concern]:
    """List each concern once, saying which surveys have it and what was left out for it."""
    concerns = []
    for concern, names in outcome.concerns.items():
        message = _without_folder(in_keys(concern.message), trial.folder)
        if concern.level == "blocking" and concern.code not in trial.accept:
            message += (
                f' These values are left out. To use them all the same, add accept = ["{concern.code}"].'
            )
        if names:
            is_everywhere = 1 < len(names) == len(outcome.surveys)
            message = f"{'Every survey' if is_everywhere else 'Survey ' + listing(names)}: {message}"
        concerns.append(replace(concern, message=message))
    return merged(concerns)


def write_joined(title: str, outcome: Outcome, concerns: list[Concern], folder: Path) -> None:
    """Write the files at the top of the results."""
    runs = {each.name: _light_run(folder / each.folder) for each in outcome.surveys if each.folder}
    season = read_season(folder / SEASON_FOLDER) if SEASON_FOLDER in outcome.folders else None
    results: list[Run | Season] = [*runs.values(), *([season] if season else [])]
    traits = {trait.column: trait for each in results for trait in each.record.traits}
    table, input_columns = _long_table(outcome.surveys, runs)
    record = TrialRecord(
        title=title,
        surveys=outcome.surveys,
        input_columns=input_columns,
        traits=list(traits.values()),
        simulated=any(each.record.simulated for each in results),
        concerns=concerns,
    )
    trial = Trial(record, table, _all_rankings(outcome, folder))
    with staged_folder(folder, TRIAL_RECORD, overwrite=True) as staged:
        write_csv(trial.traits, staged / TRAITS_FILE)
        write_csv(trial.genotypes, staged / RANKINGS_FILE)
        write_workbook(_sheets(trial, season), staged / WORKBOOK_FILE)
        write_index(trial, season, folder, set(outcome.folders), staged / INDEX_FILE)
        write_record(record, staged / TRIAL_RECORD)


def _without_folder(message: str, folder: Path) -> str:
    """The results are sent on, so they name files from the trial's folder and never from the user's home."""
    return message if folder == Path() else re.sub(rf"{re.escape(str(folder))}[/\\]", "", message)


def _light_run(folder: Path) -> Run:
    return replace(read_run(folder, lesions=False), pictures={})


def _long_table(surveys: list[SurveySummary], runs: Mapping[str, Run]) -> tuple[pd.DataFrame, list[str]]:
    """Return a row for each plot and survey, and the names of the user's own columns in it."""
    tables = []
    input_columns: dict[str, None] = {}
    for survey in (each for each in surveys if each.name in runs):
        run = runs[survey.name]
        theirs = run.record.input_columns
        ours = [name for name in run.plots if name not in theirs]
        renamed = dict(zip(theirs, free_names(theirs, [*ours, *_WHEN]), strict=True))
        table = pd.DataFrame(run.plots).drop(columns="geometry").rename(columns=renamed)
        input_columns |= dict.fromkeys(renamed.values())
        if survey.state == "in doubt":  # a table is read without the page that would warn of it
            codes = dict.fromkeys(each.code for each in run.record.concerns if each.level == "blocking")
            table = table[[PLOT_ID, *renamed.values(), "date"]].assign(flags=";".join(codes))
        tables.append(table.assign(survey=survey.name, day=survey.day).astype({"day": "Int64"}))
    table = pd.concat(tables, ignore_index=True)
    first = [PLOT_ID, *_WHEN, *input_columns]
    fullest = max(tables, key=lambda each: each.shape[1])
    return table[list(dict.fromkeys([*first, *fullest, *table]))], list(input_columns)


def _all_rankings(outcome: Outcome, folder: Path) -> pd.DataFrame:
    when = {each.name: {"survey": each.name, "date": each.date, "day": each.day} for each in outcome.surveys}
    tables = [
        read_rankings(folder / ranked / RANKINGS_FILE).assign(**when.get(name, {"survey": SEASON_FOLDER}))
        for name, ranked in outcome.rankings.items()
    ]
    table = pd.concat([each for each in tables if len(each)] or [pd.DataFrame()], ignore_index=True)
    return table.reindex(columns=[*_WHEN, *RANKING_COLUMNS]).astype({"day": "Int64"})


def _sheets(trial: Trial, season: Season | None) -> dict[str, pd.DataFrame]:
    record = trial.record
    sheets = concerns_sheet(record) | {
        "genotypes": _side_by_side(trial),
        "season": season.plots if season else pd.DataFrame(),
        "traits": trial.traits,
        "heritability": trial.genotypes.drop_duplicates(["survey", "trait"])[
            [*_WHEN, "trait", "heritability"]
        ],
        "surveys": pd.DataFrame([each.model_dump(mode="json") for each in record.surveys]),
        "data dictionary": _dictionary(trial, record.traits),
    }
    return {name: table for name, table in sheets.items() if 0 < len(table) <= MOST_ROWS}


def _side_by_side(trial: Trial) -> pd.DataFrame:
    """Return a row for each genotype, in the main ranking's order, with its BLUP of each trait and survey."""
    table = trial.genotypes
    labels = {each.name: each.label for each in trial.record.surveys}
    headings = table["trait"].astype(str) + table["survey"].map(labels).map(
        ", {}".format, na_action="ignore"
    ).fillna("").astype(str)
    wide = table.assign(heading=headings).pivot(index="genotype", columns="heading", values="blup")
    return wide.reindex(index=table["genotype"].unique(), columns=headings.unique()).round(5).reset_index()


def _dictionary(trial: Trial, traits: list[Trait]) -> pd.DataFrame:
    meanings = {PLOT_ID: "The plot's id, as text"} | _WHEN
    meanings |= dict.fromkeys(trial.record.input_columns, "From the layout or the field book, unchanged")
    meanings |= {name: meaning for name, meaning in MEASURED.items() if name in trial.traits}
    meanings |= {trait.column: trait.meaning for trait in traits}
    meanings["genotypes sheet"] = f"Each cell is a BLUP. {RANKINGS_FILE} has their ranks and standard errors"
    meanings |= {flag: text for flag, text in FLAGS.items() if has_flag(trial.traits["flags"], flag).any()}
    return pd.DataFrame(meanings.items(), columns=["name", "meaning"])
