"""What `score` and `inspect` need of a survey, whichever kind of image it is made of."""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, Self

import geopandas as gpd
import pandas as pd
import shapely

from geoleaf.core.card import ModelCard
from geoleaf.core.errors import GeoleafError
from geoleaf.core.events import Listener
from geoleaf.core.scene import Kind
from geoleaf.core.units import parse_length_m
from geoleaf.engine.measure import LesionFinder
from geoleaf.engine.objects import Detections
from geoleaf.engine.regions import Regions, least_area_m2
from geoleaf.engine.resample import Resampled
from geoleaf.engine.runner import Runner
from geoleaf.survey.map_pictures import MapPictures
from geoleaf.survey.model_choice import ModelChoice

_NOUNS: dict[Kind, str] = {"orthomosaic": "orthomosaics", "frame": "drone frames", "photo": "handheld photos"}
_KINDS_OF_OPTION: dict[str, tuple[str, tuple[Kind, ...]]] = {
    "buffer_m": ("--buffer", ("orthomosaic", "frame")),
    "cell_m": ("--cell", ("orthomosaic",)),
    "bands": ("--bands", ("orthomosaic", "frame")),
    "manifest": ("--manifest", ("photo",)),
    "gsd_m": ("--gsd", ("photo",)),
    "object_size_m": ("--object-size", ("photo",)),
    "distance_m": ("--distance", ("photo", "frame")),
    "reference": ("--reference", ("frame",)),
    "poses": ("--poses", ("frame",)),
    "dsm": ("--dsm", ("frame",)),
    "canopy_height_m": ("--canopy-height", ("frame",)),
}


@dataclass(frozen=True)
class SurveyOptions:
    """The options that depend on the kind of image."""

    plot_id: str | None = None
    buffer_m: float = 0.0
    cell_m: float | None = None
    bands: str | Sequence[int] | None = None
    manifest: Path | None = None
    gsd_m: float | None = None
    object_size_m: float | None = None
    distance_m: float | None = None
    reference: Path | None = None
    poses: Path | None = None
    dsm: Path | None = None
    canopy_height_m: float = 0.0

    @classmethod
    def parse(
        cls,
        *,
        plot_id: str | None,
        buffer: str | float,
        cell: str | float | None,
        bands: str | Sequence[int] | None,
        manifest: str | Path | None,
        gsd: str | float | None,
        object_size: str | float | None,
        distance: str | float | None,
        reference: str | Path | None,
        poses: str | Path | None,
        dsm: str | Path | None,
        canopy_height: str | float,
    ) -> Self:
        """From the arguments of `score` and `inspect`. None has a default, so neither can leave one out."""
        return cls(
            plot_id=plot_id,
            buffer_m=parse_length_m(buffer, "--buffer"),
            cell_m=size_m(cell, "--cell"),
            bands=bands,
            manifest=as_path(manifest),
            gsd_m=size_m(gsd, "--gsd"),
            object_size_m=size_m(object_size, "--object-size"),
            distance_m=size_m(distance, "--distance"),
            reference=as_path(reference),
            poses=as_path(poses),
            dsm=as_path(dsm),
            canopy_height_m=parse_length_m(canopy_height, "--canopy-height"),
        )

    @property
    def files(self) -> list[Path]:
        return [value for value in vars(self).values() if isinstance(value, Path)]

    @property
    def expected_kind(self) -> Kind | None:
        """The one kind that these options could be for, if there is only one."""
        kinds = set(_NOUNS).intersection(*self._given().values())
        return kinds.pop() if len(kinds) == 1 else None

    def check(self, kind: Kind) -> None:
        """An option that does not apply is refused, or the user would think that it had been used."""
        for option, kinds in self._given().items():
            if kind not in kinds:
                meant = " and ".join(_NOUNS[each] for each in kinds)
                raise GeoleafError(f"{option} is for {meant}, and these are {_NOUNS[kind]}. Leave it out.")

    def settings(self, kind: Kind) -> dict[str, Any]:
        """Their entries in `run.json`."""
        values = {name: getattr(self, name) for name, (_, kinds) in _KINDS_OF_OPTION.items() if kind in kinds}
        return {name: str(v) if isinstance(v, Path) else v for name, v in values.items() if name != "bands"}

    def _given(self) -> dict[str, tuple[Kind, ...]]:
        return dict(option for name, option in _KINDS_OF_OPTION.items() if getattr(self, name))


def size_m(length: str | float | None, option: str) -> float | None:
    """An optional length that must be more than nothing."""
    metres = None if length is None else parse_length_m(length, option)
    if metres is not None and not metres > 0:
        raise GeoleafError(f"{option} is {length}. Give a length of more than 0.")
    return metres


def as_path(path: str | Path | None) -> Path | None:
    return None if path is None else Path(path)


@dataclass(frozen=True)
class Bench:
    """What measuring works with: a runner for each model. `folder` is the run's staged folder."""

    choice: ModelChoice
    runners: Sequence[Runner]
    pictures: MapPictures
    folder: Path
    progress: Listener
    workers: int
    in_use: int = 0
    """The position of the model that the image at hand goes to."""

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
    images: gpd.GeoDataFrame | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    simulated: bool = False
    lesions: gpd.GeoDataFrame | None = None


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

    def measure(self, bench: Bench) -> Findings: ...
