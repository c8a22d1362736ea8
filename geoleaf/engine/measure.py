"""Streaming an image's tiles through a model, and adding up the results."""

import contextlib
from collections.abc import Callable

import numpy as np
import shapely

from geoleaf.core.card import NOT_MEASURED
from geoleaf.core.events import Listener, ignore, tracked
from geoleaf.core.grid import Window
from geoleaf.core.meter import Meter
from geoleaf.core.observation import Observations
from geoleaf.core.scene import Image
from geoleaf.core.segmenter import Segmenter
from geoleaf.engine.objects import Detections
from geoleaf.engine.plan import Metering
from geoleaf.engine.regions import Regions
from geoleaf.engine.runner import Runner, Source, Threads
from geoleaf.engine.spectra import as_stored
from geoleaf.engine.tile import tiles_for
from geoleaf.field.learning import learn_field
from geoleaf.field.sampling import sample_image

ClassSink = Callable[[Window, np.ndarray], None]
LesionFinder = Regions | Detections


def measure(
    source: Source,
    shapes: np.ndarray,
    runner: Runner,
    *,
    on_classes: ClassSink | None = None,
    finder: LesionFinder | None = None,
    meter: Meter | None = None,
    progress: Listener = ignore,
) -> Observations:
    """Count each class in each shape, and add up the meter's sums. Shapes are in pixels, and may overlap.

    `on_classes` is given each tile's classes, in the calling thread; its windows never overlap.
    """
    image, card = source.image, runner.model.card
    tiles = tiles_for(runner.model, image.window, shapes, source.sweep_px)
    if finder and finder.wants_confidence:
        tiles = [tile._replace(wants_confidence=True) for tile in tiles]
    if card.reads_field:
        field = source.field or learn_field(sample_image(image, plots=shapes))
        tiles = [tile._replace(field=field) for tile in tiles]
    counts = np.zeros((len(shapes), len(card.classes)), np.int64)
    sizes = np.zeros(len(shapes), np.int64)
    sums = meter.zeros(len(shapes)) if meter else None
    if meter:
        native, step = as_stored(image)
        tiles = [tile._replace(metering=Metering(meter, native.window, step)) for tile in tiles]
    with contextlib.closing(runner.run(source, tiles)) as results:
        for tile, result in tracked(results, f"Segmenting {source.name}", len(tiles), progress):
            counts[tile.plots] += result.counts
            sizes[tile.plots] += result.sizes
            if sums is not None and result.sums is not None:
                sums[tile.plots] += result.sums
            if on_classes and result.counts.any():
                on_classes(result.window, result.classes)
            if finder:
                finder.add(tile, result)
    seen = np.flatnonzero(counts.any(axis=1))
    valid_share = counts[seen].sum(axis=1) / sizes[seen]
    coverage = valid_share * _share_in_view(shapes[seen], image.window)
    return Observations(seen, counts[seen], coverage, None if sums is None else sums[seen])


def classify(image: Image, segmenter: Segmenter, *, workers: int | None = None) -> np.ndarray:
    """The class of every pixel of an image that fits in memory, and 255 where it is missing."""
    whole = np.full((image.window.height, image.window.width), NOT_MEASURED, np.uint8)

    def paste(window: Window, classes: np.ndarray) -> None:
        whole[window.slices(image.window)] = classes

    measure(
        Source(image), np.array([shapely.box(*image.window)]), Threads(segmenter, workers), on_classes=paste
    )
    return whole


def _share_in_view(shapes: np.ndarray, image: Window) -> np.ndarray:
    frame, share = shapely.box(*image), np.ones(len(shapes))
    shapely.prepare(frame)
    cut = ~shapely.covers(frame, shapes)
    whole = shapely.make_valid(shapes[cut])
    share[cut] = shapely.area(shapely.intersection(whole, frame)) / shapely.area(whole)
    return share
