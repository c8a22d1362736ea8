"""What the page can ask for, as plain values that become JSON."""

import dataclasses
from typing import Any

import numpy as np
import pandas as pd
import shapely

from geoleaf.core import ground
from geoleaf.core.columns import PLOT_ID
from geoleaf.core.errors import GeoleafError
from geoleaf.core.grid import Grid
from geoleaf.outputs.palette import class_colours
from geoleaf.outputs.webmap.traits import offered_traits
from geoleaf.plots.drawings import Drawing
from geoleaf.review_app import rating, requests
from geoleaf.review_app.changes import read_changes
from geoleaf.review_app.edits import scale_of
from geoleaf.review_app.layers import drawings_in, id_of
from geoleaf.review_app.session import Session
from geoleaf.review_app.surveys import ScoredSurvey
from geoleaf.survey.exclusions import plot_of, reason_of
from geoleaf.training.teaching.checking import HeldOut, cautions
from geoleaf.training.teaching.scribbles import CLASS_COLUMNS

Json = dict[str, Any]
_MOST_CHANGES = 200


def status(session: Session, asked: requests.Nothing) -> Json:
    """Say what has changed on disk, and how far scoring has come. The page asks every few seconds."""
    return {"job": dataclasses.asdict(session.job), "versions": session.versions()}


def overview(session: Session, asked: requests.Nothing) -> Json:
    surveys = [_survey(session, each) for each in session.opened.surveys]
    return {"title": session.subject.title, "folder": str(session.folder.path), "surveys": surveys}


def sheet(session: Session, asked: requests.OfImage) -> Json:
    """Describe one image: its size, its plots' outlines, and how it lies against other dates."""
    survey = session.opened.survey(asked.survey)
    canvas = survey.canvas(asked.image)
    shapes = canvas.plot_shapes()
    size = survey.entries[asked.image]["size_px"]
    seen = np.flatnonzero(shapely.intersects(shapes, shapely.box(0, 0, *size)))
    try:
        widest_step = min(session.opened.teacher(survey).widest_step(survey, asked.image), 2**30)
    except GeoleafError:
        widest_step = 0
    return {
        "size": size,
        "widest_step": widest_step,
        "plots": [{"id": survey.units.index[k], "rings": _rings(shapes[k])} for k in seen],
        "to_field": _to_field(canvas.grid, survey, session.opened.surveys) if canvas.grid else None,
    }


def marks(session: Session, asked: requests.OfImage) -> Json:
    """List a survey's scribbles and exclusions, with outlines for those on one of its images."""
    survey = session.opened.survey(asked.survey)
    grid = survey.canvas(asked.image).grid

    def described(drawing: Drawing, **more: str) -> Json:
        is_here = not drawing.shape.is_empty and (grid is not None or drawing.image == asked.image)
        return {
            "id": id_of(drawing),
            "image": drawing.image,
            "is_whole": drawing.shape.is_empty,
            "rings": _rings(drawing.in_pixels(grid)) if is_here else [],
            **more,
        }

    scribbles = drawings_in(session.folder.scribbles(survey.name))
    exclusions = drawings_in(session.folder.exclusions(survey.name))
    return {
        "scribbles": [described(each, label=each.text(CLASS_COLUMNS)) for each in scribbles],
        "exclusions": [described(each, plot=plot_of(each), reason=reason_of(each)) for each in exclusions],
    }


def accuracy(session: Session, asked: requests.OfSurvey) -> Json:
    teacher = session.opened.teacher(session.opened.survey(asked.survey))
    _, examples, lesson = teacher.learned()
    if lesson is None:
        return {"text": ""}
    held_out = teacher.held_out()
    check = held_out.describe() if held_out else HeldOut.IMPOSSIBLE
    return {"text": " ".join([check, *cautions(examples, lesson, held_out, teacher.base.card.class_names)])}


def doubts(session: Session, asked: requests.OfSurvey) -> Json:
    places = session.opened.doubts(session.opened.survey(asked.survey)).least_sure()
    return {
        "places": [
            {"survey": each.survey.name, "image": each.image, "bounds": each.bounds} for each in places
        ]
    }


def to_rate(session: Session, asked: requests.ToRate) -> Json:
    """Give the scale, the plots that are rated, and the next one. Nothing in it says how a plot scored."""
    survey = session.opened.survey(asked.survey)
    scale = scale_of(session)
    rated = rating.read_ratings(session.folder.ratings(survey.name))
    return {
        "scale": scale and {"low": scale.low, "high": scale.high, "text": scale.describe()},
        "rated": list(rated.index),
        "next": rating.next_to_rate(survey, list(rated.index), asked.passed),
    }


