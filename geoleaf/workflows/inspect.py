"""`geoleaf inspect`: what scoring would see, without scoring."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Unpack

from geoleaf.api.arguments import (
    Made,
    Plots,
    Raster,
    Table,
    as_models,
    as_paths,
    optional_path,
    optional_plots,
    survey_options,
)
from geoleaf.api.command import command, show
from geoleaf.core.errors import GeoleafError
from geoleaf.core.events import Listener
from geoleaf.core.survey_options import SurveyArguments, takes_survey_options
from geoleaf.survey.model_choice import choose_models
from geoleaf.survey.opening import open_survey, open_trial
from geoleaf.survey.protocol import ImageFacts


@dataclass(frozen=True, repr=False)
class Inspection:
    """What scoring would see.

    Attributes:
        images: Each image's kind, size, scale, bands, CRS and date.
        model: The name of the model that would run.
        working_gsd_mm: The ground size of the pixels that it would see, if that is known yet.
        n_plots: The number of plots, if any were given.
        problems: The reasons for which `score` would refuse these images together.

    Example:
        >>> geoleaf.inspect("ortho.tif").images[0].gsd_mm
    """

    images: list[ImageFacts]
    model: str
    working_gsd_mm: float | None
    n_plots: int | None
    problems: list[str]

    def __repr__(self) -> str:
        verdict = " ".join(self.problems) or "No problem was found."
        return f"<Inspection: {len(self.images):,} images, for the {self.model} model. {verdict}>"


@command
@takes_survey_options
def inspect(
    images: Raster | Iterable[Raster],
    *,
    plots: Plots | None = None,
    model: Made | Sequence[Made] = "auto",
    roles: Mapping[str, str] | None = None,
    plots_crs: str | None = None,
    field_book: Table | None = None,
    progress: Listener = show,
    **options: Unpack[SurveyArguments],
) -> Inspection:
    """Describe images, and say which model would score them, without scoring.

    Args:
        images: Image files, folders of them, or open rasterio datasets.
        plots: Polygons as a file, a GeoDataFrame or a fiona collection; a layout as a file or a dictionary;
            or the result of `layout` or `align`.
        model: `auto`, `leaf`, `canopy`, a model folder, an .onnx file or a trained model. Photos may have a
            list, with one for each plant part.
        roles: For an .onnx file, the role of each class: `non_plant`, `healthy`, `infected` or `dead`.
        plots_crs: The CRS of plots that state none, such as `EPSG:32618`.
        field_book: A table of plot details to join, as a file or a DataFrame.
        **options: The survey options, which `SurveyArguments` lists.
        progress: A function to receive every event, in place of the warnings and progress bars.

    Returns:
        The facts of each image, and any reason for which `score` would refuse them.

    Example:
        >>> geoleaf.inspect("ortho.tif", plots="plots.gpkg").problems
    """
    parsed = survey_options(options)
    trial = open_trial(
        optional_plots(plots), plots_crs, optional_path(field_book, "field_book"), parsed, progress
    )
    kind, survey = open_survey(as_paths(images, "images"), trial, parsed, progress)
    chosen = choose_models(as_models(model), survey.auto_model, kind, roles)
    problems, gsd_m = [], None
    try:
        gsd_m = survey.working_gsd_m(chosen.card) if len(chosen.models) == 1 else None
        survey.check()
    except GeoleafError as error:
        problems.append(str(error))
    n_plots = None if trial is None else len(trial)
    return Inspection(survey.facts(), chosen.card.name, gsd_m and round(gsd_m * 1000, 3), n_plots, problems)
