"""Turning real cut-outs into the leaves of other crops: green, spotted, yellowed or dead.

Each painter changes the piece that it is given.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from brushes import Colours, Rng, blurred, clouds, log_uniform, mix, pick, placed, ramp, resized
from material import DEAD, HEALTHY, INFECTED, Piece

GREENS = [
    Colours((80, 125), (0.35, 0.75), (0.35, 0.75)),
    Colours((72, 95), (0.45, 0.9), (0.4, 0.85)),  # young, or lit from behind
    Colours((105, 165), (0.18, 0.5), (0.35, 0.8)),  # waxy
]
YELLOW = Colours((44, 58), (0.5, 0.9), (0.65, 0.92))
_DEAD = [
    Colours((20, 38), (0.35, 0.7), (0.3, 0.65)),
    Colours((28, 44), (0.25, 0.55), (0.55, 0.85)),
    Colours((8, 30), (0.25, 0.6), (0.2, 0.5)),
    Colours((34, 50), (0.2, 0.55), (0.65, 0.95)),  # a ripe or bleached cereal
]
_SPOTS = [
    Colours((10, 38), (0.3, 0.7), (0.1, 0.3)),  # late leaf spot, tar spot
    Colours((14, 36), (0.45, 0.8), (0.28, 0.55)),  # early leaf spot, blights
    Colours((14, 36), (0.3, 0.7), (0.18, 0.45)),
    Colours((20, 48), (0.6, 0.9), (0.55, 0.9)),  # rusts
    Colours((30, 48), (0.2, 0.5), (0.55, 0.85)),  # dry, tan lesions
    Colours((-35, 10), (0.3, 0.65), (0.22, 0.5)),  # purple rims
]
_PALE = Colours((20, 50), (0.05, 0.4), (0.55, 0.9))
GAP_LIKE_SPOTS = [*_SPOTS[:3], _SPOTS[5], _PALE]
"""Lesions in the colours of shadow and soil."""


@dataclass(frozen=True)
class Disease:
    """How one scene's lesions look."""

    colour: np.ndarray
    centre: np.ndarray | None
    radius_px: float
    elongation: float
    halo: float
    real: list[Piece]
    """Cut-out lesions to use instead of painted ones."""

    @classmethod
    def draw(cls, rng: Rng, leaf_px: float, lesions: list[Piece]) -> "Disease":
        return cls(
            colour=pick(rng, _SPOTS).draw(rng),
            centre=_PALE.draw(rng) if rng.random() < 0.25 else None,
            radius_px=max(1.1, leaf_px * log_uniform(rng, 0.008, 0.06)),
            elongation=log_uniform(rng, 2, 7) if rng.random() < 0.2 else 1.0,
            halo=rng.uniform(0.4, 1.0) if rng.random() < 0.5 else 0.0,
            real=[pick(rng, lesions) for _ in range(6)] if lesions and rng.random() < 0.4 else [],
        )


def recolour(piece: Piece, green: np.ndarray) -> None:
    """Move the healthy tissue's mean colour to `green`. Lesions keep their hue."""
    rgb, healthy = piece.rgba[..., :3], (piece.labels == HEALTHY) & (piece.rgba[..., 3] > 0.5)
    if healthy.any():
        mean = rgb[healthy].mean(axis=0)
        gain = float(green[1] / max(mean[1], 0.05))
        lesion = ramp(blurred((piece.labels == INFECTED).astype(np.float32), 1.0), 0.1, 0.7)
        rgb[:] = np.maximum(
            mix(rgb * gain + (green - mean * gain) * _shading(piece), rgb * gain**0.6, lesion), 0
        )


def infect(piece: Piece, disease: Disease, share: float, rng: Rng) -> None:
    """Put lesions on about this share of the green tissue."""
    tissue = (piece.labels & HEALTHY > 0) & (piece.labels & DEAD == 0)
    places = np.argwhere((piece.labels == HEALTHY) & (piece.rgba[..., 3] > 0.5))[:, ::-1]
    if len(places):
        count = min(rng.poisson(share * len(places) / (3.5 * disease.radius_px**2 * disease.elongation)), 250)
        centres = places[rng.integers(len(places), size=count)]
        (_paste_lesions if disease.real else _paint_lesions)(piece, tissue, disease, centres, rng)


