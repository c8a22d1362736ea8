"""A survey made of handheld photos."""

import datetime
import os
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from geoleaf.core import ground
from geoleaf.core.card import ModelCard
from geoleaf.core.columns import PLOT_ID
from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.events import Listener, Notice
from geoleaf.core.observation import Observations
from geoleaf.core.scene import COLOURS
from geoleaf.core.survey_options import SurveyOptions
from geoleaf.engine.resample import working_gsd_m
from geoleaf.models.store import built_in_for
from geoleaf.outputs.run_folder import LEAVES_FILE
from geoleaf.plots.manifest import ManifestRow, read_manifest
from geoleaf.plots.photo_matching import NOT_A_PLOT, Clues, Match, PlotFinder, Position
from geoleaf.scenes.camera.picture import Picture
from geoleaf.scenes.photos.photo import Photo, ScaleOptions, ScaleReport
from geoleaf.scenes.sorting import Inputs, reason_from
from geoleaf.survey.canvases import Canvas
from geoleaf.survey.first_pass import with_field_of_pictures
from geoleaf.survey.model_choice import model_for
from geoleaf.survey.photos import leaf_rows, values
from geoleaf.survey.pictures import tables
from geoleaf.survey.pictures.measuring import looked_at, measured_pictures
from geoleaf.survey.pictures.reading import NO_SHAPES, ImageRow, overlay_file, read_picture
from geoleaf.survey.pictures.work import PictureWork
from geoleaf.survey.protocol import Bench, Findings, ImageFacts

_SEARCHED_PHOTOS = 5
MANIFEST_ERROR_M = 0.05
"""Of a manifest's position that states none: it is taken to be RTK."""


@dataclass(frozen=True)
class _Job:
    picture: Picture
    scale: ScaleOptions
    position: Position | None
    position_source: str | None
    match: Match
    part: str | None

    def found_gsd_m(self) -> float | None:
        """Search the photo for its scale, unless that is given."""
        try:
            return self.scale.gsd_m or (self.photo().pixel_size_m or [None])[0]
        except GeoleafError:  # measuring reports an unreadable photo
            return None

    def photo(self) -> Photo:
        return Photo(self.picture, self.scale)


