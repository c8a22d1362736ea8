"""Collecting what each frame sees of each plot, without keeping the frames."""

from collections import defaultdict
from typing import NamedTuple

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from geoleaf.core.card import ModelCard
from geoleaf.core.columns import PLOT_ID
from geoleaf.core.meter import Meter
from geoleaf.core.observation import Observations
from geoleaf.scenes.frames.flight import Frame
from geoleaf.scenes.frames.pieces import NO_PIECES, Pieces, PlotCutter
from geoleaf.scenes.frames.placement import Placement
from geoleaf.survey.pictures.reading import ImageRow, Reading
from geoleaf.survey.protocol import Bench
from geoleaf.traits.fractions import count_columns
from geoleaf.traits.spectra import Views
from geoleaf.traits.views import frame_observations, piece_weights

_POOR_FRAME = 0.01
"""The weight left to a blurred or badly exposed frame, which counts only where no other sees."""
_SEAM_M = 1e-4


class Sight(NamedTuple):
    """The pieces of plots that a frame may give values for, and whether its position is too uncertain."""

    pieces: Pieces
    is_unsure: bool
    unsure_plots: np.ndarray
    """The plots of the pieces that it cannot place."""


class View(NamedTuple):
    """One frame's row and sums for each piece, and the ground that it shows of each plot."""

    rows: pd.DataFrame
    sums: np.ndarray
    shown: dict[int, shapely.Geometry]


class FrameViews:
    def __init__(self, plots: gpd.GeoDataFrame, cutter: PlotCutter, card: ModelCard) -> None:
        self._plots, self._cutter, self._card = plots, cutter, card
        self._rows = [self._piece_rows("", NO_PIECES, np.empty((0, len(card.classes)), np.int64))]
        self._sums: list[np.ndarray] = []
        self._shown: dict[int, shapely.Geometry] = defaultdict(shapely.Polygon)
        self.seen_unsurely = np.zeros(len(plots), bool)

    def sight_of(self, placement: Placement | None, usual_tolerance_m: float) -> Sight:
        if placement is None:
            return Sight(NO_PIECES, True, NO_PIECES.plots)
        pieces = self._cutter.cut(placement)
        if not len(pieces.plots):
            is_unsure = not placement.is_confirmed or placement.error_m > usual_tolerance_m
            return Sight(pieces, is_unsure, pieces.plots)
        trusted = self._cutter.trusted(pieces, placement)
        return Sight(pieces.where(trusted), not trusted.any(), pieces.plots[~trusted])

    def view_of(
        self, frame: Frame, pieces: Pieces, reading: Reading, row: ImageRow, bench: Bench
    ) -> View | None:
        """Gather a frame's counts, write its overlay, and offer its worst spots to the map."""
        pieces, counts = pieces.where(reading.seen.plots), reading.seen.counts
        if row.counts is not None:
            bench.pictures.add_photo(row.image, reading.image, reading.read_classes, row.counts)
        if frame.placement is None or not len(counts):
            reading.write_overlay(row.image, [], bench)
            return None
        rows = self._piece_rows(row.image, pieces, counts)
        rows["coverage"] *= reading.seen.coverage
        rows["quality"], rows["gsd_mm"] = (
            _quality(frame.placement, pieces, row),
            1000 * (row.working_gsd_m or 0),
        )
        plots = np.unique(pieces.plots)
        row.used, row.plot_id = True, rows[PLOT_ID].iloc[0] if len(plots) == 1 else None
        shown = [shapely.union_all(pieces.shapes[pieces.plots == plot], grid_size=_SEAM_M) for plot in plots]
        outlines = frame.placement.project(np.array(shown))
        reading.write_overlay(row.image, outlines, bench)
        shapes = np.full(len(self._plots), shapely.Polygon())
        shapes[plots] = reading.image.from_native(outlines)
        sums = np.array([counts[pieces.plots == plot].sum(axis=0) for plot in plots])
        seen = Observations(plots, sums, np.ones(len(plots)))
        bench.pictures.add_crops(reading.image, reading.read_classes, shapes, seen)
        return View(rows, np.asarray(reading.seen.sums, np.float32), dict(zip(plots, shown, strict=True)))

    def add(self, unsure_plots: np.ndarray, view: View | None) -> None:
        """Keep what one frame saw. No other method changes anything, so they may run on other machines."""
        self.seen_unsurely[unsure_plots] = True
        if view is None:
            return
        self._rows.append(view.rows)
        self._sums.append(view.sums)
        for plot, shape in view.shown.items():
            self._shown[plot] = shapely.union(self._shown[plot], shape, grid_size=_SEAM_M)

    def observations(self) -> pd.DataFrame:
        return frame_observations(pd.concat(self._rows, ignore_index=True), self._card)

    def spectra(self, meter: Meter) -> Views:
        """Return the meter's sums for each piece, weighted as its classes are."""
        pieces = pd.concat(self._rows, ignore_index=True)
        sums = np.concatenate([meter.zeros(0), *self._sums], dtype=np.float32)
        return Views(sums, pieces[PLOT_ID].to_numpy(object), piece_weights(pieces).to_numpy(float))

    def coverage(self) -> np.ndarray:
        """The share of each plot in the union of its views."""
        shares = np.zeros(len(self._plots))
        for plot, shown in self._shown.items():
            shares[plot] = shown.area / self._cutter.shapes[plot].area
        return shares

    def _piece_rows(self, image: str, pieces: Pieces, counts: np.ndarray) -> pd.DataFrame:
        rows = pd.DataFrame(counts, columns=count_columns(self._card))
        rows[PLOT_ID] = self._plots[PLOT_ID].iloc[pieces.plots].array
        rows[["cell_x", "cell_y"]] = pieces.cells
        coverage = shapely.area(pieces.shapes) / shapely.area(self._cutter.shapes[pieces.plots])
        return rows.assign(image=image, coverage=coverage, quality=1.0, gsd_mm=np.nan)


def _quality(placement: Placement, pieces: Pieces, row: ImageRow) -> np.ndarray:
    """More for a view that resolves finer detail on the ground, and for one nearer the vertical."""
    blur_px = max(1.0, (row.quality and row.quality.blur_px) or 0)
    detail_mm = 1000 * placement.gsds_m(pieces.centres) * blur_px
    penalty = _POOR_FRAME if row.quality and row.quality.flags else 1.0
    return penalty * (placement.steepness(pieces.centres) / detail_mm) ** 2
