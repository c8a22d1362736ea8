"""A study on a BrAPI server as a field book."""

import pandas as pd

from geoleaf.core.errors import GeoleafError
from geoleaf.files.brapi import Row, Server, text_of

_PLACES = {"GRID_COL": "col_number", "GRID_ROW": "row_number"}
_LEVELS = {"plot": "plot_number", "rep": "rep_number", "replicate": "rep_number", "block": "block_number"}


def read_study(server: Server) -> pd.DataFrame:
    """Return a row of text for each plot, under the headings of Breedbase's own layout file."""
    if server.study_id is None:
        raise GeoleafError(f"--field-book names no study. Write it as {server.url}/studies/ID.")
    units = server.rows("observationunits", studyDbId=server.study_id, observationUnitLevelName="plot")
    try:
        rows = [_row(unit) for unit in units if _is_plot_of(unit, server.study_id)]
    except (AttributeError, TypeError):
        raise GeoleafError(f"{server.url} describes its plots in a way that is not BrAPI v2's.") from None
    if not rows:
        raise GeoleafError(f"{server.url} has no plots in study {server.study_id}. Check the study's id.")
    book = pd.DataFrame(rows, range(1, len(rows) + 1)).fillna("").drop_duplicates()
    return book.loc[:, (book != "").any()]


def _is_plot_of(unit: Row, study_id: str) -> bool:
    """Servers ignore the filters that they have not implemented."""
    level = (unit.get("observationUnitPosition") or {}).get("observationLevel") or {}
    is_plot = text_of(level.get("levelName")).lower() in ("plot", "")
    return is_plot and text_of(unit.get("studyDbId")) in (study_id, "")


def _row(unit: Row) -> dict[str, str]:
    position = unit.get("observationUnitPosition") or {}
    row = {
        "plot_name": unit.get("observationUnitName"),
        "observationUnitDbId": unit.get("observationUnitDbId"),
        "germplasm_name": unit.get("germplasmName"),
        "entry_type": text_of(position.get("entryType")).lower(),
    }
    levels = position.get("observationLevelRelationships") or []
    for level in [*levels, position.get("observationLevel") or {}]:
        if (column := _LEVELS.get(text_of(level.get("levelName")).lower())) and not row.get(column):
            row[column] = level.get("levelCode")
    for axis in "XY":
        if column := _PLACES.get(text_of(position.get(f"positionCoordinate{axis}Type"))):
            row[column] = position.get(f"positionCoordinate{axis}")
    for treatment in unit.get("treatments") or []:
        if treatment.get("modality"):
            row.setdefault(text_of(treatment.get("factor")) or "treatment", treatment["modality"])
    return {column: text_of(value).strip() for column, value in row.items()}
