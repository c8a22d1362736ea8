"""`geoleaf align`: move a layout onto one flight's canopy."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import cv2
import geopandas as gpd
import numpy as np
import shapely

from geoleaf.core import ground
from geoleaf.core.errors import GeoleafError
from geoleaf.core.events import Listener, Notice, Progress, ignore
from geoleaf.core.grid import Grid, Window
from geoleaf.core.scene import Pixels
from geoleaf.core.units import format_length, parse_length_m
from geoleaf.files.inputs import protects_inputs
from geoleaf.outputs.geopackage import write_layer
from geoleaf.outputs.layout_picture import Backdrop, draw_alignment
from geoleaf.outputs.plot_files import picture_path, staged_plots
from geoleaf.plots.cells import Cells, cells_of, grid_angle
from geoleaf.plots.placement import refuse_if_apart
from geoleaf.plots.polygons import PlotSource
from geoleaf.plots.reference_fit import fit_to_reference
from geoleaf.plots.rigid import MOST_TURN_DEG, Fit, Move, Unsettled
from geoleaf.plots.row_fit import fit_to_rows
from geoleaf.plots.trial import load_layout
from geoleaf.scenes.orthomosaic import Orthomosaic, open_orthomosaic
from geoleaf.survey.field_view import crop_in, grid_around, view

_USUAL_DRIFT_M = 3.0
_PLOTS_BEYOND_DRIFT = 2.6
"""The search goes this much further than a flight drifts, to find the field's edges behind its borders."""
_PIXELS_ACROSS_PLOT, _FEWEST_PIXELS_ACROSS_PLOT = 24, 4
_MOST_PIXELS = 8e6
_MOST_SHIFT_M = 100.0


@dataclass(frozen=True)
class Alignment:
    """The moved plots, the move of their centre, and how far it can be trusted."""

    plots: gpd.GeoDataFrame
    east_m: float
    north_m: float
    clockwise_deg: float
    confidence: Literal["high", "moderate"]
    evidence: str
    path: Path
    picture: Path

    @property
    def summary(self) -> str:
        return (
            f"Moved {abs(self.east_m):.2f} m {'east' if self.east_m >= 0 else 'west'} and "
            f"{abs(self.north_m):.2f} m {'north' if self.north_m >= 0 else 'south'}, and turned "
            f"{abs(self.clockwise_deg):.2f} degrees {'' if self.clockwise_deg >= 0 else 'anti'}clockwise. "
            f"Confidence: {self.confidence}."
        )


class _Plane(NamedTuple):
    """The grid, along the plots' own axes, in which the search is made."""

    grid: Grid
    pixel_m: float
    cells: Cells
    reach: tuple[int, int]


@protects_inputs
def align(
    plots: PlotSource,
    ortho: str | Path,
    output: str | Path,
    *,
    reference: str | Path | None = None,
    max_shift: str | float | None = None,
    plot_id: str | None = None,
    plots_crs: str | None = None,
    bands: str | None = None,
    overwrite: bool = False,
    progress: Listener = ignore,
) -> Alignment:
    """Write the plots, shifted and turned onto the crop, with a picture of before and after.

    `reference` is an earlier flight that the plots fit. `max_shift` is the most that they can be off,
    where that is known. If their place cannot be settled, this raises GeoleafError and writes nothing.
    """
    output, max_shift_m = Path(output), _max_shift_m(max_shift)
    with staged_plots(output, overwrite=overwrite) as (package, picture):
        before, sown = load_layout(plots, plot_id=plot_id, plots_crs=plots_crs, progress=progress)
        flight = _open(ortho, bands, before)
        earlier = None if reference is None else _open(reference, bands, before)
        try:
            plane = _plane(ground.in_metres(sown), min(flight.pixel_size_m), max_shift_m)
            detail = _detail_grid(plane, min(flight.pixel_size_m))
            pixels = view(flight, detail, progress)
            progress(Progress("Aligning", 0, 1))
            fit = _fit(plane, pixels, earlier, max_shift_m, progress)
            progress(Progress("Aligning", 1, 1))
        except Unsettled as reason:
            raise GeoleafError(_not_moved(flight.path, str(reason), earlier is not None)) from None
        result = _alignment(before, fit, plane.grid, output)
        write_layer(result.plots, package, "plots")
        local = (each.to_crs(detail.crs) for each in (before, result.plots))
        draw_alignment(next(local), next(local), Backdrop(pixels, detail), result.summary, picture)
    if fit.confidence != "high":
        progress(Notice(f"{fit.evidence} Check on {result.picture} that a plot you know has its own id."))
    return result


def _max_shift_m(max_shift: str | float | None) -> float | None:
    metres = None if max_shift is None else parse_length_m(max_shift, "--max-shift")
    if metres is not None and not 0 < metres <= _MOST_SHIFT_M:
        raise GeoleafError(f"--max-shift must be above 0 and at most {_MOST_SHIFT_M:.0f} m, such as 40cm.")
    return metres


def _open(path: str | Path, bands: str | None, plots: gpd.GeoDataFrame) -> Orthomosaic:
    ortho = open_orthomosaic(path, bands, near=plots)
    refuse_if_apart(plots, {str(path): ortho.grid})
    return ortho


