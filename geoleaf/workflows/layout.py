"""`geoleaf layout`: plot polygons from a layout file, with a numbered picture."""

from dataclasses import dataclass
from pathlib import Path

import geopandas as gpd
import numpy as np
import shapely

from geoleaf.api.arguments import (
    Plots,
    Raster,
    Table,
    as_path,
    as_plots,
    optional_path,
)
from geoleaf.api.command import command, show
from geoleaf.core import ground
from geoleaf.core.events import Listener
from geoleaf.core.result import Result
from geoleaf.files.scratch import output_path
from geoleaf.files.stored import kept_in
from geoleaf.outputs.geopackage import write_layer
from geoleaf.outputs.layout_picture import PlaneImagery, draw_layout
from geoleaf.outputs.plot_files import picture_path, staged_plots
from geoleaf.plots.placement import refuse_if_apart
from geoleaf.plots.trial import load_layout, with_field_book

_BACKDROP_SIDE_PX = 2400


@dataclass(frozen=True, repr=False)
class LaidOut(Result):
    """The plots of a layout. Give it to `score` or `align` as `plots`.

    Attributes:
        plots: The polygons, with `plot_id` and the field book's columns.
        path: Their GeoPackage.
        picture: A picture of them with their numbers.
        plot_size_m: The first plot's shorter and longer side, which show if columns and ranges are swapped.

    Example:
        >>> geoleaf.score("ortho.tif", plots=geoleaf.layout("layout.toml"))
    """

    plots: gpd.GeoDataFrame
    path: Path
    picture: Path
    plot_size_m: tuple[float, float]

    def describe(self) -> str:
        return f"{len(self.plots):,} plots of {self.plot_size_m[0]:.2f} by {self.plot_size_m[1]:.2f} m."

    def main_table(self) -> gpd.GeoDataFrame:
        return self.plots


@command
def layout(
    layout_file: Plots,
    output: str | Path | None = None,
    *,
    field_book: Table | None = None,
    ortho: Raster | None = None,
    bands: str | None = None,
    plot_id: str | None = None,
    overwrite: bool = False,
    progress: Listener = show,
) -> LaidOut:
    """Make plot polygons from a layout, with a numbered picture of them.

    Args:
        layout_file: A layout file, or a dictionary with its keys. Polygons or Breedbase's sheet of plot
            corners also do, to join a field book to them.
        output: The GeoPackage to write. Without it, the file is temporary until `save` is called.
        field_book: A table of plot details to join, as a file or a DataFrame.
        ortho: An orthomosaic to draw the plots over, as a file or an open rasterio dataset.
        bands: The bands' names in file order, or the numbers of the red, green and blue ones.
        plot_id: The column that names each plot.
        overwrite: Replace the file.
        progress: A function to receive every event, in place of the warnings and progress bars.

    Returns:
        The plots, and the paths of their GeoPackage and picture.

    Example:
        >>> geoleaf.layout("layout.toml", field_book=book).plots
    """
    output = output_path(output, "plots.gpkg")
    source = as_plots(layout_file)
    name = Path(source).name if isinstance(source, str | Path) else "Layout"
    with staged_plots(output, overwrite=overwrite) as (package, picture):
        plots, sown = load_layout(source, plot_id=plot_id, progress=progress)
        plots = with_field_book(plots, optional_path(field_book, "field_book"), plot_id, progress)
        write_layer(plots, package, "plots")
        sown = ground.in_metres(sown)
        local = plots.to_crs(sown.crs)
        backdrop = None if ortho is None else _backdrop(as_path(ortho, "ortho"), bands, plots, sown, progress)
        draw_layout(local, sown, backdrop, f"{name}: {len(plots):,} plots", picture)
    box = shapely.get_coordinates(shapely.oriented_envelope(local.geometry.iloc[0]))
    short_m, long_m = sorted(np.linalg.norm(np.diff(box[:3], axis=0), axis=1).tolist())
    return kept_in(LaidOut(plots, output, picture_path(output), (short_m, long_m)), output)


def _backdrop(
    path: Path, bands: str | None, plots: gpd.GeoDataFrame, sown: gpd.GeoSeries, progress: Listener
) -> PlaneImagery:
    # Imported here, because a layout without imagery needs neither GDAL's raster side nor a model.
    from geoleaf.scenes.orthomosaic import open_orthomosaic
    from geoleaf.survey.field_view import grid_around, view

    ortho = open_orthomosaic(path, bands, near=plots)
    refuse_if_apart(plots, {str(path): ortho.grid})
    low, high = sown.total_bounds.reshape(2, 2)
    size_m = high - low + 0.1 * (high - low).max()
    pixel_m = max(size_m.max() / _BACKDROP_SIDE_PX, min(ortho.pixel_size_m))
    grid = grid_around(sown.crs, (low + high) / 2, size_m, 0.0, pixel_m)
    return PlaneImagery(view(ortho, grid, progress), grid)
