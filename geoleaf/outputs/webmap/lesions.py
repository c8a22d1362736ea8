"""The lesions that a map marks one by one."""

from dataclasses import dataclass, replace

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from geoleaf.core import ground
from geoleaf.core.columns import LESION_DENSITY, PLOT_ID
from geoleaf.core.run import Run
from geoleaf.outputs.webmap.pictures import MERCATOR
from geoleaf.outputs.webmap.shapes import is_located

MAX_LESIONS = 100_000
"""In one page, over all its dates."""
_SPACING_PX = 12


@dataclass(frozen=True)
class Marks:
    """Lesions in Web Mercator, plot by plot from the one with the most. A run with no plots has images."""

    table: pd.DataFrame
    """`owner`, `x`, `y`, `class` (its number on the card), `confidence` and `area_mm2`."""
    totals: pd.Series
    """The number of lesions that each owner has, marked or not, in the table's order."""

    @property
    def is_whole(self) -> bool:
        return len(self.table) == self.totals.sum()

    def within(self, owners: pd.Index, most: int) -> "Marks":
        """Those of some owners, as many as a limit allows."""
        table = self.table[self.table["owner"].isin(owners)]
        return replace(self, table=table[: _fitting(self.totals[self.totals.index.isin(owners)], most)])


def marks_of(run: Run) -> Marks | None:
    """At most `MAX_LESIONS`. None if lesions were not counted, or have no position, as in photos."""
    lesions = run.lesions
    if lesions is None or lesions.crs is None:
        return None
    owners = lesions[PLOT_ID if len(run.plots) else "image"].where(is_located(lesions.geometry.to_numpy()))
    totals = owners.value_counts()
    if totals.empty:
        return None
    places = totals.index.get_indexer(owners)
    rows = np.flatnonzero(places >= 0)
    rows = rows[np.argsort(places[rows], kind="stable")]
    chosen = lesions.iloc[rows[: _fitting(totals, MAX_LESIONS)]]
    return Marks(_as_table(chosen, run).assign(owner=owners.iloc[rows[: len(chosen)]].to_numpy()), totals)


def clear_from_px_per_m(table: pd.DataFrame) -> float:
    """How far to zoom in before the marks in the densest plot stand apart."""
    density = table.reindex(columns=[LESION_DENSITY])[LESION_DENSITY].astype(float).fillna(0)
    return _SPACING_PX * float(np.sqrt(np.max(density.to_numpy(), initial=0)))


def _fitting(totals: pd.Series, most: int) -> int:
    """A plot with only some of its lesions would look better than it is, so only the first is ever cut."""
    sums = totals.cumsum()
    return int(sums[sums <= most].max()) if (sums <= most).any() else most


def _as_table(lesions: gpd.GeoDataFrame, run: Run) -> pd.DataFrame:
    x, y = ground.reproject(shapely.get_coordinates(lesions.geometry.to_numpy()), lesions.crs, MERCATOR).T
    classes = pd.Index(run.record.model.class_names).get_indexer(lesions["class"])
    numbers = {name: lesions[name].to_numpy(float, na_value=np.nan) for name in ("confidence", "area_mm2")}
    return pd.DataFrame({"x": x, "y": y, "class": classes, **numbers})