def _plane(sown: gpd.GeoSeries, native_m: float, max_shift_m: float | None) -> _Plane:
    angle_rad = grid_angle(sown.to_numpy())
    metres = grid_around(sown.crs, np.zeros(2), np.ones(2), angle_rad, 1.0)
    cells = cells_of(shapely.transform(sown.to_numpy(), metres.to_pixels))
    low, high = cells.corners.min(axis=(0, 1)), cells.corners.max(axis=(0, 1))
    reach_m = (
        np.maximum(max(_USUAL_DRIFT_M, max_shift_m or 0), cells.pitch) + _PLOTS_BEYOND_DRIFT * cells.pitch
    )
    size_m = high - low + 2 * reach_m
    size_m += size_m[::-1] * math.sin(math.radians(MOST_TURN_DEG)) + cells.pitch
    pixel_m = max(cells.pitch.min() / _PIXELS_ACROSS_PLOT, native_m, math.sqrt(size_m.prod() / _MOST_PIXELS))
    if cells.pitch.min() < _FEWEST_PIXELS_ACROSS_PLOT * pixel_m:
        cause = "the imagery's pixels" if pixel_m == native_m else "a layout that spreads so far"
        raise Unsettled(f"plots {format_length(cells.pitch.min())} wide are too small for {cause}")
    centre = (low + high) / 2
    grid = grid_around(sown.crs, metres.to_world(centre[None])[0], size_m, angle_rad, pixel_m)
    origin = centre - np.array(grid.window[2:]) * pixel_m / 2
    reach_x, reach_y = map(int, reach_m / pixel_m)
    return _Plane(grid, pixel_m, cells.in_pixels(origin, pixel_m), (reach_x, reach_y))


def _detail_grid(plane: _Plane, native_m: float) -> Grid:
    """Finer than the search where there is room, so that thin rows are not lost in the soil round them."""
    room = math.sqrt(_MOST_PIXELS / 2 / (plane.grid.width * plane.grid.height))
    times = max(1, int(min(room, plane.pixel_m / max(native_m, 0.02))))
    return plane.grid.scaled(1 / times, 1 / times)


def _fit(
    plane: _Plane, pixels: Pixels, earlier: Orthomosaic | None, max_shift_m: float | None, progress: Listener
) -> Fit:
    def reduced(picture: np.ndarray) -> np.ndarray:
        return cv2.resize(picture, plane.grid.window[2:], interpolation=cv2.INTER_AREA)

    valid, fit = reduced(pixels.valid.astype(np.float32)), None
    max_shift = max_shift_m and max_shift_m / plane.pixel_m
    if earlier:
        corners = plane.cells.corners.reshape(-1, 2)
        field = Window.around(*corners.min(axis=0), *corners.max(axis=0)).grown(min(plane.reach))
        then, now = view(earlier, plane.grid, progress), Pixels(reduced(pixels.rgb), valid == 1)
        try:
            fit = fit_to_reference(then, now, field.clipped(plane.grid.window), plane.reach)
        except Unsettled as reason:
            progress(Notice(f"{earlier.path} was of no use, because {reason}. The rows are tried instead."))
    fit = fit or fit_to_rows(plane.cells, reduced(crop_in(pixels)), valid, plane.reach, max_shift)
    if abs(math.degrees(fit.move.turn_rad)) > MOST_TURN_DEG:
        raise Unsettled(f"the layout seems to be turned by more than {MOST_TURN_DEG:.0f} degrees")
    if max_shift and (shift := math.hypot(*fit.move.shift)) > max_shift:
        raise Unsettled(f"they would move {format_length(shift * plane.pixel_m)}, which is past --max-shift")
    return fit


def _not_moved(path: Path, reason: str, has_reference: bool) -> str:
    reference = (
        "a --reference nearer in date" if has_reference else "--reference, an earlier flight that they fit"
    )
    return (
        f"The plots cannot be aligned to {path}, because {reason}. Nothing was moved or written. Give "
        f"{reference}; or list the borders in the layout file and align that; or, if you know how far off "
        "they can be, give --max-shift. `geoleaf layout PLOTS --ortho ORTHO` draws them where they are."
    )


def _alignment(plots: gpd.GeoDataFrame, fit: Fit, grid: Grid, output: Path) -> Alignment:
    move: Move = fit.move

    def moved(xy: np.ndarray) -> np.ndarray:
        pixels = grid.to_pixels(ground.reproject(xy, plots.crs, grid.crs))
        return ground.reproject(grid.to_world(move.apply(pixels)), grid.crs, plots.crs)

    pivot = np.array([move.pivot])
    east_m, north_m = (grid.to_world(move.apply(pivot)) - grid.to_world(pivot))[0].tolist()
    return Alignment(
        plots.set_geometry(plots.geometry.transform(moved)),
        east_m,
        north_m,
        math.degrees(move.turn_rad),  # y runs down the grid, so its positive turn is clockwise
        fit.confidence,
        fit.evidence,
        output,
        picture_path(output),
    )
