"""Counting a lesion once, however many frames show it.

Each piece of ground is counted in the frame that sees it best, so more overlap adds no false lesions. Where
two frames' pieces meet, their lesions are paired first, and the better sighting of each pair is kept.
"""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely
from pyproj import CRS

from geoleaf.core import ground
from geoleaf.core.card import ModelCard
from geoleaf.core.events import Listener, tracked
from geoleaf.core.observation import Lesions
from geoleaf.scenes.frames.pieces import PlotCutter
from geoleaf.scenes.frames.placement import Placement
from geoleaf.scenes.frames.repeats import find_repeats
from geoleaf.scenes.frames.surface import on_surface
from geoleaf.survey.ground_lesions import Placed, together
from geoleaf.traits.lesions import lesion_rows

_ERRORS_IN_REACH, _LEAST_REACH_PX = 3, 30
_EDGE_SHARE = 0.05
"""This near a frame's edge, a lesion may be cut short."""
_EDGE_COST, _POOR_COST = 10, 100
_NO_LESIONS = Lesions(np.empty(0, int), np.empty(0), np.empty(0), np.empty((0, 2)), np.empty((0, 4)))


@dataclass(frozen=True, eq=False)
class _View:
    """A frame. Its lesions are on disk, since a flight can hold many more sightings than lesions."""

    number: int
    image: str
    placement: Placement
    step: tuple[float, float]
    trusted: shapely.Geometry
    """The ground on which it may count lesions."""
    cost_per_m: float
    error_m: float
    file: Path

    def centres(self) -> np.ndarray:
        with np.load(self.file) as stored:
            return stored["xy"]

    def least_costs(self, xy: np.ndarray, reach_m: float = 0.0) -> np.ndarray:
        """Within this reach of each point. A cost is the ground size of a pixel, and more for a poor view."""
        rays = on_surface(xy, self.placement.surface) - self.placement.camera.position_m
        return self.cost_per_m * (np.linalg.norm(rays, axis=1) - reach_m)

    def costs(self, xy: np.ndarray) -> np.ndarray:
        costs, inside = np.full(len(xy), np.inf), shapely.contains_xy(self.trusted, xy)
        if inside.any():
            pixels, size = self.placement.to_pixels(xy[inside]), self.placement.camera.lens.size
            margins = np.minimum(pixels, size - pixels).min(axis=1) / (_EDGE_SHARE * min(size))
            at_edge = np.where(margins < 0, np.inf, (1 - margins).clip(min=0))
            costs[inside] = self.least_costs(xy[inside]) * (1 + _EDGE_COST * at_edge)
        return costs


class FrameLesions:
    """`scratch` is an empty folder. With no plots, every placed frame takes part."""

    def __init__(self, cutter: PlotCutter | None, card: ModelCard, scratch: Path) -> None:
        self._cutter, self._card, self._scratch = cutter, card, scratch
        self._views: list[_View] = []

    def add(
        self, image: str, placement: Placement, lesions: Lesions, step: tuple[float, float], *, is_poor: bool
    ) -> None:
        if (trusted := self._trusted(placement)) is None:
            return
        file = self._scratch / f"{len(self._views)}.npz"
        xy = placement.to_ground(lesions.centres * step) if len(lesions) else lesions.centres
        np.savez(file, xy=xy, **vars(lesions))
        range_m = placement.height_m / placement.steepness(placement.centre[None])[0]
        cost_per_m = placement.gsd_m / range_m * (_POOR_COST if is_poor else 1)
        self._views.append(
            _View(len(self._views), image, placement, step, trusted, cost_per_m, placement.error_m, file)
        )

    def finish(self, plane: CRS | None, crs: CRS, progress: Listener) -> Placed:
        index = shapely.STRtree([view.trusted for view in self._views])
        widest_m = max((_reach_m(view, view) for view in self._views), default=0.0)
        parts = [Placed(lesion_rows(_NO_LESIONS, self._card, "", (1, 1), math.nan), np.empty((0, 2)))]
        for view in tracked(self._views, "Matching lesions", len(self._views), progress):
            near = index.query(view.trusted, predicate="dwithin", distance=widest_m)
            rivals = [self._views[number] for number in near if number != view.number]
            rivals.sort(key=lambda rival: math.dist(rival.placement.nadir, view.placement.nadir))
            if len(kept := _seen_best(view, rivals)):
                parts.append(self._placed(view, kept))
        rows, xy = together(parts)
        return Placed(rows, ground.reproject(xy, plane or crs, crs))

    def _placed(self, view: _View, kept: np.ndarray) -> Placed:
        with np.load(view.file) as stored:
            lesions = Lesions(*(stored[name][kept] for name in vars(_NO_LESIONS)))
            xy = stored["xy"][kept]
        gsds_m = view.placement.gsds_m(xy) * math.sqrt(math.prod(view.step))
        rows = lesion_rows(lesions, self._card, view.image, view.step, gsds_m)
        return Placed(rows, xy)

    def _trusted(self, placement: Placement) -> shapely.Geometry | None:
        """Its footprint, but for the plots that it cannot place and the ground round them."""
        trusted = placement.footprint.buffer(0.02 * math.sqrt(placement.footprint.area))
        if self._cutter is not None:
            pieces = self._cutter.cut(placement)
            if not len(pieces.plots) or not (is_sure := self._cutter.trusted(pieces, placement)).any():
                return None
            if not is_sure.all():
                sure, unsure = (shapely.union_all(pieces.shapes[each]) for each in (is_sure, ~is_sure))
                trusted = trusted.difference(unsure.buffer(placement.error_m).difference(sure))
        shapely.prepare(trusted)
        return trusted


def _reach_m(one: _View, other: _View) -> float:
    """How far apart two frames may put one lesion."""
    least_m = _LEAST_REACH_PX * max(one.placement.gsd_m, other.placement.gsd_m)
    return max(_ERRORS_IN_REACH * math.hypot(one.error_m, other.error_m), least_m)


def _seen_best(view: _View, rivals: list[_View]) -> np.ndarray:
    """The positions of a frame's lesions that no other frame has a better view of."""
    xy = view.centres()
    costs = view.costs(xy)
    kept = np.flatnonzero(np.isfinite(costs))
    for rival in rivals:
        if not len(kept):
            break
        if (rival.least_costs(xy[kept], _reach_m(view, rival)) <= costs[kept]).any():
            theirs = rival.costs(_as_placed_by(rival, view, xy)[kept])
            kept = kept[costs[kept] <= theirs if view.number < rival.number else costs[kept] < theirs]
    return kept


def _as_placed_by(rival: _View, view: _View, xy: np.ndarray) -> np.ndarray:
    """Where the rival puts each of a frame's lesions, or would if it had found it."""
    reach_m, rival_xy = _reach_m(view, rival), rival.centres()
    ours = np.flatnonzero(shapely.contains_xy(rival.placement.footprint.buffer(reach_m), xy))
    theirs = rival_xy[shapely.contains_xy(view.placement.footprint.buffer(reach_m), rival_xy)]
    pixel_m = max(each.placement.gsd_m * max(1, *each.step) for each in (view, rival))
    if view.number < rival.number:  # always the same way round, so that both come to the same pairs
        repeats = find_repeats(xy[ours], theirs, reach_m, pixel_m)
    else:
        repeats = find_repeats(theirs, xy[ours], reach_m, pixel_m).reversed()
    moved = repeats.moved(xy)
    moved[ours[repeats.pairs[:, 0]]] = theirs[repeats.pairs[:, 1]]
    return moved
