"""Cutting chips, with their objects, out of pictures."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
import shapely

from geoleaf.core.grid import Window
from geoleaf.core.objects import Objects
from geoleaf.training.chips import random_move, random_zoom, source_chances
from geoleaf.training.objects.pool import SurveyedPicture
from geoleaf.training.objects.settings import ObjectSettings

BLANK = (124, 116, 104)
"""ImageNet's mean colour, with which the network pads a tile. A mirror would make objects of its own."""
_LEAST_VISIBLE_SHARE = 0.2
_LEAST_SIDE_PX = 0.5
_UNIT_CIRCLE = np.column_stack([f(np.arange(32) * np.pi / 16) for f in (np.cos, np.sin)])

Target = dict[str, np.ndarray]
"""One chip's `boxes`, `labels` and perhaps `masks`, as torchvision takes them."""


class Chip(NamedTuple):
    rgb: np.ndarray
    objects: Objects


class RandomObjectChips:
    """An endless supply of batches of objects. Batch `step` depends only on the seed and the step."""

    def __init__(self, pictures: Sequence[SurveyedPicture], settings: ObjectSettings, *, masks: bool) -> None:
        assert settings.chip_px is not None
        self._pictures = pictures
        self._settings = settings
        self._side = settings.chip_px
        self._masks = masks
        # A picture with many objects has more to teach, but must not crowd out the clean ones.
        sources = [each.source for each in pictures]
        weights = np.sqrt([1 + len(each.sample.objects) for each in pictures])
        which = np.unique(sources, return_inverse=True)[1]
        weights /= (np.bincount(which, weights) / np.bincount(which))[which]
        chances = source_chances(sources, settings.shares) * weights
        self._chances = chances / chances.sum()

    def __getitem__(self, step: int) -> tuple[np.ndarray, list[Target]]:
        rng = np.random.default_rng([self._settings.seed, step])
        chosen = rng.choice(len(self._pictures), self._settings.batch_size, p=self._chances)
        chips = [self._chip(self._pictures[index], rng) for index in chosen]
        return np.stack([chip.rgb for chip in chips]), [target_of(chip, masks=self._masks) for chip in chips]

    def _chip(self, picture: SurveyedPicture, rng: np.random.Generator) -> Chip:
        sample = picture.sample
        settings = self._settings
        zoom = (
            random_zoom(sample.gsd_m, settings, rng)
            if sample.gsd_m and settings.gsd_range_m
            else picture.zoom
        )
        zoom, turn = random_move(zoom, settings, rng)
        size = np.array(sample.size_px)
        extent = self._side / zoom
        if len(sample.objects) and rng.random() < settings.focus:
            box = sample.objects.boxes[rng.integers(len(sample.objects))]
            centre = (box[:2] + box[2:]) / 2 + rng.uniform(-0.4, 0.4, 2) * extent
        else:
            centre = rng.uniform(0, size)
        margin = np.minimum(extent, size) * 0.4
        return cut(picture, np.clip(centre, margin, size - margin), (self._side, self._side), zoom, turn)


def cut(
    picture: SurveyedPicture, centre: np.ndarray, size_px: tuple[int, int], zoom: float, turn: np.ndarray
) -> Chip:
    """Cut one chip round `centre`. `turn` maps steps in the chip to steps in the zoomed picture."""
    linear = np.linalg.inv(turn) * zoom
    matrix = np.column_stack([linear, np.array(size_px) / 2 - linear @ centre])
    rgb = _warped(picture, matrix, size_px, zoom)
    objects = _moved(picture.sample.objects, matrix, size_px)
    if crowds := picture.sample.crowds:
        _blank_out(rgb, crowds, matrix, objects)
    return Chip(rgb, objects)


def tiles_of(picture: SurveyedPicture, side_px: int) -> list[Chip]:
    """Cut the whole picture, as scoring would see it, into even pieces of at most this side."""
    size = np.maximum(np.round(np.array(picture.sample.size_px) * picture.zoom), 1)
    counts = np.ceil(size / side_px).astype(int)
    width, height = np.ceil(size / counts).astype(int).tolist()
    centres = [(np.array(place) + 0.5) * (width, height) / picture.zoom for place in np.ndindex(*counts)]
    return [cut(picture, centre, (width, height), picture.zoom, np.eye(2)) for centre in centres]


def target_of(chip: Chip, *, masks: bool) -> Target:
    target: Target = {
        "boxes": chip.objects.boxes.astype(np.float32),
        "labels": chip.objects.classes.astype(np.int64),
    }
    if masks:
        assert chip.objects.outlines is not None
        target["masks"] = np.zeros((len(chip.objects), *chip.rgb.shape[:2]), np.uint8)
        for mask, outline in zip(target["masks"], chip.objects.outlines, strict=True):
            _paint(mask, outline)
    return target


