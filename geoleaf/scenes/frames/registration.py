"""Placing a frame by matching it to an orthomosaic of the same field.

Crop rows repeat, so a match on the next row looks nearly as good as the right one. Three checks guard
against that: a spot with a look-alike has no vote; the winning position must have far more support
than any other, look-alikes included; and it must be within reach of the frame's own fix.
"""

import dataclasses
import math
from pathlib import Path
from typing import Protocol

import cv2
import numpy as np
import scipy
from pyproj import CRS
from scipy import spatial

from geoleaf.core import ground
from geoleaf.core.grid import Grid, Window
from geoleaf.core.scene import Pixels
from geoleaf.scenes.frames import features
from geoleaf.scenes.frames.features import TopView
from geoleaf.scenes.frames.placement import Accuracy, Placement

MIN_MATCHES = 15
MIN_LEAD = 2.0
"""How many times the support of the next best position the best must have."""
_MOST_FEATURES = 4000
_MAX_VIEW_PX = 900
_TOLERANCE_PX = 3.0
_SCALES = (0.6, 1.6)
"""Of the true height over the tagged one: the canopy may be far above the take-off point."""
_DATUM_ERROR_M = 1.5
"""Even an RTK fix may be this far from an orthomosaic that was flown without one."""


class Reference(Protocol):
    @property
    def grid(self) -> Grid: ...

    def preview(self, window: Window, step: int) -> Pixels: ...


class NotRegistered(Exception):
    """The frame could not be matched. The message says why."""


def register(
    path: Path, prior: Placement, reference: Reference, plane: CRS, fix_error_m: float, tilt_error_deg: float
) -> Placement:
    """The frame's placement on the reference. `prior` may face the wrong way, by any angle."""
    radius_m = min(_farthest_m(prior), 2.5 * prior.height_m)
    reach_m = 3 * max(prior.accuracy.least_m, fix_error_m, _DATUM_ERROR_M)
    gsd_m = max(*reference.grid.pixel_size_m, prior.gsd_m, 2 * radius_m / _MAX_VIEW_PX)
    search_m = min(1.1 * radius_m + reach_m, _MAX_VIEW_PX * 1.5 * gsd_m)
    known = features.find_features(
        _reference_view(reference, plane, prior.nadir, search_m, gsd_m), 2 * _MOST_FEATURES
    )
    if not len(known.xy):
        raise NotRegistered("the reference shows nothing here")
    seen = features.find_features(features.from_above(path, prior, gsd_m, radius_m), _MOST_FEATURES)
    pairs = features.pair_features(seen, known)
    seen_xy, known_xy = seen.xy[pairs.first], known.xy[pairs.second]
    pixels, tolerance_m = prior.to_pixels(seen_xy), _TOLERANCE_PX * gsd_m

    matrix, agree = features.consensus(seen_xy[pairs.clear], known_xy[pairs.clear], 2 * tolerance_m)
    if agree.sum() < MIN_MATCHES:
        raise NotRegistered(f"only {agree.sum()} spots match the reference, and {MIN_MATCHES} are needed")
    placement, chosen = _moved_by(prior, matrix, reach_m), np.flatnonzero(pairs.clear)[agree]
    start = placement
    for _ in range(3):
        placement = _refined(start, pixels[chosen], known_xy[chosen], gsd_m, tilt_error_deg)
        misses = known_xy - placement.to_ground(pixels)
        chosen = np.flatnonzero(np.linalg.norm(misses, axis=1) < tolerance_m)
        if len(chosen) < MIN_MATCHES:
            raise NotRegistered("no one camera position explains the matches")
    _check_lead(len(chosen), misses, tolerance_m)
    accuracy = _accuracy(known_xy[chosen], misses[chosen], gsd_m)
    return Placement(placement.camera, prior.surface, "reference", accuracy, is_confirmed=True)


def _farthest_m(placement: Placement) -> float:
    return float(
        np.linalg.norm(np.array(placement.footprint.exterior.coords) - placement.nadir, axis=1).max()
    )


