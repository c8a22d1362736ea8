"""Which end of a trait is good: as declared, as stored, as the table shows, or else unknown."""

import re
from typing import Literal

import pandas as pd

from geoleaf.breeding.score_tables import ScoreTable
from geoleaf.core.card import DISEASED_ROLES
from geoleaf.core.class_roles import role_of
from geoleaf.core.columns import LESIONS
from geoleaf.core.errors import GeoleafError
from geoleaf.core.events import Listener, Notice
from geoleaf.core.scales import PERCENT, Scale
from geoleaf.core.trait import Trait, find_trait
from geoleaf.core.trait_catalogue import (
    PUBLISHED_SCALE,
    SEASON_COLUMNS,
    SEVERITY,
    TOTAL_SEVERITY,
    plot_traits,
    season_traits,
)
from geoleaf.files import names, tables

Best = Literal["low", "high"]
_YIELD = re.compile(
    r"((grain|seed|pod|root|tuber|fruit|total|fresh|dry) )*(yield|yld)( ([km]?g|[dm]?t|q|bu|lb|ha|ac?|m))*"
)
"""A heading that says yield and nothing else but its unit. `yield_loss` and `yield_cv` say more."""
_AMOUNT_OF_DISEASE = re.compile(r"sev|s[eé]v[eé]ri\w*|inciden\w*|infect\w*|defoliation")
_NAMES_NO_SUBJECT = re.compile(r"(score|rating|value)s?|pct|percent(age)?")
_LEAST_CLEAN_AT_FIRST = 0.25
_CLEAR_CORRELATION = 0.3
_TOP_OF_ANY_GRADED_SCALE = 12


def trait_by_name(column: str) -> Trait:
    """Return the trait of a lone column, which is known if it has the name of one of a run's."""
    return find_trait(plot_traits(pd.DataFrame(columns=list({column, *LESIONS}))), column)


def table_traits(table: ScoreTable) -> list[Trait]:
    """List the traits of geoleaf's own columns in a table that has no record beside it."""
    if not is_season_table(table):
        return plot_traits(table.cells)
    followed = trait_by_name(table.text("trait").iloc[0])
    if best := _best_by_agreement(table, "audpc", "raudpc"):
        followed = followed.changed(scale=None, best=best)
    return season_traits(followed)


def is_season_table(table: ScoreTable) -> bool:
    """Say whether a table is a season's `season.csv`, or a copy of it."""
    return set(SEASON_COLUMNS) - {"flags"} <= set(table.cells)


def directed(trait: Trait, table: ScoreTable, scale: Scale | None, best: Best | None) -> Trait:
    """Return the trait with its scale and its good end, which stays None if nothing says.

    A column that geoleaf wrote for a disease has a good end, so it is refused where that is lost.
    """
    if scale:
        if best and (best == "low") != scale.rises:
            raise GeoleafError(
                f"--scale runs from {scale.describe()}, and --best is {best}. Leave one of them out."
            )
        if trait.column in ("audpc", "audps") and is_season_table(table):
            return trait.changed(best="low" if scale.rises else "high")  # the scale is that of the scores
        table.numbers(trait.column, scale)  # a declared scale must hold every value
        return trait.changed(scale=scale)
    if best:
        return trait if trait.best == best else trait.changed(best=best, scale=None)
    if trait.best:
        return trait
    if _YIELD.fullmatch(" ".join(names.words(trait.column.partition("|")[0]))):
        return trait.changed(best="high")
    if trait.column in SEASON_COLUMNS and is_season_table(table):
        followed = table.text("trait").iloc[0]
        if trait_by_name(followed).kind == "measure":
            return trait
        raise GeoleafError(
            f"Nothing in {table.path} says which end of '{followed}' is healthy. Add --best low if low "
            "values are, or --best high; or run `geoleaf season` again with --scale, such as 1-9 or 9-1."
        )
    if "score_basis" in table.cells and trait.kind in ("rating", "share") and trait.column != "coverage":
        return _of_a_copied_run(trait, table)
    return trait


