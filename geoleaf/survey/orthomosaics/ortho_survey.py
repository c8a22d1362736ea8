"""A survey made of orthomosaics."""

import contextlib
import datetime
import functools
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from geoleaf.core.card import ModelCard
from geoleaf.core.columns import PLOT_ID, with_flag
from geoleaf.core.concerns import OFF_ROWS
from geoleaf.core.errors import GeoleafError
from geoleaf.core.events import Listener, Notice
from geoleaf.core.scene import COLOURS
from geoleaf.core.survey_options import SurveyOptions
from geoleaf.models.store import built_in_for
from geoleaf.plots.ground_grid import ground_grid
from geoleaf.plots.placement import refuse_if_apart
from geoleaf.plots.polygons import buffered
from geoleaf.scenes.dates import survey_date
from geoleaf.scenes.orthomosaic import Orthomosaic, open_orthomosaics
from geoleaf.scenes.overlap import refuse_repeat_flights
from geoleaf.survey.canvases import Canvas, ortho_canvas
from geoleaf.survey.ground_lesions import across_rasters, count_in_plots
from geoleaf.survey.orthomosaics.cover_only import ROUGH_COVER
from geoleaf.survey.orthomosaics.field_checks import FieldChecks
from geoleaf.survey.orthomosaics.heights import Heights
from geoleaf.survey.orthomosaics.layers import Layer, bare_spots, measure_layer, stack_layers
from geoleaf.survey.orthomosaics.row_check import start_row_check
from geoleaf.survey.placing.edge_check import shift_by_edges
from geoleaf.survey.protocol import Bench, Findings, ImageFacts
from geoleaf.traits.fractions import class_columns, combine_orthomosaics
from geoleaf.traits.spectra import Views


