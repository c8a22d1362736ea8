"""A run, one survey of one field, as it is held in memory."""

# ruff: noqa: RUF012  (pydantic copies the defaults of a record)

from dataclasses import dataclass, field
from typing import Any, Literal, Self

import geopandas as gpd
import pandas as pd
from pydantic import BaseModel, model_validator

from geoleaf.core.card import ModelCard
from geoleaf.core.concerns import Concern, calibration_concerns
from geoleaf.core.field import FieldReading
from geoleaf.core.record import ResultRecord
from geoleaf.core.result import Result
from geoleaf.core.scales import Scale
from geoleaf.core.scene import Kind
from geoleaf.core.trait_catalogue import SEVERITY, TOTAL_SEVERITY, plot_traits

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
    kind: Kind | Literal["table"]
    """The kind of image, or `table` for fractions that another program measured."""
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

    @model_validator(mode="after")
    def _table_is_no_photo(self) -> Self:
        """Correct the kind of a table, which 0.1 and 0.2 stored as `photo`."""
        if "table" in self.inputs:
            self.kind = "table"
        return self

    def _unstored_concerns(self, plots: pd.DataFrame) -> list[Concern]:
        fit = self.calibration
        of_scores = calibration_concerns(fit["cv_rmse"], fit["mean_rmse"]) if fit else []
        return super()._unstored_concerns(plots) + of_scores


@dataclass(frozen=True, repr=False)
class Run(Result):
    """One survey of one field: all that is needed to write its tables and map without its images.

    Attributes:
        record: The contents of `run.json`: the inputs, the model, the settings, traits and concerns.
        plots: The plot table. A run of photos with no polygons has no CRS, and None for each geometry.
        observations: A row for each image and plot: `plot_id`, `image`, `NAME_px` for each class, `coverage`,
            `weight` and `gsd_mm`.
        images: For photos and frames, the rows of `images.csv`, with a point or a footprint where known.
        pictures: The map's imagery, by file name. Only `outputs` knows what is in it.
        lesions: If they were counted, a point for each: `plot_id`, `image`, `class`, `role`, `confidence`,
            `area_mm2` and its box in the image's pixels. Those in photos have None for each geometry.
        histograms: Each plot's histograms of bands and indices, for calibrating: see `core.meter`.
        leaves: With `per_leaf`, the rows of `leaves.csv`.

    Example:
        >>> geoleaf.read("survey").plots.nlargest(10, "severity_pct")
    """

    record_file = RUN_FILE

    record: RunRecord
    plots: gpd.GeoDataFrame
    observations: pd.DataFrame
    images: gpd.GeoDataFrame | None = None
    pictures: dict[str, bytes] = field(default_factory=dict)
    lesions: gpd.GeoDataFrame | None = None
    histograms: pd.DataFrame | None = None
    leaves: pd.DataFrame | None = None

    def __post_init__(self) -> None:
        """Give each of geoleaf's columns its trait, if the record has none for it, as in 0.1 and 0.2."""
        record = self.record
        ours = self.main_table().drop(columns=record.input_columns, errors="ignore")
        scale = Scale.model_validate(record.calibration["scale"]) if record.calibration else None
        usual = plot_traits(ours, record.model, scale, record.lesion_columns)
        object.__setattr__(self, "record", record.with_traits(usual))

    def main_table(self) -> gpd.GeoDataFrame:
        """Return the plot table, or the image table of a run that has no plots."""
        return self.plots if len(self.plots) or self.images is None else self.images

    def describe(self) -> str:
        table = self.main_table()
        has_plots = table is self.plots
        measured = table["n_images"] > 0 if has_plots else table["overlay"].notna()
        noun = "grid cells" if self.record.settings.get("cell_m") else "plots" if has_plots else "images"
        model = self.record.model.name
        lines = [f"Measured {measured.sum():,} of {len(table):,} {noun} with the {model} model."]
        if len(values := table[SEVERITY.column].dropna()):
            lines.append(
                f"Severity runs from {values.min():.1f}% to {values.max():.1f}%, "
                f"median {values.median():.1f}%."
            )
        total = table.get(TOTAL_SEVERITY.column)
        if total is not None and (total > table[SEVERITY.column].fillna(0)).any():
            lines.append(
                f"With missing canopy counted, it reaches {total.max():.1f}%, median {total.median():.1f}%."
            )
        return "\n".join(lines)
