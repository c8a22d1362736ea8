"""Where a point lies in its plot, in terms that are the same for every plot of a trial."""

import numpy as np
import scipy
import shapely

from geoleaf.core.grid import Window

REACH = np.array([2.0, 2.0])
"""How far a plot's surroundings go along and across it, in half lengths and half widths from its centre."""
_MOST_COMPARED = 64
"""Comparing a sample with so many plots in turn is quicker than loading SciPy's tree."""


class PlotFrames:
    """The smallest rectangle round each plot that reaches into an image."""

    def __init__(self, shapes: np.ndarray, image: Window) -> None:
        in_view = shapely.intersects(shapely.envelope(shapes), shapely.box(*image))
        boxes = shapely.oriented_envelope(shapes[in_view])
        self.numbers = np.flatnonzero(in_view)[shapely.area(boxes) > 0]
        """Of the plots that are in view, among the shapes."""
        boxes = boxes[shapely.area(boxes) > 0]
        corners = shapely.get_coordinates(boxes).reshape(-1, 5, 2)[:, :4]
        self._centres = corners.mean(axis=1)
        self._axes = _turned_alike((corners[:, 1:3] - corners[:, :2]) / 2)

    def __len__(self) -> int:
        return len(self._centres)

    def surroundings(self, chosen: np.ndarray, reach: np.ndarray) -> np.ndarray:
        corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * reach
        return shapely.polygons(self._centres[chosen, None] + corners @ self._axes[chosen])

    def points(self, places: np.ndarray) -> np.ndarray:
        """Return the same places, shaped (places, 2), in every plot: (plots, places, 2)."""
        return self._centres[:, None] + places @ self._axes

    def locate(self, xy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each point's nearest plot, or -1 beyond `REACH`, and its place along and across that plot."""
        if not (len(self) and len(xy)):
            return np.full(len(xy), -1), np.zeros((len(xy), 2), np.float32)
        inverses = np.linalg.inv(self._axes)
        typical = inverses[np.argsort(np.abs(np.linalg.det(self._axes)))[len(self) // 2]]
        plot = _nearest(xy @ typical, self._centres @ typical)
        offsets = xy - self._centres.take(plot, axis=0)
        place = np.einsum("ni,nij->nj", offsets, inverses.take(plot, axis=0)).astype(np.float32)
        return np.where(np.logical_and(*(np.abs(place) <= REACH).T), plot, -1), place


def _nearest(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Number each point's nearest centre, by the greater of the distances along the two axes.

    The tree settles ties, so that the answer does not depend on which way it was found.
    """
    if len(centres) <= _MOST_COMPARED:
        x, y = np.ascontiguousarray(points.T)
        nearest = np.zeros(len(points), np.intp)
        least = np.full(len(points), np.inf)
        is_tied = np.zeros(len(points), bool)
        for number, (centre_x, centre_y) in enumerate(centres):
            distance = np.maximum(np.abs(x - centre_x), np.abs(y - centre_y))
            np.putmask(nearest, distance < least, number)
            np.copyto(is_tied, distance == least, where=distance <= least)
            np.minimum(least, distance, out=least)
        if not is_tied.any():
            return nearest
    return np.asarray(scipy.spatial.KDTree(centres).query(points, p=np.inf)[1])


def _turned_alike(sides: np.ndarray) -> np.ndarray:
    """Half sides shaped (plots, 2, 2), with the long one first and each pointing as the first plot's does."""
    if not len(sides):
        return sides
    lengths = np.linalg.norm(sides, axis=2)
    first = sides[0, np.argsort(-lengths[0])] / np.sort(lengths[0])[::-1, None]
    is_square = lengths.max(axis=1) < 1.2 * lengths.min(axis=1)
    alignment = np.abs(sides @ first[0]) / lengths
    swapped = np.where(is_square, alignment[:, 1] > alignment[:, 0], lengths[:, 1] > lengths[:, 0])
    sides = np.where(swapped[:, None, None], sides[:, ::-1], sides)
    return sides * np.where((sides * first).sum(axis=2, keepdims=True) < 0, -1, 1)
