"""Laying a layout on the rows and alleys of one flight. Lengths here are in pixels."""

from typing import NamedTuple

import cv2
import numpy as np
import scipy  # scipy.signal then loads on first use, which saves `score` half a second

from geoleaf.core.grid import Window
from geoleaf.plots.cells import Cells
from geoleaf.plots.field_edges import AxisPlace, Ground, refuse_if_edges_object, settle_axis, unbroken_green
from geoleaf.plots.rigid import Move, RigidFit, Search, Unsettled

_EDGE_SOFTNESS = 0.1
_LEAST_COVER = 0.02
_LEAST_PLOTS = 3
_LEAST_CONTRAST = 0.1
"""How much barer than the whole of a cell its edges must be: 1 is plain soil."""
_LEAST_AGREEMENT = 0.75
"""The share of plots with crop that must show that contrast."""
_PLAIN_CONTRAST, _PLAIN_COVER = 0.8, 0.15
_CHANCE = 1e-5
_RIVAL_SHARE = 0.5
_ALREADY_THERE = 0.25
"""A layout sits on a place if it is within this share of the way to the next one."""


class _Template(NamedTuple):
    """Where crop should be: anywhere in a cell, but least of all at its edges."""

    labels: np.ndarray
    """Each pixel's cell, from 1, and 0 outside them all."""
    axes: np.ndarray
    """One picture for each axis, which sums to 0 over every cell, so that a dead plot has no pull."""

    @property
    def edges(self) -> list[np.ndarray]:
        """For each axis, the outer twenty-fifth of every cell."""
        return [each < 0.5 * each.min() for each in self.axes]


class _Peaks(NamedTuple):
    """Each axis's own match with the crop, at every whole shift."""

    scores: list[np.ndarray]
    search: Search

    def places(self, shift: np.ndarray, axis: int) -> np.ndarray | None:
        """The shifts along an axis, from this one, that put the plots on rows."""
        line = self._line(shift, axis)
        peaks = scipy.signal.find_peaks(line, _RIVAL_SHARE * line.max(), prominence=0.3 * line.max())[0]
        return peaks - self.search.reach[axis] if len(peaks) else None

    def faint_places(self, shift: np.ndarray, axis: int) -> np.ndarray:
        """The shifts along an axis that show any sign of rows, however weak."""
        return scipy.signal.find_peaks(self._line(shift, axis))[0] - self.search.reach[axis]

    def _line(self, shift: np.ndarray, axis: int) -> np.ndarray:
        x, y = shift + self.search.reach
        return self.scores[0][y] if axis == 0 else self.scores[1][:, x]


def fit_to_rows(
    cells: Cells, crop: np.ndarray, valid: np.ndarray, reach: tuple[int, int], max_shift: float | None
) -> RigidFit:
    """`crop` and `valid` are each pixel's share of plants and of imagery, in the plane of the cells."""
    template = _template(cells, crop.shape)
    inside, whole = template.labels > 0, Window(0, 0, *crop.shape[::-1])
    if crop.sum() < _LEAST_COVER * max(valid[inside].sum(), 1):
        raise Unsettled("there is almost no crop to be seen")
    open_ground = ~unbroken_green(crop, valid, cells.pitch)
    crop = crop * open_ground
    search = _search(template, crop, valid * open_ground, reach)
    move = search.best_move()
    weeds = _weed_cover(template, move.under(crop, whole), move.under(valid * open_ground, whole))
    turned = move.shifted_to(np.zeros(2))
    ground = Ground.of(
        inside,
        turned.under(crop - weeds * valid * open_ground, whole),
        turned.under(valid, whole),
        cells.pitch,
    )
    peaks = _Peaks([search._replace(template=each).scores(move.turn_rad) for each in template.axes], search)
    rough = _rough_shift(peaks, ground, max_shift)

    def rows_at(place: Move) -> np.ndarray:
        return _axes_with_rows(template, search.window, place, crop, valid)

    has_rows = rows_at(move) | rows_at(move.shifted_to(rough))
    if not has_rows.any():
        raise Unsettled(
            "no rows or alleys with the layout's spacing can be seen: the canopy may be closed or too thin, "
            "or the layout's counts may be wrong"
        )
    shift = rough.copy()
    settled: dict[int, AxisPlace] = {}
    for axis in np.argsort(~has_rows):
        places = peaks.places(shift, axis) if has_rows[axis] else None
        if places is not None:
            refuse_if_edges_object(ground, shift, axis, places, peaks.faint_places(shift, axis))
        settled[axis] = settle_axis(ground, shift, axis, places, reach[axis], max_shift)
        shift[axis] = settled[axis].shift
    seen_axes = search._replace(template=template.axes[has_rows].sum(axis=0))
    move = seen_axes.refined(move.shifted_to(shift), has_rows)
    if (has_rows & ~rows_at(move)).any():
        raise Unsettled("the rows that match the layout are not where the field's edges put it")
    return _explained(move, [settled[0], settled[1]], cells.pitch.min(), bool(has_rows.all()))


