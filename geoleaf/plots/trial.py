"""A trial's plots with their field book, from whatever the user has."""

from pathlib import Path

import geopandas as gpd
import pandas as pd

from geoleaf.core.columns import PLOT_ID
from geoleaf.core.errors import GeoleafError
from geoleaf.core.events import Listener, ignore
from geoleaf.files import brapi
from geoleaf.plots.book_join import join_field_book
from geoleaf.plots.brapi_study import read_study
from geoleaf.plots.field_book import plots_of_book, read_field_book
from geoleaf.plots.layouts import Layout, read_layout
from geoleaf.plots.point_files import TABLE_SUFFIXES
from geoleaf.plots.polygons import PlotSource, read_plots
from geoleaf.plots.surveyed import plots_from_corner_sheet


def load_trial(
    plots: PlotSource | None,
    *,
    plot_id: str | None = None,
    plots_crs: str | None = None,
    field_book: str | Path | None = None,
    progress: Listener = ignore,
) -> gpd.GeoDataFrame:
    """Text `plot_id`, the layout's and the field book's other columns, and geometry.

    With a field book alone, every geometry is None and there is no CRS.
    """
    if plots is not None:
        # A layout file names its own plots, so there --plot-id can only mean the field book's column.
        own_id = None if field_book is not None and _suffix(plots) == ".toml" else plot_id
        layout = load_layout(plots, plot_id=own_id, plots_crs=plots_crs, progress=progress)
        return with_field_book(layout.plots, field_book, plot_id, progress)
    if field_book is None:
        raise GeoleafError("There are no plots. Give --plots, --field-book or both.")
    table = plots_of_book(*_open_book(field_book, progress), plot_id, progress)
    return gpd.GeoDataFrame(table, geometry=[None] * len(table))


def load_layout(
    plots: PlotSource,
    *,
    plot_id: str | None = None,
    plots_crs: str | None = None,
    progress: Listener = ignore,
) -> Layout:
    """From polygons, a layout file, or Breedbase's sheet of plot corners."""
    suffix = _suffix(plots)
    if suffix == ".toml":
        layout = read_layout(Path(str(plots)), progress)
        if plot_id in (None, PLOT_ID) and plots_crs is None:
            return layout
        return layout._replace(plots=read_plots(layout.plots, plot_id, plots_crs))
    if suffix in TABLE_SUFFIXES:
        polygons = plots_from_corner_sheet(Path(str(plots)), plot_id)
    else:
        polygons = read_plots(plots, plot_id, plots_crs)
    return Layout(polygons, polygons.geometry)


def with_field_book(
    plots: gpd.GeoDataFrame, field_book: str | Path | None, plot_id: str | None, progress: Listener
) -> gpd.GeoDataFrame:
    if field_book is None:
        return plots
    return join_field_book(plots, *_open_book(field_book, progress), plot_id, progress)


def _open_book(source: str | Path, progress: Listener) -> tuple[pd.DataFrame, Path]:
    """Return a file's or a BrAPI study's table, and its name in messages."""
    if brapi.is_address(source):
        server = brapi.Server.at(source)
        return read_study(server), Path(f"Study {server.study_id}")
    return read_field_book(Path(source), progress), Path(source)


def _suffix(plots: PlotSource) -> str | None:
    return Path(plots).suffix.lower() if isinstance(plots, str | Path) else None
