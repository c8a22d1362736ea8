"""Running one photo or frame through the engine, and its row of `images.csv`."""

import datetime
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import shapely

from geoleaf.core.card import NOT_MEASURED, ModelCard
from geoleaf.core.errors import GeoleafError
from geoleaf.core.grid import Window
from geoleaf.core.observation import Lesions, Observations
from geoleaf.engine.closer_look import closer_look
from geoleaf.engine.measure import LesionFinder, measure
from geoleaf.engine.resample import Resampled, at_model_scale
from geoleaf.engine.runner import Source
from geoleaf.outputs.overlay import write_overlay
from geoleaf.scenes.camera.picture import DecodedPicture
from geoleaf.scenes.camera.quality import Quality, judge_quality
from geoleaf.scenes.discovery import OVERLAY_ENDING
from geoleaf.scenes.sorting import reason_from
from geoleaf.survey.exclusions import EXCLUDED
from geoleaf.survey.protocol import Bench
from geoleaf.traits.lesions import lesion_rows, tally

OVERLAYS_FOLDER = "overlays"
NO_SHAPES = np.empty(0, object)


@dataclass
class ImageRow:
    """What is known of one picture, filled in as it is found out."""

    image: str
    date: datetime.date | None = None
    plot_id: str | None = None
    gsd_m: float | None = None
    working_gsd_m: float | None = None
    counts: np.ndarray | None = None
    """Of each class, in the whole picture. None if it was not measured."""
    sums: np.ndarray | None = None
    """The meter's sums over the whole picture."""
    card: ModelCard | None = None
    """Of the model that measured it."""
    tally: pd.DataFrame | None = None
    """One row of its lesion columns, if lesions were counted."""
    lesions: pd.DataFrame | None = None
    """A photo's rows of the `lesions` layer."""
    leaves: pd.DataFrame | None = None
    """A photo's rows of `leaves.csv`."""
    quality: Quality | None = None
    geometry: shapely.Geometry | None = None
    position_source: str | None = None
    position_error_m: float | None = None
    used: bool = False
    """Whether it counts towards a plot's values."""
    flags: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def flag(self, flag: str, note: str = "") -> None:
        self.flags += [flag] * (flag not in self.flags)
        self.notes += [note] * bool(note)


@dataclass(frozen=True)
class Reading:
    """A picture's classes, in the pixels that the model saw. `seen` is of the shapes asked for."""

    scene: DecodedPicture
    image: Resampled
    classes: np.ndarray
    seen: Observations
    lesions: Lesions | None

    def read_classes(self, window: Window, step: int = 1) -> np.ndarray:
        return self.classes[window.slices(self.image.window)][::step, ::step]

    def in_classes(
        self, ours: ModelCard, theirs: ModelCard, counts: np.ndarray
    ) -> tuple["Reading", np.ndarray]:
        """This and its counts, numbered as in a card that has all of our classes and perhaps more."""
        if ours.classes == theirs.classes:
            return self, counts
        numbers = [theirs.class_names.index(name) for name in ours.class_names]
        table = np.full(256, NOT_MEASURED, np.uint8)
        table[: len(numbers)] = numbers
        return replace(self, classes=table[self.classes]), np.bincount(numbers, counts, len(theirs.classes))

    def write_overlay(
        self,
        name: str,
        outlines: Iterable[shapely.Geometry],
        bench: Bench,
        numbered: Iterable[np.ndarray] = (),
    ) -> None:
        path = bench.folder / overlay_file(name)
        write_overlay(self.scene.pixels.rgb, self.classes, bench.card, outlines, path, numbered)


def overlay_file(image: str) -> str:
    """The picture's extension is kept, since `a.jpg` and `a.heic` may both be there."""
    below = [part for part in image.replace(":", "").split("/") if part not in ("", ".", "..")]
    return "/".join([OVERLAYS_FOLDER, *below]) + OVERLAY_ENDING


def read_picture(
    scene: DecodedPicture, shapes: np.ndarray, row: ImageRow, bench: Bench, *, detached: bool = False
) -> Reading | None:
    """Measure the whole picture, and these shapes in its pixels. If it cannot be, `row` says why.

    `detached` says that it shows picked leaves, which are each to be measured.
    """
    row.gsd_m, row.quality = scene.pixel_size_m and scene.pixel_size_m[0], judge_quality(scene.pixels)
    if reason := bench.exclusions.pictures.get(row.image):
        row.flag(EXCLUDED, reason)
        return None
    if row.quality.is_false_colour and scene.kind == "frame":  # a close-up of a purple leaf is as pink
        row.flag("false_colour", "its colours are those of a near-infrared camera, a heat map or an index")
        return None
    try:
        image = at_model_scale(
            scene, scene.pixel_size_m, bench.card, str(scene.path), is_photo=scene.kind == "photo"
        )
    except GeoleafError as error:
        row.flag("too_coarse", reason_from(error, scene.path))
        return None
    image = bench.exclusions.masked(image, row.image)
    row.notes += filter(None, [bench.exclusions.note_on(row.image)])
    classes, seen, finder = _segment(scene, image, shapes, row.image, bench)
    if closer := closer_look(image, classes, bench.card, detached=detached):
        image = closer
        classes, seen, finder = _segment(scene, image, shapes, row.image, bench)
    if not len(seen.plots):
        row.flag("unreadable", "all of it is transparent or masked")
        return None
    row.counts, row.card, row.working_gsd_m = seen.counts[-1], bench.card, image.gsd_m
    assert seen.sums is not None
    row.sums = seen.sums[-1].copy()
    for flag in row.quality.flags + ["no_scale"] * (row.gsd_m is None):
        row.flag(flag)
    lesions = finder.finish()[0] if finder else None
    asked_for = Observations(seen.plots[:-1], seen.counts[:-1], seen.coverage[:-1], seen.sums[:-1])
    reading = Reading(scene, image, classes, asked_for, lesions)
    record_lesions(reading, row, bench.card)
    return reading


def record_lesions(reading: Reading, row: ImageRow, card: ModelCard) -> None:
    """Give a measured picture's row its lesions, if they were counted."""
    if reading.lesions is None or row.counts is None:
        return
    gsd_m = reading.image.gsd_m or np.nan
    rows = lesion_rows(reading.lesions, card, row.image, reading.image.step, gsd_m)
    row.tally = tally(rows, np.zeros(len(rows), int), row.counts.sum(keepdims=True) * gsd_m**2, card)
    row.lesions = rows if reading.scene.kind == "photo" else None


def _segment(
    scene: DecodedPicture, image: Resampled, shapes: np.ndarray, name: str, bench: Bench
) -> tuple[np.ndarray, Observations, LesionFinder | None]:
    """Classify a picture at one size, and count in each shape and then in the whole."""
    classes = np.full((image.window.height, image.window.width), NOT_MEASURED, np.uint8)

    def paste(window: Window, part: np.ndarray) -> None:
        classes[window.slices(image.window)] = part

    # A photo may be measured again with more of it masked, which a checkpoint must tell apart.
    source = Source(
        image, f"{name} at {image.step}, {np.count_nonzero(scene.pixels.valid)} valid", field=bench.field
    )
    every = np.append(image.from_native(shapes), np.array([shapely.box(*image.window)]))
    finder = bench.lesion_finder(image)
    seen = measure(source, every, bench.runner, on_classes=paste, finder=finder, meter=bench.meter)
    return classes, seen, finder
