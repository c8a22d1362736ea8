"""A season as a folder of files, and back again."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import geopandas as gpd
import pandas as pd
from pyogrio.errors import DataLayerError, DataSourceError

from geoleaf.core.columns import PLOT_ID
from geoleaf.core.errors import GeoleafError
from geoleaf.core.record import ResultRecord
from geoleaf.core.result import Result
from geoleaf.core.scales import Scale
from geoleaf.core.trait import Trait
from geoleaf.core.trait_catalogue import season_traits
from geoleaf.files.own_csv import read_csv, write_csv
from geoleaf.files.records import read_record, write_record
from geoleaf.traits.progress import Curve

SEASON_FORMAT = 1
SEASON_RECORD, SEASON_FILE, PROGRESS_FILE = "season.json", "season.csv", "progress.csv"
SEASON_GEOPACKAGE = "season.gpkg"

PROGRESS_COLUMNS = {
    "day": "Days since the first date, or the table's own day number",
    "value": "The trait on that date",
    "defoliation": "Share of the plot's peak cover that it has lost, 0 to 1",
}


class SeasonRecord(ResultRecord):
    """The contents of `season.json`."""

    format_version: int = SEASON_FORMAT
    title: str
    trait: str
    scale: Scale | None
    rises_with_disease: bool | None
    """From the scale or, without one, from which way the plots moved. None if neither says."""
    dates: list[str]
    """ISO dates, or `day N` for a table that counts days."""
    inputs: list[str]
    input_columns: list[str]
    model: str | None = None
    model_sha256: str | None = None


@dataclass(frozen=True, repr=False)
class Season(Result):
    """The progress of disease in each plot over the dates of one trial.

    Attributes:
        record: The contents of `season.json`: the trait, its scale, the dates and the concerns.
        plots: `season.csv`, with a row for each plot: `audpc`, `raudpc`, `audps`, `infection_rate` and more.
        progress: `progress.csv`, with a row for each plot and date.

    Example:
        >>> geoleaf.season([june, july]).plots.nlargest(10, "audpc")
    """

    record_file = SEASON_RECORD

    record: SeasonRecord
    plots: pd.DataFrame
    progress: pd.DataFrame

    def __post_init__(self) -> None:
        """Give each column its trait, if the record has none for it, as in 0.1 and 0.2."""
        record = self.record
        rises = record.rises_with_disease
        best: Literal["low", "high"] | None = None if rises is None else "low" if rises else "high"
        followed = Trait(column=record.trait, label=record.trait, scale=record.scale, best=best)
        object.__setattr__(self, "record", record.with_traits(season_traits(followed)))

    def describe(self) -> str:
        dates = self.record.dates
        return (
            f"{self.record.trait} of {len(self.plots):,} plots on {len(dates)} dates, "
            f"from {dates[0]} to {dates[-1]}."
        )

    def main_table(self) -> pd.DataFrame:
        return self.plots


def write_season(season: Season, folder: Path) -> None:
    write_csv(season.plots, folder / SEASON_FILE)
    write_csv(season.progress, folder / PROGRESS_FILE)
    write_record(season.record, folder / SEASON_RECORD)


def read_season(folder: Path) -> Season:
    record = read_record(folder / SEASON_RECORD, SeasonRecord)
    plots = _read(folder / SEASON_FILE, list(Curve._fields))
    return Season(record.migrated(plots), plots, _read(folder / PROGRESS_FILE, list(PROGRESS_COLUMNS)))


def read_outlines(folder: Path, plots: pd.DataFrame) -> gpd.GeoSeries | None:
    """The outlines of a season's plots. A season made from tables has none."""
    path = folder / SEASON_GEOPACKAGE
    if not path.is_file():
        return None
    try:
        layer = gpd.read_file(path, layer="plots", columns=[PLOT_ID])
    except (DataSourceError, DataLayerError) as error:
        raise GeoleafError(f"{path} could not be read: {error}. Run `geoleaf season` again.") from error
    return layer.set_index(PLOT_ID).geometry.reindex(plots[PLOT_ID]).set_axis(plots.index)


def _read(path: Path, numeric: list[str]) -> pd.DataFrame:
    table = read_csv(path)
    if missing := [name for name in (PLOT_ID, "flags", *numeric) if name not in table]:
        raise GeoleafError(f"{path} has lost its column '{missing[0]}'. Run `geoleaf season` again.")
    try:
        return table.assign(**{name: table[name].replace("", "nan").astype(float) for name in numeric})
    except ValueError as error:
        raise GeoleafError(f"{path} has been changed: {error}. Run `geoleaf season` again.") from error
