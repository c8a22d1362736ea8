"""`geoleaf evaluate`: judge models against labelled pictures."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from geoleaf.api.arguments import (
    Layer,
    Made,
    Raster,
    as_models,
    as_path,
    layer_path,
    optional_path,
)
from geoleaf.api.command import command, show
from geoleaf.core.card import BUILT_IN_CLASSES, ModelCard
from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.events import Listener
from geoleaf.core.journal import Journal
from geoleaf.core.objects import ObjectDataset
from geoleaf.core.result import Result
from geoleaf.core.sample import Dataset
from geoleaf.files.atomic import refuse_to_replace, staged_folder
from geoleaf.files.records import write_record
from geoleaf.files.scratch import output_path
from geoleaf.files.stored import kept_in
from geoleaf.labels.classes import ClassText
from geoleaf.labels.datasets import read_dataset
from geoleaf.labels.objects import read_objects
from geoleaf.models.crf.settings import CrfSettings, read_refinement
from geoleaf.models.store import open_model
from geoleaf.reports.evaluation import write_report
from geoleaf.reports.object_evaluation import write_object_report
from geoleaf.reports.page import REPORT_FILE
from geoleaf.training.evaluation import Evaluation, Judge
from geoleaf.training.judging import judge_all, model_names
from geoleaf.training.objects.evaluation import ObjectEvaluation, ObjectJudge
from geoleaf.training.scribbles import scribble_dataset

METRICS_FILE = "metrics.json"


@dataclass(frozen=True, repr=False)
class Evaluated(Result):
    """How well models matched labelled pictures.

    Attributes:
        record: The contents of `metrics.json`.

    Example:
        >>> geoleaf.evaluate("leaf", "leaves").models[0].scores.per_class["infected"].iou
    """

    record_file = METRICS_FILE

    record: Evaluation | ObjectEvaluation

    @property
    def models(self) -> Sequence[Any]:
        """Each model's figures: `scores` and `severity` for pixels, or `box` and `counts` for objects."""
        return self.record.models

    def describe(self) -> str:
        record = self.record
        names = listing(each.model for each in record.models)
        return f"{names} on {record.n_pictures:,} pictures of {record.dataset}, split {record.split}."


