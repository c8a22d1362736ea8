"""The window of each level of `leaf`'s decoder, outside which that level does no work.

A level's kernel needs a margin of one cell. So the finest level, which costs the most, covers hardly more
than the wanted pixels, and each coarser one a little more. A window is a tensor: top, left, bottom and right.
"""

import numpy as np
from graph import Graph

from geoleaf.models.onnx_window import WINDOW_INPUT, WindowRule

_FINEST_PX = 2
RULE = WindowRule(reach_px=_FINEST_PX, step_px=2 * _FINEST_PX)
"""That of the finest level, whose window is the file's input."""


def level_windows(graph: Graph, count: int) -> list[tuple[str, int]]:
    """Name each level's window, with its stride, from the finest. Sides lie on the next level's cells."""
    windows = [(WINDOW_INPUT, _FINEST_PX)]
    while len(windows) < count:
        finer, finer_px = windows[-1]
        stride_px = 2 * finer_px
        step = np.int64(2 * stride_px)
        grown = graph.add("Add", finer, np.repeat([-stride_px, stride_px + step - 1], 2))
        steps = graph.add("Div", graph.add("Max", grown, np.int64(0)), step)
        windows.append((graph.add("Mul", steps, step), stride_px))
    return windows


def cut(graph: Graph, found: str, stride_px: int, window: str, covered: str | None = None) -> str:
    """Cut a tensor to a window. `covered` is the window that it holds, unless that is the whole tile."""
    if covered:
        window = graph.add("Sub", window, graph.add("Gather", covered, np.array([0, 1, 0, 1])))
    cells = graph.add("Div", window, np.int64(stride_px))
    starts, ends = (graph.add("Gather", cells, np.array(sides)) for sides in ([0, 1], [2, 3]))
    return graph.add("Slice", found, starts, ends, np.array([1, 2]))
