"""Sending plot values to a BrAPI server, under its own ids, and never twice."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace

import pandas as pd

from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.events import Listener, Notice, tracked
from geoleaf.files.brapi import NoAnswer, Row, Server, text_of
from geoleaf.files.names import find_column
from geoleaf.outputs.breeding_formats import Upload, brapi_observations

BATCH_SIZE = 500
_UNIT_ID = "observationUnitDbId"
_UNIT_NAME = "observationUnitName"
_VARIABLE_ID = "observationVariableDbId"
_VARIABLE_NAME = "observationVariableName"
_TIME = "observationTimeStamp"
_OUR_COLUMNS = {_UNIT_NAME: ("observationunit_name", "plot_name"), "germplasmName": ("germplasm_name",)}


def send(
    upload: Upload, server: Server, are_ids: bool, confirm: bool | Callable[[str], bool], progress: Listener
) -> int:
    """Post the values that the server lacks, if `confirm` is true or accepts their summary. Count them."""
    key = _UNIT_ID if are_ids else _UNIT_NAME
    study_id = server.study_id or _study_of(server, key, upload.units.iloc[0])
    units = _units_on_server(server, study_id, key, upload)
    variables = _variables_on_server(server, upload.values.columns)
    resolved = replace(
        upload,
        units=units.map(lambda unit: text_of(unit[_UNIT_ID])),
        values=upload.values.set_axis([text_of(each[_VARIABLE_ID]) for each in variables], axis=1),
    )
    keys = {variable: {_VARIABLE_ID: variable, "studyDbId": study_id} for variable in resolved.values}
    names = dict(zip(resolved.units, (text_of(unit.get(_UNIT_NAME)) for unit in units), strict=True))
    waiting = _unsent(
        brapi_observations(resolved, _UNIT_ID, keys), _Stored(server, study_id), names, progress
    )
    study = text_of(units.iloc[0].get("studyName")) or study_id
    if not waiting:
        return 0
    summary = _summary(waiting, f"study '{study}' on {server.url}", variables, names)
    if not callable(confirm):
        progress(Notice(summary))
    if not (confirm(summary) if callable(confirm) else confirm):
        return 0
    starts = range(0, len(waiting), BATCH_SIZE)
    for start in tracked(starts, "Uploading", len(starts), progress):
        try:
            _post(server, study_id, waiting[start : start + BATCH_SIZE])
        except GeoleafError as error:
            raise GeoleafError(
                f"{error}\n{start:,} of {len(waiting):,} values are known to be stored. Give the server some "
                "minutes to list what it has, and run the command again: it sends only what is missing."
            ) from None
    return len(waiting)


class _Stored:
    """The values that a study holds."""

    def __init__(self, server: Server, study_id: str) -> None:
        self._by_cell: dict[tuple[str, str], list[Row]] = defaultdict(list)
        for row in server.rows("observations", studyDbId=study_id):
            if text_of(row.get("value")):
                self._by_cell[_cell(row)].append(row)

    def has(self, new: Row) -> bool:
        """Whether this value is there. A server may keep no date."""
        return any(
            _are_equal(row["value"], new["value"]) and (_day(row) in (_day(new), "") or not _day(new))
            for row in self._by_cell[_cell(new)]
        )

    def has_any_that_day(self, new: Row) -> bool:
        return any(_day(row) == _day(new) for row in self._by_cell[_cell(new)])


def _cell(row: Row) -> tuple[str, str]:
    return text_of(row.get(_UNIT_ID)), text_of(row.get(_VARIABLE_ID))


def _day(row: Row) -> str:
    return text_of(row.get(_TIME))[:10]


def _are_equal(stored: object, value: str) -> bool:
    try:
        return math.isclose(float(text_of(stored)), float(value), rel_tol=1e-6)
    except ValueError:
        return False


def _unsent(observations: list[Row], stored: _Stored, names: dict[str, str], progress: Listener) -> list[Row]:
    absent = [each for each in observations if not stored.has(each)]
    if count := len(observations) - len(absent):
        progress(Notice(f"The server has {count:,} of the values already."))
    if rivals := [names[each[_UNIT_ID]] for each in absent if stored.has_any_that_day(each)]:
        progress(
            Notice(
                f"Not sent, since the server has another value for that variable and day: {listing(rivals)}. "
                "To replace those values, delete them there first."
            )
        )
    return [each for each in absent if not stored.has_any_that_day(each)]


def _post(server: Server, study_id: str, batch: list[Row]) -> None:
    """A batch that got no answer is never sent again here, as the server may still be storing it."""
    try:
        server.post("observations", batch)
    except NoAnswer:
        if not all(map(_Stored(server, study_id).has, batch)):
            raise


def _study_of(server: Server, key: str, unit: str) -> str:
    found = server.rows("observationunits", **{key: unit})
    studies = {text_of(each.get("studyDbId")) for each in found if text_of(each.get(key)) == unit} - {""}
    if len(studies) != 1:
        raise GeoleafError(
            f"{server.url} has no single plot whose {key} is '{unit}'. Give --to the study's address, "
            f"{server.url}/studies/ID, and --unit the column of its plot names or database ids."
        )
    return studies.pop()


def _units_on_server(server: Server, study_id: str, key: str, upload: Upload) -> pd.Series:
    """Return the server's record of each plot. Another server may use the same ids, so names must agree."""
    known: dict[str, dict[str, Row]] = defaultdict(dict)
    for unit in server.rows("observationunits", studyDbId=study_id):
        if text_of(unit.get("studyDbId")) in (study_id, "") and text_of(unit.get(_UNIT_ID)):
            known[text_of(unit.get(key))][text_of(unit[_UNIT_ID])] = unit
    if strangers := [name for name in upload.units if len(known[name]) != 1]:
        raise GeoleafError(
            f"Study {study_id} on {server.url} has no single plot whose {key} is {listing(strangers)}. "
            "Score with that study as --field-book, or give --unit the column of its plot names."
        )
    units = upload.units.map(lambda name: next(iter(known[name].values())))
    for field, headings in _OUR_COLUMNS.items():
        if column := find_column(upload.details, headings):
            ours = upload.details[column].fillna("").astype(str)
            theirs = units.map(lambda unit, field=field: text_of(unit.get(field)).strip())
            if (differ := (ours != theirs) & (ours != "") & (theirs != "")).any():
                raise GeoleafError(
                    f"{server.url} has {listing(theirs[differ], 3)} where '{column}' has "
                    f"{listing(ours[differ], 3)}. Check that it is the server that the field book came from."
                )
    return units