class PhotoSurvey:
    bands = COLOURS

    def __init__(
        self, inputs: Inputs, trial: gpd.GeoDataFrame | None, options: SurveyOptions, progress: Listener
    ) -> None:
        self._inputs, self._options, self._has_plots = inputs, options, trial is not None
        self.plots = tables.no_plots() if trial is None else trial
        self.sources = [picture.path for picture in inputs.pictures]
        self.files = [overlay_file(picture.name) for picture in inputs.pictures]
        self.files += [LEAVES_FILE] * options.per_leaf
        manifest = self._read_manifest(progress)
        self._finder = PlotFinder(trial, list(map(_clue_path, inputs.pictures)))
        self._jobs = [self._job(each, manifest.get(each.name, ManifestRow())) for each in inputs.pictures]
        self._gsd_m = _typical_gsd_m(self._jobs)
        self.auto_model = built_in_for(self._gsd_m)

    def check(self) -> datetime.date | None:
        """Only photos of plots are pooled. The others keep their own dates."""
        return tables.visit_date([job.picture for job in self._jobs if self._has_plots and job.match.plot_id])

    def working_gsd_m(self, card: ModelCard) -> float | None:
        if self._gsd_m is None or (card.framing and not card.gsd_range_m):  # then each photo's size decides
            return None
        return working_gsd_m((self._gsd_m, self._gsd_m), card, "The typical photo")

    def canvases(self) -> list[Canvas]:
        return [
            Canvas(job.picture.name, job.picture.path, "photo", job.photo, detached=self._options.per_leaf)
            for job in self._jobs
        ]

    def facts(self) -> list[ImageFacts]:
        unread = [ImageFacts(name, "photo", note=reason) for name, reason in self._inputs.unread.items()]
        return sorted([*map(self._facts, self._jobs), *unread], key=lambda facts: facts.image)

    def measure(self, bench: Bench) -> Findings:
        choice, scales, plot_ids = bench.choice, dict[str, ScaleReport](), self.plots[PLOT_ID]
        if self._options.per_leaf:
            leaf_rows.refuse_unfit_models(choice.cards)
        numbers = [number for number, card in enumerate(choice.cards) if card.reads_field]
        of_field = [job for job in self._jobs if model_for(job.part, choice.cards) in numbers]
        bench = with_field_of_pictures(bench, of_field, lambda job: (job.photo(), NO_SHAPES))
        rows = self._measure_all(scales, bench) + tables.unread_rows(self._inputs.unread, self._inputs.flags)
        self._report(rows, bench.progress)
        of_plots = [row for row in rows if self._has_plots and row.plot_id and row.counts is not None]
        values.choose_photos(of_plots)
        observations = values.photo_observations(of_plots, choice.cards)
        lesions = values.photo_lesions(rows, self._has_plots)
        used = [row for row in of_plots if row.used]
        measured = values.plot_values(used, observations, lesions, plot_ids, choice)
        measured = tables.with_image_flags(measured, plot_ids, observations, rows)
        matched = {row.image for row in rows if row.plot_id}
        own = {
            "plot_source": {
                job.picture.name: job.match.source for job in self._jobs if job.picture.name in matched
            },
            "scale_source": {name: each.source for name, each in scales.items()},
        }
        if len(choice.models) > 1 or any(job.part for job in self._jobs):
            own["part"] = {job.picture.name: job.part for job in self._jobs}
            own["model"] = {row.image: row.card and row.card.name for row in rows}
        images = tables.images_table(
            rows, pd.DataFrame(own, dtype=object), choice, ground.LONLAT, self.plots.crs
        )
        inputs = tables.input_entries(self._inputs.pictures)
        return Findings(
            self.plots,
            measured,
            observations,
            inputs,
            tables.spectra_of(used, bench.meter, by_plot=True),
            images,
            image_spectra=tables.spectra_of(rows, bench.meter),
            lesions=lesions,
            field_reading=bench.field,
            leaves=leaf_rows.leaves_table(rows) if self._options.per_leaf else None,
        )

    def _read_manifest(self, progress: Listener) -> dict[str, ManifestRow]:
        path, names = self._options.manifest, [*(p.name for p in self._inputs.pictures), *self._inputs.unread]
        if path is None or not self._inputs.pictures:
            return {}
        first = self._inputs.pictures[0]
        folder = Path(os.path.normpath(first.path.absolute() / ("../" * (1 + first.name.count("/")))))
        manifest = read_manifest(path, names, self._options.plot_id, self.plots.crs, progress, folder)
        if any(row.lonlat and row.error_m is None for row in manifest.values()):
            progress(Notice(f"{path} has positions with no 'error_m'. They are taken as RTK, good to 5 cm."))
        return manifest

    def _job(self, picture: Picture, listed: ManifestRow) -> _Job:
        options, (position, source) = self._options, _position(picture, listed)
        scale = ScaleOptions(
            listed.gsd_m or options.gsd_m, listed.distance_m or options.distance_m, options.object_size_m
        )
        tags = picture.tags
        match = self._finder.match(
            Clues(_clue_path(picture), listed.plot_id, tags.field_book_id, position, tags.clock)
        )
        return _Job(picture, scale, position, source, match, listed.part)

    def _measure_all(self, scales: dict[str, ScaleReport], bench: Bench) -> list[ImageRow]:
        """Where most poles hold an object, one that seems to hold none is masked too, in a second pass."""

        def measure(jobs: list[_Job], stage: str) -> dict[str, ImageRow]:
            rows = {}
            with measured_pictures(PictureWork(_Job.photo, self._measure), jobs, stage, bench) as measured:
                for _, (row, scale) in measured:
                    rows[row.image] = row
                    if scale is not None:
                        scales[row.image] = scale
            return rows

        rows = measure(self._jobs, "Segmenting photos")
        bare = {name for name, each in scales.items() if each.pole == "bare"}
        if 0 < len(bare) <= sum(each.pole == "held" for each in scales.values()):
            again = [job for job in self._jobs if job.picture.name in bare]
            expecting = [replace(job, scale=replace(job.scale, expects_pole=True)) for job in again]
            rows |= measure(expecting, "Masking poles")
        return list(rows.values())

    def _measure(self, job: _Job, photo: Photo | str, bench: Bench) -> tuple[ImageRow, ScaleReport | None]:
        """Measure one photo. One that reached a model also reports how its scale was found."""
        picture = job.picture
        match = job.match if isinstance(photo, str) else self._checked_match(job, photo)
        row = ImageRow(picture.name, picture.date, match.plot_id, position_source=job.position_source)
        for flag in match.flags:
            row.flag(flag, match.note)
        if job.position:
            row.geometry, row.position_error_m = shapely.Point(job.position[:2]), job.position.error_m
        if (number := model_for(job.part, bench.choice.cards)) is None:
            row.flag("no_model", _why_no_model(job.part, bench.choice.cards))
            return row, None
        bench = replace(bench, in_use=number)
        if isinstance(photo, str):
            row.flag("unreadable", photo)
            return row, None
        photo.plot_id = match.plot_id
        reading = read_picture(photo, NO_SHAPES, row, bench, detached=self._options.per_leaf)
        if reading is None or row.counts is None:
            return row, photo.scale
        numbered = np.empty((0, 2))
        if self._options.per_leaf:
            reading, numbered = leaf_rows.read_leaves(reading, row, bench.card)
        reading.write_overlay(picture.name, [], bench, numbered)
        reading, counts = reading.in_classes(bench.card, bench.choice.card, row.counts)
        shapes = photo.to_pixels(self.plots)
        if len(own := np.flatnonzero(~shapely.is_empty(shapes))):
            shapes[own] = reading.image.from_native(shapes[own])
            seen = Observations(own, counts[None], np.ones(1))
            bench.pictures.add_crops(reading.image, reading.read_classes, shapes, seen)
        bench.pictures.add_photo(picture.name, reading.image, reading.read_classes, counts)
        return row, photo.scale

    def _checked_match(self, job: _Job, photo: Photo) -> Match:
        width_m = photo.pixel_size_m[0] * min(job.picture.tags.size) if photo.pixel_size_m else None
        return self._finder.check_extent(job.match, job.position, width_m)

    def _report(self, rows: list[ImageRow], progress: Listener) -> None:
        tables.report_unscored(rows, progress)
        how = "Name folders or files by plot id, or add --manifest."
        stranger = next((note for row in rows for note in row.notes if note.endswith(NOT_A_PLOT)), None)
        mend = f"For one, {stranger}. Write the ids exactly as the plots have them." if stranger else how
        tables.report(rows, "no_plot", "in no plot's values", progress, mend)
        why = "The note in images.csv says why."
        tables.report(rows, "position_uncertain", "in no plot's values", progress, f"{why} {how}")
        tables.report(rows, "sources_disagree", "should be checked", progress)
        how = "Add --gsd, or --distance if the tags give a focal length, or photograph a `geoleaf marker`."
        tables.report(rows, "no_scale", "scored with no known scale", progress, how)

    def _facts(self, job: _Job) -> ImageFacts:
        picture = job.picture
        try:
            photo = Photo(picture, job.scale)
        except GeoleafError as error:
            return ImageFacts(picture.name, "photo", picture.tags.size, note=reason_from(error, picture.path))
        match = self._checked_match(job, photo)
        notes = [
            match.plot_id and f"plot {match.plot_id}, by {match.source}",
            match.note,
            job.part and f"part {job.part}",
        ]
        return ImageFacts(
            picture.name,
            "photo",
            picture.tags.size,
            gsd_mm=round(1000 * photo.pixel_size_m[0], 3) if photo.pixel_size_m else None,
            bands="RGB",
            crs="EPSG:4326 (a GPS fix)" if job.position else None,
            date=picture.date,
            plots_covered=int(bool(match.plot_id)) if self._has_plots else None,
            note="; ".join(filter(None, [*notes, photo.scale.source and f"scale by {photo.scale.source}"])),
        )


