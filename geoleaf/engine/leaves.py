"""Finding each detached leaf in the class map of a scan, or of a photo of a sheet."""

from typing import NamedTuple

import cv2
import numpy as np
import scipy

from geoleaf.core.card import DISEASED_ROLES, NOT_MEASURED, ModelCard
from geoleaf.engine.sheet import Box, Sheet, is_rectangle, reaches_edge, regions

_LEAST_LEAF_PX = 100
_LEAST_SHARE_OF_LARGEST = 0.02
_EDGE_SHARE = 0.02
"""Of the leaves' width: the blur and the shadow along their outlines."""
_LEAST_MARGIN_SHARE = 0.25
"""Of the leaves' width. The stalks and shadows of real coffee and citrus leaves reached 0.2."""
_MOST_LOST_LEAVES = 4
"""A margin that the model lost is no larger than this many of the largest leaf that it found."""
_LEAST_GREEN_SHARE = 0.05
_NECK_SHARE = 0.5
_BLADE_SHARE = 0.7
"""Of a piece's greatest width: two blades are at least this wide, and meet at a neck."""


class Leaves(NamedTuple):
    """A picture's leaves, in reading order."""

    classes: np.ndarray
    """The class map, with lost lesions given to their leaves, crumbs to the ground, and labels left out."""
    counts: np.ndarray
    """Each leaf's pixels of each class."""
    centres: np.ndarray
    """An x and y well inside each leaf."""
    flags: list[list[str]]
    """Each leaf's: `partial` if it reaches the picture's edge or a part that is left out, `joined` if it has
    several blades, and `no_green` if it may be no leaf."""
    n_labels: int
    """The labels and rulers that were left out."""


def find_leaves(rgb: np.ndarray, classes: np.ndarray, card: ModelCard) -> Leaves:
    """Take each connected piece of plant for one leaf. `rgb` and `classes` have the same pixels."""
    classes = classes.copy()
    ground = card.roles.index("non_plant")
    if _is_cut_out(classes, card):
        rgb = np.where((classes == NOT_MEASURED)[..., None], np.uint8(255), rgb)
        classes[classes == NOT_MEASURED] = ground
    n_labels = _mend(rgb, classes, card)
    numbers = _pieces(is_plant(classes, card))
    classes[is_plant(classes, card) & (numbers == 0)] = ground
    pieces = list(regions(numbers))
    beyond = scipy.ndimage.binary_dilation(classes == NOT_MEASURED, border_value=1)
    counts = np.zeros((len(pieces), len(card.classes)), np.int64)
    centres = np.zeros((len(pieces), 2))
    flags = []
    for place, index in enumerate(_reading_order([box for box, _ in pieces])):
        box, inside = pieces[index]
        counts[place] = np.bincount(classes[box][inside], minlength=len(card.classes))
        y, x = np.unravel_index(depth_px(inside).argmax(), inside.shape)
        centres[place] = box[1].start + x + 0.5, box[0].start + y + 0.5
        doubts = {
            "partial": beyond[box][inside].any(),
            "joined": _count_blades(inside) > 1,
            "no_green": not _has_green(rgb[box][inside], classes[box][inside], card),
        }
        flags.append([flag for flag, applies in doubts.items() if applies])
    return Leaves(classes, counts, centres, flags, n_labels)


def is_plant(classes: np.ndarray, card: ModelCard) -> np.ndarray:
    """Mark the pixels of a class map that are plant, in any state."""
    table = np.zeros(NOT_MEASURED + 1, bool)
    table[: len(card.classes)] = np.not_equal(card.roles, "non_plant")
    return table[classes]


