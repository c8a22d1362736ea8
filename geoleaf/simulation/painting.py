"""Drawing the simulated field as a drone would see it, one window at a time."""

from typing import NamedTuple

import cv2
import numpy as np
from scipy.special import ndtri

from geoleaf.core.grid import Grid
from geoleaf.simulation import field as layout
from geoleaf.simulation.epidemic import PlotCrops
from geoleaf.simulation.field import SimulatedField, field_coordinates
from geoleaf.simulation.textures import clouds, foliage

PLANTS_PER_ROW = 12
PLANT_RADIUS_M = 0.31
SHADOW_M = (0.07, 0.06)
"""How far north and west a plant's shadow falls."""

# Each material's two ends, in sRGB.
_SOIL = np.array([(176, 156, 132), (146, 125, 104)], np.float32)
_LEAVES = np.array(
    [
        [(52, 96, 50), (92, 132, 62)],  # healthy
        [(156, 160, 56), (190, 164, 60)],  # discoloured
        [(134, 88, 44), (96, 60, 32)],  # dead
    ],
    np.float32,
)
_IN_SHADOW = np.array([0.47, 0.5, 0.56], np.float32)  # skylight alone, which is blue


class WindowTextures(NamedTuple):
    """Everything about a window's pixels that does not change with the date."""

    plot: np.ndarray
    in_plot: np.ndarray
    in_mosaic: np.ndarray
    soil: np.ndarray
    reach: np.ndarray
    """Distance from the nearest plant's centre, in plant radii."""
    shading: np.ndarray
    tone: np.ndarray
    """Where a leaf lies between its class's two colours."""
    resilience: np.ndarray
    """Standard normal: leaves fall ill in this order."""


