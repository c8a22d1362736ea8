"""`geoleaf tune`: search for the CRF that suits a model and some labels."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from geoleaf.api.arguments import (
    Layer,
    Made,
    Raster,
    as_model,
    as_path,
    layer_path,
)
from geoleaf.api.command import command, show
from geoleaf.core.card import DISEASED_ROLES
from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.events import Listener, Notice
from geoleaf.core.result import Result
from geoleaf.core.sample import Dataset
from geoleaf.files.atomic import staged_file
from geoleaf.files.records import write_record
from geoleaf.files.scratch import output_path
from geoleaf.files.stored import kept_in
from geoleaf.labels.classes import ClassText
from geoleaf.labels.datasets import read_dataset
from geoleaf.models.crf.settings import COLOUR_SPACES, MAX_WIDTH_PX, ColourSpace, CrfSettings, Tuning
from geoleaf.models.store import open_model
from geoleaf.training import crf_search
from geoleaf.training.crf_job import choose_samples, cut_samples, try_kernels
from geoleaf.training.crf_search import KernelTrial
from geoleaf.training.scribbles import scribble_dataset

MAX_PICTURES, MAX_WIDTHS = 500, 20
_LEAST_GAIN = 0.005
"""The best of many trials gains a little F1 by chance."""


@dataclass(frozen=True, repr=False)
class Tuned(Result):
    """The best CRF settings found. Give it to `score` or `evaluate` as `refine`.

    Attributes:
        settings: The best, as written to the file.
        f1_plain: The lesion F1 with no CRF.
        trials: Every candidate with its F1, best first.

    Example:
        >>> geoleaf.score("photos", refine=geoleaf.tune("leaf", "leaves"))
    """

    settings: CrfSettings
    f1_plain: float
    trials: list[KernelTrial]

    def describe(self) -> str:
        return f"Lesion F1 {self.trials[0].f1:.3f} with the best CRF, and {self.f1_plain:.3f} with none."


@command
def tune(
    model: Made,
    dataset: Made | Raster | Dataset,
    output: str | Path | None = None,
    *,
    labels: Layer | None = None,
    classes: ClassText | None = None,
    gsd: str | float | None = None,
    bands: str | Sequence[int] | None = None,
    split: str = "train",
    roles: Mapping[str, str] | None = None,
    spaces: str | Sequence[str] = COLOUR_SPACES,
    widths: str | Sequence[float] = crf_search.WIDTHS_PX,
    pictures: int = 40,
    overwrite: bool = False,
    progress: Listener = show,
) -> Tuned:
    """Search for the CRF settings that give a model its highest lesion F1.

    Args:
        model: A built-in model's name, a model folder, an .onnx file or a trained model.
        dataset: Labelled pictures: a folder, the result of `labels_consensus`, or a data set that is read.
        output: The file to write. Without it, the file is temporary until `save` is called.
        labels: Polygons drawn on an orthomosaic, as a file or a GeoDataFrame. The data set is then that
            orthomosaic.
        classes: What the labels' values or names mean, as in `"0=non_plant,1=healthy"`.
        gsd: The ground size of the pictures' pixels, as in `"0.3mm"`.
        bands: The bands' names in file order, or the numbers of the red, green and blue ones.
        split: `train` or `val`.
        roles: For an .onnx file, the role of each class.
        spaces: The colour spaces to try.
        widths: The kernel widths to try, in pixels.
        pictures: The most pictures to take cuttings from.
        overwrite: Replace the file.
        progress: A function to receive every event, in place of the warnings and progress bars.

    Returns:
        The best settings, and the F1 of every candidate.

    Example:
        >>> geoleaf.tune("leaf", "leaves").save("crf.json")
    """
    output = output_path(output, "crf.json")
    labels = layer_path(labels, "labels")
    dataset = dataset if isinstance(dataset, Dataset) else as_path(dataset, "dataset")
    chosen_spaces = _spaces(spaces)
    widths_px = _widths_px(widths)
    model = as_model(model)
    opened = open_model(model, roles)
    card = opened.card
    if not 1 <= pictures <= MAX_PICTURES:
        raise GeoleafError(f"--pictures is {pictures}. Give a number from 1 to {MAX_PICTURES}.")
    if card.finds_objects or not set(card.roles) & set(DISEASED_ROLES):
        raise GeoleafError(f"{model} does not class pixels as infected or dead. Give a model that does.")
    with staged_file(output, overwrite=overwrite) as staged:
        if labels is not None and not isinstance(dataset, Dataset):
            dataset = scribble_dataset(dataset, labels, card, classes=classes, bands=bands, progress=progress)
        elif not isinstance(dataset, Dataset):
            dataset = read_dataset(dataset, classes, gsd=gsd, allow_empty_classes=True, progress=progress)
        samples = choose_samples(dataset, split, pictures)
        if card.gsd_range_m and any(sample.gsd_m is None for sample in samples):
            progress(Notice("The pictures' scale is unknown, so they are used as they are. --gsd gives it."))
        cuttings = cut_samples(opened, dataset, samples, crf_search.cutting_side_px(widths_px), progress)
        trials = try_kernels(
            opened, cuttings, crf_search.kernels(cuttings, chosen_spaces, widths_px), progress
        )
        tuning = Tuning(
            model=card.name,
            model_sha256=opened.sha256,
            dataset=dataset.name,
            n_pictures=len(cuttings),
            n_candidates=len(trials),
            f1_plain=crf_search.plain_f1(cuttings, card),
            f1_refined=trials[0].f1,
        )
        if tuning.f1_refined < tuning.f1_plain + _LEAST_GAIN:
            progress(Notice(f"No CRF raised the F1 by {_LEAST_GAIN} or more. Score without --refine."))
        settings = trials[0].settings.model_copy(update={"tuning": tuning})
        write_record(settings, staged)
    return kept_in(Tuned(settings, tuning.f1_plain, trials), output)


def _words(given: str | Sequence[object]) -> list[str]:
    words = given.replace(",", " ").split() if isinstance(given, str) else map(str, given)
    return list(dict.fromkeys(word.lower() for word in words))


def _spaces(given: str | Sequence[str]) -> list[ColourSpace]:
    words = _words(given)
    if not words or set(words) - set(COLOUR_SPACES):
        raise GeoleafError(f"--spaces is '{','.join(words)}'. Choose from {listing(COLOUR_SPACES)}.")
    return [space for space in COLOUR_SPACES if space in words]


def _widths_px(given: str | Sequence[float]) -> list[float]:
    words = _words(given)
    with contextlib.suppress(ValueError):
        widths_px = sorted({float(word.removesuffix("px")) for word in words})
        if 1 <= len(widths_px) <= MAX_WIDTHS and all(1 <= each <= MAX_WIDTH_PX for each in widths_px):
            return widths_px
    raise GeoleafError(
        f"--widths is '{','.join(words)}'. Give up to {MAX_WIDTHS} numbers of pixels from 1 to "
        f"{MAX_WIDTH_PX}, such as 5,15,45."
    )
