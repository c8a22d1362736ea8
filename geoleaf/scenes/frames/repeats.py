"""Which spots on the ground are the same in two frames, though each frame is placed a little wrongly.

The error can be larger than a spot and than the gap to the next. But it changes slowly across a frame,
so the pattern that a spot makes with its neighbours is the same in both.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

_SEEDS, _NEIGHBOURS, _CANDIDATES = 32, 12, 400
_NOISE_PX = 2.0
_STRAIN = 0.03
"""How much the error may change, as a share of the distance between two spots."""
_LEAST_TO_FIT = 4


class Repeats(NamedTuple):
    """`pairs` are positions in the two lists. `warp` takes rows of x, y, 1 from the first to the second."""

    pairs: np.ndarray
    warp: np.ndarray

    def reversed(self) -> "Repeats":
        return Repeats(self.pairs[:, ::-1], np.linalg.inv(self.warp))

    def moved(self, xy: np.ndarray) -> np.ndarray:
        return _warped(xy, self.warp)


def find_repeats(one: np.ndarray, other: np.ndarray, reach_m: float, pixel_m: float) -> Repeats:
    """Pair spots one to one, none further apart than about `reach_m`. Both lists are shaped (n, 2)."""
    pairs, noise_m = np.empty((0, 2), int), _NOISE_PX * pixel_m
    if not (len(one) and len(other)):
        return Repeats(pairs, np.eye(3))
    index = KDTree(other)
    seeds, shifts = _agreed(*_seed_shifts(one, index, reach_m, noise_m), noise_m)
    if not len(seeds):
        return Repeats(pairs, np.eye(3))
    warp = _fitted(seeds, shifts, reach_m)
    for _ in range(3):
        pairs, gaps_m = _mutually_nearest(_warped(one, warp), index)
        is_sure = len(pairs) >= _LEAST_TO_FIT and len(seeds) > 1
        limit_m = min(reach_m, max(2 * noise_m, 4 * np.median(gaps_m))) if is_sure else reach_m
        pairs = pairs[gaps_m <= limit_m]
        if not (is_sure and len(pairs)):
            break
        warp = _fitted(one[pairs[:, 0]], other[pairs[:, 1]] - one[pairs[:, 0]], reach_m)
    return Repeats(pairs, warp)


def _seed_shifts(
    one: np.ndarray, other: KDTree, reach_m: float, noise_m: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For a few spots, the shift that puts most of their neighbours on spots too, and how many it does."""
    own, rows = KDTree(one), []
    for seed in one[np.unique(np.linspace(0, len(one) - 1, _SEEDS).astype(int))]:
        gaps_m, near = other.query(seed, _CANDIDATES, distance_upper_bound=reach_m)
        shifts = other.data[near[np.isfinite(gaps_m)]] - seed
        if len(shifts):
            apart_m, around = own.query(seed, range(1, min(len(one), _NEIGHBOURS + 1) + 1))
            misses_m, _ = other.query(one[around] + shifts[:, None])
            # On an even pattern many shifts fit, and the smallest is the likeliest.
            fits = (misses_m <= noise_m + _STRAIN * apart_m).sum(axis=1) - 0.9 * gaps_m[
                : len(shifts)
            ] / reach_m
            rows.append([*seed, *shifts[fits.argmax()], fits.max()])
    table = np.reshape(rows, (-1, 5))
    return table[:, :2], table[:, 2:4], table[:, 4]


def _agreed(
    seeds: np.ndarray, shifts: np.ndarray, fits: np.ndarray, noise_m: float
) -> tuple[np.ndarray, np.ndarray]:
    """The seeds that agree with the best-supported one. The others may not be in both frames."""
    if not len(seeds):
        return seeds, shifts
    apart_m, differ_m = (np.linalg.norm(each[:, None] - each, axis=2) for each in (seeds, shifts))
    agree = differ_m <= 2 * noise_m + _STRAIN * apart_m
    chosen = agree[(agree @ fits**2).argmax()]
    return seeds[chosen], shifts[chosen]


def _fitted(xy: np.ndarray, shifts: np.ndarray, reach_m: float) -> np.ndarray:
    """The affine warp that gives these shifts. Spots that lie close together give only its translation."""
    centre, mean = xy.mean(axis=0), shifts.mean(axis=0)
    offsets = xy - centre
    slopes = np.linalg.solve(offsets.T @ offsets + reach_m**2 * np.eye(2), offsets.T @ (shifts - mean))
    warp = np.eye(3)
    warp[:2, :2] += slopes
    warp[2, :2] = mean - centre @ slopes
    return warp


def _mutually_nearest(one: np.ndarray, other: KDTree) -> tuple[np.ndarray, np.ndarray]:
    gaps_m, theirs = other.query(one)
    ours = np.flatnonzero(KDTree(one).query(other.data[theirs])[1] == np.arange(len(one)))
    return np.column_stack([ours, theirs[ours]]), gaps_m[ours]


def _warped(xy: np.ndarray, warp: np.ndarray) -> np.ndarray:
    return xy @ warp[:2, :2] + warp[2, :2]
