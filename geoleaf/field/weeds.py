"""Finding plots whose furrows and alleys are green while their rows are not."""

import numpy as np

from geoleaf.core.card import NOT_MEASURED

_ALONG, _ACROSS = (np.arange(count) * 2 / count + 1 / count - 1 for count in (32, 24))
PLACES = np.stack(np.meshgrid(_ALONG, _ACROSS, indexing="ij"), axis=-1).reshape(-1, 2)
"""Where each plot is looked at, along and across it, with its edges at -1 and 1."""
_LEAST_PLOTS = 8
_FURROW_BELOW = 0.5
"""A furrow's usual cover, as a share of the rows'."""
_LEAST_PLACES = 12
_GREEN_FURROW = 0.25
_CLOSED_ROWS = 0.8
_LEAST_DILUTION = 0.08


def weedy_plots(classes: np.ndarray) -> np.ndarray:
    """Return which plots seem weedy, given the canopy model's classes at their `PLACES`.

    Laid over one another, the plots show where the crop grows. A vigorous line fills its furrows too, but
    only once its rows are closed, and with leaves that are no healthier than those in the rows.
    """
    seen = classes != NOT_MEASURED
    plant = seen & (classes > 0)
    green = classes == 1
    none = np.zeros(len(classes), bool)
    if seen.any(axis=1).sum() < _LEAST_PLOTS:
        return none
    usual = plant.sum(axis=0) / np.maximum(seen.sum(axis=0), 1)
    densest = np.quantile(usual, 0.9)
    furrows = (usual < _FURROW_BELOW * densest) & (usual <= np.quantile(usual, 0.2))
    rows = usual > 0.85 * densest
    if furrows.sum() < _LEAST_PLACES:
        return none
    in_furrows = _share(green, seen & furrows)
    in_rows = _share(green, seen & rows)
    is_unusual = in_furrows > max(_GREEN_FURROW, np.median(in_furrows) + 0.15)
    ignores_rows = is_unusual & (in_rows < _CLOSED_ROWS) & (in_furrows > 0.6 * in_rows)
    dilution = _share(green, plant) - _share(green, plant & rows)
    return ignores_rows | ((in_furrows > _GREEN_FURROW) & (dilution > _LEAST_DILUTION))


def _share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return (part & whole).sum(axis=1) / np.maximum(whole.sum(axis=1), 1)