def _reference_view(
    reference: Reference, plane: CRS, centre: np.ndarray, reach_m: float, gsd_m: float
) -> TopView:
    (x, y), grid = centre, reference.grid
    view = features.blank_view((x - reach_m, y - reach_m, x + reach_m, y + reach_m), gsd_m)
    points, shape = features.mesh_of(view)
    world = ground.reproject(points, plane, grid.crs)
    if not np.isfinite(world).all():
        return view
    pixels = grid.to_pixels(world)
    step = max(1, int(gsd_m / max(grid.pixel_size_m) + 0.3))
    whole_steps = Window(0, 0, grid.width - grid.width % step, grid.height - grid.height % step)
    window = Window.around(*pixels.min(axis=0), *pixels.max(axis=0)).snapped(step).clipped(whole_steps)
    if window.is_empty:
        return view
    rgb, valid = reference.preview(window, step)
    grey = cv2.cvtColor(np.ascontiguousarray(rgb), cv2.COLOR_RGB2GRAY)
    return features.drawn(view, grey, valid, ((pixels - window[:2]) / step).reshape(*shape, 2))


def _moved_by(prior: Placement, matrix: np.ndarray, reach_m: float) -> Placement:
    """The placement that a turn, scale and shift of the ground implies, if the tags allow it."""
    scale, turn_rad = math.hypot(*matrix[:, 0]), math.atan2(matrix[1, 0], matrix[0, 0])
    shift = matrix[:, :2] @ prior.nadir + matrix[:, 2] - prior.nadir
    if not _SCALES[0] <= scale <= _SCALES[1]:
        raise NotRegistered(f"the match puts the camera at {scale:.1f} times its tagged height")
    if (distance_m := np.linalg.norm(shift)) > reach_m:
        raise NotRegistered(f"the match is {distance_m:.1f} m from the frame's fix, which is too far")
    camera = prior.camera.moved(np.append(shift, (scale - 1) * prior.height_m), np.array([0, 0, turn_rad]))
    return dataclasses.replace(prior, camera=camera)


def _refined(
    start: Placement, pixels: np.ndarray, xy: np.ndarray, gsd_m: float, tilt_error_deg: float
) -> Placement:
    """Fit position and angles. Tilt is held near its tag, or matches at one edge could tip the rest."""
    rays, heights_m = start.camera.lens.to_rays(pixels), start.surface.heights_m(xy)
    # Neighbouring matches share their errors (relief, the lens), so many count for little more than a few.
    weight = math.sqrt(min(1.0, MIN_MATCHES / len(xy))) / gsd_m

    def misfit(change: np.ndarray) -> np.ndarray:
        camera = start.camera.moved(change[:3], change[3:])
        world = rays @ camera.world_from_camera.T
        lengths = (heights_m - camera.position_m[2]) / np.minimum(world[:, 2], -1e-6)
        misses = camera.position_m[:2] + world[:, :2] * lengths[:, None] - xy
        return np.append(misses * weight, np.degrees(change[3:5]) / tilt_error_deg)

    change = scipy.optimize.least_squares(misfit, np.zeros(6), x_scale=[1, 1, 1, 0.05, 0.05, 0.05]).x
    return dataclasses.replace(start, camera=start.camera.moved(change[:3], change[3:]))


def _check_lead(support: int, misses: np.ndarray, tolerance_m: float) -> None:
    """Pairs that miss by one and the same shift are votes for another position, such as the next row."""
    others = misses[np.linalg.norm(misses, axis=1) > 3 * tolerance_m]
    if not len(others):
        return
    votes = spatial.KDTree(others).query_ball_point(others, tolerance_m, return_length=True)
    if support < MIN_LEAD * votes.max():
        shift_m = np.linalg.norm(others[votes.argmax()])
        raise NotRegistered(f"it matches nearly as well {shift_m:.1f} m away, as crop rows do")


def _accuracy(xy: np.ndarray, misses: np.ndarray, gsd_m: float) -> Accuracy:
    """As good as the matches fit where they are, and worse with distance from them."""
    error_m = math.hypot(np.sqrt((misses**2).sum(axis=1).mean()), gsd_m / 2)
    spread_m = np.sqrt(xy.var(axis=0).sum())
    return Accuracy(error_m, error_m / max(2 * spread_m, gsd_m), xy.mean(axis=0))
