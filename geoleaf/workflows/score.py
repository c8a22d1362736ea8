"""`geoleaf score`: from images and plots to a run."""

import datetime
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

import geopandas as gpd
import pandas as pd

from geoleaf.api.arguments import (
    Made,
    Plots,
    Raster,
    Table,
    as_calibration,
    as_models,
    as_paths,
    optional_path,
    optional_plots,
    survey_options,
)
from geoleaf.api.command import command, show
from geoleaf.breeding.scoring_scale import ScoringScale, calibrated, open_calibration
from geoleaf.breeding.sources import with_meaning
from geoleaf.core.columns import PLOT_ID
from geoleaf.core.concerns import Concern
from geoleaf.core.errors import GeoleafError
from geoleaf.core.events import Listener, Notice
from geoleaf.core.journal import Journal
from geoleaf.core.meter import Meter
from geoleaf.core.record import table_concerns
from geoleaf.core.run import RUN_FILE, Run, RunRecord
from geoleaf.core.scene import Kind
from geoleaf.core.survey_options import SurveyArguments, takes_survey_options
from geoleaf.core.threads import default_workers
from geoleaf.core.units import format_length
from geoleaf.engine.regions import SPECK_M, least_area_m2
from geoleaf.files.atomic import refuse_to_replace, staged_folder
from geoleaf.files.scratch import output_path
from geoleaf.files.stored import kept_in
from geoleaf.models.store import built_in_for
from geoleaf.outputs.run_folder import IMAGES_FILE, RUN_FILES, write_run
from geoleaf.outputs.webmap import check_basemap, check_map_columns
from geoleaf.scenes.dates import on_both_clocks, parse_date
from geoleaf.survey.exclusions import read_exclusions
from geoleaf.survey.flight_columns import FlightColumns, flight_columns
from geoleaf.survey.map_pictures import MapPictures
from geoleaf.survey.model_choice import ModelChoice, choose_models
from geoleaf.survey.opening import open_survey, open_trial
from geoleaf.survey.photos.values import part_lesion_columns
from geoleaf.survey.protocol import Bench, Findings
from geoleaf.survey.running import Machines, fingerprint, open_runners
from geoleaf.traits.calibration import Calibration
from geoleaf.traits.fractions import count_columns
from geoleaf.traits.lesions import lesion_columns
from geoleaf.traits.plot_table import plot_table
from geoleaf.traits.published import unscored