@command
def evaluate(
    models: Made | Sequence[Made],
    dataset: Made | Raster | Dataset | ObjectDataset,
    output: str | Path | None = None,
    *,
    labels: Layer | None = None,
    classes: ClassText | None = None,
    gsd: str | float | None = None,
    bands: str | Sequence[int] | None = None,
    split: str = "auto",
    roles: Mapping[str, str] | None = None,
    lesions: bool = False,
    min_confidence: float | None = None,
    refine: Made | None = None,
    device: str = "auto",
    overwrite: bool = False,
    progress: Listener = show,
) -> Evaluated:
    """Judge one model or several against labelled pictures.

    Args:
        models: Built-in models' names, model folders, .onnx files or trained models.
        dataset: Labelled pictures: a folder, the result of `labels_consensus`, or a data set that is read.
        output: The folder to write. Without it, the files are temporary until `save` is called.
        labels: Polygons drawn on an orthomosaic, as a file or a GeoDataFrame. The data set is then that
            orthomosaic.
        classes: What the labels' values or names mean, as in `"0=non_plant,1=healthy"`.
        gsd: The ground size of the pictures' pixels, as in `"0.3mm"`.
        bands: The bands' names in file order, or the numbers of the red, green and blue ones.
        split: `test`, `val`, `train` or `all`. `auto` takes the first of `test`, `val` and `all` that there
            is.
        roles: For an .onnx file, the role of each class.
        lesions: Judge objects and not pixels, as is done anyway if one of the models finds objects.
        min_confidence: For a model that finds objects, the least confidence that counts.
        refine: For a semantic model, `crf`, a file of CRF settings or the result of `tune`.
        device: Where a model that finds objects runs: `auto`, `cpu`, `cuda` or `mps`.
        overwrite: Replace geoleaf's earlier results there.
        progress: A function to receive every event, in place of the warnings and progress bars.

    Returns:
        The figures of each model. Its files are `metrics.json` and `report.html`.

    Example:
        >>> geoleaf.evaluate(["leaf", "my-model"], "leaves").save("check")
    """
    folder = output_path(output, "evaluation")
    labels = layer_path(labels, "labels")
    dataset = dataset if isinstance(dataset, str | Dataset | ObjectDataset) else as_path(dataset, "dataset")
    specs = list(dict.fromkeys(as_models(models)))
    if not specs:
        raise GeoleafError(
            "There is no model to evaluate. Give leaf, canopy, a model folder or an .onnx file."
        )
    opened = [open_model(spec, roles if Path(spec).is_file() else None) for spec in specs]
    refinement = read_refinement(optional_path(refine, "refine"))
    listen = Journal(progress)
    as_objects = lesions or isinstance(dataset, ObjectDataset) or any(m.card.finds_objects for m in opened)
    _check_options([each.card for each in opened], refinement, min_confidence)
    if as_objects and (labels is not None or isinstance(dataset, Dataset)):
        raise GeoleafError(
            "Objects are judged on pictures in which every one is labelled, which polygons drawn on parts of "
            "an image do not promise. Give a folder of labelled pictures, without --labels."
        )
    with staged_folder(folder, METRICS_FILE, overwrite=overwrite) as staged:
        refuse_to_replace(folder, METRICS_FILE, [METRICS_FILE, REPORT_FILE])
        if isinstance(dataset, str | Path) and labels is not None:
            card = _card_for_all([each.card for each in opened])
            dataset = scribble_dataset(dataset, labels, card, classes=classes, bands=bands, progress=listen)
        elif isinstance(dataset, str | Path):
            read = read_objects if as_objects else read_dataset
            dataset = read(dataset, classes, gsd=gsd, allow_empty_classes=True, progress=listen)
        pairs = list(zip(opened, model_names(specs), strict=True))
        evaluation: Evaluation | ObjectEvaluation
        if isinstance(dataset, ObjectDataset):
            judge = functools.partial(
                ObjectJudge, refine=refinement, min_confidence=min_confidence, device=device
            )
            finders = [judge(model, name, dataset.classes) for model, name in pairs]
            evaluation, sighted = judge_all(ObjectEvaluation, finders, dataset, split, listen)
            write_object_report(evaluation, finders, sighted, staged / REPORT_FILE)
        else:
            judges = [Judge(model, name, dataset.classes, refinement) for model, name in pairs]
            evaluation, _ = judge_all(Evaluation, judges, dataset, split, listen)
            if not evaluation.models[0].pictures:
                raise GeoleafError(
                    f"{dataset.name} has no labelled pixel in its {evaluation.split} split. Use --split all."
                )
            samples = [each for each in dataset.samples if evaluation.split in ("all", each.split)]
            write_report(evaluation, judges, samples, staged / REPORT_FILE)
        write_record(evaluation, staged / METRICS_FILE)
    return kept_in(Evaluated(evaluation), folder)


def _check_options(
    cards: Sequence[ModelCard], refine: CrfSettings | None, min_confidence: float | None
) -> None:
    if refine and all(card.finds_objects for card in cards):
        raise GeoleafError("--refine is for semantic models, and these find objects. Leave it out.")
    if min_confidence is not None and not any(card.finds_objects for card in cards):
        raise GeoleafError("--min-confidence is for instance and detect models. Leave it out.")
    if min_confidence is not None and not 0 <= min_confidence <= 1:
        raise GeoleafError(f"--min-confidence is {min_confidence:g}. Give a number from 0 to 1, such as 0.5.")


def _card_for_all(cards: Sequence[ModelCard]) -> ModelCard:
    """Make a card by which to cut chips for every model: in their classes and scale, where they agree."""
    changes: dict[str, object] = {"halo_px": max(card.halo_px for card in cards)}
    if len({card.classes for card in cards}) > 1:
        changes["classes"] = BUILT_IN_CLASSES
    if len({card.gsd_range_m for card in cards}) > 1:
        changes["gsd_range_m"] = None
    return cards[0].model_copy(update=changes)