class Painter:
    """One simulated field, ready to be drawn on any day."""

    def __init__(
        self, field: SimulatedField, crop: PlotCrops, gsd_m: float, rng: np.random.Generator
    ) -> None:
        self._field, self._crop = field, crop
        self._shadow_px = tuple(-round(length / gsd_m) for length in SHADOW_M)
        self.halo_px = 4 - min(self._shadow_px)
        """Pixels this near a patch's edge are not drawn correctly."""
        self._moisture = clouds(rng, 0.17, slope=1.5)
        self._clods = clouds(rng, 0.017, slope=0.6)
        self._foci = clouds(rng, 0.13, slope=0.8)
        shape = (field.n_plots * 2 * PLANTS_PER_ROW,)
        self._plant_offsets_m = rng.normal(0, 0.03, (2, *shape)).astype(np.float32)
        radii_m = PLANT_RADIUS_M * crop.vigour.repeat(2 * PLANTS_PER_ROW) * rng.normal(1, 0.1, shape)
        self._plant_radii_m = np.where(rng.random(shape) < 0.04, 1e-3, radii_m).astype(np.float32)  # gaps
        self._foliage = foliage(rng, gsd_m)

    def patch(self, grid: Grid) -> WindowTextures:
        across, along = field_coordinates(grid)
        plot, in_plot = self._field.plot_at(across, along)
        length, tilt, luck = cv2.split(self._foliage.at(across, along, smooth=False))
        reach = self._reach(across, along, plot)
        mound = np.sqrt(np.clip(1.2 - reach**2, 0, None))
        sunward = (np.roll(mound, 1, (0, 1)) - np.roll(mound, -1, (0, 1))) * (0.006 / grid.transform.a)
        return WindowTextures(
            plot=plot,
            in_plot=in_plot,
            in_mosaic=self._beyond_plots_m(across, along) < layout.HEADLAND_M,
            soil=self._soil(across, along),
            reach=reach - 0.11 * length,
            shading=np.clip(0.66 + 0.36 * mound + 0.16 * tilt + np.clip(sunward, -0.15, 0.15), 0.35, 1.35),
            tone=np.clip(self._crop.paleness.astype(np.float32)[plot] + 0.16 * length, 0, 1),
            resilience=0.88 * self._foci.at(across, along) + 0.475 * luck,
        )

    def paint(self, patch: WindowTextures, day: float) -> tuple[np.ndarray, np.ndarray]:
        """uint8 sRGB, and each pixel's true class."""
        discoloured, dead, fallen = (
            patch.resilience < ndtri(share).astype(np.float32)[patch.plot] for share in self._crop.stages(day)
        )
        growth = 1.08 - 0.16 * np.exp(-max(day, 0) / 14)
        canopy = (patch.reach < growth) & ~fallen
        classes = canopy * (np.uint8(1) + discoloured + dead)

        shadow = cv2.GaussianBlur(np.roll(canopy, self._shadow_px, (0, 1)).astype(np.float32), (5, 5), 0.9)
        rgb = patch.soil * (1 + shadow[..., None] * (_IN_SHADOW - 1))
        first, second = _LEAVES[classes[canopy] - 1].transpose(1, 0, 2)
        rgb[canopy] = (first + patch.tone[canopy, None] * (second - first)) * patch.shading[canopy, None]
        exposure = 1 + 0.04 * np.sin(day)  # no two flights have quite the same light
        return cv2.convertScaleAbs(cv2.GaussianBlur(rgb, (3, 3), 0.55), alpha=exposure), classes

    def _reach(self, across: np.ndarray, along: np.ndarray, plot: np.ndarray) -> np.ndarray:
        row, column = (index.astype(np.float32) for index in np.divmod(plot, self._field.columns))
        x, y = across - column * layout.PLOT_WIDTH_M, along - row * layout.RANGE_PITCH_M
        second_row = x > layout.PLOT_WIDTH_M / 2
        x -= layout.PLOT_WIDTH_M / 2 + (second_row - np.float32(0.5)) * layout.ROW_SPACING_M
        end_m = 0.6 * PLANT_RADIUS_M
        spacing_m = (layout.PLOT_LENGTH_M - 2 * end_m) / (PLANTS_PER_ROW - 1)
        before = np.clip(np.floor((y - end_m) / spacing_m), 0, PLANTS_PER_ROW - 2)
        reaches = []
        for position in (before, before + 1):
            plant = (plot * 2 + second_row) * PLANTS_PER_ROW + position.astype(np.intp)
            dx, dy = (offsets[plant] for offsets in self._plant_offsets_m)
            distance_m = cv2.magnitude(x - dx, 1.25 * (y - dy - end_m - position * spacing_m))
            reaches.append(distance_m / self._plant_radii_m[plant])
        return np.minimum(*reaches)

    def _soil(self, across: np.ndarray, along: np.ndarray) -> np.ndarray:
        """Damp and dry patches, clods, harrow marks along the rows, and wheel tracks in the alleys."""
        moisture = self._moisture.at(across, along)
        harrow = self._clods.at(across * 0.45, along * 0.012)
        from_alley_m = (along + layout.ALLEY_M / 2 + 0.025 * moisture) / layout.RANGE_PITCH_M
        from_alley_m = np.abs(from_alley_m - np.rint(from_alley_m)) * layout.RANGE_PITCH_M
        track = np.clip(2.5 - from_alley_m / 0.07, 0, 1)
        relief = (0.06 * self._clods.at(across, along) + 0.025 * harrow) * (1 - 0.5 * track)
        relief += track * (0.04 + 0.025 * np.sin(across * 42))
        dry, damp = _SOIL
        return (dry + np.clip(0.45 + 0.24 * moisture, 0, 1)[..., None] * (damp - dry)) * (
            1 + relief[..., None]
        )

    def _beyond_plots_m(self, across: np.ndarray, along: np.ndarray) -> np.ndarray:
        x, y = (
            np.abs(at - side / 2) - side / 2
            for at, side in zip((across, along), self._field.size_m, strict=True)
        )
        return cv2.magnitude(np.maximum(x, 0), np.maximum(y, 0))
