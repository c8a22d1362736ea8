"""The addresses that the page uses. None of them takes a path, so only the result's own images are served."""

import asyncio
import functools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib import resources
from typing import Any, get_type_hints

from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route

from geoleaf.core.errors import GeoleafError
from geoleaf.core.grid import Window
from geoleaf.files.records import explain
from geoleaf.outputs.palette import class_colours
from geoleaf.outputs.webmap.page import leaflet_file
from geoleaf.review_app import edits, requests, tiles, views
from geoleaf.review_app.session import Session
from geoleaf.review_app.surveys import ScoredSurvey

_CALLS: tuple[Callable[[Session, Any], Any], ...] = (
    views.status,
    views.overview,
    views.sheet,
    views.marks,
    views.accuracy,
    views.doubts,
    views.to_rate,
    views.rating_error,
    views.changes,
    edits.scribble,
    edits.exclude_area,
    edits.exclude_whole,
    edits.remove,
    edits.undo,
    edits.choose_scale,
    edits.rate,
    edits.locate_images,
    edits.apply,
)
_TYPES = {"js": "text/javascript", "css": "text/css"}


class _Lane:
    """A few threads that draw tiles in turn.

    A browser asks for many tiles at once. Each holds some of an image in memory, and the allocator keeps for
    every thread the most that it ever held.
    """

    def __init__(self, threads: int) -> None:
        self._pool = ThreadPoolExecutor(threads)
        self._turns = asyncio.Semaphore(threads)

    async def draw(self, request: Request, work: Callable[[], Response]) -> Response:
        async with self._turns:
            if await request.is_disconnected():  # the view has moved on
                return Response(status_code=204)
            return await asyncio.wrap_future(self._pool.submit(work))


def build_app(session: Session, token: str) -> Starlette:
    """Build the app. The scripts' addresses follow the package's folders, so that they import the map's."""
    reading = _Lane(2)
    lanes = {imagery: reading, stored: reading, thumbnail: reading, live: _Lane(1)}
    routes = [
        _fixed("/", resources.files(__package__).joinpath("page.html").read_text("utf-8"), "text/html"),
        *(_fixed(f"/leaflet.{kind}", leaflet_file(f"leaflet.{kind}"), _TYPES[kind]) for kind in _TYPES),
        *(route for package in ("review_app", "outputs/webmap") for route in _own_code(package)),
        *(_route(f"/api/{each.__name__}", each, session, None) for each in _CALLS),
        *(_route(f"/{each.__name__}", each, session, lane) for each, lane in lanes.items()),
    ]
    return Starlette(routes=[Mount(f"/{token}", routes=routes)])


def imagery(session: Session, asked: requests.OfTile) -> Response:
    survey, square = _square(session, asked)
    return Response(tiles.imagery_tile(survey, asked.image, square), media_type="image/png")


def stored(session: Session, asked: requests.OfTile) -> Response:
    """Draw the classes that the run counted."""
    survey, square = _square(session, asked)
    classes = tiles.stored_classes(survey, asked.image, square)
    return Response(
        tiles.classes_tile(classes, class_colours(survey.run.record.model)), media_type="image/png"
    )


def live(session: Session, asked: requests.OfTile) -> Response:
    """Draw the classes that the scribbles now give."""
    survey, square = _square(session, asked)
    teacher = session.opened.teacher(survey)
    if square.step > teacher.widest_step(survey, asked.image):
        return stored(session, asked)
    classes = teacher.classes(survey, asked.image, square)
    return Response(tiles.classes_tile(classes, class_colours(teacher.base.card)), media_type="image/png")


def thumbnail(session: Session, asked: requests.OfImage) -> Response:
    survey = session.opened.survey(asked.survey)
    if asked.image not in survey.pictures.index:
        raise GeoleafError(f"{survey.label} has no picture '{asked.image}'.")
    return Response(tiles.thumbnail(survey, asked.image), media_type="image/jpeg")


def _square(session: Session, asked: requests.OfTile) -> tuple[ScoredSurvey, tiles.Square]:
    survey = session.opened.survey(asked.survey)
    survey.canvas(asked.image)
    square = tiles.Square(2**-asked.z, asked.x, asked.y)
    if square.window(Window(0, 0, *survey.entries[asked.image]["size_px"])).is_empty:
        raise GeoleafError("That tile is off the image.")
    return survey, square


def _route(path: str, answer: Callable[[Session, Any], Any], session: Session, lane: _Lane | None) -> Route:
    """Check a request against the type of `answer`'s argument, and answer it in a thread."""
    method = "GET" if lane else "POST"
    schema = get_type_hints(answer)["asked"]

    async def endpoint(request: Request) -> Response:
        try:
            if method == "POST":
                asked = schema.model_validate_json(await request.body())
            else:
                asked = schema.model_validate(dict(request.query_params))
        except ValidationError as error:
            return PlainTextResponse(explain(error), 400)
        work = functools.partial(answer, session, asked)
        try:
            result = await (lane.draw(request, work) if lane else run_in_threadpool(work))
        except GeoleafError as error:
            return PlainTextResponse(str(error), 400)
        return result if isinstance(result, Response) else JSONResponse(result)

    return Route(path, endpoint, methods=[method])


def _own_code(package: str) -> list[Route]:
    return [
        _fixed(f"/{package}/{kind}/{file.name}", file.read_text("utf-8"), media_type)
        for kind, media_type in _TYPES.items()
        for file in resources.files("geoleaf").joinpath(f"{package}/{kind}").iterdir()
        if file.name.endswith(f".{kind}")
    ]


def _fixed(path: str, text: str, media_type: str) -> Route:
    async def endpoint(request: Request) -> Response:
        return Response(text, media_type=media_type)

    return Route(path, endpoint)
