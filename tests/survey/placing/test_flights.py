"""The rules that place a trial's flights, with the image searches replaced by their true answers."""

import dataclasses

import numpy as np
import pytest

from geoleaf.plots.ground_move import GroundMove
from geoleaf.survey.placing.field import Field, Place
from geoleaf.survey.placing.flights import place_flights
from geoleaf.survey.placing.searches import Flight, Searches
from tests.support.row_crops import RowCrop

SPACING = (1.5, 4.0)
FIELD = Field(RowCrop(turn_deg=0, columns=10, ranges=10).plots().geometry)


class EndlessRows(Searches):
    """Flights over rows with no edges. `truths` has the move that puts the plots right on each."""

    def __init__(self, truths, strangers=(), closed=()):
        super().__init__(FIELD, {})
        self.truths = dict(zip("abcdefgh", truths, strict=False))
        self.strangers = strangers
        self.closed = closed

    def link(self, earlier, later):
        if {earlier.name, later.name} & set(self.strangers):
            return "the two flights have too little in common"
        return Place(self.truths[earlier.name].undone().then(self.truths[later.name]), "proven", True, "")

    def on_rows(self, flight, start=None):
        if flight.name in self.closed:
            return "no rows can be seen"
        truth, begin = self.truths[flight.name], start.shift if start else 0
        steps = np.round(((begin - truth.shift) / FIELD.axes).real / SPACING)
        move = GroundMove.of(complex((steps * SPACING) @ FIELD.axes)).then(truth)
        return Place(move, "unproven" if abs(move.shift - begin) < 0.37 else "open", True, "", SPACING)

    def outcomes(self, known=()):
        flights = [
            Flight(name, name, list, truth if name in known else None) for name, truth in self.truths.items()
        ]
        return [self._outcome(name, each) for name, each in place_flights(flights, self).items()]

    def _outcome(self, name, placement):
        if placement.identity == "open":
            return "refused"
        return "right" if FIELD.furthest_m(placement.move, self.truths[name]) < 0.1 else "wrong"


def drifts(rng, count):
    shifts = 2 * np.sqrt(rng.random(count)) * np.exp(2j * np.pi * rng.random(count))
    return [dataclasses.replace(GroundMove.of(each), clockwise_deg=rng.uniform(-1, 1)) for each in shifts]


def test_moves_compose_and_reverse():
    rng = np.random.default_rng(0)
    points = rng.normal(0, 30, 5) + 1j * rng.normal(0, 30, 5)
    for first, second in zip(drifts(rng, 20), drifts(rng, 20), strict=True):
        assert first.then(second).apply(points) == pytest.approx(second.apply(first.apply(points)))
        assert first.undone().apply(first.apply(points)) == pytest.approx(points)
        assert FIELD.furthest_m(GroundMove.between(points, first.apply(points)), first) < 1e-9


def test_one_flight_that_the_user_vouches_for_places_all_the_rest():
    assert EndlessRows(drifts(np.random.default_rng(1), 8)).outcomes(known="e") == ["right"] * 8


def test_surveyed_plots_are_mostly_found_by_the_mean_of_eight_flights_and_seldom_mistaken():
    rng = np.random.default_rng(2)
    outcomes = [EndlessRows(drifts(rng, 8)).outcomes()[0] for _ in range(200)]
    assert outcomes.count("right") >= 130 and outcomes.count("wrong") <= 4


def test_plots_drawn_on_one_flight_are_never_moved_to_the_mean_of_the_others():
    rng = np.random.default_rng(3)
    for _ in range(100):
        moves = drifts(rng, 6)
        assert "wrong" not in EndlessRows([moves[2].undone().then(each) for each in moves]).outcomes()


def test_two_flights_one_plot_apart_are_not_chosen_between():
    assert EndlessRows([GroundMove(), GroundMove(1.5, 0)]).outcomes() == ["refused"] * 2


def test_a_flight_that_matches_no_other_is_refused_and_the_chain_goes_past_it():
    truths = [GroundMove(), GroundMove(1.5, 0), GroundMove(-1, 1), GroundMove(0.7, 0.2)]
    assert EndlessRows(truths, strangers="b").outcomes(known="a") == ["right", "refused", "right", "right"]


def test_flights_that_do_not_drift_need_no_link_and_no_rows():
    still = [GroundMove(0.02, 0.01 * each) for each in range(4)]
    assert EndlessRows(still, strangers="a", closed="a").outcomes() == ["right"] * 4
    assert EndlessRows(still, closed="abcd").outcomes() == ["right"] * 4
    assert EndlessRows([*still, GroundMove(1, 0)], closed="abcde").outcomes() == ["refused"] * 5
