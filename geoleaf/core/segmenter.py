"""The one interface behind which every back end runs a model."""

from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

if TYPE_CHECKING:
    from geoleaf.core.card import ModelCard
    from geoleaf.core.field import FieldReading


class TileShape(NamedTuple):
    """The input that suits a back end. If `fixed`, every tile must have exactly this size."""

    width: int
    height: int
    fixed: bool = False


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

    def segment(self, rgb: np.ndarray) -> np.ndarray:
        """Class numbers, uint8 (height, width), for uint8 sRGB shaped (height, width, 3)."""

    def probabilities(self, rgb: np.ndarray) -> np.ndarray:
        """For the same input, float32 (classes, height, width) that sums to 1 at each pixel."""


class FieldReader(Segmenter, Protocol):
    """A segmenter whose card says that it `reads_field`."""

    def in_field(self, field: "FieldReading") -> Segmenter:
        """Return a segmenter that classes pixels against this field."""
