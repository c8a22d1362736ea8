"""`geoleaf train --task instance|detect`: from labelled objects to a model folder."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path

from geoleaf.core.card import ModelCard, Task
from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.events import Listener, Notice
from geoleaf.core.objects import ObjectDataset
from geoleaf.labels.object_classes import joined_classes, objects_in_classes
from geoleaf.labels.objects import read_objects
from geoleaf.models.devices import choose_device
from geoleaf.models.store import Model
from geoleaf.training.objects import pool
from geoleaf.training.objects.settings import ObjectRecord, ObjectSettings, object_preset
from geoleaf.training.pool import split
from geoleaf.training.train_job import NOTHING_HELD_OUT, Job, Source, run_to_end, unique_names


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
    """The data sets in one list of classes, each under a name of its own."""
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
    common, names = joined_classes(datasets), unique_names([each.name for each in datasets])
    return [
        dataclasses.replace(objects_in_classes(each, common), name=name)
        for each, name in zip(datasets, names, strict=True)
    ]


def fit_objects(
    job: Job, task: Task, datasets: Sequence[ObjectDataset], settings: ObjectSettings, progress: Listener
) -> tuple[ModelCard, ObjectRecord]:
    """Train, and write the card and the weights."""
    from geoleaf.training.objects import new_model, starting
    from geoleaf.training.objects.fitting import ObjectFitting

    device = choose_device(job.device, progress)
    base = job.base
    training, validation = split(pool.survey(datasets, progress), settings.validation_share, settings.seed)
    pool.refuse_empty_classes(training, datasets[0].classes, listing(each.name for each in datasets))
    if not validation and settings.validation_share:
        progress(Notice(NOTHING_HELD_OUT))
    samples = [each.sample for each in training]
    card, settings = new_model.planned(
        settings.card.name or job.name, task, datasets, samples, settings, base.card if base else None
    )
    _tell_of_scale(card, datasets, progress)
    record = ObjectRecord(
        settings=settings,
        classes=card.class_names[1:],
        started_from_sha256=base.sha256 if base else None,
        data_sha256=pool.fingerprint([*training, *validation]),
        device=device,
        n_training_samples=len(training),
        validation_samples=[f"{each.source}: {each.sample.name}" for each in validation],
    )
    network = starting.random_network(card, settings.seed)
    if base:
        starting.take_from_model(network, card, base)
        record.started_from = "model"
    elif settings.pretrained and not job.resume:
        record.started_from = starting.take_pretrained(network, card, progress)
    pictures = pool.at_scale([*training, *validation], card, settings.memory_gb * 1e9)
    fitting = ObjectFitting(network, card, (pictures[: len(training)], pictures[len(training) :]), record)
    run_to_end(fitting, job, record, progress)
    confidence = fitting.fair_confidence() if settings.min_confidence is None else settings.min_confidence
    card = new_model.finished_card(card, record, network, confidence)
    new_model.save_detector(job.staged, network, card)
    return card, record


def _tell_of_scale(card: ModelCard, datasets: Sequence[ObjectDataset], progress: Listener) -> None:
    if unknown := [each.name for each in datasets if any(sample.gsd_m is None for sample in each.samples)]:
        if card.framing and card.framing.photo_px:
            effect = (
                f"are taken to be whole photos, so scoring will resize each photo to {card.framing.photo_px} "
                'pixels. If they were cut out of larger images, set pictures = "cuttings" with --config'
            )
        else:
            effect = "are taken to have the scale of the images that will be scored"
        progress(Notice(f"{listing(unknown)}: pictures of unknown scale {effect}. --gsd gives the scale."))
