"""Finding several trials, or the treatments of a split plot, in one table, whatever its columns are called.

The evidence is rows that ought to be unique and are not: a plot id, a place in the field, or a genotype
within a replicate. A column that tells such rows apart more often than chance would is a factor.
"""

from collections.abc import Iterable, Iterator

import pandas as pd
from scipy.stats import binom

from geoleaf.breeding.score_tables import ScoreTable
from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.events import Listener, Notice
from geoleaf.files import names
from geoleaf.traits.design import LEAST_GENOTYPES

_TRIAL_WORDS = {
    *("site", "location", "locality", "loc", "environment", "env", "field"),
    *("trial", "study", "experiment", "expt", "exp", "year"),
}
_WORDS_OF_ANY_NAME = {"name", "id", "db", "no", "number", "code", "test"}
_GPS_FIX = r"\d *; *-?\d"  # what Field Book writes as a location
_MOST_LEVELS = 60
_LEAST_ROWS_A_LEVEL = 2
_UNLIKELY = 0.02
_ALL_BUT_IMPOSSIBLE = 1e-5
_MOST = 0.8


def named_trials(table: ScoreTable, allowed: Iterable[str | None] = ()) -> dict[str, pd.Series]:
    """Return the filled cells of each column that is headed as a site, trial or year, and has several."""
    found = {}
    for column in table.cells.columns.difference(list(filter(None, allowed)), sort=False):
        words = set(names.words(column)) - _WORDS_OF_ANY_NAME
        if words and words <= _TRIAL_WORDS:
            cells = table.labels(column)
            cells = cells[(cells != "") & ~cells.str.contains(_GPS_FIX)]
            if cells.nunique() > 1:
                found[column] = cells
    return found


def refuse_named_trials(
    table: ScoreTable, allowed: Iterable[str | None] = (), within: pd.Series | None = None
) -> None:
    """Stop if a column is headed as a site, trial or year, and varies: anywhere, or `within` one plot."""
    for column, cells in named_trials(table, allowed).items():
        if not cells.is_unique if within is None else cells.groupby(within).nunique().max() > 1:
            raise _refusal(table, column, "holds several trials")


def refuse_factor(
    table: ScoreTable, key: pd.DataFrame, repeated: str, ignored: Iterable[str | None], way_out: str = ""
) -> None:
    """Stop if rows with the same `key` are told apart by a column that is not one of those `ignored`.

    Args:
        table: The rows to examine.
        key: What would be different on every row of one trial.
        repeated: That key in words, for the message.
        ignored: Columns whose part in the design is known.
        way_out: A further sentence for the message, in which `{}` stands for the column.
    """
    groups = key.groupby(list(key), dropna=False).ngroup()
    if groups.is_unique:
        return
    found = []
    for column, levels in _factors(table, [*ignored, *table.repeat_columns()]):
        if (agreement := _agreement_if_crossed(groups, levels[groups.index])) is not None:
            found.append((agreement, levels.nunique(), column))
    if found:
        column = min(found)[2]
        fact = f"holds several trials or treatments, since {repeated} recurs at each level of a column"
        raise _refusal(table, column, fact, way_out.format(column))


def by_rater_and_plant(table: ScoreTable, key: pd.DataFrame) -> pd.DataFrame:
    """Add to a plot's key the raters and plants, each of which may give the plot another row."""
    return key.assign(**{f"by {name}": table.text(name) for name in table.repeat_columns()})


def report_groups(
    table: ScoreTable, plots: pd.DataFrame, ignored: Iterable[str | None], progress: Listener
) -> None:
    """Name each column that sorts whole replicates or genotypes into groups, as a site or a family would."""
    for column, cells in _factors(table, ignored):
        levels = cells[plots.index]
        if (plots["genotype"].groupby(levels).nunique() >= LEAST_GENOTYPES).sum() < 2:
            continue
        for role, noun in (("rep", "replicates"), ("genotype", "genotypes")):
            if role not in plots:
                continue
            spans = levels.groupby(plots[role]).agg(["nunique", "size"]).query("size > 1")
            if len(spans) > 1 and (spans["nunique"] == 1).mean() >= _MOST:
                progress(
                    Notice(
                        f"'{column}' sorts the {noun} into {listing(levels.unique(), 4)}, which are analysed "
                        f'together. If they were grown apart, take one: --where "{column}={levels.iloc[0]}".'
                    )
                )
                break


def _factors(table: ScoreTable, ignored: Iterable[str | None]) -> Iterator[tuple[str, pd.Series]]:
    """Yield each column with few enough values to be a factor. An empty cell is a level too."""
    most = min(_MOST_LEVELS, len(table.cells) / _LEAST_ROWS_A_LEVEL)
    for column in table.cells.columns.difference(list(filter(None, ignored)), sort=False):
        if 1 < table.cells[column].nunique(dropna=False) <= most:
            yield column, table.text(column)


def _agreement_if_crossed(groups: pd.Series, levels: pd.Series) -> float | None:
    """Return how often two rows of a group share a level, as a share of chance, if that is clearly low.

    Slight evidence is enough where the groups are split evenly among the levels, as a design splits them.
    """
    recurs = groups.duplicated(keep=False)
    groups = groups[recurs]
    levels = levels[recurs]
    cells = levels.groupby([groups, levels]).size()
    pairs = _pairs(groups.value_counts())
    agreeing = _pairs(cells)
    chance = float((levels.value_counts(normalize=True) ** 2).sum())
    split = cells.groupby(level=0).agg(["size", "nunique"])
    is_even = ((split["size"] > 1) & (split["nunique"] == 1)).mean() >= _MOST
    is_designed = is_even and split["size"].max() == levels.nunique()
    if binom.cdf(agreeing, pairs, chance) < (_UNLIKELY if is_designed else _ALL_BUT_IMPOSSIBLE):
        return agreeing / (pairs * chance)
    return None


def _pairs(counts: pd.Series) -> int:
    return int((counts * (counts - 1)).sum() // 2)


def _refusal(table: ScoreTable, column: str, fact: str, way_out: str = "") -> GeoleafError:
    levels = table.text(column).unique()
    example = next(filter(None, levels))
    return GeoleafError(
        f"{table.path} {fact}: '{column}' has the values {listing(levels)}. "
        f'Choose one, as in --where "{column}={example}". {way_out}'.rstrip()
    )
