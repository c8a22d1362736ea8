"""What is summed over a plot's pixels besides their classes: indices, bands and their histograms."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from geoleaf.core.formula import Formula
from geoleaf.core.indices import BAND_ENDING, Index, band_trait, choose_indices
from geoleaf.core.trait import Trait

N_BINS = 32
HISTOGRAM_RANGES = {
    "red": (0.0, 1.0),
    "green": (0.0, 1.0),
    "blue": (0.0, 1.0),
    "rededge": (0.0, 1.0),
    "nir": (0.0, 1.0),
    "ngrdi": (-0.4, 0.6),
    "gli": (-0.2, 0.6),
    "ndvi": (-0.1, 1.0),
    "ndre": (-0.2, 0.8),
}
"""The ends of each histogram's equal bins. Values beyond them go to the outer bins.

A band's bins are of its square root, which resolves dark leaves. Stored histograms depend on these.
"""
MOST_PLOTS_WITH_HISTOGRAMS = 20_000


class Sums(NamedTuple):
    """Views of an array of sums, with a row for each shape. Rows can be scaled and added."""

    pixels: np.ndarray
    """How many were sampled."""
    of_plot: np.ndarray
    """Each measure's total, and the number of pixels in it, shaped (rows, measures, 2)."""
    of_canopy: np.ndarray
    """The same over plant pixels."""
    histograms: np.ndarray
    """Shaped (rows, histograms, bins)."""


@dataclass(frozen=True)
class Meter:
    """The indices and bands that a survey measures, and where each lies in a row of sums."""

    indices: tuple[Index, ...]
    bands: tuple[str, ...]
    histograms: tuple[str, ...]

    @classmethod
    def of(cls, bands: Collection[str], asked_for: Iterable[str] = (), n_plots: int = 0) -> Self:
        """Choose what to measure in images with these bands. `asked_for` has the values of `--index`."""
        indices = choose_indices(bands, asked_for)
        names = {*bands, *(index.name for index in indices if index.best)}
        histograms = [name for name in HISTOGRAM_RANGES if name in names]
        return cls(tuple(indices), tuple(bands), tuple(histograms * (n_plots <= MOST_PLOTS_WITH_HISTOGRAMS)))

    @property
    def measures(self) -> list[Index]:
        """All that is averaged: the indices, then the bands."""
        return [*self.indices, *(Index(band + BAND_ENDING, Formula(band, band)) for band in self.bands)]

    @property
    def least_sample_px(self) -> int:
        """Enough of a plot's pixels for a mean good to about 0.002. Infrared indices vary more."""
        return 20_000 if "nir" in self.bands else 4_000

    @property
    def traits(self) -> list[Trait]:
        return [*(trait for index in self.indices for trait in index.traits), *map(band_trait, self.bands)]

    def zeros(self, n_rows: int) -> np.ndarray:
        """Return an array of sums with nothing added yet."""
        width = 1 + 4 * (len(self.indices) + len(self.bands)) + N_BINS * len(self.histograms)
        return np.zeros((n_rows, width))

    def parts(self, sums: np.ndarray) -> Sums:
        n_measures = len(self.indices) + len(self.bands)
        of_plot, of_canopy, histograms = np.split(sums[:, 1:], [2 * n_measures, 4 * n_measures], axis=1)
        return Sums(
            sums[:, 0],
            of_plot.reshape(len(sums), n_measures, 2),
            of_canopy.reshape(len(sums), n_measures, 2),
            histograms.reshape(len(sums), len(self.histograms), N_BINS),
        )
