"""Edges between classes, for labels that have none.

People scribble in the middle of things. Taught from that alone, a model keeps its old answer round the rim
of every plant. So patches of one chip's labelled pixels are laid on another's.
"""

import cv2
import numpy as np

_PATCH_PX = 8
_PURE = 0.85
"""A pixel with less than this share from either chip may be the class of either."""


def with_edges(
    rgb: np.ndarray, allowed: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Paste patches of other chips into the labelled parts of half of a batch's chips."""
    new_rgb = rgb.copy()
    new_allowed = allowed.copy()
    labelled = np.flatnonzero(allowed.any(axis=(1, 2)))
    for under in labelled[: len(labelled) // 2]:
        over = rng.choice(labelled)
        shift = rng.choice(np.argwhere(allowed[under])) - rng.choice(np.argwhere(allowed[over]))
        top_rgb, top = (np.roll(each[over], shift, axis=(0, 1)) for each in (rgb, allowed))
        are_known = (top > 0) & (allowed[under] > 0)
        cover = cv2.GaussianBlur((_patches(top.shape, rng) & are_known).astype(np.float32), (3, 3), 0.7)
        new_rgb[under] = np.rint(rgb[under] * (1 - cover[..., None]) + top_rgb * cover[..., None])
        either = (top | allowed[under]) * are_known
        new_allowed[under] = np.select([cover > _PURE, cover < 1 - _PURE], [top, allowed[under]], either)
    return new_rgb, new_allowed


def _patches(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Draw rounded shapes that cover a little over half of a chip."""
    noise = rng.standard_normal([-(-side // _PATCH_PX) for side in shape])
    return cv2.resize(noise, shape[::-1], interpolation=cv2.INTER_CUBIC) > -0.3
