"""Several orthomosaics of one survey, with each ground pixel taken from the first that is valid there."""

import itertools
from collections.abc import Sequence

import numpy as np
import shapely

from geoleaf.core import ground
from geoleaf.core.errors import GeoleafError
from geoleaf.core.grid import Window
from geoleaf.core.scene import Bands, Pixels, window_holding
from geoleaf.scenes.dates import separate_runs
from geoleaf.scenes.orthomosaic import Orthomosaic, without

MAX_SHARED_GROUND = 0.6
_PROBES_A_SIDE = 16
_LOOKUP_PX = 1024


class Behind:
    """An orthomosaic, less the pixels whose centres an earlier one shows."""

    def __init__(self, ortho: Orthomosaic, earlier: Sequence[Orthomosaic]) -> None:
        self._ortho, self.window = ortho, ortho.window
        self._earlier = [(other, _outline_in(other, ortho)) for other in earlier]

    def read(self, window: Window) -> Pixels:
        pixels = self._ortho.read(window)
        for other, outline in self._earlier:
            if outline.intersects(shapely.box(*window)) and pixels.valid.any():
                taken = np.zeros_like(pixels.valid)
                taken[pixels.valid] = _shows(other, _mapped(window, pixels.valid, self._ortho, other))
                pixels = without(pixels, taken)
        return pixels

    def bands_at(self, columns: np.ndarray, rows: np.ndarray) -> Bands:
        window = window_holding(columns, rows)
        return self._ortho.bands_in(window, self.read(window), columns, rows)


def refuse_repeat_flights(orthos: Sequence[Orthomosaic]) -> None:
    """Rasters of mostly the same ground are two flights, and scoring one of them would hide the other."""
    for one, other in itertools.permutations(orthos, 2):
        if not _outline_in(other, one).intersects(shapely.box(*one.window)):
            continue
        spread = (np.arange(_PROBES_A_SIDE) + 0.5) / _PROBES_A_SIDE
        probes = np.array(list(itertools.product(spread, spread)))[:, ::-1] * one.window[2:]
        probes = probes[_shows(one, probes)]
        shared = _shows(other, _convert(probes, one, other)).mean() if len(probes) else 0
        if shared > MAX_SHARED_GROUND:
            names = map(str, range(1, len(orthos) + 1))
            raise GeoleafError(
                f"{other.path} covers {shared:.0%} of the ground in {one.path}. They look like separate "
                f"flights, which are never pooled. {separate_runs([[ortho.path] for ortho in orthos], names)}"
            )


def _convert(xy: np.ndarray, source: Orthomosaic, target: Orthomosaic) -> np.ndarray:
    return target.grid.to_pixels(ground.reproject(source.grid.to_world(xy), source.grid.crs, target.grid.crs))


def _outline_in(ortho: Orthomosaic, other: Orthomosaic) -> shapely.Polygon:
    corners = _convert(shapely.get_coordinates(shapely.box(*ortho.window)), ortho, other)
    return shapely.Polygon(corners).buffer(2) if np.isfinite(corners).all() else shapely.Polygon()


def _mapped(window: Window, chosen: np.ndarray, source: Orthomosaic, target: Orthomosaic) -> np.ndarray:
    """The chosen pixels' centres in the target. Over one window, any change of CRS is affine."""
    corners = np.array([[window.x0, window.y0], [window.x1, window.y0], [window.x0, window.y1]], float)
    origin, right, below = _convert(corners, source, target)
    rows, columns = np.nonzero(chosen)
    across, down = (right - origin) / window.width, (below - origin) / window.height
    # The nudge sends a centre that lies on a pixel's edge the same way in every window.
    return origin + 1e-3 + np.outer(columns + 0.5, across) + np.outer(rows + 0.5, down)


def _shows(ortho: Orthomosaic, xy: np.ndarray) -> np.ndarray:
    """Whether each point, in the orthomosaic's pixels, is on a valid one."""
    shown = np.zeros(len(xy), bool)
    inside = np.flatnonzero(((xy >= 0) & (xy < ortho.window[2:])).all(axis=1))
    x, y = xy[inside].astype(np.int64).T
    blocks = y // _LOOKUP_PX * ortho.window.width + x // _LOOKUP_PX
    for block in np.unique(blocks):
        here = blocks == block
        xs, ys = x[here], y[here]
        window = Window(int(xs.min()), int(ys.min()), int(xs.max()) + 1, int(ys.max()) + 1)
        shown[inside[here]] = ortho.read(window).valid[ys - window.y0, xs - window.x0]
    return shown
