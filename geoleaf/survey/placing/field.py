"""A layout on the ground, and the search for its place on one flight."""

import cmath
import dataclasses
import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import geopandas as gpd
import numpy as np
import scipy
import shapely
from affine import Affine

from geoleaf.core import ground
from geoleaf.core.events import Listener, ignore
from geoleaf.core.grid import Grid, Window
from geoleaf.core.scene import Pixels
from geoleaf.core.units import format_length
from geoleaf.plots.cells import Cells, cells_of, grid_angle
from geoleaf.plots.ground_move import GroundMove
from geoleaf.plots.reference_fit import fit_to_reference
from geoleaf.plots.rigid import MOST_TURN_DEG, Identity, RigidFit, Unsettled
from geoleaf.plots.row_fit import fit_to_rows
from geoleaf.scenes.orthomosaic import Orthomosaic
from geoleaf.survey.field_view import crop_in, grid_around, view

_USUAL_DRIFT_M = 3.0
_PLOTS_BEYOND_DRIFT = 2.6
"""The search goes this much further than a flight drifts, to find the field's edges behind its borders."""
_PIXELS_ACROSS_PLOT = 24
_FEWEST_PIXELS_ACROSS_PLOT = 4
_MOST_PIXELS = 8e6
_FINEST_DETAIL_M = 0.02
_UNMOVED = GroundMove()


@dataclasses.dataclass(frozen=True)
class Place:
    """Where a layout lies on a flight, and what says so.

    Attributes:
        move: From the layout as drawn to its place.
        identity: Whether each polygon is known to be on its own plot, and not on a neighbour.
        is_precise: False if one direction shows no gaps, so that only the field's edges set it.
        evidence: The reason, in a sentence or two.
        spacing_m: Along each axis of the layout, the distance to the next place that fits as well, or 0.
        cutout_middle: If the imagery ends close round the trial, the shift from the layout to its middle.
    """

    move: GroundMove
    identity: Identity
    is_precise: bool
    evidence: str
    spacing_m: tuple[float, float] = (0.0, 0.0)
    cutout_middle: GroundMove | None = None


class _Plane(NamedTuple):
    """The grid, along the plots' own axes, in which a search is made."""

    grid: Grid
    pixel_m: float
    cells: Cells
    reach: tuple[int, int]


class Look(NamedTuple):
    """A flight's imagery round a layout. `grid` is that of `pixels`, and may be finer than the search."""

    pixels: Pixels
    grid: Grid
    plane: _Plane
    start: GroundMove

    def reduced(self, picture: np.ndarray) -> np.ndarray:
        return cv2.resize(picture, self.plane.grid.window[2:], interpolation=cv2.INTER_AREA)


