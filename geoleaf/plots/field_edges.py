"""Choosing among places where a layout sits equally well on rows. Lengths here are in pixels.

A layout one plot off still sits on rows. What gives it away is the strip of bare ground that it takes
in on one side, together with the strip of crop that it leaves out on the other.
"""

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

import cv2
import numpy as np

from geoleaf.plots.rigid import Identity, Unsettled

_BARE_SHARE = 0.75
_LOST_SHARE = 0.35
_GLIMPSE_SHARE = 0.15
_EDGE_STEP = 0.25
"""In plots: how closely the edges must fix an axis that shows no rows."""


class _Verdict(Enum):
    WORSE = auto()
    ALIKE = auto()
    UNSEEN = auto()


class _Strip(NamedTuple):
    area: float
    imaged: float
    crop: float
    expected_crop: float
    """What the imaged part would hold if the plots that moved onto it had brought their crop along."""


@dataclass(frozen=True)
class Ground:
    """The layout's footprint, and the crop under it when it is shifted by whole pixels."""

    footprint: np.ndarray
    corner: np.ndarray
    crop: np.ndarray
    valid: np.ndarray
    pitch: np.ndarray

    @classmethod
    def of(cls, inside: np.ndarray, crop: np.ndarray, valid: np.ndarray, pitch: np.ndarray) -> "Ground":
        # Slivers between drawn polygons are no gaps in the crop.
        footprint = cv2.morphologyEx(inside.view(np.uint8), cv2.MORPH_CLOSE, _box(0.2 * pitch))
        x, y, width, height = cv2.boundingRect(footprint)
        cropped = footprint[y : y + height, x : x + width]
        return cls(cropped, np.array([x, y]), crop, valid, pitch)

    def mass(self, shift: np.ndarray) -> float:
        """The crop under the footprint."""
        return cv2.mean(self._under(self.crop, shift), self.footprint)[0] * cv2.countNonZero(self.footprint)

    def cover(self, shift: np.ndarray) -> float:
        imaged = cv2.mean(self._under(self.valid, shift), self.footprint)[0]
        return cv2.mean(self._under(self.crop, shift), self.footprint)[0] / max(imaged, 1e-6)

    def fullest(self, shift: np.ndarray, axis: int, places: np.ndarray) -> int:
        """The place with most crop, or the middle of those that have as much."""
        if not len(places):
            return int(shift[axis])
        masses = np.array([self.mass(_at(shift, axis, place)) for place in places])
        best = places[masses >= masses.max() - 0.002 * np.ptp(masses)]
        return int(best[len(best) // 2])

    def gained(self, start: np.ndarray, end: np.ndarray) -> _Strip:
        """The ground that the footprint covers at `end` and not at `start`."""
        matrix = np.column_stack([np.eye(2), start - end])
        before = cv2.warpAffine(self.footprint, matrix, self.footprint.shape[::-1], flags=cv2.INTER_NEAREST)
        new = self.footprint > before
        imaged, crop = (self._under(each, end)[new] for each in (self.valid, self.crop))
        expected = self._under(self.crop, start)[new] * imaged
        return _Strip(len(crop), float(imaged.sum()), float(crop.sum()), float(expected.sum()))

    def _under(self, picture: np.ndarray, shift: np.ndarray) -> np.ndarray:
        x, y = self.corner + shift
        return picture[y : y + self.footprint.shape[0], x : x + self.footprint.shape[1]]


def unbroken_green(crop: np.ndarray, valid: np.ndarray, pitch: np.ndarray) -> np.ndarray:
    """Vegetation that could hold a whole plot without a furrow or an alley: grass, or a closed canopy."""
    solid = (cv2.blur(crop + 1 - valid, (3, 3)) > 0.6).view(np.uint8)
    return cv2.morphologyEx(solid, cv2.MORPH_OPEN, _box(1.1 * pitch)) > 0


class AxisPlace(NamedTuple):
    """The chosen shift along one axis, and the distance to the next that fits as well, or 0."""

    shift: int
    identity: Identity
    spacing: float = 0.0


def settle_axis(
    ground: Ground,
    shift: np.ndarray,
    axis: int,
    places: np.ndarray | None,
    reach: int,
    max_shift: float | None,
) -> AxisPlace:
    """Choose among the places on rows along an axis, by the field's edges or else by nearness.

    `places` is None where the axis shows no rows, so that the edges alone must fix it.
    """
    on_rows = places is not None
    if places is None:
        step = max(2, round(_EDGE_STEP * ground.pitch[axis]))
        best = ground.fullest(shift, axis, np.arange(-reach, reach + 1))
        places = np.arange(-reach + (best + reach) % step, reach + 1, step)
    else:
        best = ground.fullest(shift, axis, places)
    alike, unseen = _rivals(ground, _at(shift, axis, best), axis, places)
    is_only = len(alike) == 1 and not unseen
    spacing = 0.0 if is_only else float(np.median(np.diff(sorted(alike + unseen))))
    if max_shift is not None:
        allowed = [place for place in alike if abs(place) <= max_shift]
        if not allowed:
            raise Unsettled("the field's edges put the layout further away than --max-shift allows")
        if on_rows and len(allowed) == 1 and all(abs(place) > max_shift for place in unseen):
            return AxisPlace(allowed[0], "proven" if is_only else "unproven", spacing)
        if not on_rows and not is_only:
            return AxisPlace(0, "unproven")
    if not on_rows and not is_only:
        raise Unsettled("the canopy is closed in one direction, and the field has no clear edges there")
    goes_out_of_sight = max(map(abs, alike)) > reach - ground.pitch[axis]
    if goes_out_of_sight and len(alike) == 1:
        raise Unsettled("the crop seems to lie several plots away")
    if is_only:
        return AxisPlace(best, "proven")
    nearest = min(alike + unseen, key=abs)
    is_singled_out = alike == [nearest] or (nearest in alike and _is_middle_of_cutout(nearest, alike, unseen))
    return AxisPlace(nearest, "unproven" if is_singled_out and not goes_out_of_sight else "open", spacing)


def _is_middle_of_cutout(place: int, alike: list[int], unseen: list[int]) -> bool:
    """Imagery cut to the trial hides the field's edges, but has the trial in its middle."""
    is_cut = bool(unseen) and min(unseen) < min(alike) and max(unseen) > max(alike)
    return is_cut and abs(place - (min(alike) + max(alike)) / 2) <= 0.25 * np.diff(sorted(alike)).min()


def refuse_if_edges_object(
    ground: Ground, shift: np.ndarray, axis: int, places: np.ndarray, faint: np.ndarray
) -> None:
    """Stop if the edges prefer a faint place to the best of the clear ones.

    In a small trial of narrow rows, the right row can be too faint to be among the places at all.
    """
    best = _at(shift, axis, ground.fullest(shift, axis, places))
    near = faint[np.abs(faint - best[axis]) <= ground.pitch[axis] / 2]
    fullest = _at(best, axis, ground.fullest(best, axis, near))
    if abs(fullest[axis] - best[axis]) > max(2, 0.12 * ground.pitch[axis]):
        strip = ground.gained(fullest, best).area
        if _compare(ground, fullest, best, strip, ground.cover(fullest)) is _Verdict.WORSE:
            raise Unsettled("the rows and the field's edges point to different places")


def _rivals(ground: Ground, best: np.ndarray, axis: int, places: np.ndarray) -> tuple[list[int], list[int]]:
    """Walk out from the best place: those that are as good, and those that the imagery cannot judge."""
    alike, unseen, cover = [int(best[axis])], [], ground.cover(best)
    others = places[places != best[axis]]
    strip = min((ground.gained(best, _at(best, axis, place)).area for place in others), default=0.0)
    for side in (others[others > best[axis]], others[others < best[axis]][::-1]):
        anchor, is_past_edge = best, False
        for place in map(int, side):
            rival = _at(best, axis, place)
            verdict = _compare(ground, anchor, rival, strip, cover)
            if verdict is _Verdict.ALIKE:
                alike.append(place)
                anchor, is_past_edge = rival, False
            elif verdict is _Verdict.WORSE:
                is_past_edge = True
            elif not is_past_edge:
                unseen.append(place)
    return alike, unseen


def _compare(ground: Ground, anchor: np.ndarray, rival: np.ndarray, strip: float, cover: float) -> _Verdict:
    """`strip` is the area that the smallest step takes in, and `cover` the trial's own."""
    new, left = ground.gained(anchor, rival), ground.gained(rival, anchor)
    is_hidden = new.imaged < 0.6 * new.area
    takes_in_soil = (
        new.imaged * cover - new.crop >= _BARE_SHARE * max(min(strip, new.imaged), 0.6 * strip) * cover
    )
    # Where the imagery ends within the strip, bare ground where rows should have begun is enough.
    if is_hidden and new.expected_crop >= _GLIMPSE_SHARE * strip * cover:
        takes_in_soil |= new.crop <= (1 - _BARE_SHARE) * new.expected_crop
    # Missing crop alone proves nothing, because disease also empties plots.
    leaves_out_crop = left.crop - new.crop >= _LOST_SHARE * min(strip, left.imaged) * cover
    if takes_in_soil and leaves_out_crop:
        return _Verdict.WORSE
    return _Verdict.UNSEEN if is_hidden else _Verdict.ALIKE


def _at(shift: np.ndarray, axis: int, place: int) -> np.ndarray:
    return np.where(np.arange(2) == axis, place, shift)


def _box(size: np.ndarray) -> np.ndarray:
    width, height = size.astype(int) | 1
    return np.ones((height, width), np.uint8)