@command
@takes_survey_options
def score(
    images: Raster | Iterable[Raster],
    output: str | Path | None = None,
    *,
    plots: Plots | None = None,
    model: Made | Sequence[Made] = "auto",
    roles: Mapping[str, str] | None = None,
    plots_crs: str | None = None,
    field_book: Table | None = None,
    date: str | datetime.date | None = None,
    day: int | None = None,
    planted: str | datetime.date | None = None,
    lesions: bool = False,
    min_confidence: float | None = None,
    min_lesion: str | float | None = None,
    refine: Made | None = None,
    calibration: Made | Calibration | None = None,
    basemap: str | None = None,
    map_columns: str | Sequence[str] | None = None,
    concerns: Iterable[Concern] = (),
    device: str = "auto",
    workers: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    progress: Listener = show,
    **options: Unpack[SurveyArguments],
) -> Run:
    """Measure disease in each plot, from the images of one survey of one field.

    A length is text with its unit, such as `"10cm"`, or a number of metres.

    Args:
        images: Image files, folders of them, or open rasterio datasets.
        output: The folder to write. Without it, the files are temporary until `save` is called.
        plots: Polygons as a file, a GeoDataFrame or a fiona collection; a layout as a file or a dictionary;
            or the result of `layout` or `align`.
        model: `auto`, `leaf`, `canopy`, a model folder, an .onnx file or a trained model. Photos may have a
            list, with one for each plant part.
        roles: For an .onnx file, the role of each class: `non_plant`, `healthy`, `infected` or `dead`.
        plots_crs: The CRS of plots that state none, such as `EPSG:32618`.
        field_book: A table of plot details to join, as a file or a DataFrame.
        **options: The survey options, which `SurveyArguments` lists.
        date: The day of the survey, if the images do not say.
        day: The survey's days after planting.
        planted: The planting date, which gives `date` or `day` from the other.
        lesions: Count lesions: the connected regions of each infected class.
        min_confidence: Count a detector's objects from this confidence up, not from its card's.
        min_lesion: With `lesions`, the least width that counts.
        refine: Refine class edges with a CRF: `crf`, a file of settings or the result of `tune`.
        calibration: A `calibration.json`, the result of `calibrate`, or `peanut-leaf-spot`.
        basemap: `satellite` or `streets`. Opening the map then tells its provider where the trial is.
        map_columns: Columns of the field book to put on the map, besides those of the design.
        concerns: Doubts that are known beforehand, to store with the run.
        device: Where the model runs: `auto`, `cpu`, `cuda` or `mps`.
        workers: The number of threads. Unless given, one for each core.
        scheduler: The address of a Dask scheduler, on whose workers to run the tiles.
        overwrite: Replace geoleaf's earlier results there.
        progress: A function to receive every event, in place of the warnings and progress bars.

    Returns:
        The run, whose `plots` is a GeoDataFrame with a row for each plot.

    Example:
        >>> run = geoleaf.score("ortho.tif", plots="plots.gpkg", buffer="10cm")
        >>> run.plots.nlargest(10, "severity_pct")
    """
    folder = output_path(output, "survey")
    journal = Journal(progress)
    machines = Machines(device, workers, scheduler)
    field_book = optional_path(field_book, "field_book")
    given_day = None if date is None else parse_date(date)
    basemap = check_basemap(basemap)
    parsed = survey_options(options)
    planted = None if planted is None else parse_date(planted, "--planted")
    given_day, day = on_both_clocks(given_day, day, planted)
    journal.inherit(concerns)
    with journal.timing("open"):
        trial = open_trial(optional_plots(plots), plots_crs, field_book, parsed, journal)
        map_columns = check_map_columns(
            map_columns, [] if trial is None else trial.columns.drop(trial.geometry.name)
        )
        paths = as_paths(images, "images")
        kind, survey = open_survey(paths, trial, parsed, journal)
        found_day = survey.check()  # giving a date does not make two visits one
        day = on_both_clocks(found_day, None, planted)[1] if day is None else day
        chosen = choose_models(
            as_models(model),
            survey.auto_model,
            kind,
            roles,
            lesions=lesions,
            min_confidence=min_confidence,
            min_lesion=min_lesion,
            refine=optional_path(refine, "refine"),
            cover_only="blue" not in survey.bands,
        )
        meter = Meter.of(survey.bands, parsed.index, len(survey.plots))
        gsd_m = survey.working_gsd_m(chosen.card) if len(chosen.models) == 1 else None
        gsd_mm, shapes = gsd_m and 1000 * gsd_m, survey.plots
        scale = _scale(as_calibration(calibration), chosen, gsd_mm) if calibration else None
        _advise(chosen, kind, gsd_m, journal)
        exclusions = read_exclusions(parsed.exclude, kind, shapes[PLOT_ID], paths)

    inputs = fingerprint([*survey.sources, *parsed.files], parsed)
    with (
        staged_folder(folder, RUN_FILE, overwrite=overwrite) as staged,
        open_runners(chosen, machines, staged, inputs, journal) as (runners, remote),
    ):
        refuse_to_replace(
            folder, RUN_FILE, [*RUN_FILES, *survey.files, *[IMAGES_FILE] * (kind != "orthomosaic")]
        )
        with journal.timing("measure"):
            pictures = MapPictures(shapes, chosen.card)
            bench = Bench(chosen, runners, pictures, staged, journal, workers or default_workers(), meter)
            bench = replace(bench, exclusions=exclusions, remote=remote)
            findings = survey.measure(bench).without(exclusions)
        flight = flight_columns(findings, meter, chosen.card)
        table, input_columns, image_table = _tables(findings, flight, chosen, found_day, given_day, day)
        journal.inherit(table_concerns(table))
        record = RunRecord(
            title=folder.resolve().name,
            kind=kind,
            simulated=findings.simulated,
            inputs={
                "images": findings.inputs,
                "plots": str(plots) if isinstance(plots, str | Path) else None,
                "field_book": field_book and str(field_book),
            },
            model=chosen.card,
            model_sha256=chosen.sha256,
            models=chosen.used,
            field=findings.field_reading,
            lesion_columns=lesion_columns(chosen.counting, of_photos=kind == "photo")
            | part_lesion_columns(chosen),
            input_columns=input_columns,
            settings={
                **parsed.settings(kind),
                **findings.settings,
                **chosen.settings,
                **machines.settings(runners[0]),
                "basemap": basemap,
                "day": day,
                "map_columns": map_columns,
            },
            timings_s=journal.timings_s,
            concerns=journal.concerns,
            notices=journal.notices,
            traits=flight.traits,
        )
        run = Run(
            record,
            table,
            _measured_sums(findings, chosen),
            image_table,
            pictures.finish(),
            findings.lesions,
            flight.histograms,
            findings.leaves,
        )
        run = calibrated(run, scale) if scale else run
        journal.inherit(each for each in run.record.concerns if each not in record.concerns)
        write_run(run, staged)
    return kept_in(with_meaning(run), folder)


