import numpy as np

from geoleaf.traits.terrain import Terrain


def hills(xy):
    return 50 + 0.05 * xy[:, 0] + 0.3 * np.sin(xy[:, 1] / 15)


def test_the_ground_follows_hills_and_ignores_bridged_gaps_and_pits():
    random = np.random.default_rng(0)
    xy = np.mgrid[0:60:2.0, 0:60:2.0].reshape(2, -1).T + random.uniform(0, 2, (900, 2))
    levels = hills(xy) + random.normal(0, 0.01, 900)
    levels += (random.random(900) < 0.4) * random.uniform(0.15, 0.5, 900)
    levels[::90] -= 2
    plots = random.uniform(3, 57, (200, 2))
    errors = Terrain(np.c_[xy, levels]).levels_m(plots) - hills(plots)
    assert np.quantile(np.abs(errors), 0.95) < 0.03
