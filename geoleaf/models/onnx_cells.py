"""The scores of the built-in `leaf` as its last layer gives them, in cells of two by two pixels.

Its ONNX file goes on to rearrange them as planes and to take a softmax. Classes need neither step.
"""

import numpy as np

from geoleaf.models.most_likely import most_likely

CELLS_INPUT = "in_cells"
"""The name of an optional input. If true, the file gives logits as (batch, rows, columns, 4 per class)."""
_CELLS_AT_ONCE = 20_000
"""So many cells' scores stay in the processor's cache."""
_FOUR_SCORES = np.complex128
"""NumPy moves one number of this size several times faster than four float32."""


def classes_of_cells(scores: np.ndarray) -> np.ndarray:
    """Give each pixel's most likely class, from one picture's scores in cells."""
    rows, columns, _ = scores.shape
    by_cell = scores.reshape(rows * columns, -1).view(_FOUR_SCORES)
    classes = np.empty((rows * columns, 4), np.uint8)
    for start in range(0, len(by_cell), _CELLS_AT_ONCE):
        part = slice(start, start + _CELLS_AT_ONCE)
        planes = np.ascontiguousarray(by_cell[part].T).view(np.float32)
        classes[part] = most_likely(planes).reshape(-1, 4)
    pairs = classes.view(np.uint16).reshape(rows, columns, 2)
    return np.ascontiguousarray(pairs.swapaxes(1, 2)).view(np.uint8).reshape(2 * rows, 2 * columns)
