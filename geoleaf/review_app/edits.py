"""The changes that the page can make. Each is on disk before it is answered."""

from pathlib import Path

import shapely

from geoleaf.core.columns import PLOT_ID
from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.scales import Scale, parse_scale
from geoleaf.review_app import requests
from geoleaf.review_app.layers import add_drawing, drawings_in, id_of, remove_drawing
from geoleaf.review_app.rating import read_ratings, write_rating
from geoleaf.review_app.session import Session
from geoleaf.review_app.surveys import ScoredSurvey
from geoleaf.training.teaching.scribbles import TIME_COLUMN


def scribble(session: Session, asked: requests.Scribbled) -> None:
    survey = session.opened.survey(asked.survey)
    names = session.opened.teacher(survey).base.card.class_names
    if asked.label not in names:
        raise GeoleafError(f"'{asked.label}' is not a class. Choose from {listing(names)}.")
    _paint(session, asked, session.folder.scribbles(survey.name), {"class": asked.label})


def exclude_area(session: Session, asked: requests.ExcludedArea) -> None:
    survey = session.opened.survey(asked.survey)
    _paint(session, asked, session.folder.exclusions(survey.name), {PLOT_ID: "", **_reason(asked.reason)})


def exclude_whole(session: Session, asked: requests.ExcludedWhole) -> None:
    survey = session.opened.survey(asked.survey)
    if not (_has_plot(survey, asked.plot) if asked.plot else asked.image in survey.pictures.index):
        raise GeoleafError(f"{survey.label} has no plot or picture '{asked.plot or asked.image}'.")
    cells = {"image": "" if asked.plot else asked.image, PLOT_ID: asked.plot, **_reason(asked.reason)}
    everywhere = [each for each in session.opened.surveys if _has_plot(each, asked.plot)]
    with session.writing():
        for each in everywhere if asked.plot and asked.on_all_dates else [survey]:
            crs = each.run.plots.crs if each.kind == "orthomosaic" else None
            add_drawing(session.folder.exclusions(each.name), cells, None, crs)


def remove(session: Session, asked: requests.Removal) -> None:
    name = session.opened.survey(asked.survey).name
    path = session.folder.scribbles(name) if asked.layer == "scribbles" else session.folder.exclusions(name)
    with session.writing():
        remove_drawing(path, asked.id)


def undo(session: Session, asked: requests.OfSurvey) -> None:
    """Remove the scribble that was painted last on a survey."""
    path = session.folder.scribbles(session.opened.survey(asked.survey).name)
    with session.writing():
        if painted := [each for each in drawings_in(path) if each.text([TIME_COLUMN])]:
            remove_drawing(path, id_of(max(painted, key=lambda each: each.text([TIME_COLUMN]))))


def choose_scale(session: Session, asked: requests.ChosenScale) -> None:
    """Set the scale. Ratings on another would take on a new meaning, so none may have been given."""
    scale = parse_scale(asked.scale)
    with session.writing():
        files = [session.folder.ratings(each.name) for each in session.opened.surveys]
        rated = [file for file in files if len(read_ratings(file))]
        if rated and scale_of(session) not in (None, scale):
            raise GeoleafError(
                f"{listing(rated)} holds ratings on another scale. Move it away to start anew."
            )
        session.folder.update(scale=asked.scale)


def rate(session: Session, asked: requests.Rating) -> None:
    survey = session.opened.survey(asked.survey)
    if (scale := scale_of(session)) is None:
        raise GeoleafError("Choose the scale first.")
    if asked.id not in survey.units.index:
        raise GeoleafError(f"{survey.label} has no plot '{asked.id}'.")
    if asked.value is not None and not scale.low <= asked.value <= scale.high:
        raise GeoleafError(f"{asked.value:g} is not on the scale, which runs from {scale.describe()}.")
    with session.writing():
        write_rating(session.folder.ratings(survey.name), asked.id, asked.value)


def locate_images(session: Session, asked: requests.MovedImages) -> None:
    """Remember the folder that the images have moved to, if it holds them."""
    survey = session.opened.survey(asked.survey)
    folder = Path(asked.folder.strip().strip('"')).expanduser().absolute()
    folder = folder.parent if folder.is_file() else folder
    moved = ScoredSurvey(survey.name, survey.label, survey.folder, str(folder))
    found = [name for name in survey.missing if name in moved.paths]
    if not found:
        raise GeoleafError(f"{folder} does not hold {listing(survey.missing, 3)}.")
    moved.open(found[0])
    with session.writing():
        session.folder.update(
            image_folders=session.folder.record().image_folders | {survey.name: str(folder)}
        )


def apply(session: Session, asked: requests.Nothing) -> None:
    session.start_applying()


def scale_of(session: Session) -> Scale | None:
    text = session.folder.record().scale
    return parse_scale(text) if text else None


def _paint(session: Session, stroke: requests.Stroke, path: Path, cells: dict[str, str]) -> None:
    survey = session.opened.survey(stroke.survey)
    grid = survey.canvas(stroke.image).grid
    shape = stroke.outline().intersection(shapely.box(0, 0, *survey.entries[stroke.image]["size_px"]))
    if not shape.area:
        raise GeoleafError("That stroke is off the image.")
    polygons = shapely.multipolygons([part for part in shapely.get_parts(shape) if part.area])
    placed = shapely.transform(polygons, grid.to_world if grid else lambda xy: xy * [1, -1])
    with session.writing():
        add_drawing(path, {"image": stroke.image, **cells}, placed, grid.crs if grid else None)


def _has_plot(survey: ScoredSurvey, plot: str) -> bool:
    return survey.has_plots and plot in survey.units.index


def _reason(text: str) -> dict[str, str]:
    if not text.strip():
        raise GeoleafError("Give the reason first. It goes into the tables.")
    return {"reason": text.strip()}