def yellow(piece: Piece, rng: Rng) -> None:
    """Yellow all of a leaf, or patches of it. Tissue on the turn may be called either."""
    shape = piece.labels.shape
    field = clouds(rng, shape, max(shape) / rng.uniform(1.5, 4), 3) * rng.uniform(0.2, 0.7)
    amount = ramp(field + rng.uniform(0.3, 1.6), 0, 1) * (piece.labels != INFECTED)
    piece.rgba[..., :3] = mix(piece.rgba[..., :3], YELLOW.draw(rng) * _shading(piece) ** 0.7, amount)
    piece.labels[amount > 0.35] |= INFECTED
    piece.labels[amount > 0.8] = INFECTED


def scorch(piece: Piece, rng: Rng, streaked: bool) -> None:
    """Blight a large part of a living leaf. Past most of it, infected and dead are both fair names."""
    shape, shading = piece.labels.shape, _shading(piece)
    field = clouds(rng, shape, max(shape) / 2, 4) - rng.uniform(-0.3, 0.9)
    if streaked:  # lesions run along a cereal's veins
        streaks = rng.standard_normal((rng.integers(2, 7), rng.integers(3, 12)), np.float32)
        field += cv2.resize(streaks, shape[::-1], interpolation=cv2.INTER_CUBIC) * rng.uniform(0, 1.2)
    rim = ramp(field, -rng.uniform(0.05, 0.4), 0) * rng.uniform(0.3, 1)
    rgb = mix(piece.rgba[..., :3], YELLOW.draw(rng) * shading, rim)
    piece.rgba[..., :3] = mix(rgb, _dry_tissue(piece, dead_colour(rng), rng), ramp(field, -0.04, 0.04))
    piece.labels[rim > 0.35] |= INFECTED
    leaf = piece.rgba[..., 3] > 0.5
    piece.labels[field > 0] = INFECTED if (field[leaf] > 0).sum() < 0.6 * leaf.sum() else INFECTED | DEAD


def dead_colour(rng: Rng) -> np.ndarray:
    return pick(rng, _DEAD).draw(rng)


def kill(piece: Piece, colour: np.ndarray, rng: Rng) -> None:
    """Dry a whole leaf. Its old lesions stay as darker marks."""
    marks = 1 - 0.5 * blurred((piece.labels == INFECTED).astype(np.float32), 0.7)
    piece.rgba[..., :3] = _dry_tissue(piece, colour, rng) * marks[..., None]
    piece.labels[:] = DEAD


def light(piece: Piece, gloss: float, rng: Rng) -> None:
    """Fold and curve a leaf, and let the sky or the sun glint on it."""
    shape = piece.labels.shape
    across = np.linspace(-1, 1, shape[0], dtype=np.float32)[:, None]
    fold = np.tanh(across * rng.uniform(2, 30)) * rng.normal(0, 0.1)
    curve = clouds(rng, shape, max(shape) / 2.5, 2)
    rgb = piece.rgba[..., :3] * np.exp(fold + curve * rng.uniform(0.03, 0.2))[..., None]
    if rng.random() < gloss:
        grain = clouds(rng, shape, 2.0) * rng.uniform(0, 0.25)
        glint = ramp(curve + grain + fold * 3, rng.uniform(-0.3, 1), 2.0) * rng.uniform(0.3, 0.95)
        rgb = mix(rgb, Colours((170, 230), (0, 0.18), (0.8, 1)).draw(rng), glint)
        piece.labels[(glint > 0.55) & (piece.labels == INFECTED)] |= HEALTHY
    piece.rgba[..., :3] = rgb


