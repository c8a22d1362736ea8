"""Height and width in an exported ONNX file: fixed for Deepness, and free for geoleaf.

The Deepness QGIS plugin loads only models whose input and output are squares of a stated size. Our networks
take any size, and are fastest on tiles cut to suit. So an exported file states a size and marks those
sides, and geoleaf frees the marked sides as it loads the file.
"""

import re
from typing import Any

_MARKS = ("geoleaf:height", "geoleaf:width")
# A dimension in protobuf's encoding: field 1, a size of two bytes, then field 3, the mark with its length.
_MARKED_SIZE = re.compile(rb"\x08[\x80-\xff][\x01-\x7f](?=\x1a[\x0d\x0e]geoleaf:([hw]))")


def fix_sides(tensor: Any, side_px: int) -> None:
    """State and mark the height and width of an NCHW `onnx.ValueInfoProto`. The side is 128 to 16,383."""
    for dimension, mark in zip(tensor.type.tensor_type.shape.dim[2:], _MARKS, strict=True):
        dimension.dim_value = side_px
        dimension.denotation = mark


def free_sides(model: bytes) -> bytes:
    """Return an ONNX file's content with the sides that `fix_sides` marked made free.

    Each size becomes field 2, a name of one letter. That takes the same three bytes, so nothing else in
    the file moves, and scoring does not need the `onnx` package.
    """
    return _MARKED_SIZE.sub(lambda size: b"\x12\x01" + size[1], model)
