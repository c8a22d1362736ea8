"""Carrying a layout from a flight that it fits to another flight. Lengths here are in pixels.

Rows match rows at every whole plot. So whatever repeats is filtered out of both pictures, which leaves
what is unique: gaps in the stand, differences between plots, the field's edges and marks on the ground.
"""

import cv2
import numpy as np
import scipy

from geoleaf.core.grid import Window
from geoleaf.core.scene import Pixels
from geoleaf.plots.rigid import RigidFit, Search, Unsettled

_FINEST_PX, _COARSEST_PX, _FADE_PX = 1.2, 30.0, 10.0
_PEAK_RADIUS_PX = 7
_NEARBY_PX = 40
_LEAST_LEAD = 1.6
"""How many times better than any other place the best must match."""
_LEAST_DEVIATIONS = 7.0


def fit_to_reference(reference: Pixels, flight: Pixels, window: Window, reach: tuple[int, int]) -> RigidFit:
    """Both pictures show the same plane, and `window` is the part of the reference to look for."""
    search = Search(_unique_detail(reference), _unique_detail(flight), window, reach)
    move = search.best_move()
    scores = search.scores(move.turn_rad)
    shift = search.best_shift(scores)
    y, x = np.indices(scores.shape)
    distances = np.hypot(x - reach[0] - shift[0], y - reach[1] - shift[1])
    elsewhere = scores[distances > _PEAK_RADIUS_PX]
    # Far shifts overlap less and so vary less. Only the peak's neighbours show what chance can do there.
    nearby = scores[(distances > _PEAK_RADIUS_PX) & (distances <= _NEARBY_PX)]
    best = float(scores.max())
    if best - nearby.mean() <= _LEAST_DEVIATIONS * nearby.std() or (np.abs(shift) >= reach).any():
        raise Unsettled("the two flights have too little in common")
    lead = best / max(float(elsewhere.max()), 1e-9)
    if lead < _LEAST_LEAD:
        raise Unsettled("the two flights match almost equally well in more than one place")
    move = search.refined(move.shifted_to(shift))
    return RigidFit(
        move, "proven", f"This flight matches the reference {lead:.1f} times better here than anywhere else."
    )


def _unique_detail(pixels: Pixels) -> np.ndarray:
    """Greenness and brightness with flat spectra, fading out towards the edge of the imagery.

    Without the fade, two rasters cut to the same outline would match by that outline.
    """
    red, green, blue = np.moveaxis(pixels.rgb.astype(np.float32), 2, 0)
    total = red + green + blue + 30
    inland = cv2.distanceTransform(np.pad(pixels.valid, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    fade = np.sin(np.pi / 2 * np.clip(inland / (2 * _FADE_PX), 0, 1)) ** 2
    channels = [_flattened(each, fade) * fade for each in ((2 * green - red - blue) / total, np.log(total))]
    return np.dstack([each / max(float(each.std()), 1e-6) for each in channels]).astype(np.float32)


def _flattened(channel: np.ndarray, fade: np.ndarray) -> np.ndarray:
    shape = [scipy.fft.next_fast_len(side, real=True) for side in channel.shape]
    spectrum = scipy.fft.rfft2((channel - np.average(channel, weights=fade + 1e-9)) * fade, shape)
    power = scipy.ndimage.uniform_filter(np.abs(spectrum) ** 2, 3, mode=("wrap", "mirror"))
    strength = np.sqrt(power.clip(0))
    waves = (2 * np.pi) ** 2 * (scipy.fft.fftfreq(shape[0])[:, None] ** 2 + scipy.fft.rfftfreq(shape[1]) ** 2)
    band = np.exp(-waves * _FINEST_PX**2 / 2) - np.exp(-waves * _COARSEST_PX**2 / 2)
    flat = spectrum * band.astype(np.float32) / (strength + np.median(strength) + 1e-3)
    return scipy.fft.irfft2(flat, shape)[: channel.shape[0], : channel.shape[1]]
