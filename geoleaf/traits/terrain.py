"""The ground under a canopy, as a smooth surface through points where it shows."""

import numpy as np
import scipy

LEAST_POINTS = 4
_NEIGHBOURS = 24
_ROUNDS = 8
_LEAST_TOLERANCE_M = 0.04
_SLOPE_DAMPING_M2 = 0.5


class Terrain:
    """Local planes through points shaped (n, 3), in metres.

    A surface model bridges narrow gaps between plants, so ground that is seen there lies too high.
    Points above their neighbours' surface are therefore dropped readily, and pits only if they are deep.
    """

    def __init__(self, points: np.ndarray) -> None:
        kept = np.ones(len(points), bool)
        self._fit(points)
        for _ in range(_ROUNDS):
            errors = points[:, 2] - self.levels_m(points[:, :2])
            usual_m = float(np.median(np.abs(errors[kept])))
            above_m = max(_LEAST_TOLERANCE_M, usual_m)
            kept = (errors <= above_m) & (errors >= -10 * above_m)
            if kept.sum() < LEAST_POINTS:
                break
            self._fit(points[kept])

    def levels_m(self, xy: np.ndarray) -> np.ndarray:
        """Return the level of the ground at each position."""
        distances, near = self._tree.query(xy, range(1, min(_NEIGHBOURS, self._tree.n) + 1))
        weights = (1 - (distances / (1.05 * distances[:, -1:] + 1e-6)) ** 3) ** 3
        weights /= weights.sum(axis=1, keepdims=True)
        terms = _with_ones(self._tree.data[near] - xy[:, None])
        weighted = (terms * weights[..., None]).transpose(0, 2, 1)
        # Points along one alley say nothing of the slope across it, which then stays the whole field's.
        normal = weighted @ terms + np.diag([0, _SLOPE_DAMPING_M2, _SLOPE_DAMPING_M2])
        local = np.linalg.solve(normal, weighted @ self._residuals_m[near][..., None])[:, 0, 0]
        return np.asarray(local + _with_ones(xy - self._centre) @ self._plane)

    def distances_m(self, xy: np.ndarray) -> np.ndarray:
        """Return how far each position is from the nearest point of ground."""
        return np.asarray(self._tree.query(xy)[0])

    def _fit(self, points: np.ndarray) -> None:
        self._tree = scipy.spatial.KDTree(points[:, :2])
        self.usual_level_m = float(np.median(points[:, 2]))
        self._centre = points[:, :2].mean(axis=0)
        terms = _with_ones(points[:, :2] - self._centre)
        damping = np.diag([0, _SLOPE_DAMPING_M2, _SLOPE_DAMPING_M2])
        self._plane = np.linalg.solve(terms.T @ terms + damping, terms.T @ points[:, 2])
        self._residuals_m = points[:, 2] - terms @ self._plane


def _with_ones(offsets: np.ndarray) -> np.ndarray:
    return np.concatenate([np.ones((*offsets.shape[:-1], 1)), offsets], axis=-1)