class OrthoSurvey:
    def __init__(
        self,
        rasters: Mapping[str, Path],
        trial: gpd.GeoDataFrame | None,
        options: SurveyOptions,
        progress: Listener,
    ) -> None:
        if options.ground and not options.dsm:
            raise GeoleafError("--ground is the ground under a surface model. Add --dsm, or leave it out.")
        self._trial = trial
        self._options = options
        self._heights: Heights | None = None
        self._orthos = open_orthomosaics(rasters, options.bands, trial, progress)
        self._grids = {name: ortho.grid for name, ortho in self._orthos.items()}
        self._layers: list[Layer] = []
        self.auto_model = built_in_for(max(max(ortho.pixel_size_m) for ortho in self._orthos.values()))

    @property
    def plots(self) -> gpd.GeoDataFrame:
        return self._plots_and_cell_m[0]

    @property
    def bands(self) -> list[str]:
        first, *others = (ortho.encoding.names for ortho in self._orthos.values())
        return [band for band in _in_order(first) if all(band in names for names in others)]

    @property
    def files(self) -> list[str]:
        return [layer.class_file for layer in self._layers if layer.class_file]

    @property
    def sources(self) -> list[Path]:
        return [file for ortho in self._orthos.values() for file in ortho.files]

    def check(self) -> datetime.date | None:
        day = survey_date((ortho.path, ortho.date) for ortho in self._orthos.values())
        refuse_repeat_flights(list(self._orthos.values()))
        if self._trial is not None:
            refuse_if_apart(self._trial, self._grids)
        if self._options.dsm:
            self._heights = Heights(self._options.dsm, self._options.ground, self.plots)
        return day

    def working_gsd_m(self, card: ModelCard) -> float | None:
        self._layers = stack_layers(self._orthos, card)
        return max(layer.image.gsd_m or 0 for layer in self._layers)

    def canvases(self) -> list[Canvas]:
        return [ortho_canvas(name, ortho, self._trial) for name, ortho in self._orthos.items()]

    def facts(self) -> list[ImageFacts]:
        return [_facts(name, ortho, self._trial) for name, ortho in self._orthos.items()]

    def measure(self, bench: Bench) -> Findings:
        steps = {ortho: bench.pictures.backdrop_step(ortho) for ortho in self._orthos.values()}
        with contextlib.ExitStack() as previews:
            for ortho, step in steps.items():
                previews.enter_context(ortho.preparing_previews(step))
            return self._measure(bench, is_small=max(steps.values()) == 1)

    def _measure(self, bench: Bench, *, is_small: bool) -> Findings:
        plots, cell_m = self._plots_and_cell_m
        self._layers = [
            replace(layer, image=bench.exclusions.masked(layer.image, layer.name, layer.ortho.grid))
            for layer in self._layers
        ]
        check_rows = functools.partial(start_row_check, list(self._orthos.values()), self._trial)
        # A first pass leaves a core free for the check. In a large raster, it waits for scoring's previews.
        started = check_rows() if bench.card.reads_field and is_small else None
        checks = FieldChecks(self._layers, self._trial, self._options.bands)
        bench = checks.with_field(bench)
        is_bare = functools.partial(bare_spots, self._layers, bench)
        heights = self._heights.measure(is_bare, bench.progress) if self._heights else None
        results = [
            measure_layer(layer, [each for each in self._layers if each is not layer], plots, bench)
            for layer in self._layers
        ]
        observations = pd.concat([each.rows for each in results], ignore_index=True)
        if observations.empty:
            raise GeoleafError(
                f"Every pixel that was to be scored is missing or transparent in {', '.join(self._orthos)}. "
                "Check that the plots lie on the imagery."
            )
        if self._trial is None:
            plots = plots[plots[PLOT_ID].isin(observations[PLOT_ID])]
        measured = combine_orthomosaics(observations, plots[PLOT_ID], bench.card)
        if bench.choice.cover_only:  # its one class is always the whole canopy
            measured = measured.drop(columns=list(class_columns(bench.card)))
            bench.progress(ROUGH_COVER)
        measured = checks.flagged(measured, plots, bench)
        lesions = None
        if rasters := [each.lesions for each in results if each.lesions]:
            placed = across_rasters(rasters, plots.crs, bench.card)
            if len(rasters) > 1:  # a speck at a raster's edge was kept in case it went on in the next
                placed = placed.where(
                    np.flatnonzero(~(placed.rows["area_mm2"] < 1e6 * bench.least_lesion_m2))
                )
            lesions, measured = count_in_plots(
                placed, plots, measured, bench.card, all_inside=not bench.card.finds_objects
            )
        return Findings(
            plots,
            self._with_row_check(measured, (started or check_rows()).result(), bench.progress),
            observations,
            inputs=[layer.describe() for layer in self._layers],
            spectra=Views.joined([each.spectra for each in results], bench.meter),
            heights=heights,
            settings={"cell_m": cell_m},
            simulated=any(ortho.simulated for ortho in self._orthos.values()),
            lesions=lesions,
            field_reading=bench.field,
        )

    @functools.cached_property
    def _plots_and_cell_m(self) -> tuple[gpd.GeoDataFrame, float | None]:
        """The trial's plots after the buffer, or else a ground grid and its cell size."""
        if self._trial is None:
            return ground_grid(list(self._grids.values()), self._options.cell_m)
        return buffered(self._trial, self._options.buffer_m), None

    def _with_row_check(self, measured: pd.DataFrame, misses_rows: bool, progress: Listener) -> pd.DataFrame:
        if self._trial is None:
            return measured
        orthos = list(self._orthos.values())
        if not misses_rows:
            if (move := shift_by_edges(orthos, self._trial, measured["plant_frac"])) is None:
                return measured
            progress(Notice(f"The field's edges say that the plots should be moved {move}."))
        progress(OFF_ROWS)
        return measured.assign(flags=with_flag(measured["flags"], "off_rows", measured["n_images"] > 0))


def _in_order(bands: Iterable[str]) -> list[str]:
    """List red, green and blue first, and other bands as they come."""
    return sorted(bands, key=lambda band: (*COLOURS, band).index(band))


def _facts(name: str, ortho: Orthomosaic, plots: gpd.GeoDataFrame | None) -> ImageFacts:
    encoding, crs = ortho.encoding, ortho.grid.crs
    order = _in_order(encoding.names)
    numbers = ",".join(str(encoding.names[band]) for band in order)
    bands = f"{ortho.band_count} x {ortho.dtype}; {', '.join(order)} = {numbers}"
    bands += f"; alpha = {encoding.alpha_band}" if encoding.alpha_band else ""
    bands += f"; white = {encoding.white:g}" + (", linear reflectance" if encoding.linear else "")
    covered = (
        None if plots is None else shapely.intersects(ortho.to_pixels(plots), shapely.box(*ortho.window))
    )
    return ImageFacts(
        image=name,
        kind=ortho.kind,
        size_px=(ortho.window.width, ortho.window.height),
        gsd_mm=round(1000 * float(np.sqrt(np.prod(ortho.pixel_size_m))), 3),
        bands=bands,
        crs=f"{':'.join(code)} ({crs.name})" if (code := crs.to_authority()) else crs.name,
        date=ortho.date,
        plots_covered=None if covered is None else int(covered.sum()),
    )
