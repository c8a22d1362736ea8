"""Label Studio: the tasks and labelling setup that it imports, and its JSON, JSON-MIN and CSV exports."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import PositiveInt

from geoleaf.core.errors import GeoleafError
from geoleaf.labels.drawings import faults_of
from geoleaf.labels.entries import Size
from geoleaf.labels.outlines import Coordinate, Schema, polygon
from geoleaf.labels.two_step.answers import INSTRUCTIONS, LABEL, Answer
from geoleaf.labels.two_step.batch import CROP_FOLDER, Task

TASKS_FILE = "label-studio.json"
CONFIG_FILE = "label-studio.xml"
_LOCAL_FILES = f"/data/local-files/?d={CROP_FOLDER}/"
_CONFIG = f"""<View>
  <Header value="{" ".join(INSTRUCTIONS)}"/>
  <PolygonLabels name="outline" toName="image" strokeWidth="2" pointSize="small" opacity="0.2">
    <Label value="{LABEL}" background="#00b7ff" selected="true"/>
  </PolygonLabels>
  <Image name="image" value="$image" zoom="true" zoomControl="true" rotateControl="false"/>
</View>
"""


class _Region(Schema):
    points: list[tuple[Coordinate, Coordinate]]
    """In percent of the picture's width and height."""
    original_width: PositiveInt | None = None
    original_height: PositiveInt | None = None


class _User(Schema):
    id: str | None = None
    email: str | None = None


class _Annotation(Schema):
    id: str | None = None
    completed_by: _User | str | None = None
    result: list[dict[str, Any]] | None = None
    was_cancelled: bool | None = False
    last_action: str | None = None
    updated_at: str | None = None

    @property
    def worker(self) -> str | None:
        user = self.completed_by
        name = user.email or user.id if isinstance(user, _User) else user
        return name and name.removesuffix(".0")  # pandas saves a column of numbers with gaps as 7.0


class _ExportedTask(Schema):
    data: dict[str, Any]
    annotations: list[_Annotation]


def write_batch(tasks: Sequence[Task], crop_url: str | None, folder: Path) -> None:
    start = crop_url or _LOCAL_FILES
    content = [{"data": {"image": start + task.file_name, "task": task.name}} for task in tasks]
    (folder / TASKS_FILE).write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")
    (folder / CONFIG_FILE).write_text(_CONFIG, encoding="utf-8")


def matches(table: pd.DataFrame) -> bool:
    return "annotator" in map(str.lower, table.columns)


def read_json(text: str, source: Path) -> Iterator[Answer | None]:
    """Read the answers, oldest first, with None for each one to a task that is not geoleaf's."""
    with faults_of(source):
        content = json.loads(text)
        records = content if isinstance(content, list) else [content]
        if not all(isinstance(each, dict) and each.keys() & {"annotations", "annotator"} for each in records):
            raise GeoleafError(
                f"{source} is not an export of annotations. In Label Studio, choose Export and then JSON."
            )
        tasks = [_ExportedTask(**each) if "annotations" in each else _widened(each) for each in records]
        yield from _answers(tasks, source)


def read_table(table: pd.DataFrame, source: Path) -> Iterator[Answer | None]:
    """Read the answers in a CSV export, which is JSON-MIN with each list of regions as text."""
    with faults_of(source):
        records = [
            {name.lower(): json.loads(cell) if '"points"' in cell else cell for name, cell in row.items()}
            for row in table.to_dict("records")
        ]
        yield from _answers([_widened(each) for each in records], source)


def _widened(record: Mapping[str, Any]) -> _ExportedTask:
    """Expand a JSON-MIN record, which has one annotation, or none if nobody has done the task."""
    regions = [each for value in record.values() if isinstance(value, list) for each in value]
    annotation = _Annotation(
        id=record.get("annotation_id"),
        completed_by=record.get("annotator"),
        result=[{"value": each} for each in regions],
        updated_at=record.get("updated_at"),
    )
    is_done = bool(regions or annotation.id or annotation.worker)
    return _ExportedTask(data=dict(record), annotations=[annotation] if is_done else [])


def _answers(tasks: Sequence[_ExportedTask], source: Path) -> Iterator[Answer | None]:
    done = [(each, task) for task in tasks for each in task.annotations if not each.was_cancelled]
    for annotation, exported in sorted(done, key=lambda pair: pair[0].updated_at or ""):
        task = Task.named_in(" ".join(value for value in exported.data.values() if isinstance(value, str)))
        yield task and _answer(annotation, task, source)


def _answer(annotation: _Annotation, task: Task, source: Path) -> Answer:
    if not annotation.worker:
        raise GeoleafError(f"{source} does not say who outlined {task.name}. Export it again as JSON.")
    regions = [
        _Region(**each | each["value"])
        for each in annotation.result or []
        if isinstance(each.get("value"), dict) and "points" in each["value"]
    ]
    sizes = [Size(w, h) for each in regions if (w := each.original_width) and (h := each.original_height)]
    return Answer(
        task,
        annotation.worker,
        tuple(polygon(each.points) / 100 for each in regions if len(each.points) >= 3),
        next(iter(sizes), None),
        source,
        annotation.id or "",
        is_rejected=annotation.last_action == "rejected",
    )
