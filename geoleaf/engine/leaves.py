"""Finding each detached leaf in the class map of a scan, or of a photo of a sheet."""

from typing import NamedTuple

import cv2
import numpy as np
import scipy

from geoleaf.core.card import DISEASED_ROLES, NOT_MEASURED, ModelCard

_LEAST_LEAF_PX = 100
_LEAST_SHARE_OF_LARGEST = 0.02
_HOLE_DELTA_E = 12.0
"""A gap in a leaf whose colour is this close to the ground's, in CIELAB, shows the ground."""
_GROUND_SAMPLE_PX = 100_000


class Leaves(NamedTuple):
    """A picture's leaves, in reading order."""

    classes: np.ndarray
    """The class map, with enclosed lesions given to their leaves and crumbs given to the ground."""
    counts: np.ndarray
    """Each leaf's pixels of each class."""
    centres: np.ndarray
    """An x and y well inside each leaf."""
    is_cut: np.ndarray
    """Whether each leaf reaches the picture's edge, or a part of it that is left out."""


def find_leaves(rgb: np.ndarray, classes: np.ndarray, card: ModelCard) -> Leaves:
    """Take each connected piece of plant for one leaf. `rgb` and `classes` have the same pixels."""
    numbers = _pieces(is_plant(classes, card))
    is_ground = (numbers == 0) & (classes != NOT_MEASURED)
    classes = classes.copy()
    classes[is_ground & is_plant(classes, card)] = card.roles.index("non_plant")
    lesions = _enclosed_lesions(rgb, is_ground)
    classes[lesions] = next(card.roles.index(role) for role in DISEASED_ROLES if role in card.roles)
    numbers = _pieces((numbers > 0) | lesions)
    boxes = scipy.ndimage.find_objects(numbers)
    beyond = scipy.ndimage.binary_dilation(classes == NOT_MEASURED, border_value=1)
    counts = np.zeros((len(boxes), len(card.classes)), np.int64)
    centres = np.zeros((len(boxes), 2))
    is_cut = np.zeros(len(boxes), bool)
    for place, index in enumerate(_reading_order(boxes)):
        box = boxes[index]
        inside = numbers[box] == index + 1
        counts[place] = np.bincount(classes[box][inside], minlength=len(card.classes))
        y, x = np.unravel_index(depth_px(inside).argmax(), inside.shape)
        centres[place] = box[1].start + x + 0.5, box[0].start + y + 0.5
        is_cut[place] = beyond[box][inside].any()
    return Leaves(classes, counts, centres, is_cut)


def is_plant(classes: np.ndarray, card: ModelCard) -> np.ndarray:
    """Mark the pixels of a class map that are plant, in any state."""
    table = np.zeros(NOT_MEASURED + 1, bool)
    table[: len(card.classes)] = np.not_equal(card.roles, "non_plant")
    return table[classes]


def depth_px(mask: np.ndarray) -> np.ndarray:
    """Measure each pixel's distance to the nearest one outside the mask, or outside the picture."""
    return cv2.distanceTransform(np.pad(mask, 1).astype(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]


def _pieces(mask: np.ndarray) -> np.ndarray:
    """Number the connected pieces from 1, leaving out those too small to be leaves."""
    _, parts, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    areas = stats[1:, cv2.CC_STAT_AREA]
    is_leaf = areas >= max(_LEAST_LEAF_PX, _LEAST_SHARE_OF_LARGEST * areas.max(initial=0))
    return np.append(0, np.cumsum(is_leaf) * is_leaf).astype(np.int32)[parts.astype(np.int32, copy=False)]


def _enclosed_lesions(rgb: np.ndarray, is_ground: np.ndarray) -> np.ndarray:
    """Mark the gaps that a leaf encloses, except for holes through which the ground shows."""
    parts, count = scipy.ndimage.label(is_ground)
    is_open = np.zeros(count + 1, bool)
    is_open[np.concatenate([parts[0], parts[-1], parts[:, 0], parts[:, -1]])] = True
    sheet = rgb[is_open[parts] & is_ground]
    is_gap = ~is_open[parts] & is_ground
    if not (len(sheet) and is_gap.any()):
        return is_gap
    ground = np.median(_lab(sheet[:: 1 + len(sheet) // _GROUND_SAMPLE_PX]), axis=0)
    is_unlike = np.linalg.norm(_lab(rgb[is_gap]) - ground, axis=1) > _HOLE_DELTA_E
    votes = np.bincount(parts[is_gap], np.where(is_unlike, 1, -1), count + 1)
    return is_gap & (votes > 0)[parts]


def _lab(colours: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(colours[None].astype(np.float32) / 255, cv2.COLOR_RGB2Lab)[0]


def _reading_order(boxes: list[tuple[slice, slice]]) -> list[int]:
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
