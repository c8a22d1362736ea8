"""What a season of runs shows on its map and in its GeoPackage."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import geopandas as gpd
import pandas as pd

from geoleaf.breeding.season.folder import (
    Season,
)
from geoleaf.breeding.season.readings import Readings
from geoleaf.breeding.season.run_readings import Runs
from geoleaf.core.columns import PLOT_ID
from geoleaf.core.concerns import BLIND_TO_CANOPY
from geoleaf.core.run import Run
from geoleaf.core.trait import Trait, mapped_traits
from geoleaf.outputs import palette
from geoleaf.outputs.geopackage import Style, write_layer, write_styles
from geoleaf.outputs.qgis_style import trait_style
from geoleaf.outputs.run_folder import read_run


def as_followed(runs: Runs, readings: list[Readings], trait: str) -> Iterator[Run]:
    """Yield the runs with the values that the season used, so that its map and its table agree.

    Their lesions are read one run at a time, as there may be millions.
    """
    for each in readings:
        has_unread_lesions = runs[each.path].record.lesion_columns and each.path.is_dir()
        run = read_run(each.path) if has_unread_lesions else runs[each.path]
        followed = runs[each.path].plots.assign(**{trait: each.rows["value"]})
        if not each.is_dated:
            followed["date"] = f"day {each.rows['day'].iloc[0]:g}"
        yield replace(runs[each.path], plots=followed, lesions=run.lesions)
        del run


def write_geopackage(result: Season, runs: Runs, followed: Trait, path: Path) -> None:
    """Write the season's layers. Each plot has its outline from the latest run that holds it."""
    placed = [run.plots.set_index(PLOT_ID).geometry for run in runs.values() if run.plots.crs is not None]
    if not placed:
        return
    outlines = pd.concat([each.to_crs(placed[-1].crs) for each in placed])
    outlines = outlines[~outlines.index.duplicated(keep="last")].reindex(result.plots[PLOT_ID])
    write_layer(
        gpd.GeoDataFrame(result.plots, geometry=outlines.to_numpy(), crs=placed[-1].crs), path, "plots"
    )
    write_layer(result.progress, path, "progress")
    shown = mapped_traits(result.record.traits, [result.plots])[0]
    style = trait_style(
        shown.column,
        palette.ramp_for(shown, result.plots[shown.column].to_numpy(float)),
        PLOT_ID,
        counts_defoliation=followed.counts_lost_leaves,
        sees_canopy=not result.record.has_concern(BLIND_TO_CANOPY.code),
    )
    write_styles([Style("plots", shown.column, style)], path)
