"""The first pass over orthomosaics, and the checks on what the canopy model then finds in them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import rasterio

from geoleaf.core.card import NOT_MEASURED
from geoleaf.core.columns import PLOT_ID, with_flag
from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.grid import Window
from geoleaf.field.plot_frames import PlotFrames
from geoleaf.field.sampling import FieldSample
from geoleaf.field.weeds import PLACES, weedy_plots
from geoleaf.survey.field_doubts import BLUE_SOIL, OVEREXPOSED, WEEDS, band_concern
from geoleaf.survey.first_pass import FirstPass, first_pass, sample_scaled
from geoleaf.survey.orthomosaics.layers import Layer
from geoleaf.survey.protocol import Bench

_SURELY_SWAPPED = 0.8
"""No white balance makes a field this blue."""
_MOST_PLOTS = 20_000
"""Looked at for weeds. More are single plants or cells, which have no furrows."""
_LOOK_PX = 96


class FieldChecks:
    """Reads the field of a survey's rasters, and flags the plots whose values it gives reason to doubt."""

    def __init__(self, layers: Sequence[Layer], trial: gpd.GeoDataFrame | None, bands: object) -> None:
        self._layers = layers
        self._trial = trial
        self._has_named_bands = any(letter.isalpha() for letter in str(bands or ""))
        self._has_colours = all(layer.ortho.encoding.has_blue for layer in layers)
        self._is_overexposed = False

    def with_field(self, bench: Bench) -> Bench:
        """Return the bench with the field, if the model reads it. Refuse bands that are in a wrong order."""
        if (found := first_pass(bench, self._layers, self._sample)) is None:
            return bench
        if self._has_colours:
            self._check_bands(found, bench)
            self._is_overexposed = OVEREXPOSED in found.remarks
            for remark in found.remarks:
                bench.progress(remark)
        return replace(bench, field=found.field)

    def flagged(self, measured: pd.DataFrame, plots: gpd.GeoDataFrame, bench: Bench) -> pd.DataFrame:
        """Return the measured plots with the flags `badly_exposed` and `weeds`."""
        flags = with_flag(
            measured["flags"], OVEREXPOSED.code, (measured["n_images"] > 0) & self._is_overexposed
        )
        if bench.field and self._has_colours and self._trial is not None and len(plots) <= _MOST_PLOTS:
            classes = np.full((len(plots), len(PLACES)), NOT_MEASURED, np.uint8)
            for layer in self._layers:
                shapes = layer.image.from_native(layer.ortho.to_pixels(plots))
                _look_at_places(bench.folder / str(layer.class_file), shapes, classes)
            if (is_weedy := weedy_plots(classes)).any():
                bench.progress(WEEDS.about(plots[PLOT_ID][is_weedy]))
                flags = with_flag(flags, WEEDS.code, is_weedy)
        return measured.assign(flags=flags)

    def _sample(self, layer: Layer, most_pixels: int) -> FieldSample:
        shapes = np.empty(0, object) if self._trial is None else layer.ortho.to_pixels(self._trial)
        with layer.ortho.reading():
            return sample_scaled(layer.image, shapes, most_pixels)

    def _check_bands(self, found: FirstPass, bench: Bench) -> None:
        """Refuse where the evidence is strong, unless the user has declared the bands by name."""
        encoding = self._layers[0].ortho.encoding
        if (concern := band_concern(found.bands, is_reflectance=encoding.linear)) is None:
            return
        could_be_light = (
            concern == BLUE_SOIL and not encoding.linear and found.bands.blueness < _SURELY_SWAPPED
        )
        if could_be_light or self._has_named_bands:
            bench.progress(concern)
            return
        files = listing(layer.name for layer in self._layers)
        if concern == BLUE_SOIL:
            swapped = ",".join(map(str, encoding.bands[::-1]))
            raise GeoleafError(
                f"The ground in {files} is blue, so red and blue are swapped. Give --bands {swapped}. If the "
                "order was right, name the bands instead, as in --bands red,green,blue."
            )
        raise GeoleafError(
            f"The plants in {files} are red or purple, so it seems to be false colour, with near-infrared "
            "in place of a colour. Name its bands in file order, as in --bands nir,red,green. If the crop "
            "really is purple, teach a model."
        )


def _look_at_places(path: Path, shapes: np.ndarray, classes: np.ndarray) -> None:
    """Fill in each plot's classes at its `PLACES`, from the overviews of a class map."""
    with rasterio.open(path) as dataset:
        whole = Window(0, 0, dataset.width, dataset.height)
        frames = PlotFrames(shapes, whole)
        for number, points in zip(frames.numbers, frames.points(PLACES), strict=True):
            window = Window.around(*points.min(axis=0), *points.max(axis=0)).clipped(whole)
            if window.is_empty:
                continue
            step = max(1, min(window.width, window.height) / _LOOK_PX)
            shape = window.shape_at(step)
            part = dataset.read(1, window=((window.y0, window.y1), (window.x0, window.x1)), out_shape=shape)
            shares = (points - window[:2]) / (window.width, window.height)
            inside = ((shares >= 0) & (shares < 1)).all(axis=1)
            x, y = (shares[inside] * shape[::-1]).astype(int).T
            classes[number, inside] = np.minimum(classes[number, inside], part[y, x])
