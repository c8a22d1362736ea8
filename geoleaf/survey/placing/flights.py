"""Placing a trial's plots on every flight.

Each flight is registered to its nearest in time, which links the flights into groups that share their
ground. The plots then need a place on only one flight of a group. See `anchor` for how that is found.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from geoleaf.core.events import Listener, ignore, tracked
from geoleaf.plots.ground_move import GroundMove
from geoleaf.plots.rigid import Identity
from geoleaf.survey.placing.anchor import STEADY_SHARE, find_anchor
from geoleaf.survey.placing.field import Place
from geoleaf.survey.placing.searches import Flight, Searches

_EARLIER_FLIGHTS_TRIED = 3
_NEGLIGIBLE_SHARE = 0.05
"""Of a plot's width. A smaller move is within the search's own error, and is not made."""

_Links = dict[Flight, dict[Flight, GroundMove]]


@dataclass(frozen=True)
class Placement:
    """Where the plots go on one flight. With an `open` identity it has no place, and `move` is none."""

    move: GroundMove
    identity: Identity
    evidence: str
    anchor: str
    """The name of the flight on which the place was found, and on which to check it."""


def place_flights(
    flights: Sequence[Flight], searches: Searches, progress: Listener = ignore
) -> dict[str, Placement]:
    """Return each flight's placement by its name. The flights are in order of date."""
    links = _link(flights, searches, progress)
    given = {
        flight: Placement(flight.known, "proven", "The trial file says that the plots fit it.", flight.name)
        for flight in flights
        if flight.known is not None
    }
    placed = _spread(given, links)
    for group in _groups([flight for flight in flights if flight not in placed], links, searches):
        anchor, place = find_anchor(group, searches)
        if place.identity == "unproven" and not _may_be_trusted(place, placed, searches):
            place = replace(
                place, identity="open", evidence="It matches none of the flights that were placed."
            )
        if place.identity == "open":
            placed |= dict.fromkeys(group, Placement(GroundMove(), "open", place.evidence, anchor.name))
        else:
            placed |= _spread(
                {anchor: Placement(place.move, place.identity, place.evidence, anchor.name)}, links
            )
    least_m = _NEGLIGIBLE_SHARE * searches.field.plot_width_m
    return {
        flight.name: placed[flight]
        if searches.field.furthest_m(placed[flight].move) > least_m
        else replace(placed[flight], move=GroundMove())
        for flight in flights
    }


def _link(flights: Sequence[Flight], searches: Searches, progress: Listener) -> _Links:
    """Register each flight to the one before it, and to earlier ones that it is not yet linked with."""
    links: _Links = {flight: {} for flight in flights}
    for number, flight in tracked(enumerate(flights), "Registering the flights", len(flights), progress):
        for earlier in flights[max(0, number - _EARLIER_FLIGHTS_TRIED) : number][::-1]:
            if earlier in _reached(flight, links) or (earlier.known and flight.known):
                continue
            if isinstance(link := searches.link(earlier, flight), Place):
                links[earlier][flight] = link.move
                links[flight][earlier] = link.move.undone()
    return links


def _spread(anchors: Mapping[Flight, Placement], links: _Links) -> dict[Flight, Placement]:
    """Carry placements along the links. Each flight takes that of the anchor fewest links away."""
    placed = dict(anchors)
    queue = list(anchors)
    for source in queue:
        for flight, move in links[source].items():
            if flight not in placed:
                placed[flight] = replace(
                    placed[source],
                    move=placed[source].move.then(move),
                    evidence=f"Registered to {source.name}.",
                )
                queue.append(flight)
    return placed


def _reached(first: Flight, links: _Links) -> dict[Flight, GroundMove]:
    """Return the flights linked with one, each with the move from that one's ground to its own."""
    start = Placement(GroundMove(), "open", "", first.name)
    return {flight: each.move for flight, each in _spread({first: start}, links).items()}


def _groups(flights: Sequence[Flight], links: _Links, searches: Searches) -> list[dict[Flight, GroundMove]]:
    """Split flights into linked groups, each in order of date. Those that show most rows come first."""
    groups: list[dict[Flight, GroundMove]] = []
    for first in flights:
        if not any(first in group for group in groups):
            reached = _reached(first, links)
            groups.append({flight: reached[flight] for flight in flights if flight in reached})
    return sorted(
        groups,
        key=lambda group: (-sum(isinstance(searches.on_rows(each), Place) for each in group), -len(group)),
    )


def _may_be_trusted(place: Place, placed: Mapping[Flight, Placement], searches: Searches) -> bool:
    """Whether an unproven place may stand, on flights that are linked with none of those already placed.

    The user checks one flight only. So a second group is trusted only where the drone has shown that it
    does not drift.
    """
    moves = [each.move for each in placed.values() if each.identity != "open"]
    most_m = STEADY_SHARE * searches.field.plot_width_m
    is_steady = len(moves) > 1 and all(
        searches.field.furthest_m(each) <= most_m for each in [*moves, place.move]
    )
    return is_steady or not moves
