"""What `score` and `inspect` need of a survey, whichever kind of image it is made of."""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from geoleaf.core.card import ModelCard
from geoleaf.core.events import Listener
from geoleaf.core.field import FieldReading
from geoleaf.core.meter import Meter
from geoleaf.core.scene import Kind
from geoleaf.engine.measure import LesionFinder
from geoleaf.engine.objects import Detections
from geoleaf.engine.regions import Regions, least_area_m2
from geoleaf.engine.resample import Resampled
from geoleaf.engine.runner import Runner
from geoleaf.survey.exclusions import NO_EXCLUSIONS, Exclusions
from geoleaf.survey.map_pictures import MapPictures
from geoleaf.survey.model_choice import ModelChoice
from geoleaf.survey.running import Remote
from geoleaf.traits.spectra import Views

if TYPE_CHECKING:
    from geoleaf.survey.canvases import Canvas


@dataclass(frozen=True)
class Bench:
    """What measuring works with: a runner for each model. `folder` is the run's staged folder."""

    choice: ModelChoice
    runners: Sequence[Runner]
    pictures: MapPictures
    folder: Path
    progress: Listener
    workers: int
    meter: Meter
    in_use: int = 0
    """The position of the model that the image at hand goes to."""
    field: FieldReading | None = None
    """What the first pass learned, once it has been made."""
    exclusions: Exclusions = NO_EXCLUSIONS
    remote: Remote | None = None
    """Where photos and frames are sent, if not measured here."""

    @property
    def runner(self) -> Runner:
        return self.runners[self.in_use]

    @property
    def card(self) -> ModelCard:
        return self.choice.cards[self.in_use]

    @property
    def least_lesion_m2(self) -> float:
        return least_area_m2(self.card, self.choice.min_lesion_m)

    def lesion_finder(self, image: Resampled, watched: shapely.Geometry | None = None) -> LesionFinder | None:
        """None unless lesions are counted. Another raster may take over in the `watched` pixels."""
        if self.card.finds_objects:
            return Detections(self.card, image.window, watched)
        least_px = self.least_lesion_m2 / image.gsd_m**2 if image.gsd_m else 0
        return Regions(self.card, watched, least_px) if self.choice.lesions else None


@dataclass(frozen=True)
class Findings:
    """`measured` has a row for each of `plots`. `inputs` has an entry for each image, for `run.json`."""

    plots: gpd.GeoDataFrame
    measured: pd.DataFrame
    observations: pd.DataFrame
    inputs: list[dict[str, Any]]
    spectra: Views
    """The meter's sums, by plot."""
    images: gpd.GeoDataFrame | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    image_spectra: Views | None = None
    """The meter's sums for each whole picture, by its name."""
    heights: pd.DataFrame | None = None
    simulated: bool = False
    lesions: gpd.GeoDataFrame | None = None
    field_reading: FieldReading | None = None
    leaves: pd.DataFrame | None = None

    def without(self, exclusions: Exclusions) -> "Findings":
        """Return these with nothing known of the excluded plots, and with the reasons."""
        out = list(exclusions.plots)
        return replace(
            self,
            measured=exclusions.plot_values(self.plots, self.measured, self.images),
            observations=exclusions.kept_rows(self.observations),
            spectra=Views(*(each[~np.isin(self.spectra.plot_ids, out)] for each in self.spectra)),
            heights=None if self.heights is None else self.heights.drop(out, errors="ignore"),
            lesions=None if self.lesions is None else exclusions.kept_rows(self.lesions),
        )


@dataclass(frozen=True)
class ImageFacts:
    """One image. `plots_covered` counts the plots that reach into its extent."""

    image: str
    kind: Kind
    size_px: tuple[int, int] | None = None
    gsd_mm: float | None = None
    bands: str | None = None
    crs: str | None = None
    date: datetime.date | None = None
    plots_covered: int | None = None
    note: str = ""


class Survey(Protocol):
    """The images of one visit, opened but not yet measured."""

    @property
    def plots(self) -> gpd.GeoDataFrame:
        """What gets a row in the plot table. It is empty for pictures with no plots."""

    @property
    def bands(self) -> Sequence[str]:
        """The names of the bands that all its images have."""

    @property
    def auto_model(self) -> str: ...

    @property
    def files(self) -> list[str]:
        """What measuring will write, besides the files of every run."""

    @property
    def sources(self) -> list[Path]:
        """The files that hold its pixels."""

    def check(self) -> datetime.date | None:
        """Refuse images that do not belong together, or to these plots. Returns the day of the visit."""

    def working_gsd_m(self, card: ModelCard) -> float | None:
        """The GSD that this model would see, if known yet. Imagery that is too coarse for it is refused."""

    def facts(self) -> list[ImageFacts]: ...

    def canvases(self) -> list["Canvas"]:
        """Its images, to scribble on."""

    def measure(self, bench: Bench) -> Findings: ...
