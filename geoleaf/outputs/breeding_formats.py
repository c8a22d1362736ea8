"""Plot values as breeding databases take them: Breedbase, the Field Book app, and BrAPI."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from geoleaf.core.columns import PLOT_ID
from geoleaf.core.errors import GeoleafError, listing
from geoleaf.files.field_book_ids import fresh_ids
from geoleaf.outputs.excel import write_sheet
from geoleaf.outputs.tables import write_csv

_NOT_IN_FIELD_BOOK_HEADERS = re.compile(r'[/\\?<>*|"]')
_FRESH_ID = "geoleaf_id"
_ONTOLOGY_ID = re.compile(r"[A-Za-z][\w.-]*:\w+")


@dataclass(frozen=True)
class Upload:
    """The measured plots. Every frame and series has the same index."""

    units: pd.Series
    """What the database calls each plot. Its name is that of the column it came from."""
    values: pd.DataFrame
    """A column for each variable, under the database's name for it."""
    details: pd.DataFrame
    """`plot_id` and the layout's and field book's columns."""
    dates: pd.Series
    flags: pd.Series


def write_breedbase(upload: Upload, path: Path) -> None:
    """The simple phenotype spreadsheet. Breedbase takes every column after the first as a trait."""
    table = pd.concat([upload.units.rename("observationunit_name"), upload.values], axis=1)
    if path.suffix.lower() == ".csv":
        write_csv(table, path)
    else:
        write_sheet(table, path)


def lacks_ontology_id(variable: str) -> bool:
    """Whether Breedbase would fail to find a variable: it looks for `name|CO_337:0000540`, or the id."""
    return not _ONTOLOGY_ID.fullmatch(variable.rpartition("|")[2].strip())


def write_field_book(upload: Upload, path: Path) -> None:
    """A field to import: a new unique id, the plots' own ids and details, the values and their flags."""
    details = upload.details.drop(columns=upload.units.name, errors="ignore")
    units, flags = upload.units, upload.flags.rename("geoleaf_flags")
    if units.name == f"{PLOT_ID}_input":  # give the field book's own id its name back
        units, details = units.rename(PLOT_ID), details.rename(columns={PLOT_ID: f"geoleaf_{PLOT_ID}"})
    table = pd.concat([units, details, upload.values, flags], axis=1)
    table = table.drop(columns=_FRESH_ID, errors="ignore")  # from an earlier export, used as the field book
    table.insert(0, _FRESH_ID, fresh_ids(list(units), f"{upload.dates.max()} {table.to_csv()}"))
    headers = pd.Index([_NOT_IN_FIELD_BOOK_HEADERS.sub("_", name) for name in table.columns])
    if (twice := headers.str.lower().duplicated()).any():
        raise GeoleafError(
            f"Field Book would get two columns named {listing(headers[twice])}. "
            "Give the trait another name, with --trait COLUMN=VARIABLE."
        )
    write_csv(table.set_axis(headers, axis=1), path)


def write_brapi(upload: Upload, path: Path, *, units_are_ids: bool) -> None:
    """The body of BrAPI v2.1's `POST /observations`: an array of ObservationNewRequest."""
    unit_key = "observationUnitDbId" if units_are_ids else "observationUnitName"
    keys = {variable: _variable_keys(variable) for variable in upload.values}
    observations = brapi_observations(upload, unit_key, keys)
    path.write_text(json.dumps(observations, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def brapi_observations(
    upload: Upload, unit_key: str, keys: dict[str, dict[str, str]]
) -> list[dict[str, Any]]:
    """Return an ObservationNewRequest for each value. `keys` has the fields that name each variable."""
    observations = []
    for variable, values in upload.values.items():
        for row, value in values.dropna().items():
            observation: dict[str, object] = {unit_key: upload.units[row], **keys[str(variable)]}
            observation["value"] = f"{value:.10g}"
            if date := upload.dates[row]:
                # Only the day is known. Noon keeps it the same day in nearly every time zone.
                observation["observationTimeStamp"] = f"{date}T12:00:00Z"
            observation["collector"] = "geoleaf"
            if flags := upload.flags[row]:
                observation["additionalInfo"] = {"geoleaf_flags": flags}
            observations.append(observation)
    return observations


def _variable_keys(variable: str) -> dict[str, str]:
    """`NAME|ID` gives both. Anything else is the id, which is what a server looks a variable up by."""
    name, _, identifier = variable.rpartition("|")
    return {"observationVariableDbId": identifier.strip()} | (
        {"observationVariableName": variable} if name else {}
    )