def _typical_gsd_m(jobs: Sequence[_Job]) -> float | None:
    """Find the median scale, if most photos have one. Only a few are searched for a marker or a block."""
    if not all(job.scale.gsd_m for job in jobs) and len(jobs) > _SEARCHED_PHOTOS:
        jobs = [
            jobs[len(jobs) * (2 * part + 1) // (2 * _SEARCHED_PHOTOS)] for part in range(_SEARCHED_PHOTOS)
        ]
    gsds_m = list(filter(None, looked_at(_Job.found_gsd_m, jobs)))
    return statistics.median(gsds_m) if 2 * len(gsds_m) > len(jobs) else None


def _why_no_model(part: str | None, cards: Sequence[ModelCard]) -> str:
    fact = f"its part is '{part}'" if part else "no 'part' column of a --manifest gives its plant part"
    return f"{fact}, and the models are for {listing(card.part for card in cards)}"


def _clue_path(picture: Picture) -> PurePosixPath:
    """The input folder's own name counts only for photos that lie directly in it."""
    return PurePosixPath("" if "/" in picture.name else picture.path.absolute().parent.name, picture.name)


def _position(picture: Picture, listed: ManifestRow) -> tuple[Position | None, str | None]:
    own = Position(*picture.tags.fix[:3]) if picture.tags.fix else None
    if listed.lonlat is None:
        return own, "gps" if own else None
    # A table exported from the photos' own tags is no better than they are.
    if own and listed.error_m is None and np.allclose(own[:2], listed.lonlat, rtol=0, atol=1e-6):
        return own, "gps"
    if own and np.allclose(np.round(own[:2], 5), listed.lonlat, rtol=0, atol=1e-9):
        return own._replace(error_m=max(own.error_m, listed.error_m or 0)), "gps"
    return Position(*listed.lonlat, listed.error_m or MANIFEST_ERROR_M), "manifest"