def _explained(move: Move, axes: list[AxisPlace], plot_width: float, has_rows: bool) -> RigidFit:
    identities = {each.identity for each in axes}
    spacing = (axes[0].spacing, axes[1].spacing)
    if identities == {"proven"} and has_rows:
        evidence = "The plots sit on the rows, and the field's edges or gaps rule out any other place."
        return RigidFit(move, "proven", evidence)
    if identities == {"proven"}:
        return RigidFit(
            move, "proven", "One direction shows no gaps, and was set by the field's edges alone.", False
        )
    # A layout that is far off along one axis has drifted, and is on rows along the other by chance.
    was_there = all(
        abs(shift) <= _ALREADY_THERE * min(step or np.inf, plot_width)
        for shift, step in zip(move.shift, spacing, strict=True)
    )
    action = "already sat on rows, and were refined there" if was_there else "went to the nearest rows"
    evidence = (
        f"The plots {action}. Their identity is unproven: the field's edges do not confirm the place, so it "
        "is not ruled out that every plot is one row or one plot off."
    )
    return RigidFit(
        move, "open" if "open" in identities and not was_there else "unproven", evidence, has_rows, spacing
    )


def _search(template: _Template, crop: np.ndarray, known: np.ndarray, reach: tuple[int, int]) -> Search:
    inside = template.labels > 0
    x, y, width, height = cv2.boundingRect(inside.view(np.uint8))
    cover = float(crop[inside].sum() / max(known[inside].sum(), 1))
    # With the mean removed, unknown ground is neither crop nor soil.
    return Search(template.axes.sum(axis=0), crop - cover * known, Window(x, y, x + width, y + height), reach)


def _template(cells: Cells, shape: tuple[int, ...]) -> _Template:
    labels = np.zeros(shape, np.int32)
    for label, corners in enumerate(np.round((cells.corners - 0.5) * 16).astype(np.int32), 1):
        cv2.fillConvexPoly(labels, corners, (label,), shift=4)
    y, x = np.nonzero(labels)
    cell = labels[y, x] - 1
    dx, dy = x + 0.5 - cells.centres[cell, 0], y + 0.5 - cells.centres[cell, 1]
    axes, counts = np.zeros((2, *shape), np.float32), np.maximum(np.bincount(cell), 1)
    for axis in (0, 1):
        per_half = cells.halves[:, axis] / (cells.halves[:, axis] ** 2).sum(axis=1, keepdims=True)
        across = dx * per_half[cell, 0] + dy * per_half[cell, 1]
        # The logarithm centres a single row, and its sharp dip finds the furrow between any number.
        weights = np.log(np.abs(1 - across**2) + _EDGE_SOFTNESS)
        axes[axis, y, x] = weights - (np.bincount(cell, weights) / counts)[cell]
    return _Template(labels, axes)


def _axes_with_rows(
    template: _Template, window: Window, move: Move, crop: np.ndarray, valid: np.ndarray
) -> np.ndarray:
    """For each axis, whether most plots, each by itself, have less crop at their edges than inside."""
    part = slice(window.y0, window.y1), slice(window.x0, window.x1)
    labels, seen = template.labels[part].ravel(), move.under(crop, window)

    def per_cell(values: np.ndarray) -> np.ndarray:
        return np.bincount(labels, values.ravel())[1:]

    area, mass = per_cell(np.ones_like(seen)), per_cell(seen)
    imaged = per_cell(move.under(valid, window)) > 0.8 * area
    covers = mass / np.maximum(area, 1)
    # What is left of a lost plot is mostly weeds, so only the better plots have a say.
    better = np.quantile(covers[imaged], 0.75) if imaged.any() else 0.0
    grown = imaged & (covers > max(_LEAST_COVER, 0.6 * better))
    if grown.sum() < max(min(_LEAST_PLOTS, len(area)), 0.2 * imaged.sum()):
        return np.zeros(2, bool)
    at_edges = (per_cell(seen * each[part]) / np.maximum(per_cell(each[part]), 1) for each in template.edges)
    contrasts = (1 - each[grown] / covers[grown] for each in at_edges)
    return np.array([_is_no_accident(each, mass[grown].sum() / area[grown].sum()) for each in contrasts])


def _is_no_accident(contrasts: np.ndarray, cover: float) -> bool:
    """Among thousands of moves tried, some will put a few plots' edges between mere weeds."""
    if (contrasts > _LEAST_CONTRAST).mean() < _LEAST_AGREEMENT:
        return False
    if cover >= _PLAIN_COVER and np.quantile(contrasts, 0.25) >= _PLAIN_CONTRAST:
        return True
    if len(contrasts) < _LEAST_PLOTS:
        return False
    t = contrasts.mean() * len(contrasts) ** 0.5 / max(contrasts.std(ddof=1), 1e-9)
    return bool(scipy.special.stdtr(len(contrasts) - 1, -t) < _CHANCE)


def _weed_cover(template: _Template, crop: np.ndarray, valid: np.ndarray) -> float:
    """The cover of the barest of the furrows, the alleys and the ground round the layout."""

    def cover(where: np.ndarray) -> float:
        return float(crop[where].sum() / max(valid[where].sum(), 1))

    return min(*map(cover, template.edges), cover(template.labels == 0), 0.4 * cover(template.labels > 0))


def _rough_shift(peaks: _Peaks, ground: Ground, max_shift: float | None) -> np.ndarray:
    """From the nearest rows, the place on each axis in turn that has most crop."""
    total, search = peaks.scores[0] + peaks.scores[1], peaks.search
    x, y = (
        np.abs(np.arange(-r, r + 1)) <= p / 2 + 1 for r, p in zip(search.reach, ground.pitch, strict=True)
    )
    nearby = np.where(y[:, None] & x, total, -np.inf)
    shift = search.best_shift(nearby if nearby.max() >= _RIVAL_SHARE * total.max() else total)
    for axis in (0, 1):
        places = peaks.places(shift, axis)
        if places is not None:
            shift[axis] = ground.fullest(shift, axis, places[np.abs(places) <= (max_shift or np.inf)])
    return shift
