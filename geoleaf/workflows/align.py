"""`geoleaf align`: move a layout onto one flight's canopy."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import geopandas as gpd

from geoleaf.api.arguments import (
    Plots,
    Raster,
    as_path,
    as_plots,
)
from geoleaf.api.command import command, show
from geoleaf.core.errors import GeoleafError
from geoleaf.core.events import Listener, Notice, Progress
from geoleaf.core.result import Result
from geoleaf.core.units import parse_length_m
from geoleaf.files.scratch import output_path
from geoleaf.files.stored import kept_in
from geoleaf.outputs.geopackage import write_layer
from geoleaf.outputs.layout_picture import PlaneImagery, draw_alignment
from geoleaf.outputs.plot_files import picture_path, staged_plots
from geoleaf.plots.ground_move import GroundMove
from geoleaf.plots.placement import refuse_if_apart
from geoleaf.plots.rigid import Unsettled
from geoleaf.plots.trial import load_layout
from geoleaf.scenes.orthomosaic import Orthomosaic, open_orthomosaic
from geoleaf.survey.placing.field import Field, Look, Place

_MOST_SHIFT_M = 100.0


@dataclass(frozen=True, repr=False)
class Alignment(Result):
    """Plots that were moved onto a flight's crop. Give it to `score` as `plots`.

    Attributes:
        plots: The moved polygons.
        east_m: How far east their centre moved.
        north_m: How far north it moved.
        clockwise_deg: How far they turned about it.
        confidence: `high` or `moderate`.
        is_proven: False where the plots sit on rows but could all be one row or one plot off.
        evidence: What settled their place, in words.
        path: Their GeoPackage.
        picture: A picture of before and after.

    Example:
        >>> geoleaf.score("july.tif", plots=geoleaf.align("plots.gpkg", "july.tif"))
    """

    plots: gpd.GeoDataFrame
    east_m: float
    north_m: float
    clockwise_deg: float
    confidence: Literal["high", "moderate"]
    is_proven: bool
    evidence: str
    path: Path
    picture: Path

    @property
    def summary(self) -> str:
        move = GroundMove(self.east_m, self.north_m, self.clockwise_deg)
        return (
            f"Moved {move}. Confidence: {self.confidence}{'' if self.is_proven else ', identity unproven'}."
        )

    def describe(self) -> str:
        return self.summary


@command
def align(
    plots: Plots,
    ortho: Raster,
    output: str | Path | None = None,
    *,
    reference: Raster | None = None,
    max_shift: str | float | None = None,
    plot_id: str | None = None,
    plots_crs: str | None = None,
    bands: str | None = None,
    overwrite: bool = False,
    progress: Listener = show,
) -> Alignment:
    """Shift and turn plots onto the crop of one flight. If their place cannot be settled, this raises.

    Args:
        plots: Polygons as a file or a GeoDataFrame, a layout as a file or a dictionary, or a result of
            `layout`.
        ortho: The flight's orthomosaic, as a file or an open rasterio dataset.
        output: The GeoPackage to write. Without it, the file is temporary until `save` is called.
        reference: An earlier orthomosaic that the plots fit.
        max_shift: The most that they can be off, where that is known, as in `"40cm"`.
        plot_id: The column that names each plot.
        plots_crs: The CRS of plots that state none, such as `EPSG:32618`.
        bands: The bands' names in file order, or the numbers of the red, green and blue ones.
        overwrite: Replace the file.
        progress: A function to receive every event, in place of the warnings and progress bars.

    Returns:
        The moved plots, the move, and how far it can be trusted.

    Example:
        >>> geoleaf.align("plots.gpkg", "july.tif", reference="june.tif").save("july.gpkg")
    """
    output = output_path(output, "aligned.gpkg")
    max_shift_m = _max_shift_m(max_shift)
    with staged_plots(output, overwrite=overwrite) as (package, picture):
        before, sown = load_layout(as_plots(plots), plot_id=plot_id, plots_crs=plots_crs, progress=progress)
        flight = _open(as_path(ortho, "ortho"), bands, before)
        earlier = None if reference is None else _open(as_path(reference, "reference"), bands, before)
        field = Field(sown, max_shift_m)
        try:
            look = field.look([flight], progress=progress)
            progress(Progress("Aligning", 0, 1))
            place = _find_place(field, look, earlier, progress)
            progress(Progress("Aligning", 1, 1))
        except Unsettled as reason:
            fixes = _fixes(has_reference=earlier is not None, has_max_shift=max_shift is not None)
            raise GeoleafError(
                f"The plots cannot be aligned to {flight.path}, because {reason}. Nothing was moved or "
                f"written. {fixes} `geoleaf layout PLOTS --ortho ORTHO` draws them where they are."
            ) from None
        result = Alignment(
            field.moved(before, place.move),
            **vars(place.move),
            confidence="high" if place.identity == "proven" and place.is_precise else "moderate",
            is_proven=place.identity == "proven",
            evidence=place.evidence,
            path=output,
            picture=picture_path(output),
        )
        write_layer(result.plots, package, "plots")
        drawn, placed = (each.to_crs(look.grid.crs) for each in (before, result.plots))
        draw_alignment(drawn, placed, PlaneImagery(look.pixels, look.grid), result.summary, picture)
    if result.confidence != "high":
        progress(Notice(f"{place.evidence} Check on {result.picture} that a plot you know has its own id."))
    return kept_in(result, output)


def _max_shift_m(max_shift: str | float | None) -> float | None:
    metres = None if max_shift is None else parse_length_m(max_shift, "--max-shift")
    if metres is not None and not 0 < metres <= _MOST_SHIFT_M:
        raise GeoleafError(f"--max-shift must be above 0 and at most {_MOST_SHIFT_M:.0f} m, such as 40cm.")
    return metres


def _open(path: str | Path, bands: str | None, plots: gpd.GeoDataFrame) -> Orthomosaic:
    ortho = open_orthomosaic(path, bands, near=plots)
    refuse_if_apart(plots, {str(path): ortho.grid})
    return ortho


def _find_place(field: Field, look: Look, earlier: Orthomosaic | None, progress: Listener) -> Place:
    if earlier:
        try:
            return field.by_reference(field.look([earlier], progress=progress), look)
        except Unsettled as reason:
            progress(Notice(f"{earlier.path} was of no use, because {reason}. The rows are tried instead."))
    place = field.on_rows(look)
    if place.identity == "open":
        raise Unsettled(
            "the layout fits the rows in more than one place, it is on none of them now, and the field's "
            "edges do not say which is right"
        )
    return place


def _fixes(*, has_reference: bool, has_max_shift: bool) -> str:
    """Say what the user can try, leaving out what they have tried."""
    fixes = [
        "Give a --reference nearer in date" if has_reference else "Give --reference, a flight that they fit",
        "list the borders in the layout file and align that",
        "move them onto the right plots in QGIS, roughly, and align again",
    ]
    if not has_max_shift:
        fixes.append("if you know how far off they can be, give --max-shift")
    return "; or ".join(fixes) + "."
