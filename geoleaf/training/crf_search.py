"""A grid search for the CRF that best fits a model to some labels. Nothing here needs torch."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from scipy import linalg

from geoleaf.core.card import DISEASED_ROLES, ModelCard, ModelClass
from geoleaf.core.grid import Window
from geoleaf.core.sample import Sample
from geoleaf.core.scene import ArrayImage, Image
from geoleaf.core.segmenter import Segmenter
from geoleaf.engine.resample import at_model_scale
from geoleaf.models.crf.inference import Field
from geoleaf.models.crf.segmenter import tile_probabilities
from geoleaf.models.crf.settings import ColourSpace, CrfSettings

WIDTHS_PX = (5.0, 15.0, 45.0)
WEIGHTS = (1.5, 4.0, 10.0)
_COLOUR_WIDTHS = {"rgb": (4.0, 10.0, 25.0), "lab": (1.0, 3.0, 8.0), "lda": (0.25, 0.7, 2.0)}
_LIGHTNESS_WIDTHS = (25.0, 8.0, 20.0)
"""Each goes with one of the colour widths of `lab`. The first pair is the maize leaf blight paper's best."""
_LEAST_SIDE_PX = 256
_WIDTHS_A_SIDE = 5
_RING_PX = (10, 50)
"""The band round a lesion that the discriminant sets it against. Nearer pixels may be mislabelled."""
_LEAST_RING_SHARE = 0.01


class Cutting(NamedTuple):
    """A part of a labelled picture at the model's scale, and what the model makes of it."""

    rgb: np.ndarray
    probabilities: np.ndarray
    lesion: np.ndarray
    """True where the label allows only diseased classes."""
    sound: np.ndarray
    """The label where it allows a sound class and no infected one, and 0 elsewhere."""
    may_be_dead: np.ndarray
    """True where the label allows a dead class, as "anything but a lesion" does."""


class KernelTrial(NamedTuple):
    settings: CrfSettings
    f1: float


def cutting_side_px(widths_px: Sequence[float]) -> int:
    return max(_LEAST_SIDE_PX, round(_WIDTHS_A_SIDE * max(widths_px)))


def cut_sample(
    sample: Sample, classes: Sequence[ModelClass], segmenter: Segmenter, side_px: int, seed: int
) -> Cutting | None:
    """Cut round a random lesion pixel, or a sound one if there is none. Give None if there is neither."""
    rgb, allowed = sample.load()
    infected, dead = (
        sum(1 << k for k, each in enumerate(classes) if each.role == role) for role in DISEASED_ROLES
    )
    lesion = (allowed > 0) & (allowed & (infected | dead) == allowed)
    sound = allowed * (~lesion & (allowed & infected == 0))
    places = np.flatnonzero(lesion if lesion.any() else sound)
    if not len(places):
        return None
    pixel_size_m = (sample.gsd_m, sample.gsd_m) if sample.gsd_m else None
    image = at_model_scale(ArrayImage(rgb), pixel_size_m, segmenter.card, sample.name)
    y, x = np.unravel_index(np.random.default_rng(seed).choice(places), allowed.shape)
    x0, y0 = (
        int(max(0, min(place / step - side_px / 2, size - side_px)))
        for place, step, size in zip((x, y), image.step, image.window[2:], strict=True)
    )
    window = Window(x0, y0, x0 + side_px, y0 + side_px).clipped(image.window)
    rows, columns = (
        np.minimum(((np.arange(start, stop) + 0.5) * step).astype(int), size - 1)
        for start, stop, step, size in zip(
            (y0, x0), (window.y1, window.x1), image.step[::-1], allowed.shape, strict=True
        )
    )
    labels = (each[rows][:, columns] for each in (lesion, sound, allowed & dead > 0))
    return Cutting(*_seen(image, window, segmenter), *labels)


