"""The pixels that stand for each plot in its indices. They depend on the plot alone, never on the tiles."""

from typing import NamedTuple

import numpy as np
import shapely

from geoleaf.core.grid import Window
from geoleaf.engine.spans import Spans, spans_of

_SMALL_PX = 5_000
_PARTS_A_SIDE = 8
_LONGEST_STEP = 32
_GOLDEN_RATIO = 0.6180339887


class PlotSample(NamedTuple):
    """Pixels, with those of one shape together. `owner` is the shape's number."""

    owner: np.ndarray
    columns: np.ndarray
    rows: np.ndarray
    weights: np.ndarray


def sample_plots(shapes: np.ndarray, window: Window, least_px: int) -> PlotSample:
    """Sample the parts of shapes that lie in a window. A large shape gives `least_px` or more in all."""
    areas = shapely.area(shapes)
    is_small = areas < _SMALL_PX
    steps = (areas // least_px).clip(1, _LONGEST_STEP).astype(np.int64)
    of_large = _every_few(spans_of(np.where(is_small, shapely.Polygon(), shapes), window), steps)
    if not is_small.any():
        return of_large
    of_small = _by_coverage(np.where(is_small, shapes, shapely.Polygon()), window)
    if is_small.all():
        return of_small
    return PlotSample(*map(np.concatenate, zip(of_large, of_small, strict=True)))


def _every_few(spans: Spans, steps: np.ndarray) -> PlotSample:
    """Step along each row from an offset of its own, so as never to fall in step with the crop's rows."""
    steps = steps[spans.owner]
    offsets = (spans.row * _GOLDEN_RATIO % 1 * steps).astype(np.int64)
    firsts = spans.x0 + (offsets - spans.x0) % steps
    counts = (spans.x1 - firsts + steps - 1) // steps
    bases = firsts - (np.cumsum(counts) - counts) * steps
    owner, rows, bases, steps = np.array([spans.owner, spans.row, bases, steps], np.int32).repeat(
        counts, axis=1
    )
    columns = bases + np.arange(len(owner), dtype=np.int32) * steps
    return PlotSample(owner, columns, rows, np.ones(len(owner), np.float32))


def _by_coverage(shapes: np.ndarray, window: Window) -> PlotSample:
    """Weigh each pixel by its share inside the shape. In a small plot, the edge is much of the whole."""
    parts = _PARTS_A_SIDE
    fine = spans_of(shapely.transform(shapes, lambda xy: xy * parts), Window(*(parts * at for at in window)))
    rows = fine.row // parts
    is_first = (np.diff(fine.owner, prepend=-1) != 0) | (np.diff(rows, prepend=-1) != 0)
    firsts = np.flatnonzero(is_first)
    lefts = np.minimum.reduceat(fine.x0, firsts) // parts
    rights = np.maximum.reduceat(fine.x1, firsts) // parts + 2
    # Lines of pixels are laid end to end, and coverage is the running sum of where spans start and stop.
    stops = np.cumsum(rights - lefts)
    origins = stops - rights
    pixel, part = np.divmod(np.array([fine.x0, fine.x1]), parts)
    pixel += origins[np.cumsum(is_first) - 1]
    steps = np.array([parts - part, part]) * [[1], [-1]]
    covered = np.bincount(np.array([pixel, pixel + 1]).ravel(), steps.ravel()).astype(np.int32)
    np.cumsum(covered, out=covered)
    inside = np.flatnonzero(covered > 0)
    counts = np.diff(np.searchsorted(inside, stops), prepend=0)
    owner, rows, origins = (each.repeat(counts) for each in (fine.owner[firsts], rows[firsts], origins))
    return PlotSample(owner, inside - origins, rows, covered[inside].astype(np.float32) / parts**2)
