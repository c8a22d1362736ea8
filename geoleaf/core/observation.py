"""What the engine measures."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Observations:
    """One image's pixel counts, with a row for each plot in its view."""

    plots: np.ndarray
    """Each row's position in the plot table."""
    counts: np.ndarray
    """Valid pixels of each class, shaped (rows, classes)."""
    coverage: np.ndarray
    """The share of each plot that those pixels cover."""
    sums: np.ndarray | None = None
    """The sums of a `Meter`, if one was used."""


@dataclass(frozen=True)
class Lesions:
    """One image's lesions, each once, in the pixels that the model saw."""

    classes: np.ndarray
    confidence: np.ndarray
    areas_px: np.ndarray
    """NaN for a box, which says nothing of how much of it is lesion."""
    centres: np.ndarray
    boxes: np.ndarray

    def __len__(self) -> int:
        return len(self.classes)

    def __getitem__(self, which: np.ndarray) -> "Lesions":
        return Lesions(*(field[which] for field in vars(self).values()))
