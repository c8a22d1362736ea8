"""Summing indices and bands over the plots in one tile, from the image's own values."""

from typing import cast

import numpy as np
import shapely

from geoleaf.core.card import NOT_MEASURED, ModelCard
from geoleaf.core.grid import Window
from geoleaf.core.meter import HISTOGRAM_RANGES, N_BINS, Meter
from geoleaf.core.scene import Image, StoredImage
from geoleaf.engine.coverage import PlotSample
from geoleaf.engine.plan import Tile
from geoleaf.engine.plot_sample import sample_plots
from geoleaf.engine.resample import Resampled

_CHUNK_PX = 1536
_BATCH = 50_000
"""So many pixels' working arrays stay in the processor's cache."""


def as_stored(image: Image) -> tuple[StoredImage, tuple[float, float]]:
    """Return an image in its file's own pixels, and how many of those span one of ours."""
    stored, step = (image.native, image.step) if isinstance(image, Resampled) else (image, (1.0, 1.0))
    return cast(StoredImage, stored), step


def sum_spectra(
    image: Image, tile: Tile, card: ModelCard, window: Window, classes: np.ndarray
) -> np.ndarray | None:
    """Return a row of the meter's sums for each of the tile's plots. `classes` covers `window`."""
    if tile.metering is None:
        return None
    meter, _, step = tile.metering
    stored, _ = as_stored(image)
    sums = meter.zeros(len(tile.plots))
    shapes = tile.shapes if step == (1, 1) else shapely.transform(tile.shapes, lambda xy: xy * step)
    in_core = np.full((tile.core.height, tile.core.width), NOT_MEASURED, np.uint8)
    if classes.size:
        in_core[window.slices(tile.core)] = classes
    is_plant = np.zeros(NOT_MEASURED + 1, bool)
    is_plant[: len(card.roles)] = np.not_equal(card.roles, "non_plant")
    for chunk in tile.metering.native_core(tile.core).split(_CHUNK_PX):
        sample = sample_plots(shapes, chunk, meter.least_sample_px)
        bands = stored.bands_at(sample.columns, sample.rows) if len(sample.owner) else {}
        for start in range(0, len(sample.owner), _BATCH):
            part = slice(start, start + _BATCH)
            batch = PlotSample(*(each[part] for each in sample))
            columns = _in_core(batch.columns, step[0], tile.core.x0, tile.core.width)
            rows = _in_core(batch.rows, step[1], tile.core.y0, tile.core.height)
            found = in_core.take(rows * tile.core.width + columns)
            _add(sums, meter, batch, is_plant.take(found), {name: each[part] for name, each in bands.items()})
    return sums


def _in_core(native: np.ndarray, step: float, start: int, size: int) -> np.ndarray:
    """Return the core's pixel that holds each of the file's, along one axis."""
    if step == 1:
        return native - start
    return (((native + 0.5) / step).astype(np.int64) - start).clip(0, size - 1)


def _add(
    sums: np.ndarray, meter: Meter, sample: PlotSample, is_plant: np.ndarray, bands: dict[str, np.ndarray]
) -> None:
    """Add some of a tile's pixels to its sums."""
    starts = np.r_[0, np.flatnonzero(sample.owner[1:] != sample.owner[:-1]) + 1]
    present = sample.owner[starts]
    parts = meter.parts(sums)
    weights = np.stack([sample.weights, sample.weights * is_plant])
    weights[:, np.flatnonzero(np.isnan(bands["green"]))] = 0
    sizes = np.add.reduceat(weights, starts, axis=1)
    weighted = np.empty_like(weights)
    parts.pixels[present] += sizes[0]
    planes = {}
    for number, measure in enumerate(meter.measures):
        values = planes[measure.name] = measure.formula(bands)
        counts = sizes
        if not -measure.limit <= values.min() <= values.max() <= measure.limit:
            is_defined = np.abs(values) <= measure.limit
            values = np.where(is_defined, values, 0)
            counts = np.add.reduceat(np.multiply(weights, is_defined, out=weighted), starts, axis=1)
        totals = np.add.reduceat(np.multiply(weights, values, out=weighted), starts, axis=1)
        of_plot, of_canopy = np.stack([totals, counts], axis=2)
        parts.of_plot[present, number] += of_plot
        parts.of_canopy[present, number] += of_canopy
    first_bins = sample.owner * (N_BINS + 1)
    precise_weights = sample.weights.astype(float)
    for number, name in enumerate(meter.histograms):
        values = np.sqrt(bands[name].clip(0)) if name in bands else planes[name]
        counts = np.bincount(first_bins + _bins(values, name), precise_weights, len(sums) * (N_BINS + 1))
        parts.histograms[:, number] += counts.reshape(len(sums), -1)[:, :N_BINS]


def _bins(values: np.ndarray, name: str) -> np.ndarray:
    """Return each value's bin. NaN goes to one past the last."""
    low, high = HISTOGRAM_RANGES[name]
    places = values - low
    places *= N_BINS / (high - low)
    places.clip(0, N_BINS - 1, out=places)
    places[np.isnan(places)] = N_BINS
    return places.astype(np.uint8)
