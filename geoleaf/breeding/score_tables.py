"""A user's table of scores: choosing its rows, finding its columns, and reading its values."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.scales import Scale
from geoleaf.core.trait_catalogue import lesion_traits
from geoleaf.files import names, tables

DATE_NAMES = (
    *("date", "rating_date", "observation_date", "observation_time_stamp", "timestamp", "date_time"),
    *(f"{word}_date" for word in ("score", "scoring", "assessment", "evaluation", "eval", "obs", "survey")),
    *(f"date_of_{word}" for word in ("rating", "scoring", "assessment", "evaluation", "observation")),
    *(f"date_{word}" for word in ("rated", "scored", "assessed", "evaluated", "observed")),
    *("rated_on", "scored_on", "fecha", "datum"),
)
DAY_NAMES = ("day", "days", "dap", "das", "dai", "dpi", "days_after_planting", "days_after_sowing")
_VISIT_NAMES = (*DAY_NAMES, "week", "visit", "timepoint")
RATER_NAMES = ("rater", "person", "scorer", "collector", "observer", "evaluator", "assessor")
_TRAIT_NAMES = ("trait", "observation_variable_name", "variable")
SAMPLE_NAMES = tuple(
    unit + suffix
    for unit in ("plant", "subplot", "sample", "subsample", "quadrat", "tiller", "leaf", "image", "photo")
    for suffix in ("", "_number", "_no", "_name", "_id")
)
_LEAST_GRADES_TO_DOUBT = 3
_CODE = re.compile(r"-1|-9+|99|(\d)\1\1+")


@dataclass(frozen=True)
class ScoreTable:
    """Cells, indexed by their rows' numbers in the file, so that refusals can name them."""

    path: Path
    cells: pd.DataFrame

    @classmethod
    def read(cls, path: Path) -> "ScoreTable":
        return cls(path, tables.read_table(path))

    def column(self, name: str, option: str) -> str:
        """The column that the user named with this option, in any case or spacing."""
        if found := name if name in self.cells else tables.find_column(self.cells, [name]):
            return found
        raise GeoleafError(
            f"{self.path} has no column '{name}'. Give {option} one of {listing(self.cells, 30)}."
        )

    def find(self, chosen: str | None, option: str, usual_names: Iterable[str]) -> str | None:
        """The column that the user named, else the first with a usual name and something in it."""
        if chosen:
            return self.column(chosen, option)
        found = tables.find_columns(self.cells, usual_names)
        return next((name for name in found if (self.text(name) != "").any()), None)

    def repeat_columns(self, usual_names: Iterable[str] = RATER_NAMES + SAMPLE_NAMES) -> list[str]:
        """The filled columns that name raters or plants, and so let a plot have several scores on a date."""
        return [
            name for name in tables.find_columns(self.cells, usual_names) if (self.text(name) != "").any()
        ]

    def flags(self) -> pd.Series:
        """Each row's flags, which are empty in a table that geoleaf did not write."""
        return self.text("flags") if "flags" in self.cells else pd.Series("", self.cells.index)

    def plot_names(self) -> pd.Series:
        """What a message calls each row: its plot's id or, failing that, its number in the file."""
        column = self.find(None, "", names.PLOT_ID_NAMES)
        return self.text(column) if column else "row " + self.cells.index.to_series().astype(str)

    def rows(self, chosen: pd.Series) -> "ScoreTable":
        return replace(self, cells=self.cells[chosen])

    def where(self, conditions: Sequence[str]) -> "ScoreTable":
        """The rows that meet every `COLUMN=VALUE`. A column given twice may have either value."""
        wanted: dict[str, list[str]] = {}
        for condition in conditions:
            name, equals, value = (part.strip() for part in condition.partition("="))
            if not equals:
                raise GeoleafError(f"--where: write '{condition}' as COLUMN=VALUE, such as year=2026.")
            wanted.setdefault(self.column(name, "--where"), []).append(value)
        table = self
        for column, values in wanted.items():
            present = table.text(column)
            if absent := [value for value in values if not (present == value).any()]:
                raise GeoleafError(
                    f"{self.path} has no row where '{column}' is {listing(absent)}. "
                    f"Give --where one of {listing(present.unique(), 20)}."
                )
            table = table.rows(present.isin(values))
        return table

    def with_trait(self, trait: str) -> tuple["ScoreTable", str]:
        """The rows that hold a trait, and the column of its values.

        In Field Book's export a trait is not a column, but a name in the `trait` column beside `value`.
        """
        traits = tables.find_column(self.cells, _TRAIT_NAMES)
        values = tables.find_column(self.cells, ["value"])
        if traits is None or values is None:
            return self, self.column(trait, "--trait")
        present = list(self.text(traits).unique())
        alike = [name for name in present if tables.find_column([name, *name.split("|")], [trait])]
        if trait in present or len(alike) == 1:
            return self.rows(self.text(traits) == (trait if trait in present else alike[0])), values
        if len(present) == 1 and tables.find_column(self.cells, [trait]):
            return self, self.column(trait, "--trait")
        raise GeoleafError(
            f"{self.path} has a row for each trait, and '{trait}' does not name one of them. "
            f"Give --trait one of {listing(alike or present, 30)}."
        )

    def text(self, column: str) -> pd.Series:
        cells = self.cells[column]
        return cells.astype(object).where(cells.notna(), "").astype(str)

    def labels(self, column: str) -> pd.Series:
        """Names of groups, in which any run of spaces, such as a pasted no-break space, is one space."""
        return self.text(column).str.split().str.join(" ")

    def design_labels(self, column: str) -> pd.Series:
        """Names of replicates, blocks or rows, in which `1.0` is 1 and `NA` is empty."""
        cells = self.labels(column).str.normalize("NFKC").str.removesuffix(".0")
        return cells.mask(cells.map(tables.is_missing), "")

    def ids(self, column: str) -> pd.Series:
        """A column that must name a plot on every row."""
        ids = self.text(column)
        if (ids == "").any():
            cell = tables.cell_name(self.path, ids.index[ids == ""][0], column)
            raise GeoleafError(f"{cell} is empty, so its row belongs to no plot. Fill it, or delete the row.")
        return ids

    def numbers(self, column: str, scale: Scale | None = None) -> pd.Series:
        """A column's values, which must lie on the scale if there is one."""
        if scale and scale.grades:
            return self._grades(column, scale)
        values = tables.numbers(self.cells, column, self.path, between=True)
        if scale is None:
            if column not in [trait.column for trait in lesion_traits(self.cells)]:  # 99 lesions are no code
                self._refuse_codes_for_missing(column, values)
        elif (off := (values < scale.low - 1e-6) | (values > scale.high + 1e-6)).any():
            row = values.index[off][0]
            raise GeoleafError(
                f"{tables.cell_name(self.path, row, column)}: {values[row]:g} is not on the scale, which "
                f"runs from {scale.low:g} to {scale.high:g}. Correct it, or leave the cell empty."
            )
        return values

    def _refuse_codes_for_missing(self, column: str, values: pd.Series) -> None:
        """Stop at codes for "not scored": -1 or -2 among positive numbers, 99 or 888 among small ones."""
        known = values.dropna()
        is_code = known.map(lambda value: bool(_CODE.fullmatch(f"{value:g}"))).astype(bool)
        if known[known < 0].nunique() == 1:
            is_code |= (known < 0) & (known % 1 == 0)
        rest = known[~is_code]
        if rest.nunique() < _LEAST_GRADES_TO_DOUBT or rest.min() < 0:
            return
        if (coded := is_code & ((known < 0) | (known > 8 * rest.max()))).any():
            row = known.index[coded][0]
            raise GeoleafError(
                f"{tables.cell_name(self.path, row, column)}: {known[row]:g} looks like a code for a missing "
                f"value, since the others run from {rest.min():g} to {rest.max():g}. Leave such cells "
                "empty, or if it is real, give --scale with the two ends."
            )

    def day_numbers(self, column: str) -> pd.Series:
        """A column of dates, as days since the year 1. NaN where missing."""
        dates = tables.dates(self.cells, column, self.path)
        return dates.map(lambda date: date.toordinal() if date else None).astype(float)

    def _grades(self, column: str, scale: Scale) -> pd.Series:
        cells = self.text(column)
        ranks = {grade.casefold(): rank for rank, grade in enumerate(scale.grades, 1)}
        values = cells.str.casefold().map(ranks).astype(float)
        if (unknown := values.isna() & ~cells.map(tables.is_missing).astype(bool)).any():
            row = cells.index[unknown][0]
            raise GeoleafError(
                f"{tables.cell_name(self.path, row, column)}: '{cells[row]}' is not one of the grades "
                f"{listing(scale.grades, 20)}. Correct it, or add it to --scale."
            )
        return values


def refuse_several_visits(table: ScoreTable, plots: pd.Series) -> None:
    """Stop if a column such as `dap` varies within a plot: scores of different days are never averaged."""
    for column in tables.find_columns(table.cells, _VISIT_NAMES):
        cells = table.text(column)
        cells = cells[cells != ""]
        if cells.groupby(plots).nunique().max() > 1:
            raise GeoleafError(
                f"{table.path} scores its plots on several visits: '{column}' has the values "
                f'{listing(cells.unique())}. Choose one, as in --where "{column}={cells.iloc[-1]}".'
            )


def repeats_refusal(table: ScoreTable, ids: Iterable[str]) -> GeoleafError:
    return GeoleafError(
        f"{table.path} has more than one score for the plots {listing(dict.fromkeys(ids))}. Delete the "
        "extra rows; or add a 'rater' or 'plant' column, to have them averaged; or, if they are of other "
        "trials or days, keep one with --where COLUMN=VALUE."
    )


def as_list(given: str | Sequence[str] | None) -> list[str]:
    """An option that may be given once or several times."""
    return [given] if isinstance(given, str) else list(given or ())
