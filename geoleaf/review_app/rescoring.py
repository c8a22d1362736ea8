"""Scoring a single run again, with the options that its record holds and the work of its review."""

import json
import os
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Any

import pandas as pd

from geoleaf.breeding.scoring_scale import PUBLISHED, calibrated
from geoleaf.core import ground
from geoleaf.core.columns import PLOT_ID
from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.events import Listener, Notice
from geoleaf.core.run import Run
from geoleaf.core.survey_options import OPTIONS, flag_of
from geoleaf.files.review_folder import ReviewFolder
from geoleaf.models.store import Model
from geoleaf.review_app.base_model import roles_for
from geoleaf.review_app.surveys import ScoredSurvey
from geoleaf.scenes.discovery import find_images
from geoleaf.traits.calibration import Calibration
from geoleaf.trial.file import Commands


def score_again(
    survey: ScoredSurvey,
    models: Sequence[Model],
    folder: ReviewFolder,
    scratch: Path,
    commands: Commands,
    progress: Listener,
) -> None:
    """Replace a run. Nothing in it changes until the new one is whole."""
    options = _survey_options(survey, folder) | _plot_options(survey) | _other_options(survey, scratch)
    roles = [roles_for(model.path, model.card) for model in models]
    run = commands.score(
        _images(survey),
        scratch / "scored",
        model=[model.path for model in models],
        roles={key: role for each in roles for key, role in (each or {}).items()} or None,
        **options,
        progress=progress,
    )
    result = _with_scores(run, survey, folder, commands, progress)
    result.save(survey.folder, overwrite=True)


def _with_scores(
    run: Run, survey: ScoredSurvey, folder: ReviewFolder, commands: Commands, progress: Listener
) -> Any:
    """Calibrate to the review's ratings, or else keep the run's calibration if it still holds."""
    ratings = folder.ratings(survey.name)
    before = survey.run
    try:
        if ratings.exists() and survey.has_plots:
            return commands.calibrate(run, ratings, **folder.calibration_options(), progress=progress)
        if ratings.exists() and run.images is not None:
            as_plots = pd.DataFrame(run.images.drop(columns=[PLOT_ID, "geometry"])).filter(
                regex="_frac|green"
            )
            table = as_plots.assign(**{PLOT_ID: run.images["image"]})
            fit = commands.calibrate(table, ratings, **folder.calibration_options(), progress=progress)
            changes = {"model": run.record.model.name, "model_sha256": run.record.model_sha256}
            return calibrated(run, fit.calibration.model_copy(update=changes))
        if before.record.calibration:
            stored = Calibration.model_validate(before.record.calibration)
            return commands.calibrate(run, apply=stored, progress=progress)
        if any("published" in set(each.get("score_basis", ())) for each in (survey.units, survey.pictures)):
            return calibrated(run, PUBLISHED)
    except GeoleafError as error:
        progress(Notice(f"The new result has no calibrated scores. {error}"))
    return run


def _images(survey: ScoredSurvey) -> list[Path]:
    """List the run's images so that they keep their names, which may say what plot each shows."""
    if survey.missing:
        raise GeoleafError(f"These images cannot be found: {listing(survey.missing)}. Say where they are.")
    files = [file for image in survey.entries for file in survey.sources(image)]
    name, path = next(iter(survey.paths.items()))
    top = Path(os.path.normpath(path / ("../" * len(PurePosixPath(name).parts))))
    is_whole_folder = survey.kind != "orthomosaic" and set(find_images(top)) == set(survey.pictures.index)
    return [top] if is_whole_folder else files


def _survey_options(survey: ScoredSurvey, folder: ReviewFolder) -> dict[str, Any]:
    settings = survey.run.record.settings
    options: dict[str, Any] = {name: settings.get(option.field or name) for name, option in OPTIONS.items()}
    options = {name: value for name, value in options.items() if value}
    own = folder.exclusions(survey.name)
    theirs = [each for each in options.pop("exclude", []) if Path(each).parts[-3:] != own.parts[-3:]]
    for name in [name for name in options if OPTIONS[name].typed is Path]:
        options[name] = _found(survey, options[name], name)
    exclude = [_found(survey, each, "exclude") for each in theirs] + [own] * own.exists()
    return options | {"bands": survey.bands, "exclude": exclude or None}


def _found(survey: ScoredSurvey, recorded: str, option: str) -> Path:
    if (path := survey.locate(recorded)) is None:
        raise GeoleafError(f"This run needs its {flag_of(option)}, {recorded}. Put that file back.")
    return path


def _plot_options(survey: ScoredSurvey) -> dict[str, Any]:
    """Give the plots as the run holds them, since their files may have moved or changed."""
    record = survey.run.record
    plots = survey.run.plots
    if not survey.has_plots or record.settings.get("cell_m"):
        return {}
    table = plots[[PLOT_ID, *record.input_columns, plots.geometry.name]]
    if name := record.settings.get("plot_id"):  # which is given again, since a manifest may use it too
        table = table.drop(columns=PLOT_ID).assign(**{name: table[PLOT_ID]})
    if plots.crs is None:
        return {"field_book": pd.DataFrame(table.drop(columns=plots.geometry.name))}
    if buffer_m := record.settings.get("buffer_m"):  # the checks of the layout need the plots' own edges
        whole = ground.in_metres(table.geometry).buffer(buffer_m, join_style="mitre")
        table = table.set_geometry(whole.to_crs(plots.crs))
    return {"plots": table}


def _other_options(survey: ScoredSurvey, scratch: Path) -> dict[str, Any]:
    record = survey.run.record
    settings = record.settings
    dates = survey.units["date"].dropna().unique()
    options: dict[str, Any] = {name: settings.get(name) for name in ("day", "basemap", "map_columns")}
    options |= {"date": str(dates[0])[:10] if len(dates) == 1 else None}
    cards = [each.card for each in record.models] or [record.model]
    if not all(card.finds_objects for card in cards):
        options |= {"lesions": bool(settings.get("lesions")), "min_lesion": settings.get("min_lesion_m")}
    if len(record.models) == 1 and record.model.finds_objects:
        options["min_confidence"] = record.model.min_confidence
    if settings.get("refine"):
        options["refine"] = scratch / "refine.json"
        options["refine"].write_text(json.dumps(settings["refine"]), encoding="utf-8")
    return options
