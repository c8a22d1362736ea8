"""Views of the coffee leaves where mistakes are made: at rims, on other ground, and from afar."""

import cv2
import leaves
import numpy as np
from brushes import Colours, Rng, blurred, clouds, log_uniform, mix, pick
from material import HEALTHY, INFECTED, NON_PLANT, Photo, Piece, grown

_SIDE_PX, _SHEET_PX = 224, 256
_RIM_PX_PER_VIEW = 220
_LEAF_RIM_WEIGHT = 0.35
_GROUNDS = [
    Colours((5, 45), (0.15, 0.6), (0.25, 0.85)),
    Colours((20, 40), (0.2, 0.45), (0.35, 0.65)),
    Colours((0, 360), (0, 0.15), (0.05, 0.7)),
]


def close_ups(photo: Photo, rng: Rng) -> list[Photo]:
    """Squares centred on rims. A leaf with many small lesions gives many."""
    weight = _rim(photo.labels == INFECTED) + _LEAF_RIM_WEIGHT * _rim(photo.labels != NON_PLANT)
    count = round(weight.sum() / _RIM_PX_PER_VIEW) + 1
    centres = np.unravel_index(rng.choice(weight.size, count, p=weight.ravel() / weight.sum()), weight.shape)
    corners = (np.column_stack(centres) - _SIDE_PX // 2).clip(0, np.subtract(weight.shape, _SIDE_PX))
    parts = [np.s_[y : y + _SIDE_PX, x : x + _SIDE_PX] for y, x in corners]
    return [Photo(f"{photo.name}-{n}", photo.rgb[part], photo.labels[part]) for n, part in enumerate(parts)]


def on_other_ground(photo: Photo, rng: Rng) -> Photo:
    """The leaf, smaller and often another green, with its white card repainted. It keeps its real shadow."""
    shrink = log_uniform(rng, 1.6, 4)
    size = round(photo.rgb.shape[1] / shrink), round(photo.rgb.shape[0] / shrink)
    rgb = cv2.resize(photo.rgb, size, interpolation=cv2.INTER_AREA).astype(np.float32) / 255
    labels = cv2.resize(photo.labels, size, interpolation=cv2.INTER_NEAREST_EXACT)
    card = labels == NON_PLANT
    shadow = np.minimum(rgb.mean(axis=2) / np.percentile(rgb[card], 80), 1) ** rng.uniform(0, 1)
    texture = np.exp(clouds(rng, labels.shape, log_uniform(rng, 2, 80), 3) * log_uniform(rng, 0.005, 0.2))
    ground = pick(rng, _GROUNDS).draw(rng) * (blurred(shadow, 1) * texture)[..., None]
    leaf = Piece(np.dstack([rgb, (~card).astype(np.float32)]), labels)
    if rng.random() < 0.7:
        leaves.recolour(leaf, pick(rng, leaves.GREENS).draw(rng))
    if rng.random() < 0.3:  # waxy leaves, and blurred pictures, show no veins
        plain = (labels == HEALTHY).astype(np.float32)
        smooth = blurred(leaf.rgba[..., :3] * plain[..., None], 6) / (blurred(plain, 6)[..., None] + 1e-4)
        leaf.rgba[..., :3] = mix(leaf.rgba[..., :3], smooth, plain * rng.uniform(0.6, 1))
    if rng.random() < 0.4:
        leaves.infect(leaf, leaves.Disease.draw(rng, size[0] * 0.7, []), log_uniform(rng, 0.01, 0.15), rng)
    outside = grown(card, 1)  # the card shows through the leaf's last pixel
    rgb = blurred(mix(leaf.rgba[..., :3], ground, outside.astype(np.float32)), rng.uniform(0.4, 1))
    rgb *= 1 + rng.standard_normal((*labels.shape, 1), np.float32) * rng.uniform(0, 0.05)
    labels[outside] = NON_PLANT
    return Photo(photo.name, (rgb.clip(0, 1) * 255).round().astype(np.uint8), labels)


def sheet(photos: list[Photo], rng: Rng) -> tuple[np.ndarray, np.ndarray]:
    """Leaves side by side, as a camera further away sees them. One alone would fill little of a chip."""
    shrink, (height, width) = log_uniform(rng, 2.3, 10), photos[0].labels.shape
    size = round(width / shrink), round(height / shrink)
    across, down = (-(-_SHEET_PX // side) for side in size)
    rows = [[pick(rng, photos) for _ in range(across)] for _ in range(down)]

    def joined(part: str, how: int) -> np.ndarray:
        small = [[cv2.resize(getattr(each, part), size, interpolation=how) for each in row] for row in rows]
        return np.vstack([np.hstack(row) for row in small])

    return joined("rgb", cv2.INTER_AREA), joined("labels", cv2.INTER_NEAREST_EXACT)


def _rim(mask: np.ndarray) -> np.ndarray:
    return (grown(mask, 1) & ~mask).astype(np.float64)