def _scale(calibration: str | Path | Calibration, chosen: ModelChoice, gsd_mm: float | None) -> ScoringScale:
    if all(card.finds_objects for card in chosen.cards):
        raise GeoleafError(
            f"--calibration rates shares of the canopy, and '{chosen.card.name}' finds objects and measures "
            "no such shares. Leave it out."
        )
    return open_calibration(calibration, chosen.card, chosen.sha256, gsd_mm)


def _advise(chosen: ModelChoice, kind: Kind, gsd_m: float | None, progress: Listener) -> None:
    card = chosen.card
    if card.finds_objects and card.gsd_range_m is None and kind != "photo":
        raise GeoleafError(
            f"The model '{card.name}' has no known scale, so its counts in these images could be wrong. "
            "Train it again with --gsd."
        )
    has_least = chosen.min_lesion_m is None and any(map(least_area_m2, chosen.counting))
    if has_least and (gsd_m or 0) < SPECK_M:
        progress(
            Notice(
                f"Where the scale is known, regions under {format_length(SPECK_M)} across are taken for "
                "noise and not counted. For smaller lesions, give --min-lesion."
            )
        )
    if chosen.lesions and not card.finds_objects and gsd_m and built_in_for(gsd_m) != "leaf":
        progress(
            Notice(
                f"At {format_length(gsd_m)} single leaf spots are not resolved, so what --lesions counts are "
                "patches of diseased canopy."
            )
        )


def _measured_sums(findings: Findings, chosen: ModelChoice) -> pd.DataFrame:
    """The observations, without the classes whose pixels a model that gives boxes knows nothing of."""
    known = {name for card in chosen.cards for name in count_columns(card, measured_only=True)}
    return findings.observations.drop(columns=list(set(count_columns(chosen.card)) - known), errors="ignore")


def _tables(
    findings: Findings,
    flight: FlightColumns,
    chosen: ModelChoice,
    found_day: datetime.date | None,
    given_day: datetime.date | None,
    after_planting: int | None,
) -> tuple[gpd.GeoDataFrame, list[str], gpd.GeoDataFrame | None]:
    """The plot table, the user's columns in it, and the image table, with their dates and no scores."""
    day, images = given_day or found_day, findings.images
    measured = findings.measured.assign(date=day and day.isoformat(), model=chosen.card.name)
    if after_planting is not None:
        measured = measured.assign(day=after_planting)
    if images is not None:
        images = unscored(images.assign(date=given_day.isoformat()) if given_day else images)
        images = images.join(flight.of_images)
    is_grid = bool(findings.settings.get("cell_m"))
    return *plot_table(findings.plots, unscored(measured), flight.of_plots, is_grid=is_grid), images
