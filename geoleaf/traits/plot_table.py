"""Putting a plot's identity, the user's columns and its measurements in one row."""

import geopandas as gpd
import pandas as pd

from geoleaf.core import ground
from geoleaf.core.columns import MEASURED, PLOT_ID, free_names
from geoleaf.core.total_severity import with_total_severity


def plot_table(
    plots: gpd.GeoDataFrame,
    measured: pd.DataFrame,
    last: pd.DataFrame | None = None,
    *,
    is_grid: bool = False,
) -> tuple[gpd.GeoDataFrame, list[str]]:
    """The table in its published order, and the names that the user's columns have in it.

    `last` has columns that follow those on disease, such as indices.
    """
    last = pd.DataFrame() if last is None else last
    if plots.crs is not None and len(plots):
        measured = measured.assign(area_m2=ground.in_metres(plots.geometry).area.round(6).to_numpy())
    order = list(MEASURED)
    after_fractions = order.index("dead_frac") + 1
    order[after_fractions:after_fractions] = [name for name in measured if name not in (*MEASURED, "day")]
    if "day" in measured:
        order.insert(order.index("date") + 1, "day")
    theirs = pd.DataFrame(plots.drop(columns=[PLOT_ID, plots.geometry.name]))
    theirs.columns = free_names(theirs.columns, [PLOT_ID, *order, *last])
    parts = [plots[[PLOT_ID]], theirs, measured.reindex(columns=order), last]
    table = pd.concat([part.reset_index(drop=True) for part in parts], axis=1)
    table, input_columns = with_total_severity(table, list(theirs.columns), is_grid=is_grid)
    return gpd.GeoDataFrame(table, geometry=plots.geometry.to_numpy(), crs=plots.crs), input_columns
