"""Images to scribble on, each seen by a model exactly as `score` would show it."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

import geopandas as gpd
import numpy as np
import shapely

from geoleaf.core.card import ModelCard
from geoleaf.core.columns import PLOT_ID
from geoleaf.core.errors import GeoleafError
from geoleaf.core.events import Listener, tracked
from geoleaf.core.field import FieldReading
from geoleaf.core.grid import Grid
from geoleaf.core.scene import Kind, Scene
from geoleaf.core.segmenter import FieldReader, Segmenter
from geoleaf.engine.closer_look import closer_look
from geoleaf.engine.measure import classify
from geoleaf.engine.resample import Resampled, at_model_scale
from geoleaf.field.learning import learn_field
from geoleaf.field.sampling import MOST_PIXELS, pooled
from geoleaf.scenes.orthomosaic import Orthomosaic
from geoleaf.survey.first_pass import MOST_PICTURES, sample_scaled

_PATCH_M = 3.0
"""Off the plots, scribbles in one square of this side are taken to be alike."""


@dataclass(frozen=True)
class Canvas:
    """One image.

    Attributes:
        open: Gives its pixels. A picture is decoded at each call.
        grid: An orthomosaic's place on the ground.
        field: What a model that reads the field classes its pixels against.
        detached: Whether it shows picked leaves that are each measured, and so get more pixels.
    """

    name: str
    path: Path
    kind: Kind
    open: Callable[[], Scene]
    grid: Grid | None = None
    plots: gpd.GeoDataFrame | None = None
    field: FieldReading | None = None
    detached: bool = False

    @contextlib.contextmanager
    def opened(self) -> Iterator[Scene]:
        """Yield its pixels, and give back their memory afterwards."""
        scene = self.open()
        with scene.reading() if isinstance(scene, Orthomosaic) else contextlib.nullcontext():
            yield scene

    def scaled(self, scene: Scene, card: ModelCard) -> Resampled:
        """Return its pixels at the size at which a model first sees them."""
        return at_model_scale(scene, scene.pixel_size_m, card, str(self.path), is_photo=self.kind == "photo")

    def as_scored(self, scene: Scene, model: Segmenter) -> Resampled:
        """Return its pixels at the size at which they are counted. Small leaves get a closer look."""
        image = self.scaled(scene, model.card)
        if image.gsd_m or not model.card.working_px:
            return image
        classes = classify(image, self.reader(model))
        return closer_look(image, classes, model.card, detached=self.detached) or image

    def reader(self, model: Segmenter) -> Segmenter:
        """Return a model as it reads this image."""
        if self.field is None or not model.card.reads_field:
            return model
        return cast(FieldReader, model).in_field(self.field)

    def plot_shapes(self) -> np.ndarray:
        """Return the plots in an orthomosaic's pixels. A picture has none."""
        if self.grid is None or self.plots is None or self.plots.crs is None:
            return np.empty(0, object)
        return self.open().to_pixels(self.plots)

    def groups(self, shapes: Sequence[shapely.Geometry]) -> list[str]:
        """Name the photo, plot or patch of ground of each shape in its pixels. A plot is one on all dates."""
        if self.grid is None:
            return [f"picture {self.path}"] * len(shapes)
        gsd_m = max(self.grid.pixel_size_m)
        centres = shapely.centroid(np.array(shapes, object))
        squares = shapely.get_coordinates(centres) * gsd_m // _PATCH_M
        names = [f"ground {x:.0f} {y:.0f}" for x, y in squares]
        if self.plots is not None:
            near = shapely.STRtree(self.plot_shapes()).query_nearest(centres, _PATCH_M / gsd_m)
            for shape, plot in near.T:
                names[shape] = f"plot {self.plots[PLOT_ID].iloc[plot]}"
        return names


def ortho_canvas(name: str, ortho: Orthomosaic, plots: gpd.GeoDataFrame | None) -> Canvas:
    return Canvas(name, ortho.path, "orthomosaic", lambda: ortho, ortho.grid, plots)


def with_field(survey: Sequence[Canvas], card: ModelCard, progress: Listener) -> list[Canvas]:
    """Make the first pass over the images of one survey, if the model needs it."""
    if not card.reads_field:
        return list(survey)
    chosen = np.unique(np.linspace(0, len(survey) - 1, min(len(survey), MOST_PICTURES)).round().astype(int))
    samples = []
    for number in tracked(chosen, "Reading the field", len(chosen), progress):
        canvas = survey[number]
        # An image that cannot be read is reported if it has scribbles.
        with contextlib.suppress(GeoleafError), canvas.opened() as scene:
            image = canvas.scaled(scene, card)
            samples.append(sample_scaled(image, canvas.plot_shapes(), MOST_PIXELS // len(chosen)))
    field = learn_field(pooled(samples)) if samples else None
    return [replace(each, field=field) for each in survey]
