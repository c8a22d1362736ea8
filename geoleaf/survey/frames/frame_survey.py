"""A survey made of raw drone frames."""

import contextlib
import datetime
import functools
import statistics
import tempfile
from pathlib import Path
from typing import NamedTuple

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from affine import Affine

from geoleaf.core import ground
from geoleaf.core.card import ModelCard
from geoleaf.core.columns import PLOT_ID, with_flag
from geoleaf.core.errors import GeoleafError
from geoleaf.core.events import Listener
from geoleaf.core.grid import Grid
from geoleaf.core.observation import Lesions
from geoleaf.core.scene import COLOURS
from geoleaf.core.survey_options import SurveyOptions
from geoleaf.engine.resample import working_gsd_m
from geoleaf.models.store import built_in_for
from geoleaf.plots.placement import refuse_if_apart
from geoleaf.plots.polygons import buffered
from geoleaf.scenes.frames.first_placement import FlightOptions
from geoleaf.scenes.frames.flight import Flight, Frame, PlacedFrame
from geoleaf.scenes.frames.pieces import ERROR_SHARE, PlotCutter
from geoleaf.scenes.orthomosaic import open_orthomosaic
from geoleaf.scenes.sorting import Inputs
from geoleaf.survey.canvases import Canvas
from geoleaf.survey.first_pass import with_field_of_pictures
from geoleaf.survey.frames.lesions import FrameLesions
from geoleaf.survey.frames.views import FrameViews, View
from geoleaf.survey.ground_lesions import count_in_plots, lesion_layer
from geoleaf.survey.pictures import tables
from geoleaf.survey.pictures.measuring import measured_pictures
from geoleaf.survey.pictures.reading import ImageRow, overlay_file, read_picture
from geoleaf.survey.pictures.work import PictureWork
from geoleaf.survey.protocol import Bench, Findings, ImageFacts
from geoleaf.traits.views import combine_frames

_USUAL_PLOT_WIDTH_M = 2.0
"""What a frame's position is judged against when there are no plots."""
_SLACK_M = 20


