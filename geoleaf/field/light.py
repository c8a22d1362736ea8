"""Finding a survey's haze and white balance, and taking them away."""

import functools

import numpy as np

from geoleaf.core.field import Colour, Green, Ground, Light
from geoleaf.field.colour import Tone, ramp, rounded
from geoleaf.field.sampling import FieldSample

_DAYLIGHT = np.array([0.43, 0.0, -0.57])
"""How the logarithm of each band moves as daylight gets warmer by 1."""
_USUAL_SOIL_WARMTH = 0.3
_USUAL_LEAF_HUE = 0.8
_MOST_CAST = 0.5
_CLEAR_AIR = (0.0, 0.0, 0.0)
_MOST_VEIL = 0.1
_DARKEST_SHARE = 0.1
"""In clear air a closed canopy's darkest gaps are no brighter than this share of its green."""


def find_veil(sample: FieldSample, green: Green, cast: float) -> Colour:
    """Estimate haze, which has the colour of the light.

    In clear air the darkest pixels trail off towards black. In haze they pile up on a floor. Bare soil and
    seedlings have a floor too, but it is nearly as bright as everything else.
    """
    if green.source == "standard" or not len(sample):
        return _CLEAR_AIR
    white = np.exp(cast * _DAYLIGHT)
    darkest_band = functools.reduce(np.minimum, (sample.light / white).T)  # far faster than `min`
    darkest, dark, bright = np.quantile(darkest_band, [0.002, 0.04, 0.9]) + 1e-6
    is_floor = ramp(dark / darkest, 1.2, 1.14)
    if green.source != "field":
        is_floor *= ramp(darkest / bright, 0.69, 0.65)
    veil = is_floor * min(darkest - _DARKEST_SHARE * green.colour[1], _MOST_VEIL)
    return rounded(veil * white) if veil > 0 else _CLEAR_AIR


def find_cast(ground: Ground, leaves: Tone | None) -> float:
    """Estimate the white balance from the ground.

    No soil is blue, so a cool one shows cool light. Many soils are warm, so a warm one shows warm light
    only as far as the greenest leaves are warm too.
    """
    if ground.source == "standard":
        return 0.0
    cast = float(np.clip(Tone.of(ground.colour).warmth - _USUAL_SOIL_WARMTH, -_MOST_CAST, _MOST_CAST))
    if cast > 0:
        casts = np.linspace(0, cast, 26)
        hues = np.ones(1)
        if leaves is not None:
            leaf = Tone(*np.median(leaves, axis=1))
            hues = Tone.of(leaf.light * np.exp(-casts[:, None] * _DAYLIGHT)).hue
        cast = float(casts[np.argmax(hues >= min(_USUAL_LEAF_HUE, hues.max()))])
    return round(cast, 3)


def in_daylight(colours: np.ndarray, light: Light) -> np.ndarray:
    """Return colours, in linear light, as they would be in clear air and with a daylight white balance."""
    return np.maximum(colours - np.array(light.veil, np.float32), 0) * np.exp(-light.cast * _DAYLIGHT).astype(
        np.float32
    )
