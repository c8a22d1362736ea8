"""How much of a pixel of each colour is plant, and how much of that is discoloured, in one field."""

from typing import NamedTuple

import numpy as np

from geoleaf.core.field import FieldReading
from geoleaf.field.colour import Tone, beyond_any_soil, plainly_healthy, ramp
from geoleaf.field.crop_colours import CropColours, crop_colours_at
from geoleaf.field.mixing import MixingCurve, Mixture

_ONSET = 0.21
"""The discolouration up to which a leaf is healthy, in a field whose green varies little."""
_NATURAL_SPREADS = 1.3
_LATEST_ONSET = 0.4
_BROWN_SPAN = 0.48
_YELLOW_SPAN = 0.16
"""From the onset to a pixel whose leaves are all discoloured. Yellow lies nearer to green than brown does."""


class Shares(NamedTuple):
    """Each from 0 to 1."""

    leafy: np.ndarray
    """The cover of plants with some green in them."""
    browned: np.ndarray
    """The cover of plants with none, which counts only as far as it is `discoloured`."""
    discoloured: np.ndarray
    """Of the plant."""
    dead: np.ndarray
    """Of the discoloured plant."""
    clarity: np.ndarray
    """How well the leaves' own colour shows through the ground's."""
    leaf_order: np.ndarray
    sick_order: np.ndarray
    """These two keep rising where `plant` and `discoloured` are level, to rank neighbouring pixels by."""


def shares_of(offset: Tone, reading: FieldReading) -> Shares:
    """Return the shares of the `centres` of a `ColourGrid`, which are measured from the ground's colour."""
    soil = Tone.of(reading.ground.colour)
    tone = Tone(offset.green + soil.green, offset.yellow + soil.yellow, offset.level + soil.level)
    curve = MixingCurve(reading.ground.colour, reading.green.colour)
    mixture = curve.mixture(tone)
    layout = crop_colours_at(reading.crop_colours, offset)
    if reading.ground.source == "standard":  # with no ground in view, every pigment is the crop's
        layout = layout._replace(crop=ramp(tone.yellow, 0.3, 0.45))
    leafy = _leaf_cover(tone, mixture, reading) * _is_leafy(tone, mixture, layout, reading)
    withered = _withered_cover(tone, offset, layout)
    browned = np.maximum(_pigment_cover(tone, offset, layout, reading), withered)
    discoloured = np.maximum(_yellowed(tone, mixture, reading), _reddened(tone, mixture, layout, reading))
    discoloured = np.maximum(discoloured, withered * ramp(mixture.leaf_light, 0.85, 0.2))
    plant = np.maximum(leafy, browned * discoloured)
    brightness = tone.light[..., :2].sum(axis=-1) / sum(reading.green.colour[:2])
    lit = ramp(np.log(brightness), np.log(0.15), np.log(0.5))
    is_clear = np.maximum(ramp(mixture.distance, 0, curve.length) ** 2, layout.replaces_green)
    return Shares(
        leafy,
        browned,
        discoloured,
        _is_brown(tone),
        clarity=is_clear * plant * np.maximum(lit, 0.05),
        leaf_order=0.5 * plant + 0.5 * ramp(mixture.distance, 0, 2 * curve.length),
        sick_order=ramp(mixture.discolouration, -0.2, 1.2),
    )


def _yellowed(tone: Tone, mixture: Mixture, reading: FieldReading) -> np.ndarray:
    """Return the share of a pixel's leaves that is discoloured, by how far it lies off the mixing curve."""
    onset = np.clip(_NATURAL_SPREADS * reading.green.spread, _ONSET, _LATEST_ONSET)
    yellowing = ramp(tone.yellow - Tone.of(reading.green.colour).yellow, -0.4, 0.5)
    span = _BROWN_SPAN + yellowing * (_YELLOW_SPAN - _BROWN_SPAN)
    return ramp(mixture.discolouration, onset, onset + span) * (1 - plainly_healthy(tone))


