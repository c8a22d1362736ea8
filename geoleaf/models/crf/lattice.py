"""Gaussian sums over all pairs of points, in time that grows with the number of points alone.

This is the permutohedral lattice of Adams, Baek and Davis (2010). Each point is shared among the corners of
the simplex that holds it, the corners are blurred along each axis, and the points read them back.
"""

import math

import numpy as np
import pandas as pd
import scipy

_CHUNK = 1 << 15
"""Points that are placed at a time: few enough for the working arrays to stay in the CPU's cache."""
# A corner's name is this weighted sum of its coordinates, modulo 2**64, so a step along an axis is one
# addition. Among a million corners, the chance that two share a name is about one in ten million.
_HASH = np.random.default_rng(0).integers(-(2**63), 2**63, 8, dtype=np.int64)


class Lattice:
    """A permutohedral lattice over `points`, float32 (dimensions, n), in standard deviations."""

    def __init__(self, points: np.ndarray) -> None:
        n_corners = len(points) + 1
        n_points = points.shape[1]
        weights = np.empty((n_points, n_corners), np.float32)
        corners = np.empty((n_points, n_corners), np.int32)
        chunks = [slice(start, start + _CHUNK) for start in range(0, n_points, _CHUNK)]
        found = []
        for chunk in chunks:
            names, shares = _simplices(points[:, chunk])
            numbers, distinct = pd.factorize(names.ravel(), size_hint=_CHUNK)
            weights[chunk] = shares.T
            corners[chunk] = numbers.reshape(names.shape).T
            found.append(distinct)
        numbers, every = pd.factorize(np.concatenate(found))
        for chunk, own in zip(chunks, np.split(numbers, np.cumsum([len(f) for f in found])), strict=False):
            corners[chunk] = own[corners[chunk]]
        starts = np.arange(0, corners.size + 1, n_corners, dtype=np.int32)
        # One spare corner, always zero, is the last: the -1 of a missing neighbour points at it.
        self._shares = scipy.sparse.csr_array(
            (weights.ravel(), corners.ravel(), starts), (n_points, len(every) + 1)
        )
        index = pd.Index(every)
        self._neighbours = [
            (index.get_indexer(every + step), index.get_indexer(every - step)) for step in _steps(n_corners)
        ]

    def sums(self, values: np.ndarray) -> np.ndarray:
        """Approximate for each point i the sum over j of exp(-|p_i - p_j|^2 / 2)
        values[j], up to a factor.
        """
        at_corners = self._shares.T @ values
        for ahead, behind in self._neighbours:
            at_corners[:-1] += 0.5 * (at_corners[ahead] + at_corners[behind])
        return np.asarray(self._shares @ at_corners)


def _steps(n_corners: int) -> np.ndarray:
    """Give what a step along each axis adds to a name: 1 in every coordinate, less `n_corners` in its own."""
    return _HASH[:n_corners].sum() - n_corners * _HASH[:n_corners]


def _simplices(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give the names of the corners round each point, and its barycentric weights: both (corners, n)."""
    n_corners = len(points) + 1
    # Into the plane whose coordinates sum to zero, at the scale where the three stages blur by 1 in all.
    onto_plane = (scipy.linalg.helmert(n_corners).T * math.sqrt(2 / 3)).astype(np.float32)
    lifted = np.einsum("cd,dn->cn", onto_plane, points)
    nearest = np.rint(lifted)
    rank = _ranks(lifted - nearest) + nearest.sum(axis=0).astype(np.int8)
    # Rounding can leave the plane. The coordinates that were rounded furthest go back.
    back = (rank < 0).view(np.int8) - (rank >= n_corners).view(np.int8)
    nearest += back
    rank += back * np.int8(n_corners)

    places = ((n_corners - 1 - rank).astype(np.intp) * points.shape[1] + np.arange(points.shape[1])).ravel()
    rising = np.empty(lifted.shape, np.float32)
    steps = np.empty(lifted.shape, np.int64)
    rising.ravel()[places] = (lifted - nearest).ravel()
    steps.ravel()[places] = np.repeat(_steps(n_corners), points.shape[1])
    names = np.empty_like(steps)
    names[0] = (nearest.astype(np.int64) * (n_corners * _HASH[:n_corners, None])).sum(axis=0)
    for corner in range(1, n_corners):
        np.add(names[corner - 1], steps[corner - 1], out=names[corner])
    return names, np.diff(rising, axis=0, prepend=rising[-1:] - 1)


def _ranks(values: np.ndarray) -> np.ndarray:
    """Rank each column's values, from 0 for the largest. This is faster than sorting so few."""
    rank = np.zeros(values.shape, np.int8)
    for first in range(len(values)):
        for second in range(first + 1, len(values)):
            is_less = values[first] < values[second]
            rank[first] += is_less
            rank[second] += ~is_less
    return rank
