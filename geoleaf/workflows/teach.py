"""`geoleaf teach`: correct a model with scribbles, in seconds and with no torch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from geoleaf.api.arguments import (
    Layer,
    Made,
    Plots,
    Raster,
    as_model,
    as_path,
    as_paths,
    layer_path,
    one_or_more,
    optional_plots,
    survey_options,
)
from geoleaf.api.command import command, show
from geoleaf.core.card import ModelCard
from geoleaf.core.errors import GeoleafError, counted, listing
from geoleaf.core.events import Listener, Notice, tracked
from geoleaf.core.result import Result
from geoleaf.core.segmenter import Segmenter
from geoleaf.files.atomic import staged_folder
from geoleaf.files.scratch import output_path
from geoleaf.files.stored import kept_in
from geoleaf.models.backends import open_segmenter
from geoleaf.models.store import CARD_FILE, name_for, open_model
from geoleaf.survey.canvases import Canvas, with_field
from geoleaf.survey.opening import open_survey, open_trial
from geoleaf.survey.scribbled import by_canvas, examples_on, visible_shapes
from geoleaf.training.teaching.checking import HeldOut, cautions, check_held_out
from geoleaf.training.teaching.examples import Example
from geoleaf.training.teaching.fitting import fit_lesson
from geoleaf.training.teaching.folder import taught_card, write_taught
from geoleaf.training.teaching.scribbles import Scribble, read_scribbles


@dataclass(frozen=True, repr=False)
class Taught(Result):
    """A taught model. Give it to `score` or `evaluate` as the model.

    Attributes:
        folder: The model's folder.
        card: Its name, classes and scale.
        held_out: The accuracy, `taught` and `base`, on scribbles held out by plot or photo. None if they
            all lie in one.

    Example:
        >>> geoleaf.score("ortho.tif", model=geoleaf.teach("ortho.tif", labels="scribbles.gpkg"))
    """

    record_file = CARD_FILE

    folder: Path
    card: ModelCard
    held_out: HeldOut | None

    def describe(self) -> str:
        check = self.held_out.describe() if self.held_out else HeldOut.IMPOSSIBLE
        return f"Taught {self.card.name} from {self.card.training_data[-1]}. {check}"


@command
def teach(
    images: Raster | Sequence[Raster],
    output: str | Path | None = None,
    *,
    labels: Layer | pd.DataFrame | Sequence[Layer],
    start_from: Made = "auto",
    roles: Mapping[str, str] | None = None,
    classes: str | Mapping[str, str] | None = None,
    plots: Plots | None = None,
    plot_id: str | None = None,
    bands: str | None = None,
    gsd: str | float | None = None,
    per_leaf: bool = False,
    distance: str | float | None = None,
    object_size: str | float | None = None,
    manifest: str | Path | pd.DataFrame | None = None,
    poses: str | Path | None = None,
    overwrite: bool = False,
    progress: Listener = show,
) -> Taught:
    """Correct a model with points, lines and polygons drawn on orthomosaics, frames or photos.

    Args:
        images: Files or folders of one kind of image. Orthomosaics may be of different days.
        output: The folder to write. Without it, the files are temporary until `save` is called.
        labels: One or several layers with a `class` column, and an `image` column if there are several
            images. On photos and frames they are in pixels, and may be a table with `x` and `y`.
        start_from: The model to correct. `auto` takes the one that `score` would.
        roles: The role of each class of an .onnx file.
        classes: What the labels mean, as in `"ripe=healthy,straw=non_plant"`.
        plots: The plots that the orthomosaics are scored with. Scribbles are held out by them.
        plot_id: The column that names each plot.
        bands: The bands' names in file order, or the numbers of the red, green and blue ones.
        gsd: The ground size of the photos' pixels, as in `"0.3mm"`.
        per_leaf: See the photos at the size at which `score` does with this option.
        distance: From the camera down to the canopy, for photos and frames.
        object_size: The side of the photos' block or marker, as for `score`.
        manifest: A table of each photo's scale, as for `score`.
        poses: The frames' solved cameras, as for `score`.
        overwrite: Replace geoleaf's earlier model there.
        progress: A function to receive every event, in place of the warnings and progress bars.

    Returns:
        The model, and its accuracy beside that of the model that it corrects.

    Example:
        >>> geoleaf.teach("ortho.tif", "my-model", labels="scribbles.gpkg", plots="plots.gpkg")
    """
    folder = output_path(output, "model")
    name = name_for(folder)
    scale = {
        "gsd": gsd,
        "per_leaf": per_leaf,
        "distance": distance,
        "object_size": object_size,
        "manifest": manifest,
        "poses": poses,
    }
    options = survey_options({"plot_id": plot_id, "bands": bands, **scale})
    trial = open_trial(optional_plots(plots), None, None, options, progress)
    _, survey = open_survey(as_paths(images, "images"), trial, options, progress)
    canvases = survey.canvases()
    if not canvases:
        raise GeoleafError("None of the images can be read.")
    spec = as_model(start_from)
    base = open_model(survey.auto_model if spec == "auto" else spec, roles)
    segmenter = open_segmenter(base, "cpu")
    files = [as_path(layer_path(each, "labels"), "labels") for each in one_or_more(labels)]
    scribbles = [each for file in files for each in read_scribbles(file, base.card, classes, progress)]
    if not scribbles:
        raise GeoleafError(f"{listing(files)} has no scribbles. In QGIS, save the layer's edits first.")
    with staged_folder(folder, CARD_FILE, overwrite=overwrite) as staged:
        examples, n_images = _examples(canvases, scribbles, segmenter, progress)
        held_out = check_held_out(examples, len(base.card.classes))
        credit = f"{counted(len(examples), 'scribble')} on {counted(n_images, 'image')}"
        card = taught_card(base.card, name, credit, held_out)
        lesson = fit_lesson(examples, len(card.classes))
        write_taught(staged, card, lesson, base)
    for caution in cautions(examples, lesson, held_out, card.class_names):
        progress(Notice(caution))
    return kept_in(Taught(folder, card, held_out), folder)


def _examples(
    canvases: list[Canvas], scribbles: list[Scribble], base: Segmenter, progress: Listener
) -> tuple[list[Example], int]:
    """Return what the scribbles show, and on how many images. Each orthomosaic is a field of its own."""
    drawn = by_canvas(scribbles, canvases)
    lost = drawn.pop("", [])
    if canvases[0].grid is None:
        canvases = with_field(canvases, base.card, progress)
    else:
        canvases = [with_field([each], base.card, progress)[0] for each in canvases if each.name in drawn]
    used = [each for each in canvases if each.name in drawn]
    examples: list[Example] = []
    for canvas in tracked(used, "Reading the scribbles", len(used), progress):
        own = drawn[canvas.name]
        marks = list(zip(visible_shapes(canvas, own), [each.allowed for each in own], strict=True))
        with canvas.opened() as scene:
            found = examples_on(canvas, canvas.as_scored(scene, base), marks, base)
        examples += filter(None, found)
        lost += [each for each, example in zip(own, found, strict=True) if each.allowed and not example]
    names = [
        f"{each.drawing.source.name} {each.drawing.number} {each.drawing.image}".strip() for each in lost
    ]
    if not examples:
        raise GeoleafError(
            f"No scribble lies on {listing([each.name for each in canvases], 3) or 'these images'}. Check "
            "the layer's CRS and its image column. On photos and frames, scribbles are in pixels."
        )
    if lost:
        progress(Notice(f"These scribbles are left out, as off the images or hidden: {listing(names)}."))
    return examples, len(used)