class Field:
    """The sown ground of a trial, in a local plane of true metres."""

    def __init__(self, sown: gpd.GeoSeries, max_shift_m: float | None = None) -> None:
        """`max_shift_m` is the most that the layout can be off, where that is known."""
        local = ground.in_metres(sown)
        self._crs = local.crs
        self._max_shift_m = max_shift_m
        self._angle_rad = grid_angle(local.to_numpy())
        metres = grid_around(local.crs, np.zeros(2), np.ones(2), self._angle_rad, 1.0)
        self._cells = cells_of(shapely.transform(local.to_numpy(), metres.to_pixels))
        low = self._cells.corners.min(axis=(0, 1))
        high = self._cells.corners.max(axis=(0, 1))
        self._size_m = high - low
        self._middle = (low + high) / 2
        self._centre = metres.to_world(self._middle[None])[0]

    @property
    def pitch_m(self) -> np.ndarray:
        """The distance between neighbouring plots along each of `axes`."""
        return self._cells.pitch

    @property
    def plot_width_m(self) -> float:
        """The distance between neighbouring plots, in the direction in which it is least."""
        return float(self.pitch_m.min())

    @property
    def axes(self) -> np.ndarray:
        """The two directions of the layout, as complex numbers of length 1."""
        return cmath.exp(1j * self._angle_rad) * np.array([1, -1j])

    def furthest_m(self, one: GroundMove, other: GroundMove = _UNMOVED) -> float:
        """Return how far apart two moves leave the layout's worst corner."""
        corners = (np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * self._size_m / 2) @ self.axes
        return float(np.abs(one.apply(corners) - other.apply(corners)).max())

    def moved(self, plots: gpd.GeoDataFrame, move: GroundMove) -> gpd.GeoDataFrame:
        """Return plots after a move, in their own CRS."""

        def apply(xy: np.ndarray) -> np.ndarray:
            points = move.apply(self._points(xy, plots))
            return ground.reproject(
                np.column_stack([points.real, points.imag]) + self._centre, self._crs, plots.crs
            )

        return plots if move == _UNMOVED else plots.set_geometry(plots.geometry.transform(apply))

    def move_between(self, before: gpd.GeoDataFrame, after: gpd.GeoDataFrame) -> GroundMove:
        """Return the move that best lays plots on the same plots, in the same order, as drawn elsewhere."""
        centres = (
            self._points(shapely.get_coordinates(shapely.centroid(each.geometry.to_numpy())), each)
            for each in (before, after)
        )
        return GroundMove.between(*centres)

    def look(
        self, flight: Sequence[Orthomosaic], start: GroundMove = _UNMOVED, progress: Listener = ignore
    ) -> Look:
        """Read a flight's rasters round the layout, as it lies after `start`."""
        native_m = max(min(ortho.pixel_size_m) for ortho in flight)
        plane = self._plane(native_m, start)
        # Finer than the search where there is room, so that thin rows are not lost in the soil round them.
        room = math.sqrt(_MOST_PIXELS / 2 / (plane.grid.width * plane.grid.height))
        times = max(1, int(min(room, plane.pixel_m / max(native_m, _FINEST_DETAIL_M))))
        grid = plane.grid.scaled(1 / times, 1 / times)
        pixels = view(flight[0], grid, progress)
        for ortho in flight[1:]:
            more = view(ortho, grid, progress)
            pixels = Pixels(
                np.where(pixels.valid[..., None], pixels.rgb, more.rgb), pixels.valid | more.valid
            )
        return Look(pixels, grid, plane, start)

    def on_rows(self, look: Look) -> Place:
        """Find the layout's place by the flight's rows, alleys and edges. Raises Unsettled."""
        plane = look.plane
        crop = look.reduced(crop_in(look.pixels))
        valid = look.reduced(look.pixels.valid.astype(np.float32))
        max_shift = self._max_shift_m and self._max_shift_m / plane.pixel_m
        place = self._place(fit_to_rows(plane.cells, crop, valid, plane.reach, max_shift), plane, look.start)
        if valid[[0, -1]].any() or valid[:, [0, -1]].any():
            return place
        middle_px = np.array([scipy.ndimage.center_of_mass(valid)[::-1]]) + 0.5
        middle = plane.grid.to_world(middle_px)[0] - self._centre
        return dataclasses.replace(place, cutout_middle=GroundMove(*middle.tolist()))

    def by_reference(self, reference: Look, look: Look) -> Place:
        """Find the move that takes the ground of one flight to the same ground in another.

        Both were looked at from the same start. Raises Unsettled.
        """
        plane = max(reference.plane, look.plane, key=lambda each: each.pixel_m)
        corners = plane.cells.corners.reshape(-1, 2)
        window = Window.around(*corners.min(axis=0), *corners.max(axis=0)).grown(min(plane.reach))
        then, now = (_on_plane(each, plane) for each in (reference, look))
        fit = fit_to_reference(then, now, window.clipped(plane.grid.window), plane.reach)
        return self._place(fit, plane, _UNMOVED)

    def _points(self, xy: np.ndarray, plots: gpd.GeoDataFrame) -> np.ndarray:
        return (ground.reproject(xy, plots.crs, self._crs) - self._centre) @ [1, 1j]

    def _plane(self, native_m: float, start: GroundMove) -> _Plane:
        pitch = self.pitch_m
        reach_m = np.maximum(max(_USUAL_DRIFT_M, self._max_shift_m or 0), pitch) + _PLOTS_BEYOND_DRIFT * pitch
        size_m = self._size_m + 2 * reach_m
        size_m += size_m[::-1] * math.sin(math.radians(MOST_TURN_DEG)) + pitch
        pixel_m = max(pitch.min() / _PIXELS_ACROSS_PLOT, native_m, math.sqrt(size_m.prod() / _MOST_PIXELS))
        if pitch.min() < _FEWEST_PIXELS_ACROSS_PLOT * pixel_m:
            cause = "the imagery's pixels" if pixel_m == native_m else "a layout that spreads so far"
            raise Unsettled(f"plots {format_length(pitch.min())} wide are too small for {cause}")
        centre = self._centre + np.array([start.east_m, start.north_m])
        angle_rad = self._angle_rad - math.radians(start.clockwise_deg)
        grid = grid_around(self._crs, centre, size_m, angle_rad, pixel_m)
        origin = self._middle - np.array(grid.window[2:]) * pixel_m / 2
        reach_x, reach_y = map(int, reach_m / pixel_m)
        return _Plane(grid, pixel_m, self._cells.in_pixels(origin, pixel_m), (reach_x, reach_y))

    def _place(self, fit: RigidFit, plane: _Plane, start: GroundMove) -> Place:
        if abs(math.degrees(fit.move.turn_rad)) > MOST_TURN_DEG:
            raise Unsettled(f"the layout seems to be turned by more than {MOST_TURN_DEG:.0f} degrees")
        shift_m = math.hypot(*fit.move.shift) * plane.pixel_m
        if self._max_shift_m and shift_m > self._max_shift_m:
            raise Unsettled(f"they would move {format_length(shift_m)}, which is past --max-shift")
        marks = np.array([[0, 0], plane.grid.window[2:]], float)
        before, after = (
            (plane.grid.to_world(each) - self._centre) @ [1, 1j] for each in (marks, fit.move.apply(marks))
        )
        across_m, along_m = (float(each * plane.pixel_m) for each in fit.spacing)
        move = start.then(GroundMove.between(before, after))
        return Place(move, fit.identity, fit.is_precise, fit.evidence, (across_m, along_m))


def _on_plane(look: Look, plane: _Plane) -> Pixels:
    """Resample a look onto a plane with the same centre and axes, whose pixels may be larger."""
    rgba = look.reduced(np.dstack([look.pixels.rgb, look.pixels.valid * np.uint8(255)]))
    if look.plane.pixel_m != plane.pixel_m:
        half = Affine.translation(0.5, 0.5)
        to_source = ~half @ ~look.plane.grid.transform @ plane.grid.transform @ half
        rgba = cv2.GaussianBlur(rgba, (0, 0), 0.4 * plane.pixel_m / look.plane.pixel_m)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        rgba = cv2.warpAffine(rgba, np.reshape(to_source[:6], (2, 3)), plane.grid.window[2:], flags=flags)
    return Pixels(rgba[..., :3], rgba[..., 3] >= 250)
