import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from geoleaf.scenes.frames.repeats import find_repeats
from tests.support import blobs

SPOTS = blobs.scattered(400, (0, 0), (2, 2), 0.03)


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.floats(-0.2, 0.2), st.floats(-1.5, 1.5), st.floats(0.99, 1.01))
def test_spots_are_paired_across_an_error_larger_than_their_spacing(seed, shift_m, turn_deg, scale):
    rng, turn = np.random.default_rng(seed), np.exp(1j * np.radians(turn_deg)) * scale
    moved = (SPOTS - 1) @ [[turn.real, turn.imag], [-turn.imag, turn.real]] + 1 + (shift_m, 0.1)
    moved += rng.normal(0, 0.001, moved.shape)
    one, other = (np.flatnonzero(rng.random(len(SPOTS)) < 0.85) for _ in range(2))  # each frame misses some
    pairs = find_repeats(SPOTS[one], moved[other], 0.35, 0.002).pairs
    np.testing.assert_array_equal(one[pairs[:, 0]], np.intersect1d(one, other))
    np.testing.assert_array_equal(other[pairs[:, 1]], np.intersect1d(one, other))


def test_an_even_pattern_takes_the_smallest_shift_that_fits():
    spots = np.indices((12, 12)).reshape(2, -1).T * 0.1
    pairs = find_repeats(spots, spots + np.array([0.03, -0.02]), 0.35, 0.002).pairs
    assert pairs.tolist() == [[number, number] for number in range(144)]


@pytest.mark.parametrize(("other", "count"), [([[0.2, 0]], 1), ([[0.5, 0]], 0), ([], 0)])
def test_a_lone_spot_is_paired_only_within_reach(other, count):
    assert len(find_repeats(np.zeros((1, 2)), np.reshape(other, (-1, 2)), 0.35, 0.002).pairs) == count
