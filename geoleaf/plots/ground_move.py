"""Rigid moves of a whole layout on the ground. Points are complex numbers: metres east + 1j * north."""

import cmath
import math
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class GroundMove:
    """A turn about the layout's centre, which is the point 0, followed by a shift."""

    east_m: float = 0.0
    north_m: float = 0.0
    clockwise_deg: float = 0.0

    @classmethod
    def of(cls, shift: complex, turn: complex = 1) -> "GroundMove":
        """Return the move that multiplies points by the direction of `turn`, and then adds `shift`."""
        return cls(float(shift.real), float(shift.imag), -math.degrees(cmath.phase(turn)))

    @classmethod
    def between(cls, before: np.ndarray, after: np.ndarray) -> "GroundMove":
        """Return the move that best lays some points on their partners, by least squares."""
        turn = cmath.exp(1j * cmath.phase(np.vdot(before - before.mean(), after - after.mean())))
        return cls.of(after.mean() - turn * before.mean(), turn)

    @property
    def shift(self) -> complex:
        return complex(self.east_m, self.north_m)

    @property
    def turn(self) -> complex:
        return cmath.exp(-1j * math.radians(self.clockwise_deg))

    def apply(self, points: np.ndarray) -> np.ndarray:
        return points * self.turn + self.shift

    def then(self, other: "GroundMove") -> "GroundMove":
        """Return this move followed by another."""
        return GroundMove.of(self.shift * other.turn + other.shift, self.turn * other.turn)

    def undone(self) -> "GroundMove":
        """Return the move that reverses this one."""
        return GroundMove.of(-self.shift / self.turn, 1 / self.turn)

    def __str__(self) -> str:
        return (
            f"{abs(self.east_m):.2f} m {'east' if self.east_m >= 0 else 'west'} and "
            f"{abs(self.north_m):.2f} m {'north' if self.north_m >= 0 else 'south'}, and turned "
            f"{abs(self.clockwise_deg):.2f} degrees {'' if self.clockwise_deg >= 0 else 'anti'}clockwise"
        )
