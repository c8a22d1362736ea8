"""Which corrections the scribbles vouch for, so that the base model's answer stands on unlike pictures.

A pixel may go from one class to another only if its colour is near that of a scribble of the new class, and
if that change is made in the scribbled pictures themselves: on its colour, and in surroundings of its colour.
A change that they show only in small patches, such as lesions taken for holes, stays out of wide ones.
"""

import numpy as np
from scipy import ndimage

from geoleaf.models.taught.features import Features
from geoleaf.models.taught.lesson import COLOUR_CELLS, VOUCHED_COLOURS, colour_cells
from geoleaf.training.teaching.examples import Marked, joined

ALIKE = (2.5, 3.0, 3.0)
"""The standard deviation, in cells, of the colours that a changed pixel vouches for."""
_NEAR = 1.5
"""How much further the colour of a scribble reaches."""
_SURROUNDINGS_ALIKE = 0.5
"""The same for the colour of its surroundings, as a share of their spread over the scribbled pictures. So one
even flight vouches for no other date, and varied photos vouch for those between them."""
_ROUNDING = 0.5
"""In cells: the part of that spread which says nothing."""
_SURROUNDINGS_CELLS = (0.3, 4.0)
"""The least and the most that the result may be."""
_LEAST_LIKENESS = 0.04
"""In scribbles. One point vouches out to 2.5 deviations, and a stroke's few stray pixels for nothing."""
_UNMARKED_SHARE = 0.2
"""In scribbles: what an unmarked pixel counts for, if the network changes it."""
_DEPTH_QUANTILE = 0.95
_DEEPER = 25
"""How far a change reaches past that quantile of the depths of the pixels that show it."""


def vouched_changes(
    marked: Marked, around: Features, proposed: np.ndarray, widths: np.ndarray, n_classes: int
) -> tuple[np.ndarray, np.ndarray]:
    """Build a lesson's `vouched` and `deepest`. `proposed` is the network's class for `around`."""
    vouched = np.zeros((len(VOUCHED_COLOURS), n_classes, *COLOUR_CELLS), np.uint16)
    deepest = np.zeros((n_classes, n_classes), np.int64)
    planes, base, depth, _ = joined([marked.pixels, around])
    own, wide = (np.array(colour_cells(planes[colour]), np.int64) for colour in VOUCHED_COLOURS)
    spread = widths * ALIKE
    wide_spread = np.clip(_SURROUNDINGS_ALIKE * (wide.std(axis=1) - _ROUNDING), *_SURROUNDINGS_CELLS)
    for label in np.unique(marked.allowed):
        painted = marked.shares * (marked.allowed == label)
        given = np.hstack([painted, _UNMARKED_SHARE * (label >> proposed & 1)])
        is_near = _alike(own[:, : len(painted)], painted, _NEAR * spread)
        for wrong in np.unique(base[(given > 0) & (label >> base & 1 == 0)]):
            changed = given * (base == wrong)
            vouched[0, wrong] |= np.uint16(label) * (is_near & _alike(own, changed, spread))
            vouched[1, wrong] |= np.uint16(label) * _alike(wide, changed, wide_spread)
            shown = int(np.quantile(depth, _DEPTH_QUANTILE, weights=changed, method="inverted_cdf"))
            deepest[wrong] = np.maximum(deepest[wrong], (label >> np.arange(n_classes) & 1) * shown)
    return vouched, np.minimum(deepest + _DEEPER, 255).astype(np.uint8)


def _alike(cells: np.ndarray, shares: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """Mark the colours at which bells round the pixels, each as high as its share, add up to enough."""
    cells = cells[:, shares > 0]
    reach = np.ceil(3 * spread).astype(int)
    low = np.maximum(cells.min(axis=1) - reach, 0)
    high = np.minimum(cells.max(axis=1) + reach + 1, COLOUR_CELLS)
    counts = np.zeros(high - low, np.float32)
    np.add.at(counts, tuple(cells - low[:, None]), shares[shares > 0])
    density = ndimage.gaussian_filter(counts, spread, mode="constant", truncate=3)
    is_alike = np.zeros(COLOUR_CELLS, bool)
    is_alike[*map(slice, low, high)] = density * (2 * np.pi) ** 1.5 * spread.prod() >= _LEAST_LIKENESS
    return is_alike