def rating_error(session: Session, asked: requests.OfSurvey) -> Json:
    survey = session.opened.survey(asked.survey)
    scale = scale_of(session)
    ratings = rating.read_ratings(session.folder.ratings(survey.name))
    error = rating.calibration_error(survey, ratings, scale) if scale else None
    return {"error": error and error._asdict(), "least": rating.LEAST_PLOTS}


def changes(session: Session, asked: requests.Nothing) -> Json:
    """List what changed when the result was last scored again."""
    kept = session.folder.earlier / str(max(session.subject.kept_numbers(), default=0))
    if (table := read_changes(kept)) is None:
        return {"kept": None}
    count = len(table.drop_duplicates(["survey", "id"]))
    noun = "picture" if all(each.is_scouting for each in session.opened.surveys) else "plot"
    rows = table.head(_MOST_CHANGES).to_dict("records")
    return {"kept": str(kept), "count": count, "noun": noun, "rows": rows}


def _survey(session: Session, survey: ScoredSurvey) -> Json:
    trial = session.opened.trial
    card = survey.run.record.model
    try:
        card = session.opened.teacher(survey).base.card
        not_taught = ""
    except GeoleafError as error:
        not_taught = str(error)
    return {
        "name": survey.name,
        "label": survey.label,
        "kind": survey.kind,
        "model": survey.run.record.model.name,
        "classes": list(zip(card.class_names, class_colours(card), strict=True)),
        "concerns": [dataclasses.asdict(each) for each in survey.run.record.concerns],
        "images": list(survey.paths),
        "missing": survey.missing,
        "not_taught": not_taught,
        "not_rated": rating.why_not_rated(survey),
        "rating_note": rating.OWN_RATINGS if trial and trial.ratings else "",
        "plots": _ranking(survey, survey.units, is_of_plots=True) if survey.has_plots else None,
        "pictures": _ranking(survey, survey.pictures, is_of_plots=False) if len(survey.pictures) else None,
    }


def _ranking(survey: ScoredSurvey, table: pd.DataFrame, *, is_of_plots: bool) -> Json:
    """List plots or pictures, the worst first, with the trait that they are ranked by."""
    traits = [each for each in survey.run.record.traits if each.kind != "rating"]
    trait = offered_traits(traits, [table])[0]
    values = table.reindex(columns=[trait.column])[trait.column].astype(float)
    values = values.sort_values(ascending=not trait.ramp.high_is_bad, kind="stable")
    rows = [
        {"id": name, "value": None if np.isnan(value) else value}
        | {"images": survey.images_of(name) if is_of_plots else [name]}
        | {"plot": name if is_of_plots else _text(table.at[name, PLOT_ID])}
        for name, value in values.items()
    ]
    shown = {name: getattr(trait, name) for name in ("label", "factor", "digits", "unit")}
    return {"trait": shown | {"breaks": trait.ramp.breaks, "colours": trait.ramp.colours}, "rows": rows}


def _text(cell: object) -> str:
    return cell if isinstance(cell, str) else ""


def _rings(shape: shapely.Geometry) -> list[list[list[float]]]:
    """Give a shape's rings. A point or a line from another program is drawn a pixel wide."""
    polygons = shapely.get_parts(shape if shape.area else shape.buffer(0.5, quad_segs=2))
    return [shapely.get_coordinates(ring).round(2).tolist() for ring in shapely.get_rings(polygons)]


def _to_field(grid: Grid, survey: ScoredSurvey, surveys: list[ScoredSurvey]) -> list[list[float]]:
    """Give the field's metres at a pixel's corner and at the ends of two of its sides.

    Flights may be offset from one another, so each is moved until its plots lie on those of the first.
    """
    first = next(each for each in surveys if each.kind == "orthomosaic")
    plots = first.run.plots
    west, south, _, _ = plots.total_bounds
    plane = ground.local_crs(west, south, plots.crs)
    ours, theirs = (
        each.run.plots.set_index(PLOT_ID).geometry.to_crs(plane).centroid for each in (survey, first)
    )
    offset = np.nan_to_num([(ours.x - theirs.x).median(), (ours.y - theirs.y).median()])
    origin, right, below = ground.reproject(grid.to_world(np.eye(3, 2, -1) * grid.width), grid.crs, plane)
    return [(origin - offset).tolist(), *(((each - origin) / grid.width).tolist() for each in (right, below))]
