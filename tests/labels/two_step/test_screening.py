import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from geoleaf.labels.two_step.screening import Pair, screen


def screened(*teams, **named):
    """Each team shares a lesion. Workers in capitals are careful, and agree with each other alone."""
    pairs = [
        Pair(str(k), a, b, 0.8 if (a + b).isupper() else 0.1)
        for k, team in enumerate(teams)
        for a, b in itertools.combinations(team, 2)
    ]
    return {each.name: each for each in screen("".join(teams), pairs, 0.5, **named)}


def test_a_random_worker_does_not_drag_the_other_two_down():
    workers = screened("ABr", "ABr")
    assert [each.standing for each in workers.values()] == ["ok", "ok", "flagged"]
    assert (workers["A"].mean_iou, workers["A"].screened_iou) == pytest.approx((0.45, 0.8))


def test_someone_who_met_only_random_workers_is_not_blamed():
    workers = screened("ABr", "ABs", "Crs")
    assert [workers[name].standing for name in "Crs"] == ["unconfirmed", "flagged", "flagged"]


def test_a_disagreement_between_two_does_not_say_who_is_wrong():
    assert {each.standing for each in screened("Ar").values()} == {"unconfirmed"}


def test_a_review_overrules_the_screening():
    workers = screened("ABr", "ABC", trusted=["r"], rejected=["C"])
    assert {name for name, each in workers.items() if each.is_used} == {"A", "B", "r"}


@given(st.lists(st.permutations("ABCDErst").map(lambda names: "".join(names[:3])), min_size=1, max_size=12))
def test_a_careful_worker_is_never_flagged_whoever_they_are_teamed_with(teams):
    workers = screened(*teams)
    assert not [name for name, each in workers.items() if name.isupper() and not each.is_used]
    assert not [name for name, each in workers.items() if name.islower() and each.standing == "ok"]
