"""Everything that decides how a network is trained, and the file in which a user changes it."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from geoleaf.core.card import Network, Role
from geoleaf.core.errors import GeoleafError
from geoleaf.core.units import parse_length_m
from geoleaf.files.records import explain
from geoleaf.files.text import read_text

Share = Annotated[float, Field(ge=0, le=1)]
Amount = Annotated[float, Field(ge=0)]
Length = Annotated[PositiveFloat, BeforeValidator(lambda length: parse_length_m(length, "gsd_range_m"))]


class _Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Geometry(_Strict):
    """Random moves, made to a picture and its labels alike. The defaults move nothing."""

    flip_horizontal: Share = 0.0
    """How often a chip is flipped from left to right."""
    flip_vertical: Share = 0.0
    """How often a chip is flipped from top to bottom."""
    quarter_turns: bool = False
    """Whether chips are turned by random multiples of 90 degrees."""
    rescale: Share = 0.0
    """How often a chip is drawn at another GSD of the model's range than its picture's own."""
    warp: Share = 0.0
    """How often the next four apply."""
    zoom: tuple[PositiveFloat, PositiveFloat] = (1.0, 1.0)
    """The least and greatest factor of size."""
    stretch: Annotated[float, Field(ge=0, le=0.5)] = 0.0
    """The largest change of width or height alone, as a share."""
    rotation_deg: Amount = 0.0
    """The largest turn."""
    shear_deg: Annotated[float, Field(ge=0, le=60)] = 0.0
    """The largest shear."""


class Colour(_Strict):
    """Random changes of light and camera. The defaults change nothing."""

    brightness: tuple[PositiveFloat, PositiveFloat] = (1.0, 1.0)
    """The least and greatest factor of brightness."""
    brightness_chance: Share = 1.0
    """How often brightness changes."""
    contrast: tuple[PositiveFloat, PositiveFloat] = (1.0, 1.0)
    """The least and greatest factor of contrast."""
    saturation: tuple[PositiveFloat, PositiveFloat] = (1.0, 1.0)
    """The least and greatest factor of saturation."""
    hue_deg: Amount = 0.0
    """The largest change of hue."""
    white_balance: Annotated[float, Field(ge=0, le=0.5)] = 0.0
    """The largest change of white balance."""
    shadow_chance: Share = 0.0
    """How often a shadow is drawn."""
    blur_px: Annotated[float, Field(ge=0, le=1.5)] = 0.0
    """The largest blur."""
    blur_chance: Share = 0.5
    """How often a chip is blurred."""
    noise: Share = 0.0
    """The largest noise."""
    noise_chance: Share = 0.5
    """How often noise is added."""


class PatchSampling(_Strict):
    """Where a patch classifier's patches are centred. The defaults are the maize leaf blight paper's."""

    lesion_spacing_px: float = Field(default=200, ge=1, le=2048)
    """The least distance between the centres of lesion patches."""
    others_per_picture: int = Field(default=100, ge=1, le=100_000)
    """The number of other patches, which are placed at random."""


class CardText(_Strict):
    """What the new model's card says that training cannot know."""

    name: str | None = None
    """The model's name."""
    part: str | None = None
    """The plant part that the model is for."""
    measures: str | None = None
    """What the model measures."""
    licence: str | None = None
    """The licence of its weights."""
    limits: list[str] = []
    """Its known limits, a sentence each."""


