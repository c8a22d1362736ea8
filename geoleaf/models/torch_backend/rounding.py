"""Rounding a network's inner values in torch as its ONNX file does, so that a GPU gives a CPU's results.

The built-in `leaf` holds those values in bytes on a CPU. The header of its weights file says how.
"""

from pathlib import Path
from typing import Literal

import torch
from pydantic import BaseModel, Field, PositiveFloat, TypeAdapter
from safetensors import safe_open
from safetensors.torch import load, save
from torch import Tensor, nn

_HEADER_KEY = "rounding"


class Rounding(BaseModel):
    """What a layer takes or gives is `(byte - zero) * step`, with a step for each channel."""

    layer: str
    side: Literal["input", "output"]
    steps: list[PositiveFloat]
    zero: int = Field(ge=0, le=255)
    units: list[PositiveFloat] | None = None
    """What one of a convolution's whole sums stands for. None for values that are not such sums."""


_ROUNDINGS = TypeAdapter(list[Rounding])


class _Rounder(nn.Module):
    steps: Tensor
    units: Tensor
    gains: Tensor

    def __init__(self, rounding: Rounding) -> None:
        super().__init__()
        self.register_buffer("steps", torch.tensor(rounding.steps).view(-1, 1, 1))
        self.register_buffer("units", torch.tensor(rounding.units or rounding.steps).view(-1, 1, 1))
        self.register_buffer("gains", self.units / self.steps)
        self.zero = rounding.zero

    def forward(self, values: Tensor) -> Tensor:
        # Recovering the whole sums first keeps an error in a float's last digit from tipping a byte.
        sums = (values / self.units).round_()
        return sums.mul_(self.gains).round_().clamp_(-self.zero, 255 - self.zero).mul_(self.steps)


def store_roundings(weights: Path, roundings: list[Rounding]) -> None:
    """Add the roundings to a weights file."""
    header = {_HEADER_KEY: _ROUNDINGS.dump_json(roundings).decode()}
    weights.write_bytes(save(load(weights.read_bytes()), header))


def add_roundings(network: nn.Module, weights: Path) -> None:
    """Make a network round as its weights file says, if it says so. It can then no longer be trained."""
    with safe_open(weights, "pt") as file:
        header = file.metadata() or {}
    network.rounders = nn.ModuleList()
    for rounding in _ROUNDINGS.validate_json(header.get(_HEADER_KEY, "[]")):
        network.rounders.append(_hooked(network.get_submodule(rounding.layer), rounding))


def _hooked(layer: nn.Module, rounding: Rounding) -> _Rounder:
    rounder = _Rounder(rounding)
    if rounding.side == "input":
        layer.register_forward_pre_hook(lambda _, inputs: (rounder(inputs[0]), *inputs[1:]))
    else:
        layer.register_forward_hook(lambda _, __, output: rounder(output))
    return rounder
