"""The window of an exported ONNX file, outside which its decoder does no work.

`training.decoder_window` adds it. The file then gives scores only for the window.
"""

import json
from typing import NamedTuple, Self

from geoleaf.core.grid import Window

WINDOW_INPUT = "window"
"""The name of an optional input: top, left, bottom and right, in the tile's pixels."""
WINDOW_KEY = "geoleaf_window"
"""The key of the `WindowRule` in the file's metadata."""


class WindowRule(NamedTuple):
    """A window's sides are multiples of `step_px`. Its scores are right from `reach_px` inside them."""

    reach_px: int
    step_px: int

    @classmethod
    def from_text(cls, text: str) -> Self:
        return cls(**json.loads(text))

    def as_text(self) -> str:
        return json.dumps(self._asdict())

    def around(self, wanted: Window, tile: Window) -> Window:
        """Give the least window in which the wanted scores are the same as in the whole tile."""
        return wanted.grown(self.reach_px).snapped(self.step_px).clipped(tile)
