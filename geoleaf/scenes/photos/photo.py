"""A handheld photo as a scene: its scale, and its pixels without the object that gave it."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import cv2
import geopandas as gpd
import numpy as np
import shapely

from geoleaf.core.columns import PLOT_ID
from geoleaf.core.scene import Kind, Pixels
from geoleaf.scenes.camera.picture import DecodedPicture, Picture
from geoleaf.scenes.photos import marker
from geoleaf.scenes.photos.block import find_block
from geoleaf.scenes.photos.pole import Pole, find_poles

BLOCK_SIDE_M = 0.0254
ScaleSource = Literal["gsd", "marker", "block", "distance", "dpi"]
PoleState = Literal["held", "bare"]
_HIDDEN_OBJECT_SHARE = 0.04
_CARD_SIDES = 1 + 2 * marker.CARD_MARGIN_CELLS / marker.CELLS
_MASK_MARGIN = 1.3
"""For the block's own sides, a rough cut round the card, and their blurred edges."""
_BLOCK_DISTANCES_M = (0.15, 3.0)


@dataclass(frozen=True)
class ScaleOptions:
    gsd_m: float | None = None
    distance_m: float | None = None
    """From the camera to the canopy."""
    object_side_m: float | None = None
    """Of a block that is not an inch wide, or a marker that was not printed at its true size."""
    expects_pole: bool = False

    def gsd_by_distance_m(self, picture: Picture) -> float | None:
        lens = picture.tags.lens
        return self.distance_m / lens.focal_px[0] if self.distance_m and lens else None


class ScaleReport(NamedTuple):
    source: ScaleSource | None = None
    pole: PoleState | None = None


class _Sighting(NamedTuple):
    """A reference object, and the outlines to leave out."""

    gsd_m: float | None
    report: ScaleReport
    outlines: list[np.ndarray]


class Photo(DecodedPicture):
    """The whole photo stands for one plot, or for none."""

    kind: Kind = "photo"

    def __init__(self, picture: Picture, options: ScaleOptions) -> None:
        super().__init__(picture)
        self.plot_id: str | None = None
        rgb = self.pixels.rgb
        lens = picture.tags.lens
        poles = find_poles(rgb)
        seen = (
            _marker(rgb, poles, options.object_side_m)
            or _block(rgb, poles, options.object_side_m or BLOCK_SIDE_M, lens.focal_px[0] if lens else None)
            or _bare_pole(rgb, poles, options.expects_pole)
        )
        self.pixels = Pixels(rgb, _without(self.pixels.valid, seen.outlines))
        scales: list[tuple[float | None, ScaleSource | None]] = [
            (options.gsd_m, "gsd"),
            (seen.gsd_m, seen.report.source),
            (options.gsd_by_distance_m(picture), "distance"),
            (picture.tags.scan_gsd_m, "dpi"),
        ]
        gsd_m, source = next((each for each in scales if each[0]), (None, None))
        self.pixel_size_m = (gsd_m, gsd_m) if gsd_m else None
        self.scale = seen.report._replace(source=source)

    def to_pixels(self, plots: gpd.GeoDataFrame) -> np.ndarray:
        is_ours = (plots[PLOT_ID] == self.plot_id).to_numpy(bool)
        return np.where(is_ours, np.array(shapely.box(*self.window)), np.array(shapely.Polygon()))


def _marker(rgb: np.ndarray, poles: list[Pole], side_m: float | None) -> _Sighting | None:
    markers = marker.find_markers(rgb)
    if not markers:
        return None
    cards = [each.grown(_CARD_SIDES * _MASK_MARGIN) for each in markers]
    held = [each.outline for each in poles if shapely.contains_xy(shapely.polygons(cards), *each.tip).any()]
    gsd_m = float(np.median([(side_m or each.side_m) / each.side_px for each in markers]))
    return _Sighting(gsd_m, ScaleReport("marker", "held" if held else None), cards + held)


def _block(rgb: np.ndarray, poles: list[Pole], side_m: float, focal_px: float | None) -> _Sighting | None:
    for pole in poles:
        if block := find_block(rgb, pole, side_m):
            gsd_m = block.side_m / block.side_px
            if focal_px is None or _BLOCK_DISTANCES_M[0] <= gsd_m * focal_px <= _BLOCK_DISTANCES_M[1]:
                return _Sighting(
                    gsd_m, ScaleReport("block", "held"), [block.grown(_MASK_MARGIN), pole.outline]
                )
    return None


def _bare_pole(rgb: np.ndarray, poles: list[Pole], is_expected: bool) -> _Sighting:
    """With nothing made out at its tip it could be a dry stalk, so it stays in unless a pole is expected."""
    if not (poles and is_expected):
        return _Sighting(None, ScaleReport(pole="bare" if poles else None), [])
    around_tip = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * _HIDDEN_OBJECT_SHARE * max(rgb.shape[:2])
    return _Sighting(None, ScaleReport(pole="held"), [poles[0].outline, poles[0].tip + around_tip])


def _without(valid: np.ndarray, outlines: list[np.ndarray]) -> np.ndarray:
    for outline in outlines:
        cv2.fillConvexPoly(valid.view(np.uint8), np.round(outline - 0.5).astype(np.int32), (0,))
    return valid
