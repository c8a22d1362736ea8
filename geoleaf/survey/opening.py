"""Opening the survey that a user's paths and options stand for."""

from collections.abc import Iterable
from pathlib import Path

import geopandas as gpd

from geoleaf.core.errors import GeoleafError
from geoleaf.core.events import Listener
from geoleaf.core.scene import Kind
from geoleaf.core.survey_options import SurveyOptions
from geoleaf.plots.polygons import PlotSource
from geoleaf.plots.trial import load_trial
from geoleaf.scenes.discovery import find_images
from geoleaf.scenes.sorting import sort_images
from geoleaf.survey.protocol import Survey


def open_trial(
    plots: PlotSource | None,
    plots_crs: str | None,
    field_book: str | Path | None,
    options: SurveyOptions,
    progress: Listener,
) -> gpd.GeoDataFrame | None:
    """The plots, if the user gave any."""
    names_nothing = options.plot_id and not (field_book or options.manifest)
    if plots is None and (plots_crs or options.buffer_m or names_nothing):
        raise GeoleafError("--plot-id, --plots-crs and --buffer describe plots. Add --plots.")
    if plots is not None and options.cell_m is not None:
        raise GeoleafError(
            "--cell sets the grid that is used when there are no plots. Give one or the other."
        )
    if plots is None and field_book is None:
        return None
    return load_trial(
        plots, plot_id=options.plot_id, plots_crs=plots_crs, field_book=field_book, progress=progress
    )


def open_survey(
    images: str | Path | Iterable[str | Path],
    trial: gpd.GeoDataFrame | None,
    options: SurveyOptions,
    progress: Listener,
) -> tuple[Kind, Survey]:
    """`trial` has no CRS if it comes from a field book alone."""
    paths = find_images(images, leave_out=filter(None, (options.reference, options.dsm, options.ground)))
    inputs = sort_images(paths, options.expected_kind, progress)
    options.check(inputs.kind)
    # Each kind's modules load only for a survey of that kind.
    if inputs.kind == "photo":
        from geoleaf.survey.photos.photo_survey import PhotoSurvey

        return inputs.kind, PhotoSurvey(inputs, trial, options, progress)
    if trial is not None and trial.crs is None:
        raise GeoleafError("A field book does not say where the plots are in these images. Add --plots.")
    if inputs.kind == "frame":
        from geoleaf.survey.frames.frame_survey import FrameSurvey

        return inputs.kind, FrameSurvey(inputs, trial, options)
    from geoleaf.survey.orthomosaics.ortho_survey import OrthoSurvey

    return inputs.kind, OrthoSurvey(inputs.rasters, trial, options, progress)
