"""`geoleaf inspect`: what scoring would see, without scoring."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from geoleaf.core.errors import GeoleafError
from geoleaf.core.events import Listener, ignore
from geoleaf.core.survey_options import SurveyArguments, SurveyOptions, takes_survey_options
from geoleaf.plots.polygons import PlotSource
from geoleaf.survey.model_choice import ModelSpec, choose_models
from geoleaf.survey.opening import open_survey, open_trial
from geoleaf.survey.protocol import ImageFacts


@dataclass(frozen=True)
class Inspection:
    """`problems` are the reasons for which `score` would refuse these images together."""

    images: list[ImageFacts]
    model: str
    working_gsd_mm: float | None
    n_plots: int | None
    problems: list[str]


@takes_survey_options
def inspect(
    images: str | Path | Iterable[str | Path],
    *,
    plots: PlotSource | None = None,
    model: ModelSpec = "auto",
    roles: Mapping[str, str] | None = None,
    plots_crs: str | None = None,
    field_book: str | Path | None = None,
    progress: Listener = ignore,
    **options: Unpack[SurveyArguments],
) -> Inspection:
    """Describe the images, and the model that would run. The arguments mean what they do in `score`."""
    parsed = SurveyOptions.parse(options)
    trial = open_trial(plots, plots_crs, field_book, parsed, progress)
    kind, survey = open_survey(images, trial, parsed, progress)
    chosen = choose_models(model, survey.auto_model, kind, roles)
    problems, gsd_m = [], None
    try:
        gsd_m = survey.working_gsd_m(chosen.card) if len(chosen.models) == 1 else None
        survey.check()
    except GeoleafError as error:
        problems.append(str(error))
    n_plots = None if trial is None else len(trial)
    return Inspection(survey.facts(), chosen.card.name, gsd_m and round(gsd_m * 1000, 3), n_plots, problems)
