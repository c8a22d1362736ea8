"""A trial's joined results as a folder of files, and back again."""

import datetime
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import pandas as pd
from pydantic import BaseModel

from geoleaf.breeding.season.folder import SEASON_RECORD
from geoleaf.core.errors import GeoleafError, counted
from geoleaf.core.record import ResultRecord
from geoleaf.core.result import Result
from geoleaf.core.run import RUN_FILE
from geoleaf.core.scene import Kind
from geoleaf.files.own_csv import read_typed_csv
from geoleaf.files.records import read_record
from geoleaf.files.stored import files_of, kept_in
from geoleaf.reports.genotypes import SUMMARY_RECORD
from geoleaf.trial.rankings import RANKINGS_FILE, read_rankings

TRIAL_FORMAT = 1
TRIAL_RECORD = "trial.json"
INDEX_FILE = "index.html"
TRAITS_FILE = "traits.csv"
WORKBOOK_FILE = "trial.xlsx"
SURVEYS_FOLDER = "surveys"
CALIBRATED_FOLDER = "calibrated"
SEASON_FOLDER = "season"
GENOTYPES_FOLDER = "genotypes"


class SurveySummary(BaseModel):
    """What became of one survey.

    Attributes:
        state: `used`; `in doubt`, if a blocking concern keeps it out of the season; or `failed`.
        placing: How the plots were put on it, in words.
        folder: The run that its values come from, within the results. Empty if it failed.
    """

    name: str
    state: Literal["used", "in doubt", "failed"]
    kind: Kind | None = None
    date: datetime.date | None = None
    day: int | None = None
    placing: str = ""
    folder: str = ""

    @property
    def label(self) -> str:
        """Its day or date, or else its name."""
        return f"day {self.day}" if self.day is not None else str(self.date or self.name)


def comparable(surveys: list[SurveySummary]) -> list[SurveySummary]:
    """Return the used surveys that make the season: the flights or those of photos, whichever are more."""
    flights = [each for each in surveys if each.state == "used" and each.kind != "photo"]
    photos = [each for each in surveys if each.state == "used" and each.kind == "photo"]
    return max(flights, photos, key=len)


class TrialRecord(ResultRecord):
    """The contents of `trial.json`."""

    format_version: int = TRIAL_FORMAT
    title: str
    surveys: list[SurveySummary]
    input_columns: list[str]
    """The columns of `traits.csv` that came from the layout or the field book."""


@dataclass(frozen=True, repr=False)
class Trial(Result):
    """The results of a whole trial. Each survey, the season and the main ranking have folders within its own.

    Attributes:
        record: What became of each survey, and every concern.
        traits: `traits.csv`: a row for each plot and survey, with every measure.
        genotypes: `genotypes.csv`: a row for each genotype, trait and survey, with its rank.
        scored: The names of the surveys that had changed, and were scored by this call.

    Example:
        >>> geoleaf.run("geoleaf.toml").traits.groupby("day")["total_severity_pct"].median()
    """

    record_file = TRIAL_RECORD
    inner_records = (RUN_FILE, SEASON_RECORD, SUMMARY_RECORD)

    record: TrialRecord
    traits: pd.DataFrame
    genotypes: pd.DataFrame
    scored: list[str] = field(default_factory=list)

    def describe(self) -> str:
        surveys = self.record.surveys
        n_used = sum(each.state == "used" for each in surveys)
        n_plots = self.traits["plot_id"].nunique()
        text = f"{n_used} of {counted(len(surveys), 'survey')} used, on {counted(n_plots, 'plot')}."
        if len(self.genotypes):
            n_genotypes = self.genotypes["genotype"].nunique()
            n_traits = self.genotypes["trait"].nunique()
            text += f" {counted(n_genotypes, 'genotype')} ranked on {counted(n_traits, 'trait')}."
        return text

    def save(self, folder: str | Path, *, overwrite: bool = False) -> Path:
        """Copy the results, with the folders that their page links to, into a new or an empty folder.

        Nothing is ever replaced. To keep results current in another folder, give that to `run` as `output`.
        """
        target = Path(folder)
        if target.exists() and (target.is_file() or any(target.iterdir())):
            raise GeoleafError(f"{target} is not empty. Save a trial's results in a new folder.")
        return Path(shutil.copytree(files_of(self), target, dirs_exist_ok=True))

    def main_table(self) -> pd.DataFrame:
        return self.traits


def read_trial(folder: Path) -> Trial:
    record = read_record(folder / TRIAL_RECORD, TrialRecord)
    labels = ["plot_id", "survey", "date", "model", "score_basis", "flags", *record.input_columns]
    traits = read_typed_csv(folder / TRAITS_FILE, labels)
    return kept_in(Trial(record, traits, read_rankings(folder / RANKINGS_FILE)), folder)