def of_a_season(trait: Trait, values: pd.DataFrame, progress: Listener) -> Trait:
    """Fill in what a season shows of a user's trait, given `values` with a row a plot and a column a date.

    Disease grows, so a clear rise shows a scale that rises with it. A clear fall shows the opposite only if
    the plots start together at the top: a disease that recedes falls too, from all over the scale.
    Height and cover grow as well, so the values of anything but a disease show nothing.
    """
    first = values.bfill(axis=1).iloc[:, 0]
    change = values.ffill(axis=1).iloc[:, -1] - first
    risen = int((change > 0).sum())
    fallen = int((change < 0).sum())
    low = values.min(axis=None)
    high = values.max(axis=None)
    says_percent = re.search("pct|percent|%", trait.column.lower()) or high > _TOP_OF_ANY_GRADED_SCALE
    is_clear = max(risen, fallen) > 3 * min(risen, fallen) and 4 * max(risen, fallen) > change.count()
    grows_like_a_size = risen > fallen and (first.dropna() == 0).mean() < _LEAST_CLEAN_AT_FIRST
    is_clear &= _is_of_disease(trait.column, grows_like_a_size)
    best: Best | None = None
    if is_clear and risen > fallen:
        if says_percent and not trait.column.endswith("_count") and low >= 0 and high <= 100:
            progress(Notice(f"'{trait.column}' is taken to be percent disease. If it is not, give --scale."))
            return trait.changed(scale=PERCENT)
        best = "low"
    elif is_clear and first.median() >= high - (high - low) / 4:
        best = "high"
    evidence = {
        "low": "Values rise over the season, so low ones are taken to be healthy.",
        "high": "Values fall from the top over the season, so high ones are taken to be healthy.",
        None: "Nothing shows which end is healthy.",
    }
    progress(
        Notice(
            f"raudpc and infection_rate are empty, because the scale of '{trait.column}' ({low:g} to "
            f"{high:g} here) is unknown. Give it, healthy end first: --scale 1-9, 9-1 or percent. "
            + evidence[best]
        )
    )
    return trait.changed(best=best)


def _is_of_disease(column: str, grows_like_a_size: bool) -> bool:
    """Say whether a heading names a disease or, like `score`, names no subject at all.

    A letter, as in `E14` or `H_45`, may stand for anything. It is taken for a disease unless its values grow
    like a size, which unlike an epidemic does not start from 0.
    """
    words = [word for word in names.words(column) if not _NAMES_NO_SUBJECT.fullmatch(word)]
    if words and all(len(word) == 1 for word in words):
        return not grows_like_a_size
    return not words or role_of(column) in DISEASED_ROLES or any(map(_AMOUNT_OF_DISEASE.fullmatch, words))


def _of_a_copied_run(trait: Trait, table: ScoreTable) -> Trait:
    """Return a score or a class's share with the good end that the rest of its plot table shows."""
    best: Best | None
    if trait.kind == "share":
        role = role_of(trait.column.removesuffix("_frac"))
        best = role and ("high" if role == "healthy" else "low")
    elif (table.text("score_basis") != "calibrated").all():
        return trait.changed(scale=PUBLISHED_SCALE)
    else:
        severity = tables.find_column(table.cells, [TOTAL_SEVERITY.column, SEVERITY.column])
        best = _best_by_agreement(table, trait.column, severity) if severity else None
    if not best:
        raise GeoleafError(
            f"{table.path} does not show which end of '{trait.column}' is healthy. Give the run's folder, "
            "or add --best low or --best high."
        )
    return trait.changed(best=best)


def _best_by_agreement(table: ScoreTable, column: str, disease: str) -> Best | None:
    """Return a column's good end, if it clearly rises or falls with a column that rises with disease."""
    both = pd.DataFrame({name: tables.numbers(table.cells, name, table.path) for name in (column, disease)})
    correlation = both.corr("spearman").iloc[0, 1]
    return None if not abs(correlation) >= _CLEAR_CORRELATION else "low" if correlation > 0 else "high"
