"""Pictures on which to check a layout by eye: its numbering, and its move onto a flight."""

import warnings
from pathlib import Path
from typing import NamedTuple

import geopandas as gpd
import numpy as np
import shapely
from matplotlib import patheffects
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.transforms import Affine2D
from PIL import Image

from geoleaf.core.columns import PLOT_ID
from geoleaf.core.grid import Grid
from geoleaf.core.scene import Pixels

_SOFTWARE = "geoleaf"
_DPI = 130
_MOST_LABELS, _MOST_OUTLINES = 1200, 60_000
_SMALLEST_PT, _LARGEST_PT = 4.5, 13.0
_CLOSE_UP_PLOTS = 40
_INK, _UNSCORED, _FIRST, _BEFORE, _AFTER = "#1b3a57", "#9a9a9a", "#e6007e", "#ff40ff", "#00e5ff"


class PlaneImagery(NamedTuple):
    """Imagery on a grid in the plots' plane."""

    pixels: Pixels
    grid: Grid


def is_ours(path: Path) -> bool:
    """Whether a file is one of these pictures, and so not the user's own."""
    try:
        with Image.open(path) as picture:
            return picture.info.get("Software") == _SOFTWARE
    except (OSError, Image.DecompressionBombError):
        return False


def draw_layout(
    plots: gpd.GeoDataFrame, sown: gpd.GeoSeries, backdrop: PlaneImagery | None, title: str, path: Path
) -> None:
    """The plots and their ids, north up. Shapes are in a local plane, in metres."""
    bounds = _padded(sown.total_bounds)
    figure, (axes,) = _figure(bounds, 1, 1, side_in=float(np.clip(len(plots) ** 0.5, 9, 20)))
    _frame(axes, bounds, backdrop, title)
    if len(sown) > len(plots) or not np.isclose(sown.area.sum(), plots.area.sum()):
        _outline(axes, sown, "white" if backdrop else _UNSCORED, 0.5)
    _outline(axes, plots.geometry, _AFTER if backdrop else _INK, 0.8)
    _outline(axes, plots.geometry[:1], _FIRST, 2.5)
    figure.supxlabel(
        f"The first plot, {plots[PLOT_ID].iloc[0][:40]}, is outlined in pink. North is up.",
        fontsize=10,
        parse_math=False,
    )
    figure.get_layout_engine().execute(figure)  # type: ignore[union-attr]
    _label(axes, plots, on_imagery=backdrop is not None)
    _save(figure, path)


