"""The metadata that the Deepness QGIS plugin keeps in an ONNX file. Every value is JSON text."""

import ast
import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import AliasChoices, BaseModel, Field, Json, PositiveFloat, ValidationError, field_validator

from geoleaf.core.card import ROLES, ModelCard, ModelClass
from geoleaf.core.class_roles import role_of
from geoleaf.core.errors import GeoleafError, listing
from geoleaf.files.records import explain
from geoleaf.models import onnx_backend
from geoleaf.models.onnx_sides import fix_sides

if TYPE_CHECKING:
    import onnx

_TILE_PX = 512
_DEFAULT_HALO_PX = 32
_STRIDE_PX = 32


class _Metadata(BaseModel):
    class_names: dict[int, str] = Field(validation_alias=AliasChoices("class_names", "names"))
    resolution: Json[PositiveFloat]
    model_type: str = "Segmentor"
    tiles_overlap: Json[float] = 0.0
    seg_thresh: Json[float] = 0.0
    standardization_mean: Json[tuple[float, float, float]] = (0.0, 0.0, 0.0)
    standardization_std: Json[tuple[float, float, float]] = (1.0, 1.0, 1.0)
    class_roles: Json[dict[str, str]] = Field(default_factory=dict)
    """Our own addition: each class's role, by name."""

    @field_validator("class_names", mode="before")
    @classmethod
    def _names_of_first_output(cls, text: str) -> Any:
        """Read class names from JSON or a Python literal: names by number, or a list of those by output."""
        try:
            names = json.loads(text)
        except ValueError:
            try:
                names = ast.literal_eval(text)
            except SyntaxError as error:
                raise ValueError("it is not JSON") from error
        if isinstance(names, list):
            return names[0] if names and isinstance(names[0], dict) else dict(enumerate(names))
        return names


def prepare_for_deepness(model: "onnx.ModelProto", card: ModelCard) -> None:
    """Give an exported model the fixed shapes and the metadata that Deepness needs. Call it before saving.

    The model takes NCHW RGB in 0..1 of any size, and gives each class's probability at that size.
    """
    side_px = _TILE_PX + -_TILE_PX % card.stride_px
    fix_sides(model.graph.input[0], side_px)
    fix_sides(model.graph.output[0], side_px)
    model.graph.output[0].type.tensor_type.shape.dim[1].dim_value = len(card.classes)
    del model.metadata_props[:]
    for key, value in _metadata_for(card, side_px).items():
        model.metadata_props.add(key=key, value=value)


def _metadata_for(card: ModelCard, side_px: int) -> dict[str, str]:
    values: dict[str, Any] = {
        "model_type": "Segmentor",
        "class_names": dict(enumerate(card.class_names)),
        "class_roles": dict(zip(card.class_names, card.roles, strict=True)),
        "tile_size": side_px,  # the plugin reads this one,
        "tiles_size": side_px,  # and its manual names this one
        "tiles_overlap": min(50, math.ceil(200 * card.margin_px / side_px)),
        "seg_thresh": 0.0,  # at its default of 0.5, the plugin gives every doubtful pixel to the first class
        "standardization_mean": [0.0, 0.0, 0.0],
        "standardization_std": [1.0, 1.0, 1.0],
    }
    if card.gsd_range_m:
        values["resolution"] = float(f"{100 * math.sqrt(math.prod(card.gsd_range_m)):.3g}")
    return {key: json.dumps(value) for key, value in values.items()}


def card_from_onnx(path: Path, roles: Mapping[str, str]) -> ModelCard:
    """Make the card that a bare ONNX file implies."""
    session = onnx_backend.open_session(path, [onnx_backend.CPU])
    inputs = [(each.type, each.shape) for each in session.get_inputs()]
    if [(kind, len(shape)) for kind, shape in inputs] != [("tensor(float)", 4)] or _other_bands(inputs[0][1]):
        raise GeoleafError(f"{path} takes {inputs}. It must take one float32 input shaped (1, 3, H, W).")
    try:
        metadata = _Metadata.model_validate(session.get_modelmeta().custom_metadata_map)
        return _card(path, metadata, roles, onnx_backend.fixed_size(session))
    except ValidationError as error:
        raise GeoleafError(
            f"{path} lacks usable Deepness metadata ({explain(error)}). It needs JSON-valued class_names, "
            'such as {"0": "non_plant", "1": "healthy"}, and resolution in cm per pixel.'
        ) from error


def _other_bands(shape: list[int | str | None]) -> bool:
    return isinstance(shape[1], int) and shape[1] != 3


def _card(
    path: Path, metadata: _Metadata, roles: Mapping[str, str], size: tuple[int, int] | None
) -> ModelCard:
    if "segment" not in metadata.model_type.lower():
        raise GeoleafError(f"{path} is a {metadata.model_type} model. Give a Segmentor.")
    side = min(size) if size else _TILE_PX
    stride = _STRIDE_PX if size is None or (side >= 128 and math.gcd(*size) % _STRIDE_PX == 0) else 1
    halo = max(_DEFAULT_HALO_PX, round(side * metadata.tiles_overlap / 200))
    return ModelCard(
        name=path.stem,
        classes=_classes(path, metadata, roles),
        gsd_range_m=(metadata.resolution / 100, metadata.resolution / 100),
        halo_px=min(halo, side // 4),
        stride_px=stride,
        mean=metadata.standardization_mean,
        std=metadata.standardization_std,
    )


def _classes(path: Path, metadata: _Metadata, given: Mapping[str, str]) -> tuple[ModelClass, ...]:
    if sorted(metadata.class_names) != list(range(len(metadata.class_names))):
        raise GeoleafError(f"{path}: class_names must be numbered from 0 with no gaps. Correct its metadata.")
    names = [name for _, name in sorted(metadata.class_names.items())]
    if len(names) == 1:
        names.insert(0, "background")
    if strangers := [name for name in given if name not in names]:
        raise GeoleafError(f"--roles names {listing(strangers)}, but {path} has {listing(names)}.")
    roles = {name: role_of(name) for name in names} | metadata.class_roles | dict(given)
    if unknown := [name for name in names if roles[name] not in ROLES]:
        raise GeoleafError(
            f"{path}: it is not clear how to count {listing(unknown)}. Give each one of the roles "
            f"{', '.join(ROLES)}, as in --roles '{unknown[0]}=infected'."
        )
    return tuple(ModelClass.model_validate({"name": name, "role": roles[name]}) for name in names)
