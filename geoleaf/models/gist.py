"""The gist of a tile: the `leaf` network's inner features at their coarsest, which say what lies where.

Teaching uses them. They are computed anyway on the way to the classes, so they cost nothing.
"""

import re
from typing import TYPE_CHECKING, Protocol, runtime_checkable

import numpy as np

from geoleaf.core.segmenter import Part

if TYPE_CHECKING:
    from geoleaf.core.card import ModelCard

GIST_LAYER = "body.context"
GIST_STRIDE_PX = 32
_TENSOR = re.compile(rb"/network/body/context/[\w./]{0,60}?Relu_output_0")


@runtime_checkable
class GistReader(Protocol):
    """A segmenter that can give its network's gist."""

    def probabilities_and_gist(self, rgb: np.ndarray, part: Part) -> tuple[np.ndarray, np.ndarray | None]:
        """Give a part's probabilities, and the whole tile's gist as float32 (features, rows, columns)."""


def has_gist(card: "ModelCard") -> bool:
    return card.network is not None and card.network.architecture == "leaf"


def with_gist_output(model: bytes) -> bytes:
    """Return an exported ONNX file's content with the gist as a second output, if it has that layer.

    Protobuf merges a message into the one before it. So a graph that holds only the new output is appended,
    and scoring does not need the `onnx` package.
    """
    if not (tensor := _TENSOR.search(model)):
        return model
    added = tensor[0]
    for field in (1, 12, 7):  # a value's name, in a graph's outputs, in a model's graph
        added = bytes([field << 3 | 2, len(added)]) + added
    return model + added