def draw_alignment(
    before: gpd.GeoDataFrame, after: gpd.GeoDataFrame, backdrop: PlaneImagery, title: str, path: Path
) -> None:
    """Before and after, side by side, with a close-up of the first plots where there are many."""
    extents = [_padded(np.vstack([before.total_bounds, after.total_bounds]).reshape(-1, 2))]
    if len(after) > _CLOSE_UP_PLOTS:
        first = after.geometry.iloc[0]
        nearby = after.geometry[after.intersects(first.buffer(0.3 * first.length))]
        middle = shapely.box(*nearby.total_bounds).centroid
        extents.append(middle.buffer(0.6 * first.length).bounds)
    figure, panels = _figure(extents[0], len(extents), 2, side_in=7.5)
    figure.suptitle(title, fontsize=11, parse_math=False, wrap=True)
    stages = [("Before", before, _BEFORE), ("After", after, _AFTER)]
    for place, axes in enumerate(panels):
        name, plots, colour = stages[place % 2]
        _frame(axes, extents[place // 2], backdrop, name if place < 2 else f"{name}, at the first plot")
        _outline(axes, plots.geometry, colour, 0.7 if place < len(panels) - 2 else 1.2)
    figure.get_layout_engine().execute(figure)  # type: ignore[union-attr]
    x0, y0, x1, y1 = extents[-1]
    for axes, (_, plots, _) in zip(panels[-2:], stages, strict=True):
        _label(axes, plots[plots.centroid.within(shapely.box(x0, y0, x1, y1))], on_imagery=True)
    _save(figure, path)


def _padded(points: np.ndarray) -> tuple[float, ...]:
    points = points.reshape(-1, 2)
    margin = 0.05 * np.ptp(points, axis=0).max()
    return (*(points.min(axis=0) - margin), *(points.max(axis=0) + margin))


def _figure(bounds: tuple[float, ...], rows: int, columns: int, side_in: float) -> tuple[Figure, list[Axes]]:
    size_m = np.subtract(bounds[2:], bounds[:2])
    width_in, height_in = np.maximum(side_in * size_m / size_m.max(), (7 / columns + 1.5, 2))
    heights_in = [height_in, width_in][:rows]
    figure = Figure((columns * width_in + 0.8, sum(heights_in) + 1.3), _DPI, layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False, height_ratios=heights_in).flat)


def _frame(axes: Axes, bounds: tuple[float, ...], backdrop: PlaneImagery | None, title: str) -> None:
    if backdrop:
        (rgb, valid), grid = backdrop
        placed = Affine2D(np.reshape(grid.transform[:9], (3, 3))) + axes.transData
        shown = np.where(valid[..., None], rgb, np.uint8(200))
        axes.imshow(shown, extent=(0, grid.width, grid.height, 0), transform=placed)
    axes.set(xlim=bounds[0::2], ylim=bounds[1::2], aspect="equal")
    axes.set_title(title, fontsize=11, parse_math=False)
    axes.set_xlabel("metres east", fontsize=8)
    axes.set_ylabel("metres north", fontsize=8)
    axes.tick_params(labelsize=8)


def _outline(axes: Axes, shapes: gpd.GeoSeries, colour: str, width_pt: float) -> None:
    """All rings as one line with breaks in it, which draws far faster than a line for each."""
    rings = shapely.get_exterior_ring(
        shapely.get_parts(shapes.to_numpy()[:: len(shapes) // _MOST_OUTLINES + 1])
    )
    points, ring = shapely.get_coordinates(rings, return_index=True)
    broken = np.insert(points, np.flatnonzero(np.diff(ring)) + 1, np.nan, axis=0)
    lines = [broken[start : start + 2001] for start in range(0, len(broken), 2000)]
    width_pt *= 1 if len(shapes) < 3000 else 0.3
    axes.add_collection(LineCollection(lines, colors=colour, linewidths=width_pt), autolim=False)


def _label(axes: Axes, plots: gpd.GeoDataFrame, *, on_imagery: bool) -> None:
    """Every id, along its plot's longer side; where they would be too small to read, those at the corners."""
    if plots.empty:
        return
    axes.apply_aspect()
    ids = plots[PLOT_ID].str.slice(0, 24).to_numpy()
    box = shapely.get_coordinates(shapely.oriented_envelope(plots.geometry.iloc[len(plots) // 2]))
    short, long = sorted(np.diff(box[:3], axis=0), key=np.linalg.norm)
    points_per_m = axes.bbox.width / np.ptp(axes.get_xlim()) * 72 / _DPI
    text_width = 0.7 * max(map(len, ids)) + 0.3
    across_pt, along_pt = (float(np.linalg.norm(side)) * points_per_m for side in (short, long))
    size_pt = min(_LARGEST_PT, 0.75 * across_pt, along_pt / text_width)
    angle_deg = (np.degrees(np.arctan2(long[1], long[0])) + 80) % 180 - 80
    angle_deg = 0 if across_pt > text_width * min(size_pt, 9) else angle_deg
    size_pt = (
        min(size_pt, across_pt / text_width) if angle_deg == 0 and abs(long[1]) > abs(long[0]) else size_pt
    )
    centres = shapely.get_coordinates(plots.centroid)
    chosen: range | set[int] = range(len(ids))
    if len(ids) > _MOST_LABELS or size_pt < _SMALLEST_PT:
        ways = np.array([short / np.linalg.norm(short), long / np.linalg.norm(long)])
        towards_corners = centres @ (np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]]) @ ways).T
        chosen, size_pt, angle_deg = {0, len(ids) - 1, *towards_corners.argmax(axis=0)}, _LARGEST_PT, 0
    halo = patheffects.withStroke(linewidth=size_pt / 4, foreground="black" if on_imagery else "white")
    for place in chosen:
        axes.text(
            centres[place, 0],
            centres[place, 1],
            ids[place],
            color="white" if on_imagery else "black",
            fontsize=size_pt,
            rotation=angle_deg,
            ha="center",
            va="center",
            parse_math=False,
            in_layout=False,
            path_effects=[halo] if on_imagery or isinstance(chosen, set) else [],
        )


def _save(figure: Figure, path: Path) -> None:
    figure.set_layout_engine(None)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(path, format="png", metadata={"Software": _SOFTWARE}, pil_kwargs={"compress_level": 3})
