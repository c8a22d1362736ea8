"""The settings of an object model, their presets, and the record of its training."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import Field

from geoleaf.core.card import Network, Task
from geoleaf.core.errors import GeoleafError, listing
from geoleaf.models.detector_options import ARCHITECTURES
from geoleaf.training.history import Record
from geoleaf.training.settings import Colour, CommonSettings, Geometry

Origin = Literal["nothing", "ImageNet", "COCO", "model"]


class ObjectSettings(CommonSettings):
    """An object model's settings. What is None is worked out from the labels."""

    network: Network
    """A table of `architecture` (`FasterRCNN`, `SSD` or `MaskRCNN`), a timm `encoder`, and `options`."""
    zoom: float | None = Field(default=None, ge=0.001, le=2)
    """The factor by which the training pictures are resized."""
    pictures: Literal["whole", "cuttings"] | None = None
    """`whole` or `cuttings`. Unless it is set, names such as `plot_tile_3` mark cuttings."""
    chip_px: int | None = Field(default=None, ge=64, le=2048)
    """The side of a training chip. Unless it is set, 1.25 times the large objects, from 128 to 640."""
    halo_px: int | None = Field(default=None, ge=0, le=1024)
    """The context that scoring gives each tile. Unless it is set, over half a large object."""
    min_confidence: float | None = Field(default=None, ge=0, le=1)
    """The confidence from which objects count."""
    regions_per_chip: int = Field(default=128, ge=4, le=2048)
    """The number of regions that an R-CNN's second stage learns from."""
    frozen_norm: bool = False
    """Whether to keep a pretrained encoder's batch statistics."""

    def changed(self, changes: Mapping[str, Any], source: object = "The options") -> Self:
        """Replace some settings. All architectures take the same options, so a new one keeps them."""
        network = changes.get("network")
        if isinstance(network, Mapping) and isinstance(options := network.get("options", {}), Mapping):
            changes = {**changes, "network": {**network, "options": {**self.network.options, **options}}}
        return super().changed(changes, source)


class ObjectRecord(Record):
    """An object model's `training.json`."""

    settings: ObjectSettings
    started_from: Origin = "nothing"


_NARROW = {
    "anchor_strides": [3.0, 5.0],
    "pyramid_width": 48,
    "pyramid_norm": True,
    "box_width": 256,
    "mask_width": 32,
    "mask_layers": 3,
    "pool_samples": 1,
}


def _light(architecture: str, encoder: str = "mobilenetv4_conv_small") -> ObjectSettings:
    """Make a preset for a CPU. MobileNetV4-small has no layer that pools over the whole tile."""
    return ObjectSettings(
        network=Network(architecture=architecture, encoder=encoder, options=_NARROW),
        batch_size=8,
        epochs=20,
        steps_per_epoch=100,
        regions_per_chip=48,
        focus=0.7,
        learning_rate=0.001,
        weight_decay=0.05,
        schedule="cosine",
        geometry=Geometry(
            flip_horizontal=0.5,
            quarter_turns=True,
            rescale=0.5,
            warp=0.7,
            zoom=(0.7, 1.4),
            stretch=0.15,
            rotation_deg=45 if architecture == "MaskRCNN" else 15,
        ),
        colour=Colour(
            brightness=(0.7, 1.35),
            contrast=(0.8, 1.25),
            saturation=(0.75, 1.3),
            hue_deg=6,
            white_balance=0.06,
        ),
    )


def _heavy(architecture: str, encoder: str) -> ObjectSettings:
    """Make a preset for a GPU, with torchvision's own widths."""
    network = Network(architecture=architecture, encoder=encoder, options={"finest_stride_px": 4})
    changes = {"batch_size": 4, "epochs": 50, "regions_per_chip": 256, "learning_rate": 0.0001}
    return _light(architecture).model_copy(update=changes | {"network": network, "frozen_norm": True})


PRESETS = {
    "mask-rcnn-light": _light("MaskRCNN"),
    "mask-rcnn-resnet50": _heavy("MaskRCNN", "resnet50"),
    "mask-rcnn-resnet101": _heavy("MaskRCNN", "resnet101"),
    "faster-rcnn-light": _light("FasterRCNN"),
    "faster-rcnn-resnet50": _heavy("FasterRCNN", "resnet50"),
    "faster-rcnn-inception": _heavy("FasterRCNN", "inception_v3"),
    "ssd-mobilenet": _light("SSD", "mobilenetv3_large_100"),
}


def task_of_preset(name: str | None) -> Task | None:
    return ARCHITECTURES[PRESETS[name].network.architecture] if name in PRESETS else None


def object_preset(task: Task, name: str | None) -> ObjectSettings:
    """Look up a preset. The task's first is its default, and is also called `fast`."""
    suited = [each for each in PRESETS if task_of_preset(each) == task]
    if name is None or name == "fast":
        return PRESETS[suited[0]]
    if name not in suited:
        raise GeoleafError(f"--task {task} has no preset '{name}'. Choose from {listing(suited)}.")
    return PRESETS[name]
