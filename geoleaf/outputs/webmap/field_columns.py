"""Which columns of the field book a map holds. A map is made to be sent on, and a field book is not."""

from collections.abc import Iterable, Sequence

from geoleaf.core.errors import GeoleafError, listing
from geoleaf.files import names

EVERY_COLUMN = "all"
_GENOTYPE_NAMES = (*names.GENOTYPE_NAMES, "name")
_DESIGN_NAMES = (
    *_GENOTYPE_NAMES,
    *names.PLOT_ID_NAMES,
    *names.REP_NAMES,
    *names.BLOCK_NAMES,
    *names.ROW_NAMES,
    *names.RANGE_NAMES,
    *names.COLUMN_NAMES,
    *names.CHECK_NAMES,
    "entry_type",
)


def check_map_columns(asked: str | Sequence[str] | None, columns: Iterable[str]) -> list[str]:
    """Return the columns that `--map-columns` names, as they are stored in a run's settings."""
    present = list(columns)
    if isinstance(asked, str):
        asked = [asked] if asked in present else [name.strip() for name in asked.split(",") if name.strip()]
    chosen = []
    for name in asked or ():
        if found := names.find_column(present, [name]):
            chosen.append(found)
        elif name == EVERY_COLUMN:
            chosen += present
        else:
            others = (
                f"Choose from {listing(present, 30)}, or give {EVERY_COLUMN}" if present else "Leave it out"
            )
            raise GeoleafError(f"--map-columns: the plots and field book have no column '{name}'. {others}.")
    return list(dict.fromkeys(chosen))


def shown_columns(columns: Sequence[str], asked: Sequence[str]) -> list[str]:
    """List the design columns and those that were asked for, in the table's order."""
    renamed = [f"{name}_input" for name in asked]  # as a column is, if geoleaf has one of that name
    wanted = names.find_columns(columns, [*_DESIGN_NAMES, *asked, *renamed])
    return [column for column in columns if column in wanted]


def genotype_column(columns: Iterable[str]) -> str | None:
    return names.find_column(columns, _GENOTYPE_NAMES)
