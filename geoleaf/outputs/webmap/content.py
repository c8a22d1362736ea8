"""What a map shows of one run or of a season. The web map and the field map both draw from this."""

import datetime
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import geopandas as gpd
import numpy as np
import pandas as pd

from geoleaf.core.columns import LESION_DENSITY, PLOT_ID, has_flag
from geoleaf.core.concerns import Concern, merged
from geoleaf.core.lesion_measures import leading_measure
from geoleaf.core.run import Run, RunRecord
from geoleaf.core.trait_catalogue import SEVERITY
from geoleaf.files.local_paths import without_folders
from geoleaf.outputs.palette import LOST_CANOPY_FLAGS
from geoleaf.outputs.webmap import field_columns, shapes
from geoleaf.outputs.webmap.lesions import MAX_LESIONS, Marks, marks_of
from geoleaf.outputs.webmap.traits import CHANGE, ShownTrait, offered_traits, progress_traits

MAX_PLOTS = 50_000
MAX_PLOT_DATES = 200_000
_WORST_ONE_IN = 50
"""Past those limits, this share of the places goes to the worst plots: too few to skew the sample."""


@dataclass(frozen=True)
class MapSurvey:
    """One date. `plots` has the same rows, indexed by id, on every date; `images` is indexed by name."""

    plots: gpd.GeoDataFrame
    images: gpd.GeoDataFrame | None
    record: RunRecord
    pictures: Mapping[str, bytes]
    lesions: Marks | None
    sightings: pd.DataFrame
    """A row for each `image` and `plot_id` that it shows."""

    @property
    def date(self) -> str:
        return min(_dates_of(self.plots), default="")

    @property
    def last_date(self) -> str:
        """The same day, unless the rows are photos of several days."""
        return max(_dates_of(self.plots), default="")


@dataclass(frozen=True)
class Content:
    """Surveys in date order, and what they share."""

    surveys: list[MapSurvey]
    fields: pd.DataFrame
    """The layout's and field book's columns that are shown, indexed as the plots are."""
    traits: list[ShownTrait]
    noun: str
    """What a row is: a plot, a cell of a ground grid, or a photo or frame in a run that has no plots."""
    is_diagram: bool
    total: int
    """The number of plots before any were left out."""
    fields_left_out: int
    season: pd.DataFrame | None = None

    @property
    def record(self) -> RunRecord:
        return self.surveys[-1].record

    @property
    def genotype_column(self) -> str | None:
        return field_columns.genotype_column(self.fields)

    @property
    def concerns(self) -> list[Concern]:
        concerns = merged(concern for survey in self.surveys for concern in survey.record.concerns)
        return [replace(each, message=without_folders(each.message)) for each in concerns]

    @property
    def thinning_note(self) -> str:
        """What was done about a run too large to draw plot by plot; empty for any other."""
        if len(self.fields) == self.total:
            return ""
        sample = "a random sample" if self.is_diagram else "one at random from each block of ground"
        return (
            f"{self.total:,} {self.noun}s are too many to draw. This shows the very worst, and {sample}. "
            f"Figures describe those {len(self.fields):,}; the tables have them all."
        )


def run_content(run: Run) -> Content:
    return _content([run], [marks_of(run)])


def season_content(runs: Iterable[Run], season_table: pd.DataFrame, trait: str) -> Content:
    """`trait` is the column of the runs' plot tables that the season's AUDPC was taken over.

    Of each run's lesions, only those to be marked are kept, so `runs` may read them one run at a time.
    """
    visits = sorted(map(_with_marks, runs), key=lambda visit: _day_number(min(_dates_of(visit[0].plots))))
    content = _content([run for run, _ in visits], [marks for _, marks in visits])
    followed = next((each for each in content.traits if each.column == trait), None)
    season = season_table.set_index(PLOT_ID).reindex(content.fields.index)
    if followed is None:
        return replace(content, season=season)
    first, last = (_day_number(content.surveys[k].date) for k in (0, -1))
    surveys, earlier = [], np.nan
    for survey in content.surveys:
        values = survey.plots[trait].astype(float)
        trusted = values if followed.counts_defoliation else values.mask(has_lost_canopy(survey.plots))
        surveys.append(replace(survey, plots=survey.plots.assign(**{CHANGE: trusted - earlier})))
        earlier = trusted
    others = [each for each in content.traits if each is not followed]
    traits = [followed, *progress_traits(followed, last - first), *others]
    return replace(content, surveys=surveys, traits=traits, season=season)


