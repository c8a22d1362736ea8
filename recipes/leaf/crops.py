"""An imagined crop: the shape, colour and health of its leaves and stems."""

from dataclasses import dataclass

import cv2
import leaves
import numpy as np
from brushes import Colours, Rng, blurred, clouds, displaced, log_uniform, pick, resized
from leaves import Disease
from material import DEAD, HEALTHY, Piece
from stock import Stock

_LONGEST_PX = 640


@dataclass(frozen=True)
class Crop:
    """What one scene's leaves have in common. The shares are chances for each leaf."""

    form: str
    leaf_px: float
    green: np.ndarray
    disease: Disease
    severity: float
    yellowed: float
    scorched: float
    dead: float
    dead_colour: np.ndarray
    gloss: float

    @classmethod
    def draw(cls, stock: Stock, leaf_px: float, rng: Rng) -> "Crop":
        form = rng.choice(["broad", "peanut", "grass"], p=[0.38, 0.2, 0.42])
        is_sick = rng.random() < 0.8
        return cls(
            form=form,
            leaf_px=leaf_px,
            green=leaves.GREENS[rng.choice(3, p=[0.5, 0.25, 0.25])].draw(rng),
            disease=Disease.draw(rng, leaf_px * (0.5 if form == "grass" else 1), stock.lesions),
            severity=log_uniform(rng, 0.01, 0.35) * is_sick,
            yellowed=rng.choice([0, 0.1, 0.4]) * is_sick,
            scorched=rng.choice([0, 0.2, 0.7], p=[0.45, 0.3, 0.25]) * is_sick,
            dead=rng.choice([0, 0.1, 0.35, 0.9], p=[0.35, 0.25, 0.25, 0.15]) * is_sick,
            dead_colour=leaves.dead_colour(rng),
            gloss=rng.choice([0.05, 0.3, 0.7]),
        )

    def leaf(self, stock: Stock, rng: Rng, is_dead: bool) -> Piece:
        """One leaf, or for a peanut one plant."""
        piece = self._bare_leaf(stock, rng)
        if rng.random() < 0.75:
            leaves.recolour(piece, self.green * np.exp(rng.normal(0, [0.05, 0.03, 0.08])).astype(np.float32))
        if not is_dead and rng.random() < self.yellowed:
            leaves.yellow(piece, rng)
        if self.severity and rng.random() < 0.6:
            leaves.infect(piece, self.disease, self.severity * rng.exponential(), rng)
        if is_dead:
            leaves.kill(piece, self.dead_colour * 0.6 + leaves.dead_colour(rng) * 0.4, rng)
        elif rng.random() < self.scorched:
            leaves.scorch(piece, rng, streaked=self.form == "grass")
        leaves.light(piece, self.gloss * (0.3 if is_dead else 1), rng)
        shape = piece.labels.shape
        if self.form == "grass":
            bend = (np.linspace(-1, 1, shape[1]) ** 2 - 0.5) * shape[1] * rng.normal(0, 0.06)
            return displaced(piece, np.zeros(shape), np.broadcast_to(bend, shape))
        wave_px = self.leaf_px * (rng.uniform(0.01, 0.04) if is_dead else rng.uniform(0, 0.015))
        return displaced(piece, *(clouds(rng, shape, self.leaf_px / 3, 2) * wave_px for _ in "xy"))

    def stem(self, rng: Rng) -> Piece:
        if rng.random() < self.dead:
            return strip(self.leaf_px * 1.5, self.leaf_px * 0.03, self.dead_colour, DEAD, rng)
        pale = self.green * 0.5 + Colours((64, 90), (0.35, 0.7), (0.6, 0.9)).draw(rng) * 0.5
        return strip(self.leaf_px * 1.5, self.leaf_px * rng.uniform(0.015, 0.05), pale, HEALTHY, rng)

    def _bare_leaf(self, stock: Stock, rng: Rng) -> Piece:
        length_px = self.leaf_px * log_uniform(rng, 0.7, 1.3)
        if self.form == "peanut":
            plant = pick(rng, stock.plants)
            scale = min(length_px / 65, 2.2, 420 / max(plant.labels.shape))  # a leaflet is about 65 px long
            return resized(plant, *np.multiply(plant.labels.shape[::-1], scale))
        if self.form == "grass":
            width_px = max(4, length_px * log_uniform(rng, 0.05, 0.22))
            return _blade(self._any(stock.tissues, rng), min(length_px * 3, _LONGEST_PX), width_px, rng)
        size = length_px, length_px * rng.uniform(0.35, 0.85)
        leaf = resized(self._any(stock.leaves, rng), *size)
        if rng.random() < 0.35:
            return leaf
        tissue = resized(self._any(stock.tissues, rng), *size)
        tissue.rgba[..., 3] = leaf.rgba[..., 3]
        return tissue

    def _any(self, pieces: list[Piece], rng: Rng) -> Piece:
        """One of the pieces, and a clean one for a healthy crop."""
        piece = pick(rng, pieces)
        while not self.severity and (piece.labels[::8, ::8] > HEALTHY).mean() > 0.01:
            piece = pick(rng, pieces)
        return piece


def strip(length_px: float, width_px: float, colour: np.ndarray, label: int, rng: Rng) -> Piece:
    """A rounded stick of one colour."""
    shape = max(2, round(width_px)), max(2, round(length_px))
    roundness = 1 - rng.uniform(0, 0.4) * np.linspace(-1, 0.6, shape[0], dtype=np.float32)[:, None] ** 2
    shading = roundness * np.exp(clouds(rng, shape, length_px / 3, 2) * 0.07)
    rgba = np.dstack([colour * shading[..., None], np.ones(shape, np.float32)])
    return Piece(rgba, np.full(shape, label, np.uint8))


def _blade(tissue: Piece, length_px: float, width_px: float, rng: Rng) -> Piece:
    """A cereal's leaf, with parallel veins, cut from real tissue that is stretched and repeated."""
    upright = Piece(tissue.rgba.swapaxes(0, 1), tissue.labels.T)  # most maize leaves are pictured upright
    patch = resized(upright, min(width_px * log_uniform(rng, 1.5, 10), length_px), width_px)
    missing = (0, max(0, round(length_px) - patch.labels.shape[1]))
    rgba = np.pad(patch.rgba, [(0, 0), missing, (0, 0)], "symmetric")
    labels = np.pad(patch.labels, [(0, 0), missing], "symmetric")
    height, width = labels.shape
    along = np.linspace(0, 1, width, dtype=np.float32)
    half_px = height / 2 * np.minimum((1 - along) * rng.uniform(2, 8), 1) ** 0.7 * np.minimum(0.6 + along, 1)
    rgba[..., 3] = np.clip(half_px - np.abs(np.arange(height)[:, None] + 0.5 - height / 2) + 0.5, 0, 1)
    veins = cv2.resize(rng.standard_normal((height, 3), np.float32), (width, height))
    rgba[..., :3] *= np.exp(blurred(veins, height / 60) * rng.uniform(0.02, 0.12))[..., None]
    return Piece(rgba, labels)
