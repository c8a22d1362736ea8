"""The one interface behind which every back end runs a model."""

from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

if TYPE_CHECKING:
    from geoleaf.core.card import ModelCard
    from geoleaf.core.field import FieldReading

Part = tuple[slice, slice]
"""The rows and columns of a tile that an answer is wanted for. The rest is only context."""
WHOLE: Part = (slice(None), slice(None))


class TileShape(NamedTuple):
    """The input that suits a back end. If `fixed`, every tile must have exactly this size."""

    width: int
    height: int
    fixed: bool = False


def free_tile_shape(card: "ModelCard") -> TileShape:
    """Choose the largest tile of a network that takes any size.

    It is the same on every device, because a network may see further than its halo. Small tiles take less
    memory, and large ones waste less on a wide halo. `leaf` takes little memory for a pixel. Its tiles are
    wider but no taller, since a striped raster keeps a whole row of tiles decoded.
    """
    height = 256 if card.margin_px <= 16 else 768
    is_light = card.network is not None and card.network.architecture == "leaf"
    width = 2 * height if is_light else height
    return TileShape(width + 2 * card.margin_px, height + 2 * card.margin_px)


class Segmenter(Protocol):
    """A model, ready to run. Several threads may call it at once."""

    @property
    def card(self) -> "ModelCard": ...

    @property
    def device(self) -> str: ...

    @property
    def tile_shape(self) -> TileShape: ...

    def rest(self) -> None:
        """Give back working memory, when no tile is coming for a while."""

    def segment(self, rgb: np.ndarray, part: Part = WHOLE) -> np.ndarray:
        """Class numbers, uint8 (rows, columns), for a part of uint8 sRGB shaped (height, width, 3)."""

    def probabilities(self, rgb: np.ndarray, part: Part = WHOLE) -> np.ndarray:
        """For the same input, float32 (classes, rows, columns) that sums to 1 at each pixel."""


class FieldReader(Segmenter, Protocol):
    """A segmenter whose card says that it `reads_field`."""

    def in_field(self, field: "FieldReading") -> Segmenter:
        """Return a segmenter that classes pixels against this field."""
