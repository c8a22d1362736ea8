"""The labels that `leaf` learns from: the teacher's opinion within the seeds, and detail from colour."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from material import HEALTHY, INFECTED, NON_PLANT, PLANT, Photo, grown, hsv, is_surely, shrunk
from PIL import Image
from seeds import seeded
from sources import Picture

_FULLY_MASKED = ("coffee_masks", "peanut_field")
_WITHOUT_DISEASE = ("ews_wheat", "deepweeds_ground")
_NO_LESIONS = ("leaf_crinckle",)
_LIKELY = 0.3
"""A class stays in a pixel's label if it has this share of the chance of all that are allowed."""
_FAINT_REDNESS = 10
_CLEAR_REDNESS = 24
_LARGEST_SPOT_PX = 500


def labelled(picture: Picture, opinions: Path, gist: np.ndarray | None) -> Photo:
    """Give a picture its model-made labels. `opinions` is the folder that the teacher wrote."""
    photo = replace(seeded(picture), gist=gist)
    opinion = opinions / f"{picture.name}.jpg"
    if picture.source in _FULLY_MASKED or not opinion.exists():
        return photo
    labels = _narrowed(photo.labels, np.array(Image.open(opinion)))
    if picture.source in _WITHOUT_DISEASE:
        return replace(photo, labels=labels)
    hue_deg, saturation, _ = hsv(photo.rgb)
    is_blue = shrunk((hue_deg > 200) & (hue_deg < 290) & (saturation > 0.25), 4)
    labels[is_blue & (labels == HEALTHY)] = NON_PLANT
    if picture.is_healthy:
        return replace(photo, labels=labels, verdict=-1)
    if picture.mask_path.exists():
        _allow_detail(labels, photo.rgb)
    else:
        _add_detail(labels, photo.rgb, photo.labels, is_close_up=picture.source != "peanut_canopy")
    return replace(photo, labels=labels, verdict=int(picture.label not in ("", *_NO_LESIONS)))


def _narrowed(seeds: np.ndarray, opinion: np.ndarray) -> np.ndarray:
    plant = opinion.transpose(2, 0, 1).astype(np.float32) / 255
    chances = np.concatenate([np.maximum(1 - plant.sum(axis=0, keepdims=True), 0), plant]) + 0.01
    bits = np.array([1, 2, 4, 8], np.uint8)[:, None, None]
    chances *= (seeds & bits > 0) | (seeds == 0)
    return ((chances >= _LIKELY * chances.sum(axis=0)) * bits).sum(axis=0, dtype=np.uint8)


def _allow_detail(labels: np.ndarray, rgb: np.ndarray) -> None:
    """Leave undecided the small spots that lesion masks miss."""
    leaf = shrunk(is_surely(labels, PLANT), 4)
    labels[grown(_spots(_redder(rgb), rgb[..., 1].copy(), leaf), 1)] |= INFECTED


def _add_detail(labels: np.ndarray, rgb: np.ndarray, seeds: np.ndarray, is_close_up: bool) -> None:
    """Mark the small spots and the yellowing that the teacher is too coarse to see.

    From further away a gap that shows red soil looks just like a spot, so there it is left undecided.
    """
    leaf = shrunk(is_surely(labels, PLANT), 2)
    hue_deg, saturation, value = hsv(rgb)
    redder = _redder(rgb)
    is_suspect = (seeds == HEALTHY | INFECTED) | grown(redder > _FAINT_REDNESS, 1)
    labels[leaf & (is_suspect | ((hue_deg < 62) & (saturation > 0.25)))] |= INFECTED
    labels[(labels & HEALTHY > 0) & (redder > _CLEAR_REDNESS)] |= NON_PLANT
    is_yellow = shrunk((hue_deg > 38) & (hue_deg < 56) & (saturation > 0.45) & (value > 0.55), 1)
    labels[leaf & is_yellow] = INFECTED
    spots = _spots(redder, rgb[..., 1].copy(), shrunk(leaf, 2))
    labels[spots] = INFECTED if is_close_up else HEALTHY | INFECTED


def _redder(rgb: np.ndarray) -> np.ndarray:
    """Measure how much redder each pixel is than those around it."""
    ratio = np.log((rgb[..., 0] + 12.0) / (rgb[..., 1] + 12.0))
    redness = cv2.GaussianBlur(np.clip(ratio * 150 + 180, 0, 255).astype(np.uint8), (0, 0), 0.8)
    return redness.astype(int) - cv2.medianBlur(redness, 25)


def _spots(redder: np.ndarray, green: np.ndarray, leaf: np.ndarray) -> np.ndarray:
    """Find round specks that are redder, and often darker, than the evenly lit leaf around them."""
    darker = np.log((cv2.medianBlur(green, 15) + 12.0) / (green + 12.0))
    # A small JPEG keeps a speck's shade better than its hue.
    strength = redder + 70 * darker.clip(min=0) * (redder > 3)
    count, parts, stats, _ = cv2.connectedComponentsWithStats(
        (strength > _CLEAR_REDNESS * 0.7).astype(np.uint8)
    )
    spots = np.zeros(leaf.shape, bool)
    for number in range(1, count):
        x, y, width, height, area_px = stats[number]
        if not (6 <= area_px <= _LARGEST_SPOT_PX and area_px > 0.38 * max(width, height) ** 2):
            continue
        near = np.s_[max(y - 6, 0) : y + height + 6, max(x - 6, 0) : x + width + 6]
        spot = parts[near] == number
        ring = green[near][grown(spot, 5) & ~grown(spot, 2)]
        is_clear = strength[near][spot].max() > _CLEAR_REDNESS and redder[near][spot].max() > _FAINT_REDNESS
        if is_clear and leaf[near][spot].all() and ring.std() < 0.15 * ring.mean():
            spots[near] |= spot
    return spots
