"""Finding the column that names each plot, and keeping its values as the user wrote them."""

import re

import pandas as pd

from geoleaf.core.columns import PLOT_ID
from geoleaf.core.errors import GeoleafError, listing
from geoleaf.files.names import VAGUE_ID_NAMES, plain

_ID_NAMES = {
    *("plot", "plots", "plotid", "plotids", "plotname", "plotno", "plotnum", "plotnumber", "name", "id"),
    *("observationunitname", "observationunitdbid", "uniqueid"),
}


def as_text(values: pd.Series) -> pd.Series:
    """Ids as text, and '' where there is none. A number stored as 101.0 is 101."""

    def text(value: object) -> str:
        if isinstance(value, float) and value.is_integer():
            return str(int(value))
        return "" if pd.isna(value) is True else str(value).strip()

    return pd.Series([text(value) for value in values.tolist()], index=values.index, dtype=str)


def find_id_column(table: pd.DataFrame, source: str, chosen: str | None = None) -> str:
    """The chosen column, else `plot_id`, else the one id that the usual names agree on."""
    columns = [str(name) for name in table.columns]
    exact = [name for name in columns if name == (chosen or PLOT_ID)]
    if named := exact or [name for name in columns if name.strip().lower() == (chosen or PLOT_ID).lower()]:
        return named[0]
    if chosen:
        raise GeoleafError(f"{source} has no column '{chosen}'. Choose from {listing(columns, 20)}.")
    ids = {name: as_text(table[name]) for name in columns if re.sub(r"[\W_]", "", name).lower() in _ID_NAMES}
    filled = [name for name, values in ids.items() if (values != "").any()]
    # A `Name` or an `id` that repeats names the entry, and is no rival for the plot's own column.
    filled = [name for name in filled if ids[name].is_unique or plain(name) not in VAGUE_ID_NAMES] or filled
    if not filled:
        choices = f"from {listing(columns, 20)}" if columns else "after adding one"
        raise GeoleafError(f"{source} has no plot id column. Name one with --plot-id, {choices}.")
    if not all(ids[name].equals(ids[filled[0]]) for name in filled):
        raise GeoleafError(
            f"{source} has several columns that could be the plot id, and they disagree: "
            f"{listing(filled)}. Choose one with --plot-id."
        )
    return filled[0]


def checked_ids(values: pd.Series, source: str) -> pd.Series:
    """The ids as text. Every plot must have one, and no two the same."""
    ids = as_text(values).reset_index(drop=True)
    if (ids == "").any():
        rows = listing(ids.index[ids == ""] + 1)
        raise GeoleafError(f"{source}: '{values.name}' is empty for feature {rows}. Give every plot an id.")
    if ids.duplicated().any():
        raise GeoleafError(
            f"{source}: '{values.name}' repeats {listing(ids[ids.duplicated()].unique())}. Give each plot "
            "its own id, merge a plot's parts into one feature, or choose another column with --plot-id."
        )
    return ids