def _variables_on_server(server: Server, wanted: Iterable[str]) -> list[Row]:
    """Find each variable by its database id, its name or its ontology id."""
    known = {text_of(each.get(_VARIABLE_ID)): each for each in server.rows("variables")}
    chosen = []
    for text in wanted:
        name, _, identifier = (part.strip() for part in text.rpartition("|"))
        found = [each for each in known.values() if {text, identifier} & _spellings(each)]
        found = found or [each for each in known.values() if name and each.get(_VARIABLE_NAME) == name]
        if len(found) != 1 or found[0] in chosen:
            count = "no single variable" if len(found) != 1 else "another --trait for the variable"
            raise GeoleafError(f"{server.url} has {count} '{text}'. Give --trait COLUMN=ITS_ID.")
        chosen += found
    return chosen


def _spellings(variable: Row) -> set[str]:
    """Breedbase's names end in the ontology's id: `late leaf spot|CO_337:0000540`."""
    name = text_of(variable.get(_VARIABLE_NAME))
    ids = [text_of(variable.get(field)) for field in (_VARIABLE_ID, "observationVariablePUI")]
    return {name, *name.rsplit("|", 1), *ids} - {""}


def _summary(waiting: list[Row], place: str, variables: list[Row], names: dict[str, str]) -> str:
    lines = [f"{len(waiting):,} values would be added to {place}:"]
    for variable in variables:
        if rows := [row for row in waiting if row[_VARIABLE_ID] == text_of(variable[_VARIABLE_ID])]:
            values = [float(row["value"]) for row in rows]
            days = ", ".join(sorted({_day(row) or "no date" for row in rows}))
            examples = ", ".join(f"{names[row[_UNIT_ID]]} = {row['value']}" for row in rows[:3])
            lines.append(
                f"  {variable.get(_VARIABLE_NAME)} (id {variable[_VARIABLE_ID]}), {days}: "
                f"{len(rows):,} plots, from {min(values):g} to {max(values):g}, such as {examples}"
            )
    return "\n".join(lines)
