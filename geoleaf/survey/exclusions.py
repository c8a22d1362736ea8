"""The plots, pictures and areas that a user leaves out of a survey, and the reasons in its tables."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from geoleaf.core.columns import EXCLUSION, PLOT_ID
from geoleaf.core.errors import GeoleafError
from geoleaf.core.grid import Grid
from geoleaf.core.scene import Kind
from geoleaf.engine.resample import Resampled
from geoleaf.engine.spectra import as_stored
from geoleaf.files.names import PLOT_ID_NAMES, VAGUE_ID_NAMES
from geoleaf.plots.drawings import Drawing, read_drawings
from geoleaf.scenes.discovery import find_images
from geoleaf.scenes.masked import Masked

EXCLUDED = "excluded"
"""The flag of a plot or a picture that is left out whole."""
MOST_EXCLUSIONS = 100_000
_ID_COLUMNS = [name for name in PLOT_ID_NAMES if name not in VAGUE_ID_NAMES]


def reason_of(drawing: Drawing) -> str:
    return drawing.text(["reason", "note", "comment"]) or "no reason given"


def plot_of(drawing: Drawing) -> str:
    return drawing.text(_ID_COLUMNS)


@dataclass(frozen=True)
class Exclusions:
    """What is left out.

    Attributes:
        plots: The reason for each plot, by its id.
        pictures: The reason for each photo or frame, by its name.
        areas: Polygons by the name of their picture. Those on the ground come under an empty name.
    """

    plots: dict[str, str] = field(default_factory=dict)
    pictures: dict[str, str] = field(default_factory=dict)
    areas: dict[str, list[Drawing]] = field(default_factory=dict)

    def masked(self, image: Resampled, name: str, grid: Grid | None = None) -> Resampled:
        """Return a picture, or the orthomosaic with this grid, without the areas that are left out."""
        areas = self.areas.get("" if grid else name)
        if not areas:
            return image
        polygons = shapely.union_all([each.in_pixels(grid) for each in areas])
        return Resampled(Masked(as_stored(image)[0], polygons), image.step, image.gsd_m)

    def note_on(self, picture: str) -> str:
        """Say which areas of a picture are left out, if any are."""
        return _joined(f"area left out: {reason_of(each)}" for each in self.areas.get(picture, []))

    def plot_values(
        self, plots: gpd.GeoDataFrame, measured: pd.DataFrame, images: pd.DataFrame | None
    ) -> pd.DataFrame:
        """Empty the values of excluded plots, and give every plot that lost something the reason."""
        if not (self.plots or self.pictures or self.areas):
            return measured
        is_out = plots[PLOT_ID].isin(self.plots).to_numpy()
        measured = measured.mask(np.broadcast_to(is_out[:, None], measured.shape))
        reasons = self._partial_reasons(plots, images)
        return measured.assign(
            n_images=measured["n_images"].fillna(0).astype(int),
            flags=measured["flags"].fillna(EXCLUDED),
            **{EXCLUSION: [self.plots.get(plot) or _joined(reasons[plot]) for plot in plots[PLOT_ID]]},
        )

    def kept_rows(self, table: pd.DataFrame) -> pd.DataFrame:
        """Drop the rows of excluded plots from a table of observations or lesions."""
        return table[~table[PLOT_ID].isin(self.plots)].reset_index(drop=True) if self.plots else table

    def _partial_reasons(self, plots: gpd.GeoDataFrame, images: pd.DataFrame | None) -> dict[str, list[str]]:
        reasons = defaultdict(list)
        for area in self.areas.get("", []):
            shape = gpd.GeoSeries([area.shape], crs=area.crs).to_crs(plots.crs).make_valid()[0]
            for plot in plots[PLOT_ID].iloc[plots.sindex.query(shape, "intersects")]:
                reasons[plot].append(f"area left out: {reason_of(area)}")
        for name, plot in [] if images is None else images[["image", PLOT_ID]].dropna().to_numpy():
            whole = self.pictures.get(name)
            reasons[plot].append(f"photo left out: {whole}" if whole else self.note_on(name))
        return reasons


NO_EXCLUSIONS = Exclusions()


def read_exclusions(
    files: Sequence[Path], kind: Kind, plot_ids: Iterable[str], images: Sequence[Path]
) -> Exclusions:
    """Read rows that each give a plot, a picture or a polygon. One that matches nothing is refused."""
    found = Exclusions()
    known = set(plot_ids if files else ())
    pictures = find_images(images) if files else {}
    for drawing in (each for file in files for each in read_drawings(file, MOST_EXCLUSIONS)):
        where = f"{drawing.source}, row {drawing.number}"
        if plot := plot_of(drawing):
            if plot not in known:
                raise GeoleafError(f"{where}: there is no plot '{plot}'. Write its id as the plots have it.")
            found.plots[plot] = reason_of(drawing)
        elif kind == "orthomosaic":
            if not drawing.shape.area:
                raise GeoleafError(f"{where} leaves out nothing. Give it a plot_id, or draw a polygon.")
            found.areas.setdefault("", []).append(drawing)
        elif not (name := drawing.image and drawing.find_image(pictures)):
            raise GeoleafError(
                f"{where}: there is no image '{drawing.image}'. Give a plot_id, or an image's file name."
            )
        elif drawing.shape.is_empty:
            found.pictures[name] = reason_of(drawing)
        elif drawing.shape.area:
            found.areas.setdefault(name, []).append(drawing)
        else:
            raise GeoleafError(f"{where} is a point or a line, which leaves out nothing. Draw a polygon.")
    return found


def _joined(reasons: Iterable[str]) -> str:
    return "; ".join(dict.fromkeys(filter(None, reasons)))
