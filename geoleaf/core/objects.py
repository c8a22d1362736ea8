"""Lesions as objects: labelled ones, found ones, and the interface of the models that find them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from geoleaf.core.card import ModelCard, ModelClass
from geoleaf.core.segmenter import TileShape


@dataclass(frozen=True)
class Objects:
    """The objects in one picture or tile, in its pixels: (0, 0) is the first pixel's outer corner."""

    boxes: np.ndarray
    """Rows of x0, y0, x1, y1."""
    classes: np.ndarray
    """Positions in the card's or data set's classes, where 0 is the background."""
    confidence: np.ndarray
    """From 0 to 1. A label's is 1."""
    outlines: np.ndarray | None = None
    """One shapely geometry each, or None where there are only boxes."""

    def __len__(self) -> int:
        return len(self.boxes)

    def __getitem__(self, which: np.ndarray | slice) -> Self:
        outlines = None if self.outlines is None else self.outlines[which]
        return type(self)(self.boxes[which], self.classes[which], self.confidence[which], outlines)


@dataclass(frozen=True)
class ObjectSample:
    """A picture, decoded on demand to uint8 sRGB, and every object in it. The rest is as in `Sample`."""

    name: str
    group: str
    load: Callable[[], np.ndarray]
    size_px: tuple[int, int]
    """Width and height."""
    objects: Objects
    crowds: Objects | None = None
    """Regions that hold objects which were not marked one by one."""
    gsd_m: float | None = None
    split: str | None = None


@dataclass(frozen=True)
class ObjectDataset:
    """Samples whose objects have been checked and mapped to these classes. The first is the background."""

    name: str
    classes: tuple[ModelClass, ...]
    samples: tuple[ObjectSample, ...]
    credit: str = ""


class Detector(Protocol):
    """An `instance` or `detect` model, ready to run. Several threads may call it at once."""

    @property
    def card(self) -> ModelCard: ...

    @property
    def device(self) -> str: ...

    @property
    def tile_shape(self) -> TileShape: ...

    def rest(self) -> None:
        """Give back working memory, when no tile is coming for a while."""

    def detect(self, rgb: np.ndarray, min_confidence: float | None = None) -> Objects:
        """The objects in uint8 sRGB shaped (height, width, 3). The card gives the usual `min_confidence`."""
