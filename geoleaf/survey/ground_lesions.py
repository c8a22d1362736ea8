"""Lesions that have a place on the ground: their plots, their layer and their columns."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from pyproj import CRS

from geoleaf.core import ground
from geoleaf.core.card import ModelCard
from geoleaf.core.columns import PLOT_ID, has_flag
from geoleaf.core.grid import Grid
from geoleaf.engine.joining import Rim, linked, matched, touching
from geoleaf.traits.lesions import quadrat_incidence, tally, where_known

TIE_BREAK_PX = np.array([0.01, 0.013])
"""Moves a centre off the edge between two plots, to the side that a pixel there would take."""
_WATCHED_PX = 8
_POINTS_PER_SIDE = 16


class Placed(NamedTuple):
    """Rows of the `lesions` layer, and their centres in the plots' CRS."""

    rows: pd.DataFrame
    xy: np.ndarray

    def where(self, chosen: np.ndarray) -> "Placed":
        return Placed(self.rows.iloc[chosen].reset_index(drop=True), self.xy[chosen])


class RasterLesions(NamedTuple):
    """One orthomosaic's lesions. The rim is in the plots' CRS too."""

    placed: Placed
    rim: Rim
    reach_m: float


def together(parts: Sequence[Placed]) -> Placed:
    if len(parts) == 1:
        return parts[0]
    rows, centres = zip(*parts, strict=True)
    return Placed(pd.concat(rows, ignore_index=True), np.concatenate(centres))


def near_others(grid: Grid, others: Sequence[Grid]) -> shapely.Geometry | None:
    """Where, in a raster's pixels, a lesion could go on in one of the others."""
    outlines = []
    for other in others:
        edge = shapely.get_coordinates(other.outline.segmentize(other.outline.length / 4 / _POINTS_PER_SIDE))
        if np.isfinite(corners := ground.reproject(edge, other.crs, grid.crs)).all():
            outlines.append(shapely.Polygon(grid.to_pixels(corners)).buffer(_WATCHED_PX))
    watched = shapely.union_all(outlines) if outlines else None
    shapely.prepare(watched)
    return watched


def across_rasters(rasters: Sequence[RasterLesions], crs: CRS, card: ModelCard) -> Placed:
    """The parts of a lesion that lies where rasters meet become one row, with the largest part's box."""
    placed, sizes = together([each.placed for each in rasters]), [len(each.placed.xy) for each in rasters]
    if not len(pairs := _meeting(rasters, np.cumsum([0, *sizes]), crs)):
        return placed
    pairs = pairs[np.equal(*placed.rows["class"].to_numpy()[pairs.T])]
    parts, pairs = np.unique(pairs, return_inverse=True)
    sources = np.repeat(np.arange(len(sizes)), sizes)[parts]
    groups = matched(sources, pairs) if card.finds_objects else linked(len(parts), pairs)
    rows, xy = placed.rows.iloc[parts], placed.xy[parts]
    boxes_px = (rows["x1_px"] - rows["x0_px"]).astype(float) * (rows["y1_px"] - rows["y0_px"])
    weights = (boxes_px if card.finds_objects else rows["area_mm2"]).to_numpy().clip(min=1e-9)
    largest = pd.Series(weights, parts).groupby(groups).idxmax().to_numpy(np.int64)

    def mean(values: np.ndarray) -> np.ndarray:
        return np.bincount(groups, weights * values) / np.bincount(groups, weights)

    placed.rows.loc[largest, "confidence"] = mean(rows["confidence"].to_numpy()).round(3)
    placed.rows.loc[largest, "area_mm2"] = np.bincount(groups, rows["area_mm2"]).round(4)
    placed.xy[largest] = np.column_stack([mean(xy[:, 0]), mean(xy[:, 1])])
    return placed.where(np.delete(np.arange(len(placed.xy)), np.setdiff1d(parts, largest)))


def count_in_plots(
    placed: Placed,
    plots: gpd.GeoDataFrame,
    measured: pd.DataFrame,
    card: ModelCard,
    *,
    all_inside: bool = False,
) -> tuple[gpd.GeoDataFrame, pd.DataFrame]:
    """The layer, with a row for each lesion and plot that holds its centre; and `measured`, with the counts.

    With `all_inside` every lesion is made of plots' pixels, so one that curves round its centre still counts.
    """
    points = shapely.points(placed.xy)
    which, owners = _owners(placed.xy, points, plots.geometry.to_numpy(), all_inside)
    (rows, xy), points = placed.where(which), points[which]
    plots_m, coverage = ground.in_metres(plots.geometry), measured["coverage"].to_numpy(float)
    xy_m = ground.reproject(xy, plots.crs, plots_m.crs)
    counts = tally(rows, owners, plots_m.area.to_numpy() * coverage, card)
    counts = counts.join(quadrat_incidence(rows, owners, xy_m, plots_m.to_numpy(), coverage, card))
    is_seen, is_bare = measured["n_images"] > 0, has_flag(measured["flags"], "no_canopy")
    counts = where_known(counts, is_seen.to_numpy(), is_bare.to_numpy())
    return lesion_layer(rows, plots[PLOT_ID].array.take(owners), points, plots.crs), measured.join(counts)


def lesion_layer(
    rows: pd.DataFrame, plot_ids: object, points: np.ndarray | None, crs: CRS | None
) -> gpd.GeoDataFrame:
    rows.insert(0, PLOT_ID, pd.Series(plot_ids, rows.index, dtype=object))
    return gpd.GeoDataFrame(rows, geometry=np.full(len(rows), None) if points is None else points, crs=crs)


def _meeting(rasters: Sequence[RasterLesions], starts: np.ndarray, crs: CRS) -> np.ndarray:
    """Pairs of rows from two rasters that touch, those with the longest contact first."""
    open_rims = [(each, start) for each, start in zip(rasters, starts, strict=False) if len(each.rim.points)]
    if len(open_rims) < 2:
        return np.empty((0, 2), np.int64)
    x, y = open_rims[0][0].rim.points[0]
    plane = ground.local_crs(x, y, crs)
    rims = [
        (Rim(ground.reproject(each.rim.points, crs, plane), each.rim.owners + start), each.reach_m)
        for each, start in open_rims
    ]
    found = [
        touching(one, other, max(reach_m, other_reach_m))
        for (one, reach_m), (other, other_reach_m) in itertools.combinations(rims, 2)
        if shapely.dwithin(_extent(one), _extent(other), max(reach_m, other_reach_m))
    ]
    pairs = np.concatenate([np.empty((0, 2), np.int64), *(pairs for pairs, _ in found)])
    return pairs[np.argsort(-np.concatenate([[], *(lengths for _, lengths in found)]), kind="stable")]


def _extent(rim: Rim) -> shapely.Polygon:
    return shapely.box(*rim.points.min(axis=0), *rim.points.max(axis=0) + 1e-6)


def _owners(
    xy: np.ndarray, points: np.ndarray, shapes: np.ndarray, all_inside: bool
) -> tuple[np.ndarray, np.ndarray]:
    index = shapely.STRtree(shapes)
    which, owners = index.query(points)
    shapely.prepare(shapes)
    inside = shapely.contains_xy(shapes[owners], xy[which])
    shapely.destroy_prepared(shapes)
    which, owners = which[inside], owners[inside]
    if all_inside and len(left := np.delete(np.arange(len(xy)), which)):
        stray, nearest = index.query_nearest(points[left], all_matches=False)
        which, owners = np.append(which, left[stray]), np.append(owners, nearest)
    order = np.lexsort((which, owners))
    return which[order], owners[order]
