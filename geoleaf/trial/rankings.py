"""Genotypes ranked on every trait of one survey or season, as one long table."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from geoleaf.core.record import ResultRecord
from geoleaf.files.atomic import staged_folder
from geoleaf.files.own_csv import read_csv, write_csv
from geoleaf.files.records import write_record
from geoleaf.reports.genotypes import Genotypes

RANKINGS_FILE = "genotypes.csv"
RANKINGS_RECORD = "rankings.json"
RANKING_COLUMNS = {
    "trait": "The column that was ranked",
    "best": "Which end of it is good. Where this is empty, rank 1 is merely the lowest",
    "heritability": "Cullis's heritability of the trait in that survey",
    "genotype": "The genotype",
    "rank": "Its place by BLUP",
    "n_plots": "Number of its plots with a value",
    "blup": "Its mean, adjusted for the field and shrunk towards the trial's: the one to select on",
    "blup_se": "Standard error of the BLUP",
    "blue": "Its mean, adjusted for the field",
    "blue_se": "Standard error of the BLUE",
}
_NUMERIC = ("day", "heritability", "rank", "n_plots", "blup", "blup_se", "blue", "blue_se")


def write_rankings(rankings: Iterable[Genotypes], folder: Path) -> None:
    """Write several traits' rankings into a folder of their own."""
    tables = [
        each.table.assign(
            trait=each.summary.trait, best=each.summary.best, heritability=round(each.summary.heritability, 4)
        )[list(RANKING_COLUMNS)]
        for each in rankings
    ]
    with staged_folder(folder, RANKINGS_RECORD, overwrite=True) as staged:
        table = pd.concat(tables) if tables else pd.DataFrame(columns=list(RANKING_COLUMNS))
        write_csv(table, staged / RANKINGS_FILE)
        write_record(ResultRecord(format_version=1), staged / RANKINGS_RECORD)


def read_rankings(path: Path) -> pd.DataFrame:
    table = read_csv(path).reset_index(drop=True)
    table = table.assign(**{name: pd.to_numeric(table[name]) for name in _NUMERIC if name in table})
    return table.astype({name: "Int64" for name in ("day", "rank", "n_plots") if name in table})
