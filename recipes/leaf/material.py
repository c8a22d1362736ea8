"""Pictures with partial labels, and the operations on masks that the whole recipe shares.

A label is a sum of the four bits below, so 6 means "healthy or infected" and 0 says nothing.
"""

from dataclasses import dataclass

import cv2
import numpy as np

NON_PLANT, HEALTHY, INFECTED, DEAD = 1, 2, 4, 8
DISEASED = INFECTED | DEAD
PLANT = HEALTHY | DISEASED
WORKING_PX = 384
"""A photo with no scale is scored at the area of a square with this side."""
GIST_WIDTH = 32


@dataclass(frozen=True)
class Photo:
    """A real picture or a simulated scene: uint8 RGB and its labels."""

    source: str
    rgb: np.ndarray
    labels: np.ndarray
    verdict: int = 0
    """The authors' word for the whole picture: -1 is healthy, 1 is diseased, and 0 says nothing."""
    is_exact: bool = False
    """Whether its lesions were outlined to the pixel."""
    gist: np.ndarray | None = None
    """The main components of the teacher's features, on a coarse grid over the picture."""


@dataclass(frozen=True)
class Piece:
    """A cut-out. `rgba` is uint8 in store, and float in 0..1 once it is being painted."""

    rgba: np.ndarray
    labels: np.ndarray


def is_surely(labels: np.ndarray, bits: int) -> np.ndarray:
    """Where the label allows nothing but these classes."""
    return (labels > 0) & (labels | bits == bits)


def grown(mask: np.ndarray, radius_px: int) -> np.ndarray:
    return cv2.dilate(mask.astype(np.uint8), _disc(radius_px)) > 0


def shrunk(mask: np.ndarray, radius_px: int) -> np.ndarray:
    return cv2.erode(mask.astype(np.uint8), _disc(radius_px)) > 0


def holes(mask: np.ndarray, largest_px: float) -> np.ndarray:
    """The gaps in a mask that have fewer pixels than this."""
    _, parts, stats, _ = cv2.connectedComponentsWithStats((~mask).astype(np.uint8))
    return ~mask & (stats[:, cv2.CC_STAT_AREA] < largest_px)[parts]


def hsv(rgb: np.ndarray) -> tuple[np.ndarray, ...]:
    """Hue in degrees, and saturation and value in 0..1, of a slightly smoothed picture."""
    return cv2.split(cv2.cvtColor(cv2.blur(rgb, (3, 3)).astype(np.float32) / 255, cv2.COLOR_RGB2HSV))


def _disc(radius_px: int) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius_px + 1,) * 2)
