"""What a first pass over a survey learned of its field: its ground, its greenest canopy and its light."""

import hashlib
from typing import Literal

from pydantic import BaseModel, ConfigDict

METHOD = "canopy, read against its field, 1"
"""Names the model to calibrations and seasons. Raise its number when a change moves what is measured."""

Colour = tuple[float, float, float]
"""Red, green and blue in linear light, with white at 1."""


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Ground(_Frozen):
    """The field's commonest bare ground."""

    colour: Colour
    spread: float
    """The standard deviation of its log colour ratios."""
    source: Literal["layout", "colour", "standard"]
    """Found between the plots, found by its colour alone, or a standard soil because none is visible."""


class Green(_Frozen):
    """The field's greenest canopy."""

    colour: Colour
    spread: float
    """The standard deviation of discolouration within it, which is natural variation and not disease."""
    source: Literal["field", "thin", "adjusted", "standard"]
    """As seen; deepened because its plants are smaller than a pixel; made greener because it is itself
    yellowing; or a standard leaf because none is visible."""


class Light(_Frozen):
    """What the light and the camera added to the field's colours. It is taken away before they are judged."""

    veil: Colour = (0.0, 0.0, 0.0)
    """Light added to every pixel by haze, flare or a raised black level."""
    cast: float = 0.0
    """How much warmer than daylight the white balance is, as the logarithm of red over blue."""


class Shade(_Frozen):
    """A shadow across part of the trial. It is lifted before anything else is done."""

    gain: Colour
    """The share of each band's light that is left in it."""
    ground: Colour
    """In sunlight."""
    depth_shares: tuple[float, ...]
    """The share of the trial in sunlight, and in each third of the shadow's usual depth."""
    rarity: str
    """How rare each colour is in sunlight, as a packed table."""


class FieldReading(_Frozen):
    """Everything that the classes of a pixel depend on, besides the pixels round it."""

    shade: Shade | None = None
    light: Light = Light()
    ground: Ground
    green: Green
    """The colours of both are those left once the `light` is taken away."""
    crop_colours: str | None = None
    """Which colours the layout shows to be crop, as a packed table. None if it shows nothing."""

    @property
    def digest(self) -> bytes:
        return hashlib.sha256(self.model_dump_json().encode()).digest()
