"""What is known of each real picture before the teacher sees it.

Masks and the authors' word for the whole picture come first. Colour adds only what is safe: that a green
pixel is a plant, say, but not whether a brown one is a lesion or the soil.
"""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from material import DEAD, DISEASED, HEALTHY, INFECTED, NON_PLANT, PLANT, Photo, grown, holes, hsv, shrunk
from PIL import Image
from sources import Picture

_SMALLEST_PX = 448
"""Smaller pictures are enlarged to the area of this square, so that their labels have smooth rims."""
_YELLOWING = ("nutrition_deficiency", "yellow_mosaic", "greening")
_BOXED_MILDEW = "3"
# Peanut photos whose background shows fallen leaves (model-labelled, by looking).
_LITTERED = {*range(1, 8), 226, 285, 303, 306, 308, 326, 329, *range(360, 364), 369, *range(380, 390)}


class Tones(NamedTuple):
    """Masks of the colours that say something by themselves."""

    green: np.ndarray
    spotted: np.ndarray
    """Near a speck that is redder or paler than its surroundings."""
    glare: np.ndarray
    """Pale, with a trace of green, and between green pixels: a midrib, wax, or the sky's reflection."""
    lush: np.ndarray
    """A green that is neither yellowish nor greyed."""
    yellow: np.ndarray
    sallow: np.ndarray
    """Yellow, or the pale lemon of a leaf that is turning."""
    earthy: np.ndarray
    """Soil, skin, litter and most lesions."""
    black: np.ndarray

    @classmethod
    def of(cls, rgb: np.ndarray) -> "Tones":
        hue_deg, saturation, value = hsv(rgb)
        ratio = np.log((rgb[..., 0] + 12.0) / (rgb[..., 1] + 12.0))
        redness = np.clip(ratio * 150 + 180, 0, 255).astype(np.uint8)
        green = shrunk((hue_deg > 68) & (hue_deg < 170) & (saturation > 0.16) & (value > 0.16), 1)
        pale = (hue_deg > 68) & (hue_deg < 200) & (saturation > 0.04) & (saturation < 0.3) & (value > 0.5)
        return cls(
            green=green,
            glare=pale & shrunk(grown(green, 12), 12),
            spotted=grown(redness.astype(int) - cv2.medianBlur(redness, 21) > 13, 2),
            lush=green & (hue_deg > 76) & (saturation > 0.27),
            sallow=shrunk((hue_deg > 42) & (hue_deg < 64) & (saturation > 0.33) & (value > 0.55), 2),
            yellow=shrunk((hue_deg > 42) & (hue_deg < 59) & (saturation > 0.42) & (value > 0.55), 1),
            earthy=shrunk(((hue_deg < 40) | (hue_deg > 270)) & (saturation > 0.12), 1),
            black=shrunk(value < 0.07, 2),
        )


def enlarged(picture: Picture) -> np.ndarray:
    """A picture's RGB, at the size that it is labelled at."""
    rgb = np.array(Image.open(picture.path).convert("RGB"))
    zoom = max(1.0, _SMALLEST_PX / np.sqrt(rgb[..., 0].size))
    return cv2.resize(rgb, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_LINEAR)


def seeded(picture: Picture) -> Photo:
    """A picture with its partial labels."""
    rgb = enlarged(picture)
    if not picture.mask_path.exists():
        return Photo(picture.source, rgb, _unmasked(picture, Tones.of(rgb)))
    mask = np.array(Image.open(picture.mask_path))
    if picture.source == "coffee_masks":
        labels = np.array([NON_PLANT, HEALTHY, INFECTED], np.uint8)[mask]
        return Photo(picture.source, rgb, labels, is_exact=True)
    marked = cv2.resize((mask > 0).astype(np.float32), rgb.shape[1::-1]) > 0.5
    if picture.source == "plantdoc_lesions":
        return Photo(picture.source, rgb, _from_lesions(marked, Tones.of(rgb)))
    is_littered = picture.source == "peanut_field" and int(picture.path.stem) in _LITTERED
    return Photo(picture.source, rgb, _from_plants(marked, rgb, NON_PLANT | DEAD * is_littered))


def _from_plants(plant: np.ndarray, rgb: np.ndarray, ground: int) -> np.ndarray:
    """Plant masks say nothing of disease, so only a green plant is surely healthy."""
    hue_deg, saturation, _ = hsv(rgb)
    labels = np.where(plant, np.uint8(HEALTHY), np.uint8(ground))
    labels[grown(shrunk((hue_deg < 56) & (saturation > 0.25) & plant, 1), 1) & plant] = PLANT
    return labels


def _from_lesions(lesion: np.ndarray, tones: Tones) -> np.ndarray:
    """These outlines miss small spots, take in yellow tissue by turns, and ring some leaves whole."""
    labels = np.full(lesion.shape, NON_PLANT | HEALTHY, np.uint8)
    labels[tones.green | tones.glare] = HEALTHY
    labels[grown(tones.yellow, 2)] = 0
    labels[holes(tones.green & ~tones.spotted, 300) & tones.earthy] = 0
    labels[tones.black] = NON_PLANT
    labels[lesion] = INFECTED
    labels[lesion & tones.lush] = HEALTHY | INFECTED
    return labels


def _unmasked(picture: Picture, tones: Tones) -> np.ndarray:
    if picture.source == "deepweeds_ground":
        labels = np.full(tones.green.shape, NON_PLANT | HEALTHY, np.uint8)  # its casts make colour no guide
        labels[tones.yellow] = 0
    elif picture.is_healthy and picture.source == "maize":
        labels = np.full(tones.green.shape, HEALTHY, np.uint8)  # a leaf fills each of these
    elif picture.is_healthy:
        labels = np.full(tones.green.shape, NON_PLANT | HEALTHY, np.uint8)
        labels[tones.green | tones.glare] = HEALTHY
        labels[tones.earthy] = NON_PLANT
        labels[grown(shrunk(tones.yellow, 4), 6)] = 0  # an old leaf in the background, or a flower
    else:
        labels = _diseased(picture, tones)
    labels[tones.black] = NON_PLANT
    return labels


def _diseased(picture: Picture, tones: Tones) -> np.ndarray:
    labels = np.zeros(tones.green.shape, np.uint8)
    labels[tones.green] = HEALTHY | INFECTED
    labels[tones.green & ~tones.spotted & (tones.lush | ~_mildewed(picture, labels.shape))] = HEALTHY
    labels[tones.earthy] = NON_PLANT | DISEASED
    if picture.label in _YELLOWING:
        labels[tones.green & ~tones.lush] = HEALTHY | INFECTED
        labels[tones.sallow] = INFECTED
    return labels


def _mildewed(picture: Picture, shape: tuple[int, ...]) -> np.ndarray:
    """Where there may be powdery mildew, which leaves a leaf nearly green."""
    mildewed = np.full(shape, picture.label == "powdery_mildew")
    for x, y, width, height in _mildew_boxes(picture.path):
        rows = slice(max(0, round((y - height / 2) * shape[0])), round((y + height / 2) * shape[0]))
        columns = slice(max(0, round((x - width / 2) * shape[1])), round((x + width / 2) * shape[1]))
        mildewed[rows, columns] = True
    return mildewed


def _mildew_boxes(path: Path) -> list[list[float]]:
    boxes = path.parent.parent / "labels" / f"{path.stem}.txt"
    lines = [line.split() for line in boxes.read_text().splitlines()] if boxes.exists() else []
    return [[float(word) for word in line[1:5]] for line in lines if line[0] == _BOXED_MILDEW]