class CommonSettings(_Strict):
    """The settings that every task has. A preset gives their values."""

    network: Network | None = None
    """A table of `architecture`, `encoder` and `options`, the architecture's own keyword arguments."""
    pretrained: bool = True
    """Whether to start from downloaded weights."""
    gsd_range_m: tuple[Length, Length] | None = None
    """The card's scale, as two lengths such as `["0.2mm", "1mm"]`."""

    batch_size: int = Field(default=16, ge=2, le=4096)
    """The number of chips in each step."""
    epochs: PositiveInt = 40
    """The most epochs to train for."""
    steps_per_epoch: PositiveInt | None = None
    """Unless it is set, an epoch is one chip for each picture."""
    patience: PositiveInt | None = None
    """Stop after this many epochs with no gain in validation, and keep the best instead of the last."""
    validation_share: float = Field(default=0.1, ge=0, lt=1)
    """The share of groups held out, where a data set has no `val` split."""
    shares: dict[str, PositiveFloat] = {}
    """How often each data set is drawn, by name. Unless it is set, every picture is as likely."""
    memory_gb: Amount = 4.0
    """Decoded pictures are kept up to this size, and the rest are read again for each chip."""
    focus: Share = 0.0
    """The share of chips that are placed on a label or an object, so that small lesions are seen."""
    seed: int = Field(default=0, ge=0, lt=2**31)
    """The seed of the split, the weights and the chips."""

    optimiser: Literal["adam", "adamw", "sgd"] = "adamw"
    """`adam`, `adamw`, or `sgd` with a momentum of 0.9."""
    learning_rate: PositiveFloat = 0.001
    """The optimiser's step size."""
    weight_decay: Amount = 0.0
    """The optimiser's weight decay."""
    schedule: Literal["constant", "cosine", "step"] = "constant"
    """`constant`, `cosine`, or `step`, which takes a tenth of the rate from half way."""
    cpu_bfloat16: bool = False
    """Mixed precision on a CPU. It is far slower unless the processor has bfloat16 instructions."""

    geometry: Geometry = Geometry()
    colour: Colour = Colour()
    card: CardText = CardText()

    @model_validator(mode="after")
    def _ranges_ascend(self) -> Self:
        for part in (self, self.geometry, self.colour):
            for name, value in part:
                if isinstance(value, tuple) and value[0] > value[1]:
                    raise ValueError(f"{name} must give the smaller value first")
        return self

    def changed(self, changes: Mapping[str, Any], source: object = "The options") -> Self:
        """Replace some settings. Tables are changed key by key."""
        try:
            return self.model_validate(_merged(self.model_dump(), changes))
        except ValidationError as error:
            raise GeoleafError(
                f"{source}: {explain(error)}. docs/generated/settings.md lists them."
            ) from error


class Settings(CommonSettings):
    """A semantic model's settings."""

    halo_px: int = Field(default=64, ge=0, le=1024)
    """The context that scoring gives each tile."""
    chip_px: int = Field(default=256, ge=16, le=2048)
    """The side of a training chip."""
    made_edges: bool = False
    """Lay patches of one chip's labels on another's, since scribbles show no edges between classes."""
    class_weights: Literal["equal", "balanced"] | dict[Role, PositiveFloat] = "equal"
    """`equal`, `balanced` (the square root of rarity), or a table by role."""
    dice_weight: Amount = 0.0
    """The weight of the Dice loss."""
    rehearsal_weight: Amount = 0.0
    """The weight of the starting model's answers on recoloured chips."""
    rehearsal_spots: bool = False
    """Whether those chips also get painted spots."""
    patches: PatchSampling = PatchSampling()


def read_changes(path: Path) -> dict[str, Any]:
    """Read the settings that a TOML file gives."""
    try:
        changes = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise GeoleafError(f"{path} is not valid TOML: {error}. Put text in straight quotes.") from error
    ends = changes.get("gsd_range_m")
    if isinstance(ends, list) and not all(isinstance(end, str) for end in ends):
        raise GeoleafError(f'{path}: gsd_range_m needs its units. Write it as ["0.2mm", "1mm"].')
    return changes


def _merged(old: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    new = dict(old)
    for key, value in changes.items():
        before = old.get(key)
        if not (isinstance(value, Mapping) and isinstance(before, Mapping)):
            new[key] = value
        elif key == "network" and value.get("architecture", before["architecture"]) != before["architecture"]:
            new[key] = {**before, "options": {}, **value}  # one architecture's options do not fit another
        else:
            new[key] = _merged(before, value)
    return new
