"""Finding the plots' place on one flight of a group whose flights are registered to one another.

Rows fit equally well one plot away. The field's edges can rule that out. Where they do not, there are two
clues. Plots that were drawn on a flight still fit it. Plots that were surveyed lie nearest to the mean of
the flights' positions, because each flight has its own GPS error. If the clues disagree, nothing is chosen.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from geoleaf.plots.ground_move import GroundMove
from geoleaf.survey.placing.field import Place
from geoleaf.survey.placing.searches import Flight, Searches

STEADY_SHARE = 0.25
"""Of a plot's width: positions that differ by less than this agree."""
_DRAWN_ON_SHARE = 0.15
"""Of a plot's width: plots whose every corner is this near its place may have been drawn on that flight."""
_LEAST_ODDS = 20.0
_CUT_BY_EYE_SHARE = 0.3
"""Flights whose outlines agree this much better than their positions were each cut to the trial itself, so
the middles of their outlines say more than their GPS does."""
_BY_MEAN = (
    "The plots went to the rows on which the flights' positions centre. Their identity is unproven: the "
    "field's edges do not confirm the place."
)
_DISPUTED = "The plots fit the rows in several places, and the flights do not agree on which is right."


def find_anchor(group: Mapping[Flight, GroundMove], searches: Searches) -> tuple[Flight, Place]:
    """Choose a flight and the plots' place on it. The place's identity is `open` if none can be chosen.

    `group` has each flight, in order of date, with the move from some common ground to its own. The
    earliest flight that will do is chosen, so that a later flight seldom moves the plots of the others.
    """
    found = {flight: searches.on_rows(flight) for flight in group}
    fits = {flight: place for flight, place in found.items() if isinstance(place, Place)}
    if not fits:
        first = next(iter(group))
        return first, _as_drawn(group, str(found[first]), searches)

    def agreeing(anchor: Flight, place: Place, among: list[Flight]) -> list[Flight]:
        most_m = STEADY_SHARE * min(each or searches.field.plot_width_m for each in place.spacing_m)
        here = place.move.then(group[anchor].undone())
        return [each for each in among if abs(here.then(group[each]).shift - fits[each].move.shift) <= most_m]

    # One late flight proves nothing alone: disease may have emptied an outer line of plots.
    proven = [flight for flight, place in fits.items() if place.identity == "proven"]
    for flight in proven:
        if 2 * len(agreeing(flight, fits[flight], proven)) > len(fits):
            return flight, fits[flight]

    anchor = next(iter(fits))
    to_anchor = {flight: move.undone().then(group[anchor]) for flight, move in group.items()}
    drawn = np.array([move.shift for move in to_anchor.values()])
    place, odds = _nearest_to_mean(anchor, fits[anchor], drawn, searches)
    middles = [
        fit.cutout_middle.then(to_anchor[each]).shift for each, fit in fits.items() if fit.cutout_middle
    ]
    if odds < _LEAST_ODDS and len(middles) > 2 and np.std(middles) < _CUT_BY_EYE_SHARE * np.std(drawn):
        place, odds = _nearest_to_mean(anchor, fits[anchor], np.array(middles), searches)
    voters = [flight for flight, fit in fits.items() if fit.identity != "open"]
    backers = agreeing(anchor, place, voters)
    rivals = [flight for flight in voters if flight not in backers]

    def is_strong(votes: list[Flight]) -> bool:
        """Whether flights show more than one flight could by chance."""
        exact_m = _DRAWN_ON_SHARE * searches.field.plot_width_m
        return 2 * len(votes) > len(group) or any(
            fits[each].identity == "proven" or searches.field.furthest_m(fits[each].move) <= exact_m
            for each in votes
        )

    if is_strong(rivals) or not (odds >= _LEAST_ODDS or is_strong(backers)):
        return anchor, replace(place, identity="open", evidence=_DISPUTED)
    if anchor in backers:
        return anchor, fits[anchor]
    return anchor, replace(place, identity="unproven", evidence=_BY_MEAN)


def _as_drawn(group: Mapping[Flight, GroundMove], reason: str, searches: Searches) -> Place:
    """With no rows to go by, the plots stay as drawn, provided that the flights lie on one another."""
    most_m = STEADY_SHARE * searches.field.plot_width_m
    if all(searches.field.furthest_m(move) <= most_m for move in group.values()):
        return Place(GroundMove(), "unproven", False, f"The plots are used as drawn, because {reason}.")
    evidence = (
        f"The flights are offset from one another, and the plots fit none for certain, because {reason}."
    )
    return Place(GroundMove(), "open", False, evidence)


def _nearest_to_mean(
    anchor: Flight, fit: Place, drawn: np.ndarray, searches: Searches
) -> tuple[Place, float]:
    """Return the place on rows nearest to the mean of some positions, and its odds against the next nearest.

    The odds take the positions as normal errors of unknown size, which gives Student's distribution.
    """
    axes = searches.field.axes
    spacing_m = np.array(fit.spacing_m)
    has_rivals = spacing_m > 0
    offsets_m = ((drawn.mean() - fit.move.shift) / axes).real
    steps = np.round(offsets_m / np.where(has_rivals, spacing_m, np.inf))
    nearest_m = np.abs(offsets_m - steps * spacing_m)[has_rivals]
    next_m = spacing_m[has_rivals] - nearest_m
    scatter = float((np.abs(drawn - drawn.mean()) ** 2).sum()) / len(drawn) + 1e-6
    ratios = ((scatter + next_m**2) / (scatter + nearest_m**2)) ** (len(drawn) - 0.5)
    odds = float(ratios.min(initial=np.inf)) if len(drawn) > 2 else 1.0
    if not steps.any():
        return fit, odds
    start = fit.move.then(GroundMove.of(complex((steps * spacing_m) @ axes)))
    there = searches.on_rows(anchor, start)
    if (
        isinstance(there, str)
        or abs(there.move.shift - start.shift) > STEADY_SHARE * spacing_m[has_rivals].min()
    ):
        return fit, 1.0
    return there, odds
