"""The ground of a simulated scene, the shadows of what is laid on it, and the camera that sees it."""

import cv2
import numpy as np
from brushes import Colours, Rng, blurred, clouds, log_uniform, mix, pick, placed, ramp, resized
from material import DEAD, HEALTHY, NON_PLANT, Photo, Piece, grown

SIDE_PX = 448
SHAPE = (SIDE_PX, SIDE_PX)
SOILS = [
    Colours((5, 28), (0.3, 0.65), (0.25, 0.75)),  # red
    Colours((22, 45), (0.12, 0.5), (0.45, 0.9)),  # sand and loess
    Colours((-30, 45), (0.03, 0.35), (0.12, 0.45)),  # dark or wet
]
MAN_MADE = [
    Colours((0, 360), (0, 0.06), (0.85, 1.1)),  # paper, or a scanner's lid
    Colours((0, 360), (0, 0.15), (0.02, 0.9)),
    Colours((190, 360), (0.3, 0.9), (0.3, 1)),
]
# Shadow so deep that nothing can be told is non-plant, as in the peanut leaf spot paper.
_TOO_DARK, _DOUBTFUL = 0.1, 0.22


class Canvas:
    """A scene being built. Colour and light are kept apart, so that labels know how deep each shadow is."""

    def __init__(self, ground: Piece, leaf_px: float, rng: Rng) -> None:
        self._rgb = ground.rgba[..., :3].copy()
        self._labels = ground.labels
        self._light = np.ones(SHAPE, np.float32)
        is_sunny = rng.random() < 0.6
        self._depth = rng.uniform(0.35, 0.7) if is_sunny else rng.uniform(0.15, 0.45)
        self._penumbra_px = leaf_px * (rng.uniform(0.005, 0.03) if is_sunny else rng.uniform(0.04, 0.12))
        self._sun_px = rng.normal(0, 0.15 if is_sunny else 0.04, 2) * leaf_px
        self._leaf_px = leaf_px
        self._rng = rng

    def lay(self, piece: Piece, centre: np.ndarray, angle: float, light: float, height: float) -> None:
        """Add a piece, with the shadow that it throws from this height."""
        rng = self._rng
        scale = rng.uniform(0.8, 1.15) * np.array([1, rng.choice([-1, 1]) * rng.uniform(0.6, 1.1)])
        if height and (shadow := placed(piece, SHAPE, centre + self._sun_px * height, angle, scale)):
            soft = cv2.blur(shadow.alpha, (1 + 2 * round(self._penumbra_px * height),) * 2, borderType=0)
            under = self._light[shadow.part]
            under *= 1 - soft * self._depth * np.minimum(under + 0.25, 1)
        if leaf := placed(piece, SHAPE, centre, angle, scale):
            tint = np.exp(rng.normal(0, 0.02, 3) + rng.normal(0, 0.1)).astype(np.float32)
            self._rgb[leaf.part] = mix(self._rgb[leaf.part], leaf.rgb * tint, leaf.alpha)
            self._light[leaf.part] += (light - self._light[leaf.part]) * leaf.alpha
            np.copyto(self._labels[leaf.part], leaf.labels, where=leaf.alpha > 0.5)

    def defocus(self, sigma_px: float) -> None:
        """Throw everything laid so far out of focus."""
        self._rgb = blurred(self._rgb, sigma_px)
        self._light = blurred(self._light, sigma_px)
        sharp = self._labels.copy()
        for bit in (1, 2, 4, 8):
            self._labels[grown(sharp & bit > 0, round(sigma_px)) & (sharp > 0)] |= bit

    def photographed(self, dappled: float = 0.4) -> Photo:
        """The finished picture. `dappled` is the chance of shadows from leaves that are out of view."""
        light, labels, rng = self._light, self._labels, self._rng
        if rng.random() < dappled:
            shade = clouds(rng, SHAPE, self._leaf_px * rng.uniform(0.4, 2), 2)
            light = light * (1 - ramp(shade, 0, log_uniform(rng, 0.05, 0.8)) * rng.uniform(0.25, 0.6))
        labels[(light < _DOUBTFUL) & (labels > 0)] |= NON_PLANT
        labels[light < _TOO_DARK] = NON_PLANT
        skylight = np.array([1.05, 1.0, rng.uniform(0.8, 1.1)], np.float32)
        rgb = self._rgb * (light[..., None] + 1e-4) ** skylight * log_uniform(rng, 0.85, 1.35)
        rgb += np.maximum(_brightest(rgb)[..., None] - 1, 0) * 0.7  # highlights wash out to white
        rgb = blurred(np.minimum(rgb, 1), rng.uniform(0.3, 1.0))
        if rng.random() < 0.4:  # as phones sharpen
            rgb += (rgb - blurred(rgb, 1.5)) * rng.uniform(0.3, 1.3)
        rgb += rng.standard_normal((*SHAPE, 1), np.float32) * rng.uniform(0, 0.015)
        labels[(blurred(_brightest(rgb), 2) < 0.13) & (labels & DEAD > 0)] |= NON_PLANT
        if rng.random() < 0.06:  # scoring shows a model black where an orthomosaic has no data
            missing = clouds(rng, SHAPE, 300) > 0.5
            rgb[missing] = 0
            labels[grown(missing, 1)] = 0
        # The unlabelled strip between a green leaf and the soil is one or the other, and no symptom.
        labels[grown(labels == NON_PLANT, 4) & grown(labels == HEALTHY, 4) & (labels == 0)] = (
            NON_PLANT | HEALTHY
        )
        return Photo("simulated", (np.clip(rgb, 0, 1) * 255).round().astype(np.uint8), labels)