def has_lost_canopy(table: pd.DataFrame) -> np.ndarray:
    return np.any([has_flag(table["flags"], flag).to_numpy(bool) for flag in LOST_CANOPY_FLAGS], axis=0)


def _with_marks(run: Run) -> tuple[Run, Marks | None]:
    return replace(run, lesions=None), marks_of(run)


def _content(runs: Sequence[Run], marks: Sequence[Marks | None]) -> Content:
    record = runs[-1].record
    has_plots = any(len(run.plots) for run in runs)
    images = [None if run.images is None else _by_name(run.images) for run in runs]
    tables = [run.plots.set_index(PLOT_ID) for run in runs]
    if not has_plots and images[-1] is not None:
        tables, images = [table for table in images if table is not None], [None] * len(runs)
    is_diagram = not _is_placed(tables, images)
    total, tables = _same_rows(tables, min(MAX_PLOTS, MAX_PLOT_DATES // len(runs)), is_diagram)
    fields = _fields(runs, tables)
    if is_diagram:
        squares = shapes.diagram(fields)
        tables = [gpd.GeoDataFrame(_without_shapes(table), geometry=squares) for table in tables]
    most = MAX_LESIONS // max(1, sum(each is not None for each in marks))
    shown = [each.within(fields.index, most) if each and not is_diagram else None for each in marks]
    surveys = [
        MapSurvey(
            table, _shown_images(photos, is_diagram), run.record, run.pictures, lesions, _sightings(run)
        )
        for run, table, photos, lesions in zip(runs, tables, images, shown, strict=True)
    ]
    for run in runs[-2::-1]:  # lesions may have been counted on earlier dates only
        record = record.with_traits([*record.traits, *run.record.traits])
    traits = offered_traits(record.traits, tables, "count" if record.model.finds_objects else "percent")
    noun = ("cell" if record.settings.get("cell_m") else "plot") if has_plots else record.kind
    columns = field_columns.shown_columns(list(fields), record.settings.get("map_columns") or ())
    return Content(surveys, fields[columns], traits, noun, is_diagram, total, fields.shape[1] - len(columns))


def _sightings(run: Run) -> pd.DataFrame:
    """A frame is known to show its plots from the observations, and a photo even if it was not used."""
    tables = [pd.DataFrame()] if run.images is None else [run.images, run.observations]
    pairs = [pd.DataFrame(table).reindex(columns=["image", PLOT_ID]).astype(object) for table in tables]
    return pd.concat(pairs).dropna().drop_duplicates()


def _by_name(images: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    """On the map, `gsd_mm` is always the scale that the model saw, as it is in the plot table."""
    table = images.set_index("image")
    return table.assign(gsd_mm=table["working_gsd_mm"]) if "working_gsd_mm" in table else table


def _is_placed(tables: list[gpd.GeoDataFrame], images: list[gpd.GeoDataFrame | None]) -> bool:
    """Whether any plot has a position or, failing that, most photos have."""
    if any(_located(table).any() for table in tables):
        return True
    photos = [_located(table) for table in images if table is not None and len(table)]
    return bool(photos) and bool(np.concatenate(photos).mean() >= 0.5)


def _located(table: gpd.GeoDataFrame) -> np.ndarray:
    return shapes.is_located(table.geometry.to_numpy()) & (table.crs is not None)


def _same_rows(
    tables: list[gpd.GeoDataFrame], most: int, is_diagram: bool
) -> tuple[int, list[gpd.GeoDataFrame]]:
    """The number of plots in all, and each table with one row for every plot that is shown."""
    ids = tables[0].index
    for table in tables[1:]:
        ids = ids.union(table.index, sort=False)
    crs = next((table.crs for table in reversed(tables) if table.crs), None)
    tables = [_with_rows(table, ids) for table in tables]
    known = tables[-1].geometry.set_crs(crs, allow_override=True)
    for table in reversed(tables[:-1]):
        if table.crs is not None and known.isna().any():
            known = known.fillna(table.geometry[known.isna()].to_crs(crs))
    if len(ids) <= most:
        return len(ids), [_with_known_shapes(table, known) for table in tables]
    worst_first = np.argsort(-np.max([_badness(table) for table in tables], axis=0), kind="stable")
    worst, others = (known.iloc[np.sort(rows)] for rows in np.split(worst_first, [most // _WORST_ONE_IN]))
    if is_diagram or not shapes.is_located(others.to_numpy()).any():
        sample = others.sample(most - len(worst), random_state=0)
    else:
        sample = shapes.sample_by_block(others, most - len(worst))
    kept = pd.concat([worst, sample])
    return len(ids), [gpd.GeoDataFrame(_without_shapes(t.loc[kept.index]), geometry=kept) for t in tables]


def _with_rows(table: gpd.GeoDataFrame, ids: pd.Index) -> gpd.GeoDataFrame:
    """A plot that a date's run lacks is not imaged on that date."""
    if table.index.equals(ids):
        return table
    return table.reindex(ids).assign(flags=table["flags"].reindex(ids, fill_value="not_imaged"))


def _with_known_shapes(table: gpd.GeoDataFrame, known: gpd.GeoSeries) -> gpd.GeoDataFrame:
    """Each date keeps its own outlines, which may have been aligned to its imagery, and borrows the rest."""
    if known.crs is None or table.geometry.notna().all():
        return table
    own = known if table.crs is None else table.geometry.to_crs(known.crs).fillna(known)
    return gpd.GeoDataFrame(_without_shapes(table), geometry=own)


def _without_shapes(table: gpd.GeoDataFrame) -> pd.DataFrame:
    return pd.DataFrame(table.drop(columns=table.geometry.name))


def _badness(table: pd.DataFrame) -> np.ndarray:
    """Higher is worse. Lost canopy ranks with half the leaf area diseased, or with its severity if higher."""
    severity = table[SEVERITY.column].astype(float)
    if severity.isna().all() and LESION_DENSITY in table:
        severity = 100 * table[leading_measure([table])].astype(float).rank(pct=True)
    severity = severity.fillna(-1).to_numpy()
    return np.where(has_lost_canopy(table), np.maximum(severity, 50), severity)


def _fields(runs: Sequence[Run], tables: list[gpd.GeoDataFrame]) -> pd.DataFrame:
    """Each entry from the latest run that has it."""
    columns: dict[str, pd.Series] = {}
    for run, table in zip(runs, tables, strict=True):
        for name in run.record.input_columns:
            if name in table:
                new = table[name].astype(object)
                columns[name] = new.where(new.notna(), columns.get(name))
    return pd.DataFrame(columns, index=tables[0].index)


def _shown_images(images: gpd.GeoDataFrame | None, is_diagram: bool) -> gpd.GeoDataFrame | None:
    if images is None:
        return None
    if len(images) > MAX_PLOTS:
        images = images.iloc[np.sort(np.argsort(-_badness(images), kind="stable")[:MAX_PLOTS])]
    if is_diagram or images.crs is None:
        return gpd.GeoDataFrame(_without_shapes(images), geometry=[None] * len(images))
    return images


def _day_number(date: str) -> int:
    """Count the days of an ISO date or, in a season that has only days after planting, of `day 70`."""
    return int(date[4:]) if date.startswith("day ") else datetime.date.fromisoformat(date).toordinal()


def _dates_of(table: pd.DataFrame) -> list[str]:
    dates = table["date"].dropna().unique() if "date" in table else []
    return [str(date)[:10] for date in dates if str(date)]
