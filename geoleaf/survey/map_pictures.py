"""Collecting the map's pictures while the images are open, so that later commands never need them."""

import functools
from collections.abc import Callable
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from geoleaf.core.card import DISEASED_ROLES, ModelCard
from geoleaf.core.columns import PLOT_ID
from geoleaf.core.observation import Observations
from geoleaf.core.scene import Image
from geoleaf.outputs.palette import class_colours
from geoleaf.outputs.webmap.backdrop import Backdrop
from geoleaf.outputs.webmap.crops import MAX_CROPS, Crops, KeptCrops, ReadClasses, Target
from geoleaf.outputs.webmap.pictures import INDEX, PictureIndex
from geoleaf.scenes.orthomosaic import Orthomosaic
from geoleaf.traits.fractions import LOW_COVER_SHARE, reference_cover


class MapPictures:
    """Builds `Run.pictures`. Its memory does not grow with the size or the number of the images."""

    def __init__(self, plots: gpd.GeoDataFrame, card: ModelCard) -> None:
        self._plots, self._card = plots, card
        self._backdrop: Backdrop | None = None
        self._crops = Crops(card, expected=len(plots))

    def add_backdrop(
        self, ortho: Orthomosaic, class_raster: Path | None, footprints: gpd.GeoSeries | None = None
    ) -> None:
        """Draw an orthomosaic and its classes, under those added before.

        It is drawn near the plots or, if there are none, near the frames' `footprints`.
        """
        if backdrop := self._backdrop_for(ortho, footprints):
            backdrop.add(ortho, class_raster, striped=ortho.blocks.sweep_px is None)

    def backdrop_step(self, ortho: Orthomosaic) -> int:
        """Say how many times `add_backdrop` will reduce an orthomosaic."""
        backdrop = self._backdrop_for(ortho)
        return backdrop.step_for(ortho.grid) if backdrop else 1

    def add_crops(
        self, image: Image, read_classes: ReadClasses, shapes: np.ndarray, observations: Observations
    ) -> None:
        """Look for the worst spot of each plot that an image shows. `shapes` has one for every plot."""
        seen = observations.counts.sum(axis=1) > 0
        rows, concern = observations.plots[seen], self._concern(observations.counts[seen])
        ids = self._plots[PLOT_ID]
        worst = np.argsort(-concern, kind="stable")[:MAX_CROPS]
        targets = [Target("plot", ids.iloc[rows[k]], shapes[rows[k]], concern[k]) for k in worst]
        self._crops.add(image, read_classes, [target for target in targets if not target.shape.is_empty])

    def add_photo(self, name: str, image: Image, read_classes: ReadClasses, counts: np.ndarray) -> None:
        """Keep the worst spot of a whole photo or frame. `name` is its `image` in `images.csv`."""
        if counts.sum() > 0:
            concern = self._concern(counts.reshape(1, -1))[0]
            self._crops.add(image, read_classes, [Target("image", name, shapely.box(*image.window), concern)])

    def blank(self) -> Callable[[], "MapPictures"]:
        """Return a maker of empty collections like this one, which can be sent to another machine."""
        return functools.partial(MapPictures, self._plots, self._card)

    @property
    def crops(self) -> KeptCrops:
        return self._crops.kept

    def merge(self, crops: KeptCrops) -> None:
        """Take the `crops` that another collection found in one image."""
        self._crops.merge(crops)

    def finish(self) -> dict[str, bytes]:
        crops, files = self._crops.finish()
        index = PictureIndex(crops=crops)
        if self._backdrop is not None:
            index.backdrop, tiles = self._backdrop.finish(class_colours(self._card))
            files |= tiles
        return files | {INDEX: index.model_dump_json().encode()}

    def _backdrop_for(self, ortho: Orthomosaic, footprints: gpd.GeoSeries | None = None) -> Backdrop | None:
        """Give the backdrop, which the first orthomosaic starts. There is none if no place is known."""
        places = self._plots.geometry if len(self._plots) or footprints is None else footprints
        if self._backdrop is None and places.crs is not None and not places.bounds.dropna().empty:
            self._backdrop = Backdrop(places, ortho.grid)
        return self._backdrop

    def _concern(self, counts: np.ndarray) -> np.ndarray:
        """Severity from 0 to 1, raised for plots that have far less canopy than the better ones."""
        if not len(counts):
            return np.zeros(0)
        roles = np.array(self._card.roles)
        if self._card.finds_objects:  # it sees no canopy
            return counts[:, np.isin(roles, DISEASED_ROLES)].sum(axis=1) / counts.sum(axis=1)
        plant = counts[:, roles != "non_plant"].sum(axis=1)
        severity = (plant - counts[:, roles == "healthy"].sum(axis=1)) / np.maximum(plant, 1)
        cover = plant / counts.sum(axis=1)
        return np.where(
            cover < LOW_COVER_SHARE * reference_cover(pd.Series(cover)), np.maximum(severity, 0.5), severity
        )