class FrameSurvey:
    bands = COLOURS

    def __init__(self, inputs: Inputs, trial: gpd.GeoDataFrame | None, options: SurveyOptions) -> None:
        if options.bands and not options.reference:
            raise GeoleafError("With frames, --bands describes the --reference orthomosaic. Leave it out.")
        self._inputs, self._buffer_m = inputs, options.buffer_m
        self.plots = tables.no_plots() if trial is None else buffered(trial, options.buffer_m)
        self.sources = [picture.path for picture in inputs.pictures]
        self.files = [overlay_file(picture.name) for picture in inputs.pictures]
        self._reference = options.reference and open_orthomosaic(options.reference, options.bands, trial)
        flying = FlightOptions(options.poses, options.dsm, options.canopy_height_m, options.distance_m)
        self._flight = Flight(inputs.pictures, flying)
        self._placements = [frame.placement for frame in self._flight.frames if frame.placement]
        self._gsd_m = statistics.median(each.gsd_m for each in self._placements) if self._placements else None
        self.auto_model = built_in_for(self._gsd_m) if self._gsd_m else "canopy"

    def check(self) -> datetime.date | None:
        day = tables.visit_date(self._inputs.pictures)
        if self._placements and self._flight.plane:
            bounds = shapely.total_bounds([each.footprint.buffer(_SLACK_M) for each in self._placements])
            west, south, east, north = map(int, bounds)
            flown = {
                "frames": Grid(
                    self._flight.plane, Affine(1, 0, west, 0, -1, north), east - west, north - south
                )
            }
            if len(self.plots):
                refuse_if_apart(self.plots, flown)
            if self._reference:
                _refuse_other_field(self._reference.grid, flown["frames"], str(self._reference.path))
        return day

    def working_gsd_m(self, card: ModelCard) -> float | None:
        return working_gsd_m((self._gsd_m, self._gsd_m) if self._gsd_m else None, card, "The typical frame")

    def canvases(self) -> list[Canvas]:
        return [
            Canvas(frame.picture.name, frame.picture.path, "frame", functools.partial(Frame, frame))
            for frame in self._flight.frames
        ]

    def facts(self) -> list[ImageFacts]:
        unread = [ImageFacts(name, "frame", note=reason) for name, reason in self._inputs.unread.items()]
        cutter = self._cutter()
        facts = [self._facts(frame, cutter) for frame in self._flight.frames]
        return sorted(facts + unread, key=lambda each: each.image)

    def measure(self, bench: Bench) -> Findings:
        card, cutter, plot_ids = bench.card, self._cutter(), self.plots[PLOT_ID]
        tolerances_m = cutter.tolerances_m if len(cutter.shapes) else [ERROR_SHARE * _USUAL_PLOT_WIDTH_M]
        frames = self._place(float(np.max(tolerances_m)), bench)
        views, usual_m = FrameViews(self.plots, cutter, card), float(np.median(tolerances_m))

        def view(placed: PlacedFrame) -> tuple[Frame, np.ndarray]:
            pieces = views.sight_of(placed.placement, usual_m).pieces
            whole = cutter.shapes[np.unique(pieces.plots)]
            return Frame(placed), placed.placement.project(whole) if placed.placement else whole

        bench = with_field_of_pictures(bench, frames, view)
        work = PictureWork(Frame, functools.partial(_measure, views, usual_m))
        with (
            tempfile.TemporaryDirectory(dir=bench.folder) as scratch,
            measured_pictures(work, frames, "Segmenting frames", bench) as outcomes,
        ):
            sightings = FrameLesions(cutter if len(self.plots) else None, card, Path(scratch))
            rows = [_keep(placed, outcome, views, sightings) for placed, outcome in outcomes]
            crs = self.plots.crs or ground.LONLAT
            placed = (
                sightings.finish(self._flight.plane, crs, bench.progress) if bench.choice.counting else None
            )
        rows += tables.unread_rows(self._inputs.unread, self._inputs.flags)
        _report(rows, bench.progress)
        observations = views.observations()
        measured = combine_frames(observations, plot_ids, card, views.coverage())
        measured = tables.with_image_flags(measured, plot_ids, observations, rows)
        unsure = views.seen_unsurely & (measured["n_images"] == 0)
        measured["flags"] = with_flag(measured["flags"], "position_uncertain", unsure)
        own = self._camera_columns(frames, observations)
        images = tables.images_table(rows, own, bench.choice, self._flight.plane, self.plots.crs)
        lesions = None
        if placed and len(self.plots):
            lesions, measured = count_in_plots(placed, self.plots, measured, card)
        elif placed:
            lesions = lesion_layer(placed.rows, None, shapely.points(placed.xy), crs)
        inputs = tables.input_entries(self._inputs.pictures)
        return Findings(
            self.plots,
            measured,
            observations,
            inputs,
            views.spectra(bench.meter),
            images,
            image_spectra=tables.spectra_of(rows, bench.meter),
            lesions=lesions,
            field_reading=bench.field,
        )

    def _cutter(self) -> PlotCutter:
        if not (len(self.plots) and self._placements):
            return PlotCutter(np.empty(0, object), 1.0)
        shapes = shapely.make_valid(self.plots.geometry.to_crs(self._flight.plane).to_numpy())
        return PlotCutter(
            shapes, statistics.median(p.footprint.area for p in self._placements), self._buffer_m
        )

    def _place(self, wanted_error_m: float, bench: Bench) -> list[PlacedFrame]:
        with self._reference.reading() if self._reference else contextlib.nullcontext():
            if self._reference:
                footprints = gpd.GeoSeries([p.footprint for p in self._placements], crs=self._flight.plane)
                bench.pictures.add_backdrop(self._reference, None, footprints)
            return self._flight.refined(self._reference or None, wanted_error_m, bench.progress)

    def _camera_columns(self, frames: list[PlacedFrame], observations: pd.DataFrame) -> pd.DataFrame:
        placed = {frame.picture.name: frame.placement for frame in frames if frame.placement}
        centres = np.reshape([each.centre for each in placed.values()], (-1, 2))
        lonlat = ground.reproject(centres, self._flight.plane or ground.LONLAT, ground.LONLAT).round(8)
        columns = {
            "longitude": lonlat[:, 0],
            "latitude": lonlat[:, 1],
            "top_azimuth_deg": np.round([each.top_azimuth_deg for each in placed.values()], 2),
            "tilt_deg": np.round([each.camera.tilt_deg for each in placed.values()], 2),
            "height_m": np.round([each.height_m for each in placed.values()], 2),
            "n_plots": observations["image"].value_counts().reindex(placed, fill_value=0).astype("Int64"),
        }
        return pd.DataFrame(columns, index=list(placed))

    def _facts(self, frame: PlacedFrame, cutter: PlotCutter) -> ImageFacts:
        picture, placement = frame.picture, frame.placement
        covered = len(set(cutter.cut(placement).plots)) if placement else 0
        return ImageFacts(
            picture.name,
            "frame",
            picture.tags.size,
            gsd_mm=round(1000 * placement.gsd_m, 3) if placement else None,
            bands="RGB",
            crs="EPSG:4326 (a camera position)" if placement else None,
            date=picture.date,
            plots_covered=covered if len(self.plots) else None,
            note=f"placed by its {placement.source} to about {placement.error_m:.2g} m"
            if placement
            else frame.note,
        )