def depth_px(mask: np.ndarray) -> np.ndarray:
    """Measure each pixel's distance to the nearest one outside the mask, or outside the picture."""
    return cv2.distanceTransform(np.pad(mask, 1).astype(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]


def width_px(mask: np.ndarray) -> float:
    """Estimate the typical width of a mask's parts. It is exact for long strips."""
    return 4 * float(depth_px(mask)[mask].mean())


def _is_cut_out(classes: np.ndarray, card: ModelCard) -> bool:
    """Say whether the picture's ground is transparent, so that little is left of it but its leaves."""
    n_missing = np.count_nonzero(classes == NOT_MEASURED)
    n_plant = np.count_nonzero(is_plant(classes, card))
    return bool(classes.size - n_missing - n_plant < min(n_missing, n_plant))


def _mend(rgb: np.ndarray, classes: np.ndarray, card: ModelCard) -> int:
    """Correct a class map in place by what its ground shows, and count the labels that are left out."""
    plant = _pieces(is_plant(classes, card)) > 0
    is_ground = ~plant & (classes != NOT_MEASURED)
    if not (plant.any() and is_ground.any()):
        return 0
    lesion = next(card.roles.index(role) for role in DISEASED_ROLES if role in card.roles)
    parts, _ = scipy.ndimage.label(is_ground)
    is_open = reaches_edge(parts)[parts] & is_ground
    if not is_open.any():  # a leaf fills the picture
        classes[is_ground & ~is_plant(classes, card)] = lesion
        return 0
    sheet = Sheet(rgb, is_open)
    leaf_px = width_px(plant)
    straw = sheet.straw(plant, _edge_px(leaf_px)) & is_ground
    labels = _labels(sheet, _pieces(plant | straw), rgb, classes, card)
    for box, inside in labels:
        classes[box][inside] = NOT_MEASURED
        plant[box][inside] = False
    plant |= _lost_margins(sheet, straw, plant, leaf_px)
    plant |= _enclosed_lesions(sheet, ~plant) & (classes != NOT_MEASURED)
    classes[plant & ~is_plant(classes, card)] = lesion
    return len(labels)


def _labels(
    sheet: Sheet, numbers: np.ndarray, rgb: np.ndarray, classes: np.ndarray, card: ModelCard
) -> list[tuple[Box, np.ndarray]]:
    """Find the labels and rulers among some pieces. Beside leaves that are cut square, none can be told."""
    pieces = [(box, inside) for box, inside in regions(numbers) if is_rectangle(inside)]
    if any(_has_green(rgb[box][inside], classes[box][inside], card) for box, inside in pieces):
        return []
    return [piece for piece in pieces if sheet.is_label(*piece)]


def _lost_margins(sheet: Sheet, straw: np.ndarray, plant: np.ndarray, leaf_px: float) -> np.ndarray:
    """Mark the straw-coloured tissue that adjoins a leaf, but no stalk, shadow, tape or card."""
    most_px = _MOST_LOST_LEAVES * np.bincount(scipy.ndimage.label(plant)[0][plant]).max(initial=0)
    found = np.zeros_like(plant)
    for box, inside in regions(scipy.ndimage.label(straw)[0], margin_px=1):
        adjoins = plant[box][scipy.ndimage.binary_dilation(inside)].any()
        fits = 2 * depth_px(inside).max() >= _LEAST_MARGIN_SHARE * leaf_px and inside.sum() <= most_px
        is_tissue = sheet.has_grain(box, inside, _edge_px(leaf_px)) and not sheet.is_label(box, inside)
        if adjoins and fits and is_tissue:
            found[box] |= inside
    return found


def _edge_px(leaf_px: float) -> int:
    return max(1, round(_EDGE_SHARE * leaf_px))


def _enclosed_lesions(sheet: Sheet, is_ground: np.ndarray) -> np.ndarray:
    """Mark the gaps that a leaf encloses, except for holes through which the ground shows."""
    parts, count = scipy.ndimage.label(is_ground)
    is_gap = ~reaches_edge(parts)[parts] & is_ground
    votes = np.bincount(parts[is_gap], np.where(sheet.shows_through(is_gap), -1, 1), count + 1)
    return is_gap & (votes > 0)[parts]


def _has_green(rgb: np.ndarray, classes: np.ndarray, card: ModelCard) -> bool:
    """Say whether some pixels are both healthy and green. A model may call a flat yellow healthy."""
    is_healthy = np.isin(classes, np.flatnonzero(np.equal(card.roles, "healthy")))
    return (is_healthy & (rgb[:, 1] > rgb[:, 0])).mean() >= _LEAST_GREEN_SHARE


def _count_blades(piece: np.ndarray) -> int:
    depth = depth_px(scipy.ndimage.binary_fill_holes(piece))
    cores, _ = scipy.ndimage.label(depth > _NECK_SHARE * depth.max())
    return len(np.unique(cores[depth > _BLADE_SHARE * depth.max()]))


def _pieces(mask: np.ndarray) -> np.ndarray:
    """Number the connected pieces from 1, leaving out those too small to be leaves."""
    _, parts, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    areas = stats[1:, cv2.CC_STAT_AREA]
    is_leaf = areas >= max(_LEAST_LEAF_PX, _LEAST_SHARE_OF_LARGEST * areas.max(initial=0))
    return np.append(0, np.cumsum(is_leaf) * is_leaf).astype(np.int32)[parts.astype(np.int32, copy=False)]


def _reading_order(boxes: list[Box]) -> list[int]:
    """Order leaves by rows from the top, and from the left in each row.

    A leaf begins a new row if its middle lies below the whole of the first leaf of the last row.
    """
    row_end = -1
    keys = {}
    for index in sorted(range(len(boxes)), key=lambda each: boxes[each][0].start + boxes[each][0].stop):
        rows, columns = boxes[index]
        if (rows.start + rows.stop) / 2 > row_end:
            row_end = rows.stop
        keys[index] = row_end, columns.start + columns.stop
    return sorted(keys, key=keys.__getitem__)
