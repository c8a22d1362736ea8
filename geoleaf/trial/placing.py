"""Putting a trial's plots on each of its flights, and drawing the picture on which the user checks them."""

import functools
from dataclasses import dataclass, field
from pathlib import Path

import geopandas as gpd

from geoleaf.core.columns import PLOT_ID
from geoleaf.core.concerns import Concern
from geoleaf.core.errors import GeoleafError
from geoleaf.core.events import Listener, ignore
from geoleaf.files.atomic import staged_folder
from geoleaf.outputs.geopackage import write_layer
from geoleaf.outputs.layout_picture import PlaneImagery, draw_alignment
from geoleaf.plots.ground_move import GroundMove
from geoleaf.plots.placement import refuse_if_apart
from geoleaf.plots.rigid import Unsettled
from geoleaf.plots.trial import load_layout
from geoleaf.scenes.discovery import find_images
from geoleaf.scenes.orthomosaic import Orthomosaic, open_orthomosaics
from geoleaf.scenes.sorting import sort_images
from geoleaf.survey.placing.field import Field
from geoleaf.survey.placing.flights import Placement, place_flights
from geoleaf.survey.placing.searches import Flight, Searches
from geoleaf.trial.file import TrialFile
from geoleaf.trial.ledger import Ledger, key_of
from geoleaf.trial.plan import Plan, PlannedSurvey

CHECK_FOLDER = "plots"
_CHECK_RECORD = "plots.json"
UNPROVEN = Concern(
    "Nothing proves that the plots are not all one row or one plot off. Check on the picture in the "
    f"results' {CHECK_FOLDER} folder that a plot you know has its own id. To settle it, write "
    "plots_fit = true under one survey that the plots fit as they are drawn.",
    code="unproven_plots",
)
_FIX = (
    "Write plots_fit = true under a survey that the plots fit as they are drawn, or give this one its own "
    'plots = "FILE".'
)


@dataclass(frozen=True)
class Placed:
    """How one survey's plots are to be moved, in numbers and in words, and what is in doubt."""

    move: GroundMove = field(default_factory=GroundMove)
    words: str = "As drawn."
    concerns: tuple[Concern, ...] = ()
    plots: gpd.GeoDataFrame | None = None
    """The moved plots, or None if they stay as drawn."""


def place_plots(trial: TrialFile, plan: Plan, ledger: Ledger, progress: Listener) -> dict[str, Placed]:
    """Return the placing of each survey by its name. Only orthomosaics are registered."""
    placed = {each.name: Placed() for each in plan.surveys}
    mosaics = [each for each in plan.surveys if each.kind == "orthomosaic"]
    if not (trial.align and mosaics and plan.plots and plan.plots.table.crs):
        return placed
    table = plan.plots.table
    sown = table.geometry
    if trial.options["plots"].suffix.lower() == ".toml":  # which may list borders
        sown = load_layout(trial.options["plots"]).sown
    ground = Field(sown)
    layout_key = key_of(str(sown.crs), sown.to_wkb(hex=True).tolist())
    flights = {each.name: _flight(each, table, ground, layout_key) for each in mosaics}
    searches = Searches(ground, ledger.state.places)
    try:
        placements = place_flights(list(flights.values()), searches, progress)
        ledger.state.places = {key: each for key, each in ledger.state.places.items() if key in searches.used}
    finally:
        ledger.save()
    for survey in mosaics:
        if "plots" not in survey.entry.options and survey.plots:
            placed[survey.name] = _placed(placements[survey.name], survey.plots.table, ground)
    anchors = {flights[each.anchor]: placements[each.anchor].move for each in placements.values()}
    key = key_of(plan.plots.key, [(each.name, each.fingerprint, move) for each, move in anchors.items()])
    ledger.step(CHECK_FOLDER, _CHECK_RECORD, key, functools.partial(_write_checks, anchors, table, searches))
    return placed


def _flight(survey: PlannedSurvey, table: gpd.GeoDataFrame, ground: Field, layout_key: str) -> Flight:
    bands = survey.options.get("bands")

    def rasters() -> list[Orthomosaic]:
        others = [value for value in survey.options.values() if isinstance(value, Path)]
        found = sort_images(find_images(survey.entry.images, leave_out=others), None, ignore)
        orthos = open_orthomosaics(found.rasters, bands, table)
        refuse_if_apart(table, {name: ortho.grid for name, ortho in orthos.items()})
        return list(orthos.values())

    known = GroundMove() if survey.entry.plots_fit else None
    if "plots" in survey.entry.options and survey.plots:
        own = survey.plots.table[survey.plots.table[PLOT_ID].isin(table[PLOT_ID])]
        known = ground.move_between(table.set_index(PLOT_ID).loc[own[PLOT_ID]], own) if len(own) else None
    return Flight(survey.name, key_of(layout_key, survey.images_key, bands), rasters, known)


def _placed(placement: Placement, table: gpd.GeoDataFrame, ground: Field) -> Placed:
    if placement.identity == "open":
        message = (
            f"The plots could not be placed, so its values may be of other plots. {placement.evidence} {_FIX}"
        )
        return Placed(words="Not placed.", concerns=(Concern(message, "unplaced", "blocking"),))
    concerns = (UNPROVEN,) if placement.identity == "unproven" else ()
    if placement.move == GroundMove():
        return Placed(words=f"As drawn. {placement.evidence}", concerns=concerns)
    words = f"Moved {placement.move}. {placement.evidence}"
    return Placed(placement.move, words, concerns, ground.moved(table, placement.move))


def _write_checks(
    anchors: dict[Flight, GroundMove], table: gpd.GeoDataFrame, searches: Searches, folder: Path
) -> None:
    """Write the plots, and a picture of them, for each flight from which the others take their place."""
    with staged_folder(folder, _CHECK_RECORD, overwrite=True) as staged:
        for flight, move in anchors.items():
            try:
                look = searches.look(flight)
            except (GeoleafError, Unsettled):
                continue
            moved = searches.field.moved(table, move)
            write_layer(moved, staged / f"{flight.name}.gpkg", "plots")
            before, after = (each.to_crs(look.grid.crs) for each in (table, moved))
            backdrop = PlaneImagery(look.pixels, look.grid)
            draw_alignment(
                before, after, backdrop, f"{flight.name}: moved {move}.", staged / f"{flight.name}.png"
            )
        (staged / _CHECK_RECORD).write_text('{"format_version": 1}')
