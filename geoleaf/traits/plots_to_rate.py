"""Which plots to rate, so that a calibration sees the whole range of the field."""

import numpy as np

from geoleaf.traits.calibration import Canopies

SUGGESTED_PLOTS = 30


def plots_to_rate(canopies: Canopies, rated: np.ndarray, count: int = SUGGESTED_PLOTS) -> np.ndarray:
    """Positions of unrated plots, most useful first: each is the least like any rated or chosen so far.

    Cover counts for half as much as disease, since it also varies between healthy plots.
    """
    points = _points(canopies)
    open_to_choose = canopies.measured & ~rated
    distances = 10 - points[:, :2].sum(axis=1)  # with nothing rated, start at the healthiest
    for point in points[rated & canopies.measured]:
        distances = np.minimum(distances, np.linalg.norm(points - point, axis=1))
    chosen: list[int] = []
    while len(chosen) < count and open_to_choose.any():
        # The fits learn from full canopies, so thin ones get at most a fifth of the places.
        enough_thin = canopies.thin[chosen].sum() >= count // 5
        merit = np.where(canopies.thin & enough_thin, -1, distances)
        chosen.append(int(np.argmax(np.where(open_to_choose, merit, -2))))
        open_to_choose[chosen[-1]] = False
        distances = np.minimum(distances, np.linalg.norm(points - points[chosen[-1]], axis=1))
    return np.array(chosen, int)


def _points(canopies: Canopies) -> np.ndarray:
    """Place the plots by their fractions or, if there are none, by their predictors' ranks."""
    if not canopies.needs_shares:
        ranks = canopies.predictors.rank(pct=True).fillna(0.5).to_numpy()
        return np.asarray(ranks / np.sqrt(max(1, ranks.shape[1])))
    points = canopies.features * [1, 1, 0.5]
    points[~canopies.has_shares, 1] = 1  # bare soil lies beyond the dead plots, not beside the healthy
    return np.asarray(points)
