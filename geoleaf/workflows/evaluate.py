"""`geoleaf evaluate`: judge models against labelled pictures."""

import functools
from collections.abc import Mapping, Sequence
from pathlib import Path

from geoleaf.core.card import BUILT_IN_CLASSES, ModelCard
from geoleaf.core.errors import GeoleafError
from geoleaf.core.events import Listener, ignore
from geoleaf.core.journal import Journal
from geoleaf.core.objects import ObjectDataset
from geoleaf.core.sample import Dataset
from geoleaf.files.atomic import refuse_to_replace, staged_folder
from geoleaf.files.inputs import protects_inputs
from geoleaf.files.records import write_record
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


@protects_inputs
def evaluate(
    models: str | Path | Sequence[str | Path],
    dataset: str | Path | Dataset | ObjectDataset,
    output: str | Path,
    *,
    labels: str | Path | None = None,
    classes: ClassText | None = None,
    gsd: str | float | None = None,
    bands: str | Sequence[int] | None = None,
    split: str = "auto",
    roles: Mapping[str, str] | None = None,
    lesions: bool = False,
    min_confidence: float | None = None,
    refine: str | Path | None = None,
    device: str = "auto",
    overwrite: bool = False,
    progress: Listener = ignore,
) -> Evaluation | ObjectEvaluation:
    """Write `metrics.json` and `report.html` for one model or several.

    `split` is `test`, `val`, `train` or `all`; `auto` takes the first of `test`, `val` and `all` that the
    data set has. `classes` and `gsd` describe a data set on disk, and `roles` a bare ONNX file's classes.
    With `labels`, the data set is an orthomosaic, and those are the polygons drawn on it.

    Objects are judged, and not pixels, with `lesions` or if any of the models finds objects. Only such
    models take `min_confidence` and `device`, and only semantic ones `refine`.
    """
    specs = [models] if isinstance(models, str | Path) else list(dict.fromkeys(models))
    if not specs:
        raise GeoleafError(
            "There is no model to evaluate. Give leaf, canopy, a model folder or an .onnx file."
        )
    opened = [open_model(spec, roles if Path(spec).is_file() else None) for spec in specs]
    refinement = read_refinement(refine)
    listen = Journal(progress)
    as_objects = lesions or isinstance(dataset, ObjectDataset) or any(m.card.finds_objects for m in opened)
    _check_options([each.card for each in opened], refinement, min_confidence)
    if as_objects and (labels is not None or isinstance(dataset, Dataset)):
        raise GeoleafError(
            "Objects are judged on pictures in which every one is labelled, which polygons drawn on parts of "
            "an image do not promise. Give a folder of labelled pictures, without --labels."
        )
    with staged_folder(Path(output), METRICS_FILE, overwrite=overwrite) as staged:
        refuse_to_replace(Path(output), METRICS_FILE, [METRICS_FILE, REPORT_FILE])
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
    return evaluation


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
