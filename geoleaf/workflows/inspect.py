"""`geoleaf inspect`: what scoring would see, without scoring."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from geoleaf.core.errors import GeoleafError
from geoleaf.core.events import Listener, ignore
from geoleaf.plots.polygons import PlotSource
from geoleaf.survey.model_choice import ModelSpec, choose_models
from geoleaf.survey.opening import open_survey, open_trial
from geoleaf.survey.protocol import ImageFacts, SurveyOptions


@dataclass(frozen=True)
class Inspection:
    """`problems` are the reasons for which `score` would refuse these images together."""

    images: list[ImageFacts]
    model: str
    working_gsd_mm: float | None
    n_plots: int | None
    problems: list[str]


def inspect(
    images: str | Path | Iterable[str | Path],
    *,
    plots: PlotSource | None = None,
    model: ModelSpec = "auto",
    roles: Mapping[str, str] | None = None,
    plot_id: str | None = None,
    plots_crs: str | None = None,
    field_book: str | Path | None = None,
    buffer: str | float = 0.0,
    cell: str | float | None = None,
    bands: str | Sequence[int] | None = None,
    manifest: str | Path | None = None,
    gsd: str | float | None = None,
    object_size: str | float | None = None,
    distance: str | float | None = None,
    reference: str | Path | None = None,
    poses: str | Path | None = None,
    dsm: str | Path | None = None,
    canopy_height: str | float = 0.0,
    progress: Listener = ignore,
) -> Inspection:
    """Describe the images, and the model that would run. The arguments mean what they do in `score`."""
    options = SurveyOptions.parse(
        plot_id=plot_id,
        buffer=buffer,
        cell=cell,
        bands=bands,
        manifest=manifest,
        gsd=gsd,
        object_size=object_size,
        distance=distance,
        reference=reference,
        poses=poses,
        dsm=dsm,
        canopy_height=canopy_height,
    )
    trial = open_trial(plots, plots_crs, field_book, options, progress)
    kind, survey = open_survey(images, trial, options, progress)
    chosen = choose_models(model, survey.auto_model, kind, roles)
    problems, gsd_m = [], None
    try:
        gsd_m = survey.working_gsd_m(chosen.card) if len(chosen.models) == 1 else None
        survey.check()
    except GeoleafError as error:
        problems.append(str(error))
    n_plots = None if trial is None else len(trial)
    return Inspection(survey.facts(), chosen.card.name, gsd_m and round(gsd_m * 1000, 3), n_plots, problems)
