"""The names that people and programs give to a trial's columns."""

import re
from collections.abc import Iterable

PLOT_ID_NAMES = (
    "plot_id",
    "plot_name",
    "observationunit_name",
    "observation_unit_db_id",
    "unique_id",
    "plot",
    "plots",
    "plot_number",
    "plot_no",
    "plot_num",
    "parcela",
    "parcelle",
    "name",
    "id",
)
VAGUE_ID_NAMES = ("name", "id")
"""These may as well name the entry or count the rows."""
DATABASE_ID_NAMES = ("observation_unit_db_id",)
COLUMN_NAMES = ("column", "col", "col_number", "column_number", "col_no", "column_no", "pass")
ROW_NAMES = ("row", "row_number", "row_no")
RANGE_NAMES = ("range", "range_number", "range_no")
REP_NAMES = ("rep", "replicate", "replication", "rep_number", "rep_no", "repetition", "repetición")
BLOCK_NAMES = (
    "block",
    "block_number",
    "block_no",
    "blk",
    "sblk",
    "subblock",
    "iblock",
    "bloque",
    "bloco",
    "bloc",
)
CHECK_NAMES = ("check", "checks", "is_check", "is_a_control", "is_control", "control")
GENOTYPE_NAMES = (
    "genotype",
    "gen",
    "geno",
    "accession_name",
    "accession",
    "germplasm_name",
    "variety",
    "variety_id",
    "cultivar",
    "seed_name",
    "line",
    "entry",
    "hybrid",
    "clone",
)


def plain(name: object) -> str:
    """Drop a name's case, spaces and punctuation: `Plot ID`, `plot_id` and `PlotID` are one name."""
    return re.sub(r"[\W_]+", "", str(name)).casefold()


def words(name: object) -> list[str]:
    """Split a heading into lower-case words, without digits: `studyName_2` has `study` and `name`."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)).casefold())


def loose_id(text: str) -> str:
    """Strip an id of the usual slips: case, punctuation, leading zeros and a final `.0`."""
    return re.sub(r"(?<!\d)0+(?=\d)", "", plain(re.sub(r"\.0+$", "", text)))


def find_columns(columns: Iterable[str], names: Iterable[str]) -> list[str]:
    """Find the columns that have one of these names, in the order of the names, exact spellings first."""
    present = list(columns)
    found = []
    for name in names:
        alike = [column for column in present if plain(column) == plain(name)]
        found += sorted(alike, key=name.__ne__)
    return list(dict.fromkeys(found))


def find_column(columns: Iterable[str], names: Iterable[str]) -> str | None:
    """Find the column with the earliest of these names. `columns` may be a DataFrame."""
    return next(iter(find_columns(columns, names)), None)


def spent(id_column: str) -> list[str]:
    """List the columns to drop once one has become `plot_id`. A database id stays, for exports to find."""
    return [] if find_column([id_column], DATABASE_ID_NAMES) else [id_column]