def _shading(piece: Piece) -> np.ndarray:
    """Veins and folds: brightness over the leaf's mean, shaped (height, width, 1)."""
    value, alpha = piece.rgba[..., 1:2], piece.rgba[..., 3:]
    return np.clip(value * (alpha.sum() + 1e-3) / ((value * alpha).sum() + 1e-3), 0.05, 1.8)


def _dry_tissue(piece: Piece, colour: np.ndarray, rng: Rng) -> np.ndarray:
    shape = piece.labels.shape
    size_px = min(shape) / rng.uniform(1, 4)
    tone = mix(colour, (colour + dead_colour(rng)) / 2, ramp(clouds(rng, shape, size_px, 3), -1, 1))
    creases = np.abs(clouds(rng, shape, size_px)) * rng.uniform(0, 0.3) - 0.1
    mottle = clouds(rng, shape, size_px / 2, 3) * rng.uniform(0.02, 0.12)
    return tone * _shading(piece) ** rng.uniform(0.6, 1.6) * np.exp(creases + mottle)[..., None]


def _paste_lesions(piece: Piece, tissue: np.ndarray, disease: Disease, centres: np.ndarray, rng: Rng) -> None:
    sides = [(disease.radius_px * 2.6 + 1) * log_uniform(rng, 0.6, 1.6) for _ in disease.real]
    cut_outs = [resized(each, s * disease.elongation, s) for each, s in zip(disease.real, sides, strict=True)]
    shading = _shading(piece) ** 0.7 * rng.uniform(0.9, 1.4)
    for centre in centres:
        angle = rng.uniform(0, 6.28) if disease.elongation == 1 else 0
        if spot := placed(pick(rng, cut_outs), tissue.shape, centre, angle):
            alpha, rgb = spot.alpha * tissue[spot.part], piece.rgba[..., :3]
            rgb[spot.part] = mix(rgb[spot.part], spot.rgb * shading[spot.part], alpha)
            piece.labels[spot.part][alpha > 0.35] |= INFECTED
            piece.labels[spot.part][(alpha > 0.6) & (spot.labels == INFECTED)] = INFECTED


def _paint_lesions(piece: Piece, tissue: np.ndarray, disease: Disease, centres: np.ndarray, rng: Rng) -> None:
    shape, radius_px = tissue.shape, disease.radius_px
    drawn = np.zeros(shape, np.uint8)
    for x, y in centres:
        size = radius_px * log_uniform(rng, 0.5, 1.5) * 16
        axes = round(size * disease.elongation * rng.uniform(0.9, 1.3)), round(size * rng.uniform(0.75, 1))
        angle_deg = rng.uniform(0, 180) if disease.elongation == 1 else 0
        cv2.ellipse(drawn, (int(x) * 16, int(y) * 16), axes, angle_deg, 0, 360, 255, -1, cv2.LINE_AA, 4)
    field = blurred(drawn.astype(np.float32) / 255, radius_px * 0.35)
    field *= 1 + clouds(rng, shape, max(radius_px, 2), 2) * rng.uniform(0.05, 0.25)
    softness = rng.uniform(0.08, 0.3)
    core = ramp(field, 0.5 - softness, 0.5 + softness) * tissue
    halo = ramp(blurred(core, radius_px * rng.uniform(0.4, 0.9)), 0.03, 0.35) * disease.halo * tissue
    shading = _shading(piece) ** 0.8
    inner = disease.colour * np.exp(clouds(rng, shape, max(radius_px / 2, 1.5), 2) * 0.15)[..., None]
    if disease.centre is not None:
        inner = mix(inner, disease.centre, ramp(blurred(core, radius_px * 0.5), 0.65, 0.9))
    rgb = mix(piece.rgba[..., :3], YELLOW.draw(rng) * shading * 0.9, halo)
    piece.rgba[..., :3] = mix(rgb, inner * shading, core * rng.uniform(0.8, 1))
    piece.labels[(halo > 0.3) | (core > 0.3)] |= INFECTED
    piece.labels[(halo > 0.65) | (core > 0.5)] = INFECTED
