"""A run, one survey of one field, as it is held in memory."""

# ruff: noqa: RUF012  (pydantic copies the defaults of a record)

from dataclasses import dataclass, field
from typing import Any

import geopandas as gpd
import pandas as pd
from pydantic import BaseModel

from geoleaf.core.card import ModelCard
from geoleaf.core.concerns import Concern, calibration_concerns
from geoleaf.core.field import FieldReading
from geoleaf.core.record import ResultRecord
from geoleaf.core.scales import Scale
from geoleaf.core.scene import Kind
from geoleaf.core.trait_catalogue import plot_traits

RUN_FORMAT = 1
RUN_FILE = "run.json"


class UsedModel(BaseModel):
    """One of a run's models, and the hash of its file."""

    card: ModelCard
    sha256: str


class RunRecord(ResultRecord):
    """The contents of `run.json`."""

    format_version: int = RUN_FORMAT
    title: str
    kind: Kind
    inputs: dict[str, Any]
    """`images`, one dictionary for each, and the `plots` and `field_book` files."""
    model: ModelCard
    model_sha256: str
    """With several models, or options that change what one measures, this and `model` stand for the whole."""
    models: list[UsedModel] = []
    """Each of the models, where `model` stands for several."""
    field: FieldReading | None = None
    """What the first pass learned, if the model reads each survey against its own field."""
    lesion_columns: dict[str, str] = {}
    """The plot table's columns that come from counting lesions, each with its meaning in plain words."""
    input_columns: list[str] = []
    """The plot table's columns that came from the layout or the field book."""
    calibration: dict[str, Any] | None = None
    """The contents of the `calibration.json` that gave the scores."""
    settings: dict[str, Any] = {}
    timings_s: dict[str, float] = {}

    def _unstored_concerns(self, plots: pd.DataFrame) -> list[Concern]:
        fit = self.calibration
        of_scores = calibration_concerns(fit["cv_rmse"], fit["mean_rmse"]) if fit else []
        return super()._unstored_concerns(plots) + of_scores


@dataclass(frozen=True)
class Run:
    """Everything needed to write a run's tables and map without its images."""

    record: RunRecord
    plots: gpd.GeoDataFrame
    """The plot table. A run of photos with no polygons has no CRS, and None for each geometry."""
    observations: pd.DataFrame
    """One row per image and plot: `plot_id`, `image`, `NAME_px` per class, `coverage`, `weight`, `gsd_mm`."""
    images: gpd.GeoDataFrame | None = None
    """For photos and frames: the rows of `images.csv`, with a point or a footprint where known."""
    pictures: dict[str, bytes] = field(default_factory=dict)
    """The map's imagery, by file name. Only `outputs` knows what is in it."""
    lesions: gpd.GeoDataFrame | None = None
    """If they were counted, a point for each: `plot_id`, `image`, `class`, `role`, `confidence`, `area_mm2`
    and its box in the image's pixels. Those in photos have no CRS, and None for each geometry."""
    histograms: pd.DataFrame | None = None
    """Each plot's histograms of bands and indices, for calibrating: see `core.meter`."""

    def __post_init__(self) -> None:
        """Give each of geoleaf's columns its trait, if the record has none for it, as in 0.1 and 0.2."""
        record = self.record
        table = self.plots if len(self.plots) or self.images is None else self.images
        ours = table.drop(columns=record.input_columns, errors="ignore")
        scale = Scale.model_validate(record.calibration["scale"]) if record.calibration else None
        usual = plot_traits(ours, record.model, scale, record.lesion_columns)
        object.__setattr__(self, "record", record.with_traits(usual))