def _warped(
    picture: SurveyedPicture, matrix: np.ndarray, size_px: tuple[int, int], zoom: float
) -> np.ndarray:
    """Warp a picture into a chip by `matrix`, in the labels' coordinates. A reduction averages first."""
    rgb = picture.load()
    whole = Window(0, 0, rgb.shape[1], rgb.shape[0])
    held_zoom = np.array(rgb.shape[1::-1]) / picture.sample.size_px
    corners = np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * size_px
    reach = np.linalg.solve(matrix[:, :2], (corners - matrix[:, 2]).T).T * held_zoom
    window = Window.around(*(reach.min(axis=0) - 2), *(reach.max(axis=0) + 2)).clipped(whole)
    part = rgb[window.slices(whole)]
    if (reduction := zoom / held_zoom[0]) < 0.9:
        reduced = [max(1, round(side * reduction)) for side in (window.width, window.height)]
        part = cv2.resize(part, reduced, interpolation=cv2.INTER_AREA)
    pixel = np.array([window.width, window.height]) / part.shape[1::-1] / held_zoom
    first_centre = np.array(window[:2]) / held_zoom + pixel / 2
    # OpenCV puts pixel centres on whole numbers.
    to_chip = np.column_stack([matrix[:, :2] * pixel, matrix[:, :2] @ first_centre + matrix[:, 2] - 0.5])
    return cv2.warpAffine(part, to_chip, size_px, flags=cv2.INTER_LINEAR, borderValue=BLANK)


def _moved(objects: Objects, matrix: np.ndarray, size_px: tuple[int, int]) -> Objects:
    """Move into the chip the objects that lie far enough inside it, and cut them at its edge."""
    frame = shapely.box(0, 0, *size_px)
    middles = (objects.boxes[:, :2] + objects.boxes[:, 2:]) / 2 @ matrix[:, :2].T + matrix[:, 2]
    reach = (objects.boxes[:, 2:] - objects.boxes[:, :2]) / 2 @ np.abs(matrix[:, :2].T)
    near = objects[((middles + reach > 0) & (middles - reach < size_px)).all(axis=1)]
    # The ellipse in a box stands in for its object, as the box round a turned box is far too large.
    shapes = _transformed(_ellipses(near.boxes) if near.outlines is None else near.outlines, matrix)
    inside = shapely.intersection(shapes, frame)
    boxes = shapely.bounds(inside)
    is_seen = shapely.area(inside) >= _LEAST_VISIBLE_SHARE * np.minimum(shapely.area(shapes), frame.area)
    is_seen &= (boxes[:, 2:] - boxes[:, :2] >= _LEAST_SIDE_PX).all(axis=1)
    return Objects(boxes, near.classes, near.confidence, None if near.outlines is None else inside)[is_seen]


def _transformed(shapes: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    moved = shapely.transform(shapes, lambda points: points @ matrix[:, :2].T + matrix[:, 2])
    return shapely.make_valid(moved, method="structure", keep_collapsed=False)


def _ellipses(boxes: np.ndarray) -> np.ndarray:
    low, high = boxes[:, None, :2], boxes[:, None, 2:]
    return shapely.polygons((low + high) / 2 + _UNIT_CIRCLE * (high - low) / 2)


def _blank_out(rgb: np.ndarray, crowds: Objects, matrix: np.ndarray, objects: Objects) -> None:
    """Hide what was not marked one by one, which would otherwise be learnt as background."""
    hidden, shown = np.zeros((2, *rgb.shape[:2]), np.uint8)
    for shape in _transformed(
        shapely.box(*crowds.boxes.T) if crowds.outlines is None else crowds.outlines, matrix
    ):
        _paint(hidden, shape)
    for box in objects.boxes:
        _paint(shown, shapely.box(*box))
    rgb[hidden > shown] = BLANK


def _paint(mask: np.ndarray, shape: shapely.Geometry) -> None:
    """Set the pixels whose centres are in the shape."""
    if not shape.is_empty:
        x0, y0, x1, y1 = np.clip(np.round(shape.bounds), 0, mask.shape[::-1] * 2).astype(int)
        shapely.prepare(shape)
        inside = shapely.contains_xy(shape, np.arange(x0, x1) + 0.5, np.arange(y0, y1)[:, None] + 0.5)
        mask[y0:y1, x0:x1] |= inside
