"""The pixels that stand for each plot in its indices. They depend on the plot alone, never on the tiles."""

import numpy as np
import shapely

from geoleaf.core.grid import Window
from geoleaf.engine.coverage import PlotSample, covered_pixels
from geoleaf.engine.spans import Spans, spans_of

_SMALL_PX = 5_000
"""In a smaller plot the edge is much of the whole, so each pixel counts by its share inside."""
_LONGEST_STEP = 32
_GOLDEN_RATIO = 0.6180339887


def sample_plots(shapes: np.ndarray, window: Window, least_px: int) -> PlotSample:
    """Sample the parts of shapes that lie in a window. A large shape gives `least_px` or more in all."""
    areas = shapely.area(shapes)
    is_small = areas < _SMALL_PX
    if is_small.all():
        return covered_pixels(shapes, window)
    steps = (areas // least_px).clip(1, _LONGEST_STEP).astype(np.int64)
    of_large = _every_few(spans_of(np.where(is_small, shapely.Polygon(), shapes), window), steps)
    if not is_small.any():
        return of_large
    of_small = covered_pixels(np.where(is_small, shapes, shapely.Polygon()), window)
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
