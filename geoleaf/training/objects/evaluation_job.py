"""`geoleaf evaluate`, where the models' objects are judged and not their pixels."""

import contextlib
import functools
from collections.abc import Sequence

from geoleaf.core.errors import listing
from geoleaf.core.events import Notice, tracked
from geoleaf.core.objects import ObjectDataset, ObjectSample
from geoleaf.core.threads import in_threads
from geoleaf.training.evaluation_setup import Recorder, chosen_split, split_cautions
from geoleaf.training.objects.evaluation import ObjectEvaluation, ObjectJudge, ObjectModelResult, Sighted


def evaluate_objects(
    judges: Sequence[ObjectJudge], dataset: ObjectDataset, split: str, listen: Recorder
) -> tuple[ObjectEvaluation, list[tuple[Sighted, ...]]]:
    """Return the evaluation, and what each judge saw in each picture."""
    split, samples = chosen_split(dataset.name, dataset.samples, split)
    if not any(len(sample.objects) for sample in samples):
        listen(Notice(f"No object is labelled in these pictures of {dataset.name}, so there is no mAP."))
    with contextlib.closing(in_threads(functools.partial(_judge_one, judges), samples, None)) as rows:
        by_judge = list(zip(*tracked(rows, "Evaluating", len(samples), listen), strict=True))
    results = [judge.summarise(sighted) for judge, sighted in zip(judges, by_judge, strict=True)]
    messages = split_cautions(dataset.name, split, samples)
    for judge, result in zip(judges, results, strict=True):
        messages += _cautions(judge, result, samples)
    for message in messages:
        listen(Notice(message))
    evaluation = ObjectEvaluation(
        dataset=dataset.name,
        credit=dataset.credit,
        split=split,
        n_pictures=len(samples),
        notices=listen.notices,
        models=results,
    )
    return evaluation, by_judge


def _judge_one(judges: Sequence[ObjectJudge], sample: ObjectSample) -> list[Sighted]:
    rgb = sample.load()
    return [judge.judge(sample, rgb) for judge in judges]


def _cautions(judge: ObjectJudge, result: ObjectModelResult, samples: Sequence[ObjectSample]) -> list[str]:
    card, messages = judge.model.card, []
    if card.gsd_range_m and any(sample.gsd_m is None for sample in samples):
        messages.append(
            f"The pictures' scale is unknown, so {judge.name} may see them at the wrong one. Add --gsd."
        )
    for role, names in judge.shared.merged.items():
        messages.append(f"For {judge.name}, the classes {listing(names)} are compared as one, {role}.")
    if lacking := [name for name in judge.shared.lacking if result.per_class[name].labelled]:
        messages.append(
            f"{judge.name} has no class for {listing(lacking)}, so those objects count as missed."
        )
    if card.task == "instance" and result.mask is None:
        messages.append(f"Some labels are only boxes, so the masks of {judge.name} are not judged.")
    return messages
