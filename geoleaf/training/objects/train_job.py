"""`geoleaf train --task instance|detect`: from labelled objects to a model folder."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from geoleaf.core.card import ModelCard, Task
from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.events import Listener
from geoleaf.core.objects import ObjectDataset
from geoleaf.labels.object_classes import joined_classes, objects_in_classes
from geoleaf.labels.objects import read_objects
from geoleaf.models.store import Model
from geoleaf.training.objects import pool
from geoleaf.training.objects.settings import ObjectRecord, ObjectSettings, object_preset
from geoleaf.training.train_job import Job, Source, named_apart, tell_of_unknown_scale


def starting_settings(task: Task, preset: str | None, base: Model | None) -> ObjectSettings:
    settings = object_preset(task, preset)
    if base is None:
        return settings
    gentler = {} if preset else {"learning_rate": 0.0001, "frozen_norm": True, "epochs": 10}
    return settings.model_copy(update={"network": base.card.network} | gentler)


def read_all(
    sources: Sequence[Source],
    task: Task,
    classes: str | Mapping[str, str] | None,
    gsd: str | float | None,
    progress: Listener,
) -> list[ObjectDataset]:
    """Read the data sets into one list of classes, each under a name of its own."""
    datasets = []
    for source in sources:
        if isinstance(source, str | Path):
            source = read_objects(source, classes, gsd=gsd, outlines=task == "instance", progress=progress)
        elif not isinstance(source, ObjectDataset):
            raise GeoleafError(
                f"{source.name} labels pixels, and --task {task} needs objects. Give its folder."
            )
        elif task == "instance" and any(each.objects.outlines is None for each in source.samples):
            raise GeoleafError(
                f"{source.name} has boxes with no outlines. Outline them, or use --task detect."
            )
        datasets.append(source)
    common = joined_classes(datasets)
    return named_apart([objects_in_classes(each, common) for each in datasets])


def fit_objects(
    job: Job, task: Task, datasets: Sequence[ObjectDataset], settings: ObjectSettings, progress: Listener
) -> tuple[ModelCard, ObjectRecord]:
    """Train an object model, and write its card and its weights."""
    from geoleaf.training.objects import new_model, starting
    from geoleaf.training.objects.fitting import ObjectFitting

    base = job.base
    training, validation = job.split(pool.survey(datasets, progress), settings, datasets, progress)
    pool.refuse_empty_classes(training, datasets[0].classes, listing(each.name for each in datasets))
    samples = [each.sample for each in training]
    card, settings = new_model.planned(
        settings.card.name or job.name, task, datasets, samples, settings, base.card if base else None
    )
    tell_of_unknown_scale(datasets, _effect_of_unknown_scale(card), progress)
    record = ObjectRecord(
        settings=settings,
        classes=card.class_names[1:],
        data_sha256=pool.fingerprint([*training, *validation]),
        **job.facts(training, validation),
    )
    network = starting.random_network(card, settings.seed)
    if base:
        starting.take_from_model(network, card, base)
        record.started_from = "model"
    elif settings.pretrained and not job.resume:
        record.started_from = starting.take_pretrained(network, card, progress)
    pictures = pool.at_scale([*training, *validation], card, settings.memory_gb * 1e9)
    fitting = ObjectFitting(network, card, (pictures[: len(training)], pictures[len(training) :]), record)
    job.run(fitting, record, progress)
    confidence = fitting.fair_confidence() if settings.min_confidence is None else settings.min_confidence
    card = new_model.finished_card(card, record, network, confidence)
    new_model.save_detector(job.staged, network, card)
    return card, record


def _effect_of_unknown_scale(card: ModelCard) -> str:
    if card.framing and card.framing.photo_px:
        return (
            f"are taken to be whole photos, so scoring will resize each photo to {card.framing.photo_px} "
            'pixels. If they were cut out of larger images, set pictures = "cuttings" with --config'
        )
    return "are taken to have the scale of the images that will be scored"
