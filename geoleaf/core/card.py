"""A model's card: what it measures, at which scale, and how to run it."""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, field_validator, model_validator

Role = Literal["non_plant", "healthy", "infected", "dead"]
Task = Literal["semantic", "instance", "detect"]
ROLES: tuple[Role, ...] = ("non_plant", "healthy", "infected", "dead")
DISEASED_ROLES: tuple[Role, ...] = ("infected", "dead")
NOT_MEASURED = 255
"""The value, in a class map, of a pixel that has no class."""

CARD_FORMAT = 1
LEAF_SCALE_GSD_M = 0.003
"""The coarsest GSD at which lesions are resolved."""


class ModelClass(BaseModel):
    """A class, and which of the four sums its pixels go to."""

    model_config = ConfigDict(frozen=True)

    name: str = Field(min_length=1)
    role: Role


BUILT_IN_CLASSES = tuple(ModelClass(name=role, role=role) for role in ROLES)


class Network(BaseModel):
    """How to build the network that `weights.safetensors` fits.

    `architecture` is `canopy`, `leaf`, or a segmentation-models-pytorch name with its encoder and options.
    An object model's is `MaskRCNN`, `FasterRCNN` or `SSD`, on a timm encoder.
    """

    architecture: str
    encoder: str | None = None
    options: dict[str, Any] = {}


class Framing(BaseModel):
    """How large an object model saw its training pictures."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    photo_px: int | None = Field(default=None, ge=16, le=30_000)
    """The longer side to which whole photos were brought. None if it learnt from cuttings of images."""
    zoom: float = Field(default=1.0, ge=0.001, le=2)
    """The enlargement of a typical one."""


class ModelCard(BaseModel):
    """The contents of `card.json`."""

    model_config = ConfigDict(frozen=True)

    format_version: int = CARD_FORMAT
    name: str
    task: Task = "semantic"
    part: str | None = None
    """The plant part that it is for, which a photo manifest's `part` column can ask for."""
    min_confidence: float = Field(default=0.5, ge=0, le=1)
    """An `instance` or `detect` model's objects are counted from this confidence up."""
    measures: str = ""
    """One or two sentences, shown on the map, on what the classes mean and do not mean."""
    classes: tuple[ModelClass, ...] = Field(min_length=2, max_length=NOT_MEASURED - 1)
    """In the order of the network's outputs."""
    gsd_range_m: tuple[PositiveFloat, PositiveFloat] | None
    """None for a model trained on images of unknown scale, which runs at each image's own."""
    framing: Framing | None = None
    """An object model's scale where `gsd_range_m` cannot be applied. See `zoom_for`."""
    working_px: int | None = Field(default=None, ge=16, le=30_000)
    """A picture of unknown scale is brought to the area of a square with this side. None leaves it alone."""
    halo_px: int = Field(ge=0, le=1024)
    """Context that the network needs round a pixel."""
    stride_px: int = Field(default=1, ge=1, le=256)
    """Input sides are multiples of this, and tiles start on multiples of it."""
    mean: tuple[float, float, float] = (0.0, 0.0, 0.0)
    std: tuple[PositiveFloat, PositiveFloat, PositiveFloat] = (1.0, 1.0, 1.0)
    """Normalisation of RGB in 0..1. A model folder's `model.onnx` has it built in."""
    network: Network | None = None
    reads_field: bool = False
    """Whether pixels are classed against their own survey. `network` is then only where training starts."""
    training_data: list[str] = []
    licence: str = ""
    accuracy: dict[str, Any] = {}
    limits: list[str] = []

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if len(set(self.class_names)) < len(self.classes):
            raise ValueError("two classes have the same name")
        if self.gsd_range_m and self.gsd_range_m[0] > self.gsd_range_m[1]:
            raise ValueError("gsd_range_m must run from fine to coarse")
        if self.finds_objects and self.classes[0].role != "non_plant":
            raise ValueError("an object model's first class is the background, whose role is non_plant")
        return self

    @field_validator("part")
    @classmethod
    def _blank_is_none(cls, part: str | None) -> str | None:
        return (part or "").strip() or None

    def zoom_for(self, gsd_m: float | None, photo_size_px: tuple[int, int] | None = None) -> float:
        """The enlargement that brings an image to the model's scale. Give a size only for a whole photo."""
        if gsd_m and self.gsd_range_m:
            return gsd_m / min(max(gsd_m, self.gsd_range_m[0]), self.gsd_range_m[1])
        if self.framing is None:
            return 1.0
        if self.framing.photo_px and photo_size_px:
            return self.framing.photo_px / max(photo_size_px)
        return self.framing.zoom

    @property
    def finds_objects(self) -> bool:
        return self.task != "semantic"

    @property
    def class_names(self) -> list[str]:
        return [each.name for each in self.classes]

    @property
    def roles(self) -> list[Role]:
        return [each.role for each in self.classes]

    @property
    def margin_px(self) -> int:
        """The halo, rounded up to a whole number of strides."""
        return self.halo_px + -self.halo_px % self.stride_px

    @property
    def is_leaf_scale(self) -> bool:
        return self.gsd_range_m is not None and self.gsd_range_m[1] <= LEAF_SCALE_GSD_M
