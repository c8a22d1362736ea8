"""A run, one survey of one field, as it is held in memory."""

from dataclasses import dataclass, field
from typing import Any

import geopandas as gpd
import pandas as pd
from pydantic import BaseModel

from geoleaf.core.card import ModelCard
from geoleaf.core.scene import Kind
from geoleaf.core.version import __version__

RUN_FORMAT = 1
RUN_FILE = "run.json"


class UsedModel(BaseModel):
    """One of a run's models, and the hash of its file."""

    card: ModelCard
    sha256: str


class RunRecord(BaseModel):
    """The contents of `run.json`."""

    format_version: int = RUN_FORMAT
    geoleaf_version: str = __version__
    title: str
    kind: Kind
    simulated: bool = False
    inputs: dict[str, Any]
    """`images`, one dictionary for each, and the `plots` and `field_book` files."""
    model: ModelCard
    model_sha256: str
    """With several models, or options that change what one measures, this and `model` stand for the whole."""
    models: list[UsedModel] = []
    """Then, each of them."""
    lesion_columns: dict[str, str] = {}
    """The plot table's columns that come from counting lesions, each with its meaning in plain words."""
    input_columns: list[str] = []
    """The plot table's columns that came from the layout or the field book."""
    calibration: dict[str, Any] | None = None
    """The contents of the `calibration.json` that gave the scores."""
    settings: dict[str, Any] = {}
    timings_s: dict[str, float] = {}
    notices: list[str] = []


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