def view(photo: Photo, zoom: float, rng: Rng) -> Piece:
    """A random square of a photo, mirrored past its edges."""
    rgba = np.dstack([photo.rgb, np.full(photo.labels.shape, 255, np.uint8)])
    whole = resized(Piece(rgba, photo.labels), *np.multiply(photo.labels.shape[::-1], zoom))
    short = [(0, max(0, SIDE_PX - side)) for side in whole.labels.shape]
    rgba = np.pad(whole.rgba, [*short, (0, 0)], "symmetric")
    labels = np.pad(whole.labels, short, "symmetric")
    y, x = (rng.integers(side - SIDE_PX + 1) for side in labels.shape)
    part = np.s_[y : y + SIDE_PX, x : x + SIDE_PX]
    return Piece(rgba[part].copy(), labels[part].copy())


def repainted(ground: Piece, colour: np.ndarray, rng: Rng) -> Piece:
    """Real ground in another soil's colour, from cloddy to featureless. Its plants stay as they are."""
    rgb, soil = ground.rgba[..., :3], (ground.labels & NON_PLANT > 0) & (ground.labels & HEALTHY == 0)
    grey = rgb.mean(axis=2)
    relief = blurred(np.where(soil, grey / (grey.mean() + 0.01), 1) + 0.02, log_uniform(rng, 0.3, 4))
    damp = np.exp(clouds(rng, SHAPE, 120, 3) * rng.uniform(0, 0.15))
    texture = relief ** rng.uniform(0.1, 1.0) * damp
    rgb[:] = mix(rgb, colour * texture[..., None], blurred(soil.astype(np.float32), 0.7))
    ground.labels[soil] = NON_PLANT  # litter has lost its colour, and is now relief
    return ground


def board(rng: Rng) -> Piece:
    """Paper, cloth, a bench or smooth earth."""
    colour = pick(rng, [*MAN_MADE, *MAN_MADE, *SOILS]).draw(rng)
    grain = clouds(rng, SHAPE, log_uniform(rng, 2, 200), 3) * log_uniform(rng, 0.003, 0.1)
    rgba = np.dstack([colour * np.exp(grain)[..., None], np.ones(SHAPE, np.float32)])
    return Piece(rgba, np.full(SHAPE, NON_PLANT, np.uint8))


def _brightest(rgb: np.ndarray) -> np.ndarray:
    return np.maximum(np.maximum(rgb[..., 0], rgb[..., 1]), rgb[..., 2])
