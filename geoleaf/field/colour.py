"""The colour measures that the other modules share, and what is known of soils and leaves in any field.

Colours are in linear light. Ratios of bands are taken as logarithms, so that exposure and shadow change
none of them, and a change of white balance moves all colours alike.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from geoleaf.core.field import Colour

_LEVELS = np.arange(256) / 255
LINEAR = np.where(_LEVELS <= 0.04045, _LEVELS / 12.92, ((_LEVELS + 0.055) / 1.055) ** 2.4).astype(np.float32)
"""The light that each 8-bit sRGB value stands for."""
CLIPPED_FROM = 250
"""A band at this value may have been brighter than the file can say."""
NOISE_FLOOR = 0.001
"""Light too faint to have a colour in an 8-bit picture."""


class Tone(NamedTuple):
    """Colours as three logarithms."""

    green: np.ndarray
    """Green over red. Chlorophyll raises it; it is below zero in soils and dead leaves."""
    yellow: np.ndarray
    """Green over blue. Every leaf pigment raises it, living or dead."""
    level: np.ndarray
    """The green band."""

    @classmethod
    def of(cls, light: ArrayLike) -> "Tone":
        red, green, blue = np.moveaxis(np.log(np.maximum(light, 1e-6)), -1, 0)
        return cls(green - red, green - blue, green)

    def where(self, chosen: np.ndarray) -> "Tone":
        return Tone(self.green[chosen], self.yellow[chosen], self.level[chosen])

    def minus(self, other: "Tone") -> "Tone":
        return Tone(self.green - other.green, self.yellow - other.yellow, self.level - other.level)

    @property
    def light(self) -> np.ndarray:
        return np.exp(
            np.stack(
                np.broadcast_arrays(self.level - self.green, self.level, self.level - self.yellow), axis=-1
            )
        )

    @property
    def leafiness(self) -> np.ndarray:
        """Height above the line of grey, straw and ochre, along which daylight's changes also run."""
        return 2 * self.green + self.yellow

    @property
    def warmth(self) -> np.ndarray:
        """Red over blue, which is above zero in all soils."""
        return self.yellow - self.green

    @property
    def hue(self) -> np.ndarray:
        """0 for yellow and 1 for pure green. Haze, glare and wax leave it as it is."""
        return (1 - np.exp(-self.green)) / np.maximum(1 - np.exp(-self.yellow), 0.05)


def brightest_band(colours: np.ndarray) -> np.ndarray:
    """Compute `colours.max(axis=1)` band by band, which is many times faster."""
    red, green, blue = colours.T
    return np.maximum(np.maximum(red, green), blue)


def ramp(values: ArrayLike, start: ArrayLike, full: ArrayLike) -> np.ndarray:
    """0 at `start` and 1 at `full`, in a straight line between them and level beyond."""
    return np.clip(np.subtract(values, start) / np.subtract(full, start), 0, 1)


def beyond_any_soil(tone: Tone) -> np.ndarray:
    """From 0 to 1, how surely a colour absorbs more blue than soils do. Bright ochres come closest."""
    limit = 1.12 + 0.43 * ramp(tone.level, np.log(0.08), np.log(0.2))
    return ramp(tone.yellow, limit, limit + 0.15)


def could_be_ground(tone: Tone, most_leafiness: float = 0.6) -> np.ndarray:
    """Which colours are neither green, nor olive, nor too strongly pigmented for soil, straw or stone."""
    limit = most_leafiness - 0.22 * ramp(tone.yellow, 0.7, 1.0)
    return ((tone.leafiness < limit) | (tone.yellow < 0)) & (beyond_any_soil(tone) < 0.5)


def plainly_healthy(tone: Tone) -> np.ndarray:
    """From 0 to 1, how surely a colour is a healthy leaf's, however much greener its neighbours are."""
    return ramp(tone.green - 0.05 * tone.yellow, 0.35, 0.47)


def to_bytes(light: np.ndarray) -> np.ndarray:
    """Linear light as 8-bit sRGB."""
    light = np.clip(light, 0, 1)
    levels = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return (255 * levels + 0.5).astype(np.uint8)


def robust_spread(values: np.ndarray) -> float:
    """A standard deviation from the median absolute deviation, which stray values hardly move."""
    return 1.4826 * float(np.median(np.abs(values - np.median(values))))


def rounded(colour: np.ndarray) -> Colour:
    """Return a colour as it is stored: above zero, and to four figures."""
    red, green, blue = (float(f"{max(band, 1e-5):.4g}") for band in colour)
    return red, green, blue
