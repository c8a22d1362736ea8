"""Deciding which parts are one lesion, from the pairs of them that meet."""

from typing import NamedTuple

import numpy as np
import scipy


class Rim(NamedTuple):
    """Points at which lesions may go on in another raster, and the lesion that each is of."""

    points: np.ndarray
    owners: np.ndarray


def linked(count: int, pairs: np.ndarray) -> np.ndarray:
    """A group number for each part, shared by all that a chain of pairs leads to."""
    graph = scipy.sparse.coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), shape=(count, count))
    return scipy.sparse.csgraph.connected_components(graph, directed=False)[1]


def matched(views: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """As `linked`, taking the pairs in order, and never joining two objects that one view told apart."""
    groups: dict[int, dict[int, int]] = {}
    accepted = np.zeros(len(pairs), bool)
    for place, pair in enumerate(pairs.tolist()):
        one, other = (groups.setdefault(part, {int(views[part]): part}) for part in pair)
        if one.keys().isdisjoint(other):
            one.update(other)
            groups.update(dict.fromkeys(other.values(), one))
            accepted[place] = True
    return linked(len(views), pairs[accepted])


def touching(one: Rim, other: Rim, reach: float) -> tuple[np.ndarray, np.ndarray]:
    """The pairs of owners whose points come within reach, and at how many points each pair does."""
    tree, other_tree = (scipy.spatial.KDTree(rim.points) for rim in (one, other))
    near = tree.sparse_distance_matrix(other_tree, reach, output_type="ndarray")
    pairs = np.column_stack([one.owners[near["i"]], other.owners[near["j"]]])
    return np.unique(pairs, axis=0, return_counts=True)
