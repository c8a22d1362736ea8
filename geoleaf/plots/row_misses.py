"""Whether one plot's edges cut through the crop, where moving it would put them on soil."""

import numpy as np

_LEAST_COVER = 0.15
_ON_CROP, _ON_SOIL = 0.6, 0.25
"""Shares of the cover along the fullest line of the plot."""
_LEAST_OFFSET = 0.1
"""In cells. Polygons are seldom drawn more exactly, and a buffer takes care of it."""
_LEAST_CORRELATION = 0.5
_LEAST_MISSES = 3


def cuts_crop(band: np.ndarray, filled: float) -> bool | None:
    """None where there are no rows or alleys to judge by.

    `band` is the crop, NaN where not imaged, in a strip through the plot that is two cells wide.
    `filled` is the share of its cell that the polygon spans.
    """
    cell = band.shape[1] // 2
    start = cell // 2
    padded = np.pad(band, ((0, 0), (1, 1)), mode="edge")
    band = (padded[:, :-2] + 2 * band + padded[:, 2:]) / 4
    profile = band.mean(axis=0)
    own = profile[start : start + cell + 1]
    if np.isnan(own).any() or own.max() < _LEAST_COVER:
        return None
    # Rows and alleys run right across the strip and come again a cell later. Patches of weeds do neither.
    near, far = (half.mean(axis=0) for half in np.array_split(band, 2))
    if not (_are_alike(near, far) and _are_alike(profile[:-cell], profile[cell:])):
        return None
    profile = profile / own.max()
    edges = np.maximum(profile[:-cell], profile[cell:])  # the worse of the two, at each offset
    offsets = np.abs(np.flatnonzero(edges <= _ON_SOIL) - start) / cell
    if not len(offsets):
        return None
    inset = round(cell * (1 - filled) / 2)
    polygon = profile[start + inset : start + cell - inset + 1]
    is_astray = max(polygon[0], polygon[-1]) >= _ON_CROP or polygon.mean() <= _ON_SOIL
    return bool(edges[start] >= _ON_CROP and offsets.min() >= _LEAST_OFFSET and is_astray)


def _are_alike(a: np.ndarray, b: np.ndarray) -> bool:
    seen = np.isfinite(a + b)
    if seen.sum() < 4:
        return False
    a, b = a[seen] - a[seen].mean(), b[seen] - b[seen].mean()
    return bool(a @ b > _LEAST_CORRELATION * np.sqrt((a @ a) * (b @ b)))


def clearly_misses(verdicts: list[bool | None]) -> bool:
    """Whether the plots sampled along one axis show a fault of the layout, and not of a few stands."""
    misses, judged = verdicts.count(True), len(verdicts) - verdicts.count(None)
    return misses >= max(_LEAST_MISSES, 0.4 * judged, 0.25 * len(verdicts))
