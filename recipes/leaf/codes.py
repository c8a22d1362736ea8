"""How bytes stand for the values of a tensor."""

from typing import NamedTuple

import torch
from calibration import Range
from fitting import MEAN, STD
from torch import Tensor

GREY = 114
"""What the first layer sees past a picture's edge. It is close to ImageNet's mean colour."""
_LEAST_WIDTH = 0.02
"""Of a channel's range, as a share of the widest in its tensor. The pictures hardly stir some channels."""


class Code(NamedTuple):
    """A tensor's values are `(byte - zero) * steps + offsets`, channel by channel."""

    shape: Tensor
    zero: int = 0
    stretch: float = 1.0
    offsets: Tensor | float = 0.0

    @property
    def steps(self) -> Tensor:
        return self.shape * self.stretch


def of_pixels() -> Code:
    """Give the code in which a picture's own bytes are the network's normalised input."""
    mean, std = torch.tensor(MEAN), torch.tensor(STD)
    return Code(1 / 255 / std, GREY, offsets=(GREY / 255 - mean) / std)


def unsigned(values: Range) -> Code:
    """Choose the code of a tensor that goes through a ReLU."""
    return Code(_steps(values.most))


def holding(*ranges: Range) -> Code:
    """Choose one code for some tensors. It has a sign only if one of them does."""
    sizes = torch.stack([torch.maximum(-each.least, each.most) for each in ranges]).amax(0)
    is_signed = any((each.least < 0).any() for each in ranges)
    return Code(_steps(2 * sizes), 128) if is_signed else Code(_steps(sizes))


def for_sum(after_relu: Range, other: Range, total: Range) -> tuple[Code, Code, Code]:
    """Choose the codes of two tensors and of their sum. Adding bytes needs one shape for all three."""
    shape = _steps(total.most.clamp(min=0) - total.least.clamp(max=0))
    positive = Range(torch.zeros_like(shape), after_relu.most)
    return _stretched(shape, positive), _stretched(shape, other), _stretched(shape, total)


def _steps(widths: Tensor) -> Tensor:
    return widths.clamp(min=_LEAST_WIDTH * widths.max()) / 255


def _stretched(shape: Tensor, values: Range) -> Code:
    below, above = (float((each / shape).max().clamp(min=0)) for each in (-values.least, values.most))
    return Code(shape, round(255 * below / (below + above)), (below + above) / 255)
