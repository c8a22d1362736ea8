"""Evidence, from the first pass, that a survey is not the kind of picture that the model can read."""

from typing import NamedTuple

import cv2
import numpy as np

from geoleaf.core.field import FieldReading
from geoleaf.field.classes import FieldClassifier
from geoleaf.field.colour import CLIPPED_FROM, NOISE_FLOOR, Tone, brightest_band, could_be_ground
from geoleaf.field.light import in_daylight
from geoleaf.field.sampling import FieldSample
from geoleaf.field.zones import LEAST_PLOTS

_MOST_PIXELS = 40_000
_LEAST_SHARE = 0.02


class BandEvidence(NamedTuple):
    """What a survey's colours, as they were read, say of its bands."""

    blueness: float
    """The logarithm of blue over red, in the ground plus half of that in the leaves. Fields are below 0."""
    purple: float
    green: float
    """The shares of the plots that are darkest in green, as false-colour leaves are, and that are green."""


class Misfit(NamedTuple):
    """The shares of the plots that the model counts, and that it cannot judge."""

    plant: float
    unknown: float
    """Well lit, unlike the ground, and yet not counted as plant."""
    burnt: float
    """Of the plants, overexposed."""
    lacks_alleys: bool
    """Whether there are plots enough to show the ground between them, and yet it was only guessed."""


def band_evidence(sample: FieldSample) -> BandEvidence:
    """Weigh the colours of a sample against those of soils and leaves."""
    sample = _thinned(sample)
    sample = sample.where((brightest_band(sample.light) > 8 * NOISE_FLOOR) & ~sample.clipped.any(axis=1))
    if not len(sample):
        return BandEvidence(0, 0, 0)
    tone = sample.tone
    # Swapping red and blue changes neither of these measures.
    is_leaf = tone.green + tone.yellow > 0.5
    is_ground = ~is_leaf & (tone.level >= np.median(tone.level[~is_leaf])) if (~is_leaf).any() else ~is_leaf
    ground, leaves = (
        float(np.median(tone.warmth[each])) if each.mean() > _LEAST_SHARE else 0.0
        for each in (is_ground, is_leaf)
    )
    is_purple = (np.maximum(tone.green, tone.yellow) < -0.1) & (tone.green + tone.yellow < -0.8)
    inside = sample.in_plots
    return BandEvidence(
        -ground - leaves / 2 if ground < 0 else -ground,
        float(is_purple[inside].mean()),
        float((is_leaf & ~could_be_ground(tone))[inside].mean()),
    )


def misfit(sample: FieldSample, reading: FieldReading, classifier: FieldClassifier) -> Misfit:
    """Measure how much of the plots the reading leaves unexplained."""
    sample = _thinned(sample.where(sample.in_plots))
    if not len(sample):
        return Misfit(0, 0, 0, False)
    shares = classifier.shares(cv2.split(sample.rgb[None]))
    plant = np.maximum(shares.leafy, shares.browned)[0]
    tone = Tone.of(in_daylight(sample.light, reading.light) + NOISE_FLOOR)
    offset = tone.minus(Tone.of(reading.ground.colour))
    is_lit = brightest_band(tone.light) > 0.5 * min(max(reading.ground.colour), reading.green.colour[1])
    # Shadows, straw and stones are greyer than a coloured soil. Plants are not.
    is_coloured = np.hypot(*tone[:2]) > np.hypot(*Tone.of(reading.ground.colour)[:2])
    is_apart = np.hypot(*offset[:2]) > max(0.2, 4 * reading.ground.spread)
    is_plant = plant > 127
    burnt = (is_plant & (sample.rgb[:, 1] >= CLIPPED_FROM)).sum() / max(is_plant.sum(), 1)
    unknown = is_lit & is_coloured & is_apart & (plant < 64)
    lacks_alleys = reading.ground.source == "colour" and len(np.unique(sample.plot)) >= LEAST_PLOTS
    return Misfit(float(is_plant.mean()), float(unknown.mean()), float(burnt), lacks_alleys)


def _thinned(sample: FieldSample) -> FieldSample:
    return sample.where(np.random.default_rng(0).permutation(len(sample))[:_MOST_PIXELS])