def _reddened(tone: Tone, mixture: Mixture, layout: CropColours, reading: FieldReading) -> np.ndarray:
    """On a red soil, brown lies on the curve. A pixel that is mostly leaf and still red is brown."""
    is_brown = ramp(tone.green, 0.0, -0.2) * ramp(mixture.leaf_light, 0.4, 0.65)
    is_lit = ramp(tone.level - np.log(reading.green.colour[1]), -1.4, -0.7)  # leaves tint their own shadows
    return is_brown * is_lit * (1 - layout.beside_green) * (reading.green.source != "thin")


def _leaf_cover(tone: Tone, mixture: Mixture, reading: FieldReading) -> np.ndarray:
    """The share of a pixel that leaves cover, by how far along the mixing curve it is."""
    light = np.minimum(mixture.leaf_light, 1)
    leaf_level = reading.green.colour[1]
    # Leaves darker than the ground cover more of a pixel than their share of its light, unless it is shadow.
    area = light / (light + (1 - light) * leaf_level / reading.ground.colour[1])
    by_brightness = light * np.exp(tone.level) / leaf_level
    area = np.clip(by_brightness, np.minimum(area, light), np.maximum(area, light))
    # A waxy leaf is paler than its neighbours, but far greener than any mixture that is mostly ground.
    return np.maximum(ramp(area, 0.15, 0.75), ramp(tone.green, 0.45, 0.75))


def _is_leafy(tone: Tone, mixture: Mixture, layout: CropColours, reading: FieldReading) -> np.ndarray:
    """Whether a colour on the way to green holds leaves. On a red soil, grey stones lie that way too."""
    ground = reading.ground
    noise = np.clip(ground.spread, 0.04, 0.15)
    least = max(0.3 + ground.spread, float(Tone.of(ground.colour).leafiness) + 3 * noise)
    by_colour = ramp(tone.leafiness, least, least + 0.25) * ramp(tone.yellow, -0.25, -0.05)
    by_place = layout.crop * ramp(mixture.distance, 2 * noise, 4 * noise)
    return np.maximum(by_colour, by_place * (mixture.discolouration > -0.5))


def _pigment_cover(tone: Tone, offset: Tone, layout: CropColours, reading: FieldReading) -> np.ndarray:
    """The share that yellow or brown leaves cover. They absorb more blue than the ground does."""
    full = max(0.18, 3.5 * reading.ground.spread)
    by_place = layout.crop * (1 - layout.beside_green) * ramp(offset.yellow, 0.3 * full, full)
    unlike_ground = ramp(tone.yellow, 0.75, 0.9) * ramp(offset.yellow, 2 * full, 3 * full)
    unlike_ground = unlike_ground * ramp(offset.level, 0.25, 0.0)  # straw and dry soil are brighter
    by_colour = np.maximum(beyond_any_soil(tone) * ramp(offset.yellow, 0.8 * full, 1.7 * full), unlike_ground)
    # Light that has bounced between clods is as rich in colour, but is dimmer than any leaf.
    lit = ramp(tone.level - tone.green - np.log(reading.green.colour[0]), -0.7, 0.0)
    return np.maximum(by_place, by_colour * (1 - layout.ground) * lit)


def _withered_cover(tone: Tone, offset: Tone, layout: CropColours) -> np.ndarray:
    """The cover of dead plants of the ground's own hue. They are darker, and stand in green's place."""
    is_warm = ramp(tone.warmth, -0.05, 0.1)
    return layout.crop * layout.replaces_green * is_warm * ramp(offset.level, -0.15, -0.4)


def _is_brown(tone: Tone) -> np.ndarray:
    """Dead leaves are redder than yellow, and either darker or paler than rust."""
    red_level = tone.level - tone.green
    dull = np.maximum(ramp(red_level, np.log(0.45), np.log(0.28)), ramp(tone.yellow, 1.3, 1.0))
    return ramp(tone.green, -0.15, -0.35) * dull