class _Outcome(NamedTuple):
    """What one frame gave. `step` is that of the pixels that its lesions are in."""

    row: ImageRow
    unsure_plots: np.ndarray
    view: View | None = None
    lesions: Lesions | None = None
    step: tuple[float, float] = (1, 1)


def _measure(
    views: FrameViews, usual_tolerance_m: float, placed: PlacedFrame, frame: Frame | str, bench: Bench
) -> _Outcome:
    picture, placement = placed.picture, placed.placement
    row = ImageRow(picture.name, picture.date, notes=[placed.note] if placed.note else [])
    if placement:
        row.geometry, row.position_source = placement.footprint, placement.source
        row.position_error_m = placement.error_m
    pieces, is_unsure, unsure_plots = views.sight_of(placement, usual_tolerance_m)
    if is_unsure:
        row.flag("position_uncertain")
    if isinstance(frame, str):
        row.flag("unreadable", frame)
        return _Outcome(row, unsure_plots)
    shapes = placement.project(pieces.shapes) if placement else pieces.shapes
    if (reading := read_picture(frame, shapes, row, bench)) is None:
        return _Outcome(row, unsure_plots)
    view = views.view_of(frame, pieces, reading, row, bench)
    return _Outcome(row, unsure_plots, view, reading.lesions, reading.image.step)


def _keep(placed: PlacedFrame, found: _Outcome, views: FrameViews, sightings: FrameLesions) -> ImageRow:
    row = found.row
    views.add(found.unsure_plots, found.view)
    if placed.placement and found.lesions is not None:
        is_poor = bool(row.quality and row.quality.flags)
        sightings.add(row.image, placed.placement, found.lesions, found.step, is_poor=is_poor)
    return row


def _report(rows: list[ImageRow], progress: Listener) -> None:
    tables.report_unscored(rows, progress)
    how = "Add --reference with an orthomosaic of the field, or --poses. images.csv has each one's error."
    if any(row.position_source in ("reference", "poses") for row in rows):
        how = "images.csv has each one's error. Frames that are lower, or nearer the vertical, have less."
    tables.report(rows, "position_uncertain", "good only for scouting", progress, how)


def _refuse_other_field(reference: Grid, flown: Grid, name: str) -> None:
    outline = gpd.GeoSeries([reference.outline], crs=reference.crs).to_crs(flown.crs)[0]
    if (gap_m := outline.distance(flown.outline)) > 0:
        raise GeoleafError(
            f"{name} lies {gap_m + _SLACK_M:,.0f} m from these frames. "
            "Give --reference an orthomosaic of this field."
        )
