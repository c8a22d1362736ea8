"""Simulated workers, who outline lesions whose true shape is known, and the files that platforms return."""

import csv
import json
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from geoleaf.core.grid import Window
from geoleaf.labels.two_step.batch import LesionLine, Task

RANDOM = "random"
SOIL, LEAF, LESION = np.array([[150, 150, 150], [40, 140, 40], [120, 60, 20]])


class Submitted(NamedTuple):
    task: Task
    worker: str
    crop: Window
    polygons: list
    """In the picture's pixels."""
    status: str = "Submitted"


def submitted(lesion, worker, *polygons, padding=150, status="Submitted"):
    outlines = [np.array(each, float) for each in polygons]
    return Submitted(Task(lesion.id, padding), worker, lesion.window(padding), outlines, status)


def rectangle(x0, y0, x1, y1):
    return [(x0, y0), (x1, y0), (x1, y1), (x0, y1)]


def edge_of(mask):
    """Points round the largest region, on the outer side of its pixels."""
    doubled = cv2.resize(mask.astype(np.uint8), None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
    contours, _ = cv2.findContours(doubled, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    return (max(contours, key=len)[:, 0] + 0.5) / 2


def long_axis(edge):
    hull = cv2.convexHull(edge.astype(np.float32))[:, 0].astype(float)
    lengths = np.linalg.norm(hull[:, None] - hull, axis=2)
    first, second = np.unravel_index(lengths.argmax(), lengths.shape)
    return LesionLine(*hull[first].tolist(), *hull[second].tolist()).normal()


def traced(edge, rng, error):
    """10 to 15 points along an edge. Each slips, and so does the whole, by about `error` of the radius."""
    n_points = rng.integers(10, 16)
    points = edge[((np.arange(n_points) + rng.random()) * len(edge) / n_points).astype(int)]
    slip_px = error * np.sqrt(cv2.contourArea(edge.astype(np.float32)) / np.pi)
    middle = points.mean(axis=0)
    points = middle + (points - middle) * (1 + rng.normal(0, error / 2))
    return points + rng.normal(0, slip_px, points.shape) + rng.normal(0, slip_px / 2, 2)


def scribbled(crop, rng):
    """A polygon anywhere in the crop."""
    points = rng.uniform(crop[:2], crop[2:], (rng.integers(3, 9), 2))
    offsets = points - points.mean(axis=0)
    return points[np.argsort(np.arctan2(offsets[:, 1], offsets[:, 0]))]


def crowd_answers(lesions, edges, workers, rng, padding=150, error=0.1, n_each=3):
    """`n_each` workers outline each lesion. `edges` has its true edge, by its picture's stem and its line."""
    answers = []
    for lesion in lesions:
        edge = edges[lesion.picture.path.stem, lesion.line]
        for worker in map(str, rng.choice(workers, n_each, replace=False)):
            is_random = worker.startswith(RANDOM)
            points = scribbled(lesion.window(padding), rng) if is_random else traced(edge, rng, error)
            answers.append(submitted(lesion, worker, points, padding=padding))
    return answers


def lesions_of(tasks):
    return [lesion for picture in tasks.batch.pictures for lesion in picture.lesions]


def blighted(rng, n_across=3, side=64):
    """A leaf on soil with an oval lesion in each cell of a row, and each lesion's mask."""
    masks = []
    for k in range(n_across):
        centre = (int(side * (k + 0.5) + rng.integers(-4, 5)), int(side / 2 + rng.integers(-4, 5)))
        axes = (int(rng.integers(14, 22)), int(rng.integers(7, 12)))
        mask = np.zeros((side * 3 // 2, side * n_across), np.uint8)
        masks.append(cv2.ellipse(mask, centre, axes, rng.uniform(0, 180), 0, 360, 1, -1) > 0)
    return masks


def write_field(folder, rng, n_pictures=4):
    """Pictures, the last with no lesion, and `lines.csv`. Returns the true masks, and the lesions' edges."""
    folder.mkdir(parents=True)
    truth, edges, rows = {}, {}, []
    for number in range(n_pictures):
        stem, masks = f"leaf{number}", blighted(rng)
        shape, masks = masks[0].shape, masks if number < n_pictures - 1 else []
        truth[stem] = np.any([np.zeros(shape, bool), *masks], axis=0)
        rgb = np.where(truth[stem][..., None], LESION, LEAF)
        rgb[shape[0] * 2 // 3 :] = SOIL
        Image.fromarray((rgb + rng.integers(-8, 8, rgb.shape)).astype(np.uint8)).save(folder / f"{stem}.png")
        lines = {long_axis(edge): edge for edge in map(edge_of, masks)}
        edges |= {(stem, line): edge for line, edge in lines.items()}
        rows += [(f"{stem}.png", *line) for line in lines or [(0, 0, 0, 0)]]
    write_rows(folder / "lines.csv", rows)
    return truth, edges


def write_rows(path, rows, **options):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, **options).writerows(rows)
    return path


def _regions(answer):
    size = {"original_width": answer.crop.width, "original_height": answer.crop.height}
    for points in answer.polygons:
        percent = 100 * (points - answer.crop[:2]) / (answer.crop.width, answer.crop.height)
        yield {"points": percent.tolist(), "closed": True, "polygonlabels": ["lesion"]}, size


def _data(answer):
    return {"image": f"/data/upload/7/5e2c91aa-{answer.task.file_name}"}


def label_studio_json(path, answers):
    tasks = {}
    for number, each in enumerate(answers, 1):
        kind = {"type": "polygonlabels", "from_name": "outline", "to_name": "image", "image_rotation": 0}
        task = tasks.setdefault(each.task, {"id": number, "data": _data(each), "annotations": []})
        task["annotations"].append(
            {
                "id": number,
                "completed_by": int(each.worker) if each.worker.isdigit() else {"email": each.worker},
                "result": [kind | size | {"value": value} for value, size in _regions(each)],
                "was_cancelled": each.status == "Rejected",
            }
        )
    path.write_text(json.dumps(list(tasks.values())), encoding="utf-8")
    return path


def _flat_records(answers):
    return [
        _data(each)
        | ({"outline": [value | size for value, size in _regions(each)]} if each.polygons else {})
        | {"annotator": each.worker, "annotation_id": number}
        for number, each in enumerate(answers, 1)
        if each.status != "Rejected"
    ]


def label_studio_min(path, answers):
    not_done = _data(answers[0]) | {"annotator": None, "annotation_id": None}
    path.write_text(json.dumps([*_flat_records(answers), not_done]), encoding="utf-8")
    return path


def label_studio_csv(path, answers):
    rows = [
        (each["annotation_id"], each["annotator"], each["image"], json.dumps(each.get("outline", [])))
        for each in _flat_records(answers)
    ]
    return write_rows(path, [("annotation_id", "annotator", "image", "outline"), *rows])


def mturk_csv(path, answers, zoom=1, flat=True):
    """As downloaded: the rows stop short of the header's last two columns."""
    names = ["inputImageProperties.height", "inputImageProperties.width", "polygons"]
    columns = [f"Answer.annotatedResult.{name}" for name in names] if flat else ["Answer.taskAnswers"]
    header = ["HITId", "Keywords", "AssignmentId", "WorkerId", "AssignmentStatus", "Input.image_url"]
    rows = [[*header, *columns, "Approve", "Reject"]]
    for each in answers:
        size = {"height": each.crop.height * zoom, "width": each.crop.width * zoom}
        polygons = [
            {
                "label": "lesion",
                "vertices": [{"x": x, "y": y} for x, y in ((p - each.crop[:2]) * zoom).tolist()],
            }
            for p in each.polygons
        ]
        whole = [{"annotatedResult": {"inputImageProperties": size, "polygons": polygons}}]
        answer = [*size.values(), json.dumps(polygons)] if flat else [json.dumps(whole)]
        url, assignment = f"https://example.org/{each.task.file_name}", f"{each.task.lesion_id}{each.worker}"
        rows.append(["3H7", "leaf, polygon", assignment, each.worker, each.status, url, *answer])
    return write_rows(path, rows, quoting=csv.QUOTE_ALL)
