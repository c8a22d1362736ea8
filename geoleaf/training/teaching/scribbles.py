"""Reading a user's scribbles: points, lines and polygons that each have a class."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import shapely

from geoleaf.core.card import ModelCard
from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.events import Listener, Notice
from geoleaf.core.sample import MAX_LABEL_CLASSES
from geoleaf.labels import classes as class_maps
from geoleaf.labels.entries import Label
from geoleaf.plots.drawings import Drawing, read_drawings

CLASS_COLUMNS = ("class", "class_name", "label", "name")
TIME_COLUMN = "drawn_at"
MOST_SCRIBBLES = 20_000


class Scribble(NamedTuple):
    """A drawing, and a bit for each of the model's classes that its pixels may be."""

    drawing: Drawing
    allowed: int


def read_scribbles(
    path: Path, card: ModelCard, classes: class_maps.ClassText | None, progress: Listener
) -> list[Scribble]:
    """Read a file's scribbles in its order. `classes` says what names other than the model's own mean."""
    drawings = read_drawings(path, MOST_SCRIBBLES)
    texts = [each.text(CLASS_COLUMNS) for each in drawings]
    if drawings and not any(texts):
        columns = listing(drawings[0].cells) or "none"
        raise GeoleafError(
            f"{path} has no column called class, or it is empty; it has {columns}. "
            "Add one, as text, with non_plant, healthy, infected or dead for each scribble."
        )
    if blank := [each.number for each, text in zip(drawings, texts, strict=True) if not text]:
        raise GeoleafError(f"{path}: scribble {listing(blank)} has no class. Fill it in, or delete it.")
    if drawings and all(each.shape.is_empty for each in drawings):
        raise GeoleafError(
            f"{path} does not say where its scribbles are. Draw them, or give a table the columns x and y."
        )
    values = allowed_values(pd.Series(texts, dtype=str), card, classes, path, progress)
    return list(map(Scribble, drawings, values))


def uncovered(shapes: Sequence[shapely.Geometry], times: Sequence[str]) -> list[shapely.Geometry]:
    """Cut from each shape those on top of it: the later painted, or with no time the smaller."""
    ranks = [(time, -shape.area, k) for k, (shape, time) in enumerate(zip(shapes, times, strict=True))]
    tree = shapely.STRtree(shapes)
    cut = []
    for rank, shape in zip(ranks, shapes, strict=True):
        above = [shapes[k] for k in tree.query(shape) if ranks[k] > rank and shapes[k].area]
        cut.append(shape.difference(shapely.union_all(above)) if above else shape)
    return cut


def allowed_values(
    texts: pd.Series,
    card: ModelCard,
    classes: class_maps.ClassText | None,
    path: str | Path,
    progress: Listener,
) -> list[int]:
    """Give, for each scribble's text, a bit for each class that it allows."""
    if len(card.classes) > MAX_LABEL_CLASSES:
        raise GeoleafError(f"{card.name} has over {MAX_LABEL_CLASSES} classes, the most that can be taught.")
    # Someone who outlines a patch of background means the ground.
    own = {"background": class_maps.NON_PLANT} | {each.name: each for each in card.classes}
    given = {class_maps.plain(name): frozenset([each]) for name, each in own.items()}
    given |= class_maps.parse_class_map(classes or {}, "--classes")
    meanings = class_maps.settle([Label(text) for text in texts.unique()], given)
    if unknown := [text for text in texts.unique() if Label(text) not in meanings]:
        example = ",".join(f"{text}=CLASS" for text in unknown[:8])
        raise GeoleafError(
            f"{path}: nothing says which class {listing(unknown)} is. Correct the scribbles, or add "
            f'--classes "{example}". {class_maps.CHOICES}'
        )
    value_of = {
        str(label.name): class_maps.bits(meaning, card.classes) for label, meaning in meanings.items()
    }
    if lacking := [text for text, value in value_of.items() if meanings[Label(text)] and not value]:
        raise GeoleafError(
            f"{path}: {card.name} has no class like {listing(lacking)}. Use {listing(card.class_names)}."
        )
    if implied := [label for label in meanings if class_maps.plain(label.name) not in given]:
        pairs = ", ".join(f"{label.name}={class_maps.describe(meanings[label])}" for label in implied)
        progress(Notice(f"{Path(path).name}: read as {pairs}. --classes changes that."))
    return [value_of[text] for text in texts]
