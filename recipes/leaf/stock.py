"""The real leaves, lesions and ground that simulated scenes are made from."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import cv2
import numpy as np
from material import HEALTHY, INFECTED, NON_PLANT, PLANT, Photo, Piece, grown, hsv, is_surely, shrunk

_TOP_DOWN = ("peanut_field", "ews_wheat")
_IN_THE_FIELD = ("leaf_boxes", "peanut_canopy", "peanut_leaf", "bean")
_SMALLEST_TISSUE_PX = 100


@dataclass
class Stock:
    """Pieces of training pictures, by the use that a scene has for them."""

    leaves: list[Piece] = field(default_factory=list)
    """Whole coffee leaves, lying lengthwise."""
    tissues: list[Piece] = field(default_factory=list)
    """Squares from inside the leaves of other crops, with their real symptoms."""
    plants: list[Piece] = field(default_factory=list)
    lesions: list[Piece] = field(default_factory=list)
    ground: list[Photo] = field(default_factory=list)
    """Top-down photos whose soil is masked."""
    fields: list[Photo] = field(default_factory=list)
    soils: list[Photo] = field(default_factory=list)
    """The field photos that show much ground."""

    @classmethod
    def of(cls, photo: Photo) -> "Stock":
        """What one picture lends."""
        if photo.source == "coffee_masks":
            return cls(leaves=[_cut(photo, shrunk(photo.labels != NON_PLANT, 4))], lesions=_lesions(photo))
        if photo.source in _TOP_DOWN:
            return cls(ground=[photo], plants=_plants(photo) if photo.source == "peanut_field" else [])
        stock = cls(tissues=_tissue(photo), lesions=_lesions(photo))
        if photo.source in _IN_THE_FIELD:
            stock.fields = [photo] if np.mean(photo.labels == HEALTHY) > 0.1 else []
            stock.soils = [photo] if np.mean(photo.labels == NON_PLANT) > 0.25 else []
        return stock

    @classmethod
    def of_all(cls, photos: Iterable[Photo]) -> "Stock":
        """What these pictures lend together."""
        stock = cls()
        for photo in photos:
            for name, items in vars(cls.of(photo)).items():
                getattr(stock, name).extend(items)
        return stock


def _plants(photo: Photo) -> list[Piece]:
    """The peanut plants and weeds that the photo's edge cuts little or not at all."""
    count, parts, stats, _ = cv2.connectedComponentsWithStats(is_surely(photo.labels, PLANT).astype(np.uint8))
    rim = np.concatenate([parts[0], parts[-1], parts[:, 0], parts[:, -1]])
    wanted = [k for k in range(1, count) if stats[k, cv2.CC_STAT_AREA] > 1200 and (rim == k).sum() < 40]
    greenish = hsv(photo.rgb)[0] > 55
    cores = [shrunk(parts == k, 3) | (shrunk(parts == k, 1) & greenish) for k in wanted]
    return [_cut(photo, core) for core in cores if core.sum() > 600]


def _lesions(photo: Photo) -> list[Piece]:
    """Whole lesions, fading out over a little of the leaf round them."""
    count, parts, stats, _ = cv2.connectedComponentsWithStats((photo.labels == INFECTED).astype(np.uint8))
    off_leaf = grown(photo.labels == NON_PLANT, 6)
    off_leaf[[0, -1]] = off_leaf[:, [0, -1]] = True
    areas = stats[1:count, cv2.CC_STAT_AREA]
    found = []
    for k in np.flatnonzero((areas > 200) & (areas < 20_000))[:3] + 1:
        if not off_leaf[parts == k].any():
            piece = _cut(photo, grown(parts == k, 6))
            alpha = cv2.GaussianBlur(piece.rgba[..., 3] * grown(piece.labels == INFECTED, 1), (0, 0), 2)
            found.append(Piece(np.dstack([piece.rgba[..., :3], alpha]), piece.labels))
    return found


def _tissue(photo: Photo) -> list[Piece]:
    """The largest square that is leaf throughout, if it is large enough and partly green."""
    leaf = np.pad(cv2.medianBlur(is_surely(photo.labels, PLANT).astype(np.uint8), 9), 1)
    reach = cv2.distanceTransform(leaf, cv2.DIST_C, 3)[1:-1, 1:-1]
    y, x = np.unravel_index(reach.argmax(), reach.shape)
    half = int(reach[y, x]) - 1
    if 2 * half < _SMALLEST_TISSUE_PX:
        return []
    inside = np.zeros(reach.shape, bool)
    inside[y - half + 2 : y + half - 2, x - half + 2 : x + half - 2] = True
    piece = _cut(photo, inside)
    if np.mean(piece.labels == HEALTHY) < 0.35:  # cut out of its leaf, mildew looks like a waxy blade
        return []
    piece.rgba[..., 3] = 255
    return [Piece(piece.rgba, piece.labels & PLANT)]


def _cut(photo: Photo, inside: np.ndarray) -> Piece:
    x, y, width, height = cv2.boundingRect(grown(inside, 2).astype(np.uint8))
    part = slice(y, y + height), slice(x, x + width)
    return Piece(np.dstack([photo.rgb[part], inside[part] * np.uint8(255)]), photo.labels[part].copy())
