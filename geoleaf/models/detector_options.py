"""What an object model's card says about its network."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from geoleaf.core.card import Task

ARCHITECTURES: dict[str, Task] = {"MaskRCNN": "instance", "FasterRCNN": "detect", "SSD": "detect"}
STRIDES_PX = (4, 8, 16, 32)


class DetectorOptions(BaseModel):
    """A card's `network.options`. The defaults give the shapes of torchvision's COCO models."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    finest_stride_px: Literal[4, 8, 16] = 4
    """The finest level of the feature pyramid: 4, 8 or 16. Training takes 8 unless objects are small."""
    anchor_strides: tuple[Annotated[float, Field(ge=1, le=32)], ...] = Field(
        default=(5.0,), min_length=1, max_length=8
    )
    """The sides of each level's anchors, in strides of that level."""
    pyramid_width: int = Field(default=256, ge=8, le=1024)
    """The number of channels in the pyramid."""
    pyramid_norm: bool = False
    """Whether the pyramid has batch normalisation."""
    box_width: int = Field(default=1024, ge=8, le=4096)
    """The width of the box head."""
    mask_width: int = Field(default=256, ge=8, le=1024)
    """The width of the mask head."""
    mask_layers: int = Field(default=4, ge=1, le=8)
    """The number of layers in the mask head."""
    pool_samples: int = Field(default=2, ge=1, le=4)
    """Points read along each side of a cell, when a region's features are pooled."""

    @property
    def strides_px(self) -> list[int]:
        return [stride for stride in STRIDES_PX if stride >= self.finest_stride_px]
