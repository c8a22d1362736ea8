"""From scribbles and the images that they were drawn on to the examples that teach a model."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import shapely

from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.segmenter import Segmenter
from geoleaf.engine.resample import Resampled
from geoleaf.survey.canvases import Canvas
from geoleaf.training.teaching.examples import Example, sample_shapes
from geoleaf.training.teaching.scribbles import TIME_COLUMN, Scribble, uncovered


def by_canvas(scribbles: Sequence[Scribble], canvases: Sequence[Canvas]) -> dict[str, list[Scribble]]:
    """Sort scribbles by the name of their image. Those on no image of these come under an empty name."""
    paths = {each.name: each.path for each in canvases}
    named: dict[str, str | None] = {}
    found = defaultdict(list)
    for scribble in scribbles:
        image = scribble.drawing.image
        if image and image not in named:
            named[image] = scribble.drawing.find_image(paths)
        found[(named[image] if image else _under(scribble, canvases)) or ""].append(scribble)
    return found


def visible_shapes(canvas: Canvas, scribbles: Sequence[Scribble]) -> list[shapely.Geometry]:
    """Give the part of each scribble that no other covers, in the image's own pixels."""
    shapes = [each.drawing.in_pixels(canvas.grid) for each in scribbles]
    return uncovered(shapes, [each.drawing.text([TIME_COLUMN]) for each in scribbles])


def examples_on(
    canvas: Canvas, image: Resampled, marks: Sequence[tuple[shapely.Geometry, int]], base: Segmenter
) -> list[Example | None]:
    """Give the example of each shape and its allowed classes, or None for one that teaches nothing."""
    numbers = [k for k, (shape, allowed) in enumerate(marks) if allowed and not shape.is_empty]
    shapes = [marks[k][0] for k in numbers]
    samples = sample_shapes(image, list(image.from_native(np.array(shapes, object))), canvas.reader(base))
    examples: list[Example | None] = [None] * len(marks)
    for k, sample, group in zip(numbers, samples, canvas.groups(shapes), strict=True):
        examples[k] = Example(*sample, marks[k][1], group) if sample else None
    return examples


def _under(scribble: Scribble, canvases: Sequence[Canvas]) -> str | None:
    """Name the image of a scribble that names none. What is true on one day may not be on another."""
    if len(canvases) == 1:
        return canvases[0].name
    drawing = scribble.drawing
    possible = [
        each.name
        for each in canvases
        if each.grid is None or drawing.in_pixels(each.grid).intersects(shapely.box(*each.grid.window))
    ]
    if len(possible) > 1:
        raise GeoleafError(
            f"{drawing.source}: scribble {drawing.number} could be on any of {listing(possible, 3)}. "
            "Add a column called image, with the name of the file that each was drawn on."
        )
    return possible[0] if possible else None
