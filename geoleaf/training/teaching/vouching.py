"""Which corrections the scribbles vouch for: those of a mistake that they showed, on a like colour."""

import numpy as np
from scipy import ndimage

from geoleaf.models.taught.lesson import COLOUR_CELLS, colour_cells
from geoleaf.training.teaching.examples import Marked

ALIKE = (2.5, 3.0, 3.0)
"""The standard deviation, in cells, of the colours that a scribbled pixel vouches for."""
_LEAST_LIKENESS = 0.04
"""In scribbles. One point vouches out to 2.5 deviations, and a stroke's few stray pixels for nothing."""
_USUAL_LIKENESS = 0.5


def vouched_changes(marked: Marked, widths: np.ndarray, n_classes: int) -> np.ndarray:
    """Build `Lesson.vouched`."""
    pixels, _, allowed, shares = marked
    vouched = np.zeros((n_classes, *COLOUR_CELLS), np.uint16)
    spread = widths * ALIKE
    cells = np.array(colour_cells(pixels.planes), np.int64)
    for wrong, right in np.unique(np.column_stack([pixels.base, allowed])[marked.is_mistake], axis=0):
        chosen = allowed == right
        box, likeness = _likeness(cells[:, chosen], (shares * (pixels.base == wrong))[chosen], spread)
        # A rare mistake on the scribbles' usual colour is the base model's speckle, and no stray pixel.
        is_usual = _likeness(cells[:, chosen], shares[chosen], spread)[1] >= _USUAL_LIKENESS
        least = np.where(is_usual, _LEAST_LIKENESS / 10, _LEAST_LIKENESS)
        vouched[wrong][box][likeness >= least] |= np.uint16(right)
    return vouched


def _likeness(
    cells: np.ndarray, shares: np.ndarray, spread: np.ndarray
) -> tuple[tuple[slice, ...], np.ndarray]:
    """Give a box of colour cells, and in it the sum of a bell round each pixel, as high as its share."""
    reach = np.ceil(3 * spread).astype(int)
    low = np.maximum(cells.min(axis=1) - reach, 0)
    high = np.minimum(cells.max(axis=1) + reach + 1, COLOUR_CELLS)
    counts = np.zeros(high - low, np.float32)
    np.add.at(counts, tuple(cells - low[:, None]), shares)
    density = ndimage.gaussian_filter(counts, spread, mode="constant", truncate=3)
    return tuple(map(slice, low, high)), density * (2 * np.pi) ** 1.5 * spread.prod()