def _seen(image: Image, window: Window, segmenter: Segmenter) -> tuple[np.ndarray, np.ndarray]:
    """Give a window's pixels and probabilities, with the context that scoring would give."""
    padded = window.grown(segmenter.card.halo_px).snapped(segmenter.card.stride_px)
    real = padded.clipped(image.window)
    short = (real.y0 - padded.y0, padded.y1 - real.y1), (real.x0 - padded.x0, padded.x1 - real.x1), (0, 0)
    rgb = np.pad(image.read(real).rgb, short, "symmetric")
    rows, columns = window.slices(padded)
    return rgb[rows, columns].copy(), tile_probabilities(segmenter, rgb)[:, rows, columns].copy()


def discriminants(cuttings: Sequence[Cutting]) -> np.ndarray:
    """Find the rows of RGB weights that best part lesions from each sound label round them.

    A unit along each is one standard deviation within a group. With one sound label there is one row.
    """
    rings = [each.sound * _is_near(each.lesion) for each in cuttings]
    if not any(ring.any() for ring in rings):
        rings = [each.sound for each in cuttings]
    labels = np.concatenate([ring[ring > 0] for ring in rings])
    colours = np.concatenate([each.rgb[ring > 0] for each, ring in zip(cuttings, rings, strict=True)])
    values, counts = np.unique(labels, return_counts=True)
    groups = [colours[labels == value] for value in values[counts >= _LEAST_RING_SHARE * counts.max()]]
    groups.append(np.concatenate([each.rgb[each.lesion] for each in cuttings]))
    # One grey level of noise keeps flat or grey pictures from making this singular.
    within = np.mean([np.cov(group.T, bias=True) for group in groups], axis=0) + np.eye(3)
    between = np.cov(np.array([group.mean(axis=0) for group in groups]).T, bias=True)
    return linalg.eigh(between, within)[1].T[::-1][: len(groups) - 1]


def _is_near(lesion: np.ndarray) -> np.ndarray:
    distance_px = cv2.distanceTransform((~lesion).view(np.uint8), cv2.DIST_C, 3)
    return (distance_px > _RING_PX[0]) & (distance_px <= _RING_PX[1])


def kernels(
    cuttings: Sequence[Cutting], spaces: Sequence[ColourSpace], widths_px: Sequence[float]
) -> list[CrfSettings]:
    """List the kernels to try: every spatial width with every colour width."""
    axes = tuple(map(tuple, discriminants(cuttings).round(6).tolist())) if "lda" in spaces else ()
    return [
        CrfSettings(
            space=space,
            width_px=width_px,
            colour_width=colour_width,
            lightness_width=lightness_width,
            axes=axes if space == "lda" else (),
        )
        for space, width_px in itertools.product(spaces, widths_px)
        for colour_width, lightness_width in zip(_COLOUR_WIDTHS[space], _LIGHTNESS_WIDTHS, strict=True)
    ]


def try_kernel(kernel: CrfSettings, cuttings: Sequence[Cutting], card: ModelCard) -> list[KernelTrial]:
    """Try a kernel at each weight. The trials share each cutting's lattice, which costs the most."""
    counts = np.zeros((len(WEIGHTS), 2), np.int64)
    for cutting in cuttings:
        field = Field(cutting.rgb, kernel)
        counts += [_counts(field.refine(cutting.probabilities, weight), cutting, card) for weight in WEIGHTS]
    return [
        KernelTrial(kernel.model_copy(update={"weight": weight}), _f1(*each))
        for weight, each in zip(WEIGHTS, counts, strict=True)
    ]


def plain_f1(cuttings: Sequence[Cutting], card: ModelCard) -> float:
    return _f1(*np.sum([_counts(each.probabilities, each, card) for each in cuttings], axis=0))


def _counts(probabilities: np.ndarray, cutting: Cutting, card: ModelCard) -> tuple[int, int]:
    """Count the lesion pixels that were found, and the pixels missed or wrongly called lesion."""
    classes = probabilities.argmax(axis=0)
    called = np.isin(card.roles, DISEASED_ROLES)[classes]
    is_allowed = np.equal(card.roles, "dead")[classes] & cutting.may_be_dead
    wrong = (cutting.lesion & ~called) | (called & ~is_allowed & (cutting.sound > 0))
    return int(np.count_nonzero(called & cutting.lesion)), int(np.count_nonzero(wrong))


def _f1(found: int, wrong: int) -> float:
    return float(2 * found / (2 * found + wrong))
