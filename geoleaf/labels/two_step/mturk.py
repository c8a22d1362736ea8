"""Reading the `crowd-polygon` results of batches that ran on Mechanical Turk, which closed in 2026."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import BaseModel, Field, PositiveInt, TypeAdapter

from geoleaf.core.errors import GeoleafError
from geoleaf.files.names import plain
from geoleaf.files.tables import cell_name, is_missing, numbers
from geoleaf.labels.drawings import faults_of
from geoleaf.labels.entries import Size
from geoleaf.labels.outlines import Coordinate, polygon
from geoleaf.labels.two_step.answers import Answer
from geoleaf.labels.two_step.batch import Task


class _Vertex(BaseModel):
    x: Coordinate
    y: Coordinate


class _Polygon(BaseModel):
    vertices: list[_Vertex]


class _Picture(BaseModel):
    width: PositiveInt
    height: PositiveInt


class _Drawn(BaseModel):
    polygons: list[_Polygon]
    """In pixels of the picture as it was served."""
    picture: _Picture = Field(alias="inputImageProperties")


_FORMS = TypeAdapter(list[dict[str, Any]])


def matches(table: pd.DataFrame) -> bool:
    return "workerid" in map(plain, table.columns)


def read_table(table: pd.DataFrame, source: Path) -> Iterator[Answer | None]:
    """Read the answers, with None for each one to a task that is not geoleaf's."""
    table = _renamed(table, source)
    for number, row in zip(table.index, table.to_dict("records"), strict=True):
        task = Task.named_in(" ".join(row[name] for name in row if name.startswith("input")))
        if task and not row["workerid"]:
            raise GeoleafError(f"{cell_name(source, number, 'WorkerId')} is empty. Download the file again.")
        yield task and _answer(row, task, source, number)


def _renamed(table: pd.DataFrame, source: Path) -> pd.DataFrame:
    """Give the columns plain names. Those of a flattened answer lose the name from the template."""
    names = {name: plain(name) for name in table.columns}
    for part in ("polygons", "width", "height"):
        names |= {name: part for name, to in names.items() if to.startswith("answer") and to.endswith(part)}
    table = table.rename(columns=names)
    is_whole = "answertaskanswers" in table or {"polygons", "width", "height"} <= set(table.columns)
    if table.columns.has_duplicates or not is_whole:
        raise GeoleafError(
            f"{source} does not hold one crowd-polygon answer a row, with its picture's width and height. "
            "Give the results file with every column that it was downloaded with."
        )
    return table.assign(
        **{side: numbers(table, side, source) for side in ("width", "height") if side in table}
    )


def _answer(row: Mapping[str, Any], task: Task, source: Path, number: object) -> Answer:
    # Text under Reject is the reason for a rejection that has yet to be uploaded.
    is_rejected = plain(row.get("assignmentstatus")) == "rejected" or not is_missing(row.get("reject", ""))
    with faults_of(source, f"row {number}"):
        drawn = None if is_rejected else _drawn(row)
    shown = None
    polygons = []
    if drawn:
        shown = Size(drawn.picture.width, drawn.picture.height)
        polygons = [polygon([(v.x, v.y) for v in each.vertices]) / shown for each in drawn.polygons]
    outlines = tuple(each for each in polygons if len(each) >= 3)
    return Answer(task, row["workerid"], outlines, shown, source, row.get("assignmentid", ""), is_rejected)


def _drawn(row: Mapping[str, Any]) -> _Drawn | None:
    if "polygons" in row:
        picture = {"width": row["width"], "height": row["height"]}
        fields = [{"polygons": json.loads(row["polygons"] or "[]"), "inputImageProperties": picture}]
    else:
        forms = _FORMS.validate_json(row["answertaskanswers"] or "[]")
        fields = [each for form in forms for each in form.values() if isinstance(each, dict)]
    return next((_Drawn.model_validate(each) for each in fields if each.get("polygons")), None)
