"""Finding the shift and turn that best lay a template on a picture. Lengths here are in pixels."""

import math
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import cv2
import numpy as np
import scipy

from geoleaf.core.grid import Window

Identity = Literal["proven", "unproven", "open"]
"""Whether each polygon is on its own plot. `unproven`: other places fit as well, but there is a reason to
prefer this one, such as that the layout was already there. `open`: it is merely the nearest of several."""

MOST_TURN_DEG = 5.0
_TURN_SEARCH_SIDE = 800
_TURN_STEP_PX = 3.0
"""One step of the turn moves the template's furthest corner this far."""


@dataclass(frozen=True)
class Move:
    """A shift along the layout's own axes, then a turn about `pivot`."""

    pivot: tuple[float, float]
    shift: tuple[float, float] = (0.0, 0.0)
    turn_rad: float = 0.0

    def apply(self, xy: np.ndarray) -> np.ndarray:
        return (xy + self.shift - self.pivot) @ self._rotation.T + self.pivot

    def under(self, picture: np.ndarray, window: Window, interpolation: int = cv2.INTER_LINEAR) -> np.ndarray:
        """What a window of the layout lies on after this move; 0 beyond the picture."""
        first = self.apply(np.array([[window.x0 + 0.5, window.y0 + 0.5]]))[0] - 0.5
        matrix = np.column_stack([self._rotation, first])
        flags = interpolation | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(picture, matrix, (window.width, window.height), flags=flags)

    def shifted_to(self, shift: np.ndarray) -> "Move":
        return replace(self, shift=(float(shift[0]), float(shift[1])))

    @property
    def _rotation(self) -> np.ndarray:
        cos, sin = math.cos(self.turn_rad), math.sin(self.turn_rad)
        return np.array([[cos, -sin], [sin, cos]])


class RigidFit(NamedTuple):
    """A move that the imagery supports."""

    move: Move
    identity: Identity
    evidence: str
    is_precise: bool = True
    """False if one direction shows no gaps, so that only the field's edges set it."""
    spacing: tuple[float, float] = (0.0, 0.0)
    """Along each axis, the distance to the next place that fits as well, or 0 if there is none."""


class Unsettled(Exception):
    """The imagery does not say where the layout belongs. The message says why."""


class Search(NamedTuple):
    """A template, in the layout's place, and the picture it is to be laid on. Both are float32."""

    template: np.ndarray
    picture: np.ndarray
    window: Window
    """The part of the template that is not zero."""
    reach: tuple[int, int]
    """How far to look along x and y."""

    def scores(self, turn_rad: float) -> np.ndarray:
        """The match at every whole shift, indexed [y + reach y, x + reach x]."""
        (x0, y0, x1, y1), (dx, dy) = self.window, self.reach
        seen = self._move(turn_rad).under(self.picture, Window(x0 - dx, y0 - dy, x1 + dx, y1 + dy))
        return cv2.matchTemplate(seen, self.template[y0:y1, x0:x1], cv2.TM_CCORR)

    def best_shift(self, scores: np.ndarray) -> np.ndarray:
        return np.array(np.unravel_index(scores.argmax(), scores.shape)[::-1]) - self.reach

    def best_move(self) -> Move:
        """Every turn is tried on the busiest part of the field, and the best is refined on all of it."""
        part = self._replace(window=self._busiest_part())
        steps = math.ceil(math.radians(MOST_TURN_DEG) * _radius(part.window) / _TURN_STEP_PX)
        turns = sorted(np.radians(np.linspace(-MOST_TURN_DEG, MOST_TURN_DEG, 2 * steps + 1)), key=abs)
        turn_rad = float(max(turns, key=lambda each: part.scores(each).max()))
        if part.window != self.window:
            turn_rad = part.refined(part._best_at(turn_rad)).turn_rad
        return self.refined(self._best_at(turn_rad))

    def refined(self, move: Move, free: np.ndarray | bool = True) -> Move:
        """The nearest best match, to a fraction of a pixel. `free` says which shifts may change."""
        x0, y0, x1, y1 = self.window
        template, radius = self.template[y0:y1, x0:x1].ravel(), _radius(self.window)

        def changed(by: np.ndarray) -> Move:
            return replace(
                move.shifted_to(move.shift + by[:2] * free), turn_rad=move.turn_rad + by[2] / radius
            )

        def cost(by: np.ndarray) -> float:
            # Linear interpolation would put every best match on a whole pixel.
            seen = changed(by).under(self.picture, self.window, cv2.INTER_CUBIC)
            return -float(np.einsum("i,i", template, seen.ravel()))

        options = {"initial_simplex": np.eye(4, 3), "xatol": 0.05, "fatol": np.inf, "maxfev": 150}
        return changed(scipy.optimize.minimize(cost, np.zeros(3), method="Nelder-Mead", options=options).x)

    def _best_at(self, turn_rad: float) -> Move:
        return self._move(turn_rad).shifted_to(self.best_shift(self.scores(turn_rad)))

    def _move(self, turn_rad: float) -> Move:
        height, width = self.picture.shape[:2]
        return Move((width / 2, height / 2), turn_rad=turn_rad)

    def _busiest_part(self) -> Window:
        x0, y0, x1, y1 = self.window
        width, height = min(x1 - x0, _TURN_SEARCH_SIDE), min(y1 - y0, _TURN_SEARCH_SIDE)
        busy = np.atleast_3d(np.abs(self.template * self.picture))[y0:y1, x0:x1].sum(axis=2)
        sums = cv2.boxFilter(busy, -1, (width, height), anchor=(0, 0), borderType=cv2.BORDER_CONSTANT)
        sums = sums[: y1 - y0 - height + 1, : x1 - x0 - width + 1]
        y, x = map(int, np.unravel_index(sums.argmax(), sums.shape))
        return Window(x0 + x, y0 + y, x0 + x + width, y0 + y + height)


def _radius(window: Window) -> float:
    return math.hypot(window.width, window.height) / 2
