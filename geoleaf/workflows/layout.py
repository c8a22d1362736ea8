"""`geoleaf layout`: plot polygons from a layout file, with a numbered picture."""

from dataclasses import dataclass
from pathlib import Path

import geopandas as gpd
import numpy as np
import shapely

from geoleaf.core import ground
from geoleaf.core.events import Listener, ignore
from geoleaf.files.inputs import protects_inputs
from geoleaf.outputs.geopackage import write_layer
from geoleaf.outputs.layout_picture import Backdrop, draw_layout
from geoleaf.outputs.plot_files import picture_path, staged_plots
from geoleaf.plots.placement import refuse_if_apart
from geoleaf.plots.trial import load_layout, with_field_book

_BACKDROP_SIDE_PX = 2400


@dataclass(frozen=True)
class LaidOut:
    """The plots, and where they and their picture were written."""

    plots: gpd.GeoDataFrame
    path: Path
    picture: Path
    plot_size_m: tuple[float, float]
    """The first plot's shorter and longer side, which show at once if columns and ranges are swapped."""


@protects_inputs
def layout(
    layout_file: str | Path,
    output: str | Path,
    *,
    field_book: str | Path | None = None,
    ortho: str | Path | None = None,
    bands: str | None = None,
    plot_id: str | None = None,
    overwrite: bool = False,
    progress: Listener = ignore,
) -> LaidOut:
    """Write a layout's plots as a GeoPackage, and beside it a picture of them, over `ortho` if given.

    `layout_file` may also be polygons or Breedbase's sheet of plot corners, to join a field book to them.
    """
    output = Path(output)
    with staged_plots(output, overwrite=overwrite) as (package, picture):
        plots, sown = load_layout(layout_file, plot_id=plot_id, progress=progress)
        plots = with_field_book(plots, field_book, plot_id, progress)
        write_layer(plots, package, "plots")
        sown = ground.in_metres(sown)
        local = plots.to_crs(sown.crs)
        backdrop = None if ortho is None else _backdrop(Path(ortho), bands, plots, sown, progress)
        draw_layout(local, sown, backdrop, f"{Path(layout_file).name}: {len(plots):,} plots", picture)
    box = shapely.get_coordinates(shapely.oriented_envelope(local.geometry.iloc[0]))
    short_m, long_m = sorted(np.linalg.norm(np.diff(box[:3], axis=0), axis=1).tolist())
    return LaidOut(plots, output, picture_path(output), (short_m, long_m))


def _backdrop(
    path: Path, bands: str | None, plots: gpd.GeoDataFrame, sown: gpd.GeoSeries, progress: Listener
) -> Backdrop:
    # Imported here, because a layout without imagery needs neither GDAL's raster side nor a model.
    from geoleaf.scenes.orthomosaic import open_orthomosaic
    from geoleaf.survey.field_view import grid_around, view

    ortho = open_orthomosaic(path, bands, near=plots)
    refuse_if_apart(plots, {str(path): ortho.grid})
    low, high = sown.total_bounds.reshape(2, 2)
    size_m = high - low + 0.1 * (high - low).max()
    pixel_m = max(size_m.max() / _BACKDROP_SIDE_PX, min(ortho.pixel_size_m))
    grid = grid_around(sown.crs, (low + high) / 2, size_m, 0.0, pixel_m)
    return Backdrop(view(ortho, grid, progress), grid)
