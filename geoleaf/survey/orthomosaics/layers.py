"""Opening and measuring the orthomosaics of one survey."""

import dataclasses
import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import geopandas as gpd
import numpy as np
import pandas as pd
from pyproj import CRS

from geoleaf.core import ground
from geoleaf.core.card import ModelCard
from geoleaf.core.columns import PLOT_ID
from geoleaf.core.grid import Grid
from geoleaf.engine.measure import LesionFinder, measure
from geoleaf.engine.resample import Resampled, at_model_scale
from geoleaf.engine.runner import Source
from geoleaf.outputs.class_raster import class_raster, class_reader
from geoleaf.outputs.run_folder import CLASSES_FOLDER
from geoleaf.scenes.orthomosaic import Orthomosaic
from geoleaf.scenes.overlap import Behind
from geoleaf.survey.ground_lesions import TIE_BREAK_PX, Placed, RasterLesions, near_others
from geoleaf.survey.orthomosaics.cover_only import class_numbers, renumbered
from geoleaf.survey.protocol import Bench
from geoleaf.traits.fractions import observation_rows
from geoleaf.traits.lesions import lesion_rows
from geoleaf.traits.spectra import Views

_BARE_SHARE = 0.7
_BOXES_FILE = "boxes.tif"
"""Boxes drawn for the map. It is not kept, or it would be taken for a map of diseased area."""


@dataclasses.dataclass(frozen=True)
class Layer:
    """An orthomosaic as the model sees it: at its scale, less the ground that earlier ones show."""

    name: str
    ortho: Orthomosaic
    image: Resampled
    class_file: str | None
    """None for a model that gives boxes."""

    @property
    def grid(self) -> Grid:
        return self.ortho.grid.scaled(*self.image.step)

    def describe(self) -> dict[str, Any]:
        """Its entry in `run.json`."""
        return {
            "image": self.name,
            "path": str(self.ortho.path),
            "band_files": [file.name for file in self.ortho.band_files],
            "crs": self.ortho.grid.crs.to_string(),
            "size_px": list(self.ortho.window[2:]),
            "pixel_size_m": [round(size, 7) for size in self.ortho.pixel_size_m],
            "date": self.ortho.date and self.ortho.date.isoformat(),
            "encoding": {"bands": self.ortho.encoding.bands, **dataclasses.asdict(self.ortho.encoding)},
            "collar": [collar.colour for collar in self.ortho.collars],
            "classes": self.class_file,
        }


class LayerFindings(NamedTuple):
    """One layer's rows of the `observations` layer, its meter's sums, and its lesions if they are counted."""

    rows: pd.DataFrame
    spectra: Views
    lesions: RasterLesions | None


def stack_layers(orthos: Mapping[str, Orthomosaic], card: ModelCard) -> list[Layer]:
    """Refuses imagery that is too coarse for the model."""
    rasters = list(orthos.values())
    stems = _distinct(ortho.path.stem for ortho in rasters)
    layers = []
    for number, (name, ortho) in enumerate(orthos.items()):
        image = at_model_scale(Behind(ortho, rasters[:number]), ortho.pixel_size_m, card, str(ortho.path))
        class_file = None if card.task == "detect" else f"{CLASSES_FOLDER}/{stems[number]}.tif"
        layers.append(Layer(name, ortho, image, class_file))
    return layers


def measure_layer(
    layer: Layer, others: Sequence[Layer], plots: gpd.GeoDataFrame, bench: Bench
) -> LayerFindings:
    """Measure the plots in one layer. Its classes go into the run, and its imagery onto the map."""
    ortho, image, card = layer.ortho, layer.image, bench.card
    path = bench.folder / (layer.class_file or _BOXES_FILE)
    watched = near_others(layer.grid, [each.grid for each in others]) if bench.choice.counting else None
    finder = bench.lesion_finder(image, watched)
    assert image.gsd_m is not None
    shapes = image.from_native(ortho.to_pixels(plots))
    numbers = class_numbers(bench.runner.model.card, card)
    with ortho.reading():
        with class_raster(path, layer.grid, card) as store:
            seen = measure(
                _source(layer, bench),
                shapes,
                bench.runner,
                on_classes=lambda window, classes: store(window, renumbered(classes, numbers)),
                finder=finder,
                meter=bench.meter,
                progress=bench.progress,
            )
            merging = numbers[: seen.counts.shape[1], None] == np.arange(len(card.classes))
            seen = dataclasses.replace(seen, counts=seen.counts @ merging)
            bench.runner.model.rest()  # the map's pictures need the room
            ortho.blocks.clear()
        bench.pictures.add_backdrop(ortho, path)
        with class_reader(path) as read_classes:
            bench.pictures.add_crops(image, read_classes, shapes, seen)
    if layer.class_file is None:
        path.unlink()
    rows = observation_rows(seen, plots[PLOT_ID], layer.name, card, image.gsd_m)
    assert seen.sums is not None
    spectra = Views(seen.sums, rows[PLOT_ID].to_numpy(object), seen.counts.sum(axis=1) * image.gsd_m**2)
    return LayerFindings(rows, spectra, _on_the_ground(finder, layer, card, plots.crs) if finder else None)


def bare_spots(layers: Sequence[Layer], bench: Bench, spots: gpd.GeoDataFrame) -> np.ndarray:
    """Say which spots the model takes for ground. None, if it cannot tell ground from plants."""
    card = bench.runner.model.card
    counts = np.zeros((len(spots), len(card.classes)))
    for layer in layers if "healthy" in card.roles and not card.finds_objects else ():
        with layer.ortho.reading():
            shapes = layer.image.from_native(layer.ortho.to_pixels(spots))
            seen = measure(_source(layer, bench), shapes, bench.runner)
        counts[seen.plots] += seen.counts
    return np.asarray(counts @ np.equal(card.roles, "non_plant") > _BARE_SHARE * counts.sum(axis=1))


def _source(layer: Layer, bench: Bench) -> Source:
    sweep_px = layer.ortho.blocks.sweep_px
    return Source(layer.image, layer.name, sweep_px and sweep_px / layer.image.step[0], bench.field)


def _on_the_ground(finder: LesionFinder, layer: Layer, card: ModelCard, crs: CRS) -> RasterLesions:
    (lesions, rim), grid, gsd_m = finder.finish(), layer.grid, layer.image.gsd_m
    assert gsd_m is not None
    centres, points = (
        ground.reproject(grid.to_world(xy), grid.crs, crs)
        for xy in (lesions.centres + TIE_BREAK_PX, rim.points)
    )
    placed = Placed(lesion_rows(lesions, card, layer.name, layer.image.step, gsd_m), centres)
    return RasterLesions(placed, rim._replace(points=points), finder.rim_reach_px * gsd_m)


def _distinct(stems: Iterable[str]) -> list[str]:
    """Stitching programs give every mosaic the same name. Some disks ignore case."""
    used: dict[str, str] = {}
    for stem in stems:
        choices = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
        free = next(choice for choice in choices if choice.lower() not in used)
        used[free.lower()] = free
    return list(used.values())
