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
    flip_vertical: Share = 0.0
    quarter_turns: bool = False
    rescale: Share = 0.0
    """How often a chip is drawn at another GSD of the model's range than its picture's own."""
    warp: Share = 0.0
    """How often the next four apply."""
    zoom: tuple[PositiveFloat, PositiveFloat] = (1.0, 1.0)
    stretch: Annotated[float, Field(ge=0, le=0.5)] = 0.0
    rotation_deg: Amount = 0.0
    shear_deg: Annotated[float, Field(ge=0, le=60)] = 0.0


class Colour(_Strict):
    """Random changes of light and camera. The defaults change nothing."""

    brightness: tuple[PositiveFloat, PositiveFloat] = (1.0, 1.0)
    brightness_chance: Share = 1.0
    contrast: tuple[PositiveFloat, PositiveFloat] = (1.0, 1.0)
    saturation: tuple[PositiveFloat, PositiveFloat] = (1.0, 1.0)
    hue_deg: Amount = 0.0
    white_balance: Annotated[float, Field(ge=0, le=0.5)] = 0.0
    shadow_chance: Share = 0.0
    blur_px: Annotated[float, Field(ge=0, le=1.5)] = 0.0
    blur_chance: Share = 0.5
    noise: Share = 0.0
    noise_chance: Share = 0.5


class PatchSampling(_Strict):
    """Where a patch classifier's patches are centred. The defaults are the maize leaf blight paper's."""

    lesion_spacing_px: float = Field(default=200, ge=1, le=2048)
    others_per_picture: int = Field(default=100, ge=1, le=100_000)


class CardText(_Strict):
    """What the new model's card says that training cannot know."""

    name: str | None = None
    part: str | None = None
    measures: str | None = None
    licence: str | None = None
    limits: list[str] = []


class CommonSettings(_Strict):
    """The settings that every task has. docs/training.md explains each."""

    network: Network | None = None
    pretrained: bool = True
    gsd_range_m: tuple[Length, Length] | None = None

    batch_size: int = Field(default=16, ge=2, le=4096)
    epochs: PositiveInt = 40
    steps_per_epoch: PositiveInt | None = None
    patience: PositiveInt | None = None
    validation_share: float = Field(default=0.1, ge=0, lt=1)
    shares: dict[str, PositiveFloat] = {}
    memory_gb: Amount = 4.0
    focus: Share = 0.0
    seed: int = Field(default=0, ge=0, lt=2**31)

    optimiser: Literal["adam", "adamw", "sgd"] = "adamw"
    learning_rate: PositiveFloat = 0.001
    weight_decay: Amount = 0.0
    schedule: Literal["constant", "cosine", "step"] = "constant"
    cpu_bfloat16: bool = False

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
            raise GeoleafError(f"{source}: {explain(error)}. docs/training.md lists the settings.") from error


class Settings(CommonSettings):
    """A semantic model's settings."""

    halo_px: int = Field(default=64, ge=0, le=1024)
    chip_px: int = Field(default=256, ge=16, le=2048)
    made_edges: bool = False
    class_weights: Literal["equal", "balanced"] | dict[Role, PositiveFloat] = "equal"
    dice_weight: Amount = 0.0
    rehearsal_weight: Amount = 0.0
    rehearsal_spots: bool = False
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
